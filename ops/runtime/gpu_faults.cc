#include "strew/ops/runtime/gpu_faults.h"

#include "strew/kernels/gpu/backend.h"
#include "strew/ops/internal/errors.h"

namespace strew::detail {
namespace {

GpuFault worded(const gpu::Posted& posted) { return {to_status(posted.fault), posted.has_trapped}; }

}  // namespace

GpuFault peek_at_gpu_faults() { return worded(gpu::peek_at_faults()); }
GpuFault take_gpu_faults() { return worded(gpu::take_faults()); }
Status wait_for_gpus() { return to_status(gpu::wait_for_devices()); }

void set_traps_in_graphs(bool traps) {
  gpu::set_faults_in_graphs(traps ? gpu::InGraphs::trap : gpu::InGraphs::spare);
}

}  // namespace strew::detail
