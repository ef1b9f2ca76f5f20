// Scratch memory for a device with no memory pool that Strew can use. A stream gets back the blocks
// that it has used before, so that an op seldom allocates, and seldom waits.
#pragma once

#include <cstddef>
#include <list>
#include <mutex>
#include <optional>

#include "strew/kernels/gpu/runtime/vendor.h"

namespace strew::detail::gpu {

// Any thread may use it while the device is current. It never frees its blocks at exit.
class ScratchCache {
 public:
  // How many idle blocks it keeps, so that streams which come and go cannot lengthen its searches.
  static constexpr std::size_t kMostIdleBlocks = 64;

  explicit ScratchCache(std::size_t most_idle_bytes) : most_idle_bytes_(most_idle_bytes) {}

  // Returns null on failure. A block that is taken during a capture belongs to that graph for good,
  // since a replay may come at any time.
  void* take(std::size_t bytes, vendor::Stream stream);

  // Kernels on the stream may still use the block. It waits for them only if it must free a block.
  void give_back(void* address, vendor::Stream stream);

 private:
  struct Block {
    void* address = nullptr;
    std::size_t bytes = 0;
    vendor::Stream stream{};
    std::optional<vendor::CaptureId> capture;
    vendor::Event last_use{};  // A graph's block has none, since the graph orders its uses.
  };
  // A block moves between lists by splicing, which cannot fail.
  using Blocks = std::list<Block>;

  Blocks reuse(const Block& wanted);
  Blocks allocate(const Block& wanted);
  Blocks take_idle_beyond(std::size_t most_bytes);
  static void release(const Blocks& blocks, vendor::Stream stream);

  std::size_t most_idle_bytes_;
  std::mutex mutex_;
  Blocks in_use_;
  Blocks idle_;       // The most recently used is first.
  Blocks in_graphs_;  // Later ops of the same capture can use these again.
};

}  // namespace strew::detail::gpu
