// The largest or smallest of many values, with its index, as one atomic update.
//
//   strew::ArgMax<float> best = {};
//   best.atomic_update(score, i);   // from any threads
//   std::int64_t winner = best.index();
#pragma once

#include "strew/atomics/annotations.h"
#include "strew/atomics/bits.h"
#include "strew/atomics/dispatch.h"
#include "strew/atomics/formats.h"
#include "strew/atomics/memory_model.h"
#include "strew/atomics/operations.h"
#include "strew/atomics/representation.h"
#include "strew/atomics/standard.h"

namespace strew {
namespace detail {

// The pair is a packed key: the value's rank is in the high half, and the complement of the index
// in the low half. An unsigned integer max then picks the best value, and among equals the lowest
// index, in any order. The type is trivial, and zeroed memory holds no pair.
template <class T, bool Largest>
struct ArgExtreme {
  static_assert(is_scalar<T> && sizeof(T) <= 4,
                "ArgMax and ArgMin take a scalar of up to 32 bits, which shares a word with its "
                "index: for a wider one, find the value with atomic_max or atomic_min, and then "
                "its index with atomic_min");

  static constexpr std::int64_t kMaxIndex = 0xFFFFFFFE;

  // The index must be in [0, kMaxIndex].
  template <class Operand = T>
  [[nodiscard]] STREW_INLINE static ArgExtreme of(Operand value, std::int64_t index) {
    return {std::uint64_t{rank_of(to_value<T>(value))} << 32 | ~static_cast<std::uint32_t>(index)};
  }

  template <class Operand = T>
  STREW_INLINE void update(Operand value, std::int64_t index) {
    key = op::Max{}(key, of(value, index).key);
  }

  // The update is relaxed.
  template <MemoryScope Scope = MemoryScope::device, class Operand = T>
  STREW_INLINE void atomic_update(Operand value, std::int64_t index) {
    apply_atomically<Scope>(op::Max{}, &key, of(value, index).key);
  }

  // With no pair, the index is -1 and the value is unspecified.
  [[nodiscard]] STREW_INLINE std::int64_t index() const {
    return key == 0 ? -1 : std::int64_t{~static_cast<std::uint32_t>(key)};
  }

  [[nodiscard]] STREW_INLINE T value() const {
    const auto rank = static_cast<std::uint32_t>(key >> 32);
    if constexpr (is_float<Value>) {
      const std::uint64_t nan = strew_detail_nan(layout_of(static_cast<const Value*>(nullptr)));
      if (rank == kNanRank) return detail::bit_cast<T>(static_cast<Word>(nan));
    }
    const auto ascending = static_cast<Word>(Largest ? rank : ~rank);
    return detail::bit_cast<T>(static_cast<Word>(ascending ^ flips(ascending < kSign)));
  }

  // Any integer max merges two of these words: warp_atomic_max, BlockMax or an all-reduce.
  std::uint64_t key;

 private:
  using Value = Stored<T>;
  using Word = Bits<T>;
  static constexpr Word kSign = Word{1} << (8 * sizeof(T) - 1);
  static constexpr std::uint32_t kNanRank = 0xFFFFFFFF;  // A NaN beats every number.

  // The bits whose inversion makes values ascend as unsigned integers.
  STREW_INLINE static Word flips(bool negative) {
    if (is_float<Value> && negative) return static_cast<Word>(-1);
    return std::is_unsigned_v<Value> ? Word{0} : kSign;
  }

  STREW_INLINE static std::uint32_t rank_of(Value value) {
    if constexpr (is_float<Value>) {
      if (is_nan(value)) return kNanRank;
    }
    const Word bits = to_bits(value);
    const auto ascending = static_cast<Word>(bits ^ flips(bits >= kSign));
    return Largest ? ascending : static_cast<Word>(~ascending);
  }
};

}  // namespace detail

// Values are ordered as by atomic_max and atomic_min: NaN wins, and -0 is less than +0.
template <class T>
using ArgMax = detail::ArgExtreme<T, true>;
template <class T>
using ArgMin = detail::ArgExtreme<T, false>;

}  // namespace strew
