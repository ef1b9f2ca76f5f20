"""CMake projects that take the atomics from Strew's source, under a folder of another name."""

import shutil

import pytest
from projects import HAS_GPU, HAS_NVCC, HERE, ROOT, SDIST, copy_sources, run


@pytest.fixture(scope="module", params=["FetchContent", "add_subdirectory"])
def built(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cmake") / "a project"
    folder.mkdir()
    copy_sources(folder)
    shutil.copy(HERE / "cmake_source/CMakeLists.txt", folder)
    flags = ["-DCMAKE_CUDA_ARCHITECTURES=80"]
    if request.param == "FetchContent":
        flags.append(f"-DSTREW_URL={SDIST}")
    else:
        (folder / "vendored").symlink_to(ROOT)
    run("cmake", "-B", "build", "-Werror=dev", *flags, cwd=folder, CXX="g++")
    run("cmake", "--build", "build", "--parallel", cwd=folder)
    return folder / "build"


def test_a_program(built):
    assert run(built / "only_atomics") == "3.5"


@pytest.mark.skipif(not HAS_NVCC, reason="nvcc is not on PATH")
def test_a_kernel(built):
    assert run(built / "kernel") == ("255" if HAS_GPU else "no GPU")
