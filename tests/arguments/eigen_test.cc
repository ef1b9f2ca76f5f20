// Eigen's objects as arguments.
#include <gtest/gtest.h>

#include <Eigen/Core>
#include <cstdint>
#include <unsupported/Eigen/CXX11/Tensor>

#include "strew/atomics/atomics.h"
#include "strew/ops/ops.h"
#include "strew/tests/support/backends.h"

namespace strew::test {
namespace {

using RowMajor = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

template <class Out, class Src>
void expect_row_sums() {
  const Src src{{1, 2}, {10, 20}, {100, 200}};
  Out out = Out::Zero(2, 2);
  ASSERT_TRUE(is_ok(scatter_add(Context::cpu(), out, Eigen::Vector3i(1, 0, 1), src)));
  EXPECT_EQ(out, (Out{{10, 20}, {101, 202}}));
}

TEST(EigenArguments, MatricesInEitherOrder) {
  expect_row_sums<Eigen::MatrixXf, Eigen::MatrixXf>();
  expect_row_sums<RowMajor, RowMajor>();
  expect_row_sums<RowMajor, Eigen::MatrixXf>();
  expect_row_sums<Eigen::MatrixXf, RowMajor>();
}

TEST(EigenArguments, BlocksAndTransposes) {
  Eigen::MatrixXd m{{0, 0, 1, 2}, {0, 0, 3, 4}, {5, 6, 7, 8}};
  ASSERT_TRUE(is_ok(scatter_max(Context::cpu(), m.topLeftCorner(2, 2), Eigen::Vector2i(1, 1),
                                m.topRightCorner(2, 2).transpose())));
  EXPECT_EQ(m, (Eigen::MatrixXd{{0, 0, 1, 2}, {2, 4, 3, 4}, {5, 6, 7, 8}}));

  ASSERT_TRUE(is_ok(scatter_add(Context::cpu(), m.row(0), Eigen::Vector4i(3, 0, 0, 1), m.row(2))));
  EXPECT_EQ(m.row(0), Eigen::RowVector4d(13, 8, 1, 7));
}

TEST(EigenArguments, MapsAndArrays) {
  const float samples[] = {0, 9, 1, 9, 1, 9};
  Eigen::Array<std::int64_t, 2, 1> counts(0, 0);
  const Eigen::Map<const Eigen::VectorXf, 0, Eigen::InnerStride<2>> every_other(samples, 3);
  ASSERT_TRUE(is_ok(histogram(Context::cpu(), counts, every_other, {0, 2})));
  EXPECT_EQ(counts[0], 1);
  EXPECT_EQ(counts[1], 2);
}

template <int Layout>
void expect_tensor_sums() {
  Eigen::Tensor<int, 3, Layout> src(2, 3, 2);
  src.setValues({{{1, 2}, {3, 4}, {5, 6}}, {{10, 20}, {30, 40}, {50, 60}}});
  Eigen::Tensor<int, 3, Layout> out(2, 2, 2);
  out.setZero();
  const std::int64_t slots[] = {0, 1, 0};
  const Eigen::TensorMap<const Eigen::Tensor<std::int64_t, 1>> index(slots, 3);
  ASSERT_TRUE(is_ok(scatter_add(Context::cpu(), out, index, src, {1})));
  const int expected[2][2][2] = {{{6, 8}, {3, 4}}, {{60, 80}, {30, 40}}};
  for (int i = 0; i < 8; ++i) {
    EXPECT_EQ(out(i / 4, i / 2 % 2, i % 2), expected[i / 4][i / 2 % 2][i % 2]) << i;
  }
}

TEST(EigenArguments, TensorsInEitherOrder) {
  expect_tensor_sums<Eigen::RowMajor>();
  expect_tensor_sums<Eigen::ColMajor>();
}

template <class Half>
void expect_ones_sum_to(float expected) {
  using Vector = Eigen::Matrix<Half, Eigen::Dynamic, 1>;
  Vector out = Vector::Zero(1);
  const Vector ones = Vector::Ones(10000);
  const Eigen::VectorXi index = Eigen::VectorXi::Zero(10000);
  ASSERT_TRUE(is_ok(scatter_add(Context::cpu(), out, index, ones)));
  EXPECT_EQ(static_cast<float>(atomic_fetch_add(out.data(), 64.0F)), expected);
  EXPECT_EQ(static_cast<float>(out[0]), expected + 64);
}

TEST(EigenArguments, HalfAndBfloat16) {
  expect_ones_sum_to<Eigen::half>(10000);
  expect_ones_sum_to<Eigen::bfloat16>(9984);
}

}  // namespace
}  // namespace strew::test
