// The faults of all the GPUs in the process, for a front end whose users hold no Context.
#pragma once

#include "strew/ops/status.h"

namespace strew::detail {

struct GpuFault {
  Status status;
  bool has_trapped;  // It was met in a graph, and has ended all work on its device.
};

// These return a fault that a kernel has met by now. If there is none, they only read host memory.
// take_gpu_faults() also clears every fault.
GpuFault peek_at_gpu_faults();
GpuFault take_gpu_faults();

// Waits for all streams. Returns any failure of the runtime.
Status wait_for_gpus();

// Whether a fault in a replayed graph is a device assert. It holds for all graphs that have been
// captured since the first call.
void set_traps_in_graphs(bool traps);

}  // namespace strew::detail
