// Finds bins among listed edges, with a guide table and no branch on the data. Included once for
// each target.
#if defined(STREW_KERNELS_CPU_SIMD_LISTED_BINS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef STREW_KERNELS_CPU_SIMD_LISTED_BINS_INL_H_
#undef STREW_KERNELS_CPU_SIMD_LISTED_BINS_INL_H_
#else
#define STREW_KERNELS_CPU_SIMD_LISTED_BINS_INL_H_
#endif

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>

#include "strew/kernels/common/bin_grid.h"
#include "strew/kernels/common/integers.h"
#include "strew/kernels/common/slot_maps.h"
#include "strew/kernels/cpu/simd/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace strew::detail::cpu::HWY_NAMESPACE {

template <class Edge>
class ListedBins {
  using Real = EdgeOf<Edge>;

 public:
  // `first_bins` has room for `cells`.
  static EdgeGuide make_guide(const Edge* edges, std::int32_t count, std::int32_t* first_bins,
                              std::int32_t cells) {
    // The cells span the finite edges. A scale of zero puts everything in the first cell.
    const auto is_below = [](Edge edge) { return static_cast<Real>(edge) == -HUGE_VAL; };
    const auto is_not_above = [](Edge edge) { return static_cast<Real>(edge) != HUGE_VAL; };
    const Edge* const first = std::partition_point(edges, edges + count + 1, is_below);
    const Edge* const end = std::partition_point(first, edges + count + 1, is_not_above);
    EdgeGuide guide{first_bins, cells};
    if (end - first >= 2) {
      const Real width = static_cast<Real>(end[-1]) - static_cast<Real>(*first);
      const Real scale = width > 0 ? static_cast<Real>(cells) / width : 0;
      guide.low = static_cast<Real>(*first);
      guide.scale = std::isfinite(scale) ? scale : 0;
    }

    // A cell's first bin is the number of inner edges in the cells before it.
    std::fill_n(first_bins, cells, 0);
    const hn::CappedTag<Edge, 1> d;
    for (std::int32_t k = 1; k < count; ++k)
      ++first_bins[hn::GetLane(cell_of(guide, d, hn::Set(d, edges[k])))];
    const std::int32_t most = *std::max_element(first_bins, first_bins + cells);
    guide.steps = most == 0 ? 0 : floor_log2(most) + 1;
    std::exclusive_scan(first_bins, first_bins + cells, first_bins, 0);
    return guide;
  }

  // A sample outside the edges, or NaN, gets `count`.
  static void bin(const Edge* edges, std::int32_t count, const EdgeGuide guide, const Edge* samples,
                  std::int64_t size, Slot* bins) {
    for_each_vector<Edge>(size, [=](auto d, std::int64_t i) HWY_ATTR {
      const hn::RebindToSigned<decltype(d)> d_bin;
      const hn::Rebind<std::int32_t, decltype(d)> d32;
      const hn::Rebind<Slot, decltype(d)> d_slot;
      prefetch_stream(samples + i);
      const auto sample = hn::LoadU(d, samples + i);
      auto bin = convert(d_bin, hn::GatherIndex(d32, guide.first_bins, cell_of(guide, d, sample)));
      for (int step = guide.steps - 1; step >= 0; --step) {
        const auto probe =
            hn::Min(hn::Add(bin, hn::Set(d_bin, 1 << step)), hn::Set(d_bin, count - 1));
        const auto passes = hn::Le(hn::GatherIndex(d, edges, probe), sample);
        bin = hn::IfThenElse(hn::RebindMask(d_bin, passes), probe, bin);
      }
      const auto is_covered =
          hn::And(hn::Ge(sample, hn::Set(d, edges[0])), hn::Le(sample, hn::Set(d, edges[count])));
      bin = hn::IfThenElse(hn::RebindMask(d_bin, is_covered), bin, hn::Set(d_bin, count));
      hn::StoreU(hn::BitCast(d_slot, convert(d32, bin)), d_slot, bins + i);
    });
  }

 private:
  // It never descends as the number rises. Edges and samples both go through it, so its rounding
  // errors do not matter.
  template <class D>
  static HWY_INLINE auto cell_of(const EdgeGuide& guide, D /*d*/, hn::Vec<D> number) {
    const hn::Rebind<Real, D> d;
    const auto place =
        hn::Mul(hn::Sub(convert(d, number), hn::Set(d, static_cast<Real>(guide.low))),
                hn::Set(d, static_cast<Real>(guide.scale)));
    const auto held = hn::Min(hn::IfThenElseZero(hn::Gt(place, hn::Zero(d)), place),  // NaN is 0.
                              hn::Set(d, static_cast<Real>(guide.cells - 1)));
    return convert(hn::Rebind<std::int32_t, D>(), held);
  }
};

}  // namespace strew::detail::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
