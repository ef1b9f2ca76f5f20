// Memory and clocks on the CPU, a GPU or a SYCL device, for the benchmark, the demo and the tests.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "strew/ops/ops.h"

namespace strew::support {

// What the vendor's runtime reports about a card.
struct GpuProperties {
  std::string name;
  std::string architecture;  // As the compiler names it.
  int major;                 // With `minor`, the compute capability.
  int minor;
  int multiprocessors;
  int threads_per_multiprocessor;
  int warp_size;
  std::size_t shared_bytes_per_block;  // The most that a kernel can opt in to.
  std::size_t shared_bytes_per_multiprocessor;
  std::int64_t l2_bytes;
};

// Failures throw std::runtime_error.
class Device {
 public:
  enum class Kind : std::uint8_t { cpu, gpu, sycl };

  Device(Kind kind, Context context) : kind_(kind), context_(std::move(context)) {}
  virtual ~Device() = default;

  [[nodiscard]] const Context& context() const { return context_; }
  [[nodiscard]] bool is_cpu() const { return kind_ == Kind::cpu; }
  [[nodiscard]] bool is_gpu() const { return kind_ == Kind::gpu; }

  [[nodiscard]] virtual std::string name() const = 0;
  [[nodiscard]] virtual std::optional<GpuProperties> gpu_properties() const { return std::nullopt; }
  [[nodiscard]] virtual Context context_with(Allocator& allocator) const = 0;
  [[nodiscard]] virtual std::shared_ptr<void> allocate(std::size_t bytes) const = 0;

  // Copies to or from the device. On return, the copy is done or queued on the context's stream.
  virtual void copy(void* to, const void* from, std::size_t bytes) const = 0;

  // Times the work. A GPU flushes its L2 first, and measures between device events.
  virtual double milliseconds(const std::function<void()>& work) const = 0;

 private:
  Kind kind_;
  Context context_;
};

std::unique_ptr<Device> open_cpu(Executor* executor = nullptr);

// Uses the default stream. Returns null if there is no GPU, and gpu_status() then says why.
std::unique_ptr<Device> open_gpu();
Status gpu_status();

// Opens SYCL's default device. Returns null if there is none, or if the build lacks SYCL.
std::unique_ptr<Device> open_sycl(bool in_order);
bool has_sycl();

double wall_milliseconds(const std::function<void()>& work);

// Throws the message of a status that is not ok.
void require(const Status& status);

// Returns the median time of each function in `works`. Their runs are interleaved, so that other
// load on the machine slows them all alike, and shuffled, because each affects the caches for the
// next. `prepare` is called before each run, untimed. A function that takes over a second runs only
// once.
std::vector<double> median_milliseconds(const Device& device, int runs,
                                        const std::function<void()>& prepare,
                                        const std::vector<std::function<void()>>& works);

// An array on a device. Ops take it as a 1-D view.
template <class T>
class Array {
 public:
  Array(const Device& device, std::size_t size)
      : device_(&device), size_(size), memory_(device.allocate(size * sizeof(T))) {}
  Array(const Device& device, const std::vector<T>& values) : Array(device, values.size()) {
    assign(values);
  }

  [[nodiscard]] T* data() const { return static_cast<T*>(memory_.get()); }
  [[nodiscard]] std::size_t size() const { return size_; }

  void assign(const std::vector<T>& values) const {
    device_->copy(data(), values.data(), size_ * sizeof(T));
  }

  [[nodiscard]] std::vector<T> to_host() const {
    std::vector<T> values(size_);
    device_->copy(values.data(), data(), size_ * sizeof(T));
    return values;
  }

 private:
  const Device* device_;
  std::size_t size_;
  std::shared_ptr<void> memory_;
};

}  // namespace strew::support
