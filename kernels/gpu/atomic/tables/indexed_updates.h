// The stream of updates whose slots come from an index. updates.h says what a stream is.
#pragma once

#include <algorithm>
#include <cstdint>
#include <type_traits>

#include "strew/atomics/pack.h"
#include "strew/atomics/warp.h"
#include "strew/kernels/common/fault_record.h"
#include "strew/kernels/common/problem.h"
#include "strew/kernels/gpu/atomic/tables/row_shares.h"
#include "strew/kernels/gpu/atomic/tables/stretches.h"
#include "strew/kernels/gpu/primitives/sampling.h"
#include "strew/kernels/gpu/runtime/queue.h"

namespace strew::detail::gpu {

// Stands for the type of values that are all 1, and are not stored.
struct One;

template <class T, int N>
using Values = Pack<std::conditional_t<std::is_same_v<T, One>, std::uint32_t, T>, N>;

template <class T, int N, class Load>
__device__ Values<T, N> load_values(const void* values, std::int64_t offset, Load load) {
  if constexpr (std::is_same_v<T, One>) {
    return Values<T, N>::filled(1);
  } else {
    return load(reinterpret_cast<const Pack<T, N>*>(static_cast<const T*>(values) + offset));
  }
}

// The widest atomic that a reduction's kernels are compiled for. atomic_elements() says which runs.
template <class R>
inline constexpr int kMostAtomicElements = is_f32_sum<R> ? kAtomicVector : 1;

// What an index lists. It is a choice at compile time, because another branch would slow them all.
enum class Entries : std::uint8_t { slots, bytes, coordinates };

struct AsLoaded {
  template <class Loaded>
  __device__ Loaded operator()(Loaded values, std::int64_t /*position*/) const {
    return values;
  }
};

// A thread takes N adjacent values of each of its updates, and has `Depth` loads in flight.
// row_shares.h has the kinds of Shares. The table receives term(values, position).
template <class T, int Depth, class Shares = WholeRows, int N = 1, class Term = AsLoaded,
          Entries Kind = Entries::slots>
class IndexedUpdates {
  static constexpr bool kHasCoordinates = Kind == Entries::coordinates;

 public:
  IndexedUpdates(const Queue& queue, const Problem& problem, const Shares& shares, Term term = {})
      : index_(queue.index_of(problem)),
        values_(problem.values),
        column_stride_(problem.value_column_stride()),
        updates_(problem.updates),
        index_stride_(problem.is<IndexByElement>() ? problem.width : 1),
        by_element_(problem.is<IndexByElement>()),
        batches_each_(problem.is<IndexByBatch>() ? problem.batches_each() : 0),
        repeats_(problem.is<IndexByBatch>() ? problem.get<IndexByBatch>().repeats : 1),
        term_(term),
        shares_(shares) {
    if constexpr (kHasCoordinates) coordinates_ = problem.get<IndexByCoordinates>();
  }

  std::int64_t spread(std::int64_t most, int block_threads) {
    if (Depth == 1) return spread_thinly(most);
    // Values that lie in columns need many rows to fill their sectors.
    const bool in_rows = column_stride_ == 1;
    const std::int64_t team_rows =
        std::max<std::int64_t>((in_rows ? kTeamThreads : block_threads) / shares_.lanes(), 1);
    const std::int64_t threads = shares_.spread(
        most, block_threads, round_up(ceil_div<std::int64_t>(updates_, Depth), team_rows));
    for_runs_ = Stretches::among(updates_, shares_.rows(), team_rows);
    // Sampling for runs takes as long as a round. A walk of few rounds skips it, and always uses
    // small teams, in which it loses little.
    constexpr std::int64_t kManyRounds = 6;
    looks_for_runs_ = !by_element_ && !kHasCoordinates && in_rows && updates_ > kRunSamples &&
                      updates_ >= kManyRounds * Depth * shares_.rows();
    const bool is_one_team = by_element_ || looks_for_runs_;
    usual_ = is_one_team ? Stretches::among(updates_, shares_.rows(), shares_.rows()) : for_runs_;
    return threads;
  }

  // The same, with as few updates for each thread as can be.
  std::int64_t spread_thinly(std::int64_t most) {
    const std::int64_t threads = shares_.spread(most, 0, updates_);
    usual_ = Stretches::among(updates_, shares_.rows(), shares_.rows());
    return threads;
  }

  [[nodiscard]] __device__ std::int64_t cells() const { return shares_.cells(); }
  [[nodiscard]] __device__ std::int64_t lanes_per_update() const { return shares_.lanes(); }
  [[nodiscard]] __device__ std::int64_t offset_of(std::int64_t cell) const {
    return shares_.offset_of(cell);
  }

  template <class Table>
  __device__ void for_each(Table& table) const {
    const auto goes_on = [] { return true; };
    if constexpr (Depth == 1) {
      for_each_thinly<1>(table, goes_on);
    } else {
      walk_in_teams(table, goes_on, looks_for_runs_ && has_runs() ? for_runs_ : usual_);
    }
  }

  // Feeds the table one round. Unless the index has runs, that is the first round of for_each().
  template <class Table>
  __device__ void sample(Table& table) const {
    walk_in_teams(table, [] { return false; }, usual_);
  }

  // It needs spread_thinly() to have been called. It stops after a round if goes_on() is false.
  template <int InFlight, class Table, class GoesOn>
  __device__ void for_each_thinly(Table& table, GoesOn goes_on) const {
    walk<InFlight>(table, goes_on, shares_.share(), usual_, updates_);
  }
  [[nodiscard]] __device__ bool has_one_round() const { return usual_.team_rows == updates_; }

 private:
  static constexpr int kTeamThreads = 32;
  static constexpr int kRunSamples = 32;

  struct Cursor {
    std::int64_t position;  // Of this thread's next update.
    std::int64_t left;      // From there to the end of its stretch.
    std::int64_t value;
    std::int64_t entry;
  };

  // Where the index of that batch begins, unless it has an entry for each element.
  [[nodiscard]] __device__ std::int64_t first_entry(std::int64_t batch) const {
    return batches_each_ != 0 ? group_of(batch, batches_each_) * updates_ : 0;
  }

  // Whether neighbouring entries are often equal. Every warp samples the same ones, so all agree.
  // Repeats of the first entry's slot do not count: if it is everywhere, any team merges it.
  [[nodiscard]] __device__ bool has_runs() const {
    const std::int64_t position =
        sampled_position(NativeWarp::lane() % kRunSamples, (updates_ - 1) / kRunSamples);
    const auto entry = static_cast<std::uint32_t>(index_.map.at(position));
    const auto next = static_cast<std::uint32_t>(index_.map.at(position + 1));
    const NativeWarp warp = NativeWarp::whole();
    const bool is_run = entry != warp.shuffle(entry, 0) && entry == next;
    return 2U * NativeWarp::count(warp.ballot(is_run)) >= NativeWarp::width();
  }

  template <class Table, class GoesOn>
  __device__ void walk_in_teams(Table& table, GoesOn goes_on, Stretches stretches) const {
    RowShare share = shares_.share();
    const unsigned team = stretches.team_of(share.first.row);
    share.first.row += team * (stretches.length - stretches.team_rows);
    walk<Depth>(table, goes_on, share, stretches,
                std::min((team + 1) * stretches.length, updates_));
  }

  template <int Count, class Table, class GoesOn>
  __device__ void walk(Table& table, GoesOn goes_on, RowShare share, Stretches stretches,
                       std::int64_t end) const {
    const Place at = share.first;
    const std::int64_t round = Count * stretches.team_rows;
    Cursor cursor{
        at.row, share.active ? end - at.row : 0,
        at.batch * values_.batch_stride + at.row * values_.row_stride + at.column * column_stride_,
        by_element_ ? (at.batch * updates_ + at.row) * index_stride_ + at.column
                    : first_entry(at.batch) + at.row};
#pragma unroll 1
    for (std::int64_t done = 0; done < stretches.length; done += round) {
      add<Count>(table, cursor, stretches.team_rows, static_cast<typename Table::Cell>(share.cell));
      if (!goes_on()) return;
      cursor = {cursor.position + round, cursor.left - round,
                cursor.value + round * values_.row_stride, cursor.entry + round * index_stride_};
    }
  }

  template <class Entry, int Count>
  __device__ void load_entries(std::int64_t first, std::int64_t step, const bool (&live)[Count],
                               std::int64_t (&entries)[Count]) const {
    const Entry* next = static_cast<const Entry*>(index_.map.data) + first;
#pragma unroll
    for (int i = 0; i < Count; ++i, next += step * index_stride_)
      entries[i] = live[i] ? vendor::load_streaming(next) : 0;
  }

  // Gives -1 for an update that has a coordinate outside its axis.
  template <int Count>
  __device__ void flatten(std::int64_t first, std::int64_t step, const bool (&live)[Count],
                          std::int64_t (&entries)[Count]) const {
    Slot flat[Count] = {};
    unsigned outside = 0;
#pragma unroll 1
    for (int axis = 0; axis < coordinates_.axes; ++axis) {
      // The loads for the other axes share these sectors, so they stay in the cache.
#pragma unroll
      for (int i = 0; i < Count; ++i)
        entries[i] = live[i] ? coordinates_.at((first + i * step) * coordinates_.axes + axis) : 0;
      const Slot size = coordinates_.sizes[axis];
#pragma unroll
      for (int i = 0; i < Count; ++i) {
        outside |= is_slot(entries[i], size) ? 0 : 1U << i;
        flat[i] = flat[i] * size + static_cast<Slot>(entries[i]);
      }
    }
#pragma unroll
    for (int i = 0; i < Count; ++i)
      entries[i] = (outside >> i & 1) != 0 ? -1 : std::int64_t{flat[i]};
  }

  // It reports a fault if there is one.
  [[nodiscard]] __device__ Slot by_policy(std::int64_t entry, std::int64_t position) const {
    if constexpr (kHasCoordinates) {
      return coordinates_.flattened(position, index_.slots, [&](auto at, auto value, Slot size) {
        if (coordinates_.is_strict())
          index_.faults.post({Fault::bad_index, index_.op, at, value, size});
      });
    } else {
      return index_.slot(entry, position);
    }
  }

  template <int Count, class Table, class Cell>
  __device__ void add(Table& table, const Cursor& cursor, std::int64_t step,
                      Cell first_cell) const {
    const auto load = [](const auto* pack) {
      // Beside bytes, a value usually serves a whole row.
      return Kind == Entries::bytes ? *pack : vendor::load_streaming(pack);
    };
    // Products in 64 bits would take most of the instructions. A walk that has several updates in
    // flight has a few waves of threads, so its steps are short.
    const auto left =
        static_cast<std::uint32_t>(std::clamp<std::int64_t>(cursor.left, 0, UINT32_MAX));
    const auto short_step = static_cast<std::uint32_t>(step);
    const std::int64_t value_step = step * values_.row_stride;
    bool live[Count];
    Values<T, N> loaded[Count] = {};
    std::int64_t offset = cursor.value;
#pragma unroll
    for (int i = 0; i < Count; ++i, offset += value_step) {
      live[i] = i * short_step < left;
      if (live[i] || std::is_same_v<T, One>)
        loaded[i] = load_values<T, N>(values_.data, offset, load);
    }
    std::int64_t entries[Count];
    if constexpr (kHasCoordinates) {
      flatten(cursor.position, step, live, entries);
    } else if constexpr (Kind == Entries::bytes) {
      load_entries<std::uint8_t>(cursor.entry, step, live, entries);
    } else if (index_.map.is_64_bit) {
      load_entries<std::int64_t>(cursor.entry, step, live, entries);
    } else {
      load_entries<std::int32_t>(cursor.entry, step, live, entries);
    }

    const auto cell_of = [&](Slot slot) {
      return first_cell + Cell{slot} * static_cast<Cell>(shares_.cells_per_slot());
    };
    Cell cells[Count];
    Pack<typename Table::Acc, N> accs[Count];
    bool plain = true;
#pragma unroll
    for (int i = 0; i < Count; ++i) {
      plain &= index_.holds(entries[i]);
      cells[i] =
          live[i] ? cell_of(static_cast<Slot>(entries[i])) : static_cast<Cell>(shares_.cells());
      accs[i] = term_(loaded[i], cursor.position + i * step).template as<typename Table::Acc>();
    }
    if (__builtin_expect(!plain, 0)) {
#pragma unroll
      for (int i = 0; i < Count; ++i) {
        // This is IndexByBatch::position_of(), with no division.
        const std::int64_t position = cursor.entry + i * step * index_stride_ +
                                      (repeats_ - 1) * (cursor.entry - cursor.position);
        const Slot slot = live[i] ? by_policy(entries[i], position) : index_.slots;
        cells[i] = slot == index_.slots ? static_cast<Cell>(shares_.cells()) : cell_of(slot);
      }
    }
    table.add(cells, accs);
  }

  CheckedIndex index_;
  Rows<const void> values_;
  std::int64_t column_stride_;
  std::int64_t updates_;
  std::int64_t index_stride_;
  bool by_element_;
  std::int64_t batches_each_;  // Zero if all the batches have one index.
  std::int64_t repeats_;
  bool looks_for_runs_ = false;
  Term term_;
  std::conditional_t<kHasCoordinates, IndexByCoordinates, bool> coordinates_ = {};
  Shares shares_;
  Stretches usual_;
  Stretches for_runs_;
};

}  // namespace strew::detail::gpu
