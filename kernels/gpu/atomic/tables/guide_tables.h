// Finds a sample's bin among listed edges, with a guide table in shared memory.
//
// The range of the edges is cut into even cells, and the table counts the edges that lie in earlier
// cells. A sample's cell is found by the same arithmetic as each edge's, which is monotonic. So
// those edges are below the sample, the edges of later cells are above it, and only the few in its
// own cell are searched.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>

#include "strew/atomics/arithmetic.h"
#include "strew/kernels/gpu/plans/grid_axes.h"
#include "strew/kernels/gpu/runtime/queue.h"

namespace strew::detail::gpu {

// The axes of a histogram divide this between them.
struct GuideMemory {
  static constexpr unsigned kCells = 2048;
  static constexpr unsigned kEdgeBytes = 8192;

  struct Scaling {
    double low;
    double scale;
    unsigned most_in_a_cell;
  };

  double edges[kEdgeBytes / sizeof(double)];
  std::uint16_t first_bins[kCells];
  Scaling scalings[kMostGridAxes];

  __device__ static GuideMemory& of_block() {
    __shared__ GuideMemory memory;
    return memory;
  }
};

// One axis's part of that memory. The edges have the type Edge. If they are out of order, which an
// earlier kernel has reported, a sample still gets one of the bins.
struct GuideTable {
  const void* edges;
  std::uint32_t bins;
  unsigned number;  // Among the axes that have listed edges.
  int table_bits;   // There are at most 2 to this power of those.

  // Every thread of the block calls it, and must pass a barrier before the table is used.
  template <class Edge>
  __device__ void build() const {
    const auto* const given = static_cast<const Edge*>(edges);
    GuideMemory::Scaling& scaling = GuideMemory::of_block().scalings[number];
    for (unsigned i = threadIdx.x; i <= bins && holds_edges<Edge>(); i += blockDim.x)
      shared_edges<Edge>()[i] = given[i];
    if (threadIdx.x == 0) {
      // The outer edges are often infinite.
      const Edge low = given[std::isinf(given[0]) ? 1 : 0];
      const Edge scale = cells() / (given[std::isinf(given[bins]) ? bins - 1 : bins] - low);
      scaling = {low, scale > 0 && std::isfinite(scale) ? scale : 0, 0};
    }
    __syncthreads();

    const Cells<Edge> cells_of = this->cells_of<Edge>();
    const Edge* const near = holds_edges<Edge>() ? shared_edges<Edge>() : given;
    for (unsigned cell = threadIdx.x; cell < cells(); cell += blockDim.x) {
      unsigned below = 0;
      for (unsigned step = 1U << (31 - __builtin_clz(bins)); step != 0; step /= 2) {
        if (below + step < bins && cells_of(near[below + step]) < cell) below += step;
      }
      first_bins()[cell] = below;
    }
    __syncthreads();
    unsigned most = 0;
    for (unsigned cell = threadIdx.x; cell < cells(); cell += blockDim.x) {
      const unsigned next = cell + 1 < cells() ? first_bins()[cell + 1] : bins - 1;
      most = std::max(most, next - std::min<unsigned>(first_bins()[cell], next));
    }
    atomic_max<MemoryScope::block>(&scaling.most_in_a_cell, most);
  }

  // Gives `bins` for a sample outside the edges, or NaN.
  template <class Edge, int N>
  __device__ void find(const Edge (&samples)[N], std::uint32_t (&found)[N]) const {
    // A load that is known to be from shared memory takes fewer instructions.
    holds_edges<Edge>() ? search(shared_edges<Edge>(), samples, found)
                        : search(static_cast<const Edge*>(edges), samples, found);
  }

 private:
  template <class Edge>
  struct Cells {
    Edge low;
    Edge scale;
    Edge last;

    // NaN gets the first.
    __device__ unsigned operator()(Edge x) const {
      return static_cast<unsigned>(std::fmin(std::fmax((x - low) * scale, Edge{0}), last));
    }
  };

  template <class Edge, int N>
  __device__ void search(const Edge* near, const Edge (&samples)[N],
                         std::uint32_t (&found)[N]) const {
    const Cells<Edge> cells_of = this->cells_of<Edge>();
#pragma unroll
    for (int i = 0; i < N; ++i) found[i] = first_bins()[cells_of(samples[i])];
    const unsigned most = GuideMemory::of_block().scalings[number].most_in_a_cell;
#pragma unroll 1
    for (unsigned step = 1U << (31 - __builtin_clz(most | 1)); step != 0; step /= 2) {
#pragma unroll
      for (int i = 0; i < N; ++i) {
        const unsigned probe = std::min(found[i] + step, bins - 1);
        if (near[probe] <= samples[i]) found[i] = probe;
      }
    }
    const Edge low = near[0];
    const Edge high = near[bins];
#pragma unroll
    for (int i = 0; i < N; ++i)
      found[i] = samples[i] >= low && samples[i] <= high ? found[i] : bins;
  }

  [[nodiscard]] __device__ unsigned cells() const { return GuideMemory::kCells >> table_bits; }
  [[nodiscard]] __device__ std::uint16_t* first_bins() const {
    return GuideMemory::of_block().first_bins + number * cells();
  }

  template <class Edge>
  [[nodiscard]] __device__ Cells<Edge> cells_of() const {
    const GuideMemory::Scaling& scaling = GuideMemory::of_block().scalings[number];
    return {static_cast<Edge>(scaling.low), static_cast<Edge>(scaling.scale),
            static_cast<Edge>(cells() - 1)};
  }

  template <class Edge>
  [[nodiscard]] __device__ bool holds_edges() const {
    return (bins + 1) * sizeof(Edge) <= GuideMemory::kEdgeBytes >> table_bits;
  }
  template <class Edge>
  [[nodiscard]] __device__ Edge* shared_edges() const {
    return reinterpret_cast<Edge*>(GuideMemory::of_block().edges) +
           number * (GuideMemory::kEdgeBytes / sizeof(Edge) >> table_bits);
  }
};

}  // namespace strew::detail::gpu
