// One step of k-means in one dimension, as a kernel that compiles as CUDA and as HIP.
#include <cstdio>
#include <exception>
#include <string>
#include <vector>

#include "strew/atomics/atomics.h"
#include "strew/bench/support/gpu_runtime.h"

namespace {

constexpr int kClusters = 4;

struct Totals {
  float sums[kClusters];
  int sizes[kClusters];
  float worst_distance;
};

// A thread owns the points that are a whole grid apart. A block keeps its sums in shared memory.
__global__ void assign_points(const float* points, unsigned count, Totals* totals) {
  __shared__ float storage[kClusters];
  const strew::BlockSum<float> sums(storage, kClusters);
  for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
    const int cluster = static_cast<int>(points[i]);  // The centres are 0.5, 1.5, 2.5 and 3.5.
    sums.add(cluster, points[i]);
    strew::warp_atomic_add(&totals->sizes[cluster], 1);
    strew::atomic_max(&totals->worst_distance, fabsf(points[i] - (cluster + 0.5F)));
  }
  sums.flush(totals->sums);
}

Totals run_on_gpu(const std::vector<float>& points) {
  using namespace strew::support;
  Totals totals{};
  const auto device_points = allocate_on_gpu(points.size() * sizeof(float));
  const auto device_totals = allocate_on_gpu(sizeof totals);
  copy_with_gpu(device_points.get(), points.data(), points.size() * sizeof(float));
  copy_with_gpu(device_totals.get(), &totals, sizeof totals);
  assign_points<<<64, 256>>>(static_cast<const float*>(device_points.get()), points.size(),
                             static_cast<Totals*>(device_totals.get()));
  require(STREW_GPU(GetLastError)());
  copy_with_gpu(&totals, device_totals.get(), sizeof totals);
  return totals;
}

}  // namespace

int main() try {
  if (const std::string why = strew::support::why_no_gpu(); !why.empty()) {
    std::printf("This example needs a GPU: %s\n", why.c_str());
    return 77;
  }
  std::vector<float> points(1 << 20);
  for (std::size_t i = 0; i < points.size(); ++i) points[i] = static_cast<float>(i % 16) / 4;
  const Totals totals = run_on_gpu(points);
  for (int k = 0; k < kClusters; ++k) {
    std::printf("cluster %d: %d points, centre %g\n", k, totals.sizes[k],
                totals.sums[k] / totals.sizes[k]);
  }
  std::printf("worst distance %g\n", totals.worst_distance);
  return totals.sums[3] == 3.375F * (1 << 18) && totals.sizes[3] == 1 << 18 ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
