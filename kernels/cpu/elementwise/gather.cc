// TakeRows, with the sizes of its pieces and of its index known to the compiler.
#include <cstddef>
#include <cstdint>
#include <cstring>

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

bool is_slot(std::int64_t entry, Slot slots) { return static_cast<std::uint64_t>(entry) < slots; }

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

// Each piece has its own entry, and a run's pieces are adjacent. offset(slot, i) is where piece i
// of a run comes from.
template <class Piece, class Entry, class Offset>
[[gnu::flatten]] void take_pieces(const TakeRows& body, const Share& share, Offset offset) {
  const bool is_far = lies_far<Piece>(body, share);
  for_each_run(share.grid, share.numbers, [&](Place first, std::int64_t count) {
    Piece* const to = &body.to.get<Piece>(first);
    const Piece* const from = &body.from.get<Piece>(first.in_row(0));
    const Entry* const entries = &body.index.entries.get<Entry>(body.entry_for(first));
    for (std::int64_t i = 0; i < count; ++i) {
      i = is_far ? copy_while_placed<true>(to, from, entries, body.slots, i, count, offset)
                 : copy_while_placed<false>(to, from, entries, body.slots, i, count, offset);
      if (i < count) take_by_policy(body, share, first, i);
    }
  });
}

// The pieces of a row share one entry.
template <class Piece, class Entry>
[[gnu::flatten]] void take_whole_rows(const TakeRows& given, const Share& share) {
  const TakeRows body = given;  // The compiler knows that no store changes a copy.
  constexpr std::int64_t kFewPieces = 3;
  const std::int64_t row_bytes = share.grid.width * static_cast<std::int64_t>(sizeof(Piece));
  const std::int64_t ahead = rows_ahead(row_bytes);
  const bool is_far = lies_far<Piece>(body, share);
  for_each_run(share.grid, share.numbers, [&](Place first, std::int64_t count) {
    const Entry* const entry = &body.index.entries.get<Entry>(body.entry_for(first));
    if (is_far && first.row + ahead < share.grid.rows && is_slot(entry[ahead], body.slots))
      prefetch_row(&body.from.get<Piece>({first.batch, entry[ahead], 0}), row_bytes);
    const Slot slot = IndexMap{nullptr, false, body.index.bounds}.slot(*entry, body.slots);
    Piece* const to = &body.to.get<Piece>(first);
    if (slot == body.slots) {
      take_by_policy(given, share, first, 0);  // It reports any fault.
      std::memset(to, 0, count * sizeof(Piece));
    } else if (const Piece* const from = &body.from.get<Piece>(first.in_row(slot));
               count > kFewPieces) {
      std::memcpy(to, from, count * sizeof(Piece));
    } else {
      for (std::int64_t i = 0; i < count; ++i) to[i] = from[i];
    }
  });
}

template <class Piece, class Entry>
void take(const TakeRows& body, const Share& share) {
  if (share.grid.width > 1 && body.index.entries.column_stride == 0)
    return take_whole_rows<Piece, Entry>(body, share);
  if (stride_in_run(body.to, share.grid) != 1) return visit_places(body, share);
  if (share.grid.width == 1 && body.from.row_stride == 1)
    return take_pieces<Piece, Entry>(body, share,
                                     [](std::int64_t slot, std::int64_t) { return slot; });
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
