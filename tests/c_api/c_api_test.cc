#include "strew/ops/c_api.h"

#include <gtest/gtest.h>

#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <list>
#include <string>
#include <utility>
#include <vector>

#include "strew/tests/support/backends.h"
#include "strew/tests/support/tensor.h"

namespace strew::test {
namespace {

// NOLINTBEGIN(misc-const-correctness, readability-suspicious-call-argument): outputs are const too.

using Values = std::vector<long double>;

class CApi : public OnBackends<> {
 protected:
  void SetUp() override {
    OnBackends::SetUp();
    if (IsSkipped()) return;
    const bool is_hip = device().is_gpu() && Context::hip().status().ok();
    options.size = sizeof options;
    options.device_type = device().is_cpu() ? kDLCPU : (is_hip ? kDLROCM : kDLCUDA);
    ASSERT_EQ(strew_context_create(&options, &handle), STREW_OK) << strew_last_error();
  }
  void TearDown() override { strew_context_destroy(handle); }

  struct Held {
    DLTensor tensor;
    Sizes shape;
    DeviceTensor memory;
  };

  DLTensor* make(DType dtype, const Values& values, const Sizes& shape = {}) {
    const NumberFormat& format = format_of(dtype);
    Held& held = held_.emplace_back(
        Held{{nullptr, {kDLCPU, 0}, 0, {}, nullptr, nullptr, 0},
             shape.empty() ? Sizes{static_cast<std::int64_t>(values.size())} : shape,
             {device(), Tensor::of(dtype, values)}});
    const std::uint8_t code =
        format.is_float() ? kDLFloat : (dtype == DType::u8 ? kDLUInt : kDLInt);
    held.tensor = {static_cast<char*>(held.memory.view().data) - 16,
                   {static_cast<DLDeviceType>(options.device_type), 0},
                   static_cast<int>(held.shape.size()),
                   {code, static_cast<std::uint8_t>(8 * format.bytes), 1},
                   held.shape.data(),
                   nullptr,
                   16};
    return &held.tensor;
  }
  DLTensor* floats(const Values& values, const Sizes& shape = {}) {
    return make(DType::f32, values, shape);
  }
  DLTensor* longs(const Values& values, const Sizes& shape = {}) {
    return make(DType::i64, values, shape);
  }
  strew_index index(const Values& values) { return {STREW_INDEX_TENSOR, longs(values), 0, 0}; }

  Values after(strew_status status, const DLTensor* tensor) const {
    EXPECT_EQ(status, STREW_OK) << strew_last_error();
    EXPECT_EQ(strew_check(handle), STREW_OK) << strew_last_error();
    for (const Held& held : held_) {
      if (&held.tensor == tensor) return held.memory.to_host().values();
    }
    return {};
  }

  static testing::AssertionResult fails(strew_status status, strew_status code,
                                        const std::string& part) {
    return is_error({static_cast<Status::Code>(status), strew_last_error()},
                    static_cast<Status::Code>(code), part);
  }

  template <class Options>
  static Options defaults() {
    Options made{};
    made.size = sizeof made;
    return made;
  }

  strew_context_options options{};
  strew_context* handle = nullptr;

 private:
  std::list<Held> held_;
};
INSTANTIATE_TEST_SUITE_P(All, CApi,
                         testing::Combine(testing::Values(devices().front(), gpu_backend())),
                         JoinedName());

TEST_P(CApi, AContextThatAssertsTakesGoodData) {
  strew_context_destroy(std::exchange(handle, nullptr));
  options.asserts = 1;
  ASSERT_EQ(strew_context_create(&options, &handle), STREW_OK) << strew_last_error();
  auto* const out = floats({9, 9});
  EXPECT_EQ(after(strew_scatter(handle, out, index({1, 1}), floats({1, 2}), nullptr), out),
            (Values{9, 12}));
}

TEST_P(CApi, ScatterOptions) {
  auto* const out = floats({9, 9, 9});
  EXPECT_EQ(after(strew_scatter(handle, out, index({1, 1}), floats({1, 2}), nullptr), out),
            (Values{9, 12, 9}));
  auto given = defaults<strew_scatter_options>();
  std::int32_t chosen = 0;
  given.reduce = STREW_MAX;
  given.bounds = STREW_BOUNDS_WRAP;
  given.strategy = STREW_GROUPED;
  given.skip_nan = 1;
  given.fill = STREW_FILL_REAL;
  given.fill_real = 0.5;
  given.positions = longs({0, 0, 0});
  given.chosen = &chosen;
  EXPECT_EQ(after(strew_scatter(handle, out, index({-1, 2, 0}), floats({NAN, -2, 4}), &given), out),
            (Values{4, 0.5, -2}));
  EXPECT_EQ(after(STREW_OK, given.positions), (Values{2, -1, 1}));
  EXPECT_EQ(chosen, STREW_GROUPED);
}

TEST_P(CApi, StridesAndIndexForms) {
  auto* const out = floats({0, 0, 0, 0}, {2, 2});
  std::int64_t strides[] = {1, 2};
  out->strides = strides;
  EXPECT_EQ(after(strew_scatter(handle, out, {STREW_INDEX_COORDINATES, longs({0, 1}, {1, 2}), 0, 0},
                                floats({5}), nullptr),
                  out),
            (Values{0, 0, 5, 0}));
  auto* const sums = floats({0, 0});
  EXPECT_EQ(after(strew_scatter(handle, sums, {STREW_INDEX_OFFSETS, longs({0, 2, 3}), 0, 0},
                                floats({1, 2, 4}), nullptr),
                  sums),
            (Values{3, 4}));
}

TEST_P(CApi, PlansAndFusedOps) {
  const strew_index plan{STREW_INDEX_PLAN, make(DType::u8, Values(strew_plan_bytes(3, 2))), 3, 2};
  ASSERT_EQ(strew_plan_build(handle, plan.tensor, longs({1, 0, 1}), 2, STREW_BOUNDS_ERROR),
            STREW_OK)
      << strew_last_error();
  auto* const out = floats({0, 0});
  auto* const updates = floats({0, 0, 0});
  EXPECT_EQ(after(strew_gather_scatter(handle, out, plan, floats({1, 10}),
                                       {STREW_INDEX_TENSOR, longs({0, 1, 1}), 0, 0},
                                       floats({2, 3, 4}), nullptr),
                  out),
            (Values{30, 42}));
  EXPECT_EQ(after(strew_gather(handle, updates, plan, out, nullptr), updates),
            (Values{42, 30, 42}));
  EXPECT_EQ(
      after(strew_scatter_softmax(handle, updates, plan, floats({3, 8, 3}), 2, nullptr), updates),
      (Values{0.5, 1, 0.5}));
  ASSERT_EQ(strew_plan_from_offsets(handle, plan.tensor, longs({0, 1, 3}), 3), STREW_OK);
  EXPECT_EQ(
      after(strew_scatter_logsumexp(handle, out, plan, floats({3, 8, -HUGE_VALL}), nullptr), out),
      (Values{3, 8}));
  auto given = defaults<strew_statistic_options>();
  given.correction = 0.5;
  EXPECT_EQ(after(strew_scatter_var(handle, out, plan, floats({3, 1, 4}), &given), out),
            (Values{0, 3}));
}

TEST_P(CApi, APlansStorageIsChecked) {
  const auto is_refused = [&](const DLTensor* storage, std::int64_t updates, std::int64_t slots) {
    auto given = defaults<strew_scatter_options>();
    given.strategy = STREW_SEGMENTED;
    const strew_status status =
        strew_scatter(handle, floats(Values(slots)), {STREW_INDEX_PLAN, storage, updates, slots},
                      floats(Values(updates)), &given);
    return fails(status != STREW_OK ? status : strew_check(handle), STREW_INVALID_ARGUMENT,
                 "holds no plan of those sizes");
  };
  auto* const storage = make(DType::u8, Values(strew_plan_bytes(3, 900), 0x7F));
  EXPECT_TRUE(is_refused(storage, 3, 900));
  ASSERT_EQ(strew_plan_build(handle, storage, longs({899, 0, 1}), 900, STREW_BOUNDS_ERROR),
            STREW_OK);
  EXPECT_TRUE(is_refused(storage, 3, 2));
  EXPECT_TRUE(is_refused(storage, 2, 900));
  if (!device().is_cpu()) return;
  EXPECT_EQ(strew_plan_build(handle, storage, longs({900, 0, 1}), 900, STREW_BOUNDS_ERROR),
            STREW_OUT_OF_RANGE);
  EXPECT_TRUE(is_refused(storage, 3, 900));
}

TEST_P(CApi, ExactAndPartialSums) {
  auto* const terms = floats({0x1p24, 1, 0x1p-60});
  const strew_index slots = index({0, 0, 0});
  const Values expected = {0x1p24 + 2};
  auto* out = floats({0});
  auto scatter_options = defaults<strew_scatter_options>();
  scatter_options.exact = 1;
  scatter_options.fallbacks = longs({5});
  EXPECT_EQ(after(strew_scatter(handle, out, slots, terms, &scatter_options), out), expected);
  EXPECT_EQ(after(STREW_OK, scatter_options.fallbacks), Values{5});
  auto histogram_options = defaults<strew_histogram_options>();
  histogram_options.weights = terms;
  histogram_options.exact = 1;
  out = floats({0});
  EXPECT_EQ(after(strew_bincount(handle, out, slots.tensor, &histogram_options), out), expected);
  out = floats({0});
  EXPECT_EQ(
      after(strew_histogram(handle, out, slots.tensor, {nullptr, 0, 1}, &histogram_options), out),
      expected);

  const std::int32_t words = strew_partial_words(terms->dtype);
  EXPECT_EQ(strew_partial_words(slots.tensor->dtype), 0);
  auto* const shard = longs(Values(words), {1, words});
  auto* const total = longs(Values(words), {1, words});
  ASSERT_EQ(strew_partial_add(handle, shard, slots, terms, nullptr), STREW_OK);
  ASSERT_EQ(strew_partial_add(handle, total, index({0}), floats({0}), nullptr), STREW_OK);
  ASSERT_EQ(strew_partial_merge(handle, total, shard, terms->dtype), STREW_OK);
  auto round_options = defaults<strew_partial_round_options>();
  round_options.reduce = STREW_MEAN;
  EXPECT_EQ(after(strew_partial_round(handle, out, total, terms->dtype, &round_options), out),
            Values{expected[0] / 4});
}

TEST_P(CApi, ReductionsByKey) {
  auto* const keys = longs({70, -5, 70});
  const strew_distinct_keys distinct{longs({1, 1, 1}), longs({0})};
  auto* const ranks = make(DType::i32, {0, 0, 0});
  auto given = defaults<strew_unique_options>();
  given.waits = 1;
  EXPECT_EQ(after(strew_unique(handle, distinct, ranks, keys, &given), ranks), (Values{1, 0, 1}));
  EXPECT_EQ(after(STREW_OK, distinct.keys), (Values{-5, 70, 1}));
  EXPECT_EQ(after(STREW_OK, distinct.count), Values{2});

  auto* const out = floats({9, 9, 9});
  auto mean = defaults<strew_scatter_options>();
  mean.reduce = STREW_MEAN;
  EXPECT_EQ(after(strew_scatter_unique(handle, out, distinct, keys, floats({1, 2, 4}), &mean), out),
            (Values{2, 2.5, 0}));
  EXPECT_TRUE(fails(strew_unique(handle, {distinct.keys, nullptr}, ranks, keys, nullptr),
                    STREW_INVALID_ARGUMENT, "count"));
}

TEST_P(CApi, Histograms) {
  auto* const samples = floats({0, 1, 1, 4});
  auto* const edges = floats({0, 0, 0});
  auto* const counts = longs({0, 0});
  EXPECT_EQ(after(strew_histogram_edges(handle, edges, nullptr, 2, 4), edges), (Values{2, 3, 4}));
  EXPECT_EQ(after(strew_histogram_edges(handle, edges, samples, 0, 0), edges), (Values{0, 2, 4}));
  const strew_bins bins[] = {{edges, 0, 0}, {nullptr, 0, 4}};
  EXPECT_EQ(after(strew_histogram(handle, counts, samples, bins[0], nullptr), counts),
            (Values{3, 1}));
  auto* const density = make(DType::f64, {0, 0});
  EXPECT_EQ(
      after(strew_histogram_density(handle, density, counts, bins, 1, samples->dtype), density),
      (Values{0.375, 0.125}));
  auto* const grid = longs({0, 0, 0, 0}, {2, 2});
  EXPECT_EQ(after(strew_histogramdd(handle, grid, floats({0, 3}, {1, 2}), bins, 2, nullptr), grid),
            (Values{0, 1, 0, 0}));
  const DLTensor* const columns[] = {floats({3}), longs({1})};
  EXPECT_EQ(after(strew_histogramdd_columns(handle, grid, columns, bins, 2, nullptr), grid),
            (Values{0, 1, 1, 0}));
  EXPECT_EQ(strew_histogramdd_columns(handle, grid, nullptr, bins, 2, nullptr),
            STREW_INVALID_ARGUMENT);
  auto given = defaults<strew_histogram_options>();
  given.weights = longs({5, 7});
  EXPECT_EQ(after(strew_bincount(handle, counts, longs({1, 1}), &given), counts), (Values{3, 13}));
}

TEST_P(CApi, TheDtypesOfARange) {
  constexpr DLDataType kF64{kDLFloat, 64, 1};
  auto* const one = floats({1});
  auto* const counts = longs({0});
  const strew_bins bins{nullptr, 1 + 1e-9, 2};
  strew_range_dtypes dtypes{kF64, {}};
  auto given = defaults<strew_histogram_options>();
  given.range_dtypes = &dtypes;
  EXPECT_EQ(after(strew_histogram(handle, counts, one, bins, &given), counts), Values{0});
  dtypes.edges = one->dtype;
  EXPECT_EQ(after(strew_histogram(handle, counts, one, bins, &given), counts), Values{1});
  // The options of an earlier version end before these.
  given.size = offsetof(strew_histogram_options, range_dtypes);
  dtypes.edges = kF64;
  EXPECT_EQ(after(strew_histogram(handle, counts, one, bins, &given), counts), Values{2});

  auto* const edges = make(DType::f64, {0, 0});
  EXPECT_EQ(after(strew_histogram_range_edges(handle, edges, 0, 0.1, one->dtype), edges),
            (Values{0, 0.1F}));
  auto* const narrow = make(DType::i32, {0});
  EXPECT_EQ(after(strew_narrow_counts(handle, narrow, counts), narrow), Values{2});
}

TEST_P(CApi, Fetches) {
  auto* const array = longs({6, -7});
  auto* const before = longs({0, 0});
  auto given = defaults<strew_fetch_options>();
  given.op = STREW_FETCH_DIV;
  EXPECT_EQ(after(strew_fetch(handle, before, array, longs({1, 0}, {2, 1}), longs({2, 3}), &given),
                  before),
            (Values{-7, 6}));
  EXPECT_EQ(after(STREW_OK, array), (Values{2, -4}));
}

TEST_P(CApi, OptionsOfOtherVersions) {
  auto* const out = floats({1});
  struct {
    strew_scatter_options known;
    std::int64_t added;
  } given{};
  given.known.reduce = STREW_MUL;
  given.known.bounds = 99;
  const auto with_size = [&](std::size_t size) {
    given.known.size = size;
    return strew_scatter(handle, out, index({0}), floats({3}), &given.known);
  };
  EXPECT_EQ(after(with_size(offsetof(strew_scatter_options, bounds)), out), Values{3});
  given.known.bounds = 0;
  EXPECT_EQ(after(with_size(sizeof given), out), Values{9});
  given.added = 1;
  EXPECT_TRUE(fails(with_size(sizeof given), STREW_INVALID_ARGUMENT,
                    "this version of Strew does not have"));
  EXPECT_TRUE(fails(with_size(0), STREW_INVALID_ARGUMENT, "options.size is 0"));
}

TEST_P(CApi, ErrorsHaveText) {
  const auto add_to = [&](const DLTensor* out) {
    return strew_scatter(handle, out, index({1}), floats({3}), nullptr);
  };
  const strew_status status = add_to(floats({0}));
  EXPECT_TRUE(fails(status != STREW_OK ? status : strew_check(handle), STREW_OUT_OF_RANGE,
                    "index[0] is 1"));
  EXPECT_TRUE(fails(add_to(nullptr), STREW_INVALID_ARGUMENT, "scatter: out is null"));
  EXPECT_TRUE(fails(strew_check(nullptr), STREW_INVALID_ARGUMENT, "the context is null"));
  auto* const out = floats({0, 0});
  if (device().is_gpu()) {
    out->device.device_id = 99;
    EXPECT_TRUE(fails(add_to(out), STREW_INVALID_ARGUMENT, "device 99, but the call is on"));
    out->device.device_id = 0;
  }
  out->dtype.lanes = 4;
  EXPECT_TRUE(fails(add_to(out), STREW_INVALID_ARGUMENT, "a dtype that Strew lacks"));
  out->device.device_type = kDLMetal;
  EXPECT_TRUE(fails(add_to(out), STREW_INVALID_ARGUMENT, "DLPack device type 8"));
  out->ndim = 9;
  EXPECT_TRUE(fails(add_to(out), STREW_INVALID_ARGUMENT, "rank 9"));
  auto given = defaults<strew_scatter_options>();
  given.reduce = 256;
  EXPECT_TRUE(fails(strew_scatter(handle, floats({0}), index({0}), floats({3}), &given),
                    STREW_INVALID_ARGUMENT, "unknown reduction 256"));
}

TEST(CApiResources, TheCallersAllocatorAndThreadsAreUsed) {
  struct Uses {
    int blocks = 0;
    int releases = 0;
    int tasks = 0;
  } uses;
  strew_context_options options{};
  options.size = sizeof options;
  options.allocator = options.pool = &uses;
  options.allocate = [](void* state, std::size_t bytes) {
    ++static_cast<Uses*>(state)->blocks;
    return std::aligned_alloc(256, bytes);
  };
  strew_context* context = nullptr;
  EXPECT_EQ(strew_context_create(&options, &context), STREW_INVALID_ARGUMENT);
  options.deallocate = [](void* state, void* block, std::size_t /*bytes*/) {
    ++static_cast<Uses*>(state)->releases;
    std::free(block);
  };
  options.threads = 3;
  options.run = [](void* state, std::int32_t count, void (*task)(void*, std::int32_t), void* data) {
    for (std::int32_t i = 0; i < count; ++i) task(data, i);
    static_cast<Uses*>(state)->tasks += count;
  };
  ASSERT_EQ(strew_context_create(&options, &context), STREW_OK);

  Sizes index(1'000'000, 1);
  Sizes counts(2);
  std::int64_t sizes[] = {2, 1'000'000};
  const DLTensor out{counts.data(), {kDLCPU, 0}, 1, {kDLInt, 64, 1}, sizes, nullptr, 0};
  const DLTensor entries{index.data(), {kDLCPU, 0}, 1, {kDLInt, 64, 1}, sizes + 1, nullptr, 0};
  EXPECT_EQ(strew_bincount(context, &out, &entries, nullptr), STREW_OK);
  strew_context_destroy(context);
  EXPECT_EQ(counts, (Sizes{0, 1'000'000}));
  EXPECT_EQ((Sizes{uses.blocks, uses.releases, uses.tasks}), (Sizes{1, 1, 3}));
}

// NOLINTEND(misc-const-correctness, readability-suspicious-call-argument)

}  // namespace
}  // namespace strew::test
