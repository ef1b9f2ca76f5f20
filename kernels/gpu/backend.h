// The GPU back end's front, which host compilers can include.
#pragma once

#include <cstdint>

#include "strew/kernels/common/backend.h"
#include "strew/kernels/common/fault.h"
#include "strew/kernels/gpu/runtime/faults.h"

namespace strew::detail::gpu {

// An enum that host code passes to a back end by value must be as wide as an int. GCC leaves junk
// above a narrower one in its register, and clang, which compiles HIP and SYCL, takes that for
// zero.
enum class Vendor { cuda, hip };  // NOLINT(performance-enum-size)

// Connects to the calling thread's current device, to which `stream` belongs. If it `asserts`, a
// fault that a kernel meets ends all work on the device, and is not reported to the host.
Connection connect(Vendor vendor, void* stream, bool asserts = false);

inline Connection not_built(Vendor vendor) {
  return {
      nullptr,
      nullptr,
      {Fault::unimplemented, vendor == Vendor::cuda ? "this build of Strew has no CUDA back end"
                                                    : "this build of Strew has no HIP back end"}};
}

}  // namespace strew::detail::gpu
