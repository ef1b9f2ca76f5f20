// The log of the partial sums that one task has evicted from its table of f32 sums, to add back at
// the end. kernels/common/long_sums.h says why sums are evicted.
#pragma once

#include <cstddef>
#include <cstdint>

#include "strew/kernels/common/arena.h"
#include "strew/kernels/common/long_sums.h"
#include "strew/kernels/common/problem.h"
#include "strew/kernels/cpu/primitives/tasks.h"
#include "strew/kernels/cpu/simd/row_loops.h"

namespace strew::detail::cpu {

// Scratch memory for the entries of logs. Each is the address of a row, and then its sums.
class LogEntries {
 public:
  // It takes nothing for a problem whose sums cannot be long.
  LogEntries(const Problem& problem, std::int64_t width, std::int64_t count, Arena& arena);

  // The most entries that so many updates can produce.
  static std::int64_t count_for(std::int64_t updates) { return updates / kEvictionPeriod + 1; }

  [[nodiscard]] bool exist() const { return data_ != nullptr; }
  [[nodiscard]] std::int64_t width() const { return width_; }
  [[nodiscard]] float*& row(std::int64_t entry) const {
    return *reinterpret_cast<float**>(data_ + entry * entry_bytes_);
  }
  [[nodiscard]] float* sums(std::int64_t entry) const {
    return reinterpret_cast<float*>(&row(entry) + 1);
  }

 private:
  std::int64_t width_;
  std::int64_t entry_bytes_;
  std::byte* data_ = nullptr;
};

// If the problem needs no entries, this only forwards each call to the leaf loops.
class EvictionLog {
 public:
  // It writes the entries from number `first` on.
  EvictionLog(const Problem& problem, const RowLoops& loops, const LogEntries& entries,
              std::int64_t first);

  // RowLoops::scatter, with evictions.
  void scatter(const ScatterArgs& args) {
    scatter(args, [&](Range piece) {
      // Some strategies make many short calls, for which even copying the arguments is a cost.
      piece.size() == args.count ? loops_.scatter(args) : loops_.scatter(piece_of(args, piece));
    });
  }

  // The same, where add(piece) applies a range of the call's updates.
  template <class Add>
  void scatter(const ScatterArgs& args, const Add& add) {
    if (!entries_.exist()) return add(Range{0, args.count});
    for_each_piece({0, args.count}, kPieceUpdates, [&](Range piece) {
      add(piece);
      if (drawn_ < seen_ + piece.size()) evict_drawn(args, piece);
      seen_ += piece.size();
    });
  }

  // Adds to a row what is already a sum of many terms. That takes an entry.
  void add_total(void* row, const void* total);

  // Adds back all that has been evicted.
  void give_back();

 private:
  // Evictions happen only between pieces, so a hot slot can take this many terms between them. Each
  // piece restarts prefetching, so they cannot be much shorter.
  static constexpr std::int64_t kPieceUpdates = 1024;

  [[nodiscard]] ScatterArgs piece_of(ScatterArgs args, Range piece) const;
  void evict_drawn(const ScatterArgs& args, Range piece);
  void evict(float* row);

  RowLoops loops_;
  LogEntries entries_;
  std::int64_t value_size_;
  std::int64_t first_;
  std::int64_t end_;
  EvictionDraws draws_;
  std::int64_t seen_ = 0;
  std::int64_t drawn_;  // The next update to evict after. There is one in each period.
};

}  // namespace strew::detail::cpu
