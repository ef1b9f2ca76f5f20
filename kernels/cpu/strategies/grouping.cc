#include "strew/kernels/cpu/strategies/grouping.h"

#include <algorithm>
#include <utility>
#include <variant>

#include "strew/atomics/atomics.h"
#include "strew/kernels/cpu/primitives/prefetch.h"
#include "strew/kernels/cpu/simd/slot_loops.h"
#include "strew/kernels/cpu/sort/radix.h"
#include "strew/kernels/cpu/strategies/index_check.h"

namespace strew::detail::cpu {
namespace {

constexpr std::int64_t kUpdatesPerLine = 64 / sizeof(Update);

}  // namespace

Grouping::Grouping(const Machine& machine, const Problem& problem, bool may_sort, Arena& arena)
    : machine_(machine),
      problem_(problem),
      may_sort_(may_sort),
      threads_(threads_for(machine.executor, problem.updates * 32)),
      digit_bits_(
          ceil_div(slot_bits(problem.slots), ceil_div(slot_bits(problem.slots), kMaxDigitBits))) {
  if (problem.is<Grouped>()) return;
  updates_ = arena.take<Update>(problem.updates + kUpdatesPerLine);
  if (may_sort) {
    spare_ = arena.take<Update>(problem.updates + kUpdatesPerLine);
    cursors_ = arena.take<std::uint32_t>(threads_ * buckets());
  }
}

Fault Grouping::run() {
  if (const Fault fault = problem_.is<Grouped>() ? Fault{} : order()) return fault;
  ordered_ = problem_.is<Grouped>() ? static_cast<const Update*>(problem_.get<Grouped>().groups)
                                    : updates_;

  // Dropped updates lie at the end, and at the start too where a sorted index begins negative.
  placed_ = {0, problem_.updates};
  const auto dropped = [&](std::int64_t i) { return ordered_[i].slot == problem_.slots; };
  while (placed_.size() > 0 && dropped(placed_.end - 1)) --placed_.end;
  while (placed_.size() > 0 && dropped(placed_.begin)) ++placed_.begin;
  return {};
}

Fault Grouping::order() {
  // The first pass reads the index itself, so an unsorted one is never written out as a list.
  CheckedSlots checked(problem_);
  const auto from_index = [&](Range range, auto body) {
    Block slots;
    for_each_piece(range, kBlock, [&](Range block) {
      checked.resolve(block, slots.data());
      for (std::int64_t i = block.begin; i < block.end; ++i) {
        body(Update{slots[i - block.begin], static_cast<std::uint32_t>(i)});
      }
    });
  };
  const auto from_list = [&](Range range, auto body) {
    std::for_each(updates_ + range.begin, updates_ + range.end, body);
  };

  const std::int64_t descent = first_descent();
  const bool sorted = descent == problem_.updates;
  if (sorted || !may_sort_) {
    in_shares([&](int /*thread*/, Range mine) {
      from_index(mine, [to = updates_](Update update) { to[update.position] = update; });
    });
  } else {
    sort_digit(from_index, 0);
  }
  if (const Fault fault = checked.fault()) return fault;
  if (!sorted && !may_sort_) return {Fault::unsorted, problem_.op, descent};
  for (int shift = digit_bits_; !sorted && shift < slot_bits(problem_.slots);
       shift += digit_bits_) {
    sort_digit(from_list, shift);
  }
  return {};
}

// Threads take equal shares of the updates, and so equal work under any skew.
template <class Body>
void Grouping::in_shares(Body body) const {
  run_shares(machine_.executor, threads_, problem_.updates, body);
}

// Finds the first entry that is out of order. Each thread stops at its first, so this costs an
// unsorted index next to nothing.
std::int64_t Grouping::first_descent() const {
  std::int64_t first = problem_.updates;
  in_shares([&, map = problem_.index()](int /*thread*/, Range mine) {
    std::int64_t i = mine.begin;
    // Only wrapping can make slots descend where the entries do not.
    const auto skip_ascent = [&](const auto* entries) {
      i = std::is_sorted_until(entries + std::max<std::int64_t>(i - 1, 0), entries + mine.end) -
          entries;
    };
    if (map.bounds != Bounds::wrap) {
      map.is_64_bit ? skip_ascent(static_cast<const std::int64_t*>(map.data))
                    : skip_ascent(static_cast<const std::int32_t*>(map.data));
    }
    while (i < mine.end && !map.descends_at(i, problem_.slots)) ++i;
    if (i < mine.end) atomic_min(&first, i);
  });
  return first;
}

// One pass of a least-significant-digit radix sort. source(range, body) visits the updates.
template <class Source>
void Grouping::sort_digit(Source source, int shift) {
  const auto digit = [shift, mask = static_cast<Slot>(buckets() - 1)](Update update) {
    return (update.slot >> shift) & mask;
  };
  in_shares([&](int thread, Range mine) {
    std::uint32_t* const counts = cursors_ + thread * buckets();
    std::fill_n(counts, buckets(), 0);
    source(mine, [=](Update update) { ++counts[digit(update)]; });
  });
  counts_to_offsets(cursors_, buckets(), threads_, buckets());
  in_shares([&](int thread, Range mine) {
    source(mine, [digit, to = spare_, cursors = cursors_ + thread * buckets()](Update update) {
      Update* const place = to + cursors[digit(update)]++;
      // No hardware prefetcher follows this many streams.
      prefetch<Into::l2, /*ForWriting=*/true>(place + kUpdatesPerLine);
      *place = update;
    });
  });
  std::swap(updates_, spare_);
}

}  // namespace strew::detail::cpu
