#include "strew/kernels/cpu/grouping.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <numeric>
#include <utility>
#include <variant>

#include "strew/atomics/atomics.h"
#include "strew/kernels/cpu/index_check.h"
#include "strew/kernels/cpu/slot_loops.h"

namespace strew::detail::cpu {
namespace {

// Each bucket keeps a line of cache open, and 2^11 of those still fit beside the cursors.
constexpr int kMaxDigitBits = 11;
constexpr std::int64_t kUpdatesPerLine = 64 / sizeof(Update);

}  // namespace

Grouping::Grouping(const Machine& machine, const Problem& problem, bool may_sort, Arena& arena)
    : machine_(machine),
      problem_(problem),
      may_sort_(may_sort),
      threads_(threads_for(machine.executor, problem.updates * 32)),
      digit_bits_(
          ceil_div(slot_bits(problem.slots), ceil_div(slot_bits(problem.slots), kMaxDigitBits))),
      updates_(arena.take<Update>(problem.updates + kUpdatesPerLine)),
      first_descent_(problem.updates) {
  if (may_sort) {
    spare_ = arena.take<Update>(problem.updates + kUpdatesPerLine);
    cursors_ = arena.take<std::uint32_t>(threads_ * buckets());
  }
}

Fault Grouping::run() {
  if (const Fault fault = list_updates()) return fault;
  if (first_descent_ != problem_.updates) {
    if (!may_sort_) return {Fault::unsorted, problem_.op, first_descent_};
    for (int shift = 0; shift < slot_bits(problem_.slots); shift += digit_bits_) sort_digit(shift);
  }
  // Dropped updates lie at the end, and at the start too where a sorted index begins negative.
  placed_ = {0, problem_.updates};
  const auto dropped = [&](std::int64_t i) { return updates_[i].slot == problem_.slots; };
  while (placed_.size() > 0 && dropped(placed_.end - 1)) --placed_.end;
  while (placed_.size() > 0 && dropped(placed_.begin)) ++placed_.begin;
  return {};
}

Fault Grouping::list_updates() {
  CheckedSlots checked(problem_);
  const IndexMap map = std::get<IndexMap>(problem_.map);
  run_tasks(machine_.executor, threads_, [&](int thread) {
    const Range mine = share(problem_.updates, threads_, thread);
    Block slots;
    for_each_piece(mine, kBlock, [&](Range block) {
      checked.resolve(block, slots.data());
      for (std::int64_t i = block.begin; i < block.end; ++i) {
        updates_[i] = {slots[i - block.begin], static_cast<std::uint32_t>(i)};
      }
    });
    for (std::int64_t i = mine.begin; i < mine.end; ++i) {
      if (map.descends_at(i, problem_.slots)) {
        atomic_min(&first_descent_, i);
        break;
      }
    }
  });
  return checked.fault();
}

// One pass of a least-significant-digit radix sort. Threads take equal shares under any skew.
void Grouping::sort_digit(int shift) {
  const auto mask = static_cast<Slot>(buckets() - 1);
  const auto for_each_update = [&](auto start, auto body) {
    run_tasks(machine_.executor, threads_, [&](int thread) {
      const Range mine = share(problem_.updates, threads_, thread);
      std::uint32_t* const cursors = cursors_ + thread * buckets();
      start(cursors);
      std::for_each(updates_ + mine.begin, updates_ + mine.end,
                    [=](Update update) { body(update, cursors[(update.slot >> shift) & mask]); });
    });
  };

  for_each_update([&](std::uint32_t* counts) { std::fill_n(counts, buckets(), 0); },
                  [](Update /*update*/, std::uint32_t& count) { ++count; });
  counts_to_offsets();
  for_each_update([](std::uint32_t* /*cursors*/) {},
                  [to = spare_](Update update, std::uint32_t& cursor) {
                    Update* const place = to + cursor++;
                    // No hardware prefetcher follows this many streams.
                    __builtin_prefetch(place + kUpdatesPerLine, 1, 2);
                    *place = update;
                  });
  std::swap(updates_, spare_);
}

// An exclusive sum by bucket and then by thread, in an order that reads memory in sequence.
void Grouping::counts_to_offsets() {
  std::array<std::uint32_t, std::size_t{1} << kMaxDigitBits> next{};
  const auto for_each_count = [&](auto body) {
    for (int thread = 0; thread < threads_; ++thread) {
      std::uint32_t* const counts = cursors_ + thread * buckets();
      for (std::int64_t bucket = 0; bucket < buckets(); ++bucket)
        body(next[bucket], counts[bucket]);
    }
  };
  for_each_count([](std::uint32_t& total, std::uint32_t count) { total += count; });
  std::exclusive_scan(next.begin(), next.begin() + buckets(), next.begin(), std::uint32_t{0});
  for_each_count(
      [](std::uint32_t& offset, std::uint32_t& count) { offset += std::exchange(count, offset); });
}

}  // namespace strew::detail::cpu
