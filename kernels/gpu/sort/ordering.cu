#include <algorithm>
#include <cstdint>

#include "strew/kernels/gpu/primitives/fill.h"
#include "strew/kernels/gpu/sort/ordering.h"

namespace strew::detail::gpu {
namespace {

using Step = Groups::Words;

struct Listing {
  Slot* slots;
  std::uint32_t* positions;  // Optional.
  DeviceFlag descends;       // If present, an entry out of order raises it and stops the kernel.
  unsigned* unsorted;        // If present, an entry out of order sets it and is a fault.
};

// Checks the index and narrows it to 32 bits. In each round, a thread owns Groups::kStep adjacent
// updates and a block owns consecutive steps. An unsorted index nearly always shows in a block's
// first round, so testing for order costs almost nothing.
__global__ void __launch_bounds__(kBlockThreads)
    list_updates(LaunchPredicate predicate, CheckedIndex index, std::int64_t updates,
                 Listing listing) {
  constexpr int kStep = Groups::kStep;
  if (!predicate.wait_and_test()) return;
  for (std::int64_t block_first = std::int64_t{blockIdx.x} * blockDim.x * kStep;
       block_first < updates; block_first += thread_count() * kStep) {
    const std::int64_t first = block_first + threadIdx.x * kStep;
    std::int64_t indices[kStep + 1];  // It begins with the entry before `first`.
#pragma unroll
    for (int i = 0; i <= kStep; ++i)
      indices[i] = index.map.at(std::clamp<std::int64_t>(first + i - 1, 0, updates - 1));

    Step slots;
    Step positions;
    std::int64_t descent = -1;
#pragma unroll
    for (int i = kStep - 1; i >= 0; --i) {
      slots.at[i] = first + i < updates ? index.slot(indices[i + 1], first + i) : index.slots;
      positions.at[i] = slots.at[i] == index.slots ? 0 : first + i;
      if (index.map.adjust(indices[i + 1], index.slots) < index.map.adjust(indices[i], index.slots))
        descent = first + i;
    }
    if (listing.descends.flag != nullptr && __syncthreads_or(descent >= 0)) {
      if (threadIdx.x == 0) *listing.descends.flag = 1;
      return;
    }
    if (listing.unsorted != nullptr && descent >= 0) {
      *listing.unsorted = 1;
      index.faults.post({Fault::unsorted, index.op, descent});
    }
    if (first >= updates) continue;
    *reinterpret_cast<Step*>(listing.slots + first) = slots;
    if (listing.positions != nullptr)
      *reinterpret_cast<Step*>(listing.positions + first) = positions;
  }
}

}  // namespace

Ordering::Ordering(Queue& queue, const Problem& problem, Options options, bool has_room,
                   Arena& arena)
    : queue_(queue),
      problem_(problem),
      count_(round_up<std::int64_t>(problem.updates, Groups::kStep)) {
  const auto places = round_up<std::int64_t>(count_, kVectorBytes);
  if (!has_room) {
    slots_ = arena.take<Slot>(places);
    positions_ = arena.take<std::uint32_t>(places);
  }
  if (!options.may_sort) {
    hint_flags_ = arena.take<SortedHintFlags>(1);
  } else if (!problem.is<InOrder>() && CountingSort::suits(queue.properties(), problem)) {
    counting_sort_.emplace(queue.properties(), problem, options.may_repeat_slots, arena);
  } else {
    stable_sort_.emplace(queue, count_, slot_bits(problem.slots), arena);
  }
}

Groups Ordering::run(std::uint32_t* room) {
  if (room != nullptr) {
    slots_ = room;
    positions_ = room + count_;
  }
  Listing listing{slots_, positions_, {}, nullptr};
  DeviceFlag moved;
  if (hint_flags_ != nullptr) {
    fill(queue_, hint_flags_, 1);
    listing.unsorted = &hint_flags_->unsorted;
    moved = {&hint_flags_->moved};
  } else if (counting_sort_) {
    moved = listing.descends = counting_sort_->prepare(queue_);
  }
  // A plan, dots, and weights with several heads need the positions even if no update moved.
  if (room != nullptr || problem_.dots || problem_.gathering().heads > 1) moved = {};
  if (moved.flag != nullptr) listing.positions = nullptr;

  const CheckedIndex index = queue_.index_of(problem_);
  queue_.launch_persistent(list_updates,
                           ceil_div<std::int64_t>(count_ / Groups::kStep, kBlockThreads), {}, index,
                           problem_.updates, listing);
  if (counting_sort_) counting_sort_->run(queue_, index, slots_, positions_, count_);
  if (stable_sort_) stable_sort_->run(slots_, positions_, count_);
  if (room != nullptr && slots_ != room) {
    for (const auto& [to, from] : {std::pair(room, slots_), std::pair(room + count_, positions_)}) {
      queue_.enqueue([&, to = to, from = from](vendor::Stream stream) {
        return vendor::copy_async(to, from, count_ * sizeof *from, stream);
      });
    }
  }
  return {slots_,
          positions_,
          count_,
          problem_.slots,
          listing.unsorted,
          moved,
          static_cast<std::uint32_t>(problem_.updates - 1)};
}

}  // namespace strew::detail::gpu
