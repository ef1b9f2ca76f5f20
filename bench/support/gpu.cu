#include <cstddef>
#include <memory>
#include <optional>
#include <string>

#include "strew/bench/support/device.h"
#include "strew/bench/support/gpu.h"

namespace strew::support {
namespace {

#ifdef __HIP__
using DeviceProperties = hipDeviceProp_t;
#else
using DeviceProperties = cudaDeviceProp;
#endif

constexpr int kThreads = 256;
constexpr int kLoadsPerThread = 4;

__device__ unsigned read_result;

// A block owns consecutive vectors, and its threads take them in turn.
__global__ void read_all(const uint4* data, std::size_t count) {
  const std::size_t first = std::size_t{blockIdx.x} * kThreads * kLoadsPerThread + threadIdx.x;
  unsigned mixed = 0;
#pragma unroll
  for (std::size_t i = 0; i < kLoadsPerThread; ++i) {
    const uint4 v = first + i * kThreads < count ? data[first + i * kThreads] : uint4{};
    mixed ^= v.x ^ v.y ^ v.z ^ v.w;
  }
  // This store almost never happens, but it stops the compiler from removing the loads.
  if (mixed == 0x9E3779B9) read_result = mixed;
}

class Gpu final : public Device {
 public:
  Gpu() : Device(Kind::gpu, gpu_context_on(nullptr)) {
    int id = 0;
    require(STREW_GPU(GetDevice)(&id));
    require(STREW_GPU(GetDeviceProperties)(&properties_, id));
    require(STREW_GPU(EventCreate)(&start_));
    require(STREW_GPU(EventCreate)(&stop_));
  }
  ~Gpu() override {
    static_cast<void>(STREW_GPU(EventDestroy)(start_));
    static_cast<void>(STREW_GPU(EventDestroy)(stop_));
  }
  Gpu(const Gpu&) = delete;
  Gpu& operator=(const Gpu&) = delete;

  [[nodiscard]] std::string name() const override { return properties_.name; }

  [[nodiscard]] std::optional<GpuProperties> gpu_properties() const override {
#ifdef __HIP__
    const std::size_t shared_per_block = properties_.sharedMemPerBlock;
    const std::size_t shared_per_multiprocessor = properties_.maxSharedMemoryPerMultiProcessor;
    const std::string architecture = properties_.gcnArchName;
#else
    const std::size_t shared_per_block = properties_.sharedMemPerBlockOptin;
    const std::size_t shared_per_multiprocessor = properties_.sharedMemPerMultiprocessor;
    const std::string architecture =
        "sm_" + std::to_string(10 * properties_.major + properties_.minor);
#endif
    return GpuProperties{properties_.name,
                         architecture,
                         properties_.major,
                         properties_.minor,
                         properties_.multiProcessorCount,
                         properties_.maxThreadsPerMultiProcessor,
                         properties_.warpSize,
                         shared_per_block,
                         shared_per_multiprocessor,
                         properties_.l2CacheSize};
  }

  [[nodiscard]] Context context_with(Allocator& allocator) const override {
    return gpu_context_on(nullptr, &allocator);
  }

  [[nodiscard]] std::shared_ptr<void> allocate(std::size_t bytes) const override {
    return allocate_on_gpu(bytes);
  }

  void copy(void* to, const void* from, std::size_t bytes) const override {
    copy_with_gpu(to, from, bytes);
  }

  double milliseconds(const std::function<void()>& work) const override {
    // Flushing by reading leaves clean lines in L2. Flushing by writing would leave dirty ones, and
    // the timed work would pay to write them back.
    const std::size_t flush_bytes = std::size_t{8} * properties_.l2CacheSize;
    if (!flush_) {
      flush_ = allocate(flush_bytes);
      require(STREW_GPU(Memset)(flush_.get(), 0, flush_bytes));
    }
    read_on_gpu(flush_.get(), flush_bytes);
    require(STREW_GPU(EventRecord)(start_));
    work();
    require(STREW_GPU(EventRecord)(stop_));
    require(STREW_GPU(EventSynchronize)(stop_));
    float elapsed = 0;
    require(STREW_GPU(EventElapsedTime)(&elapsed, start_, stop_));
    return elapsed;
  }

 private:
  DeviceProperties properties_{};
  STREW_GPU(Event_t) start_ {};
  STREW_GPU(Event_t) stop_ {};
  mutable std::shared_ptr<void> flush_;
};

}  // namespace

void read_on_gpu(const void* data, std::size_t bytes) {
  const std::size_t count = bytes / sizeof(uint4);
  const auto blocks = static_cast<unsigned>(count / (std::size_t{kThreads} * kLoadsPerThread) + 1);
  launch(read_all, blocks, kThreads, static_cast<const uint4*>(data), count);
}

Status gpu_status() { return gpu_context_on(nullptr).status(); }

std::unique_ptr<Device> open_gpu() { return gpu_status().ok() ? std::make_unique<Gpu>() : nullptr; }

}  // namespace strew::support
