// Reduces contention by privatization: a CUDA or HIP block accumulates in shared memory, and then
// flushes its totals to global memory once.
//
//   __shared__ float storage[kBins];
//   const strew::BlockSum<float> local(storage, kBins);
//   local.add(bin, value);
//   local.flush(out);
#pragma once

#include "strew/atomics/annotations.h"

#ifdef STREW_DETAIL_GPU_SOURCE

#include "strew/atomics/dispatch.h"
#include "strew/atomics/operations.h"
#include "strew/atomics/representation.h"
#include "strew/atomics/strict.h"
#include "strew/atomics/warp.h"

namespace strew {
namespace detail {

__device__ inline unsigned block_size() { return blockDim.x * blockDim.y * blockDim.z; }
__device__ inline unsigned rank_in_block() {
  return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
}

// Every thread of the block must construct it and flush it, because both have a barrier. `Merge` is
// the operation that combines a slot's replicas.
template <class Op, class T, class Merge = Op>
class BlockAccumulator {
 public:
  // The shared memory holds float if T is a narrow float, and otherwise T.
  using Storage = std::conditional_t<is_narrow_float<Canonical<T>>, float, T>;

  // `storage` has slots * replicas elements, and `replicas` is a power of two. Neighbouring threads
  // use different replicas, which lie in different banks, so they conflict less on a hot slot.
  __device__ BlockAccumulator(Storage* storage, unsigned slots, unsigned replicas = 1)
      : accs_(for_writing(storage)), slots_(slots), replicas_(replicas) {
    static_assert(is_scalar<T> && !std::is_same_v<Canonical<T>, bool>,
                  "a block accumulator takes scalar numbers");
    for (unsigned i = rank_in_block(); i < slots * replicas; i += block_size())
      accs_[i] = kIdentity;
    __syncthreads();
  }

  template <class Operand>
  __device__ void add(unsigned slot, Operand value) const {
    Acc* const acc = accs_ + slot * replicas_ + (threadIdx.x & (replicas_ - 1));
    apply_atomically<MemoryScope::block>(Op{}, acc, to_value<Storage>(value));
  }

  // Makes one relaxed atomic update of out[slot] for each slot that has changed. The storage may be
  // reused after a barrier.
  template <MemoryScope Scope = MemoryScope::device>
  __device__ void flush(T* out) const {
    flush_to([=](unsigned slot, Storage total) {
      fold_into<Scope>(Op{}, for_writing(out + slot), detail::bit_cast<Acc>(total));
    });
  }

  // Like flush, but calls sink(slot, total), which suits an output of another type or layout.
  template <class Sink>
  __device__ void flush_to(Sink sink) const {
    __syncthreads();
    for (unsigned slot = rank_in_block(); slot < slots_; slot += block_size()) {
      Acc total = kIdentity;
      // Each thread starts at a different replica, which avoids bank conflicts.
      for (unsigned i = 0; i < replicas_; ++i) {
        const Acc part = accs_[slot * replicas_ + ((slot + i) & (replicas_ - 1))];
        total = combine_partials(Merge{}, total, part);
      }
      if (!same_bits(total, kIdentity)) sink(slot, bit_cast<Storage>(total));
    }
  }

 private:
  using Acc = ValueOf<Storage>;
  static constexpr Acc kIdentity = Op::template kIdentity<Acc>;

  Acc* accs_;
  unsigned slots_;
  unsigned replicas_;
};

}  // namespace detail

template <class T>
using BlockSum = detail::BlockAccumulator<detail::op::Add, T, detail::Strict<detail::op::Add>>;
template <class T>
using BlockMin = detail::BlockAccumulator<detail::op::Min, T>;
template <class T>
using BlockMax = detail::BlockAccumulator<detail::op::Max, T>;

}  // namespace strew

#endif
