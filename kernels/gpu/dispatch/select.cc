// Why each GPU strategy is chosen. The host never sees the index, so each choice must hold up
// whether the index turns out uniform, sorted or hot. The card's constants are in ../tuning.
#include "strew/kernels/gpu/dispatch/select.h"

#include <algorithm>
#include <cstdint>

#include "strew/kernels/gpu/atomic/plans/capacity.h"
#include "strew/kernels/gpu/atomic/plans/contention.h"
#include "strew/kernels/gpu/atomic/plans/packed_keys.h"
#include "strew/kernels/gpu/dispatch/cost_model.h"
#include "strew/kernels/gpu/plans/dot_parts.h"
#include "strew/kernels/gpu/plans/grid_axes.h"
#include "strew/kernels/gpu/plans/owned_tables.h"
#include "strew/kernels/gpu/plans/owners.h"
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

    const Strategy by_segments = segments_for(problem);
    const bool needs_segments = problem.is_fused() && !suits_centring_by_atomics(problem);
    if (needs_segments || problem.has_second_result() || problem.is<InOrder>()) return by_segments;
    if (problem.has_byte_index()) return Strategy::privatized;
    if (problem.is<RoundedSegments>()) {
      if (problem.can_group() && !suits_exact_table(problem)) return by_segments;
      return is_small(problem) || !privatizable ? Strategy::direct : Strategy::privatized;
    }
    if (problem.can_group() && !problem.is_fused() && segments_win(problem, by_atomics))
      return by_segments;

    // Direct is quickest if even the hottest index could not slow it by more than a launch.
    const bool is_safe = has_short_queue(device_, problem) ||
                         (is_worth_aggregating(device_, problem) && !repays_tables(problem));
    return is_safe ? Strategy::direct : by_atomics;
  }

  [[nodiscard]] const char* refusal(const Problem& given, Strategy strategy) const {
    if (is_segmented(strategy) || given.has_byte_index()) return nullptr;
    const Problem& problem = can_pack_keys(given) ? max_of_keys(given) : given;
    const bool fits = (strategy != Strategy::privatized || can_privatize(device_, problem)) &&
                      (strategy != Strategy::partitioned || fits_buckets(device_, problem));
    if (!fits) return "cannot take a problem this large";
    return problem.is_fused() && !suits_centring_by_atomics(problem) ? "does not apply to fused ops"
                                                                     : nullptr;
  }

  // Selection::declines_shortcut lists the shortcuts.
  [[nodiscard]] bool takes_shortcut(const Problem& problem, Strategy requested) const {
    if (problem.is<ArgReduce>())
      return !problem.has_byte_index() && takes_arg_reduce(problem, requested);
    if (problem.is<SoftmaxSums>()) return problem.can_group() && !is_too_narrow_to_sort(problem);
    if (problem.is<Gathering>())
      return requested != Strategy::automatic || !is_too_narrow_to_gather(problem);
    if (problem.is<IndexByBatch>()) return takes_index_by_batch(problem, requested);
    if (problem.is<IndexByCoordinates>()) return takes_coordinates(problem, requested);
    if (problem.has_byte_index()) return takes_bytes(problem, requested);
    if (problem.is<IntoEstimates>()) return takes_estimates(problem);
    if (problem.is<IndexByElement>() || problem.is<Columns>())
      return takes_layout(problem, requested);
    return true;
  }

  // Only the kernels that give each slot one writer have an epilogue.
  [[nodiscard]] Selection with_epilogue(const Problem& problem, Strategy requested) const {
    const bool is_automatic = requested == Strategy::automatic;
    if (problem.dots) {
      if (problem.is<Bags>()) return {Strategy::direct, nullptr, problem.get<Bags>().fan_in != 1};
      return {segments_for(problem), nullptr, !can_walk_with_dots(problem)};
    }
    if (problem.gate) {
      return {
          segments_for(problem), nullptr,
          !problem.can_group() || is_too_narrow_to_sort(problem) ||
              !problem.typed_out().holds_packs(Gate::kElements, problem.gathering().head_width)};
    }
    // Such a mean is rounded once only by way of f64, for which the folds have no registers.
    const Epilogue& epilogue = problem.its_epilogue();
    if (epilogue.mean && epilogue.include_self && !problem.is<RoundedSegments>())
      return {Strategy::direct, nullptr, true};
    if ((is_automatic || requested == Strategy::direct) &&
        (suits_owners(device_, problem) || suits_owned_tables(device_, problem))) {
      Selection owners{Strategy::direct};
      owners.is_self_contained = true;
      return owners;
    }
    // Without an epilogue, the walk can combine into the output with atomics, and needs no carries.
    const bool walks = problem.can_group() && problem.needs_its_epilogue() &&
                       (is_automatic ? walk_gains_by_epilogue(problem) : is_segmented(requested));
    return {is_automatic ? segments_for(problem) : requested, nullptr, !walks};
  }

  // A partition needs its index written out.
  [[nodiscard]] Selection with_grid(const Problem& problem, Strategy requested) const {
    // A block's samples belong to a few batches, so only those need to fit in its table.
    Problem one_batch = problem;
    one_batch.slots /= problem.get<GridMap>().bins->grid.batches;
    const bool is_private = requested == Strategy::automatic ? !is_worth_partitioning(one_batch)
                                                             : requested == Strategy::privatized;
    return {Strategy::privatized, nullptr,
            !is_private || !can_privatize(device_, problem) || problem.out_elements() > kMaxSlots ||
                !can_bin_in_reduction(problem)};
  }

 private:
  static bool is_ordered(const Problem& problem) { return !problem.is<AnyOrder>(); }
  static Strategy segments_for(const Problem& problem) {
    return is_ordered(problem) ? Strategy::segmented : Strategy::grouped;
  }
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

  // Each batch's queues may be short, and yet all their atomics together take long.
  [[nodiscard]] bool repays_tables(const Problem& problem) const {
    const auto plain_waves = static_cast<double>(device_.tuning.launches.plain_atomic_waves);
    return problem.batches * problem.updates > waves(plain_waves) &&
           columns_held(device_, problem) != 0;
  }

  [[nodiscard]] bool segments_win(const Problem& problem, Strategy by_atomics) const {
    // A product's atomics are loops, which retry for longer than a sort takes.
    if (problem.fold == Fold::mul && problem.row_bytes() >= kSectorBytes &&
        !has_short_queue(device_, problem))
      return true;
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

  // Sorting such a row's update moves more bytes than the row has, and the walk would then read
  // a whole sector for it.
  static bool is_too_narrow_to_sort(const Problem& problem) {
    return !is_ordered(problem) && problem.accumulator_row_bytes() < kSectorBytes &&
           problem.batches * problem.accumulator_row_bytes() <= 2 * kSectorBytes;
  }

  // Even with a plan, putting the sources of scalars in order costs more than storing the messages.
  [[nodiscard]] bool is_too_narrow_to_gather(const Problem& problem) const {
    const bool has_scalars = problem.batches * problem.width == 1 && problem.is<PlainFold>();
    return is_too_narrow_to_sort(problem) ||
           (problem.is<Grouped>() && has_scalars && problem.gathering().has_rows &&
            problem.updates > few_elements());
  }

  static bool suits_centring_by_atomics(const Problem& problem) {
    return problem.is<Centring>() && problem.is<PlainFold>() && !problem.wide_out &&
           problem.in_place() && (problem.is<IndexByBatch>() || is_too_narrow_to_sort(problem));
  }

  [[nodiscard]] bool walk_gains_by_epilogue(const Problem& problem) const {
    const Epilogue& epilogue = problem.its_epilogue();
    const Problem plain = problem.without_epilogue();
    if (problem.is<Gathering>() && is_too_narrow_to_gather(problem)) return false;
    const bool walks_anyway = is_segmented(fastest(plain));
    if (problem.is<RoundedSegments>() || epilogue.dtype != plain.typed_out().dtype) {
      return walks_anyway;
    }
    const bool only_clears =
        problem.fold == Fold::sum && !epilogue.mean && epilogue.fills && epilogue.fill_bits == 0;
    if (only_clears) {
      const std::int64_t most_values =
          device_.tuning.launches.values_per_cleared_result * problem.out_elements();
      return walks_anyway && (!problem.in_place() || problem.value_elements() <= most_values);
    }
    return walks_anyway ||
           (!is_worth_partitioning(plain) && problem.row_bytes() >= kSectorBytes &&
            cost_by_sorting(device_, plain) <
                cost_by_atomics(device_, plain) + cost_of_finishing(device_, plain));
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
    if (is_costly_to_widen(problem)) return false;
    // Values that repeat across a row come only with an index by element, which has been accepted.
    if (problem.value_column_stride() == 0 && problem.is<IndexByElement>()) return true;
    if (problem.is<Columns>() && cost_by_atomics(device_, problem) >
                                     thresholds_.columns_margin * cost_by_sorting(device_, problem))
      return false;
    if (problem.value_elements() < few_elements() || columns_held(device_, problem) != 0)
      return true;
    return problem.is<Columns>()
               ? problem.width < 16
               : problem.accumulator_bytes() / problem.batches <= device_.l2_bytes;
  }

  // Flattening the index costs little beside wide rows, which segments can then take.
  [[nodiscard]] bool takes_index_by_batch(const Problem& problem, Strategy requested) const {
    if (requested != Strategy::automatic)
      return requested == Strategy::direct || requested == Strategy::privatized;
    // Several passes repay a flattened index, unless each batch's slots stay in shared memory.
    if (problem.is<Centring>() &&
        (!suits_centring_by_atomics(problem) || columns_held(device_, problem) == 0))
      return false;
    return problem.row_bytes() < kSectorBytes && !is_costly_to_widen(problem);
  }

  // Only sums in a dense table are compiled for bytes.
  [[nodiscard]] bool takes_bytes(const Problem& problem, Strategy requested) const {
    return (requested == Strategy::automatic || requested == Strategy::privatized) &&
           problem.fold == Fold::sum && problem.in_place() && !problem.wide_out &&
           problem.slots <= ByteMap::kPatterns && columns_held(device_, problem) != 0;
  }

  // Only privatized sums are compiled for coordinates. The other strategies write out an index or
  // the updates anyway, and a small problem gains more from the low-contention path.
  [[nodiscard]] bool takes_coordinates(const Problem& problem, Strategy requested) const {
    if (problem.fold != Fold::sum || !problem.in_place() || problem.wide_out) return false;
    if (requested != Strategy::automatic) return requested == Strategy::privatized;
    Problem flattened = problem;
    flattened.map = IndexMap{};
    return problem.updates > waves(device_.tuning.launches.sampled_waves) &&
           fastest(flattened) == Strategy::privatized && fastest(problem) == Strategy::privatized;
  }

  [[nodiscard]] bool is_costly_to_widen(const Problem& problem) const {
    return !problem.in_place() &&
           problem.out_elements() > 4 * problem.value_elements() + few_elements();
  }

  const Properties& device_;
  const Thresholds& thresholds_;
};

}  // namespace

Selection select_strategy(const Properties& device, const Problem& problem, Strategy requested) {
  const Selector selector(device);
  if (problem.epilogue) return selector.with_epilogue(problem, requested);
  if (problem.is<GridMap>()) return selector.with_grid(problem, requested);
  const Strategy strategy =
      requested == Strategy::automatic ? selector.fastest(problem) : requested;
  return with_general_rules(problem, {strategy, selector.refusal(problem, strategy),
                                      !selector.takes_shortcut(problem, requested),
                                      /*estimates_in_planes=*/true});
}

}  // namespace strew::detail::gpu
