// Bins of equal width, with NumPy's edges to the bit.
#pragma once

#include <cstdint>
#include <type_traits>

#include "strew/atomics/annotations.h"
#include "strew/atomics/bits.h"
#include "strew/atomics/formats.h"

namespace strew::detail {

// The type in which samples of type T meet their edges.
template <class T>
using EdgeOf = std::conditional_t<std::is_integral_v<T>, double, Wide<T>>;

// Scaling a sample and rounding down can miss by one beside an edge. So a sample is scaled to find
// its nearest edge, and then compared with that edge: no table and no branch on the data.
struct EvenBins {
  // Adding this rounds a double to an integer, which the low bits of the sum then hold.
  static constexpr double kRounder = 0x1p52;

  double low;
  double high;
  double step;
  double scale;  // 1 / step.
  std::uint32_t count;
  bool crowded;  // Edges lie so few floats apart that scaling may find the wrong one.

  // Edge k, for k below `count`. The top edge is `high`.
  template <class Edge>
  [[nodiscard]] STREW_INLINE Edge edge(double k) const {
#ifdef __CUDA_ARCH__
    return static_cast<Edge>(__dadd_rn(__dmul_rn(k, step), low));  // Never fused.
#else
    return static_cast<Edge>(k * step + low);
#endif
  }

  template <class Edge>
  [[nodiscard]] STREW_INLINE bool covers(Edge sample) const {
    return sample >= static_cast<Edge>(low) && sample <= static_cast<Edge>(high);
  }

  // These three return `count` for a sample outside the range, or NaN.
  template <class Edge>
  [[nodiscard]] STREW_INLINE std::uint32_t bin(Edge sample) const {
    return crowded ? bin_by_search(sample) : bin_by_scaling(sample);
  }

  template <class Edge>
  [[nodiscard]] STREW_INLINE std::uint32_t bin_by_scaling(Edge sample) const {
    const double rounded = (sample - low) * scale + kRounder;
    const auto nearest = static_cast<std::uint32_t>(to_bits(rounded));
    const std::uint32_t found = nearest - (sample < edge<Edge>(rounded - kRounder));
    return covers(sample) ? (found < count - 1 ? found : count - 1) : count;
  }

  template <class Edge>
  [[nodiscard]] STREW_HOST_DEVICE std::uint32_t bin_by_search(Edge sample) const {
    if (!covers(sample)) return count;
    std::uint32_t first = 0;
    for (std::uint32_t last = count - 1; first < last;) {
      const std::uint32_t middle = last - (last - first) / 2;
      if (edge<Edge>(middle) <= sample) {
        first = middle;
      } else {
        last = middle - 1;
      }
    }
    return first;
  }
};

}  // namespace strew::detail
