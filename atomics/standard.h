/* The standard headers and compiler builtins that the atomics use, in C11 that is also C++. Every
 * header here includes this one in their place, because NVRTC has none of them. NVRTC also takes a
 * generic lambda, or a function with no qualifier from annotations.h, for host code, and refuses
 * it. */
#ifndef STREW_ATOMICS_STANDARD_H_
#define STREW_ATOMICS_STANDARD_H_

#ifdef __CUDACC_RTC__

#include <cuda/std/cstddef>
#include <cuda/std/cstdint>
#include <cuda/std/limits>
#include <cuda/std/type_traits>
#include <cuda/std/utility>

/* CuPy and Jitify declare parts of std themselves. Unlike a declaration, a using-directive cannot
 * clash with theirs, because lookup follows it only for a name that std lacks. */
namespace std {
using namespace ::cuda::std;
}

#define __builtin_memcpy(to, from, bytes) memcpy(to, from, bytes)
#define __builtin_clzll(word) __clzll(static_cast<long long>(word))

#else

/* NOLINTBEGIN(modernize-deprecated-headers): the C headers use these names without std. */
#include <stdbool.h>
#include <stdint.h>
/* NOLINTEND(modernize-deprecated-headers) */

#ifdef __cplusplus
#include <cstddef>
#include <cstdint>
#include <limits>
#include <type_traits>
#include <utility>
#endif

#endif

#endif /* STREW_ATOMICS_STANDARD_H_ */
