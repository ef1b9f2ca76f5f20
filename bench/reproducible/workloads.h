// Kernels that accumulate, each as a function that emits its updates. At full size, each makes 2^26
// adds into 2^24 elements.
#pragma once

#include <cmath>
#include <cstdint>
#include <random>
#include <vector>

#include "strew/atomics/annotations.h"

namespace strew::bench {

inline constexpr std::int64_t kAdds = std::int64_t{1} << 26;
inline constexpr std::int64_t kElements = std::int64_t{1} << 24;

// No term is larger. It is the float just under one.
inline constexpr float kBound = 0x1.fffffep-1F;

// The coordinates are uniform in [0, 1). They have 20 bits, so scaling them is exact and a fused
// multiply-add cannot change a term. The values have either sign, and span six decades.
struct alignas(16) Sample {
  float x, y, z;
  float value;
};

inline std::vector<Sample> make_samples(std::int64_t count) {
  std::mt19937 random(1);
  const auto uniform = [&] { return static_cast<float>(random() >> 12) * 0x1p-20F; };
  std::vector<Sample> samples(count);
  for (Sample& sample : samples) {
    sample = {uniform(), uniform(), uniform(), kBound * std::pow(10.0F, -6 * uniform())};
    if (random() % 2 == 0) sample.value = -sample.value;
  }
  return samples;
}

// Forward warping: each pixel moves by up to eight pixels, and is shared among four neighbours.
struct Splat {
  static constexpr const char* kName = "bilinear splat";
  static constexpr int kAddsPerItem = 4;
  static constexpr std::int64_t kSamples = kAdds / kAddsPerItem;
  static constexpr unsigned kSide = 4096;

  template <class Emit>
  STREW_INLINE void operator()(std::int64_t item, Emit& emit) const {
    const Sample sample = samples[item];
    const auto right = static_cast<unsigned>(8 * sample.x);
    const auto down = static_cast<unsigned>(8 * sample.y);
    const float u = 8 * sample.x - static_cast<float>(right);
    const float v = 8 * sample.y - static_cast<float>(down);
    const auto pixel = static_cast<unsigned>(item);
    for (unsigned corner = 0; corner < 4; ++corner) {
      const unsigned column = (pixel + right + corner % 2) % kSide;
      const unsigned row = (pixel / kSide + down + corner / 2) % kSide;
      emit(row * kSide + column,
           sample.value * (corner & 1 ? u : 1 - u) * (corner & 2 ? v : 1 - v));
    }
  }

  const Sample* samples;
};

// The backward pass of a multiresolution hash encoding, with 16 levels of 2^19 entries of two
// features. An item is one sample at one level, and adds to the eight corners of its cell.
struct HashGrid {
  static constexpr const char* kName = "hash grid";
  static constexpr int kAddsPerItem = 16;
  static constexpr std::int64_t kSamples = kAdds / kAddsPerItem / 16;
  static constexpr unsigned kEntries = 1U << 19;

  template <class Emit>
  STREW_INLINE void operator()(std::int64_t item, Emit& emit) const {
    const Sample sample = samples[item % kSamples];
    const auto level = static_cast<unsigned>(item / kSamples);
    const auto resolution = static_cast<float>((2 + level % 2) << (3 + level / 2));
    const float position[] = {sample.x * resolution, sample.y * resolution, sample.z * resolution};
    constexpr unsigned kPrimes[] = {1, 2654435761U, 805459861U};
    for (unsigned corner = 0; corner < 8; ++corner) {
      unsigned hash = 0;
      float term = sample.value;
      for (unsigned axis = 0; axis < 3; ++axis) {
        const auto cell = static_cast<unsigned>(position[axis]);
        const float fraction = position[axis] - static_cast<float>(cell);
        const unsigned step = corner >> axis & 1;
        hash ^= (cell + step) * kPrimes[axis];
        term *= step != 0 ? fraction : 1 - fraction;
      }
      const unsigned entry = level * kEntries + hash % kEntries;
      emit(2 * entry, term);
      emit(2 * entry + 1, term * sample.x);
    }
  }

  const Sample* samples;
};

// The splat, but half of the pixels, chosen at random, send all their updates to one element.
struct HotSlot {
  static constexpr const char* kName = "hot slot";
  static constexpr int kAddsPerItem = Splat::kAddsPerItem;
  static constexpr std::int64_t kSamples = Splat::kSamples;

  template <class Emit>
  STREW_INLINE void operator()(std::int64_t item, Emit& emit) const {
    const bool is_hot = samples[item].z < 0.5F;
    const auto redirect = [&](unsigned slot, float term) { emit(is_hot ? 0 : slot, term); };
    Splat{samples}(item, redirect);
  }

  const Sample* samples;
};

}  // namespace strew::bench
