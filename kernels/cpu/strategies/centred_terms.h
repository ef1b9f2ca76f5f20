// The terms of a Centring, a block at a time, for a strategy that takes updates as they come.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "strew/kernels/cpu/primitives/table.h"
#include "strew/kernels/cpu/simd/row_loops.h"

namespace strew::detail::cpu {

class CentredTerms {
 public:
  // The block's terms, its centres and its slots all stay in L1.
  static constexpr std::int64_t kBytes = 4096;

  explicit CentredTerms(const Problem& problem)
      : problem_(problem), centring_(problem.get<Centring>()), loops_(segment_loops(problem)) {}

  [[nodiscard]] std::int64_t most_rows() const { return kBytes / problem_.accumulator_row_bytes(); }

  // Packed rows of accumulators for these updates, which last until the next call.
  const void* of(std::int64_t batch, Range updates, const Slot* slots) {
    const std::int64_t count = updates.size() * problem_.width;
    problem_.cell_size() == sizeof(float) ? stage<float>(batch, slots, updates.size())
                                          : stage<double>(batch, slots, updates.size());
    loops_.clear(terms_, count);
    loops_.add_centred(terms_, values_of(problem_).at(batch, updates.begin), centres_, count,
                       centring_);
    return terms_;
  }

 private:
  // A dropped update may take any centre, since its term goes to a spare row.
  template <class Acc>
  void stage(std::int64_t batch, const Slot* slots, std::int64_t rows) {
    const std::int64_t width = problem_.width;
    const Slot last = problem_.slots - 1;
    const Acc* const table =
        static_cast<const Acc*>(centring_.centres) + batch * problem_.slots * width;
    auto* const staged = reinterpret_cast<Acc*>(centres_);
    for (std::int64_t column = 0; column < width; ++column) {
      const auto copy = [&](auto stride) {
#pragma GCC unroll 8
        for (std::int64_t i = 0; i < rows; ++i)
          staged[i * stride + column] = table[std::min(slots[i], last) * stride + column];
      };
      width == 1 ? copy(std::integral_constant<std::int64_t, 1>()) : copy(width);
    }
  }

  const Problem& problem_;
  Centring centring_;
  SegmentLoops loops_;
  alignas(kLineBytes) std::byte centres_[kBytes];
  alignas(kLineBytes) std::byte terms_[kBytes];
};

}  // namespace strew::detail::cpu
