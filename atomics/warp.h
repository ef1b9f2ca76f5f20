// Warp aggregation: the lanes of a warp that update the same address combine their values, and one
// of them issues the atomic.
#pragma once

#include "strew/atomics/annotations.h"
#include "strew/atomics/arithmetic.h"
#include "strew/atomics/native.h"
#include "strew/atomics/standard.h"
#include "strew/atomics/strict.h"

namespace strew {
namespace detail {

#ifdef __HIP__
using NativeWarp = HipWarp;
#elif defined(__CUDACC__)
using NativeWarp = CudaWarp;
#elif defined(STREW_SIMULATED_GPU)
using NativeWarp = SimulatedWarp;
#endif

// These functions take a Warp class like the one in backends/cuda.h, with any number of lanes.

template <class Warp, class T>
STREW_INLINE T shuffle(const Warp& warp, T value, unsigned from) {
  const Bits<T> bits = to_bits(value);
  std::uint64_t moved = warp.shuffle(static_cast<std::uint32_t>(bits), from);
  if constexpr (sizeof(T) == 8) {
    moved |= std::uint64_t{warp.shuffle(static_cast<std::uint32_t>(bits >> 32), from)} << 32;
  }
  return bit_cast<T>(static_cast<Bits<T>>(moved));
}

template <class Warp, class = void>
inline constexpr bool has_match = false;
template <class Warp>
inline constexpr bool has_match<Warp, decltype(void(std::declval<Warp>().match(0U)))> = true;

// Returns the mask of the lanes that hold the same key as this one.
template <class Warp, class Key>
STREW_INLINE typename Warp::Mask peers_of(const Warp& warp, Key key) {
  if constexpr (has_match<Warp>) {
    return warp.match(key);
  } else {
    typename Warp::Mask peers = 0;
    for (auto unmatched = warp.ballot(true); unmatched != 0;) {
      const bool equal = shuffle(warp, key, Warp::lowest(unmatched)) == key;
      const auto group = warp.ballot(equal);
      if (equal) peers = group;
      unmatched &= ~group;
    }
    return peers;
  }
}

// Reduces the values of each group of peers into its lowest lane, and returns whether this is that
// lane. All the groups run a tree reduction at once: at each level, the lanes of odd rank pass
// their values on and drop out.
template <class Warp, class Op, class T>
STREW_INLINE bool reduce_peers(const Warp& warp, typename Warp::Mask peers, Op op, T& value) {
  using Mask = typename Warp::Mask;
  const unsigned lane = warp.lane();
  const int first_rank = Warp::count(peers & ((Mask{1} << lane) - 1));
  Mask later = peers & (~Mask{1} << lane);
  for (int rank = first_rank; warp.ballot(later != 0) != 0; rank /= 2) {
    const unsigned from = later != 0 ? Warp::lowest(later) : lane;
    const auto take = [&](ElementOf<T> mine) {
      const ElementOf<T> next = shuffle(warp, mine, from);
      return later != 0 ? combine_partials(op, mine, next) : mine;
    };
    value = lanewise(take, value);
    later &= warp.ballot(rank % 2 == 0);
  }
  return first_rank == 0;
}

template <class T>
STREW_INLINE Wide<T> to_wide(T value) {
  return static_cast<Wide<T>>(value);
}

template <class T, int N>
STREW_INLINE Pack<Wide<T>, N> to_wide(Pack<T, N> value) {
  return value.template as<Wide<T>>();
}

// Combines a partial result, held in T's wide type, into the user's memory with one rounding.
template <MemoryScope Scope, class Op, class T>
STREW_INLINE void fold_into(Op op, T* address, Wide<T> partial) {
  if constexpr (is_narrow_float<T>) {
    update_loop<BackendOf<Scope>>(address,
                                  [=](T old) { return T(Strict<Op>{}(Wide<T>(old), partial)); });
  } else if constexpr (std::is_floating_point_v<T>) {
    dispatch<BackendOf<Scope>, Returns::nothing>(op, address, partial);
  } else {
    apply_atomically<Scope>(op, address, partial);
  }
}

// A vector of narrow floats is at most one word, so one loop takes all its lanes.
template <MemoryScope Scope, class Op, class T, int N>
STREW_INLINE void fold_into(Op /*op*/, Pack<T, N>* address, Pack<float, N> partial) {
  update_loop<BackendOf<Scope>>(address, [=](Pack<T, N> old) {
    return lanewise(Strict<Op>{}, old.template as<float>(), partial).template as<T>();
  });
}

// Every lane of `warp` calls this. Each group of peers makes one relaxed update.
template <MemoryScope Scope, class Warp, class Op, class T>
STREW_INLINE void update_by_peers(const Warp& warp, Op op, T* address, T value) {
  const auto peers = peers_of(warp, reinterpret_cast<std::uintptr_t>(address));
  // A min or max never rounds, so only a sum needs a wider type.
  if constexpr (is_narrow_float<ElementOf<T>> && !op::is_extreme<Op>) {
    auto sum = to_wide(value);
    if (reduce_peers(warp, peers, Strict<Op>{}, sum)) fold_into<Scope>(op, address, sum);
  } else if (reduce_peers(warp, peers, Strict<Op>{}, value)) {
    dispatch<BackendOf<Scope>, Returns::nothing>(op, address, value);
  }
}

template <class Op, MemoryScope Scope, class T, class Operand>
STREW_INLINE void warp_apply(T* address, Operand operand) {
  check_operation<Op, T>();
#ifdef STREW_DETAIL_GPU_PASS
  update_by_peers<Scope>(NativeWarp::active(), Op{}, for_writing(address), to_value<T>(operand));
#else
  detail::apply<Op, Scope>(address, operand);
#endif
}

}  // namespace detail

// These are relaxed atomics for contended addresses. Any subset of lanes may call them, with any
// addresses. Narrow floats are summed in f32. Outside CUDA and HIP device code, they are the plain
// atomic_add, atomic_min and atomic_max.
template <MemoryScope Scope = MemoryScope::device, class T, class Operand = detail::Plain<T>>
STREW_INLINE void warp_atomic_add(T* address, Operand value) {
  detail::warp_apply<detail::op::Add, Scope>(address, value);
}

template <MemoryScope Scope = MemoryScope::device, class T, class Operand = detail::Plain<T>>
STREW_INLINE void warp_atomic_min(T* address, Operand value) {
  detail::warp_apply<detail::op::Min, Scope>(address, value);
}

template <MemoryScope Scope = MemoryScope::device, class T, class Operand = detail::Plain<T>>
STREW_INLINE void warp_atomic_max(T* address, Operand value) {
  detail::warp_apply<detail::op::Max, Scope>(address, value);
}

}  // namespace strew
