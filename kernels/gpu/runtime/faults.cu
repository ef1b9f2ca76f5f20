#include "strew/kernels/gpu/runtime/device.h"
#include "strew/kernels/gpu/runtime/faults.h"

namespace strew::detail::gpu {

void set_faults_in_graphs(InGraphs policy) { Device::set_faults_in_graphs(policy); }

Posted peek_at_faults() {
  for (Device* device = Device::first(); device != nullptr; device = device->next()) {
    if (const Posted posted = device->peek_at_fault(); posted.fault) return posted;
  }
  return {};
}

Posted take_faults() {
  Posted first;
  for (Device* device = Device::first(); device != nullptr; device = device->next()) {
    if (const Posted posted = device->take_fault(); !first.fault) first = posted;
  }
  return first;
}

Fault wait_for_devices() {
  Fault first;
  for (const Device* device = Device::first(); device != nullptr; device = device->next()) {
    const DeviceScope scope(*device);
    if (const Fault failure = fault_from(vendor::synchronize_device()); !first) first = failure;
  }
  return first;
}

}  // namespace strew::detail::gpu
