// Division by a number that the host knows.
#pragma once

#include <cstdint>

#include "strew/kernels/common/integers.h"
#include "strew/kernels/gpu/runtime/vendor.h"

namespace strew::detail::gpu {

// Divides numbers below 2^31 by a multiplication and a shift, as Granlund and Montgomery showed.
class Divisor {
 public:
  explicit Divisor(std::int64_t value)
      : value_(static_cast<std::uint32_t>(value)),
        shift_(floor_log2(bit_ceil(value))),
        multiplier_(static_cast<std::uint32_t>(((bit_ceil(value) - value) << 32) / value + 1)) {}

  [[nodiscard]] __device__ std::uint32_t value() const { return value_; }

  // Returns the remainder, and leaves the quotient in `number`.
  __device__ std::uint32_t take_from(std::uint32_t& number) const {
    const std::uint32_t whole = number;
    number = (__umulhi(whole, multiplier_) + whole) >> shift_;
    return whole - number * value_;
  }

 private:
  std::uint32_t value_;
  int shift_;
  std::uint32_t multiplier_;
};

}  // namespace strew::detail::gpu
