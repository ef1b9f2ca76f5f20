// Which pixels along one axis a point of PyTorch's grid_sample reads, and with which weights.
#pragma once

#include <cmath>
#include <cstdint>

#include "strew/atomics/annotations.h"

namespace strew::grid_sample {

// These two have PyTorch's numbers.
enum class Interpolation : std::uint8_t { linear, nearest, cubic };
enum class Padding : std::uint8_t { zeros, border, reflection };

// A number, and its derivative with respect to the grid's coordinate.
template <class T>
struct Dual {
  T value;
  T slope;
};

template <class T>
struct Tap {
  int pixel;  // It is -1 if the tap lies outside the image.
  Dual<T> weight;
};

struct Axis {
  // Maps [-1, 1] to the centres of the end pixels, or to their outer edges.
  template <class T>
  [[nodiscard]] STREW_INLINE Dual<T> to_pixels(T coordinate) const {
    const T span = static_cast<T>(align_corners ? size - 1 : size);
    const T position = (coordinate + 1) * span;
    return {(align_corners ? position : position - 1) / 2, span / 2};
  }

  template <class T>
  [[nodiscard]] STREW_INLINE Dual<T> padded(Dual<T> x) const {
    if (padding == Padding::zeros) return x;
    if (padding == Padding::reflection) x = reflected(x);
    const auto last = static_cast<T>(size - 1);
    if (x.value <= 0) return {0, 0};
    if (x.value >= last) return {last, 0};
    return x;
  }

  // The comparison comes first, because NaN and huge values do not convert to int.
  template <class T>
  [[nodiscard]] STREW_INLINE int pixel_at(T position) const {
    return position >= 0 && position < static_cast<T>(size) ? static_cast<int>(position) : -1;
  }

  int size;
  Padding padding;
  bool align_corners;

 private:
  template <class T>
  [[nodiscard]] STREW_INLINE Dual<T> reflected(Dual<T> x) const {
    const T start = align_corners ? 0 : static_cast<T>(-0.5);
    const T span = static_cast<T>(align_corners ? size - 1 : size);
    if (span == 0) return {0, 0};
    const T distance = std::abs(x.value - start);
    const T slope = x.value < start ? -x.slope : x.slope;
    const T rest = std::fmod(distance, span);
    const bool is_flipped = std::fmod(std::floor(distance / span), T{2}) != 0;
    return is_flipped ? Dual<T>{span - rest + start, -slope} : Dual<T>{rest + start, slope};
  }
};

// Each filter has kTaps taps. No weight exceeds 1 in magnitude.
struct Nearest {
  static constexpr int kTaps = 1;

  template <class T>
  STREW_INLINE static void find(const Axis& axis, T coordinate, Tap<T> (&taps)[kTaps]) {
    taps[0] = {axis.pixel_at(std::nearbyint(axis.padded(axis.to_pixels(coordinate)).value)),
               {1, 0}};
  }
};

struct Linear {
  static constexpr int kTaps = 2;

  template <class T>
  STREW_INLINE static void find(const Axis& axis, T coordinate, Tap<T> (&taps)[kTaps]) {
    const Dual<T> x = axis.padded(axis.to_pixels(coordinate));
    const T left = std::floor(x.value);
    taps[0] = {axis.pixel_at(left), {left + 1 - x.value, -x.slope}};
    taps[1] = {axis.pixel_at(left + 1), {x.value - left, x.slope}};
  }
};

// Keys' cubic convolution. Here each tap is padded, and not the point.
struct Cubic {
  static constexpr int kTaps = 4;

  template <class T>
  STREW_INLINE static void find(const Axis& axis, T coordinate, Tap<T> (&taps)[kTaps]) {
    constexpr T kA = -0.75;
    const Dual<T> x = axis.to_pixels(coordinate);
    const T left = std::floor(x.value);
    for (int k = 0; k < kTaps; ++k) {
      const auto step = static_cast<T>(k - 1);
      const T sign = k < 2 ? 1 : -1;
      const T d = sign * (x.value - left - step);  // The distance to the tap.
      const bool is_inner = k == 1 || k == 2;
      const T weight = is_inner ? ((kA + 2) * d - (kA + 3)) * d * d + 1
                                : ((kA * d - 5 * kA) * d + 8 * kA) * d - 4 * kA;
      const T slope =
          is_inner ? (3 * (kA + 2) * d - 2 * (kA + 3)) * d : (3 * kA * d - 10 * kA) * d + 8 * kA;
      taps[k] = {axis.pixel_at(axis.padded(Dual<T>{left + step, 0}).value),
                 {weight, sign * slope * x.slope}};
    }
  }
};

}  // namespace strew::grid_sample
