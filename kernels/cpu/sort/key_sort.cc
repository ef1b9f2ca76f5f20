#include "strew/kernels/cpu/sort/key_sort.h"

#include <algorithm>

#include "strew/atomics/atomics.h"
#include "strew/kernels/common/integers.h"
#include "strew/kernels/cpu/primitives/prefetch.h"
#include "strew/kernels/cpu/sort/radix.h"

namespace strew::detail::cpu {
namespace {

// Insertion sorts a bucket this small faster than another level would.
constexpr std::int64_t kSmallBucket = 32;
constexpr std::int64_t kBytesForEach = 4 * sizeof(KeyAndId);

int digit_bits_for(std::int64_t entries) {
  return std::min(floor_log2(entries | 2), kMaxDigitBits);
}

// The digits of all the levels have 64 bits at most between them.
std::int64_t cursors_of_all_levels(std::int64_t entries) {
  const int bits = digit_bits_for(entries);
  return std::int64_t{ceil_div(64, bits)} << bits;
}

}  // namespace

KeySort::KeySort(Executor& executor, int threads, std::int64_t most_entries, Arena& arena)
    : executor_(executor),
      threads_(threads),
      stack_size_(cursors_of_all_levels(most_entries)),
      stacks_(arena.take<std::uint32_t>(threads * stack_size_)) {
  for (KeyAndId*& buffer : buffers_) buffer = arena.take<KeyAndId>(most_entries);
}

void KeySort::run(std::int64_t count) const { sort_together({{0, count}, 0, threads_, stacks_}); }

// NOLINTBEGIN(misc-no-recursion): each level takes at least five of the 64 bits.

// All the threads sort each bucket that is a large part of the range. They take the others a few at
// a time, as they become free, so the work stays even under any skew.
void KeySort::sort_together(Job job) const {
  constexpr std::int64_t kAtOnce = 4;
  job.threads = std::min(job.threads, threads_for(executor_, job.range.size() * kBytesForEach));
  if (job.threads == 1) return sort_alone(job);
  const Buckets buckets = split(job);
  std::uint32_t* const cursors = job.cursors + buckets.count;
  const std::int64_t large = std::max(job.range.size() / 8 / job.threads, kSmallBucket);
  for (std::int64_t i = 0; i < buckets.count; ++i) {
    if (buckets[i].size() > large)
      sort_together({buckets[i], buckets.buffer, job.threads, cursors});
  }
  std::int64_t next = 0;
  run_tasks(executor_, job.threads, [&](int thread) {
    for (std::int64_t first = 0; (first = atomic_fetch_add(&next, kAtOnce)) < buckets.count;) {
      sort_each(buckets, {first, std::min(first + kAtOnce, buckets.count)}, large,
                cursors + thread * stack_size_);
    }
  });
}

void KeySort::sort_alone(const Job& job) const {
  const Buckets buckets = split(job);
  sort_each(buckets, {0, buckets.count}, job.range.size(), job.cursors + buckets.count);
}

// Sorts those of the chosen buckets that have up to `most_entries`. One pass of insertion covers a
// whole run of small ones.
void KeySort::sort_each(const Buckets& buckets, Range chosen, std::int64_t most_entries,
                        std::uint32_t* cursors) const {
  std::int64_t done = buckets.start_of(chosen.begin);
  for (std::int64_t i = chosen.begin; i < chosen.end; ++i) {
    const Range range = buckets[i];
    if (range.size() <= kSmallBucket) continue;
    insert_each({done, range.begin}, buckets.buffer);
    if (range.size() <= most_entries) sort_alone({range, buckets.buffer, 1, cursors});
    done = range.end;
  }
  insert_each({done, buckets.start_of(chosen.end)}, buckets.buffer);
}

// NOLINTEND(misc-no-recursion)

// If the range needs no further level, this finishes it, and gives no buckets.
KeySort::Buckets KeySort::split(const Job& job) const {
  const auto [least, most] = job.range.size() > kSmallBucket ? span_of(job) : Span{};
  if (least == most) {
    insert_each(job.range, job.buffer);
    return {};
  }
  const int span_bits = 64 - __builtin_clzll(most - least);
  const int shift = std::max(span_bits - digit_bits_for(job.range.size()), 0);
  const auto count = static_cast<std::int64_t>((most - least) >> shift) + 1;
  distribute(job, least, shift, count);
  // The last thread's cursors have come to rest at the ends of the buckets.
  return {count, job.buffer ^ 1, job.range.begin, job.cursors + (job.threads - 1) * stack_size_};
}

KeySort::Span KeySort::span_of(const Job& job) const {
  const KeyAndId* const from = buffers_[job.buffer] + job.range.begin;
  Span all{kLargestKey, 0};
  run_shares(executor_, job.threads, job.range.size(), [&](int /*thread*/, Range mine) {
    Span own{kLargestKey, 0};
    for (std::int64_t i = mine.begin; i < mine.end; ++i) {
      const Key key = from[i].key;
      own = {std::min(own.least, key), std::max(own.most, key)};
    }
    atomic_min(&all.least, own.least);
    atomic_max(&all.most, own.most);
  });
  return all;
}

// Moves the range to the other buffer, in order of digit.
void KeySort::distribute(const Job& job, Key least, int shift, std::int64_t buckets) const {
  const KeyAndId* const from = buffers_[job.buffer] + job.range.begin;
  KeyAndId* const to = buffers_[job.buffer ^ 1] + job.range.begin;
  const auto for_each_entry = [=](Range mine, std::uint32_t* cursors, auto body) {
    for (std::int64_t i = mine.begin; i < mine.end; ++i)
      body(from[i], cursors[(from[i].key - least) >> shift]);
  };
  run_shares(executor_, job.threads, job.range.size(), [&](int thread, Range mine) {
    std::uint32_t* const counts = job.cursors + thread * stack_size_;
    std::fill_n(counts, buckets, 0);
    for_each_entry(mine, counts, [](KeyAndId /*entry*/, std::uint32_t& count) { ++count; });
  });
  counts_to_offsets(job.cursors, buckets, job.threads, stack_size_);
  run_shares(executor_, job.threads, job.range.size(), [&](int thread, Range mine) {
    for_each_entry(mine, job.cursors + thread * stack_size_,
                   [to](KeyAndId entry, std::uint32_t& cursor) {
                     KeyAndId* const place = to + cursor++;
                     prefetch_at(place, kLineBytes);
                     *place = entry;
                   });
  });
}

void KeySort::insert_each(Range range, int buffer) const {
  const KeyAndId* const from = buffers_[buffer];
  KeyAndId* const to = buffers_[0];
  for (std::int64_t i = range.begin; i < range.end; ++i) {
    const KeyAndId entry = from[i];
    std::int64_t place = i;
    for (; place > range.begin && to[place - 1].key > entry.key; --place) to[place] = to[place - 1];
    to[place] = entry;
  }
}

}  // namespace strew::detail::cpu
