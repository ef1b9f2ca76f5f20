"""CMake, and a C compiler alone, on the unpacked archive."""

import shutil

import pytest
from projects import ARCHIVE, HAS_GPU, HAS_NVCC, HERE, ROOT, copy_sources, run


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    run("tar", "-xzf", ARCHIVE, "--strip-components=1", cwd=folder)
    return folder


@pytest.fixture(scope="module")
def built(prefix, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cmake")
    copy_sources(folder)
    shutil.copy(HERE / "cmake/CMakeLists.txt", folder)
    flags = f"-DCMAKE_PREFIX_PATH={prefix}", "-DCMAKE_CUDA_ARCHITECTURES=80"
    run("cmake", "-B", "build", *flags, cwd=folder, CC="gcc", CXX="g++")
    run("cmake", "--build", "build", "--parallel", cwd=folder)
    return folder / "build"


def test_cmake_links_the_ops(built):
    assert run(built / "program") == "20 101"
    assert run(built / "c_program") == "10 3"


@pytest.mark.skipif(not HAS_NVCC, reason="nvcc is not on PATH")
def test_cmake_compiles_a_kernel(built):
    assert run(built / "kernel") == ("255" if HAS_GPU else "no GPU")


def test_plain_c(prefix, tmp_path):
    flags = f"-I{prefix}/include", f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib", "-lstrew"
    run("gcc", "-std=c11", ROOT / "examples/c_api/main.c", *flags, "-o", tmp_path / "main")
    assert run(tmp_path / "main") == "10 3"
