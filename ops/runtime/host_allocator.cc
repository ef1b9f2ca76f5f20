#include "strew/ops/runtime/host_allocator.h"

#include <sys/mman.h>

#include <atomic>
#include <cstddef>
#include <cstdlib>

#include "strew/kernels/common/problem.h"

namespace strew::detail {
namespace {

// Faulting in fresh pages takes longer than the op that uses them, so the last block is kept.
class KeepingAllocator final : public Allocator {
 public:
  void* allocate(std::size_t bytes) override {
    Header* block = kept_.exchange(nullptr);
    if (block == nullptr || block->capacity < bytes) {
      std::free(block);
      block = create(bytes);
    }
    return block == nullptr ? nullptr : block + 1;
  }

  void deallocate(void* memory, std::size_t /*bytes*/) override {
    Header* const block = static_cast<Header*>(memory) - 1;
    std::free(block->capacity <= kMostKept ? kept_.exchange(block) : block);
  }

 private:
  static constexpr std::size_t kMostKept = std::size_t{256} << 20;
  static constexpr std::size_t kHugePage = std::size_t{2} << 20;

  struct alignas(kAlignment) Header {
    std::size_t capacity;
  };

  static Header* create(std::size_t bytes) {
    // Scratch is accessed at random, so small pages would cost a TLB miss on most accesses.
    const std::size_t alignment = bytes >= kHugePage ? kHugePage : kAlignment;
    const std::size_t total = round_up(bytes + sizeof(Header), alignment);
    auto* const block = static_cast<Header*>(std::aligned_alloc(alignment, total));
    if (block == nullptr) return nullptr;
    if (alignment == kHugePage) madvise(block, total, MADV_HUGEPAGE);
    block->capacity = total - sizeof(Header);
    return block;
  }

  std::atomic<Header*> kept_ = nullptr;
};

}  // namespace

Allocator& host_allocator() {
  static auto& allocator = *new KeepingAllocator;
  return allocator;
}

}  // namespace strew::detail
