"""The ops in a Bazel project, and how Strew finds its compilers and installed libraries."""

import os
import shutil

import pytest
from projects import HAS_GPU, HAS_NVCC

NO_GPU = "--@strew//third_party/gpu:vendor=none"


def test_the_ops(bazel):
    # One Highway target, unoptimised, is a fraction of the build.
    flags = NO_GPU, "--per_file_copt=.*@-O0,-DHWY_COMPILE_ONLY_STATIC"
    assert bazel("run", *flags, "//:program") == "20 101"
    assert bazel("run", *flags, "//:readme").split() == ["1", "10", "20", "101", "202"]


@pytest.mark.skipif(not HAS_NVCC, reason="nvcc is not on PATH")
def test_the_cuda_back_end_compiles_without_ndebug(bazel):
    flags = "--@strew//third_party/cuda:archs=compute_80", "-c", "dbg"
    bazel("build", *flags, "@strew//kernels/gpu:present_objects")
    assert list(bazel.folder.glob("bazel-bin/external/strew*/kernels/gpu/_objs/**/backend.cu.o"))


@pytest.mark.parametrize(
    ("header", "text", "message"),
    [
        (
            "dlpack/dlpack.h",
            "#define DLPACK_VERSION 60",
            r"Strew needs dlpack 1\.3 or later, but the one under .* is older\.",
        ),
        (
            "eigen3/Eigen/src/Core/util/Macros.h",
            "#define EIGEN_WORLD_VERSION 3\n#define EIGEN_MAJOR_VERSION 3",
            r"Strew needs eigen 3\.4 or later, but the one under .* is 3\.3\.",
        ),
        (
            "hwy/highway.h",
            "#define HWY_MAJOR 1\n#define HWY_MINOR 0",
            r"Strew needs highway 1\.4 or later, but the one under .* is 1\.0\.",
        ),
    ],
    ids=["dlpack", "eigen", "highway"],
)
def test_an_installed_library_that_is_too_old(bazel, tmp_path, header, text, message):
    path = tmp_path / "include" / header
    path.parent.mkdir(parents=True)
    path.write_text(text)
    flags = NO_GPU, "--nobuild", "--keep_going", f"--repo_env=STREW_PREFIX={tmp_path}"
    with pytest.raises(AssertionError, match=message):
        bazel("build", *flags, "@strew//ops:c_api")


def with_wrappers(folder, names, script):
    """Flags that put scripts of those names first on PATH, with no toolkit beside them."""
    (folder / "bin").mkdir()
    for name in names:
        (folder / "bin" / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / "bin" / name).chmod(0o755)
    homes = [f"--repo_env={name}=" for name in ("CUDA_HOME", "ROCM_PATH", "CMPLR_ROOT")]
    return [f"--repo_env=PATH={folder}/bin:{os.environ['PATH']}", *homes]


def test_wrappers_with_no_toolkit_leave_the_other_targets_alone(bazel, tmp_path):
    flags = ["--nobuild", *with_wrappers(tmp_path, ["nvcc", "hipcc", "icpx"], "exit 1")]
    bazel("build", *flags, "//:program")
    with pytest.raises(AssertionError, match=r"hipcc has no libamdhip64\.so in its toolkit"):
        bazel("build", *flags, "--@strew//third_party/gpu:vendor=hip", "//:kernel")
    with pytest.raises(AssertionError, match=r"icpx has no libsycl\.so in its toolkit"):
        bazel("build", *flags, "--@strew//third_party/sycl:enabled", "//:program")


@pytest.mark.skipif(not HAS_NVCC, reason="nvcc is not on PATH")
def test_a_wrapper_leads_to_its_toolkit(bazel, tmp_path):
    flags = with_wrappers(tmp_path, ["nvcc"], f'exec {shutil.which("nvcc")} "$@"')
    output = bazel("run", *flags, "--@strew//third_party/cuda:archs=compute_80", "//:kernel")
    assert output == ("255" if HAS_GPU else "no GPU")


def test_an_old_nvcc_leaves_a_project_on_the_cpu(bazel, tmp_path):
    flags = with_wrappers(tmp_path, ["nvcc"], "echo Cuda compilation tools, release 11.8, V11.8.89")
    with pytest.raises(AssertionError, match=r"is of CUDA 11\.8, and Strew needs 12\.1 or later"):
        bazel("build", *flags, "//:kernel")
    actions = bazel("aquery", *flags, "--output=summary", "deps(//:program)")
    assert "CppCompile" in actions
    assert "CudaCompile" not in actions
