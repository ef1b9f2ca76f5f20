#include "strew/python/native/grid_sample/call.h"

#include <cstddef>

#include "strew/atomics/cpu_threads.h"
#include "strew/python/native/grid_sample/backward.h"

namespace strew::grid_sample {
namespace {

#ifdef STREW_HAS_GPU
constexpr bool kHasGpu = true;
#else
constexpr bool kHasGpu = false;
#endif

template <class T>
T* data_of(const DLTensor* tensor) {
  if (tensor == nullptr) return nullptr;
  return reinterpret_cast<T*>(static_cast<std::byte*>(tensor->data) + tensor->byte_offset);
}

template <class T>
Problem<T> read_problem(const DLTensor& of_grid, python::Arguments& in) {
  Problem<T> problem{};
  problem.of_grid = data_of<T>(&of_grid);
  problem.of_input = data_of<T>(in.tensor());
  problem.sums = data_of<ReproducibleAccumulator>(in.tensor());
  problem.bound = data_of<T>(in.tensor());
  problem.gradient = data_of<T>(in.tensor());
  const DLTensor& input = *in.tensor();
  problem.input = data_of<T>(&input);
  problem.grid = data_of<T>(in.tensor());

  problem.interpolation = static_cast<Interpolation>(in.int32("interpolation"));
  const auto padding = static_cast<Padding>(in.int32("padding"));
  const bool align_corners = in.integer("align_corners") != 0;
  problem.images = input.shape[0];
  problem.channels = input.shape[1];
  problem.rank = input.ndim - 2;
  problem.points = problem.pixels = 1;
  for (int a = 0; a < problem.rank; ++a) {
    problem.axes[a] = {static_cast<int>(input.shape[input.ndim - 1 - a]), padding, align_corners};
    problem.pixels *= problem.axes[a].size;
    problem.points *= of_grid.shape[1 + a];
  }
  return problem;
}

}  // namespace

bool run_backward(python::Arguments& in, [[maybe_unused]] void* stream, int threads) {
  const DLTensor& of_grid = *in.tensor();
  const bool is_on_cpu = of_grid.device.device_type == kDLCPU;
  const auto run = [&](const auto& problem) {
    if (is_on_cpu) return backward(CpuThreads(threads), problem);
    if constexpr (kHasGpu) backward_on_gpu(stream, problem);
  };
  if (of_grid.dtype.bits == 64) {
    run(read_problem<double>(of_grid, in));
  } else {
    run(read_problem<float>(of_grid, in));
  }
  return is_on_cpu || kHasGpu;
}

}  // namespace strew::grid_sample
