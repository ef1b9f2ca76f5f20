// Conventions of the specs, which carry an op's options from Python. strew/_specs.py declares their
// fields, and strew._abi gives Python the constants here.
#pragma once

#include <dlpack/dlpack.h>

#include <cstdint>
#include <string_view>

namespace strew::python {

// These fields describe the result, which Python allocates, so they are not passed to a call.
inline constexpr std::string_view kResultFields[] = {"shape", "dtype"};

// The `kind` of a Statistic. Saved models hold these numbers.
enum class Statistic : std::uint8_t { softmax, log_softmax, logsumexp, variance };

// Python holds a dtype as one integer.
constexpr int pack_dtype(DLDataType type) { return type.code << 8 | type.bits; }
constexpr DLDataType unpack_dtype(std::int64_t packed) {
  return {static_cast<std::uint8_t>(packed >> 8), static_cast<std::uint8_t>(packed), 1};
}

}  // namespace strew::python
