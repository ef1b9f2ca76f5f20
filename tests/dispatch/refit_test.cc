// The fitting tool, on sweeps from a card whose true costs are known.
#include <gtest/gtest.h>

#include <cstdint>
#include <cstring>
#include <exception>
#include <map>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include "strew/bench/refit/fit.h"
#include "strew/kernels/gpu/dispatch/cost_model.h"
#include "strew/tests/dispatch/cards.h"
#include "strew/tests/support/backends.h"
#include "strew/tests/support/random.h"

namespace strew::test {
namespace {

using detail::gpu::Properties;

// Each strategy takes just as long as the model says for that card.
std::vector<refit::Shape> sweep_on(const Properties& card) {
  Random random{19};
  std::vector<refit::Shape> shapes(150);
  for (auto& [problem, times] : shapes) {
    problem.updates = std::int64_t{1} << (14 + random.below(7));
    problem.width = std::int64_t{8} << random.below(5);
    problem.slots = 1U << (10 + random.below(10));
    problem.values.row_stride = problem.out.row_stride = problem.width;
    times[Strategy::direct] = times[Strategy::privatized] = cost_by_atomics(card, problem);
    times[Strategy::grouped] = cost_by_sorting(card, problem);
  }
  return shapes;
}

TEST(Refit, LearnsThatACardSortsSlowly) {
  Properties truth = h100();
  truth.tuning.costs.sorted_update *= 15;
  const std::vector<refit::Shape> shapes = sweep_on(truth);
  Properties card = h100();
  ASSERT_GT(refit::regret(card, shapes), 1.05);
  EXPECT_LT(refit::held_out_regret(card, shapes), 1.02);
  card.tuning = refit::fit(card, shapes);
  EXPECT_LT(refit::regret(card, shapes), 1.01);
  // No shape of this sweep has positions.
  EXPECT_EQ(card.tuning.costs.written_key, h100().tuning.costs.written_key);
}

TEST(Refit, KnowsWhichConstantsASweepTests) {
  Properties card = h100();
  const std::vector<refit::Shape> shapes = sweep_on(card);
  std::map<std::string, bool> tested;
  const auto constants = refit::fitted_constants(card.tuning);
  for (std::size_t i = 0; i < constants.size(); ++i)
    tested[constants[i].first] = refit::is_tested_by(shapes, card, i);
  EXPECT_TRUE(tested.at("costs.sorted_update"));
  EXPECT_FALSE(tested.at("costs.written_key"));
}

TEST(Refit, KeepsATableThatIsRight) {
  Properties card = h100();
  detail::gpu::Tuning fitted = refit::fit(card, sweep_on(card));
  const auto before = refit::fitted_constants(card.tuning);
  const auto after = refit::fitted_constants(fitted);
  for (std::size_t i = 0; i < before.size(); ++i)
    EXPECT_EQ(*after[i].second, *before[i].second) << before[i].first;
}

refit::Sweep read(const std::string& text) {
  std::istringstream stream(text);
  return refit::read_sweep(stream);
}

constexpr char kSweep[] = R"({
    "gpu": {"name": "A100", "architecture": "sm_80", "multiprocessors": 108, "l2_bytes": 41943040,
            "threads_per_multiprocessor": 2048, "shared_bytes_per_block": 166912,
            "compute_capability": {"major": 8, "minor": 0}},
    "workloads": [{"reduction": "sum", "dtype": "bf16", "updates": 500, "width": 7, "slots": 30,
                   "layout": "transposed",
                   "forced_ms": {"direct": 0.5, "segmented": 0.1, "grouped": 2}}]})";

TEST(Refit, ReadsASweep) {
  const refit::Sweep sweep = read(kSweep);
  EXPECT_EQ(sweep.card.resident_threads(), 108 * 2048);
  EXPECT_FALSE(sweep.card.has_vector_atomics);
  ASSERT_EQ(sweep.shapes.size(), 1);
  const auto& [problem, times] = sweep.shapes[0];
  EXPECT_EQ(problem.dtype, DType::bf16);
  EXPECT_EQ(problem.out_elements(), 210);
  EXPECT_EQ(problem.value_column_stride(), 500);
  EXPECT_EQ(times, (decltype(times){{Strategy::direct, 0.5}, {Strategy::grouped, 2}}));
}

TEST(Refit, RefusesWhatIsNoSweepOfAGpu) {
  EXPECT_THROW(read(""), std::exception);
  EXPECT_THROW(read(R"({"gpu": null, "workloads": []})"), std::exception);
  EXPECT_THROW(read(R"({"gpu": {"name": "A100"}, "workloads": []})"), std::exception);
}

TEST(Refit, RefusesNumbersThatNoRunGives) {
  for (const auto& [good, bad] :
       {std::pair{"0.5", "0"}, {"0.5", "null"}, {": 30", ": 4294967296"}, {": 500", ": -1"}}) {
    std::string text = kSweep;
    text.replace(text.find(good), std::strlen(good), bad);
    EXPECT_THROW(read(text), std::exception) << bad;
  }
}

}  // namespace
}  // namespace strew::test
