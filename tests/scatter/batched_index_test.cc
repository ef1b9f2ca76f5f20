// An index for each group of batches, as in point pooling, where a cloud's channels share one.
#include <gtest/gtest.h>

#include <cstdint>
#include <string>
#include <vector>

#include "strew/tests/support/random_calls.h"
#include "strew/tests/support/scatter_fixture.h"

namespace strew::test {
namespace {

struct Clouds {
  std::int64_t clouds, channels, points, cells, width;

  [[nodiscard]] Sizes updates() const { return {clouds, channels, points, width}; }
  [[nodiscard]] Sizes slots() const { return {clouds, channels, cells, width}; }

  // Where an element of the updates goes, or -1.
  [[nodiscard]] std::int64_t target(const Sizes& index, std::int64_t element) const {
    const std::int64_t batch = element / width / points;
    const std::int64_t cell = index[batch / channels * points + element / width % points];
    return cell == cells ? -1 : (batch * cells + cell) * width + element % width;
  }
};

// Threads end within a cloud, an index has several blocks, and a cloud outgrows the cache.
constexpr Clouds kShapes[] = {{3, 5, 2'500, 40, 1}, {7, 1, 300, 500, 3},    {2, 9, 100, 20'000, 1},
                              {300, 2, 5, 4, 1},    {2, 15, 2'000, 777, 1}, {1, 8, 3'001, 300, 1}};

class BatchedIndex : public OnBackends<DType, Strategy> {
 protected:
  Tensor numbers(const Sizes& shape) {
    Tensor tensor(parameter<DType>(), shape);
    tensor.fill([&] { return random_.below(9) - 4; });
    return tensor;
  }

  // Some entries are one past the last cell.
  Sizes entries(const Clouds& shape) {
    return support::make_index(support::Law::skewed, shape.clouds * shape.points, shape.cells + 1,
                               random_());
  }

  Random random_{4};
};
INSTANTIATE_TEST_SUITE_P(All, BatchedIndex,
                         with_strategies<DType>(devices(), {Strategy::automatic, Strategy::direct},
                                                {DType::f64, DType::f32, DType::bf16, DType::i32}),
                         JoinedName());

TEST_P(BatchedIndex, ReducesEachCloudByItsOwnIndex) {
  for (const Clouds& shape : kShapes) {
    const Sizes index = entries(shape);
    const Tensor src = numbers(shape.updates());
    const Tensor out = numbers(shape.slots());
    Terms terms(out.size());
    for (std::int64_t i = 0; i < src.size(); ++i) {
      if (const std::int64_t at = shape.target(index, i); at >= 0)
        terms[at].push_back({src.value(i), 0});
    }
    for (const Reduce reduce : {Reduce::sum, Reduce::mean, Reduce::max, Reduce::assign}) {
      ScatterOptions options{2, Bounds::drop, false, parameter<Strategy>()};
      if (reduce == Reduce::max) options.fill = 1;
      if (reduce == Reduce::assign && shape.cells % 20 == 0) options.fill = 0;
      const DeviceTensor result(device(), out);
      ASSERT_TRUE(is_ok(settle(strew::scatter(
          context(), result.view(), view(on(index).data(), {shape.clouds, 1, shape.points}),
          DeviceTensor(device(), src).view(), reduce, options))));
      Tensor expected = out;
      reference_reduce(terms, reduce, options, expected);
      ASSERT_TRUE(same_result(result.to_host(), expected, out)) << shape.clouds << " clouds";
    }
  }
}

TEST_P(BatchedIndex, GathersEachCloudByItsOwnIndex) {
  for (const Clouds& shape : kShapes) {
    const Sizes index = entries(shape);
    const Tensor src = numbers(shape.slots());
    Tensor expected = numbers(shape.updates());
    const DeviceTensor result(device(), expected);
    ASSERT_TRUE(is_ok(settle(gather(context(), result.view(),
                                    view(on(index).data(), {shape.clouds, 1, shape.points}),
                                    DeviceTensor(device(), src).view(), {2, Bounds::drop}))));
    for (std::int64_t i = 0; i < expected.size(); ++i) {
      const std::int64_t at = shape.target(index, i);
      expected.set_bits(i, at < 0 ? 0 : src.bits(at));
    }
    ASSERT_EQ(result.to_host().storage(), expected.storage()) << shape.clouds << " clouds";
  }
}

TEST_P(BatchedIndex, ABadEntryIsReportedWhereTheBroadcastIndexHasIt) {
  // With one channel, only one element has the bad entry, so every device must name that one.
  const bool is_cpu = parameter<Backend>().kind == support::Device::Kind::cpu;
  const Clouds shape{4, is_cpu ? 3 : 1, 50, 6, 1};
  Sizes entries(shape.clouds * shape.points);
  entries[2 * shape.points + 7] = 9;
  const auto stored = on(entries);
  const ConstView index = view(stored.data(), {shape.clouds, 1, shape.points});
  const Tensor before[] = {numbers(shape.slots()), numbers(shape.updates())};
  const DeviceTensor slots(device(), before[0]);
  const DeviceTensor updates(device(), before[1]);
  const auto expect_error = [&](const Status& status) {
    EXPECT_TRUE(is_error(settle(status), Status::Code::out_of_range,
                         "[" + std::to_string(2 * shape.channels * shape.points + 7) + "]"));
  };
  ScatterOptions options{2, Bounds::error, false, parameter<Strategy>()};
  options.fill = 0;
  for (const Reduce reduce : {Reduce::sum, Reduce::mean})
    expect_error(strew::scatter(context(), slots.view(), index, updates.view(), reduce, options));
  expect_error(gather(context(), updates.view(), index, slots.view(), {2}));
  const DeviceTensor spare(device(), before[1]);
  expect_error(gather(context(), spare.view(), index, slots.view(),
                      {2, Bounds::error, /*out_is_new=*/true}));
  if (!is_cpu) return;
  EXPECT_EQ(slots.to_host().storage(), before[0].storage());
  EXPECT_EQ(updates.to_host().storage(), before[1].storage());
}

}  // namespace
}  // namespace strew::test
