// Seeded indices, drawn from distributions ("laws") that scatters meet in practice.
#pragma once

#include <cstdint>
#include <vector>

namespace strew::support {

enum class Law : std::uint8_t {
  uniform,
  sorted,         // Uniform, then sorted.
  skewed,         // The slot of rank r has weight r^-0.6, and ranks are shuffled.
  zipf,           // As `skewed`, but with weight r^-1.
  topk,           // Every slot equally often, shuffled.
  hot,            // One slot takes everything.
  nearly_sorted,  // Sorted, but one update in a hundred goes anywhere.
  runs,           // Uniform, and each slot is repeated a thousand times.
  strided,        // Uniform over the multiples of 1,024, which share cache sets and banks.
};

const char* name_of(Law law);

std::vector<std::int64_t> make_index(Law law, std::int64_t updates, std::int64_t slots,
                                     std::uint64_t seed);

}  // namespace strew::support
