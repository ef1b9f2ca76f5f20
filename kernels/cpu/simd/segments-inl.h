// Reduces segments. A Sums type says what a row of partial results is. Included once for each
// target.
#if defined(STREW_KERNELS_CPU_SIMD_SEGMENTS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef STREW_KERNELS_CPU_SIMD_SEGMENTS_INL_H_
#undef STREW_KERNELS_CPU_SIMD_SEGMENTS_INL_H_
#else
#define STREW_KERNELS_CPU_SIMD_SEGMENTS_INL_H_
#endif

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "strew/kernels/cpu/primitives/table.h"
#include "strew/kernels/cpu/simd/rows-inl.h"
#include "strew/kernels/cpu/simd/softmax-inl.h"

HWY_BEFORE_NAMESPACE();
namespace strew::detail::cpu::HWY_NAMESPACE {

template <class R>
struct FoldedSums : AccumulatorRows<R> {
  using T = typename R::Value;
  using Acc = typename R::Acc;
  using Rows = AccumulatorRows<R>;

  static std::int64_t row_bytes(std::int64_t width) { return width * sizeof(Acc); }

  // Adds columns [first, first + count) of one update.
  static HWY_INLINE void add(void* row, std::int64_t /*width*/, const T* values, std::int64_t first,
                             std::int64_t count) {
    Rows::accumulate(static_cast<Acc*>(row) + first, values + first, count);
  }

  // Whether a segment's last update can go to the output with the sums, in one pass.
  static bool closes(const Problem& problem, bool /*is_alone*/) { return !problem.wide_out; }

  // `row` is null if the segment has no other update.
  static HWY_INLINE void close(T* out, void* row, const T* values, std::int64_t first,
                               std::int64_t count) {
    const auto fold = [=](auto d, std::int64_t i, auto total) HWY_ATTR {
      const auto old = load_wide(d, out + first + i);
      store_narrow(combine_lanes(typename R::Combine{}, old, total), d, out + first + i);
    };
    if (row == nullptr) {
      return for_each_vector<Acc>(count, [=](auto d, std::int64_t i) HWY_ATTR {
        fold(d, i, load_wide(d, values + first + i));
      });
    }
    Acc* const accs = static_cast<Acc*>(row) + first;
    for_each_vector<Acc>(count, [=](auto d, std::int64_t i) HWY_ATTR {
      const auto last = load_wide(d, values + first + i);
      fold(d, i, combine_lanes(typename R::Combine{}, hn::LoadU(d, accs + i), last));
      hn::StoreU(hn::Set(d, R::kIdentity), d, accs + i);
    });
  }

  template <class Width>
  static HWY_INLINE void finish(const Segments& segments, Slot /*slot*/, void* out, void* row,
                                Width width) {
    const bool is_wide = !accumulates_in_place<R> && segments.problem.wide_out;
    is_wide ? Rows::finish_wide(out, row, width) : Rows::finish_row(out, row, width);
  }

  static void write(void* out_row, void* row, std::int64_t width, const Epilogue& epilogue,
                    std::int64_t count) {
    if constexpr (is_float<T>) {
      const bool include_self = epilogue.include_self;
      const auto divisor = static_cast<Acc>(epilogue.mean ? count : 1);
      Acc* const accs = static_cast<Acc*>(row);
      visit_output<T>(epilogue.dtype, [&](auto zero) HWY_ATTR {
        auto* const out = static_cast<decltype(zero)*>(out_row);
        if (include_self && epilogue.mean) {
          // The old value is added in f64, so that the total is neither rounded first nor
          // overflows.
          for_each_vector<double>(width, [=](auto d, std::int64_t i) HWY_ATTR {
            const auto total = hn::Add(load_doubles(d, out + i), load_doubles(d, accs + i));
            store_doubles(hn::Div(total, hn::Set(d, static_cast<double>(count + 1))), d, out + i);
          });
          return Rows::clear(accs, width);
        }
        for_each_vector<Acc>(width, [=](auto d, std::int64_t i) HWY_ATTR {
          auto total = hn::LoadU(d, accs + i);
          if (include_self)
            total = combine_lanes(typename R::Combine{}, load_wide(d, out + i), total);
          if (divisor != 1) total = hn::Div(total, hn::Set(d, divisor));
          store_narrow(total, d, out + i);
          hn::StoreU(hn::Set(d, R::kIdentity), d, accs + i);
        });
      });
    }
  }

  static void add_weighted(void* row, const void* value_row, const void* weights,
                           const Gathering& gathering, std::int64_t width) {
    const std::int64_t head_width = gathering.head_width;
    for (std::int64_t head = 0; head * head_width < width; ++head) {
      Acc* const accs = static_cast<Acc*>(row) + head * head_width;
      const T* const values = static_cast<const T*>(value_row) + head * head_width;
      const Acc weight = static_cast<const Acc*>(weights)[head];
      for_each_vector<Acc>(head_width, [=](auto d, std::int64_t i) HWY_ATTR {
        const auto term = hn::Mul(load_wide(d, values + i), hn::Set(d, weight));
        hn::StoreU(combine_lanes(typename R::Combine{}, hn::LoadU(d, accs + i), term), d, accs + i);
      });
    }
  }

  // The sums of a few vectors stay in registers while each message's columns are added to them.
  template <int Vectors, bool Weighs, class D>
  static HWY_INLINE void add_columns(D d, Acc* accs, const MessagesArgs& args, std::int64_t head,
                                     std::int64_t first) {
    constexpr std::int64_t kLanes = hn::MaxLanes(D());
    constexpr auto kStep = static_cast<std::int64_t>(kLanes * sizeof(T));
    const T* const columns = static_cast<const T*>(args.values) + first;
    const Acc* const weights =
        Weighs ? static_cast<const Acc*>(args.gathering.weights) + head : nullptr;
    const std::int64_t row_stride = args.row_stride;
    const std::int64_t stride = row_stride * std::int64_t{sizeof(T)};
    // A misaligned row ends in one more line.
    const bool has_tail = first + Vectors * kLanes == args.width &&
                          (reinterpret_cast<std::intptr_t>(columns) | stride) % kLineBytes != 0;
    const Slot* const rows = args.rows;
    const std::uint32_t* const positions = args.positions;
    const std::int64_t ahead = args.ahead;
    const std::int64_t heads = args.gathering.heads;
    hn::Vec<D> sums[Vectors];
    const auto add_some = [&](std::int64_t begin, std::int64_t end) HWY_ATTR {
      for (std::int64_t i = begin; i < end; ++i) {
        const std::int64_t upcoming = rows[i + ahead] * stride;
        if (has_tail) prefetch_at(columns, upcoming + Vectors * kStep - 1);
        const T* const values = columns + rows[i] * row_stride;
        const auto weight = hn::Set(d, Weighs ? weights[positions[i] * heads] : 1);
        HWY_UNROLL(8)
        for (int k = 0; k < Vectors; ++k) {
          // Prefetches that come in a burst would hold up the loads behind them.
          if (k * kStep % kLineBytes == 0) prefetch_at(columns, upcoming + k * kStep);
          const auto value = load_wide(d, values + k * kLanes);
          sums[k] = combine_lanes(typename R::Combine{}, sums[k],
                                  Weighs ? hn::Mul(value, weight) : value);
        }
      }
    };
    if (args.whole == nullptr) {
      for (int k = 0; k < Vectors; ++k) sums[k] = hn::LoadU(d, accs + first + k * kLanes);
      add_some(0, args.count);
      for (int k = 0; k < Vectors; ++k) hn::StoreU(sums[k], d, accs + first + k * kLanes);
    } else if constexpr (is_float<T>) {
      const WholeSegments whole = *args.whole;
      for (std::int64_t number = 0, begin = 0; number < whole.count; ++number) {
        const auto [slot, count] = whole.segments[number];
        for (int k = 0; k < Vectors; ++k) sums[k] = hn::Set(d, R::kIdentity);
        add_some(begin, begin + count);
        begin += count;
        if (whole.mean) {
          for (int k = 0; k < Vectors; ++k)
            sums[k] = hn::Div(sums[k], hn::Set(d, static_cast<Acc>(count)));
        }
        T* const out = static_cast<T*>(whole.out) + slot * whole.out_stride + first;
        HWY_UNROLL(8)
        for (int k = 0; k < Vectors; ++k) store_narrow(sums[k], d, out + k * kLanes);
      }
    }
  }

  template <bool Weighs>
  static HWY_INLINE void add_heads(Acc* accs, const MessagesArgs& args) {
    const hn::ScalableTag<Acc> d;
    constexpr std::int64_t kLanes = hn::MaxLanes(d);
    for (std::int64_t head = 0, first = 0; first < args.width; ++head) {
      const std::int64_t end = first + args.gathering.head_width;
      for (; first + 8 * kLanes <= end; first += 8 * kLanes)
        add_columns<8, Weighs>(d, accs, args, head, first);
      for (; first + 4 * kLanes <= end; first += 4 * kLanes)
        add_columns<4, Weighs>(d, accs, args, head, first);
      for (; first + 2 * kLanes <= end; first += 2 * kLanes)
        add_columns<2, Weighs>(d, accs, args, head, first);
      for_each_vector<Acc>(end - first, [&](auto narrower, std::int64_t i) HWY_ATTR {
        add_columns<1, Weighs>(narrower, accs, args, head, first + i);
      });
      first = end;
    }
  }

  static void add_messages(void* row, const MessagesArgs& args) {
    if constexpr (is_float<T>) {
      if (args.gathering.heads != 0) return add_heads<true>(static_cast<Acc*>(row), args);
    }
    add_heads<false>(static_cast<Acc*>(row), args);
  }

  static void add_centred(void* accs, const void* values, const void* centres, std::int64_t count,
                          const Centring& centring) {
    if constexpr (std::is_floating_point_v<Acc> && std::is_same_v<R, Sum<T>>) {
      constexpr std::int64_t kLongRun = 256;  // It is part of a stream, and not a lone row.
      Acc* const sums = static_cast<Acc*>(accs);
      for_each_vector<Acc>(count, [=](auto d, std::int64_t i) HWY_ATTR {
        if (count > kLongRun) prefetch_stream(static_cast<const T*>(values) + i);
        const auto term = centre_lanes(d, centring, load_wide(d, static_cast<const T*>(values) + i),
                                       hn::LoadU(d, static_cast<const Acc*>(centres) + i));
        hn::StoreU(hn::Add(hn::LoadU(d, sums + i), term), d, sums + i);
      });
    }
  }
};

// Each row is read once, from start to end, into a row of sums that stays in L1.
template <class Sums, class Width>
HWY_NOINLINE HWY_FLATTEN void reduce_segments(const SegmentsArgs args, Width width) {
  using T = typename Sums::T;
  const Problem& problem = args.segments.problem;
  const auto source = [first = static_cast<const T*>(values_of(problem).at(args.segments.batch, 0)),
                       stride = problem.values.row_stride](Update update) {
    return first + update.position * stride;
  };
  const auto target = [first = static_cast<std::byte*>(out_of(problem).at(args.segments.batch, 0)),
                       stride = problem.out.row_stride *
                                static_cast<std::int64_t>(problem.out_element_size())](Slot slot) {
    return reinterpret_cast<T*>(first + slot * stride);
  };
  constexpr std::int64_t kPiece = kPieceBytes / sizeof(T);
  constexpr std::int64_t kNearBytes = 2048;
  const std::int64_t far = prefetch_distance(width * sizeof(T));
  const auto near = ceil_div<std::int64_t>(kNearBytes, width * sizeof(T));
  const std::int64_t last = args.count - 1;

  const auto ends_segment = [&](std::int64_t i) {
    return i < last && args.updates[i + 1].slot != args.updates[i].slot;
  };
  const bool closes_alone = Sums::closes(problem, /*is_alone=*/true);
  const bool closes_others = Sums::closes(problem, /*is_alone=*/false);

  void* sums = args.head;
  bool is_first = true;
  for (std::int64_t i = 0; i < args.count; ++i) {
    if (i + far <= last) {
      const Update coming = args.updates[i + far];
      prefetch_piece(source(coming), width);
      if (coming.slot != args.updates[i + far - 1].slot) {
        prefetch_piece(target(coming.slot), width);
      }
    }

    // The rest of a long row is prefetched piece by piece as this one is added, and so is the
    // output row of a segment that is ending.
    const Update update = args.updates[i];
    const T* const values = source(update);
    const auto for_each_piece = [&](auto body) HWY_ATTR {
      const std::int64_t soon = std::min(i + near, last);
      std::int64_t done = 0;
      for (; done + kPiece < width; done += kPiece) {
        const std::int64_t next = done + kPiece;
        prefetch_piece(source(args.updates[soon]) + next, width - next);
        if (ends_segment(soon))
          prefetch_piece(target(args.updates[soon].slot) + next, width - next);
        body(done, kPiece);
      }
      body(done, width - done);
    };

    const bool is_last = ends_segment(i);
    const bool finishes = is_last && sums == args.tail;
    if (finishes && (is_first ? closes_alone : closes_others)) {
      for_each_piece([&](std::int64_t first, std::int64_t count) HWY_ATTR {
        Sums::close(target(update.slot), is_first ? nullptr : sums, values, first, count);
      });
    } else {
      for_each_piece([&](std::int64_t first, std::int64_t count)
                         HWY_ATTR { Sums::add(sums, width, values, first, count); });
      if (finishes) Sums::finish(args.segments, update.slot, target(update.slot), sums, width);
    }
    if (is_last) sums = args.tail;
    is_first = is_last;
  }
}

template <class Sums>
void reduce_runs_of_any_width(const SegmentsArgs& args) {
  with_width<Wide<typename Sums::T>>(args.segments.problem.width,
                                     [&](auto width) { reduce_segments<Sums>(args, width); });
}

template <class Sums>
void finish_segment(const Segments& segments, Slot slot, void* row) {
  Sums::finish(segments, slot, out_of(segments.problem).at(segments.batch, slot), row,
               segments.problem.width);
}

template <class Sums>
SegmentLoops segment_loops_of() {
  return {Sums::row_bytes,
          Sums::clear,
          Sums::merge,
          finish_segment<Sums>,
          reduce_runs_of_any_width<Sums>,
          Sums::add_weighted,
          Sums::add_messages,
          Sums::add_centred,
          Sums::write};
}

}  // namespace strew::detail::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
