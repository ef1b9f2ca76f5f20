// What the radix sorts share.
#pragma once

#include <cstdint>

namespace strew::detail::cpu {

// Each bucket is written through one cache line, and 2^11 of those still fit beside the cursors.
inline constexpr int kMaxDigitBits = 11;
inline constexpr std::int64_t kMaxBuckets = std::int64_t{1} << kMaxDigitBits;

// Replaces each thread's count of each bucket with the place at which it starts to write that
// bucket. The counts of consecutive threads are `stride` apart.
void counts_to_offsets(std::uint32_t* counts, std::int64_t buckets, int threads,
                       std::int64_t stride);

}  // namespace strew::detail::cpu
