"""gpu_library takes the attributes, the flags and the toolchain that cc_library takes."""

import re
from pathlib import Path

import pytest
from projects import HAS_GPU, HAS_NVCC, run

needs_nvcc = pytest.mark.skipif(not HAS_NVCC, reason="nvcc is not on PATH")
CUDA = ("--@strew//third_party/cuda:archs=compute_80",)
HIP = "--@strew//third_party/gpu:vendor=hip", "--@strew//third_party/rocm:archs=gfx942"
vendors = pytest.mark.parametrize(
    "vendor", [pytest.param(CUDA, marks=needs_nvcc), HIP], ids=["cuda", "hip"]
)


def settings(bazel, *flags):
    """The macros of a C++ source, and those of a device source."""
    return bazel("run", *flags, "//settings:print").splitlines()


@needs_nvcc
def test_by_default_a_kernel_has_ptx_for_later_cards(bazel):
    assert bazel("run", "//:kernel") == ("255" if HAS_GPU else "no GPU")
    listed = run("cuobjdump", "--list-elf", "--list-ptx", bazel.folder / "bazel-bin/kernel")
    assert set(re.findall(r"sm_\d+\.\w+", listed)) == {"sm_80.cubin", "sm_90.cubin", "sm_90.ptx"}


def test_a_hip_kernel(bazel):
    assert bazel("run", *HIP, "//:kernel") == ("255" if Path("/dev/kfd").exists() else "no GPU")


@vendors
def test_attributes_and_flags_reach_the_device_source(bazel, vendor):
    flags = "-c", "opt", r'--copt=-DOPTION="a b,\n"', "--cxxopt=-D_GLIBCXX_USE_CXX11_ABI=0"
    flags += "--cxxopt=-std=gnu++23", "--features=external_include_paths"
    # These suit GCC, and not nvcc's generated code or HIP's clang.
    flags += "--copt=-Wpedantic", "--copt=-Werror", "--copt=-fno-var-tracking-assignments"
    host, device = settings(bazel, *vendor, *flags)
    assert host.startswith(r'1,2 LOCAL "a b,\n" TOOLCHAIN 1 0 ')
    assert device == r'1,2 "a b" "a b,\n" TOOLCHAIN 1 0 202002L opt included'


@vendors
def test_a_debug_build(bazel, vendor):
    _, device = settings(bazel, *vendor, "-c", "dbg")
    assert device == '1,2 "a b" OPTION TOOLCHAIN NDEBUG 1 201703L dbg included'
    lines = run("readelf", "--debug-dump=decodedline", bazel.folder / "bazel-bin/settings/print")
    assert re.search(r"settings\.cu +5 ", lines)


@vendors
def test_a_hermetic_toolchain(bazel, vendor):
    _, device = settings(bazel, *vendor, "--extra_toolchains=//toolchain")
    assert device == '1,2 "a b" OPTION own NDEBUG 1 201703L fastbuild included'


def test_a_wildcard_leaves_out_every_part_of_a_manual_library(bazel):
    bazel("build", *HIP, "-c", "dbg", "//settings:all")
    with pytest.raises(AssertionError, match=r"missing input file '//settings:missing\.cu'"):
        bazel("build", *HIP, "-c", "dbg", "//settings:left_out")
