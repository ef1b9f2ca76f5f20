// The sums of variance and softmax by atomics, so that narrow rows need no sort.
#include <cstdint>

#include "strew/kernels/gpu/atomic/atomic.h"
#include "strew/kernels/gpu/atomic/by_atomics.h"

namespace strew::detail::gpu {
namespace {

// Accepts values, and adds a function of their distances from their cells' centres to a table.
template <class Table, class Values>
struct CentringTable {
  using Cell = typename Table::Cell;
  using Acc = typename Table::Acc;

  Table& table;
  const Values& values;
  const Centring& centring;

  template <int N, int Count>
  __device__ void add(const Cell (&cells)[Count], const Pack<Acc, N> (&given)[Count]) const {
    Pack<Acc, N> terms[Count];
#pragma unroll
    for (int i = 0; i < Count; ++i) {
      const std::int64_t offset = cells[i] != values.cells() ? values.offset_of(cells[i]) : 0;
      terms[i] = *reinterpret_cast<const Pack<Acc, N>*>(static_cast<const Acc*>(centring.centres) +
                                                        offset);
    }
#pragma unroll
    for (int i = 0; i < Count; ++i) terms[i] = lanewise(centring, given[i], terms[i]);
    table.add(cells, terms);
  }
};

// A Split that keeps the cells, and changes their values. tables/updates.h says what that is.
struct Centred {
  Centring centring;

  template <class Values>
  struct Updates {
    const Values& values;
    const Centring& centring;

    [[nodiscard]] __device__ std::int64_t cells() const { return values.cells(); }
    [[nodiscard]] __device__ std::int64_t lanes_per_update() const {
      return values.lanes_per_update();
    }
    [[nodiscard]] __device__ std::int64_t offset_of(std::int64_t cell) const {
      return values.offset_of(cell);
    }

    template <class Table>
    __device__ void for_each(Table& table) const {
      const CentringTable<Table, Values> centring_table{table, values, centring};
      values.for_each(centring_table);
    }
  };

  static constexpr bool kKeepsCells = true;
  STREW_INLINE static CellWords words() { return {}; }

  template <class Values>
  __device__ Updates<Values> operator()(const Values& values) const {
    return {values, centring};
  }
};

}  // namespace

void sum_centred_by_atomics(Queue& queue, const Problem& problem, Strategy strategy, Arena& arena) {
  const auto as = [&](auto zero) {
    using T = decltype(zero);
    run_by_atomics<Sum<T>, Sum<T>, T>(queue, problem, strategy, problem.out.as<T>(), arena,
                                      Centred{problem.get<Centring>()});
  };
  problem.dtype == DType::f64 ? as(0.0) : as(0.0F);
}

}  // namespace strew::detail::gpu
