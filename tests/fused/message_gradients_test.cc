#include <gtest/gtest.h>

#include <array>
#include <cstdint>
#include <optional>
#include <random>
#include <vector>

#include "strew/tests/support/scatter_fixture.h"

namespace strew::test {
namespace {

using Values = std::vector<long double>;

constexpr std::int64_t kSlots = 11;
constexpr std::int64_t kSources = 7;
constexpr std::int64_t kUpdates = 300;
constexpr std::int64_t kHeads = 2;

// The parameters are the dtype and the width of a head.
class Contraction : public OnBackends<DType, int> {
 protected:
  void SetUp() override {
    OnBackends::SetUp();
    const auto width = parameter<int>();
    for (const Sizes& shape :
         {Sizes{kSlots, kHeads, width}, Sizes{kSources, kHeads, width}, Sizes{kUpdates, kHeads}}) {
      factors_.emplace_back(parameter<DType>(), shape);
      factors_.back().fill([&] { return static_cast<long double>(random_() % 5) - 2; });
    }
    // The last of each is dropped.
    for (std::int64_t e = 0; e < kUpdates; ++e) {
      slots_.push_back(static_cast<std::int64_t>(random_() % (kSlots + 1)));
      sources_.push_back(static_cast<std::int64_t>(random_() % (kSources + 1)));
    }
  }

  enum class Gate : std::uint8_t { none, winners, relu };
  static constexpr double kSlope = 0.25;

  [[nodiscard]] Values reference(int side, int absent, Gate gate, const Tensor& best) const {
    const std::int64_t width = kHeads * parameter<int>();
    Values sums(factors_[side].size());
    for (std::int64_t e = 0; e < kUpdates; ++e) {
      if (slots_[e] == kSlots || sources_[e] == kSources) continue;
      for (std::int64_t f = 0; f < width; ++f) {
        const std::array at{slots_[e] * width + f, sources_[e] * width + f,
                            e * kHeads + f / parameter<int>()};
        const auto factor = [&](int k) { return factors_[k].value(at[k]); };
        if (gate == Gate::winners && best.value(at[0]) != factor(1) * factor(2)) continue;
        const double slope = gate == Gate::relu && factor(0) + factor(1) <= 0 ? kSlope : 1;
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
    ContractOptions options{0, Bounds::drop};
    if (gate == Gate::relu) options.rectified_by = {given[0].view(), given[1].view(), kSlope};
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

 private:
  std::mt19937_64 random_{2026};
  std::vector<Tensor> factors_;
  Sizes slots_;
  Sizes sources_;
};
INSTANTIATE_TEST_SUITE_P(All, Contraction,
                         testing::Combine(testing::ValuesIn(all_backends()),
                                          testing::Values(DType::f64, DType::f32, DType::bf16),
                                          testing::Values(1, 7, 40, 171)),
                         JoinedName());

TEST_P(Contraction, MatchesALoop) {
  if (!parameter<Backend>().has(Strategy::grouped)) GTEST_SKIP() << "it has no fused ops";
  for (const Gate gate : {Gate::none, Gate::winners, Gate::relu}) check_each_side(gate);
  for (const int absent : {0, 1}) check_each_side(Gate::relu, absent);
}

}  // namespace
}  // namespace strew::test
