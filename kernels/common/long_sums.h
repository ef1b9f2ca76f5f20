// Keeps the error of an f32 sum from growing with the number of its terms.
//
// Each addition can lose 2^-24 of the accumulator, so no accumulator may take many terms. Where a
// slot's terms are adjacent, they are simply summed in blocks. A table cannot afford to count each
// cell's terms, so it ends its blocks at random: after one update in a few hundred, that update's
// cell is evicted, which moves its sum elsewhere and leaves the identity. The evicted sums are
// added back at the end. Eviction only changes the order of the additions, so a sum that is exact
// in any order stays exact, and a slot with one update gets the IEEE result.
#pragma once

#include <cstdint>
#include <type_traits>

#include "strew/atomics/annotations.h"
#include "strew/atomics/operations.h"

namespace strew::detail {

// A sum whose terms each pass through at most this many additions is within 1e-4 of the sum of
// their magnitudes.
inline constexpr std::int64_t kMostAdditions = 1'600;

// The mean number of updates between two evictions.
inline constexpr int kEvictionPeriod = 256;

// Whether a reduction needs that care. An f64 sum would need 10^12 terms to lose as much.
template <class R>
inline constexpr bool is_f32_sum =
    std::is_same_v<typename R::Acc, float> && std::is_same_v<typename R::Combine, op::Add>;

// Draws the updates after which to evict. A fixed period would miss the slots of a periodic index.
// It is a linear congruential generator, because the engines in <random> do not run on a GPU.
class EvictionDraws {
 public:
  // Neighbouring seeds give unrelated draws.
  STREW_INLINE explicit EvictionDraws(std::int64_t seed)
      : state_(static_cast<std::uint32_t>(seed) * 0x9E3779B1U) {
    state_ = (state_ ^ state_ >> 15) * 0x85EBCA6BU;
    state_ ^= state_ >> 13;
  }

  // A uniform number below `Bound`, which is a power of two.
  template <unsigned Bound>
  STREW_INLINE unsigned below() {
    state_ = state_ * 0x2C9277B5U + 0xAC564B05U;
    return state_ / (0xFFFF'FFFFU / Bound + 1);
  }

 private:
  std::uint32_t state_;
};

}  // namespace strew::detail
