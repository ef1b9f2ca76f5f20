// The stream of updates that the samples of any usual histogram make: on one axis or several, with
// even or listed edges, and with or without weights. updates.h says what a stream is.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <type_traits>

#include "strew/kernels/common/bin_grid.h"
#include "strew/kernels/common/problem.h"
#include "strew/kernels/gpu/atomic/tables/guide_tables.h"
#include "strew/kernels/gpu/atomic/tables/updates.h"
#include "strew/kernels/gpu/plans/grid_axes.h"
#include "strew/kernels/gpu/primitives/divisor.h"
#include "strew/kernels/gpu/primitives/strided_loads.h"

namespace strew::detail::gpu {

// A block takes a tile of consecutive samples at a time, and a thread kDepth of those. Each choice
// of dtype or kind of bins is then made once for all of a thread's samples. Where there are several
// histograms, a block's tiles are consecutive too, so that its table meets only a few of them.
// That is a choice at compile time, because sums in f64 have no registers to spare.
template <bool Batched>
class GridUpdates {
  static constexpr int kDepth = 8;

 public:
  explicit GridUpdates(const Problem& problem)
      : weights_(problem.typed_values()),
        samples_(problem.updates),
        out_stride_(problem.out.row_stride),
        slots_(problem.slots),
        width_(static_cast<unsigned>(problem.width)) {
    const BinGrid& bins = *problem.get<GridMap>().bins;
    rank_ = bins.rank;
    flow_ = bins.flow;
    if constexpr (Batched) {
      columns_ = Divisor(bins.grid.width);
      rows_ = Divisor(bins.grid.rows);
      slots_each_ = static_cast<Slot>(slots_ / (bins.grid.batches * bins.grid.width));
    }
    const auto listed = std::count_if(bins.axes, bins.axes + rank_,
                                      [](const BinGrid::Axis& axis) { return !axis.bins.is_even; });
    const int table_bits = floor_log2(bit_ceil(std::max<std::int64_t>(listed, 1)));
    for (int k = 0, tables = 0; k < rank_; ++k) {
      const BinGrid::Axis& axis = bins.axes[k];
      const GuideTable guide{axis.bins.edges.data, static_cast<std::uint32_t>(axis.bins.count),
                             static_cast<unsigned>(tables), table_bits};
      axes_[k] = {axis.samples, axis.bins.even, guide, axis.bins.is_even, compares_in_f32(axis)};
      if constexpr (Batched) axes_[k].samples.row_stride = 1;
      tables += axis.bins.is_even ? 0 : 1;
      sizes_[k] = size_of(axis.samples.dtype);
    }
    sizes_[kMostGridAxes] = size_of(weights_.dtype);
  }

  std::int64_t spread(std::int64_t most, int block_threads) {
    const std::int64_t threads = std::min(most, ceil_div<std::int64_t>(samples_, kDepth));
    const std::int64_t tile = std::int64_t{block_threads} * kDepth;
    samples_each_ =
        ceil_div(samples_, ceil_div<std::int64_t>(threads, block_threads) * tile) * tile;
    return threads;
  }

  [[nodiscard]] __device__ std::int64_t cells() const { return slots_ * width_; }
  [[nodiscard]] __device__ static std::int64_t lanes_per_update() { return 1; }
  [[nodiscard]] __device__ std::int64_t offset_of(std::int64_t cell) const {
    const unsigned slot = static_cast<unsigned>(cell) / width_;
    return slot * out_stride_ + (cell - slot * width_);
  }

  // Every thread calls it, before the other two.
  __device__ void build_guides() const {
    for (int k = 0; k < rank_; ++k) {
      const Axis& axis = axes_[k];
      if (!axis.is_even)
        axis.in_f32 ? axis.guide.template build<float>() : axis.guide.template build<double>();
    }
    __syncthreads();
  }

  template <class Table>
  __device__ void sample(Table& table) const {
    add_tile(table, first_tile());
  }

  template <class Table>
  __device__ void for_each(Table& table) const {
    const std::int64_t step = (Batched ? blockDim.x : thread_count()) * kDepth;
    const std::int64_t end = Batched ? std::min(first_tile() + samples_each_, samples_) : samples_;
#pragma unroll 1
    for (std::int64_t first = first_tile(); first < end; first += step) {
      prefetch_tile(first + step);
      add_tile(table, first);
    }
  }

 private:
  struct Axis {
    Elements samples;
    EvenBins even;
    GuideTable guide;  // Its `bins` hold for even bins too.
    bool is_even;
    bool in_f32;
  };

  [[nodiscard]] __device__ std::int64_t first_tile() const {
    return blockIdx.x * (Batched ? samples_each_ : std::int64_t{blockDim.x} * kDepth);
  }

  [[nodiscard]] __device__ Slot histogram_of(std::uint32_t sample) const {
    const std::uint32_t column = columns_.take_from(sample);
    rows_.take_from(sample);
    return sample * columns_.value() + column;
  }

  // A thread loads one axis at a time, so without this too few loads would be in flight.
  __device__ void prefetch_tile(std::int64_t first) const {
    const Place at{0, first + threadIdx.x * kDepth, 0};
    if (at.row >= samples_) return;
    for (int k = 0; k < rank_; ++k) vendor::prefetch(axes_[k].samples.address(at, sizes_[k]));
    if (weights_.data != nullptr) vendor::prefetch(weights_.address(at, sizes_[kMostGridAxes]));
  }

  // Extends each sample's slot by one axis. A slot of kNowhere stays so.
  template <class Edge>
  __device__ void locate(const Axis& axis, Place first, int left, Slot (&slots)[kDepth]) const {
    Edge samples[kDepth] = {};
    load_block_strided(axis.samples, first, left, static_cast<Edge>(NAN), samples);
    std::uint32_t found[kDepth];
    if (axis.is_even) {
      // Without this copy, each sample would branch around its own loads of the parameters.
      const EvenBins even = axis.even;
#pragma unroll
      for (int i = 0; i < kDepth; ++i) found[i] = even.bin_by_scaling(samples[i]);
    } else {
      axis.guide.find(samples, found);
    }

    std::uint32_t bins = axis.guide.bins;
    if (flow_) {
      const Edge low = axis.is_even ? static_cast<Edge>(axis.even.low)
                                    : *static_cast<const Edge*>(axis.guide.edges);
      bins += 2;
#pragma unroll
      for (int i = 0; i < kDepth; ++i)
        found[i] = samples[i] >= low ? found[i] + 1 : (samples[i] < low ? 0 : bins);
    }
#pragma unroll
    for (int i = 0; i < kDepth; ++i)
      slots[i] = found[i] == bins || slots[i] == kNowhere ? kNowhere : slots[i] * bins + found[i];
  }

  template <class Table>
  __device__ void add_tile(Table& table, std::int64_t begin) const {
    using Acc = typename Table::Acc;
    const Place first{0, begin + threadIdx.x, 0};
    const auto left =
        static_cast<int>(std::clamp<std::int64_t>(samples_ - first.row, 0, INT32_MAX));
    Slot slots[kDepth] = {};
#pragma unroll 1
    for (int k = 0; k < rank_; ++k) {
      const Axis& axis = axes_[k];
      axis.in_f32 ? locate<float>(axis, first, left, slots)
                  : locate<double>(axis, first, left, slots);
    }
    if constexpr (Batched) {
#pragma unroll
      for (int i = 0; i < kDepth; ++i) {
        if (slots[i] != kNowhere)
          slots[i] += histogram_of(first.row + i * blockDim.x) * slots_each_;
      }
    }

    constexpr bool kCounts = std::is_integral_v<Acc>;
    const unsigned width = kCounts ? 1 : width_;
#pragma unroll 1
    for (unsigned column = 0; column < width; ++column) {
      Acc weights[kDepth] = {};  // NOLINT(misc-const-correctness): only counts leave it alone.
      if constexpr (!kCounts)
        load_block_strided(weights_, {0, first.row, column}, left, 0.0, weights);
      typename Table::Cell cells[kDepth];
      Pack<Acc, 1> values[kDepth];
#pragma unroll
      for (int i = 0; i < kDepth; ++i) {
        cells[i] = slots[i] == kNowhere ? slots_ * width : slots[i] * width + column;
        values[i] = {{kCounts ? 1 : weights[i]}};
      }
      table.add(cells, values);
    }
  }

  static constexpr Slot kNowhere = ~Slot{0};

  Axis axes_[kMostGridAxes] = {};
  Elements weights_;
  std::uint8_t sizes_[kMostGridAxes + 1] = {};  // Of each axis's samples, and then of the weights.
  std::int64_t samples_;
  std::int64_t out_stride_;
  Slot slots_;
  unsigned width_;
  int rank_;
  bool flow_;
  Divisor columns_{1};
  Divisor rows_{1};
  Slot slots_each_ = 0;            // In a histogram.
  std::int64_t samples_each_ = 0;  // In a block.
};

// A Split that changes nothing, but has the block build its guide tables first.
struct WithGuides : Unsplit {
  template <bool Batched>
  __device__ const GridUpdates<Batched>& operator()(const GridUpdates<Batched>& updates) const {
    updates.build_guides();
    return updates;  // NOLINT(bugprone-return-const-ref-from-parameter): a copy would be large.
  }
};

}  // namespace strew::detail::gpu
