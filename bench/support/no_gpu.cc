#include "strew/bench/support/device.h"

namespace strew::support {

Status gpu_status() { return Context::cuda().status(); }

std::unique_ptr<Device> open_gpu() { return nullptr; }

}  // namespace strew::support
