// The stream of updates that an index places. updates.h says what a stream is.
#pragma once

#include <cstdint>
#include <type_traits>

#include "strew/kernels/common/fault_record.h"
#include "strew/kernels/common/problem.h"
#include "strew/kernels/gpu/pack.h"
#include "strew/kernels/gpu/row_shares.h"

namespace strew::detail::gpu {

// A place in that stretch of `gap` updates. Evenly spaced samples of periodic data would repeat.
__device__ inline std::int64_t sampled_position(unsigned stretch, std::int64_t gap) {
  const std::uint32_t fraction = (stretch * 0x9E3779B1U >> 15) * 0x85EBCA6BU >> 16;
  return stretch * gap + (gap * fraction >> 16);
}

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

// Only the f32 add has a vector atomic.
template <class R>
inline constexpr int kAtomicElements =
    std::is_same_v<typename R::Combine, op::Add> && std::is_same_v<typename R::Acc, float> ? 4 : 1;

template <class R, class T>
bool takes_vector_atomics(const Problem& problem, const Rows<typename R::Acc>& out) {
  if constexpr (kAtomicElements<R> > 1) {
    return !problem.by_element && problem.value_column_stride == 1 &&
           holds_packs<kAtomicElements<R>>(problem.values.as<const T>(), problem.width) &&
           holds_packs<kAtomicElements<R>>(out, problem.width);
  } else {
    return false;
  }
}

// A thread takes N adjacent values of each of its updates, and has `Depth` loads in flight.
// row_shares.h has the kinds of Shares.
template <class T, int Depth, class Shares = WholeRows, int N = 1>
class IndexedUpdates {
 public:
  IndexedUpdates(const Queue& queue, const Problem& problem, const Shares& shares)
      : index_(queue.index_of(problem)),
        values_(problem.values),
        column_stride_(problem.value_column_stride),
        updates_(problem.updates),
        index_stride_(problem.by_element ? problem.width : 1),
        by_element_(problem.by_element),
        shares_(shares) {}

  std::int64_t spread(std::int64_t most, int block_threads) {
    return shares_.spread(most, block_threads, ceil_div<std::int64_t>(updates_, Depth));
  }

  // The same, with as few updates for each thread as can be.
  std::int64_t spread_thinly(std::int64_t most) { return shares_.spread(most, 0, updates_); }

  [[nodiscard]] __device__ std::int64_t cells() const { return shares_.cells(); }
  [[nodiscard]] __device__ std::int64_t lanes_per_update() const { return shares_.lanes(); }
  [[nodiscard]] __device__ std::int64_t offset_of(std::int64_t cell) const {
    return shares_.offset_of(cell);
  }

  template <class Table>
  __device__ void for_each(Table& table) const {
    for_each_while(table, [] { return true; });
  }

  // It asks after each round.
  template <class Table, class GoesOn>
  __device__ void for_each_while(Table& table, GoesOn goes_on) const {
    const RowShare share = shares_.share();
    const Place at = share.first;
    const std::int64_t round = Depth * shares_.rows();
    Cursor cursor{
        share.active ? updates_ - at.row : 0,
        at.batch * values_.batch_stride + at.row * values_.row_stride + at.column * column_stride_,
        by_element_ ? (at.batch * updates_ + at.row) * index_stride_ + at.column : at.row};
#pragma unroll 1
    for (std::int64_t done = 0; done < updates_; done += round) {
      add(table, cursor, static_cast<typename Table::Cell>(share.cell));
      if (!goes_on()) return;
      cursor = {cursor.left - round, cursor.value + round * values_.row_stride,
                cursor.entry + round * index_stride_};
    }
  }

 private:
  struct Cursor {
    std::int64_t left;  // Updates from this thread's next one to the end.
    std::int64_t value;
    std::int64_t entry;
  };

  template <class Entry>
  __device__ void load_entries(std::int64_t first, const bool (&live)[Depth],
                               std::int64_t (&entries)[Depth]) const {
    const Entry* next = static_cast<const Entry*>(index_.map.data) + first;
#pragma unroll
    for (int i = 0; i < Depth; ++i, next += shares_.rows() * index_stride_)
      entries[i] = live[i] ? vendor::load_streaming(next) : 0;
  }

  template <class Table, class Cell>
  __device__ void add(Table& table, const Cursor& cursor, Cell first_cell) const {
    const auto load = [&](int i) {
      return load_values<T, N>(values_.data, cursor.value + i * shares_.rows() * values_.row_stride,
                               [](const auto* pack) { return vendor::load_streaming(pack); });
    };
    bool live[Depth];
    Values<T, N> loaded[Depth] = {};
#pragma unroll
    for (int i = 0; i < Depth; ++i) {
      live[i] = i * shares_.rows() < cursor.left;
      if (live[i] || std::is_same_v<T, One>) loaded[i] = load(i);
    }
    std::int64_t entries[Depth];
    if (index_.map.is_64_bit) {
      load_entries<std::int64_t>(cursor.entry, live, entries);
    } else {
      load_entries<std::int32_t>(cursor.entry, live, entries);
    }

    const auto cell_of = [&](Slot slot) {
      return first_cell + Cell{slot} * static_cast<Cell>(shares_.cells_per_slot());
    };
    Cell cells[Depth];
    Pack<typename Table::Acc, N> accs[Depth];
    bool plain = true;
#pragma unroll
    for (int i = 0; i < Depth; ++i) {
      plain &= index_.holds(entries[i]);
      cells[i] =
          live[i] ? cell_of(static_cast<Slot>(entries[i])) : static_cast<Cell>(shares_.cells());
      accs[i] = loaded[i].template as<typename Table::Acc>();
    }
    if (__builtin_expect(!plain, 0)) {
#pragma unroll
      for (int i = 0; i < Depth; ++i) {
        const std::int64_t position = cursor.entry + i * shares_.rows() * index_stride_;
        const Slot slot = live[i] ? index_.slot(entries[i], position) : index_.slots;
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
  Shares shares_;
};

}  // namespace strew::detail::gpu
