#include <cstddef>
#include <cstdint>

#include "strew/atomics/access.h"
#include "strew/atomics/warp.h"
#include "strew/kernels/gpu/atomic/plans/touched_slots.h"
#include "strew/kernels/gpu/atomic/touched_slots.h"

namespace strew::detail::gpu {
namespace {

__device__ std::uint32_t claim(const TouchedSlots& table, std::uint32_t count, Slot slot) {
  const std::uint32_t mine = table.entry_for(slot);
  // Without a second round of mixing, some strides would fall in long clusters.
  std::uint32_t hash = slot * 0x9E3779B1U;
  hash = (hash ^ hash >> 15) * 0x85EBCA6BU;
  for (std::uint32_t number = __umulhi(hash, count);;
       number = number + 1 < count ? number + 1 : 0) {
    const std::uint32_t held = atomic_compare_exchange(table.entries + number, table.vacant, mine);
    if (held == table.vacant || held == mine) return number;
  }
}

// A thread owns one update, and writes the number of its slot's entry in the table.
__global__ void __launch_bounds__(kBlockThreads)
    number_slots(LaunchPredicate predicate, const CheckedIndex index, std::int64_t updates,
                 const TouchedSlots table, std::uint32_t count, std::int32_t* numbers,
                 Rows<const std::byte> out) {
  if (!predicate.wait_and_test()) return;
  const std::int64_t position = thread_number();
  const Slot slot = position < updates ? index.slot(index.map.at(position), position) : index.slots;

  // One lane claims for all that share its slot, or a hot one would make a long queue.
  const NativeWarp warp = NativeWarp::whole();
  const unsigned leader = NativeWarp::lowest(peers_of(warp, slot));
  std::int32_t number = -1;
  if (leader == NativeWarp::lane() && slot != index.slots) {
    vendor::prefetch(out.row(0, slot));
    number = static_cast<std::int32_t>(claim(table, count, slot));
  }
  number = shuffle(warp, number, leader);
  if (position < updates) numbers[position] = number;
}

}  // namespace

void TouchedSlots::number(Queue& queue, const Problem& problem, std::int32_t* numbers) const {
  const auto row_bytes = problem.out.row_stride * static_cast<std::int64_t>(size_of(problem.dtype));
  queue.launch(number_slots, problem.updates, {}, queue.index_of(problem), problem.updates, *this,
               static_cast<std::uint32_t>(touched_table_size(problem)), numbers,
               {static_cast<const std::byte*>(problem.out.data), 0, row_bytes});
}

}  // namespace strew::detail::gpu
