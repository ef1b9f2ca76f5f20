#include "strew/kernels/cpu/simd/slot_loops.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <variant>

#include "strew/kernels/cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/simd/slot_loops.cc"
#include "hwy/foreach_target.h"
#include "hwy/highway.h"

#include "strew/kernels/cpu/simd/bin_grid-inl.h"
#include "strew/kernels/cpu/simd/even_bins-inl.h"
#include "strew/kernels/cpu/simd/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace strew::detail::cpu::HWY_NAMESPACE {
namespace {

// Narrows the indices to slots. The slots are valid only if it returns true: all were in range.
template <class Unsigned>
bool narrow_indices(const Unsigned* index, std::int64_t count, Unsigned limit, Slot* slots,
                    std::int64_t ahead) {
  const hn::ScalableTag<Unsigned> d;
  const hn::Rebind<Slot, decltype(d)> d_slot;
  const auto lanes = static_cast<std::int64_t>(hn::Lanes(d));
  // The top bit of index | (last - index) is set just when the index is outside [0, last].
  const auto last = hn::Set(d, limit - 1);
  auto outside = hn::Zero(d);
  std::int64_t i = 0;
  for (; i + lanes <= count; i += lanes) {
    prefetch_at(index + i, ahead);
    const auto v = hn::LoadU(d, index + i);
    outside = hn::Or3(outside, v, hn::Sub(last, v));
    if constexpr (sizeof(Unsigned) == sizeof(Slot)) {
      hn::StoreU(v, d_slot, slots + i);
    } else {
      hn::StoreU(hn::TruncateTo(d_slot, v), d_slot, slots + i);
    }
  }
  bool inside = hn::AllFalse(d, hn::TestBit(outside, hn::SignBit(d)));
  for (; i < count; ++i) {
    inside &= index[i] < limit;
    slots[i] = static_cast<Slot>(index[i]);
  }
  return inside;
}

bool narrow_block(const IndexMap& map, Slot size, Range block, Slot* slots, std::int64_t ahead) {
  return map.is_64_bit
             ? narrow_indices(static_cast<const std::uint64_t*>(map.data) + block.begin,
                              block.size(), std::uint64_t{size}, slots, ahead)
             : narrow_indices(static_cast<const std::uint32_t*>(map.data) + block.begin,
                              block.size(), std::min<Slot>(size, Slot{1} << 31), slots, ahead);
}

bool resolve(const IndexMap& map, Slot size, Range block, Slot* slots, std::int64_t ahead) {
  if (narrow_block(map, size, block, slots, ahead)) return true;
  bool all_placed = true;
  for (std::int64_t i = 0; i < block.size(); ++i) {
    slots[i] = map.slot(map.at(block.begin + i), size);
    all_placed &= slots[i] != size;
  }
  return all_placed;
}

bool resolve(const IndexByElement& map, Slot size, Range block, Slot* slots, std::int64_t ahead) {
  if (!map.is_bytes) return resolve(static_cast<const IndexMap&>(map), size, block, slots, ahead);
  const std::uint8_t* const bytes = static_cast<const std::uint8_t*>(map.data) + block.begin;
  bool all_placed = true;
  for_each_vector<Slot>(block.size(), [&](auto d, std::int64_t i) HWY_ATTR {
    prefetch_at(bytes + i, ahead);
    const auto entries =
        hn::PromoteTo(d, hn::LoadU(hn::Rebind<std::uint8_t, decltype(d)>(), bytes + i));
    // A byte is never negative, so only clipping can place one that is too large.
    const auto placed = hn::Min(entries, hn::Set(d, map.bounds == Bounds::clip ? size - 1 : size));
    all_placed &= hn::AllFalse(d, hn::Eq(placed, hn::Set(d, size)));
    hn::StoreU(placed, d, slots + i);
  });
  return all_placed;
}

// With a constant number of axes, the loop over them unrolls. The map is a copy, so that the stores
// cannot change it.
template <class Entry, class Axes>
bool flatten_entries(const IndexByCoordinates map, Axes axes, Range block, Slot* slots) {
  const Entry* entries = static_cast<const Entry*>(map.data) + block.begin * axes;
  std::int64_t outside = 0;
  for (std::int64_t i = 0; i < block.size(); ++i, entries += axes) {
    Slot flat = 0;
    for (int axis = 0; axis < axes; ++axis) {
      const auto entry = static_cast<std::uint64_t>(entries[axis]);
      outside |= static_cast<std::int64_t>(entry | (map.sizes[axis] - (entry + 1)));
      flat = flat * map.sizes[axis] + static_cast<Slot>(entry);
    }
    slots[i] = flat;
  }
  return outside >= 0;
}

bool flatten_block(const IndexByCoordinates& map, Range block, Slot* slots) {
  const auto with = [&](auto axes) {
    return map.is_64_bit ? flatten_entries<std::int64_t>(map, axes, block, slots)
                         : flatten_entries<std::int32_t>(map, axes, block, slots);
  };
  if (map.axes == 2) return with(std::integral_constant<int, 2>());
  return map.axes == 3 ? with(std::integral_constant<int, 3>()) : with(map.axes);
}

bool resolve(const IndexByCoordinates& map, Slot size, Range block, Slot* slots,
             std::int64_t /*ahead*/) {
  if (flatten_block(map, block, slots)) return true;
  bool all_placed = true;
  for (std::int64_t i = 0; i < block.size(); ++i)
    slots[i] = map.flattened(block.begin + i, size, [&](auto... /*fault*/) { all_placed = false; });
  return all_placed;
}

// Bags have a strategy of their own, which needs no slots.
bool resolve(const Bags& /*map*/, Slot /*size*/, Range /*block*/, Slot* /*slots*/,
             std::int64_t /*ahead*/) {
  return false;
}

bool resolve(const BinMap& map, Slot /*size*/, Range block, Slot* slots, std::int64_t /*ahead*/) {
  visit_dtype(map.dtype, [&](auto entry) HWY_ATTR {
    using T = TypeOf<decltype(entry)>;
    if constexpr (sizeof(T) > 1 && is_value_type<T>) {
      bin_samples(map.bins, static_cast<const T*>(map.samples) + block.begin, block.size(), slots);
    }
  });
  return true;
}

bool resolve(const ByteMap& map, Slot /*size*/, Range block, Slot* slots, std::int64_t /*ahead*/) {
  const std::uint8_t* const samples = map.samples + block.begin;
  for (std::int64_t i = 0; i < block.size(); ++i) slots[i] = map.slot_of[samples[i]];
  return true;
}

bool resolve(const GridMap& map, Slot /*size*/, Range block, Slot* slots, std::int64_t /*ahead*/) {
  locate_in_grid(*map.bins, block, slots);
  return true;
}

bool resolve_block(const Problem& problem, Range block, Slot* slots, std::int64_t ahead) {
  return std::visit(
      [&](const auto& map) { return resolve(map, problem.slots, block, slots, ahead); },
      problem.map);
}

std::int64_t select_block(Range owned, std::int64_t count, Slot* slots, std::uint32_t* positions) {
  const hn::ScalableTag<Slot> d;
  const auto lanes = static_cast<std::int64_t>(hn::Lanes(d));
  const auto first = hn::Set(d, static_cast<Slot>(owned.begin));
  const auto size = hn::Set(d, static_cast<Slot>(owned.size()));
  // The last vector reads the padding, so that is filled with a slot that no thread owns.
  hn::StoreU(hn::Set(d, ~Slot{0}), d, slots + count);
  std::size_t kept = 0;
  for (std::int64_t i = 0; i < count; i += lanes) {
    const auto local = hn::Sub(hn::LoadU(d, slots + i), first);
    const auto mine = hn::Lt(local, size);
    hn::StoreU(hn::Compress(hn::Iota(d, i), mine), d, positions + kept);
    hn::StoreU(hn::Compress(local, mine), d, slots + kept);
    kept += hn::CountTrue(d, mine);
  }
  return static_cast<std::int64_t>(kept);
}

}  // namespace
}  // namespace strew::detail::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace strew::detail::cpu {

HWY_EXPORT(resolve_block);
HWY_EXPORT(narrow_block);
HWY_EXPORT(flatten_block);
HWY_EXPORT(select_block);
HWY_EXPORT(guide_axis);
HWY_EXPORT(locate_in_grid);

bool resolve_slots(const Problem& problem, Range block, Slot* slots, std::int64_t ahead) {
  return HWY_DYNAMIC_DISPATCH(resolve_block)(problem, block, slots, ahead);
}

bool narrow_to_slots(const IndexMap& map, Slot size, Range block, Slot* slots) {
  return HWY_DYNAMIC_DISPATCH(narrow_block)(map, size, block, slots, kStreamAhead);
}

bool flatten_to_slots(const IndexByCoordinates& map, Range block, Slot* slots) {
  return HWY_DYNAMIC_DISPATCH(flatten_block)(map, block, slots);
}

GuidedGrid::GuidedGrid(const BinGrid& bins) : bins_(bins) {
  // Most cells should have no edge, but a guide must not take longer to make than it saves.
  constexpr std::int64_t kCellsForEachBin = 32;
  const auto room = static_cast<std::int64_t>(first_bins_.size()) / bins.rank;
  for (int k = 0; k < bins.rank; ++k) {
    BinGrid::Axis& axis = bins_.axes[k];
    const std::int64_t cells =
        std::min({room, kCellsForEachBin * axis.bins.count, bins.grid.size() / 4 + 1});
    HWY_DYNAMIC_DISPATCH(guide_axis)
    (axis, first_bins_.data() + k * room, static_cast<std::int32_t>(cells));
  }
}

void locate_samples(const BinGrid& bins, Range numbers, Slot* slots) {
  HWY_DYNAMIC_DISPATCH(locate_in_grid)(bins, numbers, slots);
}

const void* entries_after(const Problem& problem, Range block) {
  const auto after = [&](const void* entries, std::size_t size) {
    return static_cast<const std::byte*>(entries) + block.end * size;
  };
  // The loops prefetch eight bytes for each update, which would be only a part of its coordinates.
  if (problem.is<IndexByCoordinates>()) return nullptr;
  if (problem.has_index()) return after(problem.index().data, problem.index().is_64_bit ? 8 : 4);
  const auto* const bins = problem.get_if<BinMap>();
  return bins != nullptr ? after(bins->samples, size_of(bins->dtype)) : nullptr;
}

std::int64_t select_slots(Range owned, std::int64_t count, Slot* slots, std::uint32_t* positions) {
  return HWY_DYNAMIC_DISPATCH(select_block)(owned, count, slots, positions);
}

}  // namespace strew::detail::cpu
#endif
