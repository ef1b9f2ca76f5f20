"""A PyTorch C++ extension whose sums are reproducible, built from the installed wheel alone.

It needs PyTorch 2.8, whose `load_inline` can leave out the headers that are slow to compile.
"""

import torch
from torch.utils.cpp_extension import load_inline

import strew

SOURCE = """
#include <ATen/ATen.h>
#include <ATen/Parallel.h>
#include <torch/library.h>
#ifdef __CUDACC__
#include <c10/cuda/CUDAStream.h>
#endif

#include "strew/atomics/torch.h"
#include "strew/atomics/transform_scatter.h"

// Shares each weight between the two pixels around its position.
template <class T>
struct Splat {
  template <class Emit>
  STREW_HOST_DEVICE void operator()(int64_t i, Emit& emit) const {
    const float left = floorf(positions[i]), weight = weights[i];
    emit(static_cast<int64_t>(left), weight * (left + 1 - positions[i]));
    emit(static_cast<int64_t>(left) + 1, weight * (positions[i] - left));
  }

  const float* positions;
  const T* weights;
};

template <class T>
void splat(const at::Tensor& image, const at::Tensor& positions, const at::Tensor& weights) {
#ifdef __CUDACC__
  const strew::GpuStream device(c10::cuda::getCurrentCUDAStream());
#else
  const strew::CpuThreads device(at::get_num_threads());
#endif
  const auto scratch = at::empty({image.numel(), 2}, image.options().dtype(at::kLong));
  const auto report = at::empty({sizeof(strew::ScatterReport)}, image.options().dtype(at::kByte));
  strew::transform_scatter(
      device, weights.numel(), Splat<T>{positions.data_ptr<float>(), weights.data_ptr<T>()},
      image.data_ptr<T>(), image.numel(),
      strew::ReproducibleSum{static_cast<strew::ReproducibleAccumulator*>(scratch.data_ptr())},
      static_cast<strew::ScatterReport*>(report.data_ptr()));
  const auto copy = report.cpu();
  const auto& outcome = *static_cast<const strew::ScatterReport*>(copy.data_ptr());
  TORCH_CHECK(outcome.ok(), outcome.message());
}

TORCH_LIBRARY(example, library) {
  library.def("splat(Tensor(a!) image, Tensor positions, Tensor weights) -> ()", splat<c10::Half>);
}
"""


def main() -> None:
    on_gpu = torch.cuda.is_available()
    load_inline(
        "strew_example",
        cpp_sources="" if on_gpu else SOURCE,
        cuda_sources=SOURCE if on_gpu else None,
        extra_include_paths=[strew.get_include()],
        is_python_module=False,
        no_implicit_headers=True,
    )
    torch.manual_seed(0)
    device = "cuda" if on_gpu else "cpu"
    positions = 63 * torch.rand(1_000_000, device=device)
    weights = torch.randn(len(positions), device=device).half()

    def splat(order: torch.Tensor) -> torch.Tensor:
        image = weights.new_empty(65)
        torch.ops.example.splat(image, positions[order], weights[order])
        return image

    first, second = (splat(torch.randperm(len(positions), device=device)) for _ in range(2))
    left, share = positions.long(), positions.frac().double()
    expected = torch.zeros(65, dtype=torch.float64, device=device)
    expected.index_add_(0, left, weights * (1 - share)).index_add_(0, left + 1, weights * share)
    print("pixels that differ between two orders:", int((first != second).sum()))
    print(
        "error, over the largest pixel:",
        float((first - expected).norm(torch.inf) / expected.norm(torch.inf)),
    )


if __name__ == "__main__":
    main()
