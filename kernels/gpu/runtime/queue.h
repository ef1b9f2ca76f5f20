// Enqueues one op's kernels on a stream. After an error it enqueues nothing more.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <variant>

#include "strew/kernels/common/problem.h"
#include "strew/kernels/gpu/runtime/device.h"
#include "strew/kernels/gpu/runtime/vendor.h"

namespace strew::detail::gpu {

__device__ inline std::int64_t thread_number() {
  return std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
}
__device__ inline std::int64_t thread_count() { return std::int64_t{gridDim.x} * blockDim.x; }

// The block's dynamic shared memory.
template <class T>
__device__ T* shared_memory() {
  return static_cast<T*>(vendor::dynamic_shared_memory());
}

// Every kernel's first parameter. With programmatic dependent launch, a kernel starts while the one
// before it still runs, so it must call wait_and_test() before it reads or writes memory. If that
// returns false, an earlier kernel has found that this one is not needed, and it returns at once.
struct LaunchPredicate {
  DeviceFlag only_if;

  [[nodiscard]] __device__ bool wait_and_test() const {
    vendor::wait_for_prior_kernels();
    return !only_if.is_clear();
  }
};

class Queue {
  template <class T>
  struct Exactly {
    using type = T;
  };

 public:
  // A queue that `rehearses` enqueues nothing, and only finds a launch that is too large.
  Queue(const Device& device, vendor::Stream stream, FaultRecord faults, DeviceFlag only_if,
        bool rehearses)
      : device_(device),
        stream_(stream),
        faults_(faults),
        only_if_(only_if),
        rehearses_(rehearses) {}

  [[nodiscard]] const Properties& properties() const { return device_.properties(); }
  [[nodiscard]] Fault fault() const { return fault_; }

  [[nodiscard]] FaultRecord faults() const { return faults_; }

  [[nodiscard]] CheckedIndex index_of(const Problem& problem) const {
    return {problem.index(), problem.slots, problem.op, faults_};
  }

  // Runs call(stream), which returns a vendor::Error.
  template <class Call>
  void enqueue(Call call) {
    if (!fault_ && !rehearses_) fault_ = fault_from(call(stream_));
  }

  // The kernels that steps() launches do nothing unless the flag has been raised.
  template <class Steps>
  void only_if(DeviceFlag flag, Steps steps) {
    const DeviceFlag before = std::exchange(only_if_, flag);
    steps();
    only_if_ = before;
  }

  // Launches at least `threads` threads, in whole blocks.
  template <class... Parameters>
  void launch(void (*kernel)(LaunchPredicate, Parameters...), std::int64_t threads,
              BlockShape block, typename Exactly<Parameters>::type... arguments) {
    if (threads == 0 || fault_) return;
    const auto blocks = ceil_div<std::int64_t>(threads, block.threads);
    if (blocks > vendor::most_blocks(block.threads)) {
      fault_ = {Fault::unimplemented,
                "this op needs more threads than the GPU can launch at once; split its tensors"};
      return;
    }
    LaunchPredicate predicate{only_if_};
    void* pointers[] = {&predicate, static_cast<void*>(&arguments)...};
    enqueue([&](vendor::Stream stream) {
      return vendor::launch({vendor::address_of(kernel), static_cast<unsigned>(blocks),
                             static_cast<unsigned>(block.threads), pointers, block.shared_bytes,
                             properties().has_dependent_launch},
                            stream);
    });
  }

  // A persistent launch: no more blocks than the device holds at once, which loop over `blocks`
  // blocks of work between them.
  template <class Kernel, class... Arguments>
  void launch_persistent(Kernel* kernel, std::int64_t blocks, BlockShape block,
                         const Arguments&... arguments) {
    launch(kernel, std::min(blocks * block.threads, resident_threads(kernel, block)), block,
           arguments...);
  }

  // How many threads of a kernel the device holds at once. It also grants large shared memory, so
  // it must come before the launch of a kernel that needs that.
  template <class Kernel>
  std::int64_t resident_threads(Kernel* kernel, BlockShape block) {
    int blocks = 0;
    const auto* const address = vendor::address_of(kernel);
    if (!fault_) fault_ = fault_from(device_.resident_blocks(&blocks, address, block));
    return std::int64_t{std::max(blocks, 1)} * block.threads * properties().multiprocessors;
  }

  // For a kernel whose grid does not depend on that. Asking the runtime takes as long as a launch,
  // so it asks only about a block that needs more than the default.
  template <class Kernel>
  void grant_shared_memory(Kernel* kernel, BlockShape block) {
    if (block.shared_bytes + kMaxStaticSharedBytes <= properties().default_shared_bytes) return;
    resident_threads(kernel, {block.threads, properties().default_shared_bytes});
  }

  // Threads for a light kernel that strides over `items`.
  [[nodiscard]] std::int64_t striding_threads(std::int64_t items) const {
    return std::min(items, properties().resident_threads());
  }

 private:
  const Device& device_;
  vendor::Stream stream_;
  FaultRecord faults_;
  DeviceFlag only_if_;
  bool rehearses_;
  Fault fault_;
};

}  // namespace strew::detail::gpu
