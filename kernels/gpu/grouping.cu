#define STREW_VENDOR_SORT
#include <cstdint>

#include "strew/kernels/gpu/grouping.h"
#include "strew/kernels/gpu/pack.h"

namespace strew::detail::gpu {
namespace {

using Step = Pack<std::uint32_t, Groups::kStep>;

// Checks the index and narrows it to 32-bit (slot, position) pairs.
__global__ void __launch_bounds__(kBlockThreads)
    list_updates(CheckedIndex index, std::int64_t updates, Slot* slots, std::uint32_t* positions,
                 unsigned* unsorted) {
  const std::int64_t first = thread_number() * Groups::kStep;
  if (first >= updates) return;
  std::int64_t indices[Groups::kStep] = {};
#pragma unroll
  for (int i = 0; i < Groups::kStep; ++i) {
    if (first + i < updates) indices[i] = index.map.at(first + i);
  }
  Step step_slots;
  Step step_positions;
#pragma unroll
  for (int i = 0; i < Groups::kStep; ++i) {
    const std::int64_t position = first + i;
    step_slots.at[i] = position < updates ? index.slot(indices[i], position) : index.slots;
    step_positions.at[i] = step_slots.at[i] == index.slots ? 0 : position;
    if (unsorted != nullptr && position < updates && index.map.descends_at(position, index.slots)) {
      *unsorted = 1;
      index.faults.post({Fault::unsorted, index.op, position});
    }
  }
  *reinterpret_cast<Step*>(slots + first) = step_slots;
  *reinterpret_cast<Step*>(positions + first) = step_positions;
}

}  // namespace

Grouping::Grouping(Queue& queue, const Problem& problem, bool may_sort, Arena& arena)
    : queue_(queue),
      problem_(problem),
      count_(round_up<std::int64_t>(problem.updates, Groups::kStep)) {
  if (problem.is_grouped) return;
  for (int i = 0; i < (may_sort ? 2 : 1); ++i) {
    slots_[i] = arena.take<Slot>(count_);
    positions_[i] = arena.take<std::uint32_t>(count_);
  }
  if (may_sort) {
    sort(nullptr);
    sort_scratch_ = arena.take<std::byte>(static_cast<std::int64_t>(sort_bytes_));
  } else {
    unsorted_ = arena.take<unsigned>(1);
  }
}

void Grouping::run_into(void* groups) {
  const Groups made = run();
  auto* to = static_cast<std::uint32_t*>(groups);
  for (const std::uint32_t* const from : {made.slots, made.positions}) {
    queue_.enqueue([&](vendor::Stream stream) {
      return vendor::copy_async(to, from, count_ * sizeof *from, stream);
    });
    to += count_;
  }
}

Groups Grouping::run() {
  if (problem_.is_grouped) {
    const auto* const words = static_cast<const std::uint32_t*>(problem_.groups);
    return {words, words + count_, count_, problem_.slots, nullptr};
  }
  if (unsorted_ != nullptr) {
    queue_.enqueue([&](vendor::Stream stream) {
      return vendor::zero_async(unsorted_, sizeof *unsorted_, stream);
    });
  }
  queue_.launch(list_updates, count_ / Groups::kStep, {}, queue_.index_of(problem_),
                problem_.updates, slots_[0], positions_[0], unsorted_);
  if (sort_scratch_ != nullptr) sort(sort_scratch_);
  return {slots_[0], positions_[0], count_, problem_.slots, unsorted_};
}

void Grouping::sort(void* scratch) {
  queue_.enqueue([&](vendor::Stream stream) {
    return vendor::sort_pairs(scratch, sort_bytes_, slots_, positions_,
                              static_cast<std::uint32_t>(count_), slot_bits(problem_.slots),
                              stream);
  });
}

}  // namespace strew::detail::gpu
