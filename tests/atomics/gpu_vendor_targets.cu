// The vendor's own scalars and vectors.
#ifdef __HIP__
#include <hip/hip_runtime.h>
// After the runtime.
#include <hip/hip_bfloat16.h>
#include <hip/hip_fp16.h>
#else
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

#include <cuda/std/complex>
#endif

#include "strew/tests/atomics/gpu_runner.h"
#include "strew/tests/atomics/target_lists.h"

namespace strew::test {
namespace {

#ifdef __HIP__
using ExtFloat4 = float __attribute__((ext_vector_type(4)));
using ExtHalf2 = _Float16 __attribute__((ext_vector_type(2)));
#endif

auto vendor_types(bool shared) {
  return TargetList(GpuRunner{shared})
      .type<__half>(kF16, "half")
      .type<__half2, __half>(kF16, "half2")
      .type<Four<f16>, f16>(kF16, "half4")
      .type<Four<bf16>, bf16>(kBf16, "bfloat164")
      .type<Two<std::int8_t>, std::int8_t>(kI8, "two_bytes")
      .type<float2, float>(kF32, "float2")
      .type<float4, float>(kF32, "float4")
      .type<float2, float, MemoryOrder::acquire, MemoryScope::system>(kF32, "float2_acquire_system")
      .type<double2, double>(kF64, "double2")
      .type<int2, int>(kI32, "int2")
      .type<uchar2, unsigned char>(kU8, "uchar2")
#ifdef __HIP__
      .type<hip_bfloat16>(kBf16, "bfloat16")
      .type<ExtFloat4, float>(kF32, "ext_float4")
      .type<ExtHalf2, _Float16>(kF16, "ext_half2")
#else
      .type<__nv_bfloat16>(kBf16, "bfloat16")
      .type<__nv_bfloat162, __nv_bfloat16>(kBf16, "bfloat162")
      .type<__nv_fp8_e4m3>(kE4m3, "fp8_e4m3")
      .type<cuda::std::complex<double>, double>(kF64, "complex_f64")
#endif
      .values();
}

using Name = testing::PrintToStringParamName;

INSTANTIATE_TEST_SUITE_P(gpu_vendor, Conformance, vendor_types(false), Name());
INSTANTIATE_TEST_SUITE_P(gpu_vendor_shared, Conformance, vendor_types(true), Name());

}  // namespace
}  // namespace strew::test
