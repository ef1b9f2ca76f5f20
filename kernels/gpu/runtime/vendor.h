// The only way from kernels/gpu to a GPU runtime or its library of primitives.
//
// vendors/common.h has the calls that the runtimes share. Each other file there defines these
// names:
//
//   STREW_GRID_CONSTANT      lets a kernel take the address of a parameter without copying it
//   kAddsSharedFloats        whether shared memory has an atomic add for floats
//   read_properties          the card's sizes
//   read_instructions        which instructions the code that is loaded on it can use
//   address_of               a kernel, as the runtime's calls take it
//   wait_for_prior_kernels   the device's side of a dependent launch
//   allocate_mapped          host memory that kernels can write at the same address
//   sort_pairs               a stable radix sort on the low `bits` of the keys. It swaps each
//                            pair of arrays as needed to leave the result in the first. With no
//                            scratch block, it only sets `scratch_bytes`.
//   fail_on_fault            ends all work on the device, whether or not NDEBUG is set
//   optimisation_barrier     returns its argument, which the compiler then takes for a new value
//   exchange_in_team         the word of the lane whose number differs by the bit `distance`. A
//                            team is an aligned power of two of lanes, all of which call it.
//   dynamic_shared_memory    the bytes that the launch asked for, aligned to 16
//   load_once, store_once    an access that should not push anything else out of the caches
//   push_range, pop_range    a named range on the calling thread's timeline in a profiler
//
// The headers behind sort_pairs and the ranges take long to parse, so the one file that needs each
// first defines STREW_VENDOR_SORT or STREW_VENDOR_RANGES.
#pragma once

#ifdef __HIP__
#include "strew/kernels/gpu/runtime/vendors/hip.h"
#elif defined(STREW_SIMULATED_GPU)
#include "strew/tests/simulated/vendor.h"
#else
#include "strew/kernels/gpu/runtime/vendors/cuda.h"
#endif

#include <type_traits>

#include "strew/atomics/bits.h"

namespace strew::detail::gpu::vendor {

template <class T>
using WordOf = std::conditional_t<sizeof(T) == 16, Quad,
                                  std::conditional_t<sizeof(T) == 8, unsigned long long, Bits<T>>>;

template <class T>
__device__ T load_streaming(const T* address) {
  static_assert(alignof(T) == sizeof(T) && sizeof(T) <= 16);
  return bit_cast<T>(load_once(reinterpret_cast<const WordOf<T>*>(address)));
}

// It loads whole words, since the compiler would otherwise give each narrow element a register.
template <class T>
__device__ T load_whole(const T* address) {
  if constexpr (sizeof(T) > 16) {
    return *address;
  } else {
    const WordOf<T> word = *reinterpret_cast<const WordOf<T>*>(address);
    return bit_cast<T>(word);
  }
}

}  // namespace strew::detail::gpu::vendor
