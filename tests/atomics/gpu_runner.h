// Runs steps on a GPU, with the cells in global or in shared memory.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "strew/bench/support/gpu_runtime.h"
#include "strew/tests/atomics/target.h"

namespace strew::test {

template <class T>
class GpuCopy {
 public:
  explicit GpuCopy(std::vector<T>& host) : host_(host), memory_(support::allocate_on_gpu(bytes())) {
    support::copy_with_gpu(data(), host_.data(), bytes());
  }

  [[nodiscard]] T* data() const { return static_cast<T*>(memory_.get()); }

  void copy_back() const { support::copy_with_gpu(host_.data(), data(), bytes()); }

 private:
  [[nodiscard]] std::size_t bytes() const { return host_.size() * sizeof(T); }

  std::vector<T>& host_;
  std::shared_ptr<void> memory_;
};

inline constexpr unsigned kRunnerThreads = 512;

// The compiler cannot tell which memory the cells are in, so the atomics have to ask.
template <class Body>
__global__ void __launch_bounds__(kRunnerThreads)
    perform(std::uint8_t* cells, unsigned shared_bytes, Step* steps, unsigned count) {
  alignas(32) __shared__ std::uint8_t shared[kMaxCellBytes];
  for (unsigned i = threadIdx.x; i < shared_bytes; i += kRunnerThreads) shared[i] = cells[i];
  __syncthreads();
  for (unsigned i = blockIdx.x * kRunnerThreads + threadIdx.x; i < count;
       i += gridDim.x * kRunnerThreads) {
    Body{}(shared_bytes != 0 ? shared : cells, steps[i]);
  }
  __syncthreads();
  for (unsigned i = threadIdx.x; i < shared_bytes; i += kRunnerThreads) cells[i] = shared[i];
}

struct GpuRunner {
  bool shared;

  static std::string why_unavailable() {
    const std::string why = support::why_no_gpu();
    return why.empty() ? why : "no GPU: " + why;
  }

  template <class Body>
  void run(Bytes& cells, Steps& steps, bool one_block) const {
    ASSERT_TRUE(!shared || cells.size() <= kMaxCellBytes);
    const GpuCopy device_cells(cells);
    const GpuCopy device_steps(steps);
    const unsigned blocks = shared || one_block ? 1 : steps.size() / kRunnerThreads + 1;
    support::launch(perform<Body>, blocks, kRunnerThreads, device_cells.data(),
                    shared ? cells.size() : 0, device_steps.data(), steps.size());
    device_cells.copy_back();
    device_steps.copy_back();
  }
};

}  // namespace strew::test
