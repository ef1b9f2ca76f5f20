// Takes the place of the back end in a build with neither CUDA nor HIP.
#include "strew/kernels/gpu/backend.h"

namespace strew::detail::gpu {

Connection connect(Vendor vendor, void* /*stream*/) { return not_built(vendor); }

}  // namespace strew::detail::gpu
