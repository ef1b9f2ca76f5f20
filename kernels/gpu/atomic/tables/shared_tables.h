// A block's tables in shared memory: a copy of all its cells, or a cache of the hot ones.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "strew/atomics/access.h"
#include "strew/atomics/pack.h"
#include "strew/kernels/common/reductions.h"
#include "strew/kernels/gpu/atomic/plans/table_plans.h"
#include "strew/kernels/gpu/atomic/tables/shared_cells.h"
#include "strew/kernels/gpu/atomic/tables/updates.h"
#include "strew/kernels/gpu/primitives/warp_aggregation.h"

namespace strew::detail::gpu {

// A block counts in 32 bits, for which shared memory has native atomics, and the output in 64.
using BlockCount = Sum<std::uint32_t>;

// A store takes the updates that are left after warp aggregation. `Local` is the reduction within
// the block, and `Global` the table that takes its totals. This one keeps nothing, and passes every
// update on.
template <class Local, class Global>
class NoStore {
 public:
  using Cell = std::uint32_t;
  using Acc = typename Local::Acc;

  __device__ NoStore(Global global, Cell cells, CellWords words, unsigned /*size*/)
      : global_(global), cells_(cells), words_(words) {}

  template <int Count>
  __device__ void add(const Cell (&cells)[Count], const Acc (&values)[Count]) const {
#pragma unroll
    for (int i = 0; i < Count; ++i) spill(cells[i], values[i]);
  }
  __device__ static void flush() {}

 protected:
  __device__ void spill(Cell cell, Acc value) const {
    if (cell != cells_ && !is_identity<Local>(value))
      global_.add(cell, Pack<typename Global::Acc, 1>{{value}});
  }

  // For a sum that is evicted from shared memory after update i.
  template <int Count>
  [[nodiscard]] __device__ auto spilling(const Cell (&cells)[Count]) const {
    return [this, &cells](unsigned i, Acc sum) { spill(element_at(cells, i), sum); };
  }

  Global global_;
  Cell cells_;
  CellWords words_;
};

// Holds every cell, in several replicas. Each replica has a spare cell for dropped updates.
template <class Local, class Global>
class DenseStore : public NoStore<Local, Global> {
  using Base = NoStore<Local, Global>;
  using Base::cells_;
  using Base::words_;

 public:
  using typename Base::Acc;
  using typename Base::Cell;

  __device__ DenseStore(Global global, Cell cells, CellWords words, unsigned replicas)
      : Base(global, cells, words, replicas), accs_(words.packed(cells) + 1, replicas) {}

  template <int Count>
  __device__ void replicate_hot(const Cell (&elements)[Count]) {
    Cell packed[Count];
    for (int i = 0; i < Count; ++i) packed[i] = elements[i] * words_.words;
    accs_.replicate_hot(packed, words_.packed(cells_), words_.words);
  }

  template <int Count>
  __device__ void add(const Cell (&cells)[Count], const Acc (&values)[Count]) const {
    Cell packed[Count];
    for (int i = 0; i < Count; ++i) packed[i] = words_.packed(cells[i]);
    accs_.add(packed, values, words_.packed(cells_), this->spilling(cells));
  }
  __device__ void count(Cell cell, Acc value) const { accs_.add(cell, value); }

  __device__ void flush() const {
    accs_.flush_to([&](unsigned i, Acc total) {
      this->spill(words_.cell(i / words_.words, i % words_.words), total);
    });
  }

 private:
  SharedCells<Local> accs_;
};

// A direct-mapped cache. The first cell to reach an entry keeps it, and the rest go to the output.
// That needs no replacement policy, and a hot cell is likely to come early: the hotter, the
// likelier. An entry holds all the words of an element, since a rarely used word would find its
// entry taken.
template <class Local, class Global>
class CacheStore : public NoStore<Local, Global> {
  using Base = NoStore<Local, Global>;
  using Base::cells_;
  using Base::words_;

 public:
  using typename Base::Acc;
  using typename Base::Cell;

  __device__ CacheStore(Global global, Cell cells, CellWords words, unsigned entries)
      : Base(global, cells, words, entries),
        owners_(vacate(SharedCells<Local>::after(entries * words.words), entries)),
        accs_(entries * words.words, 1),
        entries_(entries) {}

  template <int Count>
  __device__ void replicate_hot(const Cell (&elements)[Count]) {
    Cell cells[Count];
    for (int i = 0; i < Count; ++i) cells[i] = words_.cell(elements[i], 0);
    Cell hits[Count];
    look_up(cells, hits);
    accs_.replicate_hot(hits, kVacant, words_.words);
  }

  template <int Count>
  __device__ void add(const Cell (&cells)[Count], const Acc (&values)[Count]) const {
    Cell hits[Count];
    look_up(cells, hits);
#pragma unroll
    for (int i = 0; i < Count; ++i) {
      if (hits[i] == kVacant) this->spill(cells[i], values[i]);
    }
    accs_.add(hits, values, kVacant, this->spilling(cells));
  }

  __device__ void flush() const {
    accs_.flush_to([&](unsigned i, Acc total) {
      this->spill(words_.cell(owners_[i / words_.words], i % words_.words), total);
    });
  }

 private:
  static constexpr Cell kVacant = ~Cell{0};

  __device__ static Cell* vacate(void* memory, unsigned entries) {
    auto* const owners = static_cast<Cell*>(memory);
    for (unsigned i = threadIdx.x; i < entries; i += blockDim.x) owners[i] = kVacant;
    return owners;
  }

  // Neighbouring elements stay neighbours, and so in different banks, but strides are broken up.
  // Each block has a hash of its own, or two hot elements that collide would collide in all.
  [[nodiscard]] __device__ unsigned entry_of(Cell element) const {
    const unsigned multiplier = 0x9E3779B1U * (2 * blockIdx.x + 1);
    return (element + ((element >> 5) * multiplier >> 16)) & (entries_ - 1);
  }

  // Gives the accumulator of each cell, or kVacant.
  template <int Count>
  __device__ void look_up(const Cell (&cells)[Count], Cell (&hits)[Count]) const {
    Cell owners[Count];
#pragma unroll
    for (int i = 0; i < Count; ++i) {
      hits[i] = entry_of(cells[i] >> words_.bits);
      owners[i] = atomic_load<MemoryScope::block>(owners_ + hits[i]);
    }
#pragma unroll
    for (int i = 0; i < Count; ++i) {
      const Cell element = cells[i] >> words_.bits;
      if (owners[i] == kVacant && cells[i] != cells_) {
        owners[i] =
            atomic_compare_exchange<MemoryScope::block>(owners_ + hits[i], kVacant, element);
        if (owners[i] == kVacant) owners[i] = element;
      }
      hits[i] = owners[i] == element ? hits[i] * words_.words + words_.word(cells[i]) : kVacant;
    }
  }

  Cell* owners_;
  SharedCells<Local> accs_;
  unsigned entries_;
};

// The table that a stream feeds: warp aggregation in front of a store.
template <template <class, class> class Store, class Local, class Global>
struct BlockTable {
  using Cell = std::uint32_t;
  using Acc = typename Local::Acc;

  // The hardware merges a warp's increments in shared memory by itself.
  static constexpr bool kAggregates =
      !std::is_same_v<Store<Local, Global>, DenseStore<BlockCount, Global>>;

  Store<Local, Global> store;
  WarpAggregator<Local> aggregator;

  template <int Count>
  __device__ void add(const Cell (&cells)[Count], const Pack<Acc, 1> (&values)[Count]) {
    if constexpr (kAggregates) {
      aggregator(cells, values, [&](const auto& left, const auto& sums) { store.add(left, sums); });
    } else {
#pragma unroll
      for (int i = 0; i < Count; ++i) store.count(cells[i], values[i].at[0]);
    }
  }

  __device__ void flush() const {
    if constexpr (kAggregates)
      aggregator.flush([&](const auto& left, const auto& sums) { store.add(left, sums); });
    store.flush();
  }
};

template <class Local, class Split>
TableNeeds table_needs(const Split& split) {
  constexpr std::size_t kSize = sizeof(typename Local::Acc);
  return {split.words().words * kSize, SharedCells<Local>::kSpares * kSize};
}

// Every thread of the block calls it. The updates have fewer than 2^32 - 1 cells. If replicate_hot
// is given, it is called on the store first. A store with replicated cells copes better with
// repeats, so warps then wait for more of them before they aggregate.
template <template <class, class> class Store, class R, class Local, class Updates, class Split,
          class ReplicateHot = std::nullptr_t>
__device__ void reduce_in_block(const Updates& whole, const Split& split,
                                const Accumulators<typename R::Acc>& out, unsigned store_size,
                                ReplicateHot replicate_hot = nullptr) {
  constexpr bool kReplicatesHot = !std::is_null_pointer_v<ReplicateHot>;
  const auto& updates = split(whole);
  using Global = GlobalTable<R, std::decay_t<decltype(updates)>>;
  const auto cells = static_cast<std::uint32_t>(updates.cells());
  const CellWords words = split.words();
  BlockTable<Store, Local, Global> table{
      {Global(updates, out), cells, words, store_size},
      {kReplicatesHot ? 4 : 16, updates.lanes_per_update(), cells, words.bits}};
  if constexpr (kReplicatesHot) replicate_hot(table.store);
  updates.for_each(table);
  table.flush();
}

}  // namespace strew::detail::gpu
