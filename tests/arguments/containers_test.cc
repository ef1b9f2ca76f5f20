// Arrays that are not a packed line, as arguments. The stand-ins have the members that Kokkos'
// views and mdspan have.
#include <gtest/gtest.h>

#include <array>
#include <cstddef>
#include <vector>

#include "strew/ops/ops.h"
#include "strew/tests/support/backends.h"

namespace strew::test {
namespace {

using Floats = std::vector<float>;

template <std::size_t Rank>
struct Axes {
  std::array<std::size_t, Rank> extents;
  std::array<std::size_t, Rank> strides;

  static constexpr std::size_t rank() { return Rank; }
  [[nodiscard]] std::size_t extent(std::size_t axis) const { return extents[axis]; }
  [[nodiscard]] std::size_t stride(std::size_t axis) const { return strides[axis]; }
  [[nodiscard]] std::size_t size() const {
    std::size_t count = 1;
    for (const std::size_t extent : extents) count *= extent;
    return count;
  }
};

template <std::size_t Rank>
struct KokkosView : Axes<Rank> {
  float* first;
  [[nodiscard]] float* data() const { return first; }
};

struct Mdspan : Axes<2> {
  struct Accessor {
    static float& access(float* handle, std::size_t offset) { return handle[offset]; }
  };

  float* handle;
  std::size_t offset;

  static constexpr bool is_always_strided() { return true; }
  static Accessor accessor() { return {}; }
  [[nodiscard]] float* const& data_handle() const { return handle; }
  [[nodiscard]] auto mapping() const {
    return [this](std::size_t i, std::size_t j) { return offset + i * stride(0) + j * stride(1); };
  }
};

// Only [] tells where its elements are.
struct Stepped {
  Floats& cells;
  std::size_t start;
  std::size_t step;

  [[nodiscard]] float* data() const { return cells.data(); }
  static std::size_t size() { return 3; }
  float& operator[](std::size_t i) const { return cells[(start + i * step) % cells.size()]; }
};

TEST(ContainerArguments, AStridedSubview) {
  Floats cells(6);
  const KokkosView<1> column{{{3}, {2}}, &cells[1]};
  ASSERT_TRUE(is_ok(scatter_add(Context::cpu(), column, std::array{2, 1, 2}, Floats{1, 2, 4})));
  EXPECT_EQ(cells, (Floats{0, 0, 0, 2, 0, 5}));
}

TEST(ContainerArguments, AViewWithTwoAxesHasRows) {
  Floats cells(12);
  Floats rows = {1, 2, 3, 10, 20, 30};
  const KokkosView<2> column_major{{{4, 3}, {1, 4}}, cells.data()};
  const KokkosView<2> row_major{{{2, 3}, {3, 1}}, rows.data()};
  ASSERT_TRUE(is_ok(scatter_add(Context::cpu(), column_major, std::array{3, 1}, row_major)));
  EXPECT_EQ(cells, (Floats{0, 10, 0, 1, 0, 20, 0, 2, 0, 30, 0, 3}));
  EXPECT_FALSE(scatter_add(Context::cpu(), column_major, std::array{11}, Floats{1}).ok());
}

TEST(ContainerArguments, AnMdspanStartsWhereItsMappingSays) {
  Floats cells(8);
  Floats rows = {1, 2};
  const Mdspan out{{{2, 2}, {4, 2}}, cells.data(), 1};
  const Mdspan src{{{1, 2}, {2, 1}}, rows.data(), 0};
  ASSERT_TRUE(is_ok(scatter_add(Context::cpu(), out, std::array{1}, src)));
  EXPECT_EQ(cells, (Floats{0, 0, 0, 0, 0, 1, 0, 2}));
}

TEST(ContainerArguments, ALineIsWhereItsSubscriptSays) {
  Floats cells(6);
  const std::array index = {0, 1, 2};
  ASSERT_TRUE(is_ok(scatter_add(Context::cpu(), Stepped{cells, 1, 2}, index, Floats{1, 2, 3})));
  EXPECT_EQ(cells, (Floats{0, 1, 0, 2, 0, 3}));

  const Stepped wrapped{cells, 4, 1};
  EXPECT_FALSE(scatter_add(Context::cpu(), wrapped, index, Floats{1, 2, 3}).ok());
  EXPECT_EQ(cells, (Floats{0, 1, 0, 2, 0, 3}));
}

}  // namespace
}  // namespace strew::test
