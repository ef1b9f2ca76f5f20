// Adds updates to a table of accumulators, in the order in which they come. Included once for each
// target.
#if defined(STREW_KERNELS_CPU_SIMD_SCATTER_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef STREW_KERNELS_CPU_SIMD_SCATTER_INL_H_
#undef STREW_KERNELS_CPU_SIMD_SCATTER_INL_H_
#else
#define STREW_KERNELS_CPU_SIMD_SCATTER_INL_H_
#endif

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "strew/kernels/cpu/primitives/prefetch.h"
#include "strew/kernels/cpu/simd/rows-inl.h"

HWY_BEFORE_NAMESPACE();
namespace strew::detail::cpu::HWY_NAMESPACE {

template <class R>
struct Scatter : AccumulatorRows<R> {
  using T = typename R::Value;
  using Acc = typename R::Acc;
  using AccumulatorRows<R>::accumulate;

  // Whether an update beats a slot's extreme is often unpredictable, and vectors need no branch.
  static HWY_INLINE Acc combine_scalars(Acc a, Acc b) {
    if constexpr (std::is_floating_point_v<Acc> &&
                  (std::is_same_v<R, Min<T>> || std::is_same_v<R, Max<T>>)) {
      const hn::CappedTag<Acc, 1> d;
      return hn::GetLane(combine_lanes(typename R::Combine{}, hn::Set(d, a), hn::Set(d, b)));
    } else {
      return combine<R>(a, b);
    }
  }

  // Rows of one element, eight at a time. A hot slot would make each update wait for the store
  // before it, so eight that share a slot are combined in registers first.
  template <bool Prefetch, class ValueAt>
  static HWY_INLINE void scatter_scalars(const ScatterArgs& args, ValueAt value_at) {
    constexpr int kGroup = 8;
    constexpr int kAhead = 32;
    Acc* const table = static_cast<Acc*>(args.table);
    const Slot* const slots = args.slots;
    const std::int64_t stride = args.table_stride;
    const std::int64_t count = args.count;
    // With nothing upcoming, this prefetches the slots, which are already in L1, to avoid a branch.
    const void* const upcoming = args.upcoming != nullptr ? args.upcoming : slots;
    const std::int64_t upcoming_offset = args.upcoming_offset;
    const bool is_stream =
        args.values != nullptr && args.positions == nullptr && args.value_stride == 1;
    const void* const stream = is_stream ? args.values : slots;
    const std::int64_t values_ahead = args.values_ahead;
    const auto apply = [=](Slot slot, Acc value) HWY_ATTR {
      table[slot * stride] = combine_scalars(table[slot * stride], value);
    };
    const auto prefetch_slots = [=](std::int64_t begin, std::int64_t end) HWY_ATTR {
      for (std::int64_t i = begin; Prefetch && i < end; ++i) {
        prefetch(table + slots[std::min(i, count - 1)] * stride);
      }
    };

    prefetch_slots(0, kAhead);
    std::int64_t i = 0;
    for (; i + kGroup <= count; i += kGroup) {
      prefetch_slots(i + kAhead, i + kAhead + kGroup);
      prefetch_at(upcoming, upcoming_offset + i * sizeof(std::int64_t));
      prefetch_at(stream, values_ahead + i * sizeof(T));
      if (HWY_UNLIKELY(all_equal<kGroup>(slots + i))) {
        Acc group = value_at(i);
        for (int j = 1; j < kGroup; ++j) group = combine<R>(group, value_at(i + j));
        apply(slots[i], group);
      } else {
        // All are loaded first: on a CPU whose loads cannot pass earlier stores, each would wait.
        Slot group[kGroup];
        for (int j = 0; j < kGroup; ++j) group[j] = slots[i + j];
        for (int j = 0; j < kGroup; ++j) apply(group[j], value_at(i + j));
      }
    }
    for (; i < count; ++i) apply(slots[i], value_at(i));
  }

  // There is no early exit, because under skew a branch on two slots being equal is unpredictable.
  template <int Count>
  static HWY_INLINE bool all_equal(const Slot* slots) {
    const hn::CappedTag<Slot, Count> d;
    const auto first = hn::Set(d, slots[0]);
    auto differences = hn::Zero(d);
    for (std::size_t i = 0; i < Count; i += hn::Lanes(d)) {
      differences = hn::Or(differences, hn::Xor(first, hn::LoadU(d, slots + i)));
    }
    return hn::AllTrue(d, hn::Eq(differences, hn::Zero(d)));
  }

  template <class ValueAt>
  static HWY_INLINE void scatter_scalars(const ScatterArgs& args, ValueAt value_at) {
    if (args.table_is_cached) {
      scatter_scalars<false>(args, value_at);
    } else {
      scatter_scalars<true>(args, value_at);
    }
  }

  template <class Width>
  static HWY_NOINLINE HWY_FLATTEN void scatter_rows(const ScatterArgs args, Width width) {
    const auto target = [&](std::int64_t i) {
      return static_cast<Acc*>(args.table) + args.slots[i] * args.table_stride;
    };
    const auto source = [&](std::int64_t i) {
      const std::int64_t position = args.positions != nullptr ? args.positions[i] : i;
      return static_cast<const T*>(args.values) + position * args.value_stride;
    };
    const std::int64_t ahead = args.table_is_cached ? 0 : prefetch_distance(width * sizeof(Acc));
    const bool is_stream = args.positions == nullptr && args.value_stride == width;
    // The hardware follows longer rows by itself.
    const auto pair_bytes = static_cast<std::int64_t>(2 * width * sizeof(T));
    const std::int64_t streamed = is_stream && pair_bytes <= 2 * kPieceBytes ? pair_bytes : 0;

    // Two rows at a time, so that the second's address does not wait behind the first's stores.
    for (std::int64_t i = -ahead / 2 * 2; i + 1 < args.count; i += 2) {
      for (std::int64_t next = i + ahead; ahead != 0 && next < std::min(i + ahead + 2, args.count);
           ++next) {
        prefetch_piece(target(next), width);
        if (!is_stream) prefetch_piece(source(next), width);
      }
      if (i < 0) continue;
      Acc* const targets[] = {target(i), target(i + 1)};
      const T* const sources[] = {source(i), source(i + 1)};
      for (std::int64_t line = 0; line < streamed; line += kLineBytes)
        prefetch_stream(sources[0], line);
      accumulate(targets[0], sources[0], width);
      accumulate(targets[1], sources[1], width);
    }
    if (args.count % 2 != 0) accumulate(target(args.count - 1), source(args.count - 1), width);
  }

  static void scatter(const ScatterArgs& args) {
    if (args.count == 0) return;
    const auto* const values = static_cast<const T*>(args.values);
    const std::int64_t stride = args.value_stride;
    const std::uint32_t* const positions = args.positions;
    if (args.width > 1) {
      with_width<Acc>(args.width, [&](auto width) { scatter_rows(args, width); });
    } else if (values == nullptr) {
      if constexpr (std::is_same_v<R, Sum<T>> && std::is_integral_v<T>) {
        scatter_scalars(args, [](std::int64_t) { return Acc{1}; });
      }
    } else if (positions == nullptr) {
      scatter_scalars(args, [=](std::int64_t i) { return Acc(values[i * stride]); });
    } else {
      scatter_scalars(args, [=](std::int64_t i) { return Acc(values[positions[i] * stride]); });
    }
  }
};

}  // namespace strew::detail::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
