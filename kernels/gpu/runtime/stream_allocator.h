// The default scratch memory on a GPU: blocks from a pool, freed in the order of a stream.
#pragma once

#include <cstddef>

#include "strew/kernels/gpu/runtime/device.h"
#include "strew/kernels/types/allocator.h"

namespace strew::detail::gpu {

// Some GPUs, such as virtual ones, have no memory pools. There, freeing waits for the stream.
class StreamAllocator final : public Allocator {
 public:
  StreamAllocator(const Device& device, vendor::Stream stream) : device_(device), stream_(stream) {}

  void* allocate(std::size_t bytes) override {
    const DeviceScope scope(device_);
    void* block = nullptr;
    const vendor::Error error = device_.pool() != nullptr
                                    ? vendor::allocate_async(&block, bytes, device_.pool(), stream_)
                                    : vendor::allocate(&block, bytes);
    return fault_from(error) ? nullptr : block;
  }

  // These calls fail only on a broken stream or capture, which its next use reports.
  void deallocate(void* block, std::size_t /*bytes*/) override {
    const DeviceScope scope(device_);
    if (device_.pool() != nullptr) {
      static_cast<void>(fault_from(vendor::free_async(block, stream_)));
    } else {
      static_cast<void>(fault_from(vendor::synchronize(stream_)));
      vendor::release(block);
    }
  }

 private:
  const Device& device_;
  vendor::Stream stream_;
};

}  // namespace strew::detail::gpu
