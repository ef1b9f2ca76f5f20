// BlockSum for a reproducible view. The block's totals stay in fixed point, so the result has the
// same bits as adding each term to the view.
//
//   __shared__ strew::ReproducibleAccumulator storage[kBins];
//   const strew::BlockSum<strew::ReproducibleView<float>> local(out, storage, kBins);
//   local.add(bin, value);
//   local.flush();
#pragma once

#include "strew/atomics/annotations.h"

#ifdef STREW_DETAIL_GPU_SOURCE

#include "strew/atomics/block_accumulator.h"
#include "strew/atomics/fixed_point.h"
#include "strew/atomics/reproducible_view.h"

namespace strew::detail {

// Every thread of the block must construct it and flush it, because both have a barrier.
template <class T, class Merge>
class BlockAccumulator<op::Add, ReproducibleView<T>, Merge> {
 public:
  using Storage = ReproducibleAccumulator;

  // The output comes first, and not at the flush, because its bound sets the scale of the terms.
  // `storage` has slots * replicas elements, and `replicas` is a power of two.
  __device__ BlockAccumulator(ReproducibleView<T> out, Storage* storage, unsigned slots,
                              unsigned replicas = 1)
      : out_(out.data()), bound_(out.bound()), sums_(storage), slots_(slots), replicas_(replicas) {
    for (unsigned i = rank_in_block(); i < slots * replicas; i += block_size()) sums_[i] = {};
    __syncthreads();
  }

  template <class Operand>
  __device__ void add(unsigned slot, Operand value) const {
    FixedPoint* const sum = sums_ + slot * replicas_ + (threadIdx.x & (replicas_ - 1));
    add_atomically<MemoryScope::block>(sum, quantize(bound_, value));
  }

  // Adds each slot's total to out[slot]. The storage may be reused after a barrier.
  template <MemoryScope Scope = MemoryScope::device>
  __device__ void flush() const {
    __syncthreads();
    for (unsigned slot = rank_in_block(); slot < slots_; slot += block_size()) {
      FixedPoint total = {};
      // Each thread starts at a different replica, which avoids bank conflicts.
      for (unsigned i = 0; i < replicas_; ++i) {
        total = AddFixedPoint{}(total, sums_[slot * replicas_ + ((slot + i) & (replicas_ - 1))]);
      }
      add_atomically<Scope>(out_ + slot, total);
    }
  }

 private:
  FixedPoint* out_;
  T bound_;
  FixedPoint* sums_;
  unsigned slots_;
  unsigned replicas_;
};

}  // namespace strew::detail

#endif
