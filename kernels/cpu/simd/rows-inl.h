// What every loop over rows needs: prefetching, and arithmetic on a row of accumulators. Included
// once for each target.
#if defined(STREW_KERNELS_CPU_SIMD_ROWS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef STREW_KERNELS_CPU_SIMD_ROWS_INL_H_
#undef STREW_KERNELS_CPU_SIMD_ROWS_INL_H_
#else
#define STREW_KERNELS_CPU_SIMD_ROWS_INL_H_
#endif

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "strew/kernels/cpu/primitives/leaf_loops.h"
#include "strew/kernels/cpu/primitives/machine.h"
#include "strew/kernels/cpu/primitives/prefetch.h"
#include "strew/kernels/cpu/simd/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace strew::detail::cpu::HWY_NAMESPACE {

// Rows are prefetched a piece at a time. More at once would fill the core's queue of misses, and
// stall.
inline constexpr std::int64_t kPieceBytes = 4 * kLineBytes;

// Prefetches the first piece of a row.
template <class Element>
HWY_INLINE void prefetch_piece(const Element* row, std::int64_t width) {
  const auto* const first = reinterpret_cast<const char*>(row);
  const std::int64_t bytes = std::min<std::int64_t>(width * sizeof(Element), kPieceBytes);
  for (std::int64_t i = 0; i < bytes; i += kLineBytes) prefetch(first + i);
  if (bytes < kPieceBytes) prefetch(first + bytes - 1);  // It may be misaligned.
}

// How many updates ahead to prefetch, to keep a steady number of lines in flight.
HWY_INLINE std::int64_t prefetch_distance(std::int64_t row_bytes) {
  constexpr std::int64_t kLinesInFlight = 48;
  return kLinesInFlight / ceil_div(std::min(row_bytes, kPieceBytes), kLineBytes);
}

// Calls body(width), with a constant for rows of one, two or four vectors: on rows that short,
// the inner loop's own bookkeeping would cost as much as its work.
template <class Acc, class Body>
HWY_INLINE void with_width(std::int64_t width, const Body& body) {
  constexpr std::int64_t kLanes = hn::MaxLanes(hn::ScalableTag<Acc>());
  if (width == kLanes) return body(std::integral_constant<std::int64_t, kLanes>());
  if (width == 2 * kLanes) return body(std::integral_constant<std::int64_t, 2 * kLanes>());
  if (width == 4 * kLanes) return body(std::integral_constant<std::int64_t, 4 * kLanes>());
  body(width);
}

template <class R>
struct AccumulatorRows {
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
    AccumulatorRows<Reduction<Acc, Combine>>::finish_row(out, accs, count);
  }

 private:
  // NaN is the only value whose bits may change when it is combined with the identity.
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
};

}  // namespace strew::detail::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
