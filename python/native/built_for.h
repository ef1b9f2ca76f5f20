// Which vendor's GPUs this build has kernels for.
#pragma once

#include <dlpack/dlpack.h>

#include <string>

namespace strew::python {

// It is kDLCUDA, kDLROCM, or kDLCPU for neither. It has an object file to itself, so that a test
// can link another in its place.
extern const DLDeviceType kBuiltFor;

// The type that a call on a GPU is given. A build with no GPU kernels refuses either type.
inline DLDeviceType gpu_type() { return kBuiltFor == kDLROCM ? kDLROCM : kDLCUDA; }

// Why this build cannot use a GPU of that type, or an empty string if it can.
inline std::string refusal_of(DLDeviceType gpu) {
  if (gpu == kBuiltFor) return {};
  const bool is_amd = gpu == kDLROCM;
  std::string built_for = is_amd ? "NVIDIA's GPUs" : "AMD's GPUs";
  if (kBuiltFor == kDLCPU) built_for = "the CPU alone";
  return "this build of Strew is for " + built_for + ", so to use an " +
         (is_amd ? "AMD" : "NVIDIA") +
         " GPU, install it from source with STREW_GPU_VENDOR=" + (is_amd ? "hip" : "cuda");
}

}  // namespace strew::python
