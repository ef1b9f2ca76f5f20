#include "strew/kernels/cpu/elementwise/shares.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <numeric>
#include <type_traits>

#include "strew/kernels/common/reductions.h"
#include "strew/kernels/cpu/primitives/runs.h"
#include "strew/kernels/cpu/simd/element_loops.h"
#include "strew/kernels/cpu/simd/slot_loops.h"

namespace strew::detail::cpu {
namespace {

template <class Real>
void convert_through(const Elements& to, const Elements& from, const Share& share) {
  std::array<Real, kBlock> staged;
  for_each_piece(share.numbers, kBlock, [&](Range block) {
    convert_places(staged.data(), dtype_of<Real>(), from, share.grid, block);
    store_places(to, staged.data(), dtype_of<Real>(), share.grid, block);
  });
}

template <class Number>
void widen(const Widen<Number>& body, const Share& share) {
  const DType dtype = body.to.dtype;
  const bool is_accumulator = has_strategies(dtype) && accumulator_dtype(dtype) == dtype;
  if (!is_accumulator || !body.to.is_packed(share.grid)) {
    if (is_integer(dtype) || body.replaces_nan) return visit_places(body, share);
    return fits_f32(body.from.dtype) ? convert_through<float>(body.to, body.from, share)
                                     : convert_through<double>(body.to, body.from, share);
  }
  for_each_piece(share.numbers, kBlock, [&](Range block) {
    void* const to = static_cast<std::byte*>(body.to.data) + block.begin * size_of(dtype);
    convert_places(to, dtype, body.from, share.grid, block);
    if (!body.replaces_nan || is_integer(dtype)) return;
    const auto replace = [&](auto* numbers) {
      using Real = std::remove_pointer_t<decltype(numbers)>;
      const auto replacement = static_cast<Real>(body.replacement);
      std::transform(numbers, numbers + block.size(), numbers,
                     [=](Real number) { return std::isnan(number) ? replacement : number; });
    };
    dtype == DType::f32 ? replace(static_cast<float*>(to)) : replace(static_cast<double*>(to));
  });
}

}  // namespace

// A block that has an entry to adjust, drop or report falls back.
void visit_share(const ResolveIndex& body, const Share& share) {
  const Elements& entries = body.index.entries;
  const Grid grid = share.grid;
  if (stride_in_run(entries, grid) != 1 || entries.dtype == DType::u8 || body.size == 0 ||
      body.resolved.is_64_bit()) {
    return visit_places(body, share);
  }
  const auto width = static_cast<Slot>(grid.width);
  const Slot step = width == 1 ? 0 : 1;
  for_each_piece(share.numbers, kBlock, [&](Range block) {
    Slot* slots = static_cast<Slot*>(body.resolved.data) + block.begin;
    const bool is_packed = entries.is_packed(grid);
    const auto narrow = [&](std::int64_t offset, std::int64_t count) {
      const IndexMap map{entries.data, entries.dtype == DType::i64, body.index.bounds};
      return narrow_to_slots(map, body.size, {offset, offset + count}, slots);
    };
    bool are_placed = !is_packed || narrow(block.begin, block.size());
    if (grid.rows != grid.size() || !is_packed) {
      for_each_run(grid, block, [&](Place first, std::int64_t count) {
        if (!is_packed) are_placed &= narrow(entries.offset(first), count);
        const auto start = static_cast<Slot>(first.batch * body.size * width + first.column);
        for (Slot i = 0; i < count; ++i) slots[i] = start + slots[i] * width + i * step;
        slots += count;
      });
    }
    if (!are_placed) visit_places(body, share.part(block));
  });
}

void visit_share(const ResolveCoordinates& body, const Share& share) {
  const Elements& entries = body.index.entries;
  if (entries.dtype == DType::u8 || entries.row_stride != body.axes || body.resolved.is_64_bit())
    return visit_places(body, share);
  IndexByCoordinates map{
      {entries.data, entries.dtype == DType::i64, body.index.bounds}, body.axes, {}};
  std::copy_n(body.sizes, body.axes, map.sizes);
  for_each_piece(share.numbers, kBlock, [&](Range block) {
    if (!flatten_to_slots(map, block, static_cast<Slot*>(body.resolved.data) + block.begin))
      visit_places(body, share.part(block));
  });
}

// Only the first update is searched for. The rest are filled in a segment at a time.
void visit_share(const ResolveOffsets& body, const Share& share) {
  const std::int64_t count = body.resolved.slots + 1;
  for (std::int64_t row = share.numbers.begin; row < std::min(share.numbers.end, count); ++row)
    body.check(row, share.faults);
  const std::int64_t end = std::min(share.numbers.end, body.updates);
  std::int64_t row = share.numbers.begin;
  for (std::int64_t next = count_not_above(body.offsets, count, row); row < end; ++next) {
    const std::int64_t stop =
        next < count ? std::min(body.offsets.load<std::int64_t>({0, next, 0}), end) : end;
    for (const ResolvedIndex resolved = body.resolved; row < stop; ++row)
      resolved.set(row, next - 1);
  }
}

void visit_share(const FillBits& body, const Share& share) {
  visit_size(size_of(body.to.dtype), [&](auto element) {
    using Element = decltype(element);
    const std::uint64_t twice[] = {body.bits, body.bits};
    std::memcpy(&element, twice, sizeof element);
    for_each_run_of<Element>(body.to, share.grid, share.numbers,
                             [=](Element* run, std::int64_t stride, std::int64_t count) {
                               if (stride == 1 && body.bits == 0) {
                                 std::memset(run, 0, count * sizeof element);
                                 return;
                               }
#pragma GCC unroll 4
                               for (std::int64_t i = 0; i < count; ++i) run[i * stride] = element;
                             });
  });
}

void visit_share(const Widen<double>& body, const Share& share) { widen(body, share); }
void visit_share(const Widen<std::int64_t>& body, const Share& share) { widen(body, share); }

void visit_share(const Mark& body, const Share& share) {
  if (body.values.data != nullptr || share.grid.rows != share.grid.size())
    return visit_places(body, share);
  std::int64_t* const marks = &body.to.get<std::int64_t>({0, share.numbers.begin, 0});
  std::int64_t* const end = marks + share.numbers.size();
  body.with_position ? std::iota(marks, end, share.numbers.begin) : std::fill(marks, end, 1);
}

// A thread takes whole tiles: those whose first place is in its share.
void visit_share(const FindRange& body, const Share& share) {
  const auto first_row = [&](std::int64_t number) {
    return std::min(ceil_div(number, ColumnTiles::kLanes) * ColumnTiles::kTile, body.tiles.rows);
  };
  const Range rows{first_row(share.numbers.begin), first_row(share.numbers.end)};
  if (rows.size() == 0) return;
  const auto [least, greatest] = find_extremes(body.tiles.column, rows);
  // A NaN may be in only one of the two, and must reach both ends of the range.
  apply_atomically(op::Min{}, body.range, op::Min{}(least, greatest));
  apply_atomically(op::Max{}, body.range + 1, op::Max{}(least, greatest));
}

}  // namespace strew::detail::cpu
