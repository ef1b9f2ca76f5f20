#include <algorithm>
#include <cstdint>

#include "strew/kernels/common/integers.h"
#include "strew/kernels/gpu/primitives/fill.h"
#include "strew/kernels/gpu/sort/pair_sort.h"
#include "strew/kernels/gpu/unique/key_set.h"
#include "strew/kernels/gpu/unique/unique.h"

namespace strew::detail::gpu {
namespace {

constexpr int kInFlight = 4;
constexpr int kTile = kInFlight * kBlockThreads;
constexpr int kDigitBits = 32;

// Blocks stride over tiles of the items. A thread loads all its items of a tile before it calls
// use(position, item) for any. It also calls that past the end, so that warps stay whole.
template <class Load, class Use>
__device__ void for_each_in_flight(std::int64_t count, Load load, Use use) {
  for (std::int64_t tile = std::int64_t{blockIdx.x} * kTile; tile < count;
       tile += std::int64_t{gridDim.x} * kTile) {
    const auto position = [&](int i) { return tile + i * kBlockThreads + threadIdx.x; };
    decltype(load(0)) items[kInFlight] = {};
#pragma unroll
    for (int i = 0; i < kInFlight; ++i) {
      if (position(i) < count) items[i] = load(position(i));
    }
#pragma unroll
    for (int i = 0; i < kInFlight; ++i) use(position(i), items[i]);
  }
}

// Notes the cell of each key. A block owns a tile at a time.
__global__ void __launch_bounds__(kBlockThreads)
    insert_keys(LaunchPredicate predicate, Keys keys, KeySet set, std::uint32_t* cell_of) {
  if (!predicate.wait_and_test()) return;
  keys.visit([&](const auto* words) {
    for_each_in_flight(
        keys.size, [&](std::int64_t i) { return words[i * keys.stride]; },
        [&](std::int64_t i, Key word) {
          KeySet::Insertion insertion{};
          if (i < keys.size) {
            insertion = set.insert(word ^ keys.sign);
            cell_of[i] = insertion.cell;
          }
          set.list(insertion);
        });
  });
}

// Threads stride over the list, and take one digit of each member to sort it by. A stable sort
// keeps the places that have no member at the end.
__global__ void __launch_bounds__(kBlockThreads)
    take_digits(LaunchPredicate predicate, KeySet set, int shift, std::uint32_t* digits,
                std::int64_t places) {
  if (!predicate.wait_and_test()) return;
  const std::uint32_t size = *set.size;
  for (std::int64_t i = thread_number(); i < places; i += thread_count()) {
    if (i >= size) set.members[i] = 0;
    digits[i] = i < size ? static_cast<std::uint32_t>(set.key_in(set.members[i]) >> shift) : ~0U;
  }
}

// Threads stride over the sorted list. After an overflow, the result has no keys.
__global__ void __launch_bounds__(kBlockThreads)
    rank_members(LaunchPredicate predicate, KeySet set, UniqueProblem problem, FaultRecord faults) {
  if (!predicate.wait_and_test()) return;
  const bool has_overflowed = set.has_overflowed();
  const std::int64_t count = has_overflowed ? 0 : *set.size;
  if (thread_number() == 0) {
    *problem.count = count;
    if (has_overflowed) faults.post(problem.over_capacity());
  }
  const std::int64_t end = problem.waits ? count : problem.distinct.size;
  for (std::int64_t i = thread_number(); i < end; i += thread_count()) {
    problem.distinct.store(i, i < count ? set.key_in(set.members[i]) : kLargestKey);
    if (i < count) set.cells[set.members[i]] = i;
  }
}

// Replaces each key's cell with its rank. A block owns a tile at a time.
__global__ void __launch_bounds__(kBlockThreads)
    rank_keys(LaunchPredicate predicate, KeySet set, std::uint32_t* cell_of, std::int64_t count) {
  if (!predicate.wait_and_test()) return;
  const bool has_overflowed = *set.size > set.capacity;
  for_each_in_flight(
      count, [&](std::int64_t i) { return static_cast<std::uint32_t>(set.cells[cell_of[i]]); },
      [&](std::int64_t i, std::uint32_t rank) {
        if (i < count) cell_of[i] = has_overflowed ? ~0U : rank;
      });
}

// How many places of the list to sort. Only the host can size the vendor's sort.
std::int64_t places_to_sort(Queue& queue, const KeySet& set, bool waits) {
  std::uint32_t size = set.capacity;
  queue.enqueue([&](vendor::Stream stream) {
    if (!waits || vendor::is_capturing(stream)) return vendor::kSuccess;
    const vendor::Error error = vendor::copy_async(&size, set.size, sizeof size, stream);
    return error != vendor::kSuccess ? error : vendor::synchronize(stream);
  });
  return std::min(size, set.capacity);
}

}  // namespace

void run_unique(Queue& queue, const UniqueProblem& problem, Arena& arena) {
  const std::int64_t size = problem.keys.size;
  const std::int64_t capacity = std::min(problem.distinct.size, size);
  const std::int64_t cells = KeySet::cells_for(capacity);
  PairSort sort(queue, capacity, std::min(problem.keys.bits, kDigitBits), arena);
  KeySet set{arena.take<Key>(cells), arena.take<std::uint32_t>(capacity),
             arena.take<std::uint32_t>(1), static_cast<std::uint32_t>(capacity)};
  auto* digits = arena.take<std::uint32_t>(capacity);
  if (arena.measuring()) return;

  auto* const cell_of = reinterpret_cast<std::uint32_t*>(problem.ranks);
  const auto tiles = ceil_div<std::int64_t>(size, kTile);
  fill(queue, set.cells, cells, KeySet::kEmpty);
  fill(queue, set.size, 1);
  queue.launch_persistent(insert_keys, tiles, {}, problem.keys, set, cell_of);

  // The sort that groups updates has keys of 32 bits. Calling it twice moves less memory than a
  // sort of wider keys would.
  std::int64_t places = places_to_sort(queue, set, problem.waits);
  if (!sort.has_scratch_for(places)) places = capacity;
  for (int shift = 0; places != 0 && shift < problem.keys.bits; shift += kDigitBits) {
    queue.launch(take_digits, queue.striding_threads(places), {}, set, shift, digits, places);
    sort.run(digits, set.members, places);
  }
  queue.launch(rank_members, queue.striding_threads(problem.distinct.size + 1), {}, set, problem,
               queue.faults());
  queue.launch_persistent(rank_keys, tiles, {}, set, cell_of, size);
}

}  // namespace strew::detail::gpu
