// One call of grid_sample's backward pass. Every array is contiguous, and on the call's device.
#pragma once

#include <cstdint>

#include "strew/atomics/reproducible_view.h"
#include "strew/python/native/grid_sample/taps.h"

namespace strew::grid_sample {

template <class T>
struct Problem {
  T* of_input;  // It is null if that gradient is not wanted.
  T* of_grid;
  ReproducibleAccumulator* sums;  // This is scratch memory, in the shape of `of_input`.
  T* bound;                       // This is scratch memory too.
  const T* gradient;              // [images, channels, points]
  const T* input;                 // [images, channels, pixels]
  const T* grid;                  // [images, points, rank]
  std::int64_t images;
  std::int64_t channels;
  std::int64_t points;
  std::int64_t pixels;
  int rank;
  Axis axes[3];  // They are in the grid's order, so the input's last axis comes first.
  Interpolation interpolation;
};

// It only queues the work, and throws std::runtime_error if it cannot.
template <class T>
void backward_on_gpu(void* stream, const Problem<T>& problem);

}  // namespace strew::grid_sample
