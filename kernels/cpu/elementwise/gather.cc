// TakeRows, with the sizes of its pieces and of its index known to the compiler.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "strew/kernels/common/integers.h"
#include "strew/kernels/cpu/elementwise/shares.h"
#include "strew/kernels/cpu/primitives/prefetch.h"
#include "strew/kernels/cpu/primitives/runs.h"

namespace strew::detail::cpu {
namespace {

// Whether a batch's slots are likely to miss the cache, and so are worth prefetching.
template <class Piece>
bool lies_far(const TakeRows& body, const Share& share) {
  constexpr std::int64_t kNearBytes = 512 << 10;
  return body.slots * share.grid.width * std::int64_t{sizeof(Piece)} > kNearBytes;
}

// An entry that is not a slot as it stands goes through the kernel's own body.
[[gnu::noinline]] void take_by_policy(const TakeRows& body, const Share& share, Place first,
                                      std::int64_t i) {
  body(place_in_run(share.grid, first, i), share.faults);
}

// Copies pieces from number `i` on, and returns the number of the first whose entry is not a slot.
// The loop has no calls, so all that it needs stays in registers.
template <bool Prefetch, class Piece, class Entry, class Offset>
std::int64_t copy_while_placed(Piece* to, const Piece* from, const Entry* entries, Slot slots,
                               std::int64_t i, std::int64_t count, Offset offset) {
  constexpr std::int64_t kAhead = 32;
#pragma GCC unroll 4
  for (; i < count; ++i) {
    if (!is_slot(entries[i], slots)) break;
    if (Prefetch && i + kAhead < count && is_slot(entries[i + kAhead], slots))
      prefetch(from + offset(entries[i + kAhead], i + kAhead));
    to[i] = from[offset(entries[i], i)];
  }
  return i;
}

// The same to the end, where the other entries are dropped. They may be many, so there is no
// branch.
template <class Piece, class Entry, class Offset>
void copy_or_zero(Piece* to, const Piece* from, const Entry* entries, Slot slots, std::int64_t i,
                  std::int64_t count, Offset offset) {
  using Word = std::conditional_t<(sizeof(Piece) > 8), __uint128_t, std::uint64_t>;
  for (; i < count; ++i) {
    const bool is_placed = is_slot(entries[i], slots);
    Word word = 0;
    std::memcpy(&word, from + offset(entries[i] & -Entry{is_placed}, i), sizeof(Piece));
    word &= -Word{is_placed};
    std::memcpy(to + i, &word, sizeof(Piece));
  }
}

// Each piece has its own entry, and a run's pieces are adjacent. offset(slot, i) is where piece i
// of a run comes from.
template <class Piece, class Entry, class Offset>
[[gnu::flatten]] void take_pieces(const TakeRows& body, const Share& share, Offset offset) {
  const bool is_far = lies_far<Piece>(body, share);
  // Short batches that follow each other are a stream, whose lines are read in too irregular an
  // order for the hardware to follow.
  const std::int64_t batch_bytes = body.from.batch_stride * std::int64_t{sizeof(Piece)};
  const bool is_stream =
      share.grid.width == 1 && batch_bytes <= std::min(kStreamAhead, share.grid.rows * kLineBytes);
  const std::int64_t short_batch_bytes = is_stream ? batch_bytes : 0;
  for_each_run(share.grid, share.numbers, [&](Place first, std::int64_t count) {
    Piece* const to = &body.to.get<Piece>(first);
    const Piece* const from = &body.from.get<Piece>(first.in_row(0));
    const Entry* const entries = &body.index.entries.get<Entry>(body.entry_for(first));
    for (std::int64_t byte = 0; byte < short_batch_bytes; byte += kLineBytes)
      prefetch_at(from, kStreamAhead + byte);
    for (std::int64_t i = 0; i < count; ++i) {
      i = is_far ? copy_while_placed<true>(to, from, entries, body.slots, i, count, offset)
                 : copy_while_placed<false>(to, from, entries, body.slots, i, count, offset);
      if (body.index.bounds == Bounds::drop)
        return copy_or_zero(to, from, entries, body.slots, i, count, offset);
      if (i < count) take_by_policy(body, share, first, i);
    }
  });
}

// Batches of scalars that share an index are taken a few together, so that each entry is read and
// checked once for them all. Returns how many it took, which is none if an entry is not a slot.
template <class Piece, class Entry>
[[gnu::flatten]] std::int64_t take_from_batches(const TakeRows& body, const Share& share,
                                                std::int64_t batch) {
  constexpr int kBatches = 4;
  const std::int64_t rows = share.grid.rows;
  const bool has_one_index = body.index.entries.batch_stride == 0;
  if ((batch + kBatches) * rows > share.numbers.end ||
      (!has_one_index && batch % body.batches_each + kBatches > body.batches_each)) {
    return 0;
  }
  Piece* const to = &body.to.get<Piece>({batch, 0, 0});
  const Piece* const from = &body.from.get<Piece>({batch, 0, 0});
  const Entry* const entries = &body.index.entries.get<Entry>(body.entry_for({batch, 0, 0}));
  const std::int64_t to_stride = body.to.batch_stride;
  const std::int64_t from_stride = body.from.batch_stride;
  const Slot slots = body.slots;
  for (std::int64_t row = 0; row < rows; ++row) {
    const std::int64_t slot = entries[row];
    if (!is_slot(slot, slots)) return 0;
#pragma GCC unroll 4
    for (int k = 0; k < kBatches; ++k) to[k * to_stride + row] = from[k * from_stride + slot];
  }
  return kBatches;
}

// For whole batches of a few scalars, each with an index of its own, as in a top-k. Returns the
// first batch that has an entry which is not a slot.
template <class Piece, class Entry>
[[gnu::noinline]] std::int64_t take_short_batches(const TakeRows& body, std::int64_t rows,
                                                  Range batches) {
  const Place first{batches.begin, 0, 0};
  Piece* to = &body.to.get<Piece>(first);
  const Piece* from = &body.from.get<Piece>(first);
  const Entry* entries = &body.index.entries.get<Entry>(first);
  const std::int64_t to_stride = body.to.batch_stride;
  const std::int64_t from_stride = body.from.batch_stride;
  const Slot slots = body.slots;
  for (std::int64_t batch = batches.begin; batch < batches.end; ++batch) {
    for (std::int64_t row = 0; row < rows; ++row) {
      if (!is_slot(entries[row], slots)) return batch;
      to[row] = from[entries[row]];
    }
    to += to_stride;
    from += from_stride;
    entries += rows;
  }
  return batches.end;
}

template <class Piece, class Entry>
void take_scalars(const TakeRows& body, const Share& share) {
  constexpr std::int64_t kNearBytes = 128 << 10;
  const auto take_singly = [&](Range numbers) {
    take_pieces<Piece, Entry>(body, share.part(numbers),
                              [](std::int64_t slot, std::int64_t) { return slot; });
  };
  const std::int64_t rows = share.grid.rows;
  const bool is_shared = body.index.entries.batch_stride == 0 || body.batches_each > 1;
  const Range whole{ceil_div(share.numbers.begin, rows), share.numbers.end / rows};
  if (!is_shared && rows < 64 && whole.size() > 0 && body.index.entries.batch_stride == rows) {
    take_singly({share.numbers.begin, whole.begin * rows});
    return take_singly(
        {take_short_batches<Piece, Entry>(body, rows, whole) * rows, share.numbers.end});
  }
  if (!is_shared || rows < 64 || body.slots * std::int64_t{sizeof(Piece)} > kNearBytes)
    return take_singly(share.numbers);
  for (std::int64_t begin = share.numbers.begin, end = 0; begin < share.numbers.end; begin = end) {
    end =
        begin +
        (begin % rows == 0 ? take_from_batches<Piece, Entry>(body, share, begin / rows) * rows : 0);
    if (end != begin) continue;
    end = std::min(round_up(begin + 1, rows), share.numbers.end);
    take_singly({begin, end});
  }
}

// A call of memcpy costs more than a short row does. The last move may overlap the one before.
template <class Piece>
void copy_row(Piece* to, const Piece* from, std::int64_t count) {
  constexpr std::int64_t kMove = 16 / sizeof(Piece);
  constexpr std::int64_t kLongRow = 1024 / sizeof(Piece);
  if (count >= kLongRow) {
    std::memcpy(to, from, count * sizeof(Piece));
  } else if (count >= kMove) {
    const auto move = [=](std::int64_t i) { std::memcpy(to + i, from + i, 16); };
#pragma GCC unroll 4
    for (std::int64_t i = 0; i < count - kMove; i += kMove) move(i);
    move(count - kMove);
  } else {
    for (std::int64_t i = 0; i < kMove - 1; ++i) {
      if (i < count) to[i] = from[i];
    }
  }
}

// The pieces of a row share one entry. `width` may be a constant.
template <class Piece, class Entry, class Width>
[[gnu::flatten]] void take_whole_rows(const TakeRows& given, const Share& share, Width width) {
  const TakeRows body = given;  // The compiler knows that no store changes a copy.
  const std::int64_t row_bytes = width * static_cast<std::int64_t>(sizeof(Piece));
  // A long row takes so long to copy that a prefetch would be evicted again.
  const bool is_far = lies_far<Piece>(body, share) && row_bytes <= kStreamAhead;
  const std::int64_t ahead = is_far ? rows_ahead(row_bytes) : share.grid.rows;
  const IndexMap policy{nullptr, false, body.index.bounds};
  // A thread takes whole rows: those whose first piece is in its share.
  const Range mine{ceil_div(share.numbers.begin, share.grid.width),
                   ceil_div(share.numbers.end, share.grid.width)};
  for_each_run({share.grid.batches, share.grid.rows, 1}, mine,
               [&](Place first, std::int64_t count) {
                 const Entry* const entries = &body.index.entries.get<Entry>(body.entry_for(first));
                 const Piece* const from = &body.from.get<Piece>(first.in_row(0));
                 for (std::int64_t i = 0; i < count; ++i) {
                   if (i + ahead < count && is_slot(entries[i + ahead], body.slots))
                     prefetch_row(from + entries[i + ahead] * body.from.row_stride, row_bytes);
                   const Place at = first.in_row(first.row + i);
                   if (const Slot slot = policy.slot(entries[i], body.slots); slot != body.slots) {
                     copy_row(&body.to.get<Piece>(at), from + slot * body.from.row_stride, width);
                   } else {
                     take_by_policy(given, share, at, 0);  // It reports any fault.
                     std::memset(&body.to.get<Piece>(at), 0, row_bytes);
                   }
                 }
               });
}

template <class Piece, class Entry>
void take(const TakeRows& body, const Share& share) {
  if (share.grid.width > 1 && body.index.entries.column_stride == 0) {
    const auto in_rows_of = [&](auto width) { take_whole_rows<Piece, Entry>(body, share, width); };
    // Choosing the moves for a short row would take longer than making them.
    if (share.grid.width == 2) return in_rows_of(std::integral_constant<std::int64_t, 2>());
    if (share.grid.width == 3) return in_rows_of(std::integral_constant<std::int64_t, 3>());
    if (share.grid.width == 4) return in_rows_of(std::integral_constant<std::int64_t, 4>());
    return in_rows_of(share.grid.width);
  }
  if (stride_in_run(body.to, share.grid) != 1) return visit_places(body, share);
  if (share.grid.width == 1 && body.from.row_stride == 1)
    return take_scalars<Piece, Entry>(body, share);
  const std::int64_t row_stride = body.from.row_stride;
  const std::int64_t column_stride = share.grid.width == 1 ? 0 : body.from.column_stride;
  take_pieces<Piece, Entry>(body, share, [=](std::int64_t slot, std::int64_t i) {
    return slot * row_stride + i * column_stride;
  });
}

}  // namespace

void visit_share(const TakeRows& body, const Share& share) {
  if (body.slots == 0) return visit_places(body, share);
  visit_size(body.size, [&](auto piece) {
    using Piece = decltype(piece);
    body.index.entries.dtype == DType::i64 ? take<Piece, std::int64_t>(body, share)
                                           : take<Piece, std::int32_t>(body, share);
  });
}

}  // namespace strew::detail::cpu
