// The Finish kernel for floats, on vectors of f64. Included once for each target.
#if defined(STREW_KERNELS_CPU_SIMD_FINISH_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef STREW_KERNELS_CPU_SIMD_FINISH_INL_H_
#undef STREW_KERNELS_CPU_SIMD_FINISH_INL_H_
#else
#define STREW_KERNELS_CPU_SIMD_FINISH_INL_H_
#endif

#include <cstdint>

#include "strew/kernels/common/elementwise/values.h"
#include "strew/kernels/cpu/primitives/runs.h"
#include "strew/kernels/cpu/simd/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace strew::detail::cpu::HWY_NAMESPACE {

// Runs the kernel's own body on elements [begin, end) of a run.
inline HWY_NOINLINE void finish_each(const Finish<double>& kernel, Grid grid, Place first,
                                     Range elements) {
  for (std::int64_t i = elements.begin; i < elements.end; ++i)
    kernel(place_in_run(grid, first, i), {});
}

template <class T>
class Finisher {
  using Acc = Wide<T>;

 public:
  static bool applies(const Finish<double>& kernel, Grid grid) {
    return kernel.positions.data == nullptr && !kernel.saturate &&
           kernel.accs.dtype == dtype_of<Acc>() && stride_in_run(kernel.out, grid) == 1 &&
           stride_in_run(kernel.accs, grid) == 1;
  }

  // The kernel is a copy, so that the compiler knows that no store changes it.
  static HWY_NOINLINE HWY_FLATTEN void finish(const Finish<double> kernel, Grid grid,
                                              Range numbers) {
    for_each_run(grid, numbers, [&](Place first, std::int64_t count) HWY_ATTR {
      finish_run(kernel, grid, first, count);
    });
  }

 private:
  static HWY_INLINE void finish_run(const Finish<double>& kernel, Grid grid, Place first,
                                    std::int64_t size) {
    T* const out = &kernel.out.get<T>(first);
    const Acc* const accs = &kernel.accs.get<Acc>(first);
    const std::int64_t* const counts =
        kernel.counts.data != nullptr ? &kernel.count_at(first) : nullptr;
    const bool is_mean = kernel.reduce == Reduce::mean;
    const bool shares_count = counts != nullptr && stride_in_run(kernel.counts, grid) == 0;
    if (shares_count) {
      const bool is_final = kernel.accs.data == kernel.out.data && !is_mean;
      if (*counts == 0 ? !kernel.fills : is_final) return;
    }

    for_each_vector<double>(size, [&](auto d, std::int64_t i) HWY_ATTR {
      const hn::RebindToSigned<decltype(d)> d_count;
      const auto acc = load_doubles(d, accs + i);
      auto count = hn::Set(d, 1);
      if (counts == nullptr) {
        const auto identity = hn::BitCast(d_count, hn::Set(d, kernel.identity));
        count = hn::IfThenZeroElse(hn::RebindMask(d, hn::Eq(hn::BitCast(d_count, acc), identity)),
                                   count);
      } else {
        count = shares_count ? hn::Set(d, static_cast<double>(*counts))
                             : hn::ConvertTo(d, hn::LoadU(d_count, counts + i));
      }

      // With a fill, the old values have no part in the result.
      const auto old = kernel.fills ? hn::Set(d, kernel.fill) : load_doubles(d, out + i);
      if (HWY_UNLIKELY(!kernel.fills && !hn::AllFalse(d, hn::IsNaN(old)))) {
        // An untouched NaN must keep its bits.
        return finish_each(kernel, grid, first, {i, i + static_cast<std::int64_t>(hn::Lanes(d))});
      }
      auto result = kernel.include_self ? combine(kernel.reduce, acc, old) : acc;
      if (is_mean)
        result = hn::Div(result, hn::Add(count, hn::Set(d, kernel.include_self ? 1 : 0)));
      store_doubles(hn::IfThenElse(hn::Eq(count, hn::Zero(d)), old, result), d, out + i);
    });
  }

  template <class V>
  static HWY_INLINE V combine(Reduce reduce, V acc, V old) {
    if (reduce == Reduce::min) return combine_lanes(op::Min{}, acc, old);
    if (reduce == Reduce::max) return combine_lanes(op::Max{}, acc, old);
    return reduce == Reduce::mul ? hn::Mul(acc, old) : hn::Add(acc, old);
  }
};

}  // namespace strew::detail::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
