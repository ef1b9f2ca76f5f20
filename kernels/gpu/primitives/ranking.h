// Maps values to unsigned integers, such that the best value has the largest. One kernel then
// serves for both minima and maxima. NaN beats everything.
#pragma once

#include <type_traits>

#include "strew/atomics/bits.h"
#include "strew/kernels/common/reductions.h"

namespace strew::detail::gpu {

template <class Acc>
class Ranking {
 public:
  using Rank = Bits<Acc>;

  explicit Ranking(Fold fold) : flip_(fold == Fold::min ? ~Rank{0} : 0) {}

  [[nodiscard]] __device__ Rank rank_of(Acc value) const {
    const Rank bits = to_bits(value);
    if constexpr (std::is_integral_v<Acc>) {
      return bits ^ kSign ^ flip_;
    } else {
      return value != value ? ~Rank{0} : bits ^ (bits >= kSign ? ~Rank{0} : kSign) ^ flip_;
    }
  }

  [[nodiscard]] __device__ Acc value_of(Rank rank) const {
    rank ^= flip_;
    return bit_cast<Acc>(std::is_integral_v<Acc> || rank >= kSign ? rank ^ kSign : ~rank);
  }

 private:
  static constexpr Rank kSign = Rank{1} << (8 * sizeof(Rank) - 1);

  Rank flip_;
};

}  // namespace strew::detail::gpu
