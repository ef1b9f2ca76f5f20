#include "strew/kernels/gpu/dispatch/cost_model.h"

#include <algorithm>
#include <cstdint>

#include "strew/kernels/gpu/atomic/plans/packed_keys.h"
#include "strew/kernels/gpu/atomic/plans/table_plans.h"
#include "strew/kernels/gpu/atomic/plans/touched_slots.h"
#include "strew/kernels/gpu/tuning/limits.h"

namespace strew::detail::gpu {
namespace {

double real(std::int64_t number) { return static_cast<double>(number); }

// A narrow float goes to f32 accumulators, which are cleared first and rounded afterwards.
double cost_of_widening(const Properties& device, const Problem& problem) {
  if (problem.in_place()) return 0;
  const Costs& cost = device.tuning.costs;
  const bool is_sparse = suits_touched_table(device, problem);
  const std::int64_t rows = is_sparse ? touched_table_size(problem) : problem.slots;
  const double sectors =
      real(problem.batches * rows * problem.accumulator_row_bytes()) / kSectorBytes;
  return cost.widened_sector * sectors +
         (is_sparse ? cost.touched_slot_claim * real(problem.updates) : 0);
}

}  // namespace

unsigned columns_held(const Properties& device, const Problem& problem) {
  return panel_columns(device, {problem.cell_size(), 0}, problem.value_grid(), problem.slots);
}

double cost_by_atomics(const Properties& device, const Problem& problem) {
  const Costs& cost = device.tuning.costs;
  const double widening = cost_of_widening(device, problem);
  const double elements = real(problem.value_elements());
  if (const unsigned columns = columns_held(device, problem)) {
    return widening + (cost.panel_element + cost.panel_row / columns) * elements +
           cost.panel_flush * real(problem.out_elements());
  }
  const std::int64_t row_bytes = problem.accumulator_row_bytes();
  const std::int64_t rows = problem.batches * problem.updates;
  const std::int64_t touched = std::min(rows * row_bytes, problem.accumulator_bytes());
  const double each = (touched > device.l2_bytes ? cost.atomic_beyond_l2 : 1) *
                      (problem.fold == Fold::sum ? 1 : cost.atomic_after_load);
  const double launches =
      problem.is_long_f32_sum() ? cost.eviction_launches * real(device.resident_threads()) : 0;
  return widening + launches + each * real(rows * ceil_div(row_bytes, kSectorBytes)) +
         cost.loaded_element * elements;
}

double cost_by_sorting(const Properties& device, const Problem& problem) {
  const Costs& cost = device.tuning.costs;
  const double launches = cost.sort_launches * real(device.resident_threads());
  const double each =
      problem.slots < kLeastWarpLanes ? cost.sorted_update_of_few_slots : cost.sorted_update;
  const double sorting =
      each * real(problem.updates) +
      cost.sort_start * real(std::min(problem.updates, 4 * device.resident_threads()));
  const bool has_vectors = problem.row_bytes() % kVectorBytes == 0;
  const double row = cost.gathered_sector * real(problem.row_bytes()) / kSectorBytes +
                     (has_vectors ? 0 : cost.unpacked_element * real(problem.width));
  return launches + sorting + row * real(problem.batches * problem.updates);
}

double cost_of_finishing(const Properties& device, const Problem& problem) {
  return real(problem.updates) +
         device.tuning.costs.widened_sector * real(problem.accumulator_bytes()) / kSectorBytes;
}

// Keys are made on the fly, except those of narrow floats, which are first written out.
double cost_by_packed_keys(const Properties& device, const Problem& problem) {
  const double writing =
      problem.in_place() ? 0 : device.tuning.costs.written_key * real(problem.value_elements());
  return cost_by_atomics(device, max_of_keys(problem)) + writing;
}

}  // namespace strew::detail::gpu
