// Scratch memory that is freed once the queue has passed its last use.
#pragma once

#include <cstddef>
#include <list>
#include <mutex>
#include <sycl/sycl.hpp>
#include <utility>

#include "strew/kernels/sycl/queue.h"
#include "strew/kernels/types/allocator.h"

namespace strew::detail::on_sycl {

// Blocks that queued kernels may still use, for the whole process, since they outlive contexts. A
// host task could free them, but DPC++ 2025.3 then breaks the order of a queue that threads share.
class RetiredBlocks {
 public:
  static RetiredBlocks& all() {
    // Never destroyed: the runtime may have shut down before static destructors run.
    static auto& blocks = *new RetiredBlocks;
    return blocks;
  }

  void add(void* address, sycl::queue& queue) {
    Block block{address, queue.get_context(), barrier(queue)};
    const std::scoped_lock lock(mutex_);
    blocks_.push_back(std::move(block));
  }

  // Outside the lock, since some devices wait in sycl::free.
  void free_unused() {
    for (const Block& block : take_unused()) sycl::free(block.address, block.context);
  }

 private:
  struct Block {
    void* address;
    sycl::context context;
    sycl::event last_use;

    [[nodiscard]] bool is_unused() const {
      return last_use.get_info<sycl::info::event::command_execution_status>() ==
             sycl::info::event_command_status::complete;
    }
  };

  std::list<Block> take_unused() {
    std::list<Block> unused;
    const std::scoped_lock lock(mutex_);
    for (auto next = blocks_.begin(); next != blocks_.end();) {
      const auto block = next++;
      // The block of a broken queue is kept, and must not fail the ops of other queues.
      attempt([&] {
        if (block->is_unused()) unused.splice(unused.end(), blocks_, block);
      });
    }
    return unused;
  }

  std::list<Block> blocks_;
  std::mutex mutex_;
};

class QueueAllocator final : public Allocator {
 public:
  explicit QueueAllocator(sycl::queue queue) : queue_(std::move(queue)) {}

  void* allocate(std::size_t bytes) override {
    void* block = nullptr;
    attempt([&] {
      RetiredBlocks::all().free_unused();
      block = sycl::aligned_alloc_device(kAlignment, bytes, queue_);
    });
    return block;
  }

  // This fails only on a broken queue, which the next call reports.
  void deallocate(void* block, std::size_t /*bytes*/) override {
    attempt([&] { RetiredBlocks::all().add(block, queue_); });
  }

 private:
  sycl::queue queue_;
};

}  // namespace strew::detail::on_sycl
