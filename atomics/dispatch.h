// Sends an operation to the back end's instruction if it has one, else to the update loop.
#pragma once

#include <type_traits>
#include <utility>

#include "strew/atomics/annotations.h"
#include "strew/atomics/update_loop.h"

#ifdef __CUDA_ARCH__
#include "strew/atomics/backends/cuda.h"
#else
#include "strew/atomics/backends/host.h"
#endif

namespace strew::detail {

#ifdef __CUDA_ARCH__
using NativeAtomics = CudaAtomics;
#else
using NativeAtomics = HostAtomics;
#endif

template <class Backend, class Op, class T, class = void>
inline constexpr bool has_fetch = false;
template <class Backend, class Op, class T>
inline constexpr bool
    has_fetch<Backend, Op, T, decltype(void(Backend::fetch(Op{}, std::declval<T*>(), T{})))> = true;

// `Operand` is a T, or an array of them.
template <class Backend, class Op, class T, class Operand, class = void>
inline constexpr bool has_apply = false;
template <class Backend, class Op, class T, class Operand>
inline constexpr bool
    has_apply<Backend, Op, T, Operand,
              decltype(Backend::apply(Op{}, std::declval<T*>(), std::declval<const Operand&>()))> =
        true;

// Returns the value before.
template <class Op, class T, class Backend = NativeAtomics>
STREW_INLINE T fetch_apply(Op op, T* address, T value) {
  if constexpr (has_fetch<Backend, Op, T>) {
    return Backend::fetch(op, address, value);
  } else {
    return update_loop<Backend>(address, [=](T old) { return op(old, value); });
  }
}

template <class Op, class T, class Backend = NativeAtomics>
STREW_INLINE void apply_one(Op op, T* address, T value) {
  if constexpr (has_apply<Backend, Op, T, T>) {
    Backend::apply(op, address, value);
  } else {
    fetch_apply(op, address, value);
  }
}

// Updates N adjacent elements, each atomically. `address` is aligned to their size or to 16 bytes.
template <class Op, class T, int N, class Backend = NativeAtomics>
STREW_INLINE void apply_each(Op op, T* address, const T (&values)[N]) {
  if constexpr (N % 4 == 0 && has_apply<Backend, Op, T, T[4]>) {
    for (int i = 0; i < N; i += 4) {
      const T four[] = {values[i], values[i + 1], values[i + 2], values[i + 3]};
      Backend::apply(op, address + i, four);
    }
  } else {
    for (int i = 0; i < N; ++i) apply_one(op, address + i, values[i]);
  }
}

}  // namespace strew::detail
