// Two ways to share rows of updates among threads, and to number the cells that they go to. A
// thread keeps its batch and column, and is in one of rows() rows of threads.
#pragma once

#include <algorithm>
#include <cstdint>

#include "strew/kernels/common/problem.h"
#include "strew/kernels/gpu/primitives/thread_layout.h"

namespace strew::detail::gpu {

struct RowShare {
  Place first;
  std::int64_t cell;  // The cell of this thread's column in slot 0.
  bool active;
};

// Any block may update any element of the output. A cell's number is the element's offset.
class WholeRows {
 public:
  template <class Out>
  WholeRows(const Problem& problem, const Rows<Out>& out, int elements_per_thread = 1)
      : cells_(problem.accumulator_span()),
        batch_stride_(out.batch_stride),
        row_stride_(out.row_stride),
        elements_(elements_per_thread),
        layout_{problem.width / elements_per_thread, 1, problem.batches} {}

  std::int64_t spread(std::int64_t most, int /*block_threads*/, std::int64_t most_rows) {
    layout_.rows = std::clamp<std::int64_t>(most / (layout_.lanes * layout_.batches), 1, most_rows);
    return layout_.threads();
  }

  [[nodiscard]] __device__ RowShare share() const {
    const ThreadLayout::Place place = layout_.place();
    const std::int64_t column = place.lane * elements_;
    return {{place.batch, place.row, column}, place.batch * batch_stride_ + column, place.active};
  }

  [[nodiscard]] std::int64_t rows() const { return layout_.rows; }
  [[nodiscard]] STREW_INLINE std::int64_t lanes() const { return layout_.lanes; }
  [[nodiscard]] __device__ std::int64_t cells() const { return cells_; }
  [[nodiscard]] __device__ std::int64_t cells_per_slot() const { return row_stride_; }
  [[nodiscard]] __device__ static std::int64_t offset_of(std::int64_t cell) { return cell; }

 private:
  std::int64_t cells_;
  std::int64_t batch_stride_;
  std::int64_t row_stride_;
  int elements_;
  ThreadLayout layout_;
};

// A block keeps to a panel: some columns of one batch. Its cells are those alone, and are packed.
class Panels {
 public:
  template <class Out>
  Panels(const Problem& problem, const Rows<Out>& out, unsigned columns)
      : width_(problem.width),
        batch_stride_(out.batch_stride),
        row_stride_(out.row_stride),
        cells_(problem.slots * columns),
        columns_(columns),
        across_(static_cast<unsigned>(ceil_div<std::int64_t>(problem.width, columns))),
        count_(static_cast<unsigned>(problem.batches * across_)) {}

  std::int64_t spread(std::int64_t most, int block_threads, std::int64_t most_rows) {
    block_rows_ = block_threads / columns_;
    const std::int64_t blocks_each = std::clamp<std::int64_t>(
        most / block_threads / count_, 1, ceil_div<std::int64_t>(most_rows, block_rows_));
    rows_ = blocks_each * block_rows_;
    return blocks_each * count_ * block_threads;
  }

  [[nodiscard]] __device__ RowShare share() const {
    const unsigned row = threadIdx.x / columns_;
    const unsigned lane = threadIdx.x - row * columns_;
    Place first = corner();
    first.row = blockIdx.x / count_ * block_rows_ + row;
    first.column += lane;
    return {first, lane, row < block_rows_ && first.column < width_};
  }

  [[nodiscard]] std::int64_t rows() const { return rows_; }
  [[nodiscard]] STREW_INLINE std::int64_t lanes() const { return columns_; }
  [[nodiscard]] __device__ std::int64_t cells() const { return cells_; }
  [[nodiscard]] __device__ std::int64_t cells_per_slot() const { return columns_; }
  [[nodiscard]] __device__ std::int64_t offset_of(std::int64_t cell) const {
    // A lone panel of packed rows is the output itself, and needs no divisions.
    if (count_ == 1 && row_stride_ == columns_) return cell;
    const Place at = corner();
    const unsigned slot = static_cast<unsigned>(cell) / columns_;
    return at.batch * batch_stride_ + slot * row_stride_ + at.column + (cell - slot * columns_);
  }

 private:
  // Neighbouring blocks have neighbouring panels, so that together they read whole rows.
  [[nodiscard]] __device__ Place corner() const {
    const unsigned panel = blockIdx.x % count_;
    return {panel / across_, 0, std::int64_t{panel % across_} * columns_};
  }

  std::int64_t width_;
  std::int64_t batch_stride_;
  std::int64_t row_stride_;
  std::int64_t rows_ = 0;
  unsigned cells_;
  unsigned columns_;
  unsigned across_;
  unsigned count_;
  unsigned block_rows_ = 0;
};

}  // namespace strew::detail::gpu
