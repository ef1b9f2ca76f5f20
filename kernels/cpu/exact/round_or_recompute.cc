#include "strew/kernels/cpu/exact/round_or_recompute.h"

#include <cstdint>
#include <variant>

#include "strew/atomics/exact_accumulator.h"

namespace strew::detail::cpu {
namespace {

// Sums the unproven columns again, in digits. `unproven` has a bit set for each of them.
template <class T>
void recompute(const Segments& segments, Slot slot, const EstimatedColumns& columns,
               std::uint64_t unproven) {
  using Acc = Wide<T>;
  const auto for_each_unproven = [=](auto body) {
    for (std::uint64_t left = unproven; left != 0; left &= left - 1) body(__builtin_ctzll(left));
  };
  ExactAccumulator<Acc> sums[EstimatedColumns::kMost];
  for_each_unproven([&](int i) { sums[i] = {}; });
  const SegmentTerms<T> terms(segments, slot, columns.first, columns.count);
  terms.for_each({0, terms.updates()}, [&](std::int64_t i, Acc term) {
    if ((unproven >> i & 1) != 0) sums[i].add(term);
  });
  const auto& goal = segments.problem.get<RoundedSegments>();
  for_each_unproven([&](int i) {
    goal.rounding.from_digits({segments.batch, slot, columns.first + i}, sums[i].words,
                              full_layout<Acc>());
  });
  goal.needs_fallback.raise();
}

}  // namespace

void round_or_recompute(const Segments& segments, Slot slot, const EstimatedColumns& sums) {
  Rounding rounding = segments.problem.get<RoundedSegments>().rounding;
  rounding.include_self &= !sums.has_old;
  std::uint64_t unproven = 0;
  for (std::int64_t i = 0; i < sums.count; ++i) {
    const Estimate sum{sums.high[i], -sums.excess[i], sums.slack[i]};
    if (!rounding.from_estimate({segments.batch, slot, sums.first + i}, sum))
      unproven |= std::uint64_t{1} << i;
  }
  if (unproven == 0) return;
  visit_dtype(segments.problem.dtype, [&](auto entry) {
    using T = TypeOf<decltype(entry)>;
    if constexpr (is_float<T> && is_value_type<T>) recompute<T>(segments, slot, sums, unproven);
  });
}

}  // namespace strew::detail::cpu
