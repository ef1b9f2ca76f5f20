// Picks the back end for the code that is being compiled, and detects which instructions it has.
#pragma once

#include "strew/atomics/standard.h"

#ifndef __CUDACC_RTC__  // NVRTC compiles no host code.
#include "strew/atomics/backends/host.h"
#endif

#ifdef __HIP__
#include "strew/atomics/backends/hip.h"
#elif defined(__CUDACC__)
#include "strew/atomics/backends/cuda.h"
#elif defined(SYCL_LANGUAGE_VERSION)
#include "strew/atomics/backends/sycl.h"
#elif defined(STREW_SIMULATED_GPU)
#include "strew/tests/simulated/atomics.h"
#endif

namespace strew::detail {

#ifdef __HIP_DEVICE_COMPILE__
template <class Model>
using NativeAtomics = HipAtomics<Model>;
#elif defined(__CUDA_ARCH__)
template <class Model>
using NativeAtomics = CudaAtomics<Model>;
#elif defined(__SYCL_DEVICE_ONLY__)
template <class Model>
using NativeAtomics = SyclAtomics<Model>;
#elif defined(STREW_SIMULATED_GPU)
template <class Model>
using NativeAtomics = SimulatedAtomics<Model>;
#else
template <class Model>
using NativeAtomics = HostAtomics<Model>;
#endif

template <auto... Options>
using BackendOf = NativeAtomics<ModelOf<Options...>>;

template <class Backend, class Op, class T, class = void>
inline constexpr bool has_fetch = false;
template <class Backend, class Op, class T>
inline constexpr bool
    has_fetch<Backend, Op, T, decltype(void(Backend::fetch(Op{}, std::declval<T*>(), T{})))> =
        std::is_same_v<decltype(Backend::fetch(Op{}, std::declval<T*>(), T{})), T>;

template <class Backend, class Op, class T, class = void>
inline constexpr bool has_apply = false;
template <class Backend, class Op, class T>
inline constexpr bool
    has_apply<Backend, Op, T, decltype(Backend::apply(Op{}, std::declval<T*>(), T{}))> = true;

template <class Backend, class Op, class T, class = void>
inline constexpr bool has_is_exact = false;
template <class Backend, class Op, class T>
inline constexpr bool
    has_is_exact<Backend, Op, T, decltype(void(Backend::is_exact(Op{}, std::declval<T*>(), T{})))> =
        true;

}  // namespace strew::detail
