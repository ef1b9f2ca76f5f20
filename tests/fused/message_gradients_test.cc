#include <gtest/gtest.h>

#include <array>
#include <cstdint>
#include <optional>
#include <random>
#include <vector>

#include "strew/tests/support/reference_gradients.h"
#include "strew/tests/support/reference_statistics.h"
#include "strew/tests/support/scatter_fixture.h"

namespace strew::test {
namespace {

using Values = std::vector<long double>;

constexpr std::int64_t kSlots = 11;
constexpr std::int64_t kSources = 7;
constexpr std::int64_t kHeads = 2;

// With heads this wide, there are so many messages that a GPU does not store their products.
constexpr int kGatedWidth = 132;

// The parameters are the dtype and the width of a head.
class Contraction : public OnBackends<DType, int> {
 protected:
  void SetUp() override {
    OnBackends::SetUp();
    const auto width = parameter<int>();
    for (const Sizes& shape :
         {Sizes{kSlots, kHeads, width}, Sizes{kSources, kHeads, width}, Sizes{updates(), kHeads}}) {
      factors_.emplace_back(parameter<DType>(), shape);
      factors_.back().fill([&] { return static_cast<long double>(random_() % 5) - 2; });
    }
    // The last of each is dropped.
    for (std::int64_t e = 0; e < updates(); ++e) {
      slots_.push_back(static_cast<std::int64_t>(random_() % (kSlots + 1)));
      sources_.push_back(static_cast<std::int64_t>(random_() % (kSources + 1)));
    }
  }

  [[nodiscard]] std::int64_t updates() const {
    return parameter<int>() == kGatedWidth ? 4'000 : 300;
  }

  enum class Gate : std::uint8_t { none, winners, relu, relu_value };
  static constexpr double kSlope = 0.25;

  [[nodiscard]] Values reference(int side, int absent, Gate gate, const Tensor& best) const {
    const std::int64_t width = kHeads * parameter<int>();
    Values sums(factors_[side].size());
    for (std::int64_t e = 0; e < updates(); ++e) {
      if (slots_[e] == kSlots || sources_[e] == kSources) continue;
      for (std::int64_t f = 0; f < width; ++f) {
        const std::array at{slots_[e] * width + f, sources_[e] * width + f,
                            e * kHeads + f / parameter<int>()};
        const auto factor = [&](int k) { return factors_[k].value(at[k]); };
        if (gate == Gate::winners && best.value(at[0]) != factor(1) * factor(2)) continue;
        const long double input = factor(0) + factor(1);
        const long double slope = (gate >= Gate::relu && input <= 0 ? kSlope : 1) *
                                  (gate == Gate::relu_value ? input : 1);
        const auto given = [&](int k) { return k == absent ? 1 : factor(k); };
        sums[at[side]] += slope * given((side + 1) % 3) * given((side + 2) % 3);
      }
    }
    return sums;
  }

  // The factor on the side `absent` is left out, if there is such a side.
  void check_each_side(Gate gate, int absent = -1) {
    const std::array given{DeviceTensor(device(), factors_[0]), DeviceTensor(device(), factors_[1]),
                           DeviceTensor(device(), factors_[2])};
    const DeviceTensor best(device(), factors_[0]);
    const auto index = on(slots_);
    const Plan src_index(context(), on(sources_), kSources, {Bounds::drop});
    ContractOptions options{0, Bounds::drop, /*exact=*/absent == 0};
    if (gate >= Gate::relu)
      options.rectified_by = {given[0].view(), given[1].view(), kSlope, gate == Gate::relu_value};
    if (gate == Gate::winners) {
      ASSERT_TRUE(
          is_ok(gather_scatter(context(), best.view(), index, given[1].view(),
                               {src_index, given[2].view()}, Reduce::max, {0, Bounds::drop})));
      options.winners_of = {best.view(), given[1].view(), given[2].view()};
    }
    const Tensor maxima = best.to_host();
    for (int side = 0; side < 3; ++side) {
      const DType wide = parameter<DType>() == DType::f64 ? DType::f64 : DType::f32;
      const DeviceTensor out(device(), Tensor(wide, factors_[side].shape()));
      const auto factor = [&](int k) {
        return k == side || k == absent ? std::nullopt : std::optional<ConstView>(given[k].view());
      };
      ASSERT_TRUE(is_ok(
          settle(contract_messages(context(), out.view(), static_cast<MessageSide>(side), index,
                                   src_index, {factor(0), factor(1), factor(2)}, options))));
      EXPECT_EQ(out.to_host().values(), reference(side, absent, gate, maxima)) << side;
    }
  }

  // The factor for the slots is the gradient, and also the old values.
  void check_first_gradients(Reduce reduce, bool is_weighted,
                             const ScatterGradientOptions& options) {
    const auto& gradient = factors_[0];
    const std::int64_t width = kHeads * parameter<int>();
    RandomIndex by_element{IndexKind::line,  Bounds::drop, 0,
                           gradient.shape(), {},           {DType::i64, {0}}};
    Tensor messages(DType::f64, {updates(), width});
    const auto source_at = [&](std::int64_t i) { return sources_[i / width] * width + i % width; };
    const auto weight_at = [&](std::int64_t i) {
      return is_weighted ? factors_[2].value(i / parameter<int>()) : 1;
    };
    for (std::int64_t i = 0; i < messages.size(); ++i) {
      const bool is_kept = slots_[i / width] != kSlots && sources_[i / width] != kSources;
      by_element.targets.push_back(is_kept ? slots_[i / width] * width + i % width : -1);
      if (is_kept)
        messages.set_bits(i,
                          messages.format().encode(factors_[1].value(source_at(i)) * weight_at(i)));
    }
    const auto [of_messages, of_out] =
        reference_scatter_gradients(by_element, gradient, reduce, messages, gradient, options);
    std::array expected{of_out, Values(factors_[1].size()), Values(factors_[2].size())};
    for (std::int64_t i = 0; i < messages.size(); ++i) {
      if (by_element.targets[i] < 0) continue;
      expected[1][source_at(i)] += of_messages[i] * weight_at(i);
      expected[2][i / parameter<int>()] += of_messages[i] * factors_[1].value(source_at(i));
    }

    const auto copies = [&] {
      return std::array{DeviceTensor(device(), factors_[0]), DeviceTensor(device(), factors_[1]),
                        DeviceTensor(device(), factors_[2])};
    };
    const auto given = copies();
    const auto found = copies();
    const DeviceTensor result(device(), gradient);
    const auto index = on(slots_);
    const auto src_index = on(sources_);
    Messages edges{src_index};
    MessageGradients out{found[1].view(), {}, found[0].view()};
    if (is_weighted) {
      edges.weights = given[2].view();
      out.of_weights = found[2].view();
    }
    ScatterOptions forward{0, Bounds::drop};
    forward.include_self = options.include_self;
    ASSERT_TRUE(is_ok(
        gather_scatter(context(), result.view(), index, given[1].view(), edges, reduce, forward)));
    ASSERT_TRUE(is_ok(settle(
        gather_scatter_gradients(context(), out, given[0].view(), index, edges, reduce,
                                 {given[1].view(), result.view(), given[0].view()}, options))));
    for (int k = 0; k < 2 + int{is_weighted}; ++k)
      EXPECT_TRUE(is_near(found[k].to_host(), expected[k])) << k;
  }

 private:
  std::mt19937_64 random_{2026};
  std::vector<Tensor> factors_;
  Sizes slots_;
  Sizes sources_;
};
INSTANTIATE_TEST_SUITE_P(All, Contraction,
                         testing::Combine(testing::ValuesIn(all_backends()),
                                          testing::Values(DType::f64, DType::f32, DType::bf16),
                                          testing::Values(1, 7, 40, kGatedWidth, 171)),
                         JoinedName());

TEST_P(Contraction, MatchesALoop) {
  if (!parameter<Backend>().has(Strategy::grouped)) GTEST_SKIP() << "it has no fused ops";
  for (const Gate gate : {Gate::none, Gate::winners, Gate::relu}) check_each_side(gate);
  for (const int absent : {0, 1}) check_each_side(Gate::relu, absent);
  check_each_side(Gate::relu_value, 1);
}

TEST_P(Contraction, FirstGradientsMatchThoseOfStoredMessages) {
  if (!parameter<Backend>().has(Strategy::grouped)) GTEST_SKIP() << "it has no fused ops";
  if (parameter<DType>() == DType::bf16)
    GTEST_SKIP() << "its shares are rounded before they are summed";
  int trial = 0;
  for (const Reduce reduce : {Reduce::sum, Reduce::mean, Reduce::min, Reduce::max}) {
    for (const bool is_weighted : {false, true}) {
      SCOPED_TRACE(testing::Message() << "trial " << ++trial);
      check_first_gradients(reduce, is_weighted,
                            {0, Bounds::drop, trial % 3 == 0, Nan::propagate, trial >= 7});
    }
  }
}

}  // namespace
}  // namespace strew::test
