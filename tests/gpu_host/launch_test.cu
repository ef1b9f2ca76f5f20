// Whatever fits a card's memory is launched within that card's limits.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <string>
#include <utility>

#include "strew/bench/support/gpu.h"
#include "strew/tests/gpu_host/fake_runtime.h"
#include "strew/tests/support/backends.h"
#include "strew/tests/support/random.h"

namespace strew::test {
namespace {

constexpr char kTooManyThreads[] = "more threads than the GPU can launch";

View made_up(fake::Runtime& runtime, DType dtype, std::initializer_list<std::int64_t> shape) {
  View tensor;
  tensor.dtype = dtype;
  tensor.rank = static_cast<int>(shape.size());
  std::copy(shape.begin(), shape.end(), tensor.shape.begin());
  tensor.set_packed_strides();
  tensor.data = runtime.address_for(tensor.shape[0] * tensor.strides[0] * size_of(dtype));
  return tensor;
}

class FakeGpuLaunches : public testing::TestWithParam<fake::Card> {
 protected:
  static constexpr int kShapes = 4000;

  // Draws the next shape.
  void draw() {
    dtype = random.among({DType::f64, DType::f32, DType::bf16, DType::f8e4m3});
    strategy = random.one_in(2)
                   ? Strategy::automatic
                   : random.among({Strategy::direct, Strategy::privatized, Strategy::segmented,
                                   Strategy::grouped, Strategy::partitioned});
    const double memory = std::ldexp(GetParam().memory_gib, 30);
    do {
      batches = random.one_in(4) ? up_to_bits(26) : 1;
      width = random.one_in(3) ? 1 : up_to_bits(random.one_in(8) ? 35 : 13);
      updates = up_to_bits(31);
      slots = up_to_bits(31);
    } while (elements() * static_cast<double>(size_of(dtype)) > memory);
  }

  [[nodiscard]] double elements() const {
    return static_cast<double>(batches) * static_cast<double>(width) *
           static_cast<double>(updates + slots);
  }

  View tensor(DType type, std::initializer_list<std::int64_t> shape) {
    return made_up(runtime, type, shape);
  }

  View rows(std::int64_t count) {
    View rows = tensor(dtype, {batches, count, width});
    if (random.one_in(8)) rows.strides = {count * width, 1, count};
    return rows;
  }

  // A forced strategy may not apply, and HIP counts threads in 32 bits. A refusal launches nothing.
  void expect_launched(const char* op, const Status& status, bool too_large = false) {
    const std::int64_t launches =
        runtime.launches - std::exchange(earlier_launches, runtime.launches);
    EXPECT_TRUE(status.ok() || launches == 0) << op << ": " << status.message();
    const auto says = [&](const char* part) {
      return status.code() == Status::Code::unimplemented &&
             status.message().find(part) != std::string::npos;
    };
    if (strategy != Strategy::automatic && says(" strategy does not apply to ")) return;
    if (too_large && says("a problem this large")) return;
    if (fake::kIsHip && elements() >= 0x1p32 && says(kTooManyThreads)) return;
    EXPECT_TRUE(is_ok(status)) << op << ", " << strategy << ": " << batches << " x " << updates
                               << " x " << width << " " << dtype << " into " << slots;
  }

  // By the manual's limits for the strategies that keep tables in shared memory.
  [[nodiscard]] bool is_too_large(std::int64_t elements_in_slot, bool exact) const {
    if (strategy == Strategy::partitioned && slots > 1 << 28) return true;
    return (strategy == Strategy::partitioned || strategy == Strategy::privatized) &&
           slots * elements_in_slot >= std::int64_t{1} << (exact ? 25 : 31);
  }

  void TearDown() override { EXPECT_GT(runtime.launches, kShapes); }

  std::int64_t up_to_bits(int most) {
    return 1 + random.below(std::int64_t{1} << random.below(most + 1));
  }

  fake::Runtime& runtime = fake::plug_in(GetParam());
  Context context = support::gpu_context_on(nullptr);
  Random random{2026};
  std::int64_t earlier_launches = 0;
  DType dtype{};
  Strategy strategy{};
  std::int64_t batches = 0;
  std::int64_t updates = 0;
  std::int64_t slots = 0;
  std::int64_t width = 0;
};
INSTANTIATE_TEST_SUITE_P(, FakeGpuLaunches, testing::ValuesIn(fake::cards()),
                         testing::PrintToStringParamName());

TEST_P(FakeGpuLaunches, Scatters) {
  for (int shape = 0; shape < kShapes; ++shape) {
    draw();
    ScatterOptions options{1, Bounds::error, random.one_in(4), strategy};
    const Reduce reduce = random.among({Reduce::sum, Reduce::mean, Reduce::max, Reduce::assign});
    if (reduce == Reduce::sum || reduce == Reduce::mean) options.exact = random.one_in(3);
    if (reduce == Reduce::max && random.one_in(2))
      options.positions = tensor(DType::i64, {batches, slots, width});
    if (random.one_in(3)) options.fill = 0;
    const View src = rows(updates);
    const View out = rows(slots);
    expect_launched("scatter",
                    scatter(context, out, tensor(DType::i32, {updates}), src, reduce, options),
                    is_too_large(batches * width, options.exact));
  }
}

TEST_P(FakeGpuLaunches, Histograms) {
  for (int shape = 0; shape < kShapes; ++shape) {
    draw();
    HistogramOptions options{strategy};
    const bool is_weighted = random.one_in(2);
    if (is_weighted) options.weights = tensor(dtype, {updates});
    options.exact = is_weighted && random.one_in(2);

    expect_launched("histogram",
                    histogram(context, tensor(is_weighted ? dtype : DType::i64, {slots}),
                              tensor(DType::f64, {updates}), {0, 1}, options),
                    is_too_large(1, options.exact));
  }
}

TEST_P(FakeGpuLaunches, PlansAndFusedOps) {
  for (int shape = 0; shape < kShapes; ++shape) {
    draw();
    strategy = Strategy::automatic;
    const View index = tensor(DType::i64, {updates});
    const Plan plan(context, index, slots);
    expect_launched("Plan", plan.status());
    expect_launched("planned", scatter_add(context, rows(slots), plan, rows(updates), {1}));
    expect_launched("gather", gather(context, rows(updates), index, rows(slots), {1}));
    expect_launched("softmax",
                    scatter_softmax(context, rows(updates), index, rows(updates), slots, {1}));
    expect_launched("variance", scatter_var(context, rows(slots), plan, rows(updates), {1}));
    expect_launched("messages", gather_scatter(context, tensor(dtype, {slots, width}), index,
                                               tensor(dtype, {updates, width}), {index}));
  }
}

// Cut to 32 bits, the count of blocks would be one that the runtime takes.
TEST(FakeGpu, RefusesMoreThreadsThanAGridHoldsBeforeItFillsTheOutput) {
  fake::Runtime& runtime = fake::plug_in(fake::cards().back());
  constexpr std::int64_t kWidth = (std::int64_t{1} << 44) + (1 << 20);
  ScatterOptions options;
  options.fill = 0;
  const Status status = scatter_add(
      support::gpu_context_on(nullptr), made_up(runtime, DType::f32, {1, kWidth}),
      made_up(runtime, DType::i32, {1}), made_up(runtime, DType::f32, {1, kWidth}), options);
  EXPECT_TRUE(is_error(status, Status::Code::unimplemented, kTooManyThreads));
  EXPECT_EQ(runtime.launches, 0);
}

}  // namespace
}  // namespace strew::test
