#include "strew/tests/simulated/card.h"

#include <cstdio>
#include <cstdlib>
#include <string>

namespace strew::simulated {
namespace {

// A block has the limits of a real card. The multiprocessors are few and the cache is small,
// because Strew sizes its work by those. So short inputs take the paths of long ones.
constexpr Card kCards[] = {
    {"simulated MI300", "gfx942", 64, 2, 2048, 64 << 10, 64 << 10, 64 << 10, 4UL << 30, false},
    {"simulated T4", "sm_75", 32, 3, 1024, 48 << 10, 64 << 10, 64 << 10, 4UL << 30, true},
};

std::uint64_t setting(const char* variable, std::uint64_t otherwise) {
  const char* const text = std::getenv(variable);
  return text == nullptr ? otherwise : std::stoull(text);
}

const Card& chosen_card() {
  for (const Card& card : kCards) {
    if (card.lanes == setting("STREW_SIMULATED_LANES", 64)) return card;
  }
  fail("STREW_SIMULATED_LANES must be 32 or 64");
}

}  // namespace

const Card& card() {
  static const Card& card = chosen_card();
  return card;
}

std::uint64_t seed() { return setting("STREW_SIMULATED_SEED", 1); }

void fail(const char* why) {
  static_cast<void>(std::fprintf(stderr, "simulated GPU: %s\n", why));
  std::abort();
}

}  // namespace strew::simulated
