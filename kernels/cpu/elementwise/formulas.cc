// Evaluate, a block of places at a time. Each operand is first converted or gathered into L1, so
// that the formula's loop is compiled once for each accumulator, whatever the dtypes and the index.
#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <functional>
#include <numeric>

#include "strew/kernels/cpu/elementwise/shares.h"
#include "strew/kernels/cpu/primitives/prefetch.h"
#include "strew/kernels/cpu/primitives/runs.h"

namespace strew::detail::cpu {
namespace {

constexpr std::int64_t kPlaces = 512;

// Where a block's places are in the tables, which all have one layout. The index is known to be
// good, so an update without a slot is one that is dropped.
class TableOffsets {
 public:
  TableOffsets(const SlotLookup& lookup, Grid grid)
      : lookup_(lookup),
        grid_(grid),
        has_rows_(grid.width >= kLongRow && lookup.index.entries.column_stride == 0) {}

  void locate(Range block) {
    count_ = 0;
    has_dropped_ = false;
    lookup_.index.entries.dtype == DType::i64 ? locate_by<std::int64_t>(block)
                                              : locate_by<std::int32_t>(block);
  }

  template <class Acc>
  void gather(Acc* to, const Acc* table) const {
    if (!has_rows_) {
#pragma GCC unroll 4
      for (std::int64_t i = 0; i < count_; ++i)
        to[i] = table[std::max<std::int64_t>(offsets_[i], 0)];
      return;
    }
    const auto row = [&](std::int64_t i) { return table + std::max<std::int64_t>(offsets_[i], 0); };
    for (std::int64_t i = 0; i < count_; ++i)
      prefetch_row(row(i), lengths_[i] * std::int64_t{sizeof(Acc)});
    for (std::int64_t i = 0; i < count_; ++i) to = std::copy_n(row(i), lengths_[i], to);
  }

  template <class Acc>
  void clear_dropped(Acc* results) const {
    for (std::int64_t i = 0; has_dropped_ && i < count_; ++i) {
      const std::int64_t length = has_rows_ ? lengths_[i] : 1;
      if (offsets_[i] < 0) std::fill_n(results, length, 0);
      results += length;
    }
  }

 private:
  static constexpr std::int64_t kLongRow = 8;
  static constexpr std::int64_t kDropped = -kPlaces;  // It stays negative along a run.

  template <class Entry>
  [[gnu::flatten]] void locate_by(Range block) {
    const IndexMap policy{nullptr, false, lookup_.index.bounds};
    const Slot slots = lookup_.slots;
    const std::int64_t width = grid_.width;
    const bool shares_entry = width > 1 && lookup_.index.entries.column_stride == 0;
    std::int64_t found = 0;
    for_each_run(grid_, block, [&](Place first, std::int64_t length) {
      const Entry* const entries = &lookup_.index.entries.get<Entry>(lookup_.entry_for(first));
      const std::int64_t start = first.batch * slots * width + first.column;
      const auto offset = [&](std::int64_t entry) {
        const Slot slot = policy.slot(entry, slots);
        if (slot != slots) return start + slot * width;
        has_dropped_ = true;
        return kDropped;
      };
      if (has_rows_) {
        lengths_[found] = length;
        offsets_[found++] = offset(*entries);
      } else if (shares_entry) {
        const std::int64_t row = offset(*entries);
        for (std::int64_t i = 0; i < length; ++i) offsets_[found++] = row + i;
      } else {
        const std::int64_t step = width > 1 ? 1 : 0;
        for (std::int64_t i = 0; i < length; ++i) offsets_[found++] = offset(entries[i]) + i * step;
      }
    });
    count_ = found;
  }

  const SlotLookup lookup_;
  const Grid grid_;
  const bool has_rows_;  // If so, each offset is that of a run, and otherwise of one place.
  bool has_dropped_ = false;
  std::int64_t count_ = 0;
  std::array<std::int64_t, kPlaces> offsets_;
  std::array<std::int64_t, kPlaces / kLongRow + 2> lengths_;
};

// These loops are bound by memory, so the vectors that every CPU has are wide enough.
template <Formula F, class Acc>
void evaluate_all(Acc* to, const std::array<const Acc*, Evaluation::kOperands> operands,
                  Acc constant, std::int64_t count) {
  using Vector [[gnu::vector_size(16)]] = Acc;
  std::int64_t i = 0;
  const auto sweep = [&](auto zero, std::int64_t step) {
    const auto load = [&](int operand) {
      decltype(zero) lanes;
      std::memcpy(&lanes, operands[operand] + i, sizeof lanes);
      return lanes;
    };
    for (; i + step <= count; i += step) {
      const auto results = evaluate<F>(load(0), load(1), load(2), load(3), zero + constant);
      std::memcpy(to + i, &results, sizeof results);
    }
  };
  sweep(Vector{}, 16 / sizeof(Acc));
  sweep(Acc{}, 1);
}

template <class Acc>
void stage_counts(Acc* to, const Operand& counts, Grid grid, Range block) {
  const std::int64_t stride = stride_in_run(counts.values, grid);
  for_each_run(grid, block, [&](Place first, std::int64_t length) {
    const auto* const run = &counts.values.get<std::int64_t>(counts.own_place(first));
    if (stride == 0) {
      std::fill_n(to, length, static_cast<Acc>(*run));
    } else if (stride == 1 &&
               std::accumulate(run, run + length, std::int64_t{0}, std::bit_or()) <= INT32_MAX) {
      // Most CPUs convert vectors of i32, but not of i64.
      std::transform(run, run + length, to, [](std::int64_t count) {
        return static_cast<Acc>(static_cast<std::int32_t>(count));
      });
    } else {
      for (std::int64_t i = 0; i < length; ++i) to[i] = static_cast<Acc>(run[i * stride]);
    }
    to += length;
  });
}

}  // namespace

template <class Acc>
void evaluate_in_blocks(const Evaluation& kernel, Grid grid, Range numbers) {
  static constexpr std::array<Acc, kPlaces> kZeros = {};
  std::array<std::array<Acc, kPlaces>, Evaluation::kOperands> staged;
  TableOffsets offsets(kernel.lookup, grid);
  const auto is_usable = [&](const Elements& values) {
    return values.dtype == dtype_of<Acc>() && values.is_packed(grid);
  };
  for_each_piece(numbers, kPlaces, [&](Range block) {
    if (kernel.has_tables) offsets.locate(block);
    std::array<const Acc*, Evaluation::kOperands> operands;
    for (int k = 0; k < Evaluation::kOperands; ++k) {
      const Operand& operand = kernel.operands[k];
      const auto* const values = static_cast<const Acc*>(operand.values.data);
      operands[k] = staged[k].data();
      if (values == nullptr) {
        operands[k] = kZeros.data();
      } else if (operand.is_table) {
        offsets.gather(staged[k].data(), values);
      } else if (is_usable(operand.values)) {
        operands[k] = values + block.begin;
      } else if (operand.values.dtype == DType::i64) {
        stage_counts(staged[k].data(), operand, grid, block);
      } else {
        convert_places(staged[k].data(), dtype_of<Acc>(), operand.values, grid, block);
      }
    }
    const bool is_direct = is_usable(kernel.to);
    Acc* const results =
        is_direct ? static_cast<Acc*>(kernel.to.data) + block.begin : staged[0].data();
    visit_formula(kernel.formula, [&](auto known) {
      evaluate_all<decltype(known)::value>(results, operands, static_cast<Acc>(kernel.constant),
                                           block.size());
    });
    offsets.clear_dropped(results);
    if (!is_direct) store_places(kernel.to, results, dtype_of<Acc>(), grid, block);
  });
}

template void evaluate_in_blocks<float>(const Evaluation&, Grid, Range);
template void evaluate_in_blocks<double>(const Evaluation&, Grid, Range);

}  // namespace strew::detail::cpu
