// Leaf loops for exact sums into a table, whose elements are estimates or digits.
#include "strew/kernels/cpu/exact/tables.h"

#include <algorithm>
#include <cstdint>
#include <type_traits>
#include <variant>

#include "strew/kernels/cpu/primitives/leaf_loops.h"
#include "strew/kernels/cpu/primitives/prefetch.h"

namespace strew::detail::cpu {
namespace {

struct EstimateCell {
  Estimate sum = Estimate::none();

  // Most additions are exact, and change only the high part. A sum of zero takes the slow path,
  // which sets the slack to +0 so that the cell does not look empty.
  void add(double term) {
    const TwoSum both = two_sum(sum.high, term);
    if (__builtin_expect(both.error == 0 && both.sum != 0, 1)) {
      sum.high = both.sum;
    } else {
      sum.add(term);
    }
  }
  void merge(const EstimateCell& other) { sum.merge(other.sum); }
};

// The digits of a sum of T, and `Spare` more words.
template <class T, int Spare>
struct DigitsCell {
  static constexpr exact::Layout kLayout = full_layout<T>();
  std::int64_t words[kLayout.words() + Spare] = {};

  void add(Wide<T> term) { exact::add(words, kLayout, term); }
  void merge(const DigitsCell& other) {
    for (int i = 0; i < kLayout.words(); ++i) words[i] += other.words[i];
  }
};

template <class Cell, class Term>
struct Loops {
  static void clear(void* cells, std::int64_t count) {
    std::fill_n(static_cast<Cell*>(cells), count, Cell{});
  }

  static void merge(void* cells, const void* others, std::int64_t count) {
    for (std::int64_t i = 0; i < count; ++i)
      static_cast<Cell*>(cells)[i].merge(static_cast<const Cell*>(others)[i]);
  }

  static void finish(void* out, void* others, std::int64_t count) {
    merge(out, others, count);
    clear(others, count);
  }

  template <class Width>
  static void scatter_rows(const ScatterArgs args, Width width) {
    constexpr std::int64_t kGroup = 8;
    constexpr std::int64_t kAhead = 24;
    const auto cells_of = [&](std::int64_t i) {
      return static_cast<Cell*>(args.table) + args.slots[i] * args.table_stride;
    };
    for (std::int64_t first = 0; first < args.count; first += kGroup) {
      // All addresses are found first: on a CPU whose loads cannot pass earlier stores, each would
      // wait.
      const std::int64_t count = std::min(kGroup, args.count - first);
      Cell* cells[kGroup];
      const Term* terms[kGroup];
      for (std::int64_t j = 0; j < count; ++j) {
        const std::int64_t i = first + j;
        if (!args.table_is_cached) prefetch(cells_of(std::min(i + kAhead, args.count - 1)));
        cells[j] = cells_of(i);
        terms[j] = static_cast<const Term*>(args.values) +
                   (args.positions != nullptr ? args.positions[i] : i) * args.value_stride;
      }
      for (std::int64_t j = 0; j < count; ++j) {
        for (std::int64_t column = 0; column < width; ++column)
          cells[j][column].add(terms[j][column]);
      }
    }
  }

  static void scatter(const ScatterArgs& args) {
    args.width == 1 ? scatter_rows(args, std::integral_constant<std::int64_t, 1>())
                    : scatter_rows(args, args.width);
  }

  static constexpr RowLoops kAll{clear, merge, finish, finish, scatter};
};

}  // namespace

RowLoops exact_table_loops(const Problem& problem) {
  const auto* const digits = problem.get_if<IntoDigits>();
  if (digits == nullptr) {
    return problem.dtype == DType::f32 ? Loops<EstimateCell, float>::kAll
                                       : Loops<EstimateCell, double>::kAll;
  }
  RowLoops loops{};
  visit_dtype(digits->terms, [&](auto entry) {
    using T = TypeOf<decltype(entry)>;
    if constexpr (is_float<T>) {
      loops = digits->has_stamp ? Loops<DigitsCell<T, 1>, Wide<T>>::kAll
                                : Loops<DigitsCell<Wide<T>, 0>, Wide<T>>::kAll;
    }
  });
  return loops;
}

}  // namespace strew::detail::cpu
