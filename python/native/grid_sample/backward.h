// The gradients of PyTorch's grid_sample, with the same bits on every run. It is the usual kernel
// of atomic adds with a ReproducibleView in place of its pointer, and uses only Strew's public
// headers.
#pragma once

#include <cstdint>

#include "strew/atomics/annotations.h"
#include "strew/atomics/reproducible_passes.h"
#include "strew/atomics/reproducible_view.h"
#include "strew/python/native/grid_sample/problem.h"
#include "strew/python/native/grid_sample/taps.h"

namespace strew::grid_sample {

// A thread owns one point of one image's grid, in all channels.
template <class T, int Rank, class Filter>
struct PointGradient {
  static constexpr int kSide = Filter::kTaps;
  static constexpr int kCorners = Rank == 2 ? kSide * kSide : kSide * kSide * kSide;

  STREW_INLINE void operator()(std::int64_t item) const {
    Tap<T> taps[Rank][kSide];
    for (int a = 0; a < Rank; ++a)
      Filter::find(problem.axes[a], problem.grid[item * Rank + a], taps[a]);

    int offsets[kCorners];
    T weights[kCorners];
    for (int corner = 0; corner < kCorners; ++corner) {
      offsets[corner] = offset_of(taps, corner);
      weights[corner] = weight_of(taps, corner, -1);
    }

    // Each is the gradient of one corner's weight.
    T of_weights[kCorners] = {};
    const ReproducibleView<T> of_input(problem.sums, *problem.bound);
    const std::int64_t point = item % problem.points;
    const std::int64_t first = item / problem.points * problem.channels;
    for (std::int64_t plane = first; plane < first + problem.channels; ++plane) {
      const T gradient = problem.gradient[plane * problem.points + point];
      for (int corner = 0; corner < kCorners; ++corner) {
        if (offsets[corner] < 0) continue;
        const std::int64_t pixel = plane * problem.pixels + offsets[corner];
        if (kSide > 1) of_weights[corner] += problem.input[pixel] * gradient;
        if (problem.of_input != nullptr) atomic_add(of_input + pixel, weights[corner] * gradient);
      }
    }

    for (int a = 0; a < Rank; ++a) {
      T sum = 0;
      for (int corner = 0; corner < kCorners; ++corner) {
        if (offsets[corner] >= 0) sum += of_weights[corner] * weight_of(taps, corner, a);
      }
      problem.of_grid[item * Rank + a] = sum;
    }
  }

  Problem<T> problem;

 private:
  // Returns -1 if the corner lies outside the image.
  [[nodiscard]] STREW_INLINE int offset_of(const Tap<T> (&taps)[Rank][kSide], int corner) const {
    int offset = 0;
    int stride = 1;
    for (int a = 0; a < Rank; ++a, corner /= kSide) {
      const int pixel = taps[a][corner % kSide].pixel;
      if (pixel < 0) return -1;
      offset += pixel * stride;
      stride *= problem.axes[a].size;
    }
    return offset;
  }

  // Returns the corner's weight, or its derivative along the axis `along` if there is one.
  STREW_INLINE static T weight_of(const Tap<T> (&taps)[Rank][kSide], int corner, int along) {
    T product = 1;
    for (int a = 0; a < Rank; ++a, corner /= kSide) {
      const Dual<T>& weight = taps[a][corner % kSide].weight;
      product *= a == along ? weight.slope : weight.value;
    }
    return product;
  }
};

template <class Filter, class Device, class T>
void visit_points(const Device& device, const Problem<T>& problem) {
  const std::int64_t items = problem.images * problem.points;
  if (problem.rank == 2) return device.for_each(items, PointGradient<T, 2, Filter>{problem});
  // PyTorch has no cubic filter for volumes.
  if constexpr (Filter::kTaps <= 2) device.for_each(items, PointGradient<T, 3, Filter>{problem});
}

template <class Device, class T>
void backward(const Device& device, const Problem<T>& problem) {
  const std::int64_t planes = problem.images * problem.channels;
  const std::int64_t elements = problem.of_input != nullptr ? planes * problem.pixels : 0;
  const ReproducibleView<T> sums(problem.sums, problem.bound);

  // No weight exceeds 1, so no term exceeds the largest gradient.
  find_bound(device, problem.gradient, elements != 0 ? planes * problem.points : 0, problem.bound);
  clear_sums(device, sums, elements);
  switch (problem.interpolation) {
    case Interpolation::nearest: visit_points<Nearest>(device, problem); break;
    case Interpolation::linear: visit_points<Linear>(device, problem); break;
    case Interpolation::cubic: visit_points<Cubic>(device, problem); break;
  }
  round_sums(device, sums, elements, problem.of_input);
}

}  // namespace strew::grid_sample
