#include <cstddef>
#include <memory>
#include <string>

#include "strew/bench/support/cuda.h"
#include "strew/bench/support/device.h"

namespace strew::support {
namespace {

constexpr int kThreads = 256;
constexpr int kLoadsPerThread = 4;

__device__ unsigned read_result;

__global__ void read_all(const uint4* data, std::size_t count) {
  const std::size_t first = std::size_t{blockIdx.x} * kThreads * kLoadsPerThread + threadIdx.x;
  unsigned mixed = 0;
#pragma unroll
  for (std::size_t i = 0; i < kLoadsPerThread; ++i) {
    const uint4 v = first + i * kThreads < count ? data[first + i * kThreads] : uint4{};
    mixed ^= v.x ^ v.y ^ v.z ^ v.w;
  }
  if (mixed == 0x9E3779B9) read_result = mixed;  // Rare, and enough to keep the loads.
}

class Gpu final : public Device {
 public:
  Gpu() : Device(Context::cuda()) {
    int id = 0;
    require(cudaGetDevice(&id));
    require(cudaGetDeviceProperties(&properties_, id));
    require(cudaEventCreate(&start_));
    require(cudaEventCreate(&stop_));
  }
  ~Gpu() override {
    cudaEventDestroy(start_);
    cudaEventDestroy(stop_);
  }
  Gpu(const Gpu&) = delete;
  Gpu& operator=(const Gpu&) = delete;

  [[nodiscard]] std::string name() const override { return properties_.name; }
  [[nodiscard]] bool is_gpu() const override { return true; }

  [[nodiscard]] std::shared_ptr<void> allocate(std::size_t bytes) const override {
    void* block = nullptr;
    require(cudaMalloc(&block, bytes));
    return {block, cudaFree};
  }

  void copy(void* to, const void* from, std::size_t bytes) const override {
    require(cudaMemcpy(to, from, bytes, cudaMemcpyDefault));
  }

  double milliseconds(const std::function<void()>& work) const override {
    // Reading leaves L2 full of clean lines. Writing would charge their eviction to the work.
    const std::size_t flush_bytes = std::size_t{8} * properties_.l2CacheSize;
    if (!flush_) {
      flush_ = allocate(flush_bytes);
      require(cudaMemset(flush_.get(), 0, flush_bytes));
    }
    read_on_gpu(flush_.get(), flush_bytes);
    require(cudaEventRecord(start_));
    work();
    require(cudaEventRecord(stop_));
    require(cudaEventSynchronize(stop_));
    float elapsed = 0;
    require(cudaEventElapsedTime(&elapsed, start_, stop_));
    return elapsed;
  }

 private:
  cudaDeviceProp properties_{};
  cudaEvent_t start_{};
  cudaEvent_t stop_{};
  mutable std::shared_ptr<void> flush_;
};

}  // namespace

void read_on_gpu(const void* data, std::size_t bytes) {
  const std::size_t count = bytes / sizeof(uint4);
  const auto blocks = static_cast<unsigned>(count / (std::size_t{kThreads} * kLoadsPerThread) + 1);
  read_all<<<blocks, kThreads>>>(static_cast<const uint4*>(data), count);
  require(cudaGetLastError());
}

std::unique_ptr<Device> open_gpu() {
  return Context::cuda().status().ok() ? std::make_unique<Gpu>() : nullptr;
}

}  // namespace strew::support
