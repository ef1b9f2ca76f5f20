// Distances from a slot's centre, and softmax from them, on vectors. Included once for each target.
#if defined(STREW_KERNELS_CPU_SOFTMAX_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef STREW_KERNELS_CPU_SOFTMAX_INL_H_
#undef STREW_KERNELS_CPU_SOFTMAX_INL_H_
#else
#define STREW_KERNELS_CPU_SOFTMAX_INL_H_
#endif

#include <hwy/contrib/math/math-inl.h>

#include <algorithm>
#include <cstdint>

#include "strew/kernels/cpu/prefetch.h"
#include "strew/kernels/cpu/rows-inl.h"
#include "strew/kernels/cpu/tasks.h"

HWY_BEFORE_NAMESPACE();
namespace strew::detail::cpu::HWY_NAMESPACE {

// exp(value - maximum). A finite distance is positive only beside +inf, whose sum swamps its term.
template <class D, class V>
HWY_INLINE V power_lanes(D d, V value, V maximum) {
  const V distance = hn::Sub(value, hn::IfThenZeroElse(hn::IsInf(maximum), maximum));
  // Highway's exponential does not take NaN or +inf.
  return hn::IfThenElse(hn::Lt(distance, hn::Inf(d)), hn::Exp(d, hn::Min(distance, hn::Zero(d))),
                        distance);
}

template <class D, class V>
HWY_INLINE V centre_lanes(D d, Centring::Function function, V value, V centre) {
  if (function == Centring::exponential) return power_lanes(d, value, centre);
  const V distance = hn::Sub(value, centre);
  return function == Centring::square ? hn::Mul(distance, distance) : distance;
}

template <class T>
class SoftmaxWriter {
  using Acc = Wide<T>;

 public:
  static void write(const SoftmaxJob& job) {
    // Narrow rows fill no vector, so those of their slots are lined up as the values are.
    const bool is_packed = job.out_stride == job.width && job.value_stride == job.width;
    const std::int64_t rows = is_packed ? kStaged / job.width : 0;
    if (rows > 1) return for_each_piece(job.rows, rows, [&](Range some) { staged(job, some); });
    for (std::int64_t row = job.rows.begin; row < job.rows.end; ++row) {
      const Slot slot = slot_of(job, row);
      if (slot == job.slots) {
        std::fill_n(out_row(job, row), job.width, T(0));
      } else {
        divide(job, row, slot_row(job, job.maxima, slot), slot_row(job, job.sums, slot), job.width);
      }
    }
  }

 private:
  static constexpr std::int64_t kStaged = 256;
  static constexpr std::int64_t kAhead = 16;

  static T* out_row(const SoftmaxJob& job, std::int64_t row) {
    return static_cast<T*>(job.out) + row * job.out_stride;
  }
  static const Acc* slot_row(const SoftmaxJob& job, const void* table, Slot slot) {
    return static_cast<const Acc*>(table) + slot * job.width;
  }

  // It also asks for what a later row will need.
  static HWY_INLINE Slot slot_of(const SoftmaxJob& job, std::int64_t row) {
    const Slot soon = job.map.slot(job.map.at(std::min(row + kAhead, job.rows.end - 1)), job.slots);
    prefetch(slot_row(job, job.maxima, soon));
    prefetch(slot_row(job, job.sums, soon));
    return job.map.slot(job.map.at(row), job.slots);
  }

  static HWY_INLINE void divide(const SoftmaxJob& job, std::int64_t row, const Acc* maxima,
                                const Acc* sums, std::int64_t count) {
    const T* const values = static_cast<const T*>(job.values) + row * job.value_stride;
    T* const out = out_row(job, row);
    for_each_vector<Acc>(count, [=](auto d, std::int64_t i) HWY_ATTR {
      const auto power = power_lanes(d, load_wide(d, values + i), hn::LoadU(d, maxima + i));
      store_narrow(hn::Div(power, hn::LoadU(d, sums + i)), d, out + i);
    });
  }

  static HWY_NOINLINE HWY_FLATTEN void staged(const SoftmaxJob job, Range rows) {
    HWY_ALIGN Acc maxima[kStaged];
    HWY_ALIGN Acc sums[kStaged];
    std::int64_t dropped[kStaged];
    int drops = 0;
    for (std::int64_t row = rows.begin; row < rows.end; ++row) {
      const std::int64_t first = (row - rows.begin) * job.width;
      const Slot slot = slot_of(job, row);
      const bool is_placed = slot != job.slots;
      if (!is_placed) dropped[drops++] = row;
      for_each_vector<Acc>(job.width, [&](auto d, std::int64_t i) HWY_ATTR {
        const auto of = [&](const void* table) HWY_ATTR {
          return is_placed ? hn::LoadU(d, slot_row(job, table, slot) + i) : hn::Zero(d);
        };
        hn::StoreU(of(job.maxima), d, maxima + first + i);
        hn::StoreU(of(job.sums), d, sums + first + i);
      });
    }
    divide(job, rows.begin, maxima, sums, rows.size() * job.width);
    while (drops > 0) std::fill_n(out_row(job, dropped[--drops]), job.width, T(0));
  }
};

}  // namespace strew::detail::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
