// Direct-mapped caches of partial results. They keep the updates of a hot slot away from the
// output, where atomics on one address would run one at a time.
#pragma once

#include "strew/atomics/access.h"
#include "strew/atomics/annotations.h"
#include "strew/atomics/bits.h"
#include "strew/atomics/lane_groups.h"
#include "strew/atomics/memory_model.h"

namespace strew::detail {

// Splits a slot into a line and a tag. A page of consecutive slots shares a tag and fills every
// line, so a small output has no collisions. Each page is rotated by a hash that depends on the
// seed, so two hot slots that collide in one cache seldom collide in another.
class LineMap {
 public:
  static constexpr unsigned kLineBits = 9;
  static constexpr unsigned kLines = 1U << kLineBits;
  static constexpr std::uint32_t kNoTag = 0;
  static constexpr std::int64_t kMaxSlots = std::int64_t{1} << (31 + kLineBits);

  STREW_INLINE explicit LineMap(std::uint32_t seed) : multiplier_((2 * seed + 1) * 0x9E3779B1U) {}

  STREW_INLINE static std::uint32_t tag_of(std::int64_t slot) {
    return static_cast<std::uint32_t>(slot >> kLineBits) + 1;
  }
  [[nodiscard]] STREW_INLINE unsigned line_of(std::int64_t slot) const {
    return (static_cast<std::uint32_t>(slot) + rotation(tag_of(slot))) % kLines;
  }
  [[nodiscard]] STREW_INLINE std::int64_t slot_at(unsigned line, std::uint32_t tag) const {
    return std::int64_t{tag - 1} << kLineBits | (line - rotation(tag)) % kLines;
  }

 private:
  [[nodiscard]] STREW_INLINE std::uint32_t rotation(std::uint32_t tag) const {
    return tag * multiplier_ >> (32 - kLineBits);
  }

  std::uint32_t multiplier_;
};

// One CPU thread's write-back cache. Every update enters it and evicts the line's previous slot.
// That delay also gives a prefetch of the output time to arrive before the atomic needs it.
template <class Reducer>
class ThreadCache {
 public:
  using Partial = typename Reducer::Partial;

  STREW_INLINE ThreadCache(const Reducer& reducer, Partial* out, std::uint32_t seed)
      : reducer_(reducer), out_(out), map_(seed) {}

  STREW_INLINE void add(std::int64_t slot, Partial partial) {
    const unsigned line = map_.line_of(slot);
    if (tags_[line] == LineMap::tag_of(slot)) {
      partials_[line] = reducer_(partials_[line], partial);
      return;
    }
#ifndef __CUDA_ARCH__
    __builtin_prefetch(out_ + slot, 1);
#endif
    write_back(line);
    tags_[line] = LineMap::tag_of(slot);
    partials_[line] = partial;
  }

  STREW_INLINE void flush() const {
    for (unsigned line = 0; line < LineMap::kLines; ++line) write_back(line);
  }

 private:
  STREW_INLINE void write_back(unsigned line) const {
    if (tags_[line] == LineMap::kNoTag) return;
    reducer_.template merge<MemoryScope::device>(out_ + map_.slot_at(line, tags_[line]),
                                                 partials_[line]);
  }

  const Reducer& reducer_;
  Partial* out_;
  LineMap map_;
  std::uint32_t tags_[LineMap::kLines] = {};
  Partial partials_[LineMap::kLines] = {};
};

// A cache that the threads of a GPU block share. An eviction would need a lock, so a slot keeps its
// line until the flush. It gets the line only when it arrives there twice in a row, which leaves
// the lines free for hot slots however many cold ones come first.
template <class Reducer>
class BlockCache {
 public:
  using Partial = typename Reducer::Partial;

  struct Storage {
    Partial partials[LineMap::kLines];
    std::uint32_t tags[LineMap::kLines];
    std::uint32_t last_seen[LineMap::kLines];
  };

  STREW_INLINE BlockCache(Storage& storage, const Reducer& reducer, Partial* out,
                          std::uint32_t seed)
      : storage_(storage), reducer_(reducer), out_(out), map_(seed) {}

  // The block must clear every line, add, and flush every line, with barriers in between.
  STREW_INLINE void clear(unsigned line) const {
    storage_.partials[line] = reducer_.identity();
    storage_.tags[line] = LineMap::kNoTag;
    storage_.last_seen[line] = LineMap::kNoTag;
  }

  // Any subset of a warp's lanes may call this. Only the lanes that hit pay for aggregation.
  STREW_INLINE void add(std::int64_t slot, Partial partial) const {
    const unsigned line = map_.line_of(slot);
    if (!admits(line, LineMap::tag_of(slot))) {
      reducer_.template merge<MemoryScope::device>(out_ + slot, partial);
    } else if (leads_lane_group(line, reducer_, partial)) {
      reducer_.template merge<MemoryScope::block>(storage_.partials + line, partial);
    }
  }

  STREW_INLINE void flush(unsigned line) const {
    const std::uint32_t tag = storage_.tags[line];
    if (tag == LineMap::kNoTag) return;
    reducer_.template merge<MemoryScope::device>(out_ + map_.slot_at(line, tag),
                                                 storage_.partials[line]);
  }

 private:
  // Relaxed atomics suffice, because a line holds the identity before anyone claims it.
  [[nodiscard]] STREW_INLINE bool admits(unsigned line, std::uint32_t tag) const {
    constexpr MemoryScope kBlock = MemoryScope::block;
    std::uint32_t owner = strew::atomic_load<kBlock>(storage_.tags + line);
    if (owner != LineMap::kNoTag) return owner == tag;
    if (strew::atomic_exchange<kBlock>(storage_.last_seen + line, tag) != tag) return false;
    owner = strew::atomic_compare_exchange<kBlock>(storage_.tags + line, owner, tag);
    return owner == LineMap::kNoTag || owner == tag;
  }

  Storage& storage_;
  const Reducer& reducer_;
  Partial* out_;
  LineMap map_;
};

}  // namespace strew::detail
