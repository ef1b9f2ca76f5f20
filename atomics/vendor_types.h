// Recognises the vendors' float and vector types. Only SYCL's types need their vendor's header.
#pragma once

#include "strew/atomics/annotations.h"
#include "strew/atomics/formats.h"
#include "strew/atomics/standard.h"
#include "strew/atomics/stored_as.h"

#ifdef SYCL_LANGUAGE_VERSION
#include <sycl/sycl.hpp>
#endif

// NOLINTBEGIN(bugprone-reserved-identifier): the vendors own these names.
struct __half;
struct __half2;
struct __nv_bfloat16;
struct __nv_bfloat162;
struct __nv_fp8_e4m3;
struct __nv_fp8_e5m2;
struct __hip_bfloat16;
struct __hip_bfloat162;
struct __hip_fp8_e4m3;
struct __hip_fp8_e5m2;
struct __hip_fp8_e4m3_fnuz;
struct __hip_fp8_e5m2_fnuz;
// NOLINTEND(bugprone-reserved-identifier)

#ifdef __HIP__  // For other compilers, HIP makes it a typedef.
struct hip_bfloat16;
#endif

namespace strew {

// clang-format off
template <> struct StoredAs<__half> { using type = f16; };
template <> struct StoredAs<__nv_bfloat16> { using type = bf16; };
template <> struct StoredAs<__nv_fp8_e4m3> { using type = f8e4m3; };
template <> struct StoredAs<__nv_fp8_e5m2> { using type = f8e5m2; };
template <> struct StoredAs<__hip_bfloat16> { using type = bf16; };
template <> struct StoredAs<__hip_fp8_e4m3> { using type = f8e4m3; };
template <> struct StoredAs<__hip_fp8_e5m2> { using type = f8e5m2; };
template <> struct StoredAs<__hip_fp8_e4m3_fnuz> { using type = f8e4m3fnuz; };
template <> struct StoredAs<__hip_fp8_e5m2_fnuz> { using type = f8e5m2fnuz; };
#ifdef __HIP__
template <> struct StoredAs<hip_bfloat16> { using type = bf16; };
#endif
#if defined(__FLT16_MAX__) && !defined(__CUDACC__) && (defined(__clang__) || defined(__x86_64__))
template <> struct StoredAs<_Float16> { using type = f16; };
#endif
#ifdef SYCL_LANGUAGE_VERSION
template <> struct StoredAs<::sycl::half> { using type = f16; };
#endif
#ifdef SYCL_IMPLEMENTATION_ONEAPI
template <> struct StoredAs<::sycl::ext::oneapi::bfloat16> { using type = bf16; };
#endif
// clang-format on

namespace detail {

template <class T>
struct Is {
  using type = T;
};

// CUDA's and HIP's vectors, and clang's ext_vector_type, are recognised by members of one type
// named x and y, or x, y, z and w. These functions return the member's type, or void if it is
// absent.
template <class V>
STREW_HOST_DEVICE auto x_of(V* v) -> std::decay_t<decltype(v->x)>;
template <class V>
STREW_HOST_DEVICE auto y_of(V* v) -> std::decay_t<decltype(v->y)>;
template <class V>
STREW_HOST_DEVICE auto z_of(V* v) -> std::decay_t<decltype(v->z)>;
template <class V>
STREW_HOST_DEVICE auto w_of(V* v) -> std::decay_t<decltype(v->w)>;
STREW_HOST_DEVICE void x_of(const void*);
STREW_HOST_DEVICE void y_of(const void*);
STREW_HOST_DEVICE void z_of(const void*);
STREW_HOST_DEVICE void w_of(const void*);

// GCC's vector_size types are recognised because they have a subscript but are not classes.
template <
    class V,
    std::enable_if_t<!std::is_class_v<V> && !std::is_pointer_v<V> && !std::is_array_v<V>, int> = 0>
STREW_HOST_DEVICE auto subscript_of(V* v) -> std::decay_t<decltype((*v)[0])>;
STREW_HOST_DEVICE void subscript_of(const void*);

// The type of a vector's lanes, or void for any other type.
template <class V>
class LaneType {
  static constexpr V* kVector = nullptr;
  using X = decltype(x_of(kVector));
  using Z = decltype(z_of(kVector));
  // The lanes must fill the whole type, or another member would be updated as if it were a lane.
  static constexpr bool kWhole =
      sizeof(V) ==
      (std::is_void_v<Z> ? 2 : 4) * sizeof(std::conditional_t<std::is_void_v<X>, V, X>);
  static constexpr bool kUniform = kWhole && std::is_same_v<X, decltype(y_of(kVector))> &&
                                   std::is_same_v<Z, decltype(w_of(kVector))> &&
                                   (std::is_void_v<Z> || std::is_same_v<Z, X>);

 public:
  using type = std::conditional_t<std::is_void_v<X>, decltype(subscript_of(kVector)),
                                  std::conditional_t<kUniform, X, void>>;
};

// __half2 needs its own case, because HIP declares its x and y as integers.
template <>
class LaneType<__half2> : public Is<__half> {};

#ifdef SYCL_LANGUAGE_VERSION
template <class T, int N>
class LaneType<::sycl::vec<T, N>> : public Is<std::conditional_t<N == 2 || N == 4, T, void>> {};
#endif

template <class T, class... Candidates>
inline constexpr bool is_one_of = (std::is_same_v<T, Candidates> || ...);

// Whether a type with lanes is a compiler's or a vendor's vector. Any other is a user's struct,
// whose fields may have to change together.
template <class V, class = void>
inline constexpr bool is_vendor_vector =
    !std::is_class_v<V> || is_one_of<V, __half2, __nv_bfloat162, __hip_bfloat162>;

#ifdef __HIP__
template <class T, unsigned N>
inline constexpr bool is_vendor_vector<HIP_vector_type<T, N>> = true;
#elif defined(__CUDACC__)
template <class V, class... Vectors>
using IfOneOf = std::enable_if_t<is_one_of<V, Vectors...>>;

// CUDA 13 deprecates the widest of these types, but they must still be recognised.
#ifndef __CUDACC_RTC__
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
#endif
template <class V>
inline constexpr bool is_vendor_vector<
    V, IfOneOf<V, char2, uchar2, short2, ushort2, int2, uint2, long2, ulong2, longlong2, ulonglong2,
               float2, double2, char4, uchar4, short4, ushort4, int4, uint4, long4, ulong4,
               longlong4, ulonglong4, float4, double4>> = true;
#ifndef __CUDACC_RTC__
#pragma GCC diagnostic pop
#endif
#if __CUDACC_VER_MAJOR__ >= 13
template <class V>
inline constexpr bool is_vendor_vector<
    V, IfOneOf<V, long4_16a, ulong4_16a, longlong4_16a, ulonglong4_16a, double4_16a, long4_32a,
               ulong4_32a, longlong4_32a, ulonglong4_32a, double4_32a>> = true;
#endif
#endif

#ifdef SYCL_LANGUAGE_VERSION
template <class T, int N>
inline constexpr bool is_vendor_vector<::sycl::vec<T, N>> = true;
#endif

}  // namespace detail
}  // namespace strew
