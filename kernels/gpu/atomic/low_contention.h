// The privatized kernel's fast path for low contention.
//
// On a small problem, setting up shared memory takes longer than plain atomics do, unless the index
// is hot. The host cannot see that. So every block samples the same few entries, and if no slot
// repeats much among them, all the blocks send their updates straight to the output.
#pragma once

#include <algorithm>
#include <cstdint>
#include <type_traits>

#include "strew/atomics/warp.h"
#include "strew/kernels/gpu/atomic/plans/contention.h"
#include "strew/kernels/gpu/atomic/tables/indexed_updates.h"
#include "strew/kernels/gpu/atomic/tables/updates.h"
#include "strew/kernels/gpu/primitives/sampling.h"

namespace strew::detail::gpu {

struct NoLowContentionPath {
  static std::int64_t spread(bool /*is_dense*/, std::int64_t /*most*/) { return 0; }
  template <class Out>
  __device__ static bool run(const Out& /*out*/) {
    return false;
  }
};

template <class R, class T>
class LowContentionPath {
  using Acc = typename R::Acc;

 public:
  LowContentionPath(const Queue& queue, const Problem& problem, const Rows<Acc>& out,
                    bool is_allowed)
      : in_vectors_(atomic_elements(queue.properties(), problem) > 1),
        plan_(is_allowed ? plan_low_contention(queue.properties(), problem) : LowContentionPlan{}),
        map_(queue.index_of(problem).map),
        scalars_(queue, problem, {problem, out}),
        vectors_(queue, problem, {problem, out, in_vectors_ ? kVector : 1}) {}

  // Returns how many threads it needs, which is 0 if it is not worth trying.
  std::int64_t spread(bool is_dense, std::int64_t most) {
    is_tried_ = is_dense ? plan_.beats_dense : plan_.beats_cache;
    if (!is_tried_) return 0;
    // A sorted index into a small output keeps all warps on a few cache lines at a time. So even
    // short runs are contended, and samples must be close together to see them.
    constexpr std::int64_t kLongRun = 64;
    apart_ = is_dense ? std::min(plan_.gap, kLongRun) : plan_.gap;
    return in_vectors_ ? vectors_.spread_thinly(most) : scalars_.spread_thinly(most);
  }

  // Every thread calls it. Returns whether the updates are done.
  __device__ bool run(const Accumulators<Acc>& out) const {
    if (!is_tried_) return false;
    if constexpr (kVector > 1) {
      if (in_vectors_) return run(vectors_, out);
    }
    return run(scalars_, out);
  }

 private:
  static constexpr int kVector = kMostAtomicElements<R>;

  // A table that passes updates on only if contention is low. It decides at the first add, so that
  // the loads of the samples and of the updates are in flight together.
  template <class Updates>
  struct GatedTable : GlobalTable<R, Updates> {
    const LowContentionPlan& plan;
    std::uint32_t entry;
    bool is_known = false;
    bool is_uncontended = false;

    template <class Cells, class Values>
    __device__ void add(const Cells& cells, const Values& values) {
      if (!is_known) {
        const bool is_hot = threadIdx.x < NativeWarp::width() && repeats() > plan.most_repeats &&
                            threadIdx.x < kContentionSamples;
        is_uncontended = __syncthreads_or(is_hot) == 0;
        is_known = true;
      }
      if (is_uncontended) GlobalTable<R, Updates>::add(cells, values);
    }

    // How many samples fall in the same sector as this lane's. The hardware's match would take a
    // step for each distinct one.
    [[nodiscard]] __device__ int repeats() const {
      int count = 0;
#pragma unroll 16
      for (unsigned lane = 0; lane < kContentionSamples; ++lane)
        count += (shuffle(NativeWarp::whole(), entry, lane) ^ entry) < plan.sector_slots ? 1 : 0;
      return count;
    }
  };

  // Samples come in close pairs, so that they show runs of one slot as well as hot slots.
  [[nodiscard]] __device__ std::int64_t sample(unsigned number) const {
    return sampled_position(number / 2, 2 * plan_.gap - apart_) + (number + 1) / 2 * apart_;
  }

  template <class Updates>
  __device__ bool run(const Updates& updates, const Accumulators<Acc>& out) const {
    // It loads only the entry's low word, and does nothing with it yet. Any arithmetic here would
    // wait for this load before the updates' loads had been issued.
    const auto* const words = static_cast<const std::uint32_t*>(map_.data);
    std::uint32_t entry = 0;
    if (threadIdx.x < kContentionSamples)
      entry = words[sample(threadIdx.x) << (map_.is_64_bit ? 1 : 0)];
    GatedTable<Updates> gate{{updates, out}, plan_, entry};
    // The smallest problems wait longer for instructions than for data, so they get the least code.
    if (__builtin_expect(updates.has_one_round(), 1)) {
      updates.template for_each_thinly<1>(gate, [] { return false; });
    } else {
      updates.template for_each_thinly<4>(gate, [&] { return gate.is_uncontended; });
    }
    return gate.is_uncontended;
  }

  bool is_tried_ = false;
  bool in_vectors_;
  std::int64_t apart_ = 0;
  LowContentionPlan plan_;
  IndexMap map_;
  IndexedUpdates<T, 1> scalars_;
  IndexedUpdates<T, 1, WholeRows, kVector> vectors_;
};

}  // namespace strew::detail::gpu
