#include "strew/bench/refit/fit.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <iterator>

#include "strew/kernels/gpu/dispatch/select.h"

namespace strew::refit {
namespace {

using detail::gpu::Properties;
using detail::gpu::Tuning;

// The changes that the search tries on each constant.
constexpr std::array kFactors = {0.25, 0.5, 0.7, 0.85, 1.2, 1.4, 2.0, 4.0};

Strategy choice_for(const Properties& card, detail::Problem problem) {
  const detail::Selection selection = select_strategy(card, problem, Strategy::automatic);
  if (!selection.declines_shortcut) return selection.strategy;
  problem.source = detail::PlainValues{};
  return select_strategy(card, problem, Strategy::automatic).strategy;
}

double total_log_regret(const Properties& card, const std::vector<Shape>& shapes) {
  double total = 0;
  for (const auto& [problem, times] : shapes) {
    const auto [fastest, slowest] =
        std::minmax_element(times.begin(), times.end(),
                            [](const auto& a, const auto& b) { return a.second < b.second; });
    const auto chosen = times.find(choice_for(card, problem));
    total += std::log((chosen != times.end() ? chosen : slowest)->second / fastest->second);
  }
  return total;
}

double geometric_mean(double total_of_logs, std::size_t count) {
  return std::exp(total_of_logs / static_cast<double>(count));
}

}  // namespace

std::vector<std::pair<const char*, double*>> fitted_constants(Tuning& tuning) {
#define STREW_NAMED(constant)   \
  {                             \
    #constant, &tuning.constant \
  }
  const std::pair<const char*, double*> all[] = {
      STREW_NAMED(costs.atomic_beyond_l2),
      STREW_NAMED(costs.atomic_after_load),
      STREW_NAMED(costs.loaded_element),
      STREW_NAMED(costs.eviction_launches),
      STREW_NAMED(costs.panel_element),
      STREW_NAMED(costs.panel_row),
      STREW_NAMED(costs.panel_flush),
      STREW_NAMED(costs.widened_sector),
      STREW_NAMED(costs.touched_slot_claim),
      STREW_NAMED(costs.written_key),
      STREW_NAMED(costs.sort_launches),
      STREW_NAMED(costs.sorted_update),
      STREW_NAMED(costs.sorted_update_of_few_slots),
      STREW_NAMED(costs.sort_start),
      STREW_NAMED(costs.gathered_sector),
      STREW_NAMED(costs.unpacked_element),
      STREW_NAMED(thresholds.few_updates),
      STREW_NAMED(thresholds.few_element_waves),
      STREW_NAMED(thresholds.launch_bound_waves),
      STREW_NAMED(thresholds.partition_waves),
      STREW_NAMED(thresholds.partition_sum_waves),
      STREW_NAMED(thresholds.estimate_elements),
  };
#undef STREW_NAMED
  // columns_margin is left out, because the sweep never times atomics after a transposition.
  static_assert((sizeof all / sizeof *all + 1) * sizeof(double) ==
                    sizeof tuning.costs + sizeof tuning.thresholds,
                "list each constant of Costs and Thresholds here");
  return {std::begin(all), std::end(all)};
}

bool is_tested_by(const std::vector<Shape>& shapes, Properties card, std::size_t constant) {
  const double before = total_log_regret(card, shapes);
  double& value = *fitted_constants(card.tuning).at(constant).second;
  const double given = value;
  for (const double factor : {kFactors.front(), kFactors.back()}) {
    value = given * factor;
    if (total_log_regret(card, shapes) != before) return true;
  }
  return false;
}

double regret(const Properties& card, const std::vector<Shape>& shapes) {
  return geometric_mean(total_log_regret(card, shapes), shapes.size());
}

// The regret is a step function of the constants, so this is a greedy search and not a gradient
// descent. Each round makes the one change that gains most.
Tuning fit(Properties card, const std::vector<Shape>& shapes) {
  // In the logarithm of time. A change must gain more than the noise of one shape, and a larger
  // change must gain more.
  constexpr double kLeastGain = 0.1;
  constexpr double kGainPerDoubling = 0.1;
  const auto constants = fitted_constants(card.tuning);
  for (;;) {
    const double before = total_log_regret(card, shapes);
    double best_gain = kLeastGain;
    std::pair<double*, double> best{nullptr, 0};
    for (const auto& [name, constant] : constants) {
      const double value = *constant;
      for (const double factor : kFactors) {
        *constant = value * factor;
        const double gain = before - total_log_regret(card, shapes) -
                            kGainPerDoubling * std::abs(std::log2(factor));
        if (gain <= best_gain) continue;
        best_gain = gain;
        best = {constant, *constant};
      }
      *constant = value;
    }
    if (best.first == nullptr) return card.tuning;
    *best.first = best.second;
  }
}

double held_out_regret(const Properties& card, const std::vector<Shape>& shapes) {
  constexpr std::size_t kFolds = 5;
  double total = 0;
  for (std::size_t fold = 0; fold < kFolds; ++fold) {
    std::vector<Shape> seen;
    std::vector<Shape> unseen;
    for (std::size_t i = 0; i < shapes.size(); ++i)
      (i % kFolds == fold ? unseen : seen).push_back(shapes[i]);
    Properties fitted = card;
    fitted.tuning = fit(card, seen);
    total += total_log_regret(fitted, unseen);
  }
  return geometric_mean(total, shapes.size());
}

}  // namespace strew::refit
