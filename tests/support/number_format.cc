#include "strew/tests/support/number_format.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace strew::test {
namespace {

constexpr long double kInfinity = std::numeric_limits<long double>::infinity();
constexpr long double kNan = std::numeric_limits<long double>::quiet_NaN();

std::uint64_t sign_bit(const NumberFormat& f) { return std::uint64_t{1} << (8 * f.bytes - 1); }
std::uint64_t all_ones(const NumberFormat& f) { return sign_bit(f) + (sign_bit(f) - 1); }
std::uint64_t one_exponent(const NumberFormat& f) { return std::uint64_t{1} << f.mantissa_bits; }
std::uint64_t top_exponent(const NumberFormat& f) { return sign_bit(f) - one_exponent(f); }

std::uint64_t nan_bits(const NumberFormat& f) {
  return f.kind == NumberFormat::unsigned_zero ? sign_bit(f) : sign_bit(f) - 1;
}

}  // namespace

long double NumberFormat::decode(std::uint64_t bits) const {
  const bool negative = (bits & sign_bit(*this)) != 0;
  if (!is_float()) {
    const auto value = static_cast<long double>(bits);
    return kind == signed_integer && negative ? value - 2.0L * sign_bit(*this) : value;
  }
  const std::uint64_t magnitude = bits & ~sign_bit(*this);
  if (kind == unsigned_zero ? bits == sign_bit(*this) : magnitude == nan_bits(*this)) return kNan;
  if (kind == ieee && magnitude > top_exponent(*this)) return kNan;
  if (kind == ieee && magnitude == top_exponent(*this)) return negative ? -kInfinity : kInfinity;
  const auto exponent = static_cast<int>(magnitude / one_exponent(*this));
  const long double fraction =
      static_cast<long double>(magnitude % one_exponent(*this)) / one_exponent(*this);
  const long double value =
      exponent == 0 ? std::ldexp(fraction, 1 - bias) : std::ldexp(1 + fraction, exponent - bias);
  return negative ? -value : value;
}

long double NumberFormat::largest() const {
  switch (kind) {
    case unsigned_integer: return decode(all_ones(*this));
    case ieee: return decode(top_exponent(*this) - 1);
    case no_infinity: return decode(sign_bit(*this) - 2);
    default: return decode(sign_bit(*this) - 1);
  }
}

std::uint64_t NumberFormat::encode(long double value, bool saturate) const {
  if (!is_float()) {
    const auto magnitude = static_cast<std::uint64_t>(std::abs(value));
    return (value < 0 ? 0 - magnitude : magnitude) & all_ones(*this);
  }
  if (std::isnan(value)) return nan_bits(*this);
  const std::uint64_t sign = std::signbit(value) ? sign_bit(*this) : 0;
  const auto exponent_of = [&](long double x) { return std::max(std::ilogb(x), 1 - bias); };

  long double rounded = std::abs(value);
  if (rounded != 0 && rounded != kInfinity) {
    const int quantum = exponent_of(rounded) - mantissa_bits;
    rounded = std::ldexp(std::rint(std::ldexp(rounded, -quantum)), quantum);
  }
  if (rounded == 0) return kind == unsigned_zero ? 0 : sign;
  if (rounded > largest()) {
    if (!saturate) return kind == ieee ? sign | top_exponent(*this) : nan_bits(*this);
    rounded = largest();
  }
  const int exponent = exponent_of(rounded);
  const auto units = static_cast<std::uint64_t>(std::ldexp(rounded, mantissa_bits - exponent));
  return sign | ((exponent + bias - 1) * one_exponent(*this) + units);
}

bool NumberFormat::same(std::uint64_t a, std::uint64_t b) const {
  return a == b || (std::isnan(decode(a)) && std::isnan(decode(b)));
}

std::vector<std::uint64_t> NumberFormat::special_values() const {
  std::vector<std::uint64_t> values = {0, 1, encode(1), encode(3), encode(largest())};
  for (const std::uint64_t value :
       {one_exponent(*this) - 1, one_exponent(*this), top_exponent(*this), top_exponent(*this) + 1,
        nan_bits(*this)}) {
    if (is_float()) values.push_back(value);
  }
  for (const std::uint64_t value : std::vector(values)) values.push_back(value ^ sign_bit(*this));
  return values;
}

std::ostream& operator<<(std::ostream& stream, Reduction reduction) {
  constexpr const char* kNames[] = {"sum", "min", "max"};
  return stream << kNames[static_cast<int>(reduction)];
}

Reducer::Reducer(const NumberFormat& format, Reduction reduction, std::uint64_t first)
    : format_(&format), reduction_(reduction), value_(format.decode(first)) {}

void Reducer::add(std::uint64_t bits) {
  const long double other = format_->decode(bits);
  if (reduction_ == Reduction::sum) {
    value_ = format_->is_float() ? value_ + other
                                 : format_->decode((result() + bits) & all_ones(*format_));
  } else if (std::isnan(value_) || std::isnan(other)) {
    value_ = kNan;
  } else {
    const bool lower = other < value_ || (other == value_ && std::signbit(other));
    if (lower == (reduction_ == Reduction::min)) value_ = other;
  }
}

std::uint64_t Reducer::result() const { return format_->encode(value_); }

}  // namespace strew::test
