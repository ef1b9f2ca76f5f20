// Enqueues one op's kernels on a stream. After an error it enqueues nothing more.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <variant>

#include "strew/kernels/common/problem.h"
#include "strew/kernels/gpu/device.h"
#include "strew/kernels/gpu/vendor.h"

namespace strew::detail::gpu {

inline constexpr int kBlockThreads = 256;
inline constexpr int kMaxBlockThreads = 1024;

struct BlockShape {
  int threads = kBlockThreads;
  std::size_t shared_bytes = 0;
};

__device__ inline std::int64_t thread_number() {
  return std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
}
__device__ inline std::int64_t thread_count() { return std::int64_t{gridDim.x} * blockDim.x; }

class Queue {
  template <class T>
  struct Exactly {
    using type = T;
  };

 public:
  Queue(const Device& device, vendor::Stream stream, Doubt only_if)
      : device_(device), stream_(stream), only_if_(only_if) {}

  [[nodiscard]] const vendor::Properties& properties() const { return device_.properties(); }
  [[nodiscard]] Fault fault() const { return fault_from(error_); }

  [[nodiscard]] Doubt only_if() const { return only_if_; }
  [[nodiscard]] FaultRecord faults() const { return device_.faults(); }

  [[nodiscard]] CheckedIndex index_of(const Problem& problem) const {
    return {std::get<IndexMap>(problem.map), problem.slots, problem.op, device_.faults()};
  }

  // Runs call(stream), which returns a vendor::Error.
  template <class Call>
  void enqueue(Call call) {
    if (error_ == vendor::kSuccess) error_ = call(stream_);
  }

  // Launches at least `threads` threads, in whole blocks.
  template <class... Parameters>
  void launch(void (*kernel)(Parameters...), std::int64_t threads, BlockShape block,
              typename Exactly<Parameters>::type... arguments) {
    if (threads == 0) return;
    void* pointers[] = {static_cast<void*>(&arguments)...};
    const auto blocks = static_cast<unsigned>(ceil_div<std::int64_t>(threads, block.threads));
    enqueue([&](vendor::Stream stream) {
      return vendor::launch(reinterpret_cast<const void*>(kernel), blocks, block.threads, pointers,
                            block.shared_bytes, stream);
    });
  }

  // How many threads of a kernel the device holds at once. It also grants large shared memory, so
  // it must come before the launch of a kernel that needs that.
  template <class Kernel>
  std::int64_t resident_threads(Kernel* kernel, BlockShape block) {
    const auto* const address = reinterpret_cast<const void*>(kernel);
    if (block.shared_bytes > vendor::kDefaultSharedBytes) {
      // Always the most, since another thread may be about to launch this kernel with more.
      enqueue([&](vendor::Stream /*stream*/) {
        return vendor::allow_shared_bytes(address, properties().shared_bytes_per_block);
      });
    }
    int blocks = 0;
    enqueue([&](vendor::Stream /*stream*/) {
      return vendor::resident_blocks(&blocks, address, block.threads, block.shared_bytes);
    });
    return std::int64_t{std::max(blocks, 1)} * block.threads * properties().multiprocessors;
  }

  // Threads for a light kernel that strides over `items`.
  [[nodiscard]] std::int64_t striding_threads(std::int64_t items) const {
    return std::min(items, std::int64_t{properties().multiprocessors} *
                               properties().threads_per_multiprocessor);
  }

 private:
  const Device& device_;
  vendor::Stream stream_;
  Doubt only_if_;
  vendor::Error error_ = vendor::kSuccess;
};

}  // namespace strew::detail::gpu
