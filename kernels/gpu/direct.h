// Direct: each update is one atomic on the output, four floats wide where the hardware has that.
//
// Fast for small inputs: one launch, and no scratch memory. Slow under contention, since atomics on
// one address run one after another. Merging within each warp puts that off for narrow rows.
#pragma once

#include <cstdint>
#include <limits>
#include <type_traits>

#include "strew/atomics/warp.h"
#include "strew/kernels/gpu/queue.h"
#include "strew/kernels/gpu/updates.h"

namespace strew::detail::gpu {

// Where it `merges`, a warp sends one atomic to each of its cells, which must fit in 32 bits.
template <class R, class Updates>
struct DirectTable : GlobalTable<R, Updates> {
  using Base = GlobalTable<R, Updates>;
  bool merges;

  template <class Values, int Count>
  __device__ void add(const typename Base::Cell (&cells)[Count],
                      const Values (&values)[Count]) const {
#pragma unroll
    for (int i = 0; i < Count; ++i) {
      Values merged = values[i];
      bool sends = cells[i] != this->updates_.cells();
      if (merges) {
        const NativeWarp::Mask peers = peers_of(static_cast<std::uint32_t>(cells[i]));
        sends &=
            reduce_peers(NativeWarp::whole(), sends ? peers : 0, typename R::Combine{}, merged);
      }
      if (sends) Base::add(cells[i], merged);
    }
  }

  // Only lanes in the same column can be peers. The hardware's match takes a turn for every cell.
  [[nodiscard]] __device__ NativeWarp::Mask peers_of(std::uint32_t cell) const {
    const auto lanes = static_cast<unsigned>(this->updates_.lanes_per_update());
    const unsigned column = NativeWarp::lane() % lanes;
    NativeWarp::Mask peers = 0;
    constexpr unsigned kInFlight = 8;
#pragma unroll 1
    for (unsigned first = 0; first < NativeWarp::width(); first += kInFlight * lanes) {
#pragma unroll
      for (unsigned i = 0; i < kInFlight; ++i) {
        const unsigned other = (first + i * lanes + column) % NativeWarp::width();
        peers |= NativeWarp::Mask{NativeWarp::whole().shuffle(cell, other) == cell} << other;
      }
    }
    return peers;
  }
};

template <class R, class Updates, class Split>
__global__ void __launch_bounds__(kBlockThreads)
    apply_directly(Turn turn, const Updates whole, const Split split,
                   const Accumulators<typename R::Acc> out, bool merges) {
  if (!turn.take()) return;
  const auto& updates = split(whole);
  const DirectTable<R, std::decay_t<decltype(updates)>> table{{updates, out}, merges};
  updates.for_each(table);
}

template <class R, class Updates, class Split = Unsplit>
void run_direct(Queue& queue, Updates updates, const Accumulators<typename R::Acc>& out,
                bool merges, const Split& split = {}) {
  // A thread for each update, as far as a grid allows: nothing here rewards a longer life.
  const std::int64_t threads =
      updates.spread(std::numeric_limits<std::int32_t>::max(), kBlockThreads);
  queue.launch(apply_directly<R, Updates, Split>, threads, {}, updates, split, out, merges);
}

}  // namespace strew::detail::gpu
