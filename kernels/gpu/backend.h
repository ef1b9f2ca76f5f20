// The GPU back end's front, which host compilers can include.
#pragma once

#include <cstdint>

#include "strew/kernels/common/backend.h"
#include "strew/kernels/common/fault.h"

namespace strew::detail::gpu {

enum class Vendor : std::uint8_t { cuda, hip };

// Connects to the calling thread's current device, to which `stream` belongs.
Connection connect(Vendor vendor, void* stream);

// The rest concern every GPU that this process has connected to. A fork starts with none.

// What a fault does in a graph, for connections that are made while their stream is captured.
enum class InGraphs : std::uint8_t {
  as_elsewhere,  // The default. A graph that is captured under it keeps to it.
  trap,          // It is posted, and the op then ends all work on the device.
  spare          // It is only posted. Graphs follow a change between these two at once.
};
void set_faults_in_graphs(InGraphs policy);

struct Posted {
  Fault fault;
  bool has_trapped = false;
};

// A fault that some kernel has posted by now. Unless there is one, they only read host memory. The
// second clears all that there are.
Posted peek_at_faults();
Posted take_faults();

// For all streams. Returns a failure of the runtime.
Fault wait_for_devices();

inline Connection not_built(Vendor vendor) {
  return {
      nullptr,
      nullptr,
      {Fault::unimplemented, vendor == Vendor::cuda ? "this build of Strew has no CUDA back end"
                                                    : "this build of Strew has no HIP back end"}};
}

}  // namespace strew::detail::gpu
