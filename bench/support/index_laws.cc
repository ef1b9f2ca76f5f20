#include "strew/bench/support/index_laws.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "strew/bench/support/parallel.h"

namespace strew::support {
namespace {

using Index = std::vector<std::int64_t>;

// Maps uniform numbers in [0, 1) through `slot_of`. Each chunk has its own generator, so the result
// does not depend on the number of threads.
template <class SlotOf>
Index draw(std::int64_t updates, std::uint64_t seed, SlotOf slot_of) {
  constexpr std::int64_t kChunk = 1 << 16;
  Index index(updates);
  in_parallel(updates, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t chunk = (begin + kChunk - 1) / kChunk; chunk * kChunk < end; ++chunk) {
      std::mt19937_64 random(seed << 32 | chunk);
      for (std::int64_t i = chunk * kChunk; i < std::min((chunk + 1) * kChunk, updates); ++i) {
        index[i] = slot_of(static_cast<double>(random() >> 11) * 0x1p-53);
      }
    }
  });
  return index;
}

Index uniform(std::int64_t updates, std::int64_t slots, std::uint64_t seed) {
  return draw(updates, seed, [&](double u) {
    return std::min(static_cast<std::int64_t>(u * static_cast<double>(slots)), slots - 1);
  });
}

Index shuffled_cycle(std::int64_t updates, std::int64_t slots, std::uint64_t seed) {
  Index index(updates);
  for (std::int64_t i = 0; i < updates; ++i) index[i] = i % slots;
  std::shuffle(index.begin(), index.end(), std::mt19937_64(seed));
  return index;
}

Index power_law(double exponent, std::int64_t updates, std::int64_t slots, std::uint64_t seed) {
  std::vector<double> cumulative(slots);
  double total = 0;
  for (std::int64_t rank = 0; rank < slots; ++rank) {
    cumulative[rank] = total += std::pow(static_cast<double>(rank + 1), -exponent);
  }
  const Index slot_of_rank = shuffled_cycle(slots, slots, seed);
  return draw(updates, seed, [&](double u) {
    const auto found = std::upper_bound(cumulative.begin(), cumulative.end() - 1, u * total);
    return slot_of_rank[found - cumulative.begin()];
  });
}

}  // namespace

const char* name_of(Law law) {
  constexpr const char* kNames[] = {"uniform", "sorted",        "skewed", "zipf",   "topk",
                                    "hot",     "nearly_sorted", "runs",   "strided"};
  return kNames[static_cast<int>(law)];
}

Index make_index(Law law, std::int64_t updates, std::int64_t slots, std::uint64_t seed) {
  if (law == Law::skewed) return power_law(0.6, updates, slots, seed);
  if (law == Law::zipf) return power_law(1, updates, slots, seed);
  if (law == Law::topk) return shuffled_cycle(updates, slots, seed);
  Index index = uniform(updates, slots, seed);
  if (law == Law::sorted || law == Law::nearly_sorted) std::sort(index.begin(), index.end());
  if (law == Law::nearly_sorted) {
    const Index strays = uniform(updates / 100, slots, seed + 1);
    for (std::size_t i = 0; i < strays.size(); ++i) index[100 * i] = strays[i];
  }
  if (law == Law::runs) {
    for (std::int64_t i = 0; i < updates; ++i) index[i] = index[i - i % 1'000];
  }
  if (law == Law::strided) {
    for (std::int64_t& slot : index) slot -= slot % 1'024;
  }
  if (law == Law::hot) std::fill(index.begin(), index.end(), slots / 3);
  return index;
}

}  // namespace strew::support
