// Segments that end in an epilogue, so that each row of the output is written once. They are bags,
// which need no list, or come from a sort. Each task owns an equal share of the updates, as in
// segmented.cc. A second phase joins the segments that cross shares, and fills the empty slots.
#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <numeric>
#include <optional>
#include <utility>

#include "strew/kernels/cpu/primitives/prefetch.h"
#include "strew/kernels/cpu/primitives/table.h"
#include "strew/kernels/cpu/simd/row_loops.h"
#include "strew/kernels/cpu/simd/slot_loops.h"
#include "strew/kernels/cpu/strategies/grouping.h"
#include "strew/kernels/cpu/strategies/long_segments.h"
#include "strew/kernels/cpu/strategies/message_rows.h"
#include "strew/kernels/cpu/strategies/sorted_updates.h"
#include "strew/kernels/cpu/strategies/strategies.h"

namespace strew::detail::cpu {
namespace {

// The part of a segment that lies in one share.
struct Part {
  void* row;
  Slot slot = 0;
  std::int64_t count = 0;  // Of its messages that have a source.
  bool is_carried = false;
};

// Each task has one, which is aligned so that no two tasks write to one cache line.
struct alignas(2 * kLineBytes) Workspace {
  Part head;       // Of a segment that began in an earlier share.
  Part tail;       // Of each later segment in turn. The last may go on in the next share.
  double* totals;  // For a long f32 sum.
};

// One batch of the output.
class Output {
 public:
  Output(const Problem& problem, const SegmentLoops& loops, std::int64_t batch)
      : problem_(problem), loops_(loops), rows_(out_of(problem)), batch_(batch) {}

  void write(const Part& part) const {
    if (part.count == 0) return fill({part.slot, part.slot + std::int64_t{1}});
    loops_.write(rows_.at(batch_, part.slot), part.row, problem_.width, problem_.its_epilogue(),
                 part.count);
  }

  [[nodiscard]] bool takes_whole_segments() const {
    const Epilogue& epilogue = problem_.its_epilogue();
    return !epilogue.include_self && epilogue.dtype == problem_.dtype;
  }
  [[nodiscard]] WholeSegments for_whole(const WholeSegments::Segment* segments,
                                        std::int64_t count) const {
    return {rows_.at(batch_, 0), problem_.out.row_stride, problem_.its_epilogue().mean, segments,
            count};
  }

  void prefetch(Slot slot) const {
    prefetch_row(rows_.at(batch_, slot),
                 problem_.width * static_cast<std::int64_t>(rows_.element_size));
  }

  void fill(Range slots) const {
    const Epilogue& epilogue = problem_.its_epilogue();
    if (!epilogue.fills) return;
    const bool is_packed = problem_.out.row_stride == problem_.width;
    for_each_piece(slots, is_packed ? slots.size() : 1, [&](Range rows) {
      void* const first = rows_.at(batch_, rows.begin);
      const std::int64_t count = rows.size() * problem_.width;
      if (epilogue.fill_bits == 0) {
        std::memset(first, 0, count * rows_.element_size);
        return;
      }
      visit_size(rows_.element_size, [&](auto element) {
        std::memcpy(&element, &epilogue.fill_bits,
                    std::min(sizeof element, sizeof epilogue.fill_bits));
        std::fill_n(static_cast<decltype(element)*>(first), count, element);
      });
    });
  }

 private:
  const Problem& problem_;
  const SegmentLoops& loops_;
  Table<void> rows_;
  std::int64_t batch_;
};

// Reduces one share of one batch.
class ShareWalk {
 public:
  ShareWalk(const Problem& problem, const SegmentLoops& loops, const SortedUpdates& updates,
            std::int64_t batch, Workspace& workspace)
      : problem_(problem),
        loops_(loops),
        updates_(updates),
        messages_(problem, loops, batch),
        output_(problem, loops, batch),
        workspace_(workspace),
        ahead_(problem.row_bytes() <= 8 * kLineBytes ? kMostAhead
                                                     : rows_ahead(problem.row_bytes())),
        at_once_(rows_at_once(problem.row_bytes())) {}

  void reduce(Range share) {
    workspace_.head.is_carried = workspace_.tail.is_carried = false;
    staged_ = {share.begin, share.begin};
    Slot least = 0;
    for (std::int64_t begin = share.begin, end = 0; begin < share.end; begin = end) {
      if (output_.takes_whole_segments()) begin = write_whole_segments(begin, least);
      const Slot slot = updates_.slot_of(begin, least);
      end = updates_.end_of(slot, begin, share.end);
      least = slot + 1;
      const bool is_head = begin == share.begin && updates_.goes_to(begin - 1, slot);
      Part& part = is_head ? workspace_.head : workspace_.tail;
      part = {part.row, slot, 0, is_head || (end == share.end && updates_.goes_to(end, slot))};
      if (updates_.is_listed() && end + ahead_ < share.end)
        output_.prefetch(updates_.slot_of(end + ahead_, least));
      add_segment(part, {begin, end}, share.end);
      if (!part.is_carried) output_.write(part);
    }
  }

 private:
  static constexpr std::int64_t kStaged = 512;
  static constexpr std::int64_t kMostAhead = 32;
  static constexpr std::int64_t kMostAtOnce = 256;

  // Some columns of all these rows are added before the next are. Each long row is a stream of its
  // own, so only a few of those are taken at once.
  static std::int64_t rows_at_once(std::int64_t row_bytes) {
    if (row_bytes <= 2 * kLineBytes) return kMostAtOnce;
    return row_bytes <= 8 * kLineBytes ? 64 : 16;
  }

  // Writes the next segments for as long as they are short and staged. Returns where it stopped.
  std::int64_t write_whole_segments(std::int64_t begin, Slot& least) const {
    std::array<WholeSegments::Segment, kMostAtOnce> segments;
    while (!has_gaps_ && begin < staged_.end) {
      // A segment that reaches this limit may go on beyond it.
      const std::int64_t limit = std::min(begin + at_once_ + 1, staged_.end);
      std::int64_t end = begin;
      std::int64_t count = 0;
      for (;; ++count) {
        const Slot slot = updates_.slot_of(end, least);
        const std::int64_t next = updates_.end_of(slot, end, limit);
        if (next == limit) break;
        if (updates_.is_listed()) output_.prefetch(slot);
        segments[count] = {slot, static_cast<std::uint32_t>(next - end)};
        end = next;
        least = slot + 1;
      }
      if (count == 0) break;
      const WholeSegments whole = output_.for_whole(segments.data(), count);
      MessagesArgs args = staged_args(begin, end - begin);
      args.whole = &whole;
      loops_.add_messages(nullptr, args);
      begin = end;
    }
    return begin;
  }

  [[nodiscard]] MessagesArgs staged_args(std::int64_t begin, std::int64_t count) const {
    const std::int64_t first = begin - staged_.begin;
    return messages_.args(&rows_[first], &positions_[first], count, ahead_);
  }

  // A long f32 sum is added in blocks, whose totals meet in f64.
  void add_segment(Part& part, Range segment, std::int64_t limit) {
    if (segment.size() <= LongSegments::kBlockUpdates || !problem_.sums_in_f32())
      return add(part, segment, limit);
    auto* const sums = static_cast<float*>(part.row);
    double* const totals = workspace_.totals;
    std::fill_n(totals, problem_.width, -0.0);
    for_each_piece(segment, LongSegments::kBlockUpdates, [&](Range block) {
      add(part, block, limit);
      for (std::int64_t i = 0; i < problem_.width; ++i) totals[i] += std::exchange(sums[i], -0.0F);
    });
    std::transform(totals, totals + problem_.width, sums,
                   [](double sum) { return static_cast<float>(sum); });
  }

  void add(Part& part, Range updates, std::int64_t limit) {
    while (updates.size() > 0) {
      if (updates.begin == staged_.end) stage(limit);
      const std::int64_t count =
          has_gaps_ ? 1 : std::min({at_once_, updates.size(), staged_.end - updates.begin});
      const MessagesArgs args = staged_args(updates.begin, count);
      updates.begin += count;
      if (args.rows[0] >= messages_.gathering().source_rows) continue;
      loops_.add_messages(part.row, args);
      part.count += count;
    }
  }

  // Looks up the next rows, in a loop whose cache misses do not wait for each other.
  void stage(std::int64_t limit) {
    const Gathering& gathering = messages_.gathering();
    staged_ = {staged_.end, std::min(staged_.end + kStaged, limit)};
    const Range known{staged_.begin, std::min(staged_.end + ahead_, limit)};
    std::fill(rows_.begin() + known.size(), rows_.begin() + staged_.size() + ahead_, 0);
    if (!updates_.is_listed() && gathering.has_rows) {
      if (gathering.heads != 0)
        std::iota(positions_.begin(), positions_.begin() + known.size(), known.begin);
      has_gaps_ = !narrow_to_slots(gathering.rows, gathering.source_rows, known, rows_.data());
      if (!has_gaps_) return;
    }
    const bool prefetches = updates_.is_listed() && problem_.is_fused();
    Slot largest = 0;
    for (std::int64_t i = 0; i < known.size(); ++i) {
      positions_[i] = updates_.position(known.begin + i);
      rows_[i] = gathering.row_of(positions_[i]);
      largest = std::max(largest, rows_[i]);
      if (prefetches)
        messages_.prefetch_lookups(updates_.position(std::min(known.end + i, limit - 1)));
    }
    has_gaps_ = largest >= gathering.source_rows;
  }

  const Problem& problem_;
  const SegmentLoops& loops_;
  const SortedUpdates updates_;
  const MessageRows messages_;
  const Output output_;
  Workspace& workspace_;
  std::int64_t ahead_;
  std::int64_t at_once_;
  Range staged_{};
  bool has_gaps_ = false;  // Some staged message has no source.
  std::array<Slot, kStaged + kMostAhead> rows_;
  std::array<std::uint32_t, kStaged + kMostAhead> positions_;
};

// Finishes the segment that begins in the first of these shares, if it goes on in the others.
void join(const Problem& problem, const SegmentLoops& loops, const Output& output, Workspace* first,
          const Workspace* end) {
  Part& total = first->tail;
  if (!total.is_carried) return;
  for (const Workspace* next = first + 1;
       next != end && next->head.is_carried && next->head.slot == total.slot; ++next) {
    loops.merge(total.row, next->head.row, problem.width);
    total.count += next->head.count;
  }
  output.write(total);
}

Fault check_offsets(const Problem& problem, const Bags& bags) {
  std::int64_t least = 0;
  for (std::int64_t slot = 0; bags.has_offsets && slot <= problem.slots; ++slot) {
    const std::int64_t offset = bags.start(slot);
    if (offset < least || offset > problem.updates)
      return {Fault::bad_offset, problem.op, slot, offset, problem.updates};
    least = offset;
  }
  return {};
}

}  // namespace

Fault run_finished_segments(const Machine& machine, const Problem& problem, bool may_sort,
                            Arena& arena) {
  // Batches are divided first. The updates are shared out only if each part has one batch.
  const std::int64_t tasks = count_segment_tasks(machine, problem);
  const auto batch_parts = static_cast<int>(std::min(tasks, problem.batches));
  const std::int64_t most_shares = std::min(tasks / batch_parts, problem.updates);
  const SegmentLoops loops = segment_loops(problem);
  const auto* const bags = problem.get_if<Bags>();
  std::optional<Grouping> grouping;
  if (bags == nullptr) grouping.emplace(machine, problem, may_sort, arena);
  // Each task has its two parts' rows, and room for as many f64.
  const std::int64_t row_bytes = round_up(loops.row_bytes(problem.width), 2 * kLineBytes);
  auto* const rows = static_cast<std::byte*>(arena.take(4 * most_shares * batch_parts, row_bytes));
  auto* const workspaces = arena.take<Workspace>(most_shares * batch_parts);
  if (arena.measuring()) return {};
  if (const Fault fault = grouping ? grouping->run() : check_offsets(problem, *bags)) return fault;

  const SortedUpdates updates =
      grouping ? SortedUpdates(grouping->updates(), grouping->count(), problem.slots)
               : SortedUpdates(*bags, problem.slots);
  const Range all = updates.all();
  const auto shares = static_cast<int>(std::clamp<std::int64_t>(all.size(), 1, most_shares));
  const auto for_each_batch = [&](int task, auto step) {
    const Range batches = share(problem.batches, batch_parts, task / shares);
    for (std::int64_t batch = batches.begin; batch < batches.end; ++batch) step(batch);
  };
  run_tasks(machine.executor, batch_parts * shares, [&](int task) {
    std::byte* const mine = rows + 4 * row_bytes * task;
    workspaces[task] = {
        {mine}, {mine + row_bytes}, reinterpret_cast<double*>(mine + 2 * row_bytes)};
    loops.clear(mine, problem.width);
    loops.clear(mine + row_bytes, problem.width);
    const Range part = share(all.size(), shares, task % shares);
    for_each_batch(task, [&](std::int64_t batch) {
      ShareWalk(problem, loops, updates, batch, workspaces[task])
          .reduce({all.begin + part.begin, all.begin + part.end});
    });
  });

  const auto finish_share = [&](int task) {
    for_each_batch(task, [&](std::int64_t batch) {
      const Output output(problem, loops, batch);
      join(problem, loops, output, workspaces + task, workspaces + (task / shares + 1) * shares);
      if (!problem.its_epilogue().fills) return;
      updates.for_each_gap(share(problem.slots, shares, task % shares),
                           [&](Range gap) { output.fill(gap); });
    });
  };
  // Bags have few gaps, if any, which would not repay waking the threads again.
  if (bags != nullptr && problem.slots <= problem.updates) {
    for (int task = 0; task < batch_parts * shares; ++task) finish_share(task);
  } else {
    run_tasks(machine.executor, batch_parts * shares, finish_share);
  }
  return {};
}

}  // namespace strew::detail::cpu
