// Splats weighted points onto a line of pixels, with the same bits on the GPU as on the CPU. It
// compiles as CUDA and as HIP.
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <stdexcept>
#include <string>
#include <vector>

#include "strew/atomics/atomics.h"
#include "strew/atomics/transform_scatter.h"
#include "strew/bench/reproducible/platforms.h"

namespace {

constexpr int kPoints = 1 << 20;
constexpr int kPixels = 1000;
constexpr int kThreads = 256;

template <class T>
using GpuBuffer = strew::support::Buffer<strew::support::OnGpu, T>;

// A thread owns one point. `image` is a float* or a ReproducibleView<float>.
template <class Image>
__global__ void splat(const float* positions, const float* weights, Image image) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  const int left = static_cast<int>(positions[i]);
  const float share = positions[i] - static_cast<float>(left);
  atomicAdd(&image[left], weights[i] * (1 - share));
  atomicAdd(&image[left + 1], weights[i] * share);
}

void splat_with_kernel(const float* positions, const float* weights, float* image) {
  const GpuBuffer<strew::ReproducibleAccumulator> accumulators(kPixels);
  const GpuBuffer<float> bound(1);
  const GpuBuffer<strew::ScatterReport> report(1);

  const strew::GpuStream device;
  const strew::ReproducibleView<float> sums(accumulators.data(), bound.data());
  strew::find_bound(device, weights, kPoints, bound.data());
  strew::clear_sums(device, sums, kPixels);
  splat<<<kPoints / kThreads, kThreads>>>(positions, weights, sums);
  strew::round_sums(device, sums, kPixels, image, report.data());

  const strew::ScatterReport result = report.to_host()[0];
  if (!result.ok()) throw std::runtime_error(result.message());
}

struct Splat {
  template <class Emit>
  STREW_HOST_DEVICE void operator()(std::int64_t i, Emit& emit) const {
    const int left = static_cast<int>(positions[i]);
    const float share = positions[i] - static_cast<float>(left);
    emit(left, weights[i] * (1 - share));
    emit(left + 1, weights[i] * share);
  }

  const float* positions;
  const float* weights;
};

void splat_with_op(const float* positions, const float* weights, float* image) {
  std::vector<strew::ReproducibleAccumulator> scratch(kPixels);
  strew::ScatterReport report;
  strew::transform_scatter(strew::CpuThreads(), kPoints, Splat{positions, weights}, image, kPixels,
                           strew::ReproducibleSum{scratch.data()}, &report);
  if (!report.ok()) throw std::runtime_error(report.message());
}

}  // namespace

int main() try {
  std::vector<float> positions(kPoints);
  std::vector<float> weights(kPoints);
  for (int i = 0; i < kPoints; ++i) {
    positions[i] = static_cast<float>(std::fmod(i * 0.618, kPixels - 1.5));
    weights[i] = static_cast<float>(std::sin(i) * std::pow(10, -(i % 7)));
  }
  std::vector<float> on_cpu(kPixels);
  splat_with_op(positions.data(), weights.data(), on_cpu.data());
  std::printf("pixel 1 on the CPU: %a\n", on_cpu[1]);

  if (const std::string why = strew::support::why_no_gpu(); !why.empty()) {
    std::printf("The rest of this example needs a GPU: %s\n", why.c_str());
    return 77;
  }
  const GpuBuffer<float> image(kPixels);
  const GpuBuffer<float> device_positions(positions);
  const GpuBuffer<float> device_weights(weights);
  splat_with_kernel(device_positions.data(), device_weights.data(), image.data());
  const std::vector<float> on_gpu = image.to_host();
  std::printf("pixel 1 on the GPU: %a\n", on_gpu[1]);
  return on_gpu == on_cpu ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
