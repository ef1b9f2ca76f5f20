// Why each GPU strategy is chosen. The host never sees the index, so each choice must hold up
// whether the index turns out uniform, sorted or hot. The card's constants are in ../tuning.
#include "strew/kernels/gpu/dispatch/select.h"

#include <algorithm>
#include <cstdint>

#include "strew/kernels/gpu/atomic/plans/capacity.h"
#include "strew/kernels/gpu/atomic/plans/contention.h"
#include "strew/kernels/gpu/atomic/plans/packed_keys.h"
#include "strew/kernels/gpu/dispatch/cost_model.h"
#include "strew/kernels/gpu/tuning/limits.h"

namespace strew::detail::gpu {
namespace {

class Selector {
 public:
  explicit Selector(const Properties& device)
      : device_(device), thresholds_(device.tuning.thresholds) {}

  [[nodiscard]] Strategy fastest(const Problem& given) const {
    const Problem& problem = should_pack_keys(given) ? max_of_keys(given) : given;
    const bool privatizable = can_privatize(device_, problem);
    const Strategy by_atomics = is_worth_partitioning(problem) ? Strategy::partitioned
                                : privatizable                 ? Strategy::privatized
                                                               : Strategy::direct;
    if (problem.is<Ones>()) return by_atomics;
    if (problem.sums_into_table()) return is_small(problem) ? Strategy::direct : by_atomics;

    const Strategy by_segments = is_ordered(problem) ? Strategy::segmented : Strategy::grouped;
    if (problem.is_fused() || problem.has_second_result() || problem.is<InOrder>())
      return by_segments;
    if (problem.is<RoundedSegments>()) {
      if (problem.can_group() && !suits_exact_table(problem)) return by_segments;
      return is_small(problem) || !privatizable ? Strategy::direct : Strategy::privatized;
    }
    if (problem.can_group() && segments_win(problem, by_atomics)) return by_segments;

    // Direct is quickest if even the hottest index could not slow it by more than a launch.
    const bool is_safe =
        has_short_queue(device_, problem) || is_worth_aggregating(device_, problem);
    return is_safe ? Strategy::direct : by_atomics;
  }

  [[nodiscard]] const char* refusal(const Problem& given, Strategy strategy) const {
    if (is_segmented(strategy)) return nullptr;
    const Problem& problem = can_pack_keys(given) ? max_of_keys(given) : given;
    const bool fits = (strategy != Strategy::privatized || can_privatize(device_, problem)) &&
                      (strategy != Strategy::partitioned || fits_buckets(device_, problem));
    if (!fits) return "cannot take a problem this large";
    return problem.is_fused() ? "does not apply to fused ops" : nullptr;
  }

  // Selection::declines_shortcut lists the shortcuts.
  [[nodiscard]] bool takes_shortcut(const Problem& problem, Strategy requested) const {
    if (problem.is<ArgReduce>()) return takes_arg_reduce(problem, requested);
    if (problem.is<SoftmaxSums>()) return problem.can_group();
    if (problem.is<IntoEstimates>()) return takes_estimates(problem);
    if (problem.is<IndexByElement>() || problem.is<Columns>())
      return takes_layout(problem, requested);
    return true;
  }

 private:
  static bool is_ordered(const Problem& problem) { return !problem.is<AnyOrder>(); }
  static std::int64_t whole(double number) { return static_cast<std::int64_t>(number); }

  [[nodiscard]] std::int64_t waves(double count) const {
    return whole(count * static_cast<double>(device_.resident_threads()));
  }
  [[nodiscard]] std::int64_t few_elements() const { return waves(thresholds_.few_element_waves); }

  [[nodiscard]] bool has_few_updates(const Problem& problem) const {
    return problem.updates <= whole(thresholds_.few_updates);
  }
  [[nodiscard]] bool is_small(const Problem& problem) const {
    return has_few_updates(problem) && problem.value_elements() <= few_elements();
  }

  [[nodiscard]] bool segments_win(const Problem& problem, Strategy by_atomics) const {
    if (!is_ordered(problem)) {
      return by_atomics != Strategy::partitioned &&
             cost_by_sorting(device_, problem) < cost_by_atomics(device_, problem);
    }
    // With no sort to pay for, segments win unless launches dominate or the rows are narrow. They
    // win even then if atomics would need a large f32 copy of the output.
    const bool is_launch_bound = has_few_updates(problem) &&
                                 problem.value_elements() <= waves(thresholds_.launch_bound_waves);
    const bool copy_is_costly =
        !problem.in_place() &&
        problem.out_elements() > std::max(few_elements(), problem.value_elements());
    return copy_is_costly || (problem.row_bytes() >= kSectorBytes && !is_launch_bound);
  }

  [[nodiscard]] bool is_worth_partitioning(const Problem& problem) const {
    if (problem.updates < waves(thresholds_.partition_waves) || problem.is<IntoDigits>() ||
        !problem.can_partition() || !fits_buckets(device_, problem)) {
      return false;
    }
    const std::int64_t bytes = problem.accumulator_bytes();
    if (bytes > device_.l2_bytes) {
      // Beyond L2, an atomic reads and writes a sector of memory. A partition saves that only if
      // updates share sectors. The atomics of a wide row share them already.
      return problem.width <= (problem.is<IntoEstimates>() ? 4 : 2) &&
             2 * problem.updates * kSectorBytes >= bytes;
    }
    // Within L2, shared memory gains much on counts and a little on sums. A minimum or maximum
    // mostly only reads, and gains nothing.
    const auto shared_bytes = static_cast<std::int64_t>(device_.shared_bytes_per_block);
    if (problem.is<Ones>())
      return problem.slots * std::int64_t{sizeof(std::uint32_t)} > shared_bytes;
    return problem.width == 1 && problem.fold == Fold::sum && !problem.is<IntoEstimates>() &&
           bytes > shared_bytes && problem.updates >= waves(thresholds_.partition_sum_waves);
  }

  // An exact table has several words for each element. They must stay in L2, or be few beside the
  // values.
  [[nodiscard]] bool suits_exact_table(const Problem& problem) const {
    const auto words =
        problem.dtype == DType::f64 ? full_layout<double>().words() : full_layout<float>().words();
    const std::int64_t digit_bytes = problem.out_elements() * words * 8;
    if (is_small(problem)) return digit_bytes <= device_.l2_bytes / 2;
    if (problem.row_bytes() >= (is_ordered(problem) ? kSectorBytes / 2 : kSectorBytes))
      return false;
    return problem.dtype == DType::f64 ? digit_bytes <= 4 * device_.l2_bytes
                                       : problem.out_elements() <= 2 * problem.value_elements();
  }

  [[nodiscard]] bool should_pack_keys(const Problem& problem) const {
    return can_pack_keys(problem) &&
           (!problem.can_group() || is_worth_partitioning(max_of_keys(problem)) ||
            cost_by_packed_keys(device_, problem) < cost_by_sorting(device_, problem));
  }

  // Without a key, only segments can find positions in one pass, and they waste narrow rows.
  [[nodiscard]] bool takes_arg_reduce(const Problem& problem, Strategy requested) const {
    if (problem.is<IndexByElement>())
      return can_pack_keys(problem) && takes_layout(max_of_keys(problem), requested);
    if (requested != Strategy::automatic)
      return is_segmented(requested) ? problem.can_group() : can_pack_keys(problem);
    return can_pack_keys(problem) ||
           (problem.can_group() && problem.row_bytes() >= kSectorBytes / 2);
  }

  // An estimate cuts each term into three f64 parts, which cannot hold the range of f64 terms.
  [[nodiscard]] bool takes_estimates(const Problem& problem) const {
    return problem.dtype != DType::f64 &&
           std::max(problem.value_elements(), problem.out_elements()) >
               whole(thresholds_.estimate_elements);
  }

  // An index by element, or column-major values, rule out segments. Converting them costs a pass,
  // which only a large problem can win back, or one whose f32 copy of the output would be large.
  [[nodiscard]] bool takes_layout(const Problem& problem, Strategy requested) const {
    if (requested != Strategy::automatic)
      return requested == Strategy::direct || requested == Strategy::privatized;
    if (!problem.in_place() &&
        problem.out_elements() > 4 * problem.value_elements() + few_elements())
      return false;
    if (problem.is<Columns>() && cost_by_atomics(device_, problem) >
                                     thresholds_.columns_margin * cost_by_sorting(device_, problem))
      return false;
    if (problem.value_elements() < few_elements() || columns_held(device_, problem) != 0)
      return true;
    return problem.is<Columns>()
               ? problem.width < 16
               : problem.accumulator_bytes() / problem.batches <= device_.l2_bytes;
  }

  const Properties& device_;
  const Thresholds& thresholds_;
};

}  // namespace

Selection select_strategy(const Properties& device, const Problem& problem, Strategy requested) {
  if (problem.is<IndexByBatch>() || problem.is<GridMap>())
    return {Strategy::direct, "lacks this slot map", true};
  const Selector selector(device);
  const Strategy strategy =
      requested == Strategy::automatic ? selector.fastest(problem) : requested;
  return with_general_rules(problem, {strategy, selector.refusal(problem, strategy),
                                      !selector.takes_shortcut(problem, requested),
                                      /*estimates_in_planes=*/true});
}

}  // namespace strew::detail::gpu
