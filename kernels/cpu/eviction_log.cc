#include "strew/kernels/cpu/eviction_log.h"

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
// are already done. Each round is 64 times as short.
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

ScatterJob EvictionLog::piece_of(ScatterJob job, Range piece) const {
  const auto after = [](const void* data, std::int64_t bytes) {
    return static_cast<const std::byte*>(data) + bytes;
  };
  job.slots += piece.begin;
  job.count = piece.size();
  if (job.positions != nullptr) {
    job.positions += piece.begin;
  } else {
    job.values = after(job.values, piece.begin * job.value_stride * value_size_);
  }
  job.upcoming_offset = piece.begin * std::int64_t{sizeof(std::int64_t)};
  return job;
}

void EvictionLog::evict_drawn(const ScatterJob& job, Range piece) {
  while (drawn_ < seen_ + piece.size()) {
    const Slot slot = job.slots[piece.begin + (drawn_ - seen_)];
    evict(static_cast<float*>(job.table) + slot * job.table_stride);
    drawn_ = (drawn_ / kEvictionPeriod + 1) * kEvictionPeriod + draws_.below<kEvictionPeriod>();
  }
}

void EvictionLog::evict(float* row) {
  entries_.row(end_) = row;
  float* const sums = entries_.sums(end_++);
  // One element stands apart, since scalars would not repay setting up a loop on vectors.
  sums[0] = std::exchange(row[0], -0.0F);
  for (std::int64_t i = 1; i < entries_.width(); ++i) sums[i] = std::exchange(row[i], -0.0F);
}

}  // namespace strew::detail::cpu
