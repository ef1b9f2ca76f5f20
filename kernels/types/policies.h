// The choices that a caller can make about how an op runs.
#pragma once

#include <cstdint>

namespace strew {

// What an index outside [0, size) means.
enum class Bounds : std::uint8_t {
  error,
  drop,  // The update is ignored.
  wrap,  // A negative index counts from the end; one that is still outside is an error.
  clip,  // The nearest slot takes the update.
};

enum class Reduce : std::uint8_t {
  sum,
  mul,
  mean,  // Of integers, it rounds down.
  min,   // In min and max, NaN wins and -0 is below +0.
  max,
  assign,  // The last position wins.
};

enum class Nan : std::uint8_t {
  propagate,
  skip,  // As if that update were absent.
};

// It crosses from one compiler to another, so it is as wide as an int: see kernels/gpu/backend.h.
enum class Strategy {  // NOLINT(performance-enum-size)
  automatic,
  direct,       // Updates go straight to the output.
  privatized,   // Each block or thread updates a copy of the output, or of its hot slots.
  segmented,    // Adjacent updates to one slot are reduced together. It needs a sorted index.
  grouped,      // Positions are sorted by slot, then segmented.
  partitioned,  // Updates are put in buckets of neighbouring slots, each of which fits in a cache.
};

constexpr const char* name_of(Strategy strategy) {
  switch (strategy) {
    case Strategy::automatic: return "automatic";
    case Strategy::direct: return "direct";
    case Strategy::privatized: return "privatized";
    case Strategy::segmented: return "segmented";
    case Strategy::grouped: return "grouped";
    case Strategy::partitioned: return "partitioned";
  }
  return "unknown";
}

}  // namespace strew
