#include "strew/bench/support/device.h"

namespace strew::support {

bool has_sycl() { return false; }

std::unique_ptr<Device> open_sycl(bool /*in_order*/) { return nullptr; }

}  // namespace strew::support
