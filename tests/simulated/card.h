// The card that is simulated, and the seed of its threads' order.
#pragma once

#include <cstddef>
#include <cstdint>

namespace strew::simulated {

struct Card {
  const char* name;
  const char* architecture;  // It chooses Strew's tuning table.
  unsigned lanes;
  int multiprocessors;
  int threads_per_multiprocessor;
  std::size_t default_shared_bytes;
  std::size_t most_shared_bytes;
  int l2_bytes;
  std::size_t memory_bytes;
  bool has_pools;  // Without them, scratch memory comes from Strew's own cache.
};

// STREW_SIMULATED_LANES chooses it: 64, the default, or 32.
const Card& card();

// STREW_SIMULATED_SEED, or 1.
std::uint64_t seed();

// Ends the program, for a fault that would hang a GPU or give a wrong result there.
[[noreturn]] void fail(const char* why);

}  // namespace strew::simulated
