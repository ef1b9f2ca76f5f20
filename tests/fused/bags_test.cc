// gather_scatter in each form that has a kernel with an epilogue: a fan-in, offsets, and an index
// that is short or long, with weights and the scales of quantised rows.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <optional>
#include <vector>

#include "strew/tests/support/hard_terms.h"
#include "strew/tests/support/reference_reduction.h"
#include "strew/tests/support/scatter_fixture.h"

namespace strew::test {
namespace {

enum class Form : std::uint8_t { fan_in, offsets, index };

// Which slot each message goes to, in one of the three forms.
struct Bags {
  Form form;
  std::int64_t slots;
  std::int64_t fan_in = 0;
  Sizes entries = {};  // The offsets or the index.
  Sizes slot_of = {};  // It is -1 for a message that goes nowhere.

  [[nodiscard]] std::int64_t updates() const { return static_cast<std::int64_t>(slot_of.size()); }

  [[nodiscard]] Index index(const ConstView& given) const {
    if (form == Form::fan_in) return Index::fan_in(fan_in);
    return form == Form::offsets ? Index::offsets(given) : Index(given);
  }
};

// Unless it has a fan-in, one slot is hot, many are empty, and some messages are dropped.
Bags random_bags(Random& random, Form form, std::int64_t slots, std::int64_t each) {
  Bags bags{form, slots, each};
  const std::int64_t hot = random.below(slots);
  for (std::int64_t e = 0; e < slots * each; ++e) {
    const std::int64_t drawn = random.one_in(3) ? hot : random.below(slots + 1) / 2 * 2 - 1;
    bags.slot_of.push_back(form == Form::fan_in ? e / each : drawn);
  }
  if (form == Form::index) bags.entries = bags.slot_of;
  if (form != Form::offsets) return bags;
  std::sort(bags.slot_of.begin(), bags.slot_of.end());
  for (std::int64_t slot = 0; slot <= slots; ++slot) {
    bags.entries.push_back(std::lower_bound(bags.slot_of.begin(), bags.slot_of.end(), slot) -
                           bags.slot_of.begin());
  }
  return bags;
}

class Bagging : public OnBackends<DType> {
 protected:
  [[nodiscard]] DType dtype() const { return parameter<DType>(); }

  // Their products and sums are exact in f32, in any order.
  Tensor numbers(DType of, const Sizes& shape) {
    Tensor tensor(of, shape, {}, random.one_in(5) ? 1 : 0);
    tensor.fill([&] { return random.among({-4, -3, -2, -1, 1, 2, 3, 4}); });
    return tensor;
  }
  Tensor powers_of_two(const Sizes& shape) {
    Tensor tensor(DType::f32, shape);
    tensor.fill([&] { return random.among({-1.0, 0.5, 1.0, 2.0}); });
    return tensor;
  }

  DType out_dtype() {
    if (dtype() == DType::f64 || random.one_in(2)) return dtype();
    return size_of(dtype()) == 1 ? random.among({DType::bf16, DType::f16, DType::f32}) : DType::f32;
  }

  ScatterOptions any_options() {
    ScatterOptions options{1, Bounds::drop};
    options.exact = random.one_in(3);
    options.include_self = !random.one_in(3);
    if (random.one_in(2)) options.fill = random.among({0, 3});
    return options;
  }

  void check(const Bags& bags, std::int64_t width, Reduce reduce) {
    const std::int64_t batches = random.one_in(5) ? 2 : 1;
    const bool are_stored = bags.form == Form::offsets && random.one_in(2);
    const std::int64_t sources = are_stored ? bags.updates() : 1 + random.below(3 * bags.slots);
    const std::int64_t parts = width % 4 == 0 ? random.among({1, 2, 4}) : 1;
    const auto heads = are_stored ? 0 : random.among<std::int64_t>({0, 1, parts});
    const auto blocks = are_stored ? 0 : random.among<std::int64_t>({0, 0, 1, parts});
    const bool lacks_sources = random.one_in(2);
    Sizes rows(bags.updates());
    for (std::int64_t& row : rows)
      row = lacks_sources && random.one_in(9) ? -1 : random.below(sources);
    if (are_stored) std::iota(rows.begin(), rows.end(), 0);
    const std::int64_t split = std::max<std::int64_t>(heads, 1);
    const Tensor src = numbers(dtype(), {batches, sources, split, width / split});
    const Tensor out = numbers(out_dtype(), {batches, bags.slots, split, width / split});
    const Tensor weights = powers_of_two({bags.updates(), split});
    const Tensor scales = powers_of_two({sources, std::max<std::int64_t>(blocks, 1)});
    const ScatterOptions options = any_options();
    SCOPED_TRACE(testing::Message()
                 << "form " << static_cast<int>(bags.form) << ", " << bags.updates() << " x "
                 << width << " into " << bags.slots << ' ' << out.dtype() << ", reduce "
                 << static_cast<int>(reduce) << ", heads " << heads << ", blocks " << blocks
                 << ", exact " << options.exact);

    Terms terms(out.size());
    for (std::int64_t i = 0; i < batches * bags.updates() * width; ++i) {
      const std::int64_t batch = i / width / bags.updates();
      const std::int64_t e = i / width % bags.updates();
      const std::int64_t column = i % width;
      if (bags.slot_of[e] < 0 || rows[e] < 0) continue;
      long double term = src.value((batch * sources + rows[e]) * width + column);
      if (heads != 0) term *= weights.value(e * heads + column * heads / width);
      if (blocks != 0) term *= scales.value(rows[e] * blocks + column * blocks / width);
      terms[(batch * bags.slots + bags.slot_of[e]) * width + column].push_back({term, e});
    }
    const DType index_dtype = random.among({DType::i32, DType::i64});
    const DeviceTensor on[] = {{device(), out},
                               {device(), src},
                               {device(), Tensor::index(bags.entries, index_dtype)},
                               {device(), Tensor::index(rows, index_dtype)},
                               {device(), weights},
                               {device(), scales}};
    Messages messages = are_stored ? Messages{} : Messages{on[3].view()};
    if (heads != 0) messages.weights = on[4].view();
    if (blocks != 0) messages.scales = on[5].view();
    ASSERT_TRUE(is_ok(settle(gather_scatter(context(), on[0].view(), bags.index(on[2].view()),
                                            on[1].view(), messages, reduce, options))));
    Tensor expected = out;
    reference_reduce(terms, reduce, options, expected);
    ASSERT_TRUE(same_result(on[0].to_host(), expected, out));
  }

  Random random{20};
};
INSTANTIATE_TEST_SUITE_P(All, Bagging,
                         testing::Combine(testing::ValuesIn(with_fused_ops()),
                                          testing::Values(DType::f64, DType::f32, DType::bf16,
                                                          DType::f8e4m3)),
                         JoinedName());

constexpr Reduce kReduces[] = {Reduce::sum, Reduce::mean, Reduce::min, Reduce::max};

TEST_P(Bagging, FewMessages) {
  for (int trial = 0; trial < 60 && !HasFailure(); ++trial) {
    const Bags bags =
        random_bags(random, static_cast<Form>(trial % 3), random.among<std::int64_t>({1, 7, 70}),
                    random.among<std::int64_t>({1, 3, 8, 19}));
    check(bags, random.among<std::int64_t>({1, 3, 8, 32, 72, 160}), kReduces[trial % 4]);
  }
}

// They are too many for one kernel to scan, and a hot slot crosses blocks and tasks.
TEST_P(Bagging, ManyMessages) {
  for (int trial = 0; trial < 12 && !HasFailure(); ++trial) {
    const auto each = random.among<std::int64_t>({2, 9, 700});
    const Bags bags = random_bags(random, static_cast<Form>(trial % 3), 17'000 / each, each);
    check(bags, random.among<std::int64_t>({1, 8, 9, 32}), kReduces[trial % 4]);
  }
}

// A GPU shares a long bag in a block, and cuts a longer one into chunks. These begin and end on
// the bounds of chunks, beside them, and between them.
TEST_P(Bagging, OffsetsOfEveryLength) {
  for (int trial = 0; trial < 16 && !HasFailure(); ++trial) {
    Bags bags{Form::offsets, 700};
    bags.slot_of.resize(random.among<std::int64_t>({0, 5, 1'024}), -1);
    for (std::int64_t slot = 0; slot < bags.slots; ++slot) {
      bags.entries.push_back(bags.updates());
      const auto length = slot < 2 || random.one_in(100)
                              ? random.among<std::int64_t>({65, 511, 512, 1'024, 2'048, 4'100})
                              : random.below(4);
      bags.slot_of.resize(bags.updates() + length, slot);
    }
    bags.entries.push_back(bags.updates());
    bags.slot_of.resize(bags.updates() + random.among<std::int64_t>({0, 700}), -1);
    check(bags, random.among<std::int64_t>({17, 32, 64, 136}), kReduces[trial % 4]);
  }
}

TEST_P(Bagging, ExactSumsAndMeansOfHardTerms) {
  constexpr std::int64_t kWidth = 32;
  for (const std::int64_t each : {5, 90, 2'000}) {
    Tensor src(dtype(), {kHardships * each, kWidth});
    Terms terms(kHardships * kWidth);
    for (std::int64_t i = 0; i < kHardships * kWidth; ++i) {
      const auto bits = hard_terms(random, src.format(), static_cast<Hardship>(i / kWidth), each);
      for (std::int64_t k = 0; k < each; ++k) {
        const std::int64_t element = (i / kWidth * each + k) * kWidth + i % kWidth;
        src.set_bits(element, k < static_cast<std::int64_t>(bits.size()) ? bits[k] : 0);
        terms[i].push_back({src.value(element), k});
      }
    }
    Sizes slots(kHardships * each);
    for (std::int64_t e = 0; e < kHardships * each; ++e) slots[e] = e / each;
    const auto listed = on(slots);
    // The empty bags make the others seem short, so that a GPU gives them to owners.
    Sizes starts(kHardships * each / 4, kHardships * each);
    for (std::int64_t slot = 0; slot < kHardships; ++slot) starts[slot] = slot * each;
    const auto offsets = on(starts);
    const DeviceTensor values(device(), src);
    for (int trial = 0; trial < 12; ++trial) {
      ScatterOptions options;
      options.exact = true;
      if (trial % 2 == 0) options.fill = 0;
      const Reduce reduce = kReduces[trial / 2 % 2];
      const std::int64_t rows =
          trial < 8 ? kHardships : static_cast<std::int64_t>(starts.size()) - 1;
      terms.resize(rows * kWidth);
      const Tensor out = numbers(out_dtype(), {rows, kWidth});
      const DeviceTensor result(device(), out);
      const Index index =
          trial < 4 ? Index::fan_in(each) : (trial < 8 ? Index(listed) : Index::offsets(offsets));
      ASSERT_TRUE(is_ok(settle(
          gather_scatter(context(), result.view(), index, values.view(), {}, reduce, options))));
      Tensor expected = out;
      reference_reduce(terms, reduce, options, expected);
      ASSERT_EQ(result.to_host().storage(), expected.storage())
          << each << " terms, trial " << trial;
    }
  }
}

TEST_P(Bagging, BothGradientsOfAWeightedSum) {
  for (int trial = 0; trial < 24; ++trial) {
    const bool is_large = trial % 4 == 0;
    const Bags bags = random_bags(random, trial % 2 == 0 ? Form::index : Form::fan_in,
                                  is_large ? 1'500 : 40, random.among<std::int64_t>({1, 4}));
    const auto heads = random.among<std::int64_t>({1, 1, 3});
    const auto head_width = random.among<std::int64_t>({1, 5, 8, 16, 40, is_large ? 32 : 320});
    const std::int64_t width = heads * head_width;
    const bool gathers = trial % 3 != 0;
    const std::int64_t sources = gathers ? 1 + random.below(bags.updates()) : bags.updates();
    Sizes rows(bags.updates());
    std::iota(rows.begin(), rows.end(), 0);
    if (gathers) {
      for (std::int64_t& row : rows) row = random.one_in(4) ? 0 : random.below(sources + 1) - 1;
    }
    const Tensor src = numbers(dtype(), {sources, heads, head_width});
    const Tensor gradient = numbers(dtype(), {bags.slots, heads, head_width});
    const Tensor weights = powers_of_two({bags.updates(), heads});
    Terms by_source(src.size());
    Terms by_update(weights.size());
    for (std::int64_t i = 0; i < bags.updates() * width; ++i) {
      const std::int64_t e = i / width;
      if (bags.slot_of[e] < 0 || rows[e] < 0) continue;
      const long double flowing = gradient.value(bags.slot_of[e] * width + i % width);
      const std::int64_t element = rows[e] * width + i % width;
      by_source[element].push_back({flowing * weights.value(i / head_width), e});
      by_update[i / head_width].push_back({flowing * src.value(element), e});
    }

    const Tensor before[] = {
        numbers(dtype(), src.shape()),
        numbers(dtype() == DType::f64 ? dtype() : DType::f32, weights.shape())};
    const DeviceTensor on[] = {{device(), before[0]}, {device(), before[1]},
                               {device(), gradient},  {device(), Tensor::index(bags.entries)},
                               {device(), src},       {device(), Tensor::index(rows)},
                               {device(), weights}};
    Messages messages{{}, on[6].view()};
    if (gathers) messages.src_index = on[5].view();
    ASSERT_TRUE(is_ok(settle(gather_scatter_gradients(
        context(), {on[0].view(), on[1].view()}, on[2].view(), bags.index(on[3].view()), messages,
        Reduce::sum, {on[4].view()}, {0, Bounds::drop}))));
    ScatterOptions from_zero;
    from_zero.fill = 0;
    for (int k = 0; k < 2; ++k) {
      Tensor expected = before[k];
      reference_reduce(k == 0 ? by_source : by_update, Reduce::sum, from_zero, expected);
      ASSERT_TRUE(same_result(on[k].to_host(), expected, before[k]))
          << "trial " << trial << ", result " << k;
    }
  }
}

using BadBags = OnBackends<>;
INSTANTIATE_TEST_SUITE_P(All, BadBags, testing::Combine(testing::ValuesIn(with_fused_ops())),
                         JoinedName());

TEST_P(BadBags, AreNamed) {
  const Tensor before(DType::f32, {3, 16});
  const DeviceTensor out(device(), before);
  const DeviceTensor src(device(), Tensor(DType::f32, {5, 16}));
  const auto good = on(Sizes{0, 1, 2, 3, 4, 0});
  const auto bad = on(Sizes{0, 1, 2, 3, 5, 0});
  ScatterOptions options;
  options.fill = 7;
  const auto run = [&](const Index& index, const Messages& messages) {
    return settle(
        gather_scatter(context(), out.view(), index, src.view(), messages, Reduce::sum, options));
  };
  const auto invalid = Status::Code::invalid_argument;
  EXPECT_TRUE(is_error(run(Index::fan_in(4), {good}), invalid, "a fan-in of 4 into the 3 slots"));
  EXPECT_TRUE(is_error(run(Index::fan_in(-2), {good}), invalid, "a fan-in of -2"));
  for (const Sizes& shape : {Sizes{4}, Sizes{5, 3}, Sizes{5, 0}, Sizes{5, 2, 2}}) {
    const DeviceTensor scales(device(), Tensor(DType::f32, shape));
    EXPECT_TRUE(is_error(run(Index::fan_in(2), {good, {}, scales.view()}), invalid,
                         "must be [5] or [5, blocks]"));
  }
  EXPECT_EQ(out.to_host().storage(), before.storage());

  const auto out_of_range = Status::Code::out_of_range;
  EXPECT_TRUE(is_error(run(Index::fan_in(2), {bad}), out_of_range, "src_index[4]"));
  EXPECT_TRUE(is_error(run(on(Sizes{0, 0, 1, 1, 2, 2}), {bad}), out_of_range, "src_index[4]"));
  EXPECT_TRUE(is_error(run(on(Sizes{0, 0, 3, 1, 2, 2}), {good}), out_of_range, "index[2]"));
  // A plan that drops an update must not hide its bad source.
  const Plan plan(context(), on(Sizes{0, 0, 1, 1, -1, 2}), 3, {Bounds::drop});
  EXPECT_TRUE(is_error(run(plan, {bad}), out_of_range, "src_index[4]"));
  EXPECT_TRUE(is_error(run(Index::offsets(on(Sizes{0, 4, 2, 6})), {good}), invalid, "offsets[2]"));
  EXPECT_TRUE(is_error(run(Index::offsets(on(Sizes{0, 2, 4, 7})), {good}), invalid, "offsets[3]"));
  for (const Sizes& offsets : {Sizes{0, 1, 2, 3}, Sizes{5, 5, 6, 6}})
    EXPECT_TRUE(is_error(run(Index::offsets(on(offsets)), {bad}), out_of_range, "src_index[4]"));
  if (parameter<Backend>().kind == support::Device::Kind::cpu) {
    EXPECT_EQ(out.to_host().storage(), before.storage());
  }
}

TEST_P(Bagging, AFanInOfSourcesIsTheTranspose) {
  const DeviceTensor src(device(), Tensor::of(dtype(), {1, 4}));
  const DeviceTensor index(device(), Tensor::index({2, 0, 0, 1, 2, 0}));
  const DeviceTensor out(device(), Tensor::of(dtype(), {0, 0, 0}));
  const auto with_fan_in = [&](std::int64_t each) {
    return settle(
        gather_scatter(context(), out.view(), index.view(), src.view(), {Index::fan_in(each)}));
  };
  EXPECT_TRUE(is_error(with_fan_in(-1), Status::Code::invalid_argument, "a fan-in of -1"));
  EXPECT_TRUE(is_error(with_fan_in(2), Status::Code::invalid_argument, "as long as messages"));
  ASSERT_TRUE(is_ok(with_fan_in(3)));
  EXPECT_EQ(out.to_host().values(), (std::vector<long double>{6, 4, 5}));
}

}  // namespace
}  // namespace strew::test
