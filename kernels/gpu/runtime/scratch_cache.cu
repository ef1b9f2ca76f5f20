#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <new>

#include "strew/kernels/common/integers.h"
#include "strew/kernels/gpu/runtime/scratch_cache.h"

namespace strew::detail::gpu {
namespace {

bool succeeds(vendor::Error error) {
  if (error != vendor::kSuccess) vendor::forget_error();
  return error == vendor::kSuccess;
}

// With powers of two, a stream whose ops keep growing allocates only a few times.
std::size_t rounded_up(std::size_t bytes, std::size_t most) {
  constexpr std::size_t kLeast = 64 << 10;
  if (bytes >= most) return bytes;
  return std::min<std::size_t>(bit_ceil(static_cast<std::int64_t>(std::max(bytes, kLeast))), most);
}

}  // namespace

void* ScratchCache::take(std::size_t bytes, vendor::Stream stream) {
  const Block wanted{nullptr, bytes, stream, vendor::capture_of(stream)};
  Blocks taken = reuse(wanted);
  if (taken.empty()) taken = allocate(wanted);
  if (taken.empty()) return nullptr;
  const std::scoped_lock lock(mutex_);
  in_use_.splice(in_use_.begin(), taken);
  return in_use_.front().address;
}

void ScratchCache::give_back(void* address, vendor::Stream stream) {
  std::unique_lock lock(mutex_);
  const auto block = std::find_if(in_use_.begin(), in_use_.end(),
                                  [&](const Block& each) { return each.address == address; });
  if (block->capture) return in_graphs_.splice(in_graphs_.begin(), in_use_, block);

  Blocks surplus;
  const bool keeps =
      block->bytes <= most_idle_bytes_ && succeeds(vendor::record_event(block->last_use, stream));
  Blocks& home = keeps ? idle_ : surplus;
  home.splice(home.begin(), in_use_, block);
  lock.unlock();
  surplus.splice(surplus.end(), take_idle_beyond(most_idle_bytes_));
  release(surplus, stream);
}

// Returns the smallest of the stream's blocks that is large enough, if there is one. It never asks
// whether another stream's block is free: in ROCm 6, querying an event ends a capture on its
// stream.
ScratchCache::Blocks ScratchCache::reuse(const Block& wanted) {
  Blocks found;
  {
    const std::scoped_lock lock(mutex_);
    Blocks& blocks = wanted.capture ? in_graphs_ : idle_;
    auto best = blocks.end();
    for (auto block = blocks.begin(); block != blocks.end(); ++block) {
      const bool suits = block->stream == wanted.stream && block->capture == wanted.capture &&
                         block->bytes >= wanted.bytes;
      if (suits && (best == blocks.end() || block->bytes < best->bytes)) best = block;
    }
    if (best == blocks.end()) return found;
    found.splice(found.begin(), blocks, best);
  }
  // One handle may stand for several streams: each thread's own, or a new one at an old address.
  if (wanted.capture || succeeds(vendor::wait_for_event(wanted.stream, found.front().last_use)))
    return found;
  release(found, wanted.stream);
  return {};
}

ScratchCache::Blocks ScratchCache::allocate(const Block& wanted) {
  Blocks fresh;
  try {
    fresh.push_back(wanted);
  } catch (const std::bad_alloc&) {
    return {};
  }
  Block& block = fresh.front();
  if (!block.capture && !succeeds(vendor::create_event(&block.last_use))) return {};

  block.bytes = rounded_up(wanted.bytes, most_idle_bytes_);
  if (succeeds(vendor::allocate(&block.address, block.bytes))) return fresh;

  // Memory is short. Freeing waits for the stream, which a capture does not allow.
  if (!block.capture) release(take_idle_beyond(0), block.stream);
  block.bytes = wanted.bytes;
  if (succeeds(vendor::allocate(&block.address, block.bytes))) return fresh;
  if (!block.capture) vendor::destroy_event(block.last_use);
  return {};
}

// Returns the idle blocks that have gone unused the longest, so that the rest are within the
// limits.
ScratchCache::Blocks ScratchCache::take_idle_beyond(std::size_t most_bytes) {
  const std::scoped_lock lock(mutex_);
  auto first = idle_.begin();
  for (std::size_t count = 0, bytes = 0; first != idle_.end(); ++first) {
    bytes += first->bytes;
    if (++count > kMostIdleBlocks || bytes > most_bytes) break;
  }
  Blocks surplus;
  surplus.splice(surplus.begin(), idle_, first, idle_.end());
  return surplus;
}

// A block's own stream may be gone, so the caller's stream waits in its place. HIP refuses that
// wait while the block's stream is being captured, but then its free waits for the whole device.
void ScratchCache::release(const Blocks& blocks, vendor::Stream stream) {
  if (blocks.empty()) return;
  for (const Block& block : blocks) succeeds(vendor::wait_for_event(stream, block.last_use));
  succeeds(vendor::synchronize(stream));
  for (const Block& block : blocks) {
    vendor::release(block.address);
    vendor::destroy_event(block.last_use);
  }
}

}  // namespace strew::detail::gpu
