// The default scratch memory on a GPU: blocks from the device's pool or cache, freed in the
// order of a stream.
#pragma once

#include <cstddef>

#include "strew/kernels/gpu/runtime/device.h"
#include "strew/kernels/types/allocator.h"

namespace strew::detail::gpu {

class StreamAllocator final : public Allocator {
 public:
  StreamAllocator(Device& device, vendor::Stream stream) : device_(device), stream_(stream) {}

  void* allocate(std::size_t bytes) override {
    const DeviceScope scope(device_);
    if (ScratchCache* const cache = device_.cache()) return cache->take(bytes, stream_);
    void* block = nullptr;
    const vendor::Error error = vendor::allocate_async(&block, bytes, device_.pool(), stream_);
    return fault_from(error) ? nullptr : block;
  }

  void deallocate(void* block, std::size_t /*bytes*/) override {
    const DeviceScope scope(device_);
    if (ScratchCache* const cache = device_.cache()) return cache->give_back(block, stream_);
    // This fails only on a broken stream or capture, which its next use reports.
    static_cast<void>(fault_from(vendor::free_async(block, stream_)));
  }

 private:
  Device& device_;
  vendor::Stream stream_;
};

}  // namespace strew::detail::gpu
