// Memory on the devices that the header-only passes run on, for their benchmark and their tests. It
// needs no compiled library.
#pragma once

#include <cstddef>
#include <cstring>
#include <memory>
#include <new>
#include <string>
#include <vector>

#include "strew/atomics/cpu_threads.h"
#include "strew/atomics/gpu_stream.h"

#ifdef STREW_DETAIL_GPU_SOURCE
#include "strew/bench/support/gpu_runtime.h"
#endif

namespace strew::support {

struct OnCpu {
  using Device = CpuThreads;

  static std::string why_unavailable() { return ""; }
  static void wait() {}
  static void copy(void* to, const void* from, std::size_t bytes) { std::memcpy(to, from, bytes); }
  static std::shared_ptr<void> allocate(std::size_t bytes) {
    return {operator new(bytes), [](void* block) { operator delete(block); }};
  }
};

#ifdef STREW_DETAIL_GPU_SOURCE
struct OnGpu {
  using Device = GpuStream;

  static std::string why_unavailable() {
    const std::string why = why_no_gpu();
    return why.empty() ? why : "no GPU: " + why;
  }
  static void wait() { require(STREW_GPU(DeviceSynchronize)()); }
  static void copy(void* to, const void* from, std::size_t bytes) {
    require(STREW_GPU(GetLastError)());
    copy_with_gpu(to, from, bytes);
  }
  static std::shared_ptr<void> allocate(std::size_t bytes) { return allocate_on_gpu(bytes); }
};
#endif

template <class Platform, class T>
class Buffer {
 public:
  explicit Buffer(std::size_t size) : size_(size), memory_(Platform::allocate(size * sizeof(T))) {}
  explicit Buffer(const std::vector<T>& values) : Buffer(values.size()) {
    if (size_ != 0) Platform::copy(data(), values.data(), size_ * sizeof(T));
  }

  [[nodiscard]] T* data() const { return static_cast<T*>(memory_.get()); }

  [[nodiscard]] std::vector<T> to_host() const {
    std::vector<T> values(size_);
    if (size_ != 0) Platform::copy(values.data(), data(), size_ * sizeof(T));
    return values;
  }

 private:
  std::size_t size_;
  std::shared_ptr<void> memory_;
};

}  // namespace strew::support
