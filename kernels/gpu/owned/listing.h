// Which slots a block owns, and which updates each of them receives.
#pragma once

#include <algorithm>
#include <cstdint>

#include "strew/atomics/arithmetic.h"
#include "strew/kernels/gpu/owned/terms.h"
#include "strew/kernels/gpu/plans/owners.h"
#include "strew/kernels/gpu/primitives/block_scan.h"

namespace strew::detail::gpu {

struct Owners {
  OwnersPlan plan;
  GivenIndex index;
  std::uint32_t updates;
  std::uint32_t fan_in;  // If it is not zero, there is no index.
};

// With a fan-in, a share is a range of slots. With an index, the shares take the slots in turn,
// because hot slots are often neighbours. The block then lists the updates of its own slots, by a
// counting sort in shared memory.
class Listing {
 public:
  // Every thread of the block calls it, with listing_bytes() of shared memory. `rows` is the source
  // index or null. It is checked here for the updates that are dropped, which nothing else reads.
  __device__ Listing(const Owners& owners, const GivenIndex* rows, unsigned share, void* memory)
      : owners_(owners),
        share_(share),
        ends_(static_cast<std::uint32_t*>(memory)),
        positions_(reinterpret_cast<std::uint16_t*>(ends_ + owners.plan.slots_each + 1)) {
    if (owners.fan_in != 0) return;
    __shared__ unsigned long_count;
    if (threadIdx.x == 0) long_count = 0;
    for (unsigned i = threadIdx.x; i < owners.plan.slots_each; i += kBlockThreads) ends_[i] = 0;
    __syncthreads();
    scan(blockIdx.x == 0 ? rows : nullptr, [&](unsigned own, std::uint32_t /*position*/) {
      if (atomic_fetch_inc<MemoryScope::block>(ends_ + own) == kLongSegment)
        long_slots()[atomic_fetch_inc<MemoryScope::block>(&long_count)] = own;
    });
    exclusive_scan_in_place(ends_, owners.plan.slots_each);
    scan(nullptr, [&](unsigned own, std::uint32_t position) {
      positions_[atomic_fetch_inc<MemoryScope::block>(ends_ + own)] = position;
    });
    __syncthreads();
    long_count_ = long_count;
  }

  // These take the number of a slot among the block's own. The slot may lie past the last.
  [[nodiscard]] __device__ std::int64_t slot(unsigned own) const {
    const OwnersPlan& plan = owners_.plan;
    return owners_.fan_in != 0 ? std::int64_t{share_} * plan.slots_each + own
                               : std::int64_t{own} * plan.shares + share_;
  }
  [[nodiscard]] __device__ Segment segment(unsigned own) const {
    if (const std::uint32_t fan_in = owners_.fan_in)
      return {nullptr, static_cast<std::uint32_t>(slot(own)) * fan_in, fan_in};
    const std::uint32_t begin = own != 0 ? ends_[own - 1] : 0;
    return {positions_, begin, ends_[own] - begin};
  }

  // The listed segments that have more than kLongSegment updates.
  [[nodiscard]] __device__ unsigned long_count() const { return long_count_; }
  [[nodiscard]] __device__ std::uint16_t* long_slots() const {
    return positions_ + owners_.updates;
  }

 private:
  // Calls take(own, position) for each update of the block's slots.
  template <class Take>
  __device__ void scan(const GivenIndex* rows, Take take) const {
    constexpr int kDepth = 8;
    const unsigned shares = owners_.plan.shares;
    const int share_bits = __popc(shares - 1);
#pragma unroll 1
    for (std::uint32_t first = threadIdx.x; first < owners_.updates;
         first += kDepth * kBlockThreads) {
      std::uint32_t positions[kDepth];
      Slot slots[kDepth];
#pragma unroll
      for (int i = 0; i < kDepth; ++i)
        positions[i] = std::min(first + i * kBlockThreads, owners_.updates - 1);
      owners_.index.read(positions, slots);
#pragma unroll
      for (int i = 0; i < kDepth; ++i) {
        if (slots[i] == owners_.index.size) {
          if (rows != nullptr) static_cast<void>(rows->by_policy(positions[i]));
        } else if ((slots[i] & (shares - 1)) == share_ &&
                   first + i * kBlockThreads == positions[i]) {
          take(slots[i] >> share_bits, positions[i]);
        }
      }
    }
  }

  const Owners& owners_;
  unsigned share_;
  std::uint32_t* ends_;  // Where each slot's positions end.
  std::uint16_t* positions_;
  unsigned long_count_ = 0;
};

}  // namespace strew::detail::gpu
