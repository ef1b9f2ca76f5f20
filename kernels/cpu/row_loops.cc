// Compiled once for each value type, which the build names in STREW_VALUE_TYPE.
#include "strew/kernels/cpu/row_loops.h"

#include <algorithm>
#include <cstdint>
#include <type_traits>

#include "strew/kernels/cpu/simd_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/row_loops.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "strew/kernels/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace strew::detail::cpu::HWY_NAMESPACE {
namespace {

constexpr std::int64_t kLineBytes = 64;

// Rows are prefetched a piece at a time. More at once would fill the core's queue of misses, and
// stall.
constexpr std::int64_t kPieceBytes = 4 * kLineBytes;

// Asks for the first piece of a row.
template <class Element>
HWY_INLINE void prefetch_piece(const Element* row, std::int64_t width) {
  const auto* const first = reinterpret_cast<const char*>(row);
  const std::int64_t bytes = std::min<std::int64_t>(width * sizeof(Element), kPieceBytes);
  for (std::int64_t i = 0; i < bytes; i += kLineBytes) __builtin_prefetch(first + i);
  if (bytes < kPieceBytes) __builtin_prefetch(first + bytes - 1);  // It may be misaligned.
}

// How many updates ahead to ask, to keep a steady number of lines in flight.
HWY_INLINE std::int64_t prefetch_distance(std::int64_t row_bytes) {
  constexpr std::int64_t kLinesInFlight = 48;
  return kLinesInFlight / ceil_div(std::min(row_bytes, kPieceBytes), kLineBytes);
}

template <class R>
struct Loops {
  using T = typename R::Value;
  using Acc = typename R::Acc;
  using Combine = typename R::Combine;

  static void clear(void* accs, std::int64_t count) {
    std::fill_n(static_cast<Acc*>(accs), count, R::kIdentity);
  }

  template <class Value>
  static HWY_INLINE void accumulate(Acc* accs, const Value* values, std::int64_t count) {
    for_each_vector<Acc>(count, [=](auto d, std::int64_t i) HWY_ATTR {
      const auto sum = combine_lanes(Combine{}, hn::LoadU(d, accs + i), load_wide(d, values + i));
      hn::StoreU(sum, d, accs + i);
    });
  }

  static void merge(void* accs, const void* others, std::int64_t count) {
    accumulate(static_cast<Acc*>(accs), static_cast<const Acc*>(others), count);
  }

  static HWY_INLINE void finish_row(void* out_row, void* acc_row, std::int64_t count) {
    T* const out = static_cast<T*>(out_row);
    Acc* const accs = static_cast<Acc*>(acc_row);
    for_each_vector<Acc>(count, [=](auto d, std::int64_t i) HWY_ATTR {
      const auto acc = hn::LoadU(d, accs + i);
      const auto old = load_wide(d, out + i);
      if (HWY_LIKELY(!has_nan(d, old))) {
        store_narrow(combine_lanes(Combine{}, old, acc), d, out + i);
      } else {
        finish_each(out + i, accs + i, hn::Lanes(d));
      }
      hn::StoreU(hn::Set(d, R::kIdentity), d, accs + i);
    });
  }

  static void finish_wide(void* out, void* accs, std::int64_t count) {
    Loops<Reduction<Acc, Combine>>::finish_row(out, accs, count);
  }

  static void add_weighted(void* acc_row, const void* value_row, const void* weights,
                           std::int64_t heads, std::int64_t head_width) {
    for (std::int64_t head = 0; head < heads; ++head) {
      Acc* const accs = static_cast<Acc*>(acc_row) + head * head_width;
      const T* const values = static_cast<const T*>(value_row) + head * head_width;
      const Acc weight = weights != nullptr ? static_cast<const Acc*>(weights)[head] : 1;
      for_each_vector<Acc>(head_width, [=](auto d, std::int64_t i) HWY_ATTR {
        const auto term = hn::Mul(load_wide(d, values + i), hn::Set(d, weight));
        hn::StoreU(combine_lanes(Combine{}, hn::LoadU(d, accs + i), term), d, accs + i);
      });
    }
  }

  static void add_centred(void* accs, const void* values, const void* centres, std::int64_t count,
                          const Centring& centring) {
    if constexpr (std::is_floating_point_v<Acc> && std::is_same_v<R, Sum<T>>) {
      for (std::int64_t i = 0; i < count; ++i) {
        static_cast<Acc*>(accs)[i] +=
            centring(Acc(static_cast<const T*>(values)[i]), static_cast<const Acc*>(centres)[i]);
      }
    }
  }

  // A NaN is the one value that combining with the identity may not give back to the bit.
  template <class D>
  static HWY_INLINE bool has_nan(D d, hn::Vec<D> v) {
    if constexpr (std::is_integral_v<Acc>) {
      return false;
    } else {
      return !hn::AllFalse(d, hn::IsNaN(v));
    }
  }

  static HWY_NOINLINE void finish_each(T* out, const Acc* accs, std::size_t count) {
    for (std::size_t i = 0; i < count; ++i) {
      if (!is_identity<R>(accs[i])) out[i] = finish<R>(out[i], accs[i]);
    }
  }

  // Rows of one element, eight at a time. A hot slot would make each update wait for the store
  // before it, so eight that share a slot are combined in registers first.
  template <bool Prefetch, class ValueAt>
  static HWY_INLINE void scatter_scalars(const ScatterJob& job, ValueAt value_at) {
    constexpr int kGroup = 8;
    constexpr int kAhead = 32;
    Acc* const table = static_cast<Acc*>(job.table);
    const Slot* const slots = job.slots;
    const std::int64_t stride = job.table_stride;
    const std::int64_t count = job.count;
    const auto apply = [=](Slot slot, Acc value) HWY_ATTR {
      table[slot * stride] = combine<R>(table[slot * stride], value);
    };
    const auto prefetch = [=](std::int64_t begin, std::int64_t end) HWY_ATTR {
      for (std::int64_t i = begin; Prefetch && i < end; ++i) {
        __builtin_prefetch(table + slots[std::min(i, count - 1)] * stride);
      }
    };

    prefetch(0, kAhead);
    std::int64_t i = 0;
    for (; i + kGroup <= count; i += kGroup) {
      prefetch(i + kAhead, i + kAhead + kGroup);
      if (HWY_UNLIKELY(all_equal<kGroup>(slots + i))) {
        Acc group = value_at(i);
        for (int j = 1; j < kGroup; ++j) group = combine<R>(group, value_at(i + j));
        apply(slots[i], group);
      } else {
        // All loaded first: where loads may not pass earlier stores, each would wait in turn.
        Slot group[kGroup];
        for (int j = 0; j < kGroup; ++j) group[j] = slots[i + j];
        for (int j = 0; j < kGroup; ++j) apply(group[j], value_at(i + j));
      }
    }
    for (; i < count; ++i) apply(slots[i], value_at(i));
  }

  // With no early exit: a branch on two slots being equal would be a coin toss under skew.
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
  static HWY_INLINE void scatter_scalars(const ScatterJob& job, ValueAt value_at) {
    if (job.table_is_cached) {
      scatter_scalars<false>(job, value_at);
    } else {
      scatter_scalars<true>(job, value_at);
    }
  }

  // Calls body(width), with a constant for rows of one, two or four vectors: on rows that short,
  // the inner loop's own bookkeeping would cost as much as its work.
  template <class Body>
  static HWY_INLINE void with_width(std::int64_t width, const Body& body) {
    constexpr std::int64_t kLanes = hn::MaxLanes(hn::ScalableTag<Acc>());
    if (width == kLanes) return body(std::integral_constant<std::int64_t, kLanes>());
    if (width == 2 * kLanes) return body(std::integral_constant<std::int64_t, 2 * kLanes>());
    if (width == 4 * kLanes) return body(std::integral_constant<std::int64_t, 4 * kLanes>());
    body(width);
  }

  template <class Width>
  static HWY_NOINLINE HWY_FLATTEN void scatter_rows(const ScatterJob job, Width width) {
    const auto target = [&](std::int64_t i) {
      return static_cast<Acc*>(job.table) + job.slots[i] * job.table_stride;
    };
    const auto source = [&](std::int64_t i) {
      const std::int64_t position = job.positions != nullptr ? job.positions[i] : i;
      return static_cast<const T*>(job.values) + position * job.value_stride;
    };
    const std::int64_t ahead = job.table_is_cached ? 0 : prefetch_distance(width * sizeof(Acc));

    // Two rows at a time, so that the second's address does not wait behind the first's stores.
    for (std::int64_t i = -ahead / 2 * 2; i + 1 < job.count; i += 2) {
      for (std::int64_t next = i + ahead; ahead != 0 && next < std::min(i + ahead + 2, job.count);
           ++next) {
        prefetch_piece(target(next), width);
        prefetch_piece(source(next), width);
      }
      if (i < 0) continue;
      Acc* const targets[] = {target(i), target(i + 1)};
      const T* const sources[] = {source(i), source(i + 1)};
      prefetch_stream(sources[0]);
      accumulate(targets[0], sources[0], width);
      accumulate(targets[1], sources[1], width);
    }
    if (job.count % 2 != 0) accumulate(target(job.count - 1), source(job.count - 1), width);
  }

  static void scatter(const ScatterJob& job) {
    if (job.count == 0) return;
    const auto* const values = static_cast<const T*>(job.values);
    const std::int64_t stride = job.value_stride;
    const std::uint32_t* const positions = job.positions;
    if (job.width > 1) {
      with_width(job.width, [&](auto width) { scatter_rows(job, width); });
    } else if (values == nullptr) {
      if constexpr (std::is_same_v<R, Sum<std::int64_t>>) {
        scatter_scalars(job, [](std::int64_t) { return Acc{1}; });
      }
    } else if (positions == nullptr) {
      scatter_scalars(job, [=](std::int64_t i) { return Acc(values[i * stride]); });
    } else {
      scatter_scalars(job, [=](std::int64_t i) { return Acc(values[positions[i] * stride]); });
    }
  }

  // Each row is read once, from start to end, into an accumulator row that stays in L1.
  template <class Width>
  static HWY_NOINLINE HWY_FLATTEN void reduce_runs_of(const RunsJob job, Width width) {
    const auto source = [&](Update update) {
      return static_cast<const T*>(job.values) + update.position * job.value_stride;
    };
    const bool wide_out = !accumulates_in_place<R> && job.wide_out;
    const std::int64_t out_stride = job.out_stride * (wide_out ? sizeof(Acc) / sizeof(T) : 1);
    const auto target = [&](Slot slot) { return static_cast<T*>(job.out) + slot * out_stride; };
    constexpr std::int64_t kPiece = kPieceBytes / sizeof(T);
    constexpr std::int64_t kNearBytes = 2048;
    const std::int64_t far = prefetch_distance(width * sizeof(T));
    const auto near = ceil_div<std::int64_t>(kNearBytes, width * sizeof(T));
    const std::int64_t last = job.count - 1;

    auto* accs = static_cast<Acc*>(job.head);
    Slot slot = job.updates[0].slot;
    for (std::int64_t i = 0; i < job.count; ++i) {
      if (i + far <= last) {
        const Update coming = job.updates[i + far];
        prefetch_piece(source(coming), width);
        if (coming.slot != job.updates[i + far - 1].slot) {
          prefetch_piece(target(coming.slot), width);
        }
      }
      const Update update = job.updates[i];
      if (update.slot != slot) {
        if (accs == job.tail) {
          wide_out ? finish_wide(target(slot), accs, width) : finish_row(target(slot), accs, width);
        }
        accs = static_cast<Acc*>(job.tail);
        slot = update.slot;
      }

      // The rest of a long row, and of the output row if its run is ending, come in step with this.
      const T* const values = source(update);
      const T* const soon = source(job.updates[std::min(i + near, last)]);
      const bool ending = i < last && job.updates[i + 1].slot != slot;
      std::int64_t done = 0;
      for (; done + kPiece < width; done += kPiece) {
        prefetch_piece(soon + done + kPiece, width - done - kPiece);
        if (ending) prefetch_piece(target(slot) + done + kPiece, width - done - kPiece);
        accumulate(accs + done, values + done, kPiece);
      }
      accumulate(accs + done, values + done, width - done);
    }
  }

  static void reduce_runs(const RunsJob& job) {
    with_width(job.width, [&](auto width) { reduce_runs_of(job, width); });
  }
};

RowLoops loops_for(Fold fold) {
  return visit_reduction<STREW_VALUE_TYPE>(fold, [](auto reduction) {
    using L = Loops<decltype(reduction)>;
    return RowLoops{L::clear,   L::merge,       L::finish_row,   L::finish_wide,
                    L::scatter, L::reduce_runs, L::add_weighted, L::add_centred};
  });
}

}  // namespace
}  // namespace strew::detail::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace strew::detail::cpu {

HWY_EXPORT(loops_for);

template <class T>
RowLoops row_loops(Fold fold) {
  return HWY_DYNAMIC_DISPATCH(loops_for)(fold);
}
template RowLoops row_loops<STREW_VALUE_TYPE>(Fold);

}  // namespace strew::detail::cpu
#endif
