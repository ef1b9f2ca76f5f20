// Scalar types that strew::StoredAs admits.
#include <gtest/gtest.h>

#include <cstdint>
#include <vector>

#include "strew/atomics/atomics.h"

// These stand in for the types of HIP 6.3's hip_fp8.h, each of which is a struct of one byte.
// NOLINTBEGIN(bugprone-reserved-identifier, misc-use-internal-linkage): AMD owns these names.
// clang-format off
struct __hip_fp8_e4m3 { unsigned char bits; };
struct __hip_fp8_e5m2 { unsigned char bits; };
struct __hip_fp8_e4m3_fnuz { unsigned char bits; };
struct __hip_fp8_e5m2_fnuz { unsigned char bits; };
// clang-format on
// NOLINTEND(bugprone-reserved-identifier, misc-use-internal-linkage)

namespace strew {
namespace {

struct Metres {
  float value;
};
enum class Flags : std::uint8_t { none = 0, seen = 1, queued = 4, both = 5 };
struct Count {
  long long value;
};

}  // namespace

// clang-format off
template <> struct StoredAs<Metres> { using type = float; };
template <> struct StoredAs<Flags> { using type = std::uint8_t; };
template <> struct StoredAs<Count> { using type = long long; };
// clang-format on

namespace {

TEST(OwnTypes, HaveTheOperationsOfTheTypeThatTheyAreStoredAs) {
  Metres length{1};
  atomic_add(&length, Metres{2});
  EXPECT_EQ(atomic_mul_fetch(&length, 1.5).value, 4.5F);
  Flags flags = Flags::seen;
  EXPECT_EQ(atomic_or_fetch(&flags, Flags::queued), Flags::both);
  Count count{-7};
  EXPECT_EQ((atomic_ref{count} %= 4).value, -3);
}

TEST(OwnTypes, ConvertAsOperands) {
  double wide = 0;
  atomic_add(&wide, Metres{0.5F});
  atomic_add(&wide, Count{-3});
  EXPECT_EQ(wide, -2.5);
  ExactAccumulator<Metres> sum = {};
  for (const float term : {1e30F, 1.0F, -1e30F}) sum.add({term});
  EXPECT_EQ(sum.round().value, 1);
}

template <class T>
int bits_of_three() {
  T value = {};
  atomic_add(&value, 1);
  return atomic_add_fetch(&value, 2).bits;
}

// Three is 1.5 * 2^1, and the formats' biases are 7, 15, 8 and 16.
TEST(OwnTypes, HipsEightBitFloatsHaveTheirOwnFormats) {
  EXPECT_EQ(
      (std::vector{bits_of_three<__hip_fp8_e4m3>(), bits_of_three<__hip_fp8_e5m2>(),
                   bits_of_three<__hip_fp8_e4m3_fnuz>(), bits_of_three<__hip_fp8_e5m2_fnuz>()}),
      (std::vector{0b1000'100, 0b10000'10, 0b1001'100, 0b10001'10}));
}

}  // namespace
}  // namespace strew
