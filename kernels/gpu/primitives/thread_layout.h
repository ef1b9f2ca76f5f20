// Lays threads over batches of rows, with neighbouring threads on neighbouring memory.
#pragma once

#include <cstdint>

#include "strew/kernels/gpu/runtime/queue.h"

namespace strew::detail::gpu {

// A thread keeps its lane and batch for life, so it divides once rather than for each element.
struct ThreadLayout {
  std::int64_t lanes;  // Threads across one row.
  std::int64_t rows;
  std::int64_t batches;

  struct Place {
    std::int64_t lane;
    std::int64_t row;
    std::int64_t batch;
    bool active;  // False for the threads that fill out the last block.
  };

  [[nodiscard]] std::int64_t threads() const { return lanes * rows * batches; }

  [[nodiscard]] __device__ Place place() const {
    const std::int64_t thread = thread_number();
    const std::int64_t row = thread / lanes;
    const std::int64_t batch = row < rows ? 0 : row / rows;
    return {thread - row * lanes, row - batch * rows, batch, batch < batches};
  }
};

}  // namespace strew::detail::gpu
