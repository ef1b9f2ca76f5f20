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
      buffers_{arena.take<KeyAndId>(most_entries), arena.take<KeyAndId>(most_entries)},
      stack_size_(cursors_of_all_levels(most_entries)),
      stacks_(arena.take<std::uint32_t>(threads * stack_size_)) {}

void KeySort::run(std::int64_t count) const { sort({{0, count}, 0, threads_, stacks_}); }

// NOLINTNEXTLINE(misc-no-recursion): each level takes at least five of the 64 bits.
void KeySort::sort(Job job) const {
  const Range range = job.range;
  if (range.size() <= kSmallBucket) return insert_each(range, job.buffer);
  if (job.threads > 1)
    job.threads = std::min(job.threads, threads_for(executor_, range.size() * kBytesForEach));
  const auto [least, most] = span_of(job);
  if (least == most) return insert_each(range, job.buffer);

  const int span_bits = 64 - __builtin_clzll(most - least);
  const int shift = std::max(span_bits - digit_bits_for(range.size()), 0);
  const auto buckets = static_cast<std::int64_t>((most - least) >> shift) + 1;
  distribute(job, least, shift, buckets);
  job.buffer ^= 1;
  sort_buckets(job, buckets);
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

// All the threads sort each bucket that is a large part of the range. The other buckets are shared
// out among them, so the work stays even under any skew.
// NOLINTNEXTLINE(misc-no-recursion)
void KeySort::sort_buckets(const Job& job, std::int64_t buckets) const {
  // The last thread's cursors have come to rest at the ends of the buckets.
  const std::uint32_t* const ends = job.cursors + (job.threads - 1) * stack_size_;
  const auto start_of = [&](std::int64_t i) {
    return job.range.begin + (i == 0 ? 0 : ends[i - 1]);
  };
  const auto bucket = [&](std::int64_t i) { return Range{start_of(i), start_of(i + 1)}; };
  const std::int64_t large = job.threads == 1
                                 ? job.range.size()
                                 : std::max(job.range.size() / 8 / job.threads, kSmallBucket);

  for (std::int64_t i = 0; job.threads > 1 && i < buckets; ++i) {
    if (bucket(i).size() > large) sort({bucket(i), job.buffer, job.threads, job.cursors + buckets});
  }
  // Threads take a few buckets at a time, as they become free.
  const std::int64_t step = job.threads == 1 ? buckets : 4;
  std::int64_t next = 0;
  run_tasks(executor_, job.threads, [&](int thread) {  // NOLINT(misc-no-recursion)
    std::uint32_t* const cursors = job.cursors + thread * stack_size_ + buckets;
    for (std::int64_t first = 0; (first = atomic_fetch_add(&next, step)) < buckets;) {
      const std::int64_t last = std::min(first + step, buckets);
      // One pass of insertion covers a whole run of small buckets.
      std::int64_t done = start_of(first);
      for (std::int64_t i = first; i < last; ++i) {
        const Range range = bucket(i);
        if (range.size() <= kSmallBucket) continue;
        insert_each({done, range.begin}, job.buffer);
        if (range.size() <= large) sort({range, job.buffer, 1, cursors});
        done = range.end;
      }
      insert_each({done, start_of(last)}, job.buffer);
    }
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
