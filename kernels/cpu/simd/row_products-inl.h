// The SumProducts kernel (SDDMM) on vectors. Included once for each target.
#if defined(STREW_KERNELS_CPU_SIMD_ROW_PRODUCTS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef STREW_KERNELS_CPU_SIMD_ROW_PRODUCTS_INL_H_
#undef STREW_KERNELS_CPU_SIMD_ROW_PRODUCTS_INL_H_
#else
#define STREW_KERNELS_CPU_SIMD_ROW_PRODUCTS_INL_H_
#endif

#include <algorithm>
#include <cstdint>

#include "strew/kernels/common/elementwise/messages.h"
#include "strew/kernels/cpu/primitives/tasks.h"
#include "strew/kernels/cpu/simd/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace strew::detail::cpu::HWY_NAMESPACE {

template <class T>
class RowProducts {
  using Acc = Wide<T>;

  // Every target keeps this many partial sums, so that they all give the same bits.
  static constexpr std::int64_t kSums = 16;

 public:
  static bool applies(const MessageProducts& products) {
    const auto& [by_slot, by_source, by_update] = products.factors;
    return by_slot.data != nullptr && by_source.data != nullptr && by_update.data == nullptr &&
           by_source.dtype == by_slot.dtype && products.extremes.by_slot.data == nullptr &&
           products.head_width >= kSums;
  }

  static HWY_NOINLINE HWY_FLATTEN void sum(const MessageProducts products, std::int64_t batches,
                                           const Elements to, Grid grid, Range numbers) {
    constexpr std::int64_t kAhead = 8;
    const std::int64_t width = products.head_width;
    Place at = grid.place(numbers.begin);
    for (std::int64_t left = numbers.size(); left > 0; --left) {
      const Pair now = pair_at(products, at);
      const Pair soon = pair_at(products, at.in_row(std::min(at.row + kAhead, grid.rows - 1)));
      if (soon.of_slot != nullptr) {
        prefetch_row(soon.of_slot, width * static_cast<std::int64_t>(sizeof(T)));
        prefetch_row(soon.of_source, width * static_cast<std::int64_t>(sizeof(T)));
      }
      // Blocks meet in f64, to limit their rounding error.
      double total = 0;
      for (std::int64_t batch = 0; batch < batches && now.of_slot != nullptr; ++batch) {
        const T* const a = now.of_slot + batch * products.factors.by_slot.batch_stride;
        const T* const b = now.of_source + batch * products.factors.by_source.batch_stride;
        for_each_piece({0, width}, kSums * kEvictionPeriod, [&](Range block) HWY_ATTR {
          total += dot(a + block.begin, b + block.begin, block.size());
        });
      }
      to.store(at, static_cast<Acc>(total));
      if (++at.column == grid.width) at = {0, at.row + 1, 0};
    }
  }

 private:
  // One head's part of the two rows of a message. They are null if it is dropped.
  struct Pair {
    const T* of_slot;
    const T* of_source;
  };

  static HWY_INLINE Pair pair_at(const MessageProducts& products, Place at) {
    const Slot slot = products.slot_map.slot(products.slot_map.at(at.row), products.slots);
    const Slot source = products.source_map.slot(products.source_map.at(at.row), products.sources);
    if (slot == products.slots || source == products.sources) return {};
    const std::int64_t column = at.column * products.head_width;
    return {&products.factors.by_slot.get<T>({0, slot, column}),
            &products.factors.by_source.get<T>({0, source, column})};
  }

  static HWY_INLINE Acc dot(const T* a, const T* b, std::int64_t count) {
    const hn::CappedTag<Acc, kSums> d;
    constexpr std::int64_t kLanes = hn::MaxLanes(d);
    hn::Vec<decltype(d)> vectors[kSums / kLanes];
    for (auto& vector : vectors) vector = hn::Zero(d);
    std::int64_t i = 0;
    for (; i + kSums <= count; i += kSums) {
      HWY_UNROLL(8)
      for (std::int64_t k = 0; k < kSums / kLanes; ++k) {
        const std::int64_t column = i + k * kLanes;
        vectors[k] =
            hn::Add(vectors[k], hn::Mul(load_wide(d, a + column), load_wide(d, b + column)));
      }
    }
    HWY_ALIGN Acc sums[kSums];
    for (std::int64_t k = 0; k < kSums / kLanes; ++k) hn::Store(vectors[k], d, sums + k * kLanes);
    HWY_UNROLL(4)
    for (std::int64_t half = kSums / 2; half > 0; half /= 2) {
      HWY_UNROLL(8)
      for (std::int64_t k = 0; k < half; ++k) sums[k] += sums[k + half];
    }
    for (; i < count; ++i) sums[0] += Acc(a[i]) * Acc(b[i]);
    return sums[0];
  }
};

}  // namespace strew::detail::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
