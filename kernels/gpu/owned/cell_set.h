// A set of the cells of one block's table, as bits in shared memory.
#pragma once

#include <cstdint>

#include "strew/atomics/arithmetic.h"
#include "strew/kernels/gpu/plans/owned_tables.h"
#include "strew/kernels/gpu/runtime/vendor.h"

namespace strew::detail::gpu {

// A barrier must lie between clearing, inserting and reading.
struct CellSet {
  static constexpr unsigned kBits = 32;
  static constexpr unsigned kWords = kMostOwnedCells / kBits;

  // Every thread of the block calls it.
  __device__ void clear(unsigned cells) {
    for (unsigned i = threadIdx.x; i * kBits < cells; i += blockDim.x) words[i] = 0;
  }
  __device__ void insert(unsigned cell) {
    atomic_or<MemoryScope::block>(words + cell / kBits, bit_of(cell));
  }
  [[nodiscard]] __device__ bool contains(unsigned cell) const {
    return (words[cell / kBits] & bit_of(cell)) != 0;
  }
  __device__ static std::uint32_t bit_of(unsigned cell) { return 1U << cell % kBits; }

  std::uint32_t words[kWords];
};

// Numbers the members of a set from zero, in no order. Every thread of the block constructs it.
class CellNumbers {
 public:
  __device__ CellNumbers(const CellSet& set, unsigned cells) : set_(set) {
    __shared__ unsigned taken;
    if (threadIdx.x == 0) taken = 0;
    __syncthreads();
    for (unsigned i = threadIdx.x; i * CellSet::kBits < cells; i += blockDim.x)
      firsts()[i] = atomic_fetch_add<MemoryScope::block>(&taken, __popc(set.words[i]));
    __syncthreads();
    count_ = taken;
  }

  [[nodiscard]] __device__ unsigned count() const { return count_; }
  [[nodiscard]] __device__ unsigned operator[](unsigned member) const {
    const unsigned word = member / CellSet::kBits;
    return firsts()[word] + __popc(set_.words[word] & (CellSet::bit_of(member) - 1));
  }

 private:
  // The number of each word's first member.
  __device__ static std::uint16_t* firsts() {
    __shared__ std::uint16_t numbers[CellSet::kWords];
    return numbers;
  }

  const CellSet& set_;
  unsigned count_;
};

}  // namespace strew::detail::gpu
