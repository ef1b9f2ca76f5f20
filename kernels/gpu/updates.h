// Streams of updates: a slot map joined to a value source.
//
// A stream's for_each(table) calls table.add(cells, values) for this thread's updates, a few at a
// time, and whole warps make each call together. A cell names an element of the output, whose
// offset is offset_of(cell), or negative if it has none. Cell number cells() takes what goes
// nowhere.
#pragma once

#include <algorithm>
#include <cstdint>

#include "strew/kernels/common/problem.h"
#include "strew/kernels/gpu/fault_record.h"
#include "strew/kernels/gpu/pack.h"
#include "strew/kernels/gpu/pipelines.h"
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
        cells_(accumulator_span(problem)),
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

// Cells for samples.

template <class T>
struct BinCells {
  using Sample = T;
  EvenBins bins;

  [[nodiscard]] STREW_INLINE Slot count() const { return bins.count; }
  [[nodiscard]] bool has_quick_cell() const { return !bins.crowded; }
  [[nodiscard]] __device__ Slot quick_cell(T x) const { return bins.bin_by_scaling(EdgeOf<T>(x)); }
  [[nodiscard]] __device__ Slot cell(T x) const { return bins.bin(EdgeOf<T>(x)); }
  [[nodiscard]] __device__ Slot slot_of(std::int64_t cell) const { return cell; }
};

struct PatternCells {
  using Sample = std::uint8_t;
  std::array<Slot, ByteMap::kPatterns> slots;

  [[nodiscard]] STREW_INLINE static Slot count() { return ByteMap::kPatterns; }
  [[nodiscard]] static bool has_quick_cell() { return true; }
  [[nodiscard]] __device__ static Slot quick_cell(std::uint8_t x) { return x; }
  [[nodiscard]] __device__ static Slot cell(std::uint8_t x) { return x; }
  [[nodiscard]] __device__ Slot slot_of(std::int64_t cell) const { return slots[cell]; }
};

// A count of one for each sample. The aligned middle of the samples is read as vectors.
template <class Cells>
class SampleUpdates {
  using Sample = typename Cells::Sample;
  static constexpr int kElements = kVectorBytes / sizeof(Sample);
  static constexpr int kDepth = sizeof(Sample) >= 4 ? 4 : 2;
  using Vector = Pack<Sample, kElements>;

 public:
  SampleUpdates(const Problem& problem, const void* samples, const Cells& cells)
      : cells_(cells),
        samples_(static_cast<const Sample*>(samples)),
        slots_(problem.slots),
        out_stride_(problem.out.row_stride) {
    const std::size_t to_aligned = -reinterpret_cast<std::uintptr_t>(samples) % kVectorBytes;
    head_ = std::min<std::int64_t>(to_aligned / sizeof(Sample), problem.updates);
    vectors_ = cells.has_quick_cell() ? (problem.updates - head_) / kElements : 0;
    singles_ = problem.updates - vectors_ * kElements;
  }

  [[nodiscard]] std::int64_t spread(std::int64_t most) const {
    return std::min(most, std::max(ceil_div<std::int64_t>(vectors_, kDepth), singles_));
  }

  [[nodiscard]] STREW_INLINE std::int64_t cells() const { return cells_.count(); }
  [[nodiscard]] __device__ std::int64_t lanes_per_update() const { return 1; }

  [[nodiscard]] __device__ std::int64_t offset_of(std::int64_t cell) const {
    const Slot slot = cells_.slot_of(cell);
    return slot == slots_ ? -1 : slot * out_stride_;
  }

  template <class Table>
  __device__ void for_each(Table& table) const {
    using Cell = typename Table::Cell;
    const auto* const vectors = reinterpret_cast<const Vector*>(samples_ + head_);
    const std::int64_t stride = thread_count();

    std::int64_t first = 0;
    for (; first + kDepth * stride <= vectors_; first += kDepth * stride) {
      Vector loaded[kDepth];
#pragma unroll
      for (int i = 0; i < kDepth; ++i) {
        loaded[i] = vendor::load_streaming(vectors + first + i * stride + thread_number());
      }
#pragma unroll
      for (const Vector& vector : loaded) count_vector(table, vector, true);
    }
#pragma unroll 1
    for (; first < vectors_; first += stride) {
      const std::int64_t i = first + thread_number();
      count_vector(table, vendor::load_streaming(vectors + std::min(i, vectors_ - 1)),
                   i < vectors_);
    }

    for (first = 0; first < singles_; first += stride) {
      const std::int64_t i = first + thread_number();
      const std::int64_t position = i < head_ ? i : i + vectors_ * kElements;
      const Cell cell[] = {i < singles_ ? cells_.cell(samples_[position]) : cells_.count()};
      count(table, cell);
    }
  }

 private:
  template <class Table, int Count>
  __device__ static void count(Table& table, const typename Table::Cell (&cells)[Count]) {
    Pack<typename Table::Acc, 1> ones[Count];
    for (auto& one : ones) one = {{1}};
    table.add(cells, ones);
  }

  template <class Table>
  __device__ void count_vector(Table& table, const Vector& vector, bool live) const {
    typename Table::Cell cells[kElements];
#pragma unroll
    for (int i = 0; i < kElements; ++i) {
      cells[i] = live ? cells_.quick_cell(vector.at[i]) : cells_.count();
    }
    count(table, cells);
  }

  Cells cells_;
  const Sample* samples_;
  Slot slots_;
  std::int64_t out_stride_;
  std::int64_t head_;  // Samples before the first vector.
  std::int64_t vectors_;
  std::int64_t singles_;  // Samples before and after the vectors.
};

}  // namespace strew::detail::gpu
