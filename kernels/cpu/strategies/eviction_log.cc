#include "strew/kernels/cpu/strategies/eviction_log.h"

#include <algorithm>
#include <utility>

namespace strew::detail::cpu {

LogEntries::LogEntries(const Problem& problem, std::int64_t width, std::int64_t count, Arena& arena)
    : width_(width),
      entry_bytes_(static_cast<std::int64_t>(
          sizeof(float*) + round_up<std::size_t>(width * sizeof(float), alignof(float*)))) {
  // The rest of the allowance is for merging the threads' copies.
  if (problem.sums_in_f32() && problem.updates > kMostAdditions - kMaxThreads)
    data_ = static_cast<std::byte*>(arena.take(count, entry_bytes_));
}

EvictionLog::EvictionLog(const Problem& problem, const RowLoops& loops, const LogEntries& entries,
                         std::int64_t first)
    : loops_(loops),
      entries_(entries),
      value_size_(static_cast<std::int64_t>(size_of(problem.dtype))),
      first_(first),
      end_(first),
      draws_(first),
      drawn_(draws_.below<kEvictionPeriod>()) {}

void EvictionLog::add_total(void* row, const void* total) {
  if (!entries_.exist()) return loops_.merge(row, total, entries_.width());
  entries_.row(end_) = static_cast<float*>(row);
  std::copy_n(static_cast<const float*>(total), entries_.width(), entries_.sums(end_++));
}

// The log is itself a long list of updates, so adding it back evicts again, into the entries that
// are already done. Each round is 64 times shorter than the one before.
void EvictionLog::give_back() {
  constexpr int kEvictionsEachPiece = 4;
  while (end_ != first_) {
    const Range logged{first_, std::exchange(end_, first_)};
    for_each_piece(logged, kEvictionPeriod, [&](Range piece) {
      for (std::int64_t i = piece.begin; i < piece.end; ++i) {
        if (entries_.width() == 1) {
          *entries_.row(i) += *entries_.sums(i);
        } else {
          loops_.merge(entries_.row(i), entries_.sums(i), entries_.width());
        }
      }
      if (piece.end == logged.end) return;
      for (int i = 0; i < kEvictionsEachPiece; ++i)
        evict(entries_.row(piece.begin + draws_.below<kEvictionPeriod>()));
    });
  }
}

ScatterArgs EvictionLog::piece_of(ScatterArgs args, Range piece) const {
  const auto after = [](const void* data, std::int64_t bytes) {
    return static_cast<const std::byte*>(data) + bytes;
  };
  args.slots += piece.begin;
  args.count = piece.size();
  if (args.positions != nullptr) {
    args.positions += piece.begin;
  } else {
    args.values = after(args.values, piece.begin * args.value_stride * value_size_);
  }
  args.upcoming_offset = piece.begin * std::int64_t{sizeof(std::int64_t)};
  return args;
}

void EvictionLog::evict_drawn(const ScatterArgs& args, Range piece) {
  while (drawn_ < seen_ + piece.size()) {
    const Slot slot = args.slots[piece.begin + (drawn_ - seen_)];
    evict(static_cast<float*>(args.table) + slot * args.table_stride);
    drawn_ = (drawn_ / kEvictionPeriod + 1) * kEvictionPeriod + draws_.below<kEvictionPeriod>();
  }
}

void EvictionLog::evict(float* row) {
  entries_.row(end_) = row;
  float* const sums = entries_.sums(end_++);
  // The first element is outside the loop, so that scalar rows skip the setup of a vectorised loop.
  sums[0] = std::exchange(row[0], -0.0F);
  for (std::int64_t i = 1; i < entries_.width(); ++i) sums[i] = std::exchange(row[i], -0.0F);
}

}  // namespace strew::detail::cpu
