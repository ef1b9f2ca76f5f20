// A HIP back end that notes each call's stream, and does the work on the CPU. Its device is number
// 0, and its memory is the host's.
#include "strew/kernels/gpu/backend.h"

#include <memory>

#include "strew/ops/internal/context_access.h"
#include "strew/python/native/built_for.h"

extern "C" {
void* fake_last_stream = nullptr;

// Strew tells copies of HIP's runtime apart by the address of this function.
void hipGetDevice() {}  // NOLINT(readability-identifier-naming)
}

const DLDeviceType strew::python::kBuiltFor = kDLROCM;

namespace strew::detail::gpu {

Connection connect(Vendor vendor, void* stream, bool /*asserts*/) {
  if (vendor != Vendor::hip) return not_built(vendor);
  fake_last_stream = stream;
  const auto cpu = std::make_shared<Context>(Context::cpu());
  return {{cpu, &ContextAccess::backend(*cpu)}, {cpu, &ContextAccess::allocator(*cpu)}, {}};
}

void set_faults_in_graphs(InGraphs /*policy*/) {}
Posted peek_at_faults() { return {}; }
Posted take_faults() { return {}; }
Fault wait_for_devices() { return {}; }

}  // namespace strew::detail::gpu
