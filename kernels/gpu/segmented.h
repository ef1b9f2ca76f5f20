// Segmented: with the updates in slot order, a thread walks a tile of them for its piece of the
// row, and reduces each run of equal slots in registers. Tiles hold equal numbers of updates, so a
// hot slot is shared like any other. Grouped is the same after a sort.
//
// Fast for rows of 32 bytes or more. Narrower ones waste most of each sector that they gather.
#pragma once

#include <algorithm>
#include <cstdint>

#include "strew/kernels/common/arena.h"
#include "strew/kernels/common/problem.h"
#include "strew/kernels/gpu/grouping.h"
#include "strew/kernels/gpu/row_piece.h"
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
  Rows<const typename R::Value> values;
  Rows<typename R::Value> out;
  Rows<typename R::Acc> shared;

  // The row of `shared` for a run that reaches `tile`.
  [[nodiscard]] __device__ std::int64_t shared_row(Slot slot, std::int64_t tile) const {
    if constexpr (accumulates_in_place<R>) return slot;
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

template <class R, class Piece>
__global__ void __launch_bounds__(kBlockThreads) reduce_runs(const Segments<R> job) {
  using Accs = Pack<typename R::Acc, Piece::kElements>;
  using Step = Pack<std::uint32_t, Groups::kStep>;
  const Groups& groups = job.groups;
  const ThreadLayout::Place place = job.layout.place();
  if (!place.active || (groups.unsorted != nullptr && *groups.unsorted != 0)) return;

  const Piece piece(place.lane, job.layout.lanes, job.width);
  const auto begin = static_cast<std::uint32_t>(place.row * job.tile_size);
  const auto end = static_cast<std::uint32_t>(std::min(begin + job.tile_size, groups.count));
  const auto step_at = [](const std::uint32_t* array, std::uint32_t first) {
    return *reinterpret_cast<const Step*>(array + first);
  };
  const auto finish_run = [&](Slot slot, const Accs& accs) {
    typename R::Value* const row = job.out.row(place.batch, slot);
    typename Piece::Values result = piece.load(row);
    for (int i = 0; i < Piece::kElements; ++i) result.at[i] = finish<R>(result.at[i], accs.at[i]);
    piece.store(row, result);
  };

  // A run that began in an earlier tile waits here, which keeps atomics out of the main loop.
  __shared__ Accs heads[kBlockThreads];
  Step slots = step_at(groups.slots, begin);
  Step positions = step_at(groups.positions, begin);
  const Slot head_slot =
      begin > 0 && groups.slots[begin - 1] == slots.at[0] ? slots.at[0] : groups.dropped;
  Slot slot = slots.at[0];
  Accs accs = Accs::filled(R::kIdentity);

  for (std::uint32_t next = begin + Groups::kStep; next <= end; next += Groups::kStep) {
    // Everything that this step and the next will wait for is asked for at once.
    const Step current = slots;
    typename Piece::Values loaded[Groups::kStep];
#pragma unroll
    for (int i = 0; i < Groups::kStep; ++i) {
      loaded[i] = piece.stream(job.values.row(place.batch, positions.at[i]));
      const Slot before = i == 0 ? slot : current.at[i - 1];
      if (current.at[i] != before && before != groups.dropped) {
        piece.prefetch(job.out.row(place.batch, before));
      }
    }
    if (next < end) {
      slots = step_at(groups.slots, next);
      positions = step_at(groups.positions, next);
    }
#pragma unroll
    for (int i = 0; i < Groups::kStep; ++i) {
      if (current.at[i] != slot) {
        if (slot == head_slot) {
          heads[threadIdx.x] = accs;
        } else if (slot != groups.dropped) {
          finish_run(slot, accs);
        }
        slot = current.at[i];
        accs = Accs::filled(R::kIdentity);
      }
      for (int j = 0; j < Piece::kElements; ++j) {
        accs.at[j] = combine<R>(accs.at[j], typename R::Acc(loaded[i].at[j]));
      }
    }
  }

  const auto share_run = [&](Slot run_slot, const Accs& run) {
    const std::int64_t row = job.shared_row(run_slot, place.row);
    piece.apply_atomically(typename R::Combine{}, job.shared.row(place.batch, row), run);
  };
  if (head_slot != groups.dropped && head_slot != slot) share_run(head_slot, heads[threadIdx.x]);
  if (slot == groups.dropped) return;
  if (slot == head_slot || (end < groups.count && groups.slots[end] == slot)) {
    share_run(slot, accs);
  } else {
    finish_run(slot, accs);
  }
}

template <class R, class Piece>
void run_segmented_as(Queue& queue, const Problem& problem, bool may_sort, Arena& arena) {
  using T = typename R::Value;
  const auto kernel = reduce_runs<R, Piece>;
  Grouping grouping(queue, problem, may_sort, arena);

  // Short tiles leave less of the device idle at the end, but each costs a narrow type a carry row.
  constexpr std::int64_t kWaves = accumulates_in_place<R> ? 16 : 1;
  constexpr std::int64_t kMinTile = 16;
  const std::int64_t lanes = ceil_div<std::int64_t>(problem.width, Piece::kElements);
  const std::int64_t wanted_tiles = std::max<std::int64_t>(
      kWaves * queue.resident_threads(kernel, {}) / (lanes * problem.batches), 1);
  const std::int64_t tile_size = round_up<std::int64_t>(
      std::max(ceil_div(grouping.count(), wanted_tiles), kMinTile), Groups::kStep);
  const ThreadLayout layout{lanes, ceil_div(grouping.count(), tile_size), problem.batches};

  const auto launch = [&](const Groups& groups, const Rows<typename R::Acc>& shared) {
    queue.launch(kernel, layout.threads(), {},
                 {groups, tile_size, problem.width, layout, problem.values.as<const T>(),
                  problem.out.as<T>(), shared});
  };
  if constexpr (accumulates_in_place<R>) {
    if (!arena.measuring()) launch(grouping.run(), problem.out.as<T>());
  } else {
    const WideRows<R> carries(problem, layout.rows - 1, arena);
    if (arena.measuring()) return;
    const Groups groups = grouping.run();
    carries.clear(queue);
    launch(groups, carries.accs());
    carries.finish(queue, {groups.slots + tile_size - 1, tile_size});
  }
}

template <class R>
void run_segmented(Queue& queue, const Problem& problem, bool may_sort, Arena& arena) {
  using T = typename R::Value;
  constexpr int kElements = VectorPiece<T>::kElements;
  if (holds_packs<kElements>(problem.values.as<const T>(), problem.width) &&
      holds_packs<kElements>(problem.out.as<T>(), problem.width)) {
    run_segmented_as<R, VectorPiece<T>>(queue, problem, may_sort, arena);
  } else {
    run_segmented_as<R, StridedPiece<T>>(queue, problem, may_sort, arena);
  }
}

}  // namespace strew::detail::gpu
