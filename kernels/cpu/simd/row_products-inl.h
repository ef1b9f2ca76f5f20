// The kernels WriteProducts and SumProducts (SDDMM) on vectors. Included once for each target.
#if defined(STREW_KERNELS_CPU_SIMD_ROW_PRODUCTS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef STREW_KERNELS_CPU_SIMD_ROW_PRODUCTS_INL_H_
#undef STREW_KERNELS_CPU_SIMD_ROW_PRODUCTS_INL_H_
#else
#define STREW_KERNELS_CPU_SIMD_ROW_PRODUCTS_INL_H_
#endif

#include <algorithm>
#include <cstdint>

#include "strew/kernels/common/elementwise/messages.h"
#include "strew/kernels/cpu/primitives/runs.h"
#include "strew/kernels/cpu/simd/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace strew::detail::cpu::HWY_NAMESPACE {

template <class T>
class RowProducts {
  using Acc = Wide<T>;

  // Every target keeps this many partial sums, so that they all give the same bits.
  static constexpr std::int64_t kSums = 16;
  static constexpr std::int64_t kAhead = 8;

 public:
  static bool can_sum(const MessageProducts& products) {
    const auto& [by_slot, by_source, by_update] = products.factors;
    const bool has_rows = by_slot.data != nullptr && by_source.data != nullptr;
    return (has_rows || products.rectifies) && by_update.data == nullptr &&
           products.head_width >= kSums && has_rows_of_t(products);
  }

  static bool can_write(const MessageProducts& products, Grid grid) {
    return std::min(grid.width, products.head_width) >= 4 && has_rows_of_t(products);
  }

  static HWY_NOINLINE HWY_FLATTEN void sum(const MessageProducts products, std::int64_t batches,
                                           const Elements to, Grid grid, Range numbers) {
    const std::int64_t width = products.head_width;
    Place at = grid.place(numbers.begin);
    for (std::int64_t left = numbers.size(); left > 0; --left) {
      const std::int64_t soon = std::min(at.row + kAhead, grid.rows - 1);
      Message(products, {0, soon, at.column * width}).prefetch(width);
      // Blocks meet in f64, to limit their rounding error.
      double total = 0;
      for (std::int64_t batch = 0; batch < batches; ++batch) {
        Message message(products, {batch, at.row, at.column * width});
        if (message.is_dropped) break;
        message.load_weights(products, {0, at.row, at.column});
        for_each_piece({0, width}, kSums * kEvictionPeriod, [&](Range block) HWY_ATTR {
          if (message.best != nullptr) {
            total += sum_of(block,
                            [&](auto d, std::int64_t i) HWY_ATTR { return message.product(d, i); });
          } else {
            total += sum_of(block, [&](auto d, std::int64_t i) HWY_ATTR {
              return hn::Mul(load_wide(d, message.of_slot + i),
                             load_wide(d, message.of_source + i));
            });
          }
        });
      }
      to.store(at, static_cast<Acc>(total));
      if (++at.column == grid.width) at = {0, at.row + 1, 0};
    }
  }

  static HWY_NOINLINE HWY_FLATTEN void write(const MessageProducts products,
                                             std::int64_t first_column, const Elements to,
                                             Grid grid, Range numbers) {
    const std::int64_t first_head = first_column / products.head_width;
    for_each_run(grid, numbers, [&](Place at, std::int64_t count) HWY_ATTR {
      const std::int64_t soon = std::min(at.row + kAhead, grid.rows - 1);
      Message(products, {at.batch, soon, first_column}).prefetch(grid.width);
      const std::int64_t begin = first_column + at.column;
      Message message(products, {at.batch, at.row, begin});
      Acc* const terms = &to.get<Acc>(at);
      for (std::int64_t head = first_head, done = 0; done < count; ++head) {
        const std::int64_t end = std::min((head + 1) * products.head_width - begin, count);
        if (end <= done) continue;
        message.load_weights(products, {0, at.row, head});
        for_each_vector<Acc>(end - done, [&](auto d, std::int64_t i) HWY_ATTR {
          hn::StoreU(message.is_dropped ? hn::Zero(d) : message.product(d, done + i), d,
                     terms + done + i);
        });
        done = end;
      }
    });
  }

 private:
  static bool has_rows_of_t(const MessageProducts& products) {
    const auto is_of_t = [](const Elements& rows) {
      return rows.data == nullptr || rows.dtype == dtype_of<T>();
    };
    return is_of_t(products.factors.by_slot) && is_of_t(products.factors.by_source) &&
           is_of_t(products.gates.by_slot) && is_of_t(products.gates.by_source);
  }

  // The rows of one message, from some column on. Those that are absent are null.
  struct Message {
    HWY_INLINE Message(const MessageProducts& products, Place at) {
      const Slot slot = products.slot_map.slot(products.slot_map.at(at.row), products.slots);
      const Slot source =
          products.source_map.slot(products.source_map.at(at.row), products.sources);
      is_dropped = slot == products.slots || source == products.sources;
      const auto row = [&](const Elements& rows, Slot number) {
        return is_dropped || rows.data == nullptr ? nullptr : &rows.get<T>(at.in_row(number));
      };
      of_slot = row(products.factors.by_slot, slot);
      of_source = row(products.factors.by_source, source);
      best = row(products.gates.by_slot, slot);
      offered = row(products.gates.by_source, source);
    }

    HWY_INLINE void load_weights(const MessageProducts& products, Place at) {
      rectifies = products.rectifies;
      takes_value = products.takes_value;
      slope = static_cast<Acc>(products.slope);
      if (products.factors.by_update.data != nullptr)
        weight = products.factors.by_update.load<Acc>(at);
      if (products.gates.by_update.data != nullptr)
        offered_weight = products.gates.by_update.load<Acc>(at);
    }

    HWY_INLINE void prefetch(std::int64_t count) const {
      for (const T* const row : {of_slot, of_source, best, offered}) {
        if (row != nullptr) prefetch_row(row, count * std::int64_t{sizeof(T)});
      }
    }

    // The same as MessageProducts::of(), to the bit.
    template <class D>
    [[nodiscard]] HWY_INLINE hn::Vec<D> product(D d, std::int64_t i) const {
      auto terms = hn::Set(d, weight);
      if (of_source != nullptr) terms = hn::Mul(load_wide(d, of_source + i), terms);
      if (of_slot != nullptr) terms = hn::Mul(load_wide(d, of_slot + i), terms);
      if (best == nullptr) return terms;
      auto mine = load_wide(d, offered + i);
      if (rectifies) {
        const auto input = hn::Add(load_wide(d, best + i), mine);
        const auto one = hn::Set(d, 1);
        const auto derivative = hn::IfThenElse(hn::Gt(input, hn::Zero(d)), one, hn::Set(d, slope));
        return hn::Mul(terms, takes_value ? hn::Mul(derivative, input) : derivative);
      }
      if (offered_weight != 1) {
        T rounded[hn::MaxLanes(d)];
        store_narrow(hn::Mul(mine, hn::Set(d, offered_weight)), d, rounded);
        mine = load_wide(d, rounded);
      }
      const auto winner = load_wide(d, best + i);
      return hn::IfThenElseZero(
          hn::Or(hn::Eq(mine, winner), hn::And(hn::IsNaN(mine), hn::IsNaN(winner))), terms);
    }

    bool is_dropped;
    const T* of_slot;
    const T* of_source;
    const T* best;
    const T* offered;
    Acc weight = 1;
    Acc offered_weight = 1;
    bool rectifies = false;
    bool takes_value = false;
    Acc slope = 0;
  };

  // Sums term(tag, column) over the columns.
  template <class Term>
  static HWY_INLINE Acc sum_of(Range columns, const Term& term) {
    const hn::CappedTag<Acc, kSums> d;
    constexpr std::int64_t kLanes = hn::MaxLanes(d);
    hn::Vec<decltype(d)> vectors[kSums / kLanes];
    for (auto& vector : vectors) vector = hn::Zero(d);
    std::int64_t i = columns.begin;
    for (; i + kSums <= columns.end; i += kSums) {
      HWY_UNROLL(8)
      for (std::int64_t k = 0; k < kSums / kLanes; ++k)
        vectors[k] = hn::Add(vectors[k], term(d, i + k * kLanes));
    }
    HWY_ALIGN Acc sums[kSums];
    for (std::int64_t k = 0; k < kSums / kLanes; ++k) hn::Store(vectors[k], d, sums + k * kLanes);
    HWY_UNROLL(4)
    for (std::int64_t half = kSums / 2; half > 0; half /= 2) {
      HWY_UNROLL(8)
      for (std::int64_t k = 0; k < half; ++k) sums[k] += sums[k + half];
    }
    for (; i < columns.end; ++i) sums[0] += hn::GetLane(term(hn::CappedTag<Acc, 1>(), i));
    return sums[0];
  }
};

}  // namespace strew::detail::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
