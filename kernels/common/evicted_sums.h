// Where a device's threads put the sums that they evict from f32 cells in global memory: a hash
// table from a cell's address to an f64. long_sums.h says why they evict.
#pragma once

#include <algorithm>
#include <cstdint>

#include "strew/atomics/access.h"
#include "strew/atomics/dispatch.h"
#include "strew/kernels/common/arena.h"
#include "strew/kernels/common/long_sums.h"

namespace strew::detail {

// The entries start as Entry{}. Once every add is done, give_back() adds each to its cell again.
struct EvictedSums {
  struct alignas(16) Entry {
    std::uint64_t address = 0;
    double sum = -0.0;
  };

  Entry* entries = nullptr;
  std::uint32_t size = 0;  // With no entries, nothing is evicted.

  // Room for the evictions that follow `adds` additions to `cells` cells.
  static EvictedSums take(std::int64_t adds, std::int64_t cells, Arena& arena) {
    const std::int64_t expected = std::min(adds / kEvictionPeriod + 1, cells);
    // A large table is half full. A small one is far emptier, since the longest search for an entry
    // would be a large part of a short kernel.
    const std::int64_t size = std::min<std::int64_t>(
        2 * expected + std::min<std::int64_t>(30 * expected, 1 << 15), INT32_MAX);
    return {arena.take<Entry>(size), static_cast<std::uint32_t>(size)};
  }

  // Call it before each add to `Count` cells, of which the ith is cell_at(i).
  template <int Count, class CellAt>
  STREW_INLINE void maybe_evict(EvictionDraws& draws, CellAt cell_at) const {
    const unsigned drawn = draws.below<kEvictionPeriod>();
    if (__builtin_expect(drawn < Count && size != 0, 0)) evict(cell_at(static_cast<int>(drawn)));
  }

  STREW_INLINE void give_back(std::int64_t number) const {
    const Entry entry = entries[number];
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    if (auto* const cell = reinterpret_cast<float*>(entry.address))
      *cell = static_cast<float>(*cell + entry.sum);
  }

 private:
  STREW_INLINE void evict(float* cell) const {
    constexpr int kMostProbes = 128;
    const float sum = atomic_exchange(cell, -0.0F);
    const auto address = reinterpret_cast<std::uint64_t>(cell);
    auto number = static_cast<std::uint32_t>((address * 0x9E3779B97F4A7C15U >> 32) * size >> 32);
#ifdef __CUDA_ARCH__
#pragma unroll 1
#endif
    for (int probe = 0; probe < kMostProbes; ++probe) {
      Entry& entry = entries[number];
      const std::uint64_t owner = atomic_compare_exchange(&entry.address, 0U, address);
      if (owner == 0 || owner == address)
        return apply_atomically(op::Add{}, &entry.sum, static_cast<double>(sum));
      number = number + 1 == size ? 0 : number + 1;
    }
    // The table is as good as full, so the cell keeps its sum.
    apply_atomically(op::Add{}, cell, sum);
  }
};

}  // namespace strew::detail
