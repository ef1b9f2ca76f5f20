"""The atomics take the real types of PyTorch and libcu++. Kernels are compiled, but not run."""

import os
from pathlib import Path

import pytest
from test_user_builds import TORCH_NVCC

TORCH = """
#include "strew/atomics/torch.h"

#include <ATen/core/TensorAccessor.h>
#include <c10/core/ScalarType.h>

#include <cassert>

#include "strew/atomics/atomics.h"

// PyTorch's own conversions are the reference for each format.
template <class T>
void check_scalar() {
  T x(1.0F);
  strew::atomic_add(&x, T(2.0F));
  strew::warp_atomic_max(&x, 2);
  assert(static_cast<float>(strew::atomic_mul_fetch(&x, 2)) == 6 && x.x == T(6.0F).x);
}

template <class T>
void check_complex() {
  c10::complex<T> z(T(1), T(2));
  strew::atomic_add(&z, c10::complex<float>(10, 20));
  strew::atomic_sub(&z, 4);
  assert(z.real() == 7 && z.imag() == 22);
}

#ifdef __CUDACC__
template <class T, int Rank>
using Packed = at::PackedTensorAccessor32<T, Rank, at::RestrictPtrTraits>;

template <class T>
__global__ void kernel(const Packed<T, 3> cube, Packed<T, 1> line, T value) {
  strew::atomic_view(cube)[blockIdx.x][1][2] += value;
  strew::atomic_view(cube)(0, 1, 2) -= value;
  strew::warp_atomic_add(strew::atomic_view(line)[threadIdx.x].address(), value);
}
const void* kernels[] = {
    (void*)kernel<c10::Half>, (void*)kernel<c10::BFloat16>, (void*)kernel<c10::Float8_e4m3fn>,
    (void*)kernel<c10::complex<c10::Half>>, (void*)kernel<c10::complex<float>>,
    (void*)kernel<c10::complex<double>>};
#endif

int main() {
  check_scalar<c10::Half>();
  check_scalar<c10::BFloat16>();
  check_scalar<c10::Float8_e4m3fn>();
  check_scalar<c10::Float8_e5m2>();
  check_scalar<c10::Float8_e4m3fnuz>();
  check_scalar<c10::Float8_e5m2fnuz>();
  check_complex<c10::Half>();
  check_complex<float>();
  check_complex<double>();

  c10::Half cells[24] = {};
  const int64_t sizes[] = {2, 3, 4};
  const int64_t strides[] = {1, 2, 6};
  const at::TensorAccessor<c10::Half, 3> accessor(cells, sizes, strides);
  strew::atomic_view(accessor)[1][2][0] += 1;
  strew::atomic_view(accessor)(1, 2, 0) += 2;
  assert(cells[5] == 3);
}
"""

LIBCUDACXX = """
#include <thrust/complex.h>

#include <cassert>
#include <cuda/std/complex>
#include <cuda/std/mdspan>

#include "strew/atomics/atomics.h"

using Matrix = cuda::std::mdspan<thrust::complex<float>, cuda::std::dextents<int, 2>,
                                 cuda::std::layout_left>;
using View = decltype(strew::atomic_view(Matrix()));

__host__ __device__ void add(View view) { view(1, 2) += cuda::std::complex<double>(3, 4); }
__global__ void kernel(View view) { add(view); }

int main() {
  thrust::complex<float> cells[6] = {};
  Matrix matrix(cells, 2, 3);
  const View view = strew::atomic_view(matrix);
  matrix = Matrix();
  add(view);
  assert(cells[5] == thrust::complex<float>(3, 4));
}
"""

NVCC = ["nvcc", "-arch=sm_90", "-x=cu", "-Werror=all-warnings"]


@pytest.mark.parametrize("compiler", [["g++"], [*NVCC, *TORCH_NVCC]], ids=["g++", "nvcc"])
def test_pytorchs_scalars_and_accessors(workshop, compiler):
    include = Path(os.environ["STREW_PREFIX"]).parent / "python/include"
    assert (include / "c10").is_dir(), "PyTorch is missing: use ./dev test-with compilers"
    flags = ["-std=c++20", "-isystem", str(include), "-o", "torch"]
    workshop.output(*compiler, *flags, source=("torch.cc", TORCH))
    workshop.output(str(workshop.folder / "torch"))


def test_libcudacxxs_mdspan_and_complex_numbers(workshop):
    workshop.output(*NVCC, "-std=c++17", "-o", "mdspan", source=("mdspan.cc", LIBCUDACXX))
    workshop.output(str(workshop.folder / "mdspan"))
