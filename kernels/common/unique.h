// The problem of finding the distinct keys of an array, and each key's rank among them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "strew/atomics/annotations.h"
#include "strew/kernels/common/fault.h"

namespace strew::detail {

// A rank is an i32.
inline constexpr std::int64_t kMaxKeys = INT32_MAX;

// A key as an unsigned number that sorts as the key does, so that one kernel serves every dtype.
using Key = std::uint64_t;

// Integers of any dtype, along one axis.
struct Keys {
  void* data;
  std::int64_t size;
  std::int64_t stride;
  int bits;
  Key sign;  // The sign bit, or 0 if the dtype has none.

  // Calls body() with the array, as a pointer to unsigned integers of the right width.
  template <class Body>
  STREW_INLINE void visit(Body body) const {
    if (bits == 64) return body(static_cast<std::uint64_t*>(data));
    if (bits == 32) return body(static_cast<std::uint32_t*>(data));
    if (bits == 16) return body(static_cast<std::uint16_t*>(data));
    body(static_cast<std::uint8_t*>(data));
  }

  [[nodiscard]] STREW_INLINE Key load(std::int64_t position) const {
    Key word = 0;
    visit([&](const auto* words) { word = words[position * stride]; });
    return word ^ sign;
  }

  STREW_INLINE void store(std::int64_t position, Key key) const {
    visit([&](auto* words) {
      words[position * stride] = static_cast<std::remove_pointer_t<decltype(words)>>(key ^ sign);
    });
  }
};

// Stored in any dtype, it is that dtype's largest value.
inline constexpr Key kLargestKey = ~Key{0};

// Every bit of a key reaches the high bits of its hash, since ids and voxels come in regular steps.
STREW_INLINE std::uint64_t hash_of(Key key) {
  constexpr std::uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
  key = (key ^ key >> 32) * kGoldenRatio;
  return (key ^ key >> 32) * kGoldenRatio;
}

struct UniqueProblem {
  const char* op;
  Keys keys;      // They are only read.
  Keys distinct;  // Its size is the capacity.
  std::int64_t* count;
  std::int32_t* ranks;  // One for each key. After a fault on a GPU, some are -1.
  bool waits;           // See UniqueOptions.

  [[nodiscard]] STREW_INLINE Fault over_capacity() const {
    return {Fault::over_capacity, op, 0, 0, distinct.size};
  }
};

}  // namespace strew::detail
