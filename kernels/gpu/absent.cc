// Takes the place of the back end in a build with neither CUDA nor HIP.
#include "strew/kernels/gpu/backend.h"

namespace strew::detail::gpu {

Connection connect(Vendor vendor, void* /*stream*/, bool /*asserts*/) { return not_built(vendor); }

void set_faults_in_graphs(InGraphs /*policy*/) {}
Posted peek_at_faults() { return {}; }
Posted take_faults() { return {}; }
Fault wait_for_devices() { return {}; }

}  // namespace strew::detail::gpu
