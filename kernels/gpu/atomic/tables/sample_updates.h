// The stream of updates that a histogram's samples make. updates.h says what a stream is.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "strew/atomics/pack.h"
#include "strew/kernels/common/problem.h"
#include "strew/kernels/gpu/runtime/queue.h"

namespace strew::detail::gpu {

// These two map samples to cells. quick_cell() has no branch, and serves if has_quick_cell().

template <class T>
struct BinCells {
  using Sample = T;
  EvenBins bins;

  [[nodiscard]] STREW_INLINE Slot count() const { return bins.count; }
  [[nodiscard]] STREW_INLINE bool has_quick_cell() const { return bins.can_scale(); }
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

  [[nodiscard]] std::int64_t spread(std::int64_t most, int /*block_threads*/) const {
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
