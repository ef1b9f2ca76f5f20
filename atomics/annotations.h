/* Function qualifiers for headers shared by C, C++, CUDA, HIP and SYCL. */
#ifndef STREW_ATOMICS_ANNOTATIONS_H_
#define STREW_ATOMICS_ANNOTATIONS_H_

#ifdef __HIP__
#include <hip/hip_runtime.h>
#endif

/* The source may hold kernels. Only Strew's own tests define STREW_SIMULATED_GPU. */
#if defined(__CUDACC__) || defined(__HIP__) || defined(STREW_SIMULATED_GPU)
#define STREW_DETAIL_GPU_SOURCE
#define STREW_HOST_DEVICE __host__ __device__
#else
#define STREW_HOST_DEVICE
#endif

/* This pass of the compiler generates the kernels' code. */
#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__) || defined(STREW_SIMULATED_GPU)
#define STREW_DETAIL_GPU_PASS
#endif

#define STREW_INLINE STREW_HOST_DEVICE inline __attribute__((always_inline))

#endif /* STREW_ATOMICS_ANNOTATIONS_H_ */
