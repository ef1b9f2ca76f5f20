// Segmented: with the updates in slot order, a thread walks a tile of them for its piece of the
// row, and reduces each run of equal slots in registers. Tiles hold equal numbers of updates, so a
// hot slot is shared like any other. Grouped is the same after a sort.
//
// Fast for rows of 32 bytes or more. Narrower ones waste most of each sector that they gather.
#pragma once

#include <algorithm>
#include <cstdint>
#include <type_traits>
#include <variant>

#include "strew/kernels/common/arena.h"
#include "strew/kernels/common/problem.h"
#include "strew/kernels/gpu/grouping.h"
#include "strew/kernels/gpu/row_piece.h"
#include "strew/kernels/gpu/row_sources.h"
#include "strew/kernels/gpu/thread_layout.h"
#include "strew/kernels/gpu/wide_rows.h"

namespace strew::detail::gpu {

// A run inside one tile has one writer, and needs no atomics. The pieces of a run that crosses
// tiles meet atomically in `shared`: the output itself if that is wide enough, and otherwise the
// carry row of the run's first tile, which a later kernel rounds into the output.
template <class R>
struct Segments {
  Groups groups;
  std::int64_t tile_size;
  std::int64_t width;
  ThreadLayout layout;  // Its rows are tiles.
  Rows<typename R::Value> out;
  Rows<typename R::Acc> shared;
  bool wide_out;  // `shared` is the output, and `out` is not used.

  [[nodiscard]] __device__ bool in_place() const { return accumulates_in_place<R> || wide_out; }

  // The row of `shared` for a run that reaches `tile`.
  [[nodiscard]] __device__ std::int64_t shared_row(Slot slot, std::int64_t tile) const {
    if (in_place()) return slot;
    // Most runs are short, so the search gallops back before it bisects.
    const auto began_before = [&](std::int64_t t) {
      return t > 0 && groups.slots[t * tile_size - 1] == slot;
    };
    std::int64_t jump = 1;
    for (; began_before(tile - jump + 1); jump *= 2) tile -= jump;
    while ((jump /= 2) > 0) {
      if (began_before(tile - jump + 1)) tile -= jump;
    }
    return tile;
  }
};

// One thread's walk through its tile.
template <class R, class Piece, class Source>
class TileWalk {
  using Reader = typename Source::template Reader<Piece>;

 public:
  using Accs = Pack<typename R::Acc, Piece::kElements>;

  // A run that began in an earlier tile waits in `head`, which keeps atomics out of the main loop.
  __device__ TileWalk(const Segments<R>& job, const Source& source, ThreadLayout::Place place,
                      Accs& head)
      : job_(job),
        groups_(job.groups),
        place_(place),
        piece_(place.lane, job.layout.lanes, job.width),
        reader_(source, piece_, place.batch),
        begin_(place.row * job.tile_size),
        end_(std::min(begin_ + job.tile_size, groups_.count)),
        slot_(groups_.slots[begin_]),
        head_slot_(begin_ > 0 && groups_.slots[begin_ - 1] == slot_ ? slot_ : groups_.dropped),
        head_(head) {}

  __device__ void run() {
    Groups::Step step = groups_.step_at(begin_);
    Pack<Slot, Groups::kStep> rows = reader_.rows_of(step);
    begin_run();
    for (std::uint32_t next = begin_ + Groups::kStep; next <= end_; next += Groups::kStep) {
      // Everything that this step and the next will wait for is asked for at once.
      const auto slots = step.slots;
      typename Reader::Loaded loaded[Groups::kStep];
#pragma unroll
      for (int i = 0; i < Groups::kStep; ++i) {
        loaded[i] = reader_.load(rows.at[i], step.positions.at[i]);
        const Slot before = i == 0 ? slot_ : slots.at[i - 1];
        if (slots.at[i] != before) prefetch_between(before, slots.at[i]);
      }
      if (next < end_) {
        step = groups_.step_at(next);
        rows = reader_.rows_of(step);
      }
#pragma unroll
      for (int i = 0; i < Groups::kStep; ++i) add(slots.at[i], loaded[i]);
    }
    end_tile();
  }

 private:
  template <class Body>
  __device__ void with_out_row(Slot slot, Body body) const {
    if (job_.in_place()) {
      body(job_.shared.row(place_.batch, slot));
    } else {
      body(job_.out.row(place_.batch, slot));
    }
  }

  __device__ void prefetch_between(Slot ending, Slot beginning) const {
    if (ending != groups_.dropped) with_out_row(ending, [&](auto* row) { piece_.prefetch(row); });
    if (beginning != groups_.dropped) reader_.prefetch(beginning);
  }

  __device__ void begin_run() {
    accs_ = Accs::filled(R::kIdentity);
    if (slot_ != groups_.dropped) reader_.begin_run(slot_);
  }

  __device__ void add(Slot slot, const typename Reader::Loaded& loaded) {
    if (slot != slot_) {
      if (slot_ == head_slot_) {
        head_ = accs_;
      } else if (slot_ != groups_.dropped) {
        finish_run();
      }
      slot_ = slot;
      begin_run();
    }
    for (int i = 0; i < Piece::kElements; ++i) {
      accs_.at[i] = combine<R>(accs_.at[i], reader_.value(loaded, i));
    }
  }

  __device__ void finish_run() const {
    with_out_row(slot_, [&](auto* row) {
      using Out = Reduction<std::remove_pointer_t<decltype(row)>, typename R::Combine>;
      auto result = piece_.load(row);
      for (int i = 0; i < Piece::kElements; ++i)
        result.at[i] = finish<Out>(result.at[i], accs_.at[i]);
      piece_.store(row, result);
    });
  }

  __device__ void share_run(Slot slot, const Accs& accs) const {
    const std::int64_t row = job_.shared_row(slot, place_.row);
    piece_.share(typename R::Combine{}, job_.shared.row(place_.batch, row), accs);
  }

  __device__ void end_tile() const {
    if (head_slot_ != groups_.dropped && head_slot_ != slot_) share_run(head_slot_, head_);
    if (slot_ == groups_.dropped) return;
    if (slot_ == head_slot_ || (end_ < groups_.count && groups_.slots[end_] == slot_)) {
      share_run(slot_, accs_);
    } else {
      finish_run();
    }
  }

  const Segments<R>& job_;
  const Groups& groups_;
  ThreadLayout::Place place_;
  Piece piece_;
  Reader reader_;
  std::uint32_t begin_;
  std::uint32_t end_;
  Slot slot_;  // Of the run that `accs_` holds.
  Slot head_slot_;
  Accs accs_;
  Accs& head_;
};

template <class R, class Piece, class Source>
__global__ void __launch_bounds__(kBlockThreads)
    reduce_runs(const Segments<R> job, const Source source) {
  __shared__ typename TileWalk<R, Piece, Source>::Accs heads[kBlockThreads];
  const ThreadLayout::Place place = job.layout.place();
  if (!place.active || (job.groups.unsorted != nullptr && *job.groups.unsorted != 0)) return;
  TileWalk<R, Piece, Source>(job, source, place, heads[threadIdx.x]).run();
}

template <class R, class Piece, class Source>
void run_segmented_as(Queue& queue, const Problem& problem, const Source& source, bool may_sort,
                      Arena& arena) {
  using T = typename R::Value;
  const auto kernel = reduce_runs<R, Piece, Source>;
  Grouping grouping(queue, problem, may_sort, arena);

  // Short tiles leave less of the device idle at the end, but each costs a narrow type a carry row.
  const std::int64_t waves = problem.in_place() ? 16 : 1;
  constexpr std::int64_t kMinTile = 16;
  const auto lanes = ceil_div<std::int64_t>(problem.width, Piece::kElements);
  const std::int64_t wanted_tiles = std::max<std::int64_t>(
      waves * queue.resident_threads(kernel, {}) / (lanes * problem.batches), 1);
  const auto tile_size = round_up<std::int64_t>(
      std::max(ceil_div(grouping.count(), wanted_tiles), kMinTile), Groups::kStep);
  const ThreadLayout layout{lanes, ceil_div(grouping.count(), tile_size), problem.batches};

  const auto launch = [&](const Groups& groups, const Rows<typename R::Acc>& shared) {
    queue.launch(
        kernel, layout.threads(), {},
        {groups, tile_size, problem.width, layout, problem.out.as<T>(), shared, problem.wide_out},
        source);
  };
  if (problem.in_place()) {
    if (!arena.measuring()) launch(grouping.run(), problem.out.as<typename R::Acc>());
  } else if constexpr (!accumulates_in_place<R>) {
    const WideRows<R> carries(problem, layout.rows - 1, arena);
    if (arena.measuring()) return;
    const Groups groups = grouping.run();
    carries.clear(queue);
    launch(groups, carries.accs());
    carries.finish(queue, {groups.slots + tile_size - 1, tile_size});
  }
}

template <class R, class Source>
void run_segmented_from(Queue& queue, const Problem& problem, const Source& source, bool may_sort,
                        Arena& arena) {
  using T = typename R::Value;
  using Vector = VectorPiece<T, Source::kMostElements>;
  constexpr int kElements = Vector::kElements;
  const auto* const gathering = std::get_if<Gathering>(&problem.fusion);
  if (holds_packs<kElements>(problem.values.as<const T>(), problem.width) &&
      (problem.wide_out ? holds_packs<kElements>(problem.out.as<typename R::Acc>(), problem.width)
                        : holds_packs<kElements>(problem.out.as<T>(), problem.width)) &&
      (gathering == nullptr || gathering->head_width % kElements == 0)) {
    run_segmented_as<R, Vector>(queue, problem, source, may_sort, arena);
  } else {
    run_segmented_as<R, StridedPiece<T>>(queue, problem, source, may_sort, arena);
  }
}

template <class R>
void run_segmented(Queue& queue, const Problem& problem, bool may_sort, Arena& arena) {
  using T = typename R::Value;
  const auto from = [&](const auto& source) {
    run_segmented_from<R>(queue, problem, source, may_sort, arena);
  };
  const auto values = problem.values.as<const T>();
  if constexpr (!std::is_same_v<R, Product<T>>) {
    if (const auto* const gathering = std::get_if<Gathering>(&problem.fusion)) {
      return from(GatheredRows<R>{values, *gathering});
    }
  }
  if constexpr (std::is_same_v<R, Sum<T>> && is_float<T>) {
    if (const auto* const centring = std::get_if<Centring>(&problem.fusion)) {
      return from(CentredRows<R>{{values}, *centring, problem.slots, problem.width});
    }
  }
  from(PlainRows<R>{values});
}

}  // namespace strew::detail::gpu
