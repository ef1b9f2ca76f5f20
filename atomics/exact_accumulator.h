// An exact sum of floats (a superaccumulator), whose result does not depend on the order of terms.
//
//   strew::ExactAccumulator<float> sum = {};
//   sum.atomic_add(x);   // from any threads
//   float total = sum.round();
#pragma once

#include "strew/atomics/annotations.h"
#include "strew/atomics/arithmetic.h"
#include "strew/atomics/exact_digits.h"
#include "strew/atomics/formats.h"
#include "strew/atomics/memory_model.h"
#include "strew/atomics/standard.h"

namespace strew {

// The type is trivial, so it can live in shared memory or be copied between devices, and zeroed
// memory is an empty sum. The atomic functions are relaxed and update one word at a time, so read
// the sum only after they have all finished.
template <class T>
struct ExactAccumulator {
 private:
  using Value = detail::Canonical<T>;
  static_assert(detail::is_float<Value>, "an exact accumulator takes floats");

  STREW_INLINE static constexpr detail::exact::Layout layout() {
    return detail::exact::layout_for(detail::exact::format_of<Value>());
  }

 public:
  static constexpr int kWords =
      detail::exact::layout_for(detail::exact::format_of<Value>()).words();
  static constexpr std::int64_t kMaxTerms = detail::exact::kMaxTerms;  // Merged ones included.

  STREW_INLINE void add(T term) { detail::exact::add(words, layout(), widened(term)); }

  template <MemoryScope Scope = MemoryScope::device>
  STREW_INLINE void atomic_add(T term) {
    detail::exact::for_each_part(widened(term), layout(), [this](int word, std::int64_t amount) {
      strew::atomic_add<Scope>(words + word, amount);
    });
  }

  STREW_INLINE void merge(const ExactAccumulator& other) {
    for (int i = 0; i < kWords; ++i) words[i] += other.words[i];
  }

  template <MemoryScope Scope = MemoryScope::device>
  STREW_INLINE void atomic_merge(const ExactAccumulator& other) {
    for (int i = 0; i < kWords; ++i) {
      if (other.words[i] != 0) strew::atomic_add<Scope>(words + i, other.words[i]);
    }
  }

  [[nodiscard]] STREW_INLINE std::int64_t terms() const {
    return detail::exact::count_terms(words);
  }

  // These return the true sum or mean, rounded once to any float type. With no terms, the sum is +0
  // and the mean is NaN.
  template <class Out = T>
  [[nodiscard]] STREW_INLINE Out round() const {
    return quotient<Out>(1);
  }
  template <class Out = T>
  [[nodiscard]] STREW_INLINE Out mean() const {
    return quotient<Out>(terms());
  }

  // Merging two accumulators adds these words, so an integer all-reduce can merge them too.
  std::int64_t words[kWords];

 private:
  STREW_INLINE static auto widened(T term) {
    return static_cast<detail::Wide<Value>>(detail::bit_cast<Value>(term));
  }

  template <class Out>
  [[nodiscard]] STREW_INLINE Out quotient(std::int64_t divisor) const {
    static_assert(detail::is_float<detail::Canonical<Out>>, "an exact sum rounds to a float");
    ExactAccumulator spare = *this;
    return detail::bit_cast<Out>(static_cast<detail::Bits<Out>>(detail::exact::round(
        spare.words, layout(), divisor, detail::exact::format_of<detail::Canonical<Out>>(),
        /*saturate=*/false)));
  }
};

}  // namespace strew
