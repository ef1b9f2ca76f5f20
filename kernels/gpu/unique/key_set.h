// A hash set of keys in global memory, with linear probing, and a list of the cells in use.
#pragma once

#include <cstdint>

#include "strew/atomics/access.h"
#include "strew/atomics/arithmetic.h"
#include "strew/atomics/warp.h"
#include "strew/kernels/common/unique.h"
#include "strew/kernels/gpu/runtime/vendor.h"

namespace strew::detail::gpu {

struct KeySet {
  // The key with this value has a cell to itself, after the others, and is stored there as zero.
  static constexpr Key kEmpty = kLargestKey;

  struct Insertion {
    std::uint32_t cell;
    bool is_new;
  };

  // At most half of the cells are then in use.
  static constexpr std::int64_t cells_for(std::int64_t capacity) { return 2 * capacity + 1; }

  Key* cells;              // They start empty.
  std::uint32_t* members;  // The cells in use, in no order.
  std::uint32_t* size;     // It starts at zero, and may pass the capacity.
  std::uint32_t capacity;

  [[nodiscard]] __device__ bool has_overflowed() const { return atomic_load(size) > capacity; }

  [[nodiscard]] __device__ Key key_in(std::uint32_t cell) const {
    return cell == last_cell() ? kEmpty : cells[cell];
  }

  // If the set overflows, the cell may be any.
  [[nodiscard]] __device__ Insertion insert(Key key) const {
    constexpr std::uint32_t kProbesPerCheck = 16;
    const bool is_apart = key == kEmpty;
    const Key stored = is_apart ? 0 : key;
    auto cell = is_apart ? last_cell()
                         : static_cast<std::uint32_t>((hash_of(key) >> 32) * last_cell() >> 32);
    for (std::uint32_t probes = 1;; ++probes) {
      // A cell changes only once, so a stale load costs at most a compare-exchange. The narrow
      // scope lets the multiprocessor's own cache serve a hot key.
      Key seen = atomic_load<MemoryScope::block>(cells + cell);
      if (seen == kEmpty) seen = atomic_compare_exchange(cells + cell, kEmpty, stored);
      if (seen == kEmpty || seen == stored) return {cell, seen == kEmpty};
      if (probes >= last_cell() || (probes % kProbesPerCheck == 0 && has_overflowed()))
        return {cell, false};
      cell = cell + 1 == last_cell() ? 0 : cell + 1;
    }
  }

  // The whole warp calls it, and takes room for all its new members with one atomic.
  __device__ void list(Insertion insertion) const {
    const NativeWarp warp = NativeWarp::whole();
    const NativeWarp::Mask are_new = warp.ballot(insertion.is_new);
    if (are_new == 0) return;
    const unsigned lane = NativeWarp::lane();
    const std::uint32_t first = lane == 0 ? atomic_fetch_add(size, NativeWarp::count(are_new)) : 0;
    const std::uint32_t place =
        warp.shuffle(first, 0) + NativeWarp::count(are_new & ((NativeWarp::Mask{1} << lane) - 1));
    if (insertion.is_new && place < capacity) members[place] = insertion.cell;
  }

 private:
  [[nodiscard]] __device__ std::uint32_t last_cell() const { return 2 * capacity; }
};

}  // namespace strew::detail::gpu
