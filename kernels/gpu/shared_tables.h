// A block's accumulators in shared memory: a whole copy of the output, or a cache of its hot cells.
#pragma once

#include <cstdint>
#include <type_traits>

#include "strew/atomics/access.h"
#include "strew/atomics/block_accumulator.h"
#include "strew/kernels/common/reductions.h"
#include "strew/kernels/gpu/direct.h"
#include "strew/kernels/gpu/pack.h"
#include "strew/kernels/gpu/warp_merge.h"

namespace strew::detail::gpu {

// A block counts in 32 bits, for which shared memory has native atomics, and the output in 64.
using BlockCount = Sum<std::uint32_t>;

// Accumulators of the reduction R, at the start of the block's dynamic shared memory.
template <class R>
using SharedAccumulators = BlockAccumulator<typename R::Combine, typename R::Acc>;

template <class T>
__device__ T* shared_memory() {
  extern __shared__ std::uint64_t shared_words[];
  return reinterpret_cast<T*>(shared_words);
}

// `Local` is the reduction within the block, and `Global` the table that takes its totals.
template <class Local, class Global>
__device__ void spill(const Global& global, std::uint32_t cell, typename Local::Acc value) {
  if (!is_identity<Local>(value)) global.add(cell, Pack<typename Global::Acc, 1>{{value}});
}

// Every cell, in as many replicas as fit.
template <class Local, class Global>
class DenseTable {
 public:
  using Cell = std::uint32_t;
  using Acc = typename Local::Acc;

  // `replicas` is a power of two. Each has a spare cell, for what goes nowhere.
  __device__ DenseTable(Global global, WarpMerge<Local> merge, Cell cells, CellWords words,
                        unsigned replicas)
      : global_(global),
        merge_(merge),
        accs_(shared_memory<Acc>(), words.packed(cells) + 1, replicas),
        words_(words),
        cells_(cells) {}

  template <int Count>
  __device__ void add(const Cell (&cells)[Count], const Pack<Acc, 1> (&values)[Count]) const {
    const auto add_one = [&](Cell cell, Acc value) { accs_.add(words_.packed(cell), value); };
    if constexpr (std::is_same_v<Local, BlockCount>) {
      // The hardware merges a warp's increments by itself.
#pragma unroll
      for (int i = 0; i < Count; ++i) add_one(cells[i], values[i].at[0]);
    } else {
      merge_(cells, values, add_one);
    }
  }

  __device__ void flush() const {
    accs_.flush_to([&](unsigned i, Acc total) {
      const Cell cell = words_.cell(i / words_.words, i % words_.words);
      if (cell != cells_) spill<Local>(global_, cell, total);
    });
  }

 private:
  Global global_;
  WarpMerge<Local> merge_;
  SharedAccumulators<Local> accs_;
  CellWords words_;
  Cell cells_;
};

// A direct-mapped cache. The first cell to reach an entry keeps it, and the rest go to the output.
// That needs no eviction, and a hot cell is likely to come early: the hotter, the likelier.
// An entry has all the words of an element, since the rarer ones would come too late.
template <class Local, class Global>
class CacheTable {
 public:
  using Cell = std::uint32_t;
  using Acc = typename Local::Acc;

  // `entries` is a power of two.
  __device__ CacheTable(Global global, WarpMerge<Local> merge, Cell /*cells*/, CellWords words,
                        unsigned entries)
      : global_(global),
        merge_(merge),
        accs_(shared_memory<Acc>(), entries * words.words),
        owners_(reinterpret_cast<Cell*>(shared_memory<Acc>() + entries * words.words)),
        words_(words),
        entries_(entries) {
    for (unsigned i = threadIdx.x; i < entries; i += blockDim.x) owners_[i] = kVacant;
    __syncthreads();
  }

  template <int Count>
  __device__ void add(const Cell (&cells)[Count], const Pack<Acc, 1> (&values)[Count]) const {
    merge_(cells, values, [&](Cell cell, Acc value) {
      // Neighbouring cells stay neighbours, and so in different banks, but strides are broken up.
      const Cell element = cell >> words_.bits;
      const unsigned entry = (element + ((element >> 8) * 0x9E3779B1U >> 16)) & (entries_ - 1);
      Cell owner = atomic_load<MemoryScope::block>(owners_ + entry);
      if (owner == kVacant) {
        owner = atomic_compare_exchange<MemoryScope::block>(owners_ + entry, kVacant, element);
      }
      if (owner == element || owner == kVacant) {
        accs_.add(entry * words_.words + words_.word(cell), value);
      } else {
        spill<Local>(global_, cell, value);
      }
    });
  }

  __device__ void flush() const {
    accs_.flush_to([&](unsigned i, Acc total) {
      spill<Local>(global_, words_.cell(owners_[i / words_.words], i % words_.words), total);
    });
  }

 private:
  static constexpr Cell kVacant = ~Cell{0};

  Global global_;
  WarpMerge<Local> merge_;
  SharedAccumulators<Local> accs_;
  Cell* owners_;
  CellWords words_;
  unsigned entries_;
};

}  // namespace strew::detail::gpu
