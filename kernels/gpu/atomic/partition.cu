#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "strew/kernels/gpu/atomic/partition.h"

namespace strew::detail::gpu {
namespace {

// With more repeats among the samples, privatized's cache absorbs enough updates to beat a
// partition. The more a miss costs, the more it has to absorb.
int most_repeats(const Properties& device, const Problem& problem) {
  if (problem.updates < device.tuning.launches.partition_sampled_waves * device.resident_threads())
    return kSamples;
  const bool misses_are_cheap =
      !problem.is<Ones>() && problem.accumulator_bytes() <= device.l2_bytes;
  return misses_are_cheap ? kSamples / 4 : kSamples * 3 / 4;
}

// Beyond L2, a bucket has too few updates for each slot to repay flushing a sum. A minimum or
// maximum would wait for a load from L2 at each update, so it still gains.
bool gains_from_shared_memory(const Properties& device, const Problem& problem) {
  return problem.is<Ones>() || problem.fold != Fold::sum ||
         problem.accumulator_bytes() <= device.l2_bytes;
}

}  // namespace

Partition::Partition(const Properties& device, const Problem& problem, TableNeeds needs,
                     Arena& arena)
    : problem_(problem), most_repeats_(most_repeats(device, problem)) {
  const int least = std::max(least_shift(problem.slots), kSwizzledBits);
  const int most_held = std::min(floor_log2(dense_room(device, needs)), kKeyBits);
  const std::size_t element_size = problem.is<Ones>() ? 0 : size_of(problem.dtype);
  BucketRequest request{least, 0, std::max(sizeof *to_.keys, element_size)};
  to_.holds_buckets = least <= most_held && gains_from_shared_memory(device, problem);
  to_.prefetches = 8 * problem.updates >= problem.slots;
  if (to_.holds_buckets) {
    // Few buckets make long segments, and narrow ones make tables that are quick to flush.
    constexpr int kBucketBits = 7;
    request.shift = std::clamp(slot_bits(problem.slots - 1) - kBucketBits, least, most_held);
    const std::size_t bytes = dense_bytes(needs, 1 << request.shift);
    const bool is_alone = 2 * (bytes + kMaxStaticSharedBytes) > device.shared_bytes_per_block;
    to_.block = {is_alone ? kMaxBlockThreads : kMaxBlockThreads / 2, bytes};
    // Each block should have several parts, and each part enough updates to repay its flush.
    request.part_size = static_cast<std::uint32_t>(std::max<std::int64_t>(
        {problem.updates / 8 / device.multiprocessors, 2 << request.shift, 1 << 12}));
  } else {
    // Small parts keep the device on a few buckets at once, and those in L2.
    const std::int64_t bucket_bytes = device.l2_bytes / device.tuning.launches.buckets_in_l2;
    const int cached = floor_log2(bucket_bytes / problem.cell_size());
    request.shift = std::clamp(cached, least, kKeyBits);
    request.part_size = 8 * kBlockThreads;
  }
  to_.buckets = take_buckets(device, problem, request, arena);
  to_.buckets.state = arena.take<SortState>(1);
  to_.keys = arena.take<std::uint16_t>(to_.buckets.places());
  to_.payload = {problem.values.data,
                 arena.take(to_.buckets.places() * problem.width, element_size),
                 problem.values.row_stride,
                 problem.value_column_stride(),
                 problem.width,
                 element_size};
}

void Partition::sort(Queue& queue) const {
  const IndexSlots slots{queue.index_of(problem_)};
  if (problem_.is<Ones>()) return sort(queue, slots);
  visit_size(to_.payload.element_size, [&](auto element) {
    if constexpr (sizeof element <= sizeof(double)) sort<Bits<decltype(element)>>(queue, slots);
  });
}

}  // namespace strew::detail::gpu
