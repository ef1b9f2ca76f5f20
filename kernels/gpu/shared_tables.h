// A block's accumulators in shared memory: a whole copy of the output, or a cache of its hot cells.
#pragma once

#include <cstdint>
#include <type_traits>

#include "strew/atomics/dispatch.h"
#include "strew/kernels/common/reductions.h"
#include "strew/kernels/gpu/pack.h"
#include "strew/kernels/gpu/vendor.h"
#include "strew/kernels/gpu/warp_merge.h"

namespace strew::detail::gpu {

// A block counts in 32 bits, for which shared memory has native atomics, and the output in 64.
using BlockCount = Sum<std::uint32_t>;

// The block's dynamic shared memory, as accumulators of the reduction R.
template <class R>
class SharedAccumulators {
  using Acc = typename R::Acc;

 public:
  __device__ explicit SharedAccumulators(unsigned count) {
    extern __shared__ std::uint64_t shared_words[];
    data_ = reinterpret_cast<Acc*>(shared_words);
    for (unsigned i = threadIdx.x; i < count; i += blockDim.x) data_[i] = R::kIdentity;
  }

  // Whole only after a barrier.
  [[nodiscard]] __device__ Acc* data() const { return data_; }

  __device__ void add(unsigned entry, Acc value) const {
    apply_one(typename R::Combine{}, data_ + entry, value);
  }

 private:
  Acc* data_;
};

// `Local` is the reduction within the block, and `Global` the table that takes its totals.
template <class Local, class Global>
__device__ void spill(const Global& global, std::uint32_t cell, typename Local::Acc value) {
  if (!is_identity<Local>(value)) global.add(cell, Pack<typename Global::Acc, 1>{{value}});
}

// Every cell, in as many replicas as fit. Neighbouring threads use different replicas, which lie in
// different banks, so they conflict less whatever the index is.
template <class Local, class Global>
class DenseTable {
 public:
  using Cell = std::uint32_t;
  using Acc = typename Local::Acc;

  // `replicas` is a power of two. Each has a spare cell, for what goes nowhere.
  __device__ DenseTable(Global global, WarpMerge<Local> merge, Cell cells, unsigned replicas)
      : global_(global),
        merge_(merge),
        accs_((cells + 1) * replicas),
        cells_(cells),
        replicas_(replicas) {}

  template <int Count>
  __device__ void add(const Cell (&cells)[Count], const Pack<Acc, 1> (&values)[Count]) const {
    const auto add_one = [&](Cell cell, Acc value) {
      accs_.add(cell * replicas_ + (threadIdx.x & (replicas_ - 1)), value);
    };
    if constexpr (std::is_same_v<Local, BlockCount>) {
      // The hardware merges a warp's increments by itself.
#pragma unroll
      for (int i = 0; i < Count; ++i) add_one(cells[i], values[i].at[0]);
    } else {
      merge_(cells, values, add_one);
    }
  }

  __device__ void flush() const {
    for (Cell cell = threadIdx.x; cell < cells_; cell += blockDim.x) {
      Acc total = Local::kIdentity;
      // Each thread starts at another replica, and so in another bank.
      for (unsigned i = 0; i < replicas_; ++i) {
        total =
            combine<Local>(total, accs_.data()[cell * replicas_ + ((cell + i) & (replicas_ - 1))]);
      }
      spill<Local>(global_, cell, total);
    }
  }

 private:
  Global global_;
  WarpMerge<Local> merge_;
  SharedAccumulators<Local> accs_;
  Cell cells_;
  unsigned replicas_;
};

// A direct-mapped cache. The first cell to reach an entry keeps it, and the rest go to the output.
// That needs no eviction, and a hot cell is likely to come early: the hotter, the likelier.
template <class Local, class Global>
class CacheTable {
 public:
  using Cell = std::uint32_t;
  using Acc = typename Local::Acc;

  // `entries` is a power of two.
  __device__ CacheTable(Global global, WarpMerge<Local> merge, Cell /*cells*/, unsigned entries)
      : global_(global),
        merge_(merge),
        accs_(entries),
        owners_(reinterpret_cast<Cell*>(accs_.data() + entries)),
        entries_(entries) {
    for (unsigned i = threadIdx.x; i < entries; i += blockDim.x) owners_[i] = kVacant;
  }

  template <int Count>
  __device__ void add(const Cell (&cells)[Count], const Pack<Acc, 1> (&values)[Count]) const {
    merge_(cells, values, [&](Cell cell, Acc value) {
      // Neighbouring cells stay neighbours, and so in different banks, but strides are broken up.
      const unsigned entry = (cell + ((cell >> 8) * 0x9E3779B1U >> 16)) & (entries_ - 1);
      Cell owner = *static_cast<volatile Cell*>(owners_ + entry);
      if (owner == kVacant) owner = atomicCAS(owners_ + entry, kVacant, cell);
      if (owner == cell || owner == kVacant) {
        accs_.add(entry, value);
      } else {
        spill<Local>(global_, cell, value);
      }
    });
  }

  __device__ void flush() const {
    for (unsigned i = threadIdx.x; i < entries_; i += blockDim.x) {
      spill<Local>(global_, owners_[i], accs_.data()[i]);
    }
  }

 private:
  static constexpr Cell kVacant = ~Cell{0};

  Global global_;
  WarpMerge<Local> merge_;
  SharedAccumulators<Local> accs_;
  Cell* owners_;
  unsigned entries_;
};

}  // namespace strew::detail::gpu
