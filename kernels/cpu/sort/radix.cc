#include "strew/kernels/cpu/sort/radix.h"

#include <array>
#include <numeric>
#include <utility>

namespace strew::detail::cpu {

// An exclusive sum by bucket and then by thread, in an order that reads memory in sequence.
void counts_to_offsets(std::uint32_t* counts, std::int64_t buckets, int threads,
                       std::int64_t stride) {
  if (threads == 1) {
    std::uint32_t offset = 0;
    for (std::int64_t i = 0; i < buckets; ++i) offset += std::exchange(counts[i], offset);
    return;
  }
  std::array<std::uint32_t, kMaxBuckets> next{};
  const auto for_each_count = [&](auto body) {
    for (int thread = 0; thread < threads; ++thread) {
      std::uint32_t* const own = counts + thread * stride;
      for (std::int64_t bucket = 0; bucket < buckets; ++bucket) body(next[bucket], own[bucket]);
    }
  };
  for_each_count([](std::uint32_t& total, std::uint32_t count) { total += count; });
  std::exclusive_scan(next.begin(), next.begin() + buckets, next.begin(), std::uint32_t{0});
  for_each_count(
      [](std::uint32_t& offset, std::uint32_t& count) { offset += std::exchange(count, offset); });
}

}  // namespace strew::detail::cpu
