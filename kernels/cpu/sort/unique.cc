#include "strew/kernels/cpu/sort/unique.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <numeric>

#include "strew/kernels/common/integers.h"
#include "strew/kernels/cpu/primitives/prefetch.h"
#include "strew/kernels/cpu/primitives/tasks.h"
#include "strew/kernels/cpu/sort/key_sort.h"

namespace strew::detail::cpu {
namespace {

// A cache has a line for this many of its thread's keys, which bounds the cost of clearing it.
constexpr std::int64_t kKeysPerLine = 4;
constexpr std::int64_t kMaxLines = std::int64_t{1} << 20;
// This many random accesses are in flight.
constexpr std::int64_t kAhead = 32;

struct alignas(16) Line {
  Key key;
  std::int32_t id;
};

// An id is a place in the lists. A thread's list starts where its share of the keys does.
class Unique {
 public:
  Unique(const Machine& machine, const UniqueProblem& problem, Arena& arena)
      : executor_(machine.executor),
        problem_(problem),
        size_(problem.keys.size),
        threads_(threads_for(executor_, size_ * 32)),
        lines_(std::clamp<std::int64_t>(bit_floor(size_ / threads_ / kKeysPerLine), 2, kMaxLines)),
        caches_(arena.take<Line>(threads_ * lines_)),
        // If the keys may not fit, the ranks must stay unwritten until it is known that they do.
        ids_(problem.distinct.size < size_ ? arena.take<std::int32_t>(size_) : problem.ranks),
        sort_(executor_, threads_, size_, arena) {}

  Fault run() {
    const std::int64_t listed = list_misses();
    sort_.run(listed);
    const Starts starts = count_distinct(listed);
    const std::int64_t count = starts[threads_];
    if (count > problem_.distinct.size) return problem_.over_capacity();

    auto* const rank_of = static_cast<std::int32_t*>(sort_.spare());
    rank_ids(listed, starts, rank_of);
    rank_keys(rank_of);
    if (!problem_.waits) {
      run_shares(executor_, threads_, problem_.distinct.size - count,
                 [&](int /*thread*/, Range mine) {
                   for (std::int64_t i = mine.begin; i < mine.end; ++i)
                     problem_.distinct.store(count + i, kLargestKey);
                 });
    }
    *problem_.count = count;
    return {};
  }

 private:
  // Where each thread's part of a list starts, and then the list's length.
  using Starts = std::array<std::int64_t, kMaxThreads + 1>;

  template <class Count>
  [[nodiscard]] Starts starts_from(std::int64_t total, Count count) const {
    Starts starts{};
    run_shares(executor_, threads_, total,
               [&](int thread, Range mine) { starts[thread + 1] = count(thread, mine); });
    std::partial_sum(starts.begin(), starts.begin() + threads_ + 1, starts.begin());
    return starts;
  }

  // Gives each key an id, and returns the number of entries to sort.
  [[nodiscard]] std::int64_t list_misses() const {
    auto* const lists = static_cast<Key*>(sort_.spare());
    const Starts starts = starts_from(size_, [&](int thread, Range mine) {
      std::int64_t end = mine.begin;
      if (mine.size() != 0) {
        problem_.keys.visit([&](const auto* words) {
          end = list_share(words, mine, caches_ + thread * lines_, lists);
        });
      }
      return end - mine.begin;
    });
    run_shares(executor_, threads_, size_, [&](int thread, Range mine) {
      std::int64_t id = mine.begin;
      for (std::int64_t i = starts[thread]; i < starts[thread + 1]; ++i, ++id)
        sort_.entries()[i] = {lists[id], static_cast<std::uint32_t>(id)};
    });
    return starts[threads_];
  }

  // Returns the end of the list. The loop has no branch on a hit, which could not be predicted.
  template <class Word>
  std::int32_t list_share(const Word* words, Range mine, Line* cache, Key* lists) const {
    const auto key_at = [words, stride = problem_.keys.stride, sign = problem_.keys.sign](
                            std::int64_t i) { return words[i * stride] ^ sign; };
    const auto line_of = [cache, shift = 64 - floor_log2(lines_)](Key key) {
      return cache + (hash_of(key) >> shift);
    };
    std::int32_t* const ids = ids_;
    // Every line starts with the first key, so that no value has to stand for an empty one.
    auto end = static_cast<std::int32_t>(mine.begin);
    std::fill_n(cache, lines_, Line{key_at(end), end});
    lists[end] = key_at(end);
    ids[end] = end;
    ++end;
    for (std::int64_t i = mine.begin + 1; i < mine.end; ++i) {
      prefetch(line_of(key_at(std::min(i + kAhead, mine.end - 1))));
      const Key key = key_at(i);
      Line& line = *line_of(key);
      const std::int32_t misses = line.key != key;
      const std::int32_t id = line.id + misses * (end - line.id);
      line = {key, id};
      ids[i] = id;
      lists[end] = key;
      end += misses;
    }
    return end;
  }

  [[nodiscard]] bool starts_run(std::int64_t i) const {
    return i == 0 || sort_.entries()[i].key != sort_.entries()[i - 1].key;
  }

  [[nodiscard]] Starts count_distinct(std::int64_t listed) const {
    return starts_from(listed, [&](int /*thread*/, Range mine) {
      std::int64_t count = 0;
      for (std::int64_t i = mine.begin; i < mine.end; ++i) count += starts_run(i);
      return count;
    });
  }

  void rank_ids(std::int64_t listed, const Starts& starts, std::int32_t* rank_of) const {
    const KeyAndId* const entries = sort_.entries();
    run_shares(executor_, threads_, listed, [&](int thread, Range mine) {
      const Keys distinct = problem_.distinct;
      auto rank = static_cast<std::int32_t>(starts[thread] - 1);
      for (std::int64_t i = mine.begin; i < mine.end; ++i) {
        prefetch(rank_of + entries[std::min(i + kAhead, mine.end - 1)].id);
        rank += starts_run(i);
        rank_of[entries[i].id] = rank;
        // A run that began in an earlier share is that thread's to store.
        if (rank >= starts[thread]) distinct.store(rank, entries[i].key);
      }
    });
  }

  void rank_keys(const std::int32_t* rank_of) const {
    run_shares(executor_, threads_, size_, [&](int /*thread*/, Range mine) {
      for (std::int64_t i = mine.begin; i < mine.end; ++i) {
        prefetch(rank_of + ids_[std::min(i + kAhead, mine.end - 1)]);
        problem_.ranks[i] = rank_of[ids_[i]];
      }
    });
  }

  Executor& executor_;
  const UniqueProblem& problem_;
  std::int64_t size_;
  int threads_;
  std::int64_t lines_;
  Line* caches_;
  std::int32_t* ids_;
  KeySort sort_;
};

}  // namespace

Fault run_unique(const Machine& machine, const UniqueProblem& problem, Arena& arena) {
  Unique unique(machine, problem, arena);
  return arena.measuring() ? Fault{} : unique.run();
}

}  // namespace strew::detail::cpu
