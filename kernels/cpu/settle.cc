#include "strew/kernels/cpu/settle.h"

#include <cstdint>
#include <variant>

#include "strew/atomics/exact_accumulator.h"

namespace strew::detail::cpu {
namespace {

// `doubtful` has a bit for each of the columns.
template <class T>
void redo(const Runs& runs, Slot slot, const EstimatedColumns& columns, std::uint64_t doubtful) {
  using Acc = Wide<T>;
  const auto for_each_doubtful = [=](auto body) {
    for (std::uint64_t left = doubtful; left != 0; left &= left - 1) body(__builtin_ctzll(left));
  };
  ExactAccumulator<Acc> sums[EstimatedColumns::kMost];
  for_each_doubtful([&](int i) { sums[i] = {}; });
  const RunTerms<T> terms(runs, slot, columns.first, columns.count);
  terms.for_each({0, terms.updates()}, [&](std::int64_t i, Acc term) {
    if ((doubtful >> i & 1) != 0) sums[i].add(term);
  });
  const auto& goal = std::get<RoundedRuns>(runs.problem.exactness);
  for_each_doubtful([&](int i) {
    goal.rounding.from_digits({runs.batch, slot, columns.first + i}, sums[i].words,
                              full_layout<Acc>());
  });
  goal.doubt.raise();
}

}  // namespace

void settle(const Runs& runs, Slot slot, const EstimatedColumns& sums) {
  Rounding rounding = std::get<RoundedRuns>(runs.problem.exactness).rounding;
  rounding.include_self &= !sums.has_old;
  std::uint64_t doubtful = 0;
  for (std::int64_t i = 0; i < sums.count; ++i) {
    const Estimate sum{sums.high[i], -sums.excess[i], sums.slack[i]};
    if (!rounding.from_estimate({runs.batch, slot, sums.first + i}, sum))
      doubtful |= std::uint64_t{1} << i;
  }
  if (doubtful == 0) return;
  visit_dtype(runs.problem.dtype, [&](auto entry) {
    using T = TypeOf<decltype(entry)>;
    if constexpr (is_float<T> && is_value_type<T>) redo<T>(runs, slot, sums, doubtful);
  });
}

}  // namespace strew::detail::cpu
