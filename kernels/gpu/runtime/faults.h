// The faults that kernels have posted, on every GPU that this process has connected to. A forked
// child starts with none. Host compilers can include this.
#pragma once

#include "strew/kernels/common/fault.h"

namespace strew::detail::gpu {

// What a fault does in a graph, for connections that are made while their stream is captured.
// kernels/gpu/backend.h says why it is as wide as an int.
enum class InGraphs {  // NOLINT(performance-enum-size)
  as_elsewhere,        // The default. A graph that is captured under it keeps to it.
  trap,                // The fault is posted, and the op then ends all work on the device.
  spare  // It is only posted. Captured graphs follow a change between this and `trap`.
};
void set_faults_in_graphs(InGraphs policy);

struct Posted {
  Fault fault;
  bool has_trapped = false;
};

// Both return a fault that some kernel has posted by now, and only read host memory if there is
// none. take_faults() also clears them all.
Posted peek_at_faults();
Posted take_faults();

// Waits for all streams. Returns a failure of the runtime, and not a posted fault.
Fault wait_for_devices();

}  // namespace strew::detail::gpu
