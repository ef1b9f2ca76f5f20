// A reference for every number format, in long double arithmetic. It shares no code with Strew.
#pragma once

#include <cstdint>
#include <ostream>
#include <vector>

namespace strew::test {

struct NumberFormat {
  enum Kind : std::uint8_t { signed_integer, unsigned_integer, ieee, no_infinity, unsigned_zero };

  const char* name;
  int bytes;
  Kind kind;
  int mantissa_bits = 0;
  int bias = 0;

  [[nodiscard]] bool is_float() const { return kind >= ieee; }
  [[nodiscard]] long double decode(std::uint64_t bits) const;

  // Floats round to nearest even. Integers truncate and wrap.
  [[nodiscard]] std::uint64_t encode(long double value, bool saturate = false) const;

  [[nodiscard]] long double largest() const;

  // Equal bits, or both NaN.
  [[nodiscard]] bool same(std::uint64_t a, std::uint64_t b) const;

  // Zeros, ones and limits, and for floats subnormals, infinities and NaNs, of both signs.
  [[nodiscard]] std::vector<std::uint64_t> special_values() const;
};

inline std::ostream& operator<<(std::ostream& stream, const NumberFormat& format) {
  return stream << format.name;
}

inline constexpr NumberFormat kF64{"f64", 8, NumberFormat::ieee, 52, 1023};
inline constexpr NumberFormat kF32{"f32", 4, NumberFormat::ieee, 23, 127};
inline constexpr NumberFormat kF16{"f16", 2, NumberFormat::ieee, 10, 15};
inline constexpr NumberFormat kBf16{"bf16", 2, NumberFormat::ieee, 7, 127};
inline constexpr NumberFormat kE4m3{"f8e4m3", 1, NumberFormat::no_infinity, 3, 7};
inline constexpr NumberFormat kE5m2{"f8e5m2", 1, NumberFormat::ieee, 2, 15};
inline constexpr NumberFormat kE4m3Fnuz{"f8e4m3fnuz", 1, NumberFormat::unsigned_zero, 3, 8};
inline constexpr NumberFormat kE5m2Fnuz{"f8e5m2fnuz", 1, NumberFormat::unsigned_zero, 2, 16};
inline constexpr NumberFormat kBool{"bool", 1, NumberFormat::unsigned_integer};
inline constexpr NumberFormat kI8{"i8", 1, NumberFormat::signed_integer};
inline constexpr NumberFormat kU8{"u8", 1, NumberFormat::unsigned_integer};
inline constexpr NumberFormat kI16{"i16", 2, NumberFormat::signed_integer};
inline constexpr NumberFormat kU16{"u16", 2, NumberFormat::unsigned_integer};
inline constexpr NumberFormat kI32{"i32", 4, NumberFormat::signed_integer};
inline constexpr NumberFormat kU32{"u32", 4, NumberFormat::unsigned_integer};
inline constexpr NumberFormat kI64{"i64", 8, NumberFormat::signed_integer};
inline constexpr NumberFormat kU64{"u64", 8, NumberFormat::unsigned_integer};

enum class Reduction : std::uint8_t { sum, min, max };
inline constexpr Reduction kReductions[] = {Reduction::sum, Reduction::min, Reduction::max};
std::ostream& operator<<(std::ostream& stream, Reduction reduction);

// Reduces values with no rounding until result(), as long as long double holds their sum.
class Reducer {
 public:
  Reducer(const NumberFormat& format, Reduction reduction, std::uint64_t first);
  void add(std::uint64_t bits);
  [[nodiscard]] std::uint64_t result() const;

 private:
  const NumberFormat* format_;
  Reduction reduction_;
  long double value_;
};

}  // namespace strew::test
