#include "strew/tests/support/random_index.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "strew/bench/support/index_laws.h"

namespace strew::test {
namespace {

Sizes entries_for(Random& random, Bounds bounds, std::int64_t count, std::int64_t size) {
  using support::Law;
  constexpr Law kLaws[] = {Law::uniform, Law::sorted, Law::skewed, Law::zipf, Law::hot};
  Sizes entries = support::make_index(kLaws[random.below(5)], count, size, random());
  for (std::int64_t& entry : entries) entry = stray_under(random, bounds, entry, size);
  return entries;
}

void set_entries(Random& random, RandomIndex& index, const Sizes& shape, const Sizes& entries,
                 bool may_broadcast) {
  index.entries =
      random_layout(random, random.below(2) == 0 ? DType::i32 : DType::i64, shape, may_broadcast);
  index.entries.fill([next = entries.begin()]() mutable { return *next++; });
}

// The place of an update among the slots, with -1 for a coordinate that goes nowhere.
Sizes place_of(const RandomIndex& index, Sizes at) {
  const Tensor& entries = index.entries;
  const auto entry = [&](std::int64_t i) { return static_cast<std::int64_t>(entries.value(i)); };
  const std::int64_t size = index.slot_shape[index.dim];
  std::int64_t& along = at[index.dim];
  if (index.kind == IndexKind::coordinates) {
    const std::int64_t named = entries.shape()[1];
    Sizes place;
    for (std::int64_t k = 0; k < named; ++k)
      place.push_back(slot_under(index.bounds, entry(at[0] * named + k), index.slot_shape[k]));
    place.insert(place.end(), at.begin() + 1, at.end());
    return place;
  }
  if (index.kind == IndexKind::elements) {
    Sizes within(entries.shape().size());
    for (std::size_t axis = 0; axis < within.size(); ++axis)
      within[axis] = at[axis] % entries.shape()[axis];
    along = slot_under(index.bounds, entry(element_at(within, entries.shape())), size);
  } else if (index.kind == IndexKind::line || index.kind == IndexKind::plan) {
    along = slot_under(index.bounds, entry(along), size);
  } else {
    std::int64_t slot = size - 1;
    while (slot >= 0 && !(entry(slot) <= along && along < entry(slot + 1))) --slot;
    along = slot;
  }
  return at;
}

void find_targets(RandomIndex& index) {
  index.targets = index.positions = {};
  for (std::int64_t i = 0, count = size_of(index.update_shape); i < count; ++i) {
    const Sizes at = coordinates_of(i, index.update_shape);
    index.targets.push_back(element_at(place_of(index, at), index.slot_shape));
    index.positions.push_back(at[index.dim]);
  }
}

}  // namespace

Sizes coordinates_of(std::int64_t element, const Sizes& shape) {
  Sizes coordinates(shape.size());
  for (std::size_t axis = shape.size(); axis-- > 0; element /= shape[axis])
    coordinates[axis] = element % shape[axis];
  return coordinates;
}

std::int64_t element_at(const Sizes& coordinates, const Sizes& shape) {
  std::int64_t element = 0;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (coordinates[axis] < 0) return -1;
    element = element * shape[axis] + coordinates[axis];
  }
  return element;
}

std::int64_t slot_under(Bounds bounds, std::int64_t entry, std::int64_t size) {
  if (bounds == Bounds::wrap && entry < 0) entry += size;
  if (bounds == Bounds::clip) entry = std::clamp<std::int64_t>(entry, 0, size - 1);
  return entry >= 0 && entry < size ? entry : -1;
}

std::int64_t stray_under(Random& random, Bounds bounds, std::int64_t slot, std::int64_t size) {
  if (bounds == Bounds::error || random.below(6) != 0) return slot;
  return bounds == Bounds::wrap || random.below(2) == 0 ? slot - size : slot + size;
}

RandomIndex random_index(Random& random, IndexKind last, bool ordered, const Largest& largest) {
  if (ordered) last = std::min(last, IndexKind::offsets_plan);
  const auto kind = static_cast<IndexKind>(random.below(static_cast<int>(last) + 1));
  auto bounds = static_cast<Bounds>(random.below(4));
  if (ordered && bounds == Bounds::wrap) bounds = Bounds::drop;
  const auto rank = static_cast<int>(1 + random.below(3));
  Sizes shape(rank);
  for (std::int64_t& extent : shape) extent = 1 + random.below(4);
  if (random.below(3) == 0) shape.back() = largest.width;
  const int dim = kind == IndexKind::coordinates ? 0 : static_cast<int>(random.below(rank));
  shape[dim] = 1 + random.below(random.below(2) == 0 ? 4 : largest.slots);
  const std::int64_t size = shape[dim];
  const std::int64_t updates =
      random.below(12) == 0 ? 0 : 1 + random.below(random.below(4) == 0 ? largest.updates : 40);
  RandomIndex index{kind, bounds, dim, shape, shape, {DType::i64, {0}}};
  index.update_shape[dim] = updates;

  if (kind == IndexKind::line || kind == IndexKind::plan) {
    Sizes entries = entries_for(random, bounds, updates, size);
    index.sorted = ordered || random.below(4) == 0;
    if (index.sorted) std::sort(entries.begin(), entries.end());
    set_entries(random, index, {updates}, entries, false);
  } else if (kind == IndexKind::elements) {
    Sizes given(index.update_shape.begin(),
                index.update_shape.begin() + (rank == 1 ? 1 : 2 + random.below(rank - 1)));
    for (std::int64_t& extent : given) extent = rank > 1 && random.below(5) == 0 ? 1 : extent;
    set_entries(random, index, given, entries_for(random, bounds, size_of(given), size), true);
  } else if (kind == IndexKind::coordinates) {
    const std::int64_t named = 1 + random.below(rank);
    index.update_shape.erase(index.update_shape.begin() + 1, index.update_shape.begin() + named);
    Sizes entries;
    for (std::int64_t i = 0; i < updates * named; ++i) {
      entries.push_back(
          stray_under(random, bounds, random.below(shape[i % named]), shape[i % named]));
    }
    set_entries(random, index, {updates, named}, entries, false);
  } else {
    Sizes offsets(size + 1);
    for (std::int64_t& offset : offsets) offset = random.below(updates + 1);
    std::sort(offsets.begin(), offsets.end());
    set_entries(random, index, {size + 1}, offsets, false);
  }
  find_targets(index);
  return index;
}

bool add_wild_entries(Random& random, RandomIndex& index) {
  Tensor& entries = index.entries;
  const std::int64_t size = index.slot_shape[index.dim];
  for (std::int64_t left = 1 + random.below(3); left > 0 && entries.size() != 0; --left) {
    const auto wild = random.among<std::int64_t>({-1, size, -size, -size - 1, INT32_MAX, INT32_MIN,
                                                  UINT32_MAX, (std::int64_t{1} << 32) + 1,
                                                  INT64_MAX, INT64_MIN, random.below(size)});
    entries.set_bits(random.below(entries.size()), wild);
  }
  find_targets(index);
  if (index.kind == IndexKind::offsets || index.kind == IndexKind::offsets_plan) {
    const std::vector<long double> offsets = entries.values();
    return std::is_sorted(offsets.begin(), offsets.end()) && offsets.front() >= 0 &&
           offsets.back() <= index.update_shape[index.dim];
  }
  return index.bounds == Bounds::drop ||
         std::find(index.targets.begin(), index.targets.end(), -1) == index.targets.end();
}

std::string RandomIndex::describe() const {
  using testing::PrintToString;
  return "kind " + PrintToString(static_cast<int>(kind)) + ", bounds " +
         PrintToString(static_cast<int>(bounds)) + ", dim " + PrintToString(dim) + ", " +
         PrintToString(update_shape) + " into " + PrintToString(slot_shape) + " by " +
         PrintToString(entries.shape());
}

DeviceIndex::DeviceIndex(const support::Device& device, const RandomIndex& index)
    : kind_(index.kind), entries_(device, index.entries) {
  if (kind_ == IndexKind::plan) {
    plan_.emplace(device.context(), entries_.view(), index.slot_shape[index.dim],
                  PlanOptions{index.bounds});
  } else if (kind_ == IndexKind::offsets_plan) {
    plan_ = Plan::from_offsets(device.context(), entries_.view(), index.update_shape[index.dim]);
  }
}

Index DeviceIndex::get() const {
  if (plan_) return *plan_;
  if (kind_ == IndexKind::offsets) return Index::offsets(entries_.view());
  return kind_ == IndexKind::coordinates ? Index::coordinates(entries_.view())
                                         : Index(entries_.view());
}

}  // namespace strew::test
