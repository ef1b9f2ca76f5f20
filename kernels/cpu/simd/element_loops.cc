#include "strew/kernels/cpu/simd/element_loops.h"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "strew/kernels/cpu/primitives/runs.h"
#include "strew/kernels/cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/simd/element_loops.cc"
#include "hwy/foreach_target.h"
#include "hwy/highway.h"

#include "strew/kernels/cpu/simd/finish-inl.h"
#include "strew/kernels/cpu/simd/row_products-inl.h"
#include "strew/kernels/cpu/simd/simd-inl.h"
#include "strew/kernels/cpu/simd/variance-inl.h"

HWY_BEFORE_NAMESPACE();
namespace strew::detail::cpu::HWY_NAMESPACE {
namespace {

template <class To, class From>
HWY_NOINLINE void convert_run(To* to, const From* from, std::int64_t stride, std::int64_t count) {
  if constexpr (is_float<From> && is_value_type<From>) {
    if (stride == 1) {
      // The wider of the two types decides how many lanes there are.
      using Lane = std::conditional_t<std::is_same_v<From, double>, double, To>;
      return for_each_vector<Lane>(count, [=](auto d, std::int64_t i) HWY_ATTR {
        const hn::Rebind<To, decltype(d)> d_to;
        const auto loaded = load_wide(hn::Rebind<Wide<From>, decltype(d)>(), from + i);
        hn::StoreU(convert(d_to, loaded), d_to, to + i);
      });
    }
  }
  using Number = std::conditional_t<std::is_integral_v<To>, std::int64_t, double>;
  const Elements column{const_cast<From*>(from), dtype_of<From>(), 0, stride};
  for (std::int64_t i = 0; i < count; ++i) {
    const auto value = static_cast<Wide<From>>(column.value<From>({0, i, 0}));
    // NOLINTNEXTLINE(bugprone-signed-char-misuse): int8_t is a number here.
    to[i] = static_cast<To>(static_cast<Number>(value));
  }
}

template <class To>
void convert_to(To* to, const Elements& from, Grid grid, Range numbers) {
  visit_dtype(from.dtype, [&](auto entry) {
    using From = TypeOf<decltype(entry)>;
    if constexpr (std::is_integral_v<From> || !std::is_integral_v<To>) {
      for_each_run_of<const From>(from, grid, numbers,
                                  [&](const From* run, std::int64_t stride, std::int64_t count) {
                                    convert_run(to, run, stride, count);
                                    to += count;
                                  });
    }
  });
}

void convert_any(void* to, DType dtype, const Elements& from, Grid grid, Range numbers) {
  visit_dtype(dtype, [&](auto entry) {
    using To = TypeOf<decltype(entry)>;
    if constexpr (is_value_type<To> && !is_narrow_float<To>)
      convert_to(static_cast<To*>(to), from, grid, numbers);
  });
}

template <class To, class From>
HWY_NOINLINE void store_run(To* to, std::int64_t stride, const From* from, std::int64_t count) {
  if constexpr (is_value_type<To> && sizeof(To) <= sizeof(From)) {
    if (stride == 1) {
      return for_each_vector<From>(count, [=](auto d, std::int64_t i) HWY_ATTR {
        if constexpr (std::is_same_v<From, double>) {
          store_doubles(hn::LoadU(d, from + i), d, to + i);
        } else {
          store_narrow(hn::LoadU(d, from + i), d, to + i);
        }
      });
    }
  }
  for (std::int64_t i = 0; i < count; ++i) to[i * stride] = To(from[i]);
}

template <class From>
void store_from(const Elements& to, const From* from, Grid grid, Range numbers) {
  visit_dtype(to.dtype, [&](auto entry) {
    using To = TypeOf<decltype(entry)>;
    if constexpr (is_float<To>) {
      for_each_run_of<To>(to, grid, numbers, [&](To* run, std::int64_t stride, std::int64_t count) {
        store_run(run, stride, from, count);
        from += count;
      });
    }
  });
}

void store_any(const Elements& to, const void* from, DType dtype, Grid grid, Range numbers) {
  dtype == DType::f64 ? store_from(to, static_cast<const double*>(from), grid, numbers)
                      : store_from(to, static_cast<const float*>(from), grid, numbers);
}

bool finish_any(const Finish<double>& kernel, Grid grid, Range numbers) {
  bool finished = false;
  visit_dtype(kernel.out.dtype, [&](auto entry) {
    using T = TypeOf<decltype(entry)>;
    if constexpr (is_float<T> && is_value_type<T>) {
      finished = Finisher<T>::applies(kernel, grid);
      if (finished) Finisher<T>::finish(kernel, grid, numbers);
    }
  });
  return finished;
}

void recentre_any(const Recentre& kernel, Grid grid, Range numbers) {
  kernel.centres.dtype == DType::f64 ? VariancePasses<double>::recentre(kernel, grid, numbers)
                                     : VariancePasses<float>::recentre(kernel, grid, numbers);
}

void list_any_variances(const FinishVariance& kernel, Grid grid, Range numbers, double* results) {
  kernel.squares.dtype == DType::f64
      ? VariancePasses<double>::finish(kernel, grid, numbers, results)
      : VariancePasses<float>::finish(kernel, grid, numbers, results);
}

bool sum_any_products(const MessageProducts& products, std::int64_t batches, const Elements& to,
                      DType accumulator, Grid grid, Range numbers) {
  bool summed = false;
  visit_dtype(products.factors.by_slot.dtype, [&](auto entry) {
    using T = TypeOf<decltype(entry)>;
    if constexpr (is_float<T> && is_value_type<T>) {
      summed = accumulator == dtype_of<Wide<T>>() && RowProducts<T>::can_sum(products);
      if (summed) RowProducts<T>::sum(products, batches, to, grid, numbers);
    }
  });
  return summed;
}

bool write_any_products(const MessageProducts& products, std::int64_t first_column,
                        const Elements& to, Grid grid, Range numbers) {
  bool written = false;
  visit_dtype(products.slot_dtype(), [&](auto entry) {
    using T = TypeOf<decltype(entry)>;
    if constexpr (is_float<T> && is_value_type<T>) {
      written = to.dtype == dtype_of<Wide<T>>() && RowProducts<T>::can_write(products, grid);
      if (written) RowProducts<T>::write(products, first_column, to, grid, numbers);
    }
  });
  return written;
}

// Flipping a negative float's magnitude bits makes floats order as integers do, with -0 below +0
// and NaNs beyond the infinities. Flipping them again gives the float back.
template <class Keys>
HWY_INLINE Keys flip_negatives(Keys bits) {
  const auto magnitude = hn::Set(hn::DFromV<Keys>(), std::numeric_limits<hn::TFromV<Keys>>::max());
  return hn::Xor(bits, hn::And(hn::BroadcastSignBit(bits), magnitude));
}

template <class Real>
Extremes extremes_of(const Real* values, std::int64_t count) {
  const hn::ScalableTag<Real> d;
  const hn::RebindToSigned<decltype(d)> d_key;
  const auto lanes = static_cast<std::int64_t>(hn::Lanes(d));
  const auto first = hn::Set(d, values[0]);
  auto least = flip_negatives(hn::BitCast(d_key, first));
  auto greatest = least;
  const auto take = [&](auto some) HWY_ATTR {
    const auto keys = flip_negatives(hn::BitCast(d_key, some));
    least = hn::Min(least, keys);
    greatest = hn::Max(greatest, keys);
  };
  std::int64_t i = 0;
  for (; i + lanes <= count; i += lanes) {
    prefetch_stream(values + i);
    take(hn::LoadU(d, values + i));
  }
  take(hn::LoadNOr(first, d, values + i, count - i));
  return {hn::GetLane(hn::BitCast(d, flip_negatives(hn::MinOfLanes(d_key, least)))),
          hn::GetLane(hn::BitCast(d, flip_negatives(hn::MaxOfLanes(d_key, greatest))))};
}

template <class Real>
Extremes extremes_as(const Elements& column, Range rows) {
  if (column.dtype == dtype_of<Real>() && column.row_stride == 1)
    return extremes_of(static_cast<const Real*>(column.data) + rows.begin, rows.size());
  constexpr std::int64_t kStaged = 1024;
  Real staged[kStaged];
  Extremes all{op::Min::kIdentity<double>, op::Max::kIdentity<double>};
  for_each_piece(rows, kStaged, [&](Range piece) {
    convert_to(staged, column, {1, rows.end, 1}, piece);
    const Extremes found = extremes_of(staged, piece.size());
    all = {op::Min{}(all.least, found.least), op::Max{}(all.greatest, found.greatest)};
  });
  return all;
}

Extremes extremes_of_any(const Elements& column, Range rows) {
  return fits_f32(column.dtype) ? extremes_as<float>(column, rows)
                                : extremes_as<double>(column, rows);
}

}  // namespace
}  // namespace strew::detail::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace strew::detail::cpu {

HWY_EXPORT(convert_any);
HWY_EXPORT(store_any);
HWY_EXPORT(finish_any);
HWY_EXPORT(recentre_any);
HWY_EXPORT(list_any_variances);
HWY_EXPORT(sum_any_products);
HWY_EXPORT(write_any_products);
HWY_EXPORT(extremes_of_any);

void convert_places(void* to, DType dtype, const Elements& from, Grid grid, Range numbers) {
  HWY_DYNAMIC_DISPATCH(convert_any)(to, dtype, from, grid, numbers);
}

void store_places(const Elements& to, const void* from, DType dtype, Grid grid, Range numbers) {
  HWY_DYNAMIC_DISPATCH(store_any)(to, from, dtype, grid, numbers);
}

bool finish_floats(const Finish<double>& kernel, Grid grid, Range numbers) {
  return HWY_DYNAMIC_DISPATCH(finish_any)(kernel, grid, numbers);
}

void recentre(const Recentre& kernel, Grid grid, Range numbers) {
  HWY_DYNAMIC_DISPATCH(recentre_any)(kernel, grid, numbers);
}

void list_variances(const FinishVariance& kernel, Grid grid, Range numbers, double* results) {
  HWY_DYNAMIC_DISPATCH(list_any_variances)(kernel, grid, numbers, results);
}

bool sum_row_products(const MessageProducts& products, std::int64_t batches, const Elements& to,
                      DType accumulator, Grid grid, Range numbers) {
  return HWY_DYNAMIC_DISPATCH(sum_any_products)(products, batches, to, accumulator, grid, numbers);
}

bool write_row_products(const MessageProducts& products, std::int64_t first_column,
                        const Elements& to, Grid grid, Range numbers) {
  return HWY_DYNAMIC_DISPATCH(write_any_products)(products, first_column, to, grid, numbers);
}

Extremes find_extremes(const Elements& column, Range rows) {
  return HWY_DYNAMIC_DISPATCH(extremes_of_any)(column, rows);
}

}  // namespace strew::detail::cpu
#endif
