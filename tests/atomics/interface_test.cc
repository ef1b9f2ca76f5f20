// Operands, atomic_ref and atomic_view, on one thread.
#include <gtest/gtest.h>

#include <Eigen/Core>
#include <array>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <tuple>
#include <type_traits>
#include <unsupported/Eigen/CXX11/Tensor>
#include <vector>

#include "strew/atomics/atomics.h"
#include "strew/atomics/eigen.h"

namespace strew::test {
namespace {

struct alignas(8) Float2 {
  float x, y;
};

TEST(Operands, ConvertToThePointersType) {
  volatile long long counter = 1;
  EXPECT_EQ(atomic_add_fetch(&counter, 2.9), 3);
  EXPECT_EQ(atomic_load(static_cast<const volatile long long*>(&counter)), 3);
  f16 half(0);
  atomic_add(&half, 1.5F);
  atomic_max(&half, 1U);
  atomic_min(&half, bf16(2));
  EXPECT_EQ(static_cast<float>(half), 1.5F);
  bool flag = false;
  atomic_or(&flag, 256);
  EXPECT_TRUE(flag);
  enum class Amount : std::uint8_t { three = 3 };
  EXPECT_EQ(atomic_mul_fetch(&counter, Amount::three), 9);
}

// Eigen's own conversion goes through float, and would find a tie.
TEST(Operands, RoundOnceForAVendorsType) {
  Eigen::bfloat16 x(0);
  atomic_store(&x, 1 + 0x1p-8 + 0x1p-40);
  EXPECT_EQ(static_cast<float>(x), 1 + 0x1p-7F);
}

TEST(Operands, VectorsTakeBracesOrAScalar) {
  Float2 v{1, 2};
  atomic_add(&v, {10, 20});
  const Float2 before = atomic_fetch_mul(&v, 2);
  EXPECT_EQ((std::array{before.x, before.y, v.x, v.y}), (std::array<float, 4>{11, 22, 22, 44}));
}

TEST(Structs, CompareAndExchangeWhole) {
  struct alignas(8) Pair {
    int x, y;
  } pair{1, 2};
  const Pair seen = atomic_compare_exchange(&pair, {1, 99}, {7, 8});
  EXPECT_EQ((std::array{seen.x, seen.y, pair.x, pair.y}), (std::array{1, 2, 1, 2}));
  atomic_ref{pair}.compare_exchange({99, 2}, {7, 8});
  EXPECT_EQ((std::array{pair.x, pair.y}), (std::array{1, 2}));
  atomic_ref{pair}.compare_exchange(seen, {7, -1});
  atomic_add(&pair, {1, 1});
  EXPECT_EQ((std::array{pair.x, pair.y}), (std::array{8, 0}));
}

TEST(Structs, AnUpdateFunctionTakesTheWholeOrOneLane) {
  Float2 v{1, 2};
  atomic_fetch_update(&v, [](Float2 old) { return Float2{old.y, old.x}; });
  atomic_fetch_update(&v, [](auto lane) { return lane * 10; });
  const Float2 before = atomic_ref{v}.fetch_update([](float lane) { return lane + 1; });
  EXPECT_EQ((std::array{before.x, before.y, v.x, v.y}), (std::array<float, 4>{20, 10, 21, 11}));
}

TEST(Structs, OfMixedFieldsTakeBraces) {
  struct alignas(8) Hit {
    float depth;
    int triangle;
  } hits[2] = {};
  atomic_view(hits)[1] = {0.5F, 7};
  const Hit before = atomic_exchange(&hits[1], {0.25F, 8});
  const Hit after = atomic_view(hits)[1];
  EXPECT_EQ(std::tuple(before.depth, before.triangle, after.depth, after.triangle),
            std::tuple(0.5F, 7, 0.25F, 8));
}

TEST(ComplexNumbers, TakeRealOperandsAndOtherPrecisions) {
  std::complex<float> z(1, 2);
  atomic_add(&z, {10, 20});
  atomic_sub(&z, 3);
  EXPECT_EQ(atomic_fetch_add(&z, std::complex<double>(0.5, -1)), std::complex<float>(8, 22));
  EXPECT_EQ(++atomic_ref{z}, std::complex<float>(9.5, 21));
  EXPECT_EQ(atomic_exchange(&z, f16(4)), std::complex<float>(9.5, 21));
  EXPECT_EQ(z, std::complex<float>(4, 0));
}

TEST(ComplexNumbers, AreUpdatedWholeIfTheyAreOneWord) {
  struct alignas(8) Aligned : std::complex<float> {
    using complex::complex;
  } z(1, 2);
  atomic_fetch_update(&z, [](Aligned old) { return old * old; });
  EXPECT_EQ(z, std::complex<float>(-3, 4));
}

TEST(AtomicRef, AssignmentsReturnTheValueAfter) {
  int x = 0;
  const atomic_ref<int> r{x};
  const std::vector<int> results = {r = 7,  r += 5, r -= 2,  r *= 9,  r /= 4, r %= 15, r &= 6,
                                    r |= 9, r ^= 3, r <<= 3, r >>= 1, ++r,    --r};
  EXPECT_EQ(results, (std::vector<int>{7, 12, 10, 90, 22, 7, 6, 15, 12, 96, 48, 49, 48}));
  EXPECT_EQ((std::vector<int>{r++, r--, x}), (std::vector<int>{48, 49, 48}));
}

TEST(AtomicRef, FetchesReturnTheValueBefore) {
  int x = 7;
  const atomic_ref<int, MemoryOrder::acq_rel> r{x};
  const std::vector<int> results = {r.fetch_add(5),
                                    r.fetch_sub(2),
                                    r.fetch_mul(9),
                                    r.fetch_div(4),
                                    r.fetch_mod(15),
                                    r.fetch_and(6),
                                    r.fetch_or(9),
                                    r.fetch_xor(3),
                                    r.fetch_lshift(3),
                                    r.fetch_rshift(1),
                                    r.fetch_min(40),
                                    r.fetch_max(41),
                                    r.fetch_fmin(30),
                                    r.fetch_fmax(31),
                                    r.exchange(2),
                                    r.compare_exchange(3, 4),
                                    r.compare_exchange(2, 5),
                                    r.fetch_update([](int old) { return old * old; }),
                                    r.load()};
  EXPECT_EQ(results, (std::vector<int>{7, 12, 10, 90, 22, 7, 6, 15, 12, 96, 48, 40, 41, 30, 31, 2,
                                       2, 5, 25}));
}

TEST(AtomicRef, OtherOperatorsMeanWhatTheyMeanOnTheType) {
  int x = 7;
  const atomic_ref r{x};
  EXPECT_EQ((std::vector<int>{r + 4, r - 4, r * 4, r / 4, r % 4, r & 4, r | 8, r ^ 4, r << 1,
                              r >> 1, +r, -r, ~r, 20 - r, r * r}),
            (std::vector<int>{11, 3, 28, 1, 3, 4, 15, 3, 14, 3, 7, -7, -8, 13, 49}));
  EXPECT_EQ(
      (std::vector<bool>{r == 7, r != 7, (r < 7), r <= 7, (r > 7), r >= 7, !r, r && 0, r || 0}),
      (std::vector<bool>{true, false, false, true, false, true, false, false, true}));
  EXPECT_EQ(r * 0.5, 3.5);
  EXPECT_TRUE(r || ++x);
  EXPECT_EQ(x, 7);
}

TEST(AtomicRef, HalvesAndVectorsKeepTheirOwnOperators) {
  Eigen::half x(3);
  const Eigen::half two(2);
  const atomic_ref r{x};
  static_assert(std::is_same_v<decltype(r + two), Eigen::half>);
  EXPECT_EQ((std::vector<float>{r + two, two - r, r * r, r / two, -r, static_cast<float>(r)}),
            (std::vector<float>{5, -1, 9, 1.5, -3, 3}));
  EXPECT_EQ((std::vector<bool>{r == two, r != two, (r < two), r <= r, (r > two), two >= r, !r}),
            (std::vector<bool>{false, true, false, true, true, false, false}));

  const float widened = r;
  int count = 1;
  EXPECT_TRUE(r || ++count);
  EXPECT_EQ(atomic_add_fetch(&count, r), widened + 1);

  using Int2 = int __attribute__((vector_size(8)));
  Int2 v = {7, 9};
  const atomic_ref<Int2> lanes{v};
  const Int2 mixed = ((lanes % 4) << 4) + (lanes & 3) + (lanes | 2) + (lanes ^ 1) + (lanes >> 1) +
                     ~lanes + (lanes << 8) + +lanes;
  const Int2 logical = !lanes + (lanes && Int2{0, 1}) * 2 + (lanes || Int2{0, 0}) * 4;
  EXPECT_EQ(logical[0] * 10 + logical[1], -46);
  EXPECT_EQ(mixed[0], 48 + 3 + 7 + 6 + 3 - 8 + 7 * 256 + 7);
  EXPECT_EQ(mixed[1], 16 + 1 + 11 + 8 + 4 - 10 + 9 * 256 + 9);
}

TEST(AtomicRef, AssigningAReferenceCopiesTheValue) {
  float values[] = {1, 2, 3};
  bf16 narrow(0);
  const auto view = atomic_view(values);
  view[0] = view[1];
  view[2] += view[0];
  atomic_ref{narrow} = view[2];
  view[1] = atomic_ref{narrow};
  EXPECT_EQ((std::array{values[0], values[1], values[2]}), (std::array<float, 3>{2, 5, 5}));
}

TEST(AtomicView, StridedMemory) {
  std::vector<int> data = {0, 1, 2, 3, 4, 5};
  EXPECT_EQ(atomic_view(data.data(), {2, 3})(1, 2).fetch_max(9), 5);
  EXPECT_EQ(atomic_view(data.data(), {2, 3}, {1, 2})(1, 1)++, 3);
  EXPECT_EQ(atomic_view(&data[4], {3}, {-2})[1] += 10, 12);
  EXPECT_EQ(atomic_view(data.data(), {1, 3, 2})(0, 2, 0) -= 4, 0);
  EXPECT_EQ(data, (std::vector<int>{0, 1, 12, 4, 0, 9}));
}

TEST(AtomicView, PointersArraysAndContainers) {
  int grid[2][3] = {};
  atomic_view(grid)[1][2] += 4;
  atomic_view<MemoryScope::system>(grid[0])(1) += 5;
  int* rows[] = {grid[0], grid[1]};
  atomic_view(grid)(1, 2) *= 2;
  atomic_view(rows)[0][1] += 1;
  EXPECT_EQ(grid[1][2] + 10 * grid[0][1], 68);

  std::vector<int> vector(2);
  std::array<int, 2> array{};
  atomic_view(vector)[1] += 3;
  atomic_view(array)(1) += 4;
  EXPECT_EQ(vector[1] + 10 * array[1], 43);
  EXPECT_EQ(atomic_view(std::as_const(vector))[1].load(), 3);
}

TEST(AtomicView, EigenObjects) {
  Eigen::MatrixXf matrix = Eigen::MatrixXf::Zero(2, 3);
  atomic_view(matrix)(1, 2) += 1;
  const auto of_block = atomic_view(matrix.rightCols(2));
  of_block(1, 1) += 2;
  atomic_view(matrix.transpose())(2, 1) += 4;
  atomic_view(matrix.row(1))[2] += 8;
  EXPECT_EQ(matrix(1, 2), 15);
  EXPECT_EQ(matrix.sum(), 15);

  Eigen::Tensor<Eigen::half, 3> tensor(2, 3, 4);
  tensor.setZero();
  atomic_view(tensor)(1, 2, 3) += 1.5;
  EXPECT_EQ(static_cast<float>(tensor(1, 2, 3)), 1.5F);
}

// As a Kokkos view does, it shares its elements with its copies.
struct Handle {
  int* elements;
  [[nodiscard]] int* data() const { return elements; }
  int& operator()(int i) const { return elements[i]; }
};

// Its const access looks like a handle's, but a copy would take the updates with it.
struct Owner {
  mutable std::vector<int> elements = {0};
  [[nodiscard]] int* data() const { return elements.data(); }
  int& operator()(int i) const { return elements[i]; }
};

TEST(AtomicView, NeverCopiesAnOwner) {
  const Owner owner;
  atomic_view(owner)(0) += 5;
  EXPECT_EQ(owner(0), 5);
}

// It has names that Eigen's maps and mdspan have too.
struct Grid {
  using PointerType = int*;
  using data_handle_type = int*;
  std::vector<int> cells = {0, 0};
  int& operator()(int i) { return cells[i]; }
};

TEST(AtomicView, TakesNoTypedefForTheMarkOfAHandle) {
  Grid grid;
  atomic_view(grid)(1) += 5;
  EXPECT_EQ(grid(1), 5);
}

TEST(AtomicView, KeepsItsOwnCopyOfAnEigenMap) {
  Eigen::Vector4i cells(0, 0, 0, 0);
  const auto outlives = [](auto map) { return atomic_view(map); };
  const auto views =
      std::tuple{outlives(Eigen::Map<Eigen::Vector4i>(cells.data())),
                 outlives(Eigen::Ref<Eigen::VectorXi>(cells)), outlives(cells.tail(2)),
                 outlives(Eigen::TensorMap<Eigen::Tensor<int, 1>>(cells.data(), 4))};
  std::get<0>(views)(0) += 1;
  std::get<1>(views)(1) += 2;
  std::get<2>(views)(0) += 3;
  std::get<3>(views)(3) += 4;
  EXPECT_EQ(cells, Eigen::Vector4i(1, 2, 3, 4));
}

// As PyTorch's packed accessor does, it returns rows that point into itself.
struct Accessor {
  struct Row {
    int* elements;
    const int* stride;
    [[nodiscard]] int* data() const { return elements; }
    int& operator[](int i) const { return elements[i * *stride]; }
  };

  int* elements;
  int strides[2];
  [[nodiscard]] int* data() const { return elements; }
  Row operator[](int i) const { return {elements + i * strides[0], &strides[1]}; }
};

TEST(AtomicView, ARowOfAnAccessorOutlivesItsView) {
  std::vector<int> cells(6);
  auto view = std::optional(atomic_view(Accessor{cells.data(), {1, 2}}));
  (*view)(0, 1) += 3;
  const auto row = (*view)[1];
  view.emplace(atomic_view(Accessor{nullptr, {0, 0}}));
  row[2] += 4;
  EXPECT_EQ(cells, (std::vector<int>{0, 0, 3, 0, 0, 4}));
}

// It has the members of C++23's mdspan that C++17 can call, with a column-major layout.
struct Mdspan {
  struct accessor_type {
    using data_handle_type = int*;
    static int& access(int* handle, std::size_t offset) { return handle[offset]; }
  };

  int* elements;
  static constexpr std::size_t rank() { return 2; }
  static accessor_type accessor() { return {}; }
  static auto mapping() {
    return [](int row, int column) { return row + 2 * column; };
  }
  [[nodiscard]] int* const& data_handle() const { return elements; }
};

TEST(AtomicView, IndexesAnMdspanThroughItsMapping) {
  std::vector<int> cells(4);
  Mdspan span{cells.data()};
  const auto view = atomic_view(span);
  span.elements = nullptr;
  view(0, 1) += 3;
  EXPECT_EQ(cells, (std::vector<int>{0, 0, 3, 0}));
}

TEST(AtomicView, KeepsItsOwnCopyOfAHandle) {
  int first = 0;
  int second = 0;
  Handle handle{&first};
  int* pointer = &first;
  const auto of_handle = atomic_view(handle);
  const auto of_pointer = atomic_view(pointer);
  handle.elements = pointer = &second;
  of_handle(0) += 1;
  of_pointer[0] += 2;
  atomic_view(handle)(0) += atomic_view(pointer)[0] + 7;
  EXPECT_EQ(first, 3);
  EXPECT_EQ(second, 7);
}

}  // namespace
}  // namespace strew::test
