// Distances from a slot's centre, and softmax from them, on vectors. Included once for each target.
#if defined(STREW_KERNELS_CPU_SIMD_SOFTMAX_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef STREW_KERNELS_CPU_SIMD_SOFTMAX_INL_H_
#undef STREW_KERNELS_CPU_SIMD_SOFTMAX_INL_H_
#else
#define STREW_KERNELS_CPU_SIMD_SOFTMAX_INL_H_
#endif

#include "hwy/contrib/math/math-inl.h"

#include <algorithm>
#include <cstdint>
#include <type_traits>

#include "strew/kernels/cpu/primitives/prefetch.h"
#include "strew/kernels/cpu/primitives/tasks.h"
#include "strew/kernels/cpu/simd/rows-inl.h"

HWY_BEFORE_NAMESPACE();
namespace strew::detail::cpu::HWY_NAMESPACE {

// Returns exp(value - maximum). Finite distances are clamped to zero at most. One can be positive
// only if the maximum is +inf, and then the sum is infinite anyway.
template <class D, class V>
HWY_INLINE V power_lanes(D d, V value, V maximum) {
  const V distance = hn::Sub(value, hn::IfThenZeroElse(hn::IsInf(maximum), maximum));
  // Highway's exponential does not take NaN or +inf.
  return hn::IfThenElse(hn::Lt(distance, hn::Inf(d)), hn::Exp(d, hn::Min(distance, hn::Zero(d))),
                        distance);
}

template <class D, class V>
HWY_INLINE V centre_lanes(D d, const Centring& centring, V value, V centre) {
  if (centring.function == Centring::exponential) return power_lanes(d, value, centre);
  V gap = centring.function == Centring::one ? hn::Set(d, 1) : hn::Sub(value, centre);
  if (centring.skips_nan) gap = hn::IfThenZeroElse(hn::IsNaN(value), gap);
  return centring.function == Centring::square ? hn::Mul(gap, gap) : gap;
}

template <class T>
class SoftmaxWriter {
  using Acc = Wide<T>;

 public:
  static void write(const SoftmaxArgs& args) {
    // A narrow row does not fill a vector, so the slots' rows are first staged in the values'
    // order.
    const bool is_packed = args.out_stride == args.width && args.value_stride == args.width;
    const std::int64_t rows = is_packed ? kStaged / args.width : 0;
    if (rows > 1) {
      return for_each_piece(args.rows, rows, [&](Range some) {
        args.width == 1 ? staged(args, some, std::integral_constant<std::int64_t, 1>())
                        : staged(args, some, args.width);
      });
    }
    for (std::int64_t row = args.rows.begin; row < args.rows.end; ++row) {
      const Slot slot = slot_of(args, row);
      if (slot == args.slots) {
        std::fill_n(out_row(args, row), args.width, T(0));
      } else {
        divide(args, row, slot_row(args, args.maxima, slot), slot_row(args, args.sums, slot),
               args.width);
      }
    }
  }

 private:
  static constexpr std::int64_t kStaged = 256;
  static constexpr std::int64_t kAhead = 16;

  static T* out_row(const SoftmaxArgs& args, std::int64_t row) {
    return static_cast<T*>(args.out) + row * args.out_stride;
  }
  static const Acc* slot_row(const SoftmaxArgs& args, const void* table, Slot slot) {
    return static_cast<const Acc*>(table) + slot * args.width;
  }

  // It also prefetches what a later row will need.
  static HWY_INLINE Slot slot_of(const SoftmaxArgs& args, std::int64_t row) {
    const Slot soon =
        args.map.slot(args.map.at(std::min(row + kAhead, args.rows.end - 1)), args.slots);
    prefetch(slot_row(args, args.maxima, soon));
    prefetch(slot_row(args, args.sums, soon));
    return args.map.slot(args.map.at(row), args.slots);
  }

  static HWY_INLINE void divide(const SoftmaxArgs& args, std::int64_t row, const Acc* maxima,
                                const Acc* sums, std::int64_t count) {
    const T* const values = static_cast<const T*>(args.values) + row * args.value_stride;
    T* const out = out_row(args, row);
    for_each_vector<Acc>(count, [=](auto d, std::int64_t i) HWY_ATTR {
      const auto power = power_lanes(d, load_wide(d, values + i), hn::LoadU(d, maxima + i));
      store_narrow(hn::Div(power, hn::LoadU(d, sums + i)), d, out + i);
    });
  }

  template <class Width>
  static HWY_NOINLINE HWY_FLATTEN void staged(SoftmaxArgs args, Range rows, Width width) {
    args.width = width;
    HWY_ALIGN Acc maxima[kStaged];
    HWY_ALIGN Acc sums[kStaged];
    std::int64_t dropped[kStaged];
    int drops = 0;
    for (std::int64_t row = rows.begin; row < rows.end; ++row) {
      const std::int64_t first = (row - rows.begin) * args.width;
      // The loads of scalars are so close together that they need no prefetch.
      const Slot slot =
          width == 1 ? args.map.slot(args.map.at(row), args.slots) : slot_of(args, row);
      const bool is_placed = slot != args.slots;
      if (!is_placed) dropped[drops++] = row;
      for_each_vector<Acc>(args.width, [&](auto d, std::int64_t i) HWY_ATTR {
        const auto of = [&](const void* table) HWY_ATTR {
          return is_placed ? hn::LoadU(d, slot_row(args, table, slot) + i) : hn::Zero(d);
        };
        hn::StoreU(of(args.maxima), d, maxima + first + i);
        hn::StoreU(of(args.sums), d, sums + first + i);
      });
    }
    divide(args, rows.begin, maxima, sums, rows.size() * args.width);
    while (drops > 0) std::fill_n(out_row(args, dropped[--drops]), args.width, T(0));
  }
};

}  // namespace strew::detail::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
