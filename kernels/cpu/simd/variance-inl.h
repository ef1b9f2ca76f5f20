// The kernels Recentre and FinishVariance, on vectors of f64. Included once for each target.
#if defined(STREW_KERNELS_CPU_SIMD_VARIANCE_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef STREW_KERNELS_CPU_SIMD_VARIANCE_INL_H_
#undef STREW_KERNELS_CPU_SIMD_VARIANCE_INL_H_
#else
#define STREW_KERNELS_CPU_SIMD_VARIANCE_INL_H_
#endif

#include <cstdint>

#include "strew/kernels/common/elementwise/statistics.h"
#include "strew/kernels/cpu/primitives/runs.h"
#include "strew/kernels/cpu/simd/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace strew::detail::cpu::HWY_NAMESPACE {

// The sums and centres are packed.
template <class Acc>
class VariancePasses {
 public:
  static HWY_NOINLINE HWY_FLATTEN void recentre(const Recentre kernel, Grid grid, Range numbers) {
    Acc* const centres = static_cast<Acc*>(kernel.centres.data);
    Acc* const distances = static_cast<Acc*>(kernel.distances.data);
    for_each_count(kernel.counts, grid, numbers, [=](auto d, std::int64_t i, auto count) HWY_ATTR {
      const auto is_empty = hn::Eq(count, hn::Zero(d));
      const auto before = load_doubles(d, centres + i);
      const auto distance = load_doubles(d, distances + i);
      const auto move = hn::Div(distance, count);
      store_doubles(hn::IfThenElse(is_empty, before, hn::Add(before, move)), d, centres + i);
      const auto lost = hn::Sub(move, hn::Sub(load_doubles(d, centres + i), before));
      store_doubles(hn::IfThenElse(is_empty, distance, lost), d, distances + i);
    });
  }

  static HWY_NOINLINE HWY_FLATTEN void finish(const FinishVariance kernel, Grid grid, Range numbers,
                                              double* results) {
    const Acc* const squares = static_cast<const Acc*>(kernel.squares.data);
    const Acc* const offsets = static_cast<const Acc*>(kernel.offsets.data);
    for_each_count(kernel.counts, grid, numbers, [&](auto d, std::int64_t i, auto count) HWY_ATTR {
      const auto correction = hn::Set(d, kernel.correction);
      const auto freedom =
          hn::IfThenElseZero(hn::Gt(count, correction), hn::Sub(count, correction));
      const auto sum = load_doubles(d, squares + i);
      const auto offset = load_doubles(d, offsets + i);
      const auto excess = hn::Mul(hn::Mul(count, offset), offset);
      const auto spread = hn::IfThenElse(hn::Lt(excess, sum), hn::Sub(sum, excess), sum);
      hn::StoreU(hn::IfThenElse(hn::Eq(count, hn::Zero(d)), hn::Set(d, kernel.fill),
                                hn::Div(spread, freedom)),
                 d, results + (i - numbers.begin));
    });
  }

 private:
  // Calls body(tag, number, counts) for vectors of places.
  template <class Body>
  static HWY_INLINE void for_each_count(const Counts& counts, Grid grid, Range numbers,
                                        const Body& body) {
    const Elements& given = counts.numbers;
    const bool shares_count = stride_in_run(given, grid) == 0;
    for_each_run(grid, numbers, [&](Place first, std::int64_t size) HWY_ATTR {
      const std::int64_t begin = grid.number(first);
      const double shared = counts.at(first);
      first.batch = group_of(first.batch, counts.batches_each);
      for_each_vector<double>(size, [&](auto d, std::int64_t i) HWY_ATTR {
        const hn::RebindToSigned<decltype(d)> d_count;
        auto count = hn::Set(d, shared);
        if (!shares_count) {
          count = given.dtype == DType::i64
                      ? hn::ConvertTo(d, hn::LoadU(d_count, &given.get<std::int64_t>(first) + i))
                      : load_doubles(d, &given.get<Acc>(first) + i);
        }
        body(d, begin + i, count);
      });
    });
  }
};

}  // namespace strew::detail::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
