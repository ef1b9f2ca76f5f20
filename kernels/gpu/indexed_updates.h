// The stream of updates that an index places. direct.h says what a stream is.
#pragma once

#include <algorithm>
#include <cstdint>

#include "strew/kernels/common/fault_record.h"
#include "strew/kernels/common/problem.h"
#include "strew/kernels/gpu/pack.h"
#include "strew/kernels/gpu/thread_layout.h"

namespace strew::detail::gpu {

// Value sources.

template <class T, int N>
struct RowValues {
  static constexpr int kElements = N;
  using Loaded = Pack<T, N>;
  Rows<const T> rows;

  [[nodiscard]] __device__ Loaded load(std::int64_t offset) const {
    return vendor::load_streaming(reinterpret_cast<const Loaded*>(rows.data + offset));
  }
};

struct Ones {
  static constexpr int kElements = 1;
  using Loaded = Pack<std::uint32_t, 1>;
  Rows<const void> rows;

  [[nodiscard]] __device__ static Loaded load(std::int64_t /*offset*/) { return {{1}}; }
};

// Rows of values, each placed by an index. A thread has `Depth` loads in flight.
template <class Values, int Depth>
class IndexedUpdates {
 public:
  template <class Out>
  IndexedUpdates(const Queue& queue, const Problem& problem, Values values, const Rows<Out>& out)
      : index_(queue.index_of(problem)),
        values_(values),
        updates_(problem.updates),
        cells_(problem.accumulator_span()),
        out_batch_stride_(out.batch_stride),
        out_row_stride_(out.row_stride),
        layout_{problem.width / Values::kElements, 1, problem.batches} {}

  // Spreads the work over about `most` threads or fewer, and returns how many to launch.
  std::int64_t spread(std::int64_t most) {
    layout_.rows = std::clamp<std::int64_t>(most / (layout_.lanes * layout_.batches), 1,
                                            ceil_div<std::int64_t>(updates_, Depth));
    return layout_.threads();
  }

  [[nodiscard]] STREW_INLINE std::int64_t cells() const { return cells_; }
  [[nodiscard]] __device__ std::int64_t lanes_per_update() const { return layout_.lanes; }
  [[nodiscard]] __device__ std::int64_t offset_of(std::int64_t cell) const { return cell; }

  template <class Table>
  __device__ void for_each(Table& table) const {
    const ThreadLayout::Place place = layout_.place();
    const std::int64_t column = place.lane * Values::kElements;
    const std::int64_t batch = place.active ? place.batch : 0;
    const Thread thread{batch * values_.rows.batch_stride + column,
                        batch * out_batch_stride_ + column};

    // Only the last few rounds can run past the end, so only they pay for asking.
    std::int64_t first = 0;
    if constexpr (Depth > 1) {
      for (; first + Depth * layout_.rows <= updates_; first += Depth * layout_.rows) {
        add<Depth>(table, thread, first + place.row, place.active);
      }
    }
#pragma unroll 1
    for (; first < updates_; first += layout_.rows) {
      const std::int64_t position = first + place.row;
      add<1>(table, thread, std::min(position, updates_ - 1), place.active && position < updates_);
    }
  }

 private:
  // Where this thread's element lies in row 0 of the values, and of the output.
  struct Thread {
    std::int64_t value;
    std::int64_t cell;
  };

  template <class Index, int Count>
  __device__ void load_indices(std::int64_t position, std::int64_t (&indices)[Count]) const {
    const Index* next = static_cast<const Index*>(index_.map.data) + position;
#pragma unroll
    for (int i = 0; i < Count; ++i, next += layout_.rows) indices[i] = *next;
  }

  // Adds `Count` updates, a grid's worth of rows apart. They are loaded even if not `live`.
  template <int Count, class Table>
  __device__ void add(Table& table, Thread thread, std::int64_t position, bool live) const {
    using Cell = typename Table::Cell;
    typename Values::Loaded loaded[Count];
    std::int64_t offset = thread.value + position * values_.rows.row_stride;
#pragma unroll
    for (int i = 0; i < Count; ++i, offset += layout_.rows * values_.rows.row_stride) {
      loaded[i] = values_.load(offset);
    }
    std::int64_t indices[Count];
    if (index_.map.is_64_bit) {
      load_indices<std::int64_t>(position, indices);
    } else {
      load_indices<std::int32_t>(position, indices);
    }

    const auto cell_of = [&](Slot slot) {
      return static_cast<Cell>(thread.cell) + Cell{slot} * static_cast<Cell>(out_row_stride_);
    };
    Cell cells[Count];
    Pack<typename Table::Acc, Values::kElements> accs[Count];
    bool plain = live;
#pragma unroll
    for (int i = 0; i < Count; ++i) {
      plain &= index_.holds(indices[i]);
      cells[i] = cell_of(static_cast<Slot>(indices[i]));
      accs[i] = loaded[i].template as<typename Table::Acc>();
    }
    if (__builtin_expect(!plain, 0)) {
#pragma unroll
      for (int i = 0; i < Count; ++i) {
        const Slot slot =
            live ? index_.slot(indices[i], position + i * layout_.rows) : index_.slots;
        cells[i] = slot == index_.slots ? static_cast<Cell>(cells_) : cell_of(slot);
      }
    }
    table.add(cells, accs);
  }

  CheckedIndex index_;
  Values values_;
  std::int64_t updates_;
  std::int64_t cells_;
  std::int64_t out_batch_stride_;
  std::int64_t out_row_stride_;
  ThreadLayout layout_;
};

}  // namespace strew::detail::gpu
