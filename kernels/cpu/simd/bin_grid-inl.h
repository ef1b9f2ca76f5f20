// kernels/common/bin_grid.h on vectors, one axis at a time. Included once for each target.
#if defined(STREW_KERNELS_CPU_SIMD_BIN_GRID_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef STREW_KERNELS_CPU_SIMD_BIN_GRID_INL_H_
#undef STREW_KERNELS_CPU_SIMD_BIN_GRID_INL_H_
#else
#define STREW_KERNELS_CPU_SIMD_BIN_GRID_INL_H_
#endif

#include <algorithm>
#include <cstdint>
#include <type_traits>

#include "strew/kernels/common/bin_grid.h"
#include "strew/kernels/cpu/primitives/tasks.h"
#include "strew/kernels/cpu/simd/element_loops.h"
#include "strew/kernels/cpu/simd/even_bins-inl.h"
#include "strew/kernels/cpu/simd/listed_bins-inl.h"

HWY_BEFORE_NAMESPACE();
namespace strew::detail::cpu::HWY_NAMESPACE {

// Samples are binned this many at a time, so that their slots stay in L1 from one axis to the next.
inline constexpr std::int64_t kSamplesAtOnce = 1024;

// Two bins' numbers must add up without overflow in a lane of 32 bits.
inline bool suits_vectors(const BinGrid::Axis& axis) {
  return axis.type != Compared::u64 && axis.bins.count < 1 << 30;
}

// Calls visit(Number{}) for the type in which an axis's samples are compared.
template <class Visit>
HWY_INLINE void visit_compared(const BinGrid::Axis& axis, Visit visit) {
  if (axis.type == Compared::i64) return visit(std::int64_t{});
  const DType dtype = axis.bins.is_even ? axis.samples.dtype : axis.bins.edges.dtype;
  fits_f32(dtype) ? visit(0.0F) : visit(0.0);
}

inline void guide_axis(BinGrid::Axis& axis, std::int32_t* first_bins, std::int32_t cells) {
  if (axis.bins.is_even || !suits_vectors(axis)) return;
  visit_compared(axis, [&](auto zero) HWY_ATTR {
    using Number = decltype(zero);
    axis.guide = ListedBins<Number>::make_guide(static_cast<const Number*>(axis.bins.edges.data),
                                                static_cast<std::int32_t>(axis.bins.count),
                                                first_bins, cells);
  });
}

// Writes each sample's bin on one axis, or the axis's size if it has none.
template <class Number>
void bin_on_axis(const BinGrid& all, const BinGrid::Axis& axis, Range numbers, Slot* bins) {
  HWY_ALIGN Number staged[kSamplesAtOnce];
  const Number* samples = staged;
  if (axis.samples.dtype == dtype_of<Number>() && axis.samples.is_packed(all.grid)) {
    samples = static_cast<const Number*>(axis.samples.data) + numbers.begin;
  } else {
    convert_places(staged, dtype_of<Number>(), axis.samples, all.grid, numbers);
  }

  const auto count = static_cast<Slot>(axis.bins.count);
  const auto* const edges = static_cast<const Number*>(axis.bins.edges.data);
  if (!axis.bins.is_even) {
    ListedBins<Number>::bin(edges, static_cast<std::int32_t>(count), axis.guide, samples,
                            numbers.size(), bins);
  } else if constexpr (std::is_floating_point_v<Number>) {
    bin_samples(axis.bins.even_for(axis.samples.dtype), samples, numbers.size(), bins);
  }
  if (!all.flow) return;

  using Low = std::conditional_t<std::is_integral_v<Number>, Number, double>;
  const Low low = axis.bins.is_even ? static_cast<Low>(axis.bins.even.kept(axis.bins.even.low))
                                    : static_cast<Low>(edges[0]);
  for (std::int64_t i = 0; i < numbers.size(); ++i) {
    const Low sample = samples[i];
    bins[i] = sample < low ? 0 : bins[i] + 1 + (sample != sample ? 1 : 0);
  }
}

// Writes the number of each sample's histogram.
inline void number_histograms(Grid grid, Range numbers, Slot* slots) {
  Place at = grid.place(numbers.begin);
  for (std::int64_t i = 0; i < numbers.size(); ++i) {
    slots[i] = static_cast<Slot>(at.batch * grid.width + at.column);
    if (++at.column < grid.width) continue;
    at = at.row + 1 < grid.rows ? Place{at.batch, at.row + 1, 0} : Place{at.batch + 1, 0, 0};
  }
}

inline void locate_some(const BinGrid& all, Range numbers, Slot* slots) {
  const bool has_batches = all.grid.rows != all.grid.size();
  if (has_batches) number_histograms(all.grid, numbers, slots);
  // The number of slots that the axes so far make up. A dropped sample has that as its slot.
  auto reach = static_cast<Slot>(all.grid.batches * all.grid.width);
  for (int k = 0; k < all.rank; ++k) {
    const BinGrid::Axis& axis = all.axes[k];
    const auto size = static_cast<Slot>(axis.bins.count + (all.flow ? 2 : 0));
    const bool is_first = k == 0 && !has_batches;
    HWY_ALIGN Slot bins[kSamplesAtOnce];
    visit_compared(axis, [&](auto zero) HWY_ATTR {
      bin_on_axis<decltype(zero)>(all, axis, numbers, is_first ? slots : bins);
    });
    reach *= size;
    if (is_first) continue;
    for_each_vector<Slot>(numbers.size(), [&, reach](auto d, std::int64_t i) HWY_ATTR {
      const auto bin = hn::LoadU(d, bins + i);
      const auto start = hn::Mul(hn::LoadU(d, slots + i), hn::Set(d, size));
      const auto is_dropped =
          hn::Or(hn::Eq(bin, hn::Set(d, size)), hn::Eq(start, hn::Set(d, reach)));
      hn::StoreU(hn::IfThenElse(is_dropped, hn::Set(d, reach), hn::Add(start, bin)), d, slots + i);
    });
  }
}

inline void locate_in_grid(const BinGrid& all, Range numbers, Slot* slots) {
  if (std::all_of(all.axes, all.axes + all.rank, suits_vectors)) {
    return for_each_piece(numbers, kSamplesAtOnce, [&](Range some) HWY_ATTR {
      locate_some(all, some, slots + (some.begin - numbers.begin));
    });
  }
  for (std::int64_t i = 0; i < numbers.size(); ++i)
    slots[i] = static_cast<Slot>(all.slot(all.grid.place(numbers.begin + i)));
}

}  // namespace strew::detail::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
