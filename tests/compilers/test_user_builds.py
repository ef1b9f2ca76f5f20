"""The atomics compile in their users' builds: NVRTC's, PyTorch's, and those with more warnings."""

import ctypes
import re
from pathlib import Path

import pytest
from conftest import ROOT

EVERY_HEADER = "".join(
    f'#include "strew/atomics/{path.name}"\n' for path in sorted((ROOT / "atomics").glob("*.h"))
)

# Templates are checked only when they are used.
EVERY_OPERATION = """
#if defined(__HIP__)
#include <hip/hip_fp16.h>
#elif defined(__CUDACC__)
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#endif
#include "strew/atomics/atomics.h"
#include "strew/tests/atomics/bodies.h"
using namespace strew;
using namespace strew::test;

// A function for each body compiles much faster than one for them all.
template <class Body>
STREW_HOST_DEVICE __attribute__((noinline)) void run_one(void* cells, Step& step) {
  Body{}(cells, step);
}
template <class... Bodies>
STREW_HOST_DEVICE void run(void* cells, Step& step) { (run_one<Bodies>(cells, step), ...); }

template <class T>
STREW_HOST_DEVICE void sum_exactly(void* cells) {
  auto* const sums = static_cast<ExactAccumulator<T>*>(cells);
  sums[0].add(T(1L));
  sums[0].atomic_add(sums[1].mean());
}

STREW_HOST_DEVICE void use(void* cells, Step& step) {
  run<Operate<bool>, Operate<signed char>, Operate<unsigned short>, Operate<int>, Operate<long>,
      Operate<double>, Operate<f8e4m3>, Operate<Two<bf16>, bf16>, Operate<Four<float>, float>,
      Operate<Token>, Operate<Complex<float, 4>, float>, Select<f16>, Select<int>,
      Convert<f8e5m2>, Scenario<MemoryScope::system>>(cells, step);
  sum_exactly<double>(cells);
  sum_exactly<f16>(cells);
  atomic_view(static_cast<float*>(cells), {2, 3})(1, 2U) += 1L;
}

#if defined(__CUDACC__) || defined(__HIP__)
extern "C" __global__ void kernel(void* cells, Step* step) {
  use(cells, *step);
  run<Operate<__half>, Operate<__half2, __half>, Operate<float2, float>>(cells, *step);
#ifndef __HIP__
  run<Operate<__nv_bfloat162, __nv_bfloat16>>(cells, *step);
#endif
  __shared__ float storage[4];
  const BlockSum<__half> sums(storage, 4);
  sums.add(0, 1);
  sums.flush(static_cast<__half*>(cells));
}
#endif
"""

WARNINGS = ["-Wall", "-Wextra", "-Wconversion", "-Wshadow", "-Werror"]
# What torch.utils.cpp_extension passes.
TORCH_NVCC = [
    "-D__CUDA_NO_HALF_OPERATORS__",
    "-D__CUDA_NO_HALF_CONVERSIONS__",
    "-D__CUDA_NO_BFLOAT16_CONVERSIONS__",
    "-D__CUDA_NO_HALF2_OPERATORS__",
    "--expt-relaxed-constexpr",
]
TORCH_HIPCC = ["-D__HIP_NO_HALF_OPERATORS__=1", "-D__HIP_NO_HALF_CONVERSIONS__=1"]
BUILDS = {
    "g++": [*WARNINGS, "-fsyntax-only"],
    "clang++": [*WARNINGS, "-fsyntax-only"],
    "nvcc": [
        *TORCH_NVCC,
        "-Werror=all-warnings",
        "-Xcompiler=" + ",".join(WARNINGS),
        "-x=cu",
        "-c",
    ],
    "hipcc": [*TORCH_HIPCC, *WARNINGS, "-xhip", "--offload-arch=gfx942", "-fsyntax-only"],
}


@pytest.mark.parametrize("compiler", BUILDS)
def test_no_warning_of_conversion_or_shadowing(workshop, compiler):
    source = ("warnings.cc", EVERY_HEADER + EVERY_OPERATION)
    workshop.output(compiler, "-std=c++17", *BUILDS[compiler], source=source)


@pytest.fixture(scope="module")
def nvrtc(workshop):
    """A function that compiles a program, as CuPy does, and returns NVRTC's status and log."""
    steps = workshop.run("nvcc", "--dryrun", "-E", "-x", "cu", "/dev/null").stderr
    toolkit = Path(re.search(r"^#\$ TOP=(.*)", steps, re.MULTILINE)[1])
    paths = sorted(toolkit.glob("lib*/libnvrtc.so*"))
    if not paths:
        pytest.skip("NVRTC is not installed")
    library = ctypes.CDLL(str(paths[0]))
    folders = [workshop.folder, toolkit / "include", toolkit / "include/cccl"]

    def compile_program(text, arch):
        flags = ["-std=c++17", f"-arch={arch}", "-ftz=true", *(f"-I{path}" for path in folders)]
        options = (ctypes.c_char_p * len(flags))(*(flag.encode() for flag in flags))
        program, size = ctypes.c_void_p(), ctypes.c_size_t()
        library.nvrtcCreateProgram(ctypes.byref(program), text.encode(), b"user.cu", 0, None, None)
        status = library.nvrtcCompileProgram(program, len(options), options)
        library.nvrtcGetProgramLogSize(program, ctypes.byref(size))
        log = ctypes.create_string_buffer(size.value)
        library.nvrtcGetProgramLog(program, log)
        library.nvrtcDestroyProgram(ctypes.byref(program))
        return status, log.value.decode()

    return compile_program


@pytest.mark.parametrize("arch", ["compute_75", "sm_90"])
def test_nvrtc_compiles_every_operation(nvrtc, arch):
    assert nvrtc(EVERY_OPERATION, arch) == (0, "")


def test_nvrtc_program_may_declare_parts_of_std(nvrtc):
    program = """
    #include <cuda/std/limits>
    namespace std { using cuda::std::numeric_limits; }
    #include "strew/atomics/atomics.h"
    namespace std { template <class T> struct is_enum { static constexpr bool value = false; }; }
    using namespace strew;
    __global__ void kernel(float* x) { atomic_max(x, std::is_enum<int>::value); }"""
    assert nvrtc(program, "sm_90") == (0, "")
