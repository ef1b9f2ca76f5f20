/* Function qualifiers for headers shared by C, C++, CUDA, HIP and SYCL. */
#ifndef STREW_ATOMICS_ANNOTATIONS_H_
#define STREW_ATOMICS_ANNOTATIONS_H_

#ifdef __HIP__
#include <hip/hip_runtime.h>
#endif

#if defined(__CUDACC__) || defined(__HIP__)
#define STREW_HOST_DEVICE __host__ __device__
#else
#define STREW_HOST_DEVICE
#endif

#define STREW_INLINE STREW_HOST_DEVICE inline __attribute__((always_inline))

#endif /* STREW_ATOMICS_ANNOTATIONS_H_ */
