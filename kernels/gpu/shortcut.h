// On a small problem, setting up shared memory takes longer than plain atomics do, unless the index
// is hot. The host cannot see that, so each block looks at the same few entries, and if they are
// calm goes straight to the output.
#pragma once

#include <algorithm>
#include <cstdint>
#include <type_traits>

#include "strew/atomics/warp.h"
#include "strew/kernels/gpu/indexed_updates.h"
#include "strew/kernels/gpu/table_plans.h"
#include "strew/kernels/gpu/updates.h"

namespace strew::detail::gpu {

struct NoShortcut {
  static std::int64_t spread(bool /*is_dense*/, std::int64_t /*most*/) { return 0; }
  template <class Out>
  __device__ static bool take(const Out& /*out*/) {
    return false;
  }
};

template <class R, class T>
class Shortcut {
  using Acc = typename R::Acc;

 public:
  Shortcut(const Queue& queue, const Problem& problem, const Rows<Acc>& out, bool is_allowed)
      : in_vectors_(takes_vector_atomics<R, T>(problem, out)),
        plan_(is_allowed ? plan_shortcut(queue.properties(), problem) : ShortcutPlan{}),
        map_(queue.index_of(problem).map),
        scalars_(queue, problem, {problem, out}),
        vectors_(queue, problem, {problem, out, in_vectors_ ? kVector : 1}) {}

  // Returns how many threads it needs: none if it is not to be tried.
  std::int64_t spread(bool is_dense, std::int64_t most) {
    is_open_ = is_dense ? plan_.beats_dense : plan_.beats_cache;
    if (!is_open_) return 0;
    // Runs take a small output a few lines at a time, and so queue for longer than their length.
    constexpr std::int64_t kLongRun = 64;
    apart_ = is_dense ? std::min(plan_.gap, kLongRun) : plan_.gap;
    return in_vectors_ ? vectors_.spread_thinly(most) : scalars_.spread_thinly(most);
  }

  // Every thread calls it. Returns whether the updates are done.
  __device__ bool take(const Accumulators<Acc>& out) const {
    if (!is_open_) return false;
    if constexpr (kVector > 1) {
      if (in_vectors_) return take(vectors_, out);
    }
    return take(scalars_, out);
  }

 private:
  static constexpr int kVector = kAtomicElements<R>;

  // The verdict waits for the first add, so that the sample and the updates load together.
  template <class Updates>
  struct Gate : GlobalTable<R, Updates> {
    const ShortcutPlan& plan;
    std::uint32_t entry;
    bool is_known = false;
    bool is_calm = false;

    template <class Cells, class Values>
    __device__ void add(const Cells& cells, const Values& values) {
      if (!is_known) {
        const bool is_hot = threadIdx.x < NativeWarp::width() && repeats() > plan.most_repeats &&
                            threadIdx.x < kShortcutSamples;
        is_calm = __syncthreads_or(is_hot) == 0;
        is_known = true;
      }
      if (is_calm) GlobalTable<R, Updates>::add(cells, values);
    }

    // Of this lane's sector. The hardware's match would take a turn for each distinct one.
    [[nodiscard]] __device__ int repeats() const {
      int count = 0;
#pragma unroll 16
      for (unsigned lane = 0; lane < kShortcutSamples; ++lane)
        count += (shuffle(NativeWarp::whole(), entry, lane) ^ entry) < plan.sector_slots ? 1 : 0;
      return count;
    }
  };

  // Samples come in pairs, and near ones show runs as well as hot slots.
  [[nodiscard]] __device__ std::int64_t sample(unsigned number) const {
    return sampled_position(number / 2, 2 * plan_.gap - apart_) + (number + 1) / 2 * apart_;
  }

  template <class Updates>
  __device__ bool take(const Updates& updates, const Accumulators<Acc>& out) const {
    // Only the low word, as it is: any arithmetic here would wait for it, ahead of the updates.
    const auto* const words = static_cast<const std::uint32_t*>(map_.data);
    std::uint32_t entry = 0;
    if (threadIdx.x < kShortcutSamples)
      entry = words[sample(threadIdx.x) << (map_.is_64_bit ? 1 : 0)];
    Gate<Updates> gate{{updates, out}, plan_, entry};
    // The smallest problems wait longer for their instructions than for their data.
    if (__builtin_expect(updates.has_one_round(), 1)) {
      updates.template for_each_thinly<1>(gate, [] { return false; });
    } else {
      updates.template for_each_thinly<4>(gate, [&] { return gate.is_calm; });
    }
    return gate.is_calm;
  }

  bool is_open_ = false;
  bool in_vectors_;
  std::int64_t apart_ = 0;
  ShortcutPlan plan_;
  IndexMap map_;
  IndexedUpdates<T, 1> scalars_;
  IndexedUpdates<T, 1, WholeRows, kVector> vectors_;
};

}  // namespace strew::detail::gpu
