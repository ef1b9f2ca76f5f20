#ifndef __HIP__
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cub/device/device_histogram.cuh>
#else
#include <iostream>
// This must come after <iostream>, which it uses but does not include.
#include <rocprim/device/device_histogram.hpp>
#endif

#include <cstdint>
#include <memory>
#include <type_traits>

#include "strew/atomics/atomics.h"
#include "strew/bench/naive.h"
#include "strew/bench/peers.h"
#include "strew/bench/support/gpu.h"

namespace strew::bench {
namespace {

using support::require;

constexpr unsigned kThreads = 256;

unsigned blocks_for(std::int64_t threads) { return (threads + kThreads - 1) / kThreads; }

// Uses the vendor's own atomicAdd for each type that has one.
template <class T>
__device__ void vendor_add(T* address, T value) {
  if constexpr (std::is_floating_point_v<T>) {
    atomicAdd(address, value);
#ifndef __HIP__
  } else if constexpr (sizeof(T) == 2) {
    using Vendor = std::conditional_t<std::is_same_v<T, f16>, __half, __nv_bfloat16>;
    atomicAdd(reinterpret_cast<Vendor*>(address), detail::bit_cast<Vendor>(value));
#endif
  } else {
    atomic_add(address, value);
  }
}

// A thread owns one element of the values.
template <class T>
__global__ void scatter_each(Op op, const std::int64_t* index, const T* values, T* out,
                             unsigned elements, unsigned width) {
  const unsigned i = blockIdx.x * kThreads + threadIdx.x;
  if (i >= elements) return;
  T* const target = out + index[i / width] * width + i % width;
  if (op == Op::add) vendor_add(target, values[i]);
  if (op == Op::max) atomic_max(target, values[i]);
}

// A thread owns one sample.
template <class T>
__global__ void count_each(NaiveBins bins, const T* samples, std::int64_t* counts, unsigned size) {
  const unsigned i = blockIdx.x * kThreads + threadIdx.x;
  if (i >= size) return;
  if (const int bin = bins(samples[i]); bin >= 0) atomic_add(counts + bin, 1);
}

// A thread owns one bin.
__global__ void widen(const int* counts, std::int64_t* wide, unsigned size) {
  const unsigned i = blockIdx.x * kThreads + threadIdx.x;
  if (i < size) wide[i] = counts[i];
}

void atomic_loop(const Dataset& data) {
  const Workload& w = data.workload();
  const std::int64_t elements = w.updates * w.width;
  visit_dataset(
      data,
      [&](const auto* values, auto* out) {
        scatter_each<<<blocks_for(elements), kThreads>>>(w.op, data.index(), values, out, elements,
                                                         w.width);
      },
      [&](const auto* samples, std::int64_t* counts) {
        count_each<<<blocks_for(elements), kThreads>>>(NaiveBins(w), samples, counts, elements);
      });
  require(STREW_GPU(GetLastError)());
}

// Gives the vendor's library its best case: 32-bit counters, and scratch allocated beforehand.
template <class T>
Contender library_histogram(const support::Device& device, const Workload& w, const T* samples,
                            std::int64_t* out) {
  using Level = std::conditional_t<std::is_integral_v<T>, int, T>;
  const support::Array<int> counts(device, w.slots);
  const auto edges = static_cast<int>(w.slots) + 1;
  const auto low = static_cast<Level>(w.range().low);
  const auto high = static_cast<Level>(w.range().high);
  const auto size = static_cast<int>(w.updates);
#ifdef __HIP__
  const char* const name = "rocPRIM";
  const auto call = [=](void* scratch, std::size_t bytes) {
    require(
        rocprim::histogram_even(scratch, bytes, samples, size, counts.data(), edges, low, high));
    return bytes;
  };
#else
  const char* const name = "CUB";
  const auto call = [=](void* scratch, std::size_t bytes) {
    require(cub::DeviceHistogram::HistogramEven(scratch, bytes, samples, counts.data(), edges, low,
                                                high, size));
    return bytes;
  };
#endif
  const std::size_t bytes = call(nullptr, 0);
  const std::shared_ptr<void> scratch = device.allocate(bytes);
  return {name, [=] { call(scratch.get(), bytes); },
          [=] { widen<<<blocks_for(w.slots), kThreads>>>(counts.data(), out, w.slots); }};
}

class GpuPeers final : public Peers {
 public:
  explicit GpuPeers(const support::Device& device) : device_(device) {}

  void read(const void* from, std::size_t bytes) const override {
    support::read_on_gpu(from, bytes);
  }

  void copy(void* to, const void* from, std::size_t bytes) const override {
    require(STREW_GPU(MemcpyAsync)(to, from, bytes, STREW_GPU(MemcpyDeviceToDevice)));
  }

  [[nodiscard]] std::vector<Contender> contenders(const Dataset& data) const override {
    std::vector<Contender> peers = {{"atomic loop", [&data] { atomic_loop(data); }}};
    visit_dataset(
        data, [](const auto* /*values*/, auto* /*out*/) {},
        [&](const auto* samples, std::int64_t* counts) {
          peers.push_back(library_histogram(device_, data.workload(), samples, counts));
        });
    return peers;
  }

 private:
  const support::Device& device_;
};

}  // namespace

std::unique_ptr<Peers> gpu_peers(const support::Device& device) {
  return std::make_unique<GpuPeers>(device);
}

}  // namespace strew::bench
