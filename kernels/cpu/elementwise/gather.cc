// TakeRows, with the sizes of its pieces and of its index known to the compiler. On the CPU the
// index has been checked before anything is written, so these loops report no faults.
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "strew/kernels/cpu/elementwise/shares.h"
#include "strew/kernels/cpu/primitives/prefetch.h"
#include "strew/kernels/cpu/primitives/runs.h"

namespace strew::detail::cpu {
namespace {

// Slots beyond this many bytes are likely to miss the cache.
constexpr std::int64_t kNearBytes = 256 << 10;

bool is_slot(std::int64_t entry, Slot slots) { return static_cast<std::uint64_t>(entry) < slots; }

Slot slot_of(const TakeRows& body, std::int64_t entry) {
  return IndexMap{nullptr, false, body.index.bounds}.slot(entry, body.slots);
}

// Each piece has its own entry. A run goes down a batch of single pieces, or along a row.
template <class Piece, class Entry, bool Prefetch>
[[gnu::flatten]] void take_pieces(const TakeRows body, const Share share) {
  constexpr std::int64_t kAhead = 32;
  const std::int64_t to_stride = stride_in_run(body.to, share.grid);
  const std::int64_t from_stride = share.grid.width == 1 ? 0 : body.from.column_stride;
  for_each_run(share.grid, share.numbers, [&](Place first, std::int64_t count) {
    Piece* const to = &body.to.get<Piece>(first);
    const Piece* const from = &body.from.get<Piece>(first.in_row(0));
    const Entry* const entries = &body.index.entries.get<Entry>(body.entry_for(first));
    const auto source = [&](std::int64_t slot, std::int64_t i) {
      return from + slot * body.from.row_stride + i * from_stride;
    };
#pragma GCC unroll 4
    for (std::int64_t i = 0; i < count; ++i) {
      if (Prefetch && i + kAhead < count && is_slot(entries[i + kAhead], body.slots))
        prefetch(source(entries[i + kAhead], i + kAhead));
      if (__builtin_expect(is_slot(entries[i], body.slots), 1)) {
        to[i * to_stride] = *source(entries[i], i);
      } else {
        const Slot slot = slot_of(body, entries[i]);
        to[i * to_stride] = slot != body.slots ? *source(slot, i) : Piece{};
      }
    }
  });
}

// The pieces of a row share one entry.
template <class Piece, class Entry>
[[gnu::flatten]] void take_whole_rows(const TakeRows body, const Share share) {
  constexpr std::int64_t kFewPieces = 8;
  const std::int64_t row_bytes = share.grid.width * static_cast<std::int64_t>(sizeof(Piece));
  const std::int64_t ahead = rows_ahead(row_bytes);
  for_each_run(share.grid, share.numbers, [&](Place first, std::int64_t count) {
    const Entry* const entry = &body.index.entries.get<Entry>(body.entry_for(first));
    if (first.row + ahead < share.grid.rows && is_slot(entry[ahead], body.slots))
      prefetch_row(&body.from.get<Piece>({first.batch, entry[ahead], 0}), row_bytes);
    Piece* const to = &body.to.get<Piece>(first);
    const Slot slot = slot_of(body, *entry);
    if (slot == body.slots) {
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
  const bool is_far = body.slots * share.grid.width * std::int64_t{sizeof(Piece)} > kNearBytes;
  is_far ? take_pieces<Piece, Entry, true>(body, share)
         : take_pieces<Piece, Entry, false>(body, share);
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
