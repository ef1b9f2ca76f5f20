// Bins of equal width, with NumPy's edges to the bit.
#pragma once

#include <cstdint>
#include <type_traits>

#include "strew/atomics/annotations.h"
#include "strew/atomics/bits.h"
#include "strew/atomics/formats.h"

namespace strew::detail {

// The type in which samples of type T are compared with plain edges.
template <class T>
using EdgeOf = std::conditional_t<std::is_integral_v<T>, double, Wide<T>>;

// Rounds doubles to a float format that is chosen at run time, with no branch. It does not
// overflow where the format would.
struct Precision {
  static constexpr std::uint64_t kExponentBits = std::uint64_t{0x7ff} << 52;

  float lift;  // 1.5 times the ratio of the format's spacing to f64's. It is zero for f64.
  float least_normal;

  // Adding a large enough number pushes out the bits that the format lacks.
  [[nodiscard]] STREW_INLINE double operator()(double x) const {
    const auto power = bit_cast<double>(to_bits(x) & kExponentBits);
    const double shift = (power > least_normal ? power : least_normal) * lift;
    return (x + shift) - shift;
  }
};

// Scaling a sample and rounding down can miss by one beside an edge. So a sample is scaled to find
// its nearest edge, and then compared with that edge: no table and no branch on the data.
struct EvenBins {
  // Adding this rounds a double to an integer, which the low bits of the sum then hold.
  static constexpr double kRounder = 0x1p52;

  double low;  // These three have the precision of `arithmetic`.
  double high;
  double step;
  double scale;  // 1 / step.
  std::uint32_t count;
  bool crowded;  // Edges lie so few floats apart that scaling may find the wrong one.
  // Plain edges are computed in f64, and then rounded only to the type that samples are compared
  // in. Other edges are rounded as the next two fields say, and are compared in f64.
  bool plain;
  Precision arithmetic;
  Precision kept;  // Of the finished edges.
  float slack;     // Twice as far, in bins, as rounding can move an edge.

  [[nodiscard]] STREW_INLINE bool can_scale() const { return plain && !crowded; }

  // Edge k before it is rounded to be kept, for k below `count`. The top edge is `high`. Rounding
  // comes between the product and the sum, so they cannot be fused.
  [[nodiscard]] STREW_INLINE double computed_edge(double k) const {
    return arithmetic(arithmetic(arithmetic(k) * step) + low);
  }

  // The same edge of plain bins, finished.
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
    return can_scale() ? bin_by_scaling(sample) : bin_by_search(sample);
  }

  template <class Edge>
  [[nodiscard]] STREW_INLINE std::uint32_t bin_by_scaling(Edge sample) const {
    const double rounded = (sample - low) * scale + kRounder;
    const auto nearest = static_cast<std::uint32_t>(to_bits(rounded));
    const std::uint32_t found = nearest - (sample < edge<Edge>(rounded - kRounder));
    const std::uint32_t inside = found < count - 1 ? found : count - 1;
    return covers(sample) ? inside : count;
  }

  // The first few probes walk from the edge that scaling finds, and two are nearly always enough.
  [[nodiscard]] STREW_HOST_DEVICE std::uint32_t bin_by_search(double sample) const {
    constexpr int kWalk = 4;
    const bool is_covered = sample >= kept(low) && sample <= kept(high);
    if (!is_covered) return count;
    const auto nearest = static_cast<std::uint32_t>(to_bits((sample - low) * scale + kRounder));
    std::uint32_t first = 0;
    std::uint32_t last = count - 1;
    for (int probes = 0; first < last; ++probes) {
      const std::uint32_t aim = probes < kWalk ? nearest : last - (last - first) / 2;
      const std::uint32_t middle = aim <= first ? first + 1 : (aim < last ? aim : last);
      if (kept(computed_edge(middle)) <= sample) {
        first = middle;
      } else {
        last = middle - 1;
      }
    }
    return first;
  }
};

}  // namespace strew::detail
