"""A Bazel project that has Strew as an external repository, by WORKSPACE and as a module."""

import os
import shutil
from pathlib import Path

import pytest
from projects import HAS_GPU, HAS_NVCC, HERE, ROOT, copy_sources, run

PREFIX = Path(os.environ["STREW_PREFIX"])
# What Bazel's own tools depend on, and would download.
BUILT_IN = "apple_support buildozer protobuf rules_java rules_license rules_proto rules_python zlib"
EXTRAS = {
    "platforms": 'use_repo(use_extension("//host:extension.bzl", "host_platform"), "host_platform")'
}


def offline_modules(folder):
    """Flags that replace the registry's modules with those of Strew's own build, or with none."""
    external = Path(run(ROOT / "dev", "bazel", "info", "output_base"), "external")
    for name in ("platforms", "rules_cc"):
        shutil.copytree(external / name, folder / name)
    for name in ("platforms", "rules_cc", *BUILT_IN.split()):
        (folder / name).mkdir(exist_ok=True)
        (folder / name / "MODULE.bazel").write_text(
            f'module(name = "{name}")\n{EXTRAS.get(name, "")}'
        )
        yield f"--override_module={name}={folder / name}"
    yield f"--registry=file://{folder}"


@pytest.fixture(scope="module", params=["WORKSPACE", "MODULE.bazel"])
def bazel(request, tmp_path_factory):
    folder, state = tmp_path_factory.mktemp("project"), tmp_path_factory.mktemp("bazel")
    copy_sources(folder)
    for name in ("BUILD", request.param):
        text = (HERE / f"bazel/{name}.in").read_text()
        (folder / name).write_text(text.replace("@STREW@", str(ROOT)))
    flags = ["--noenable_bzlmod"]
    if request.param == "MODULE.bazel":
        flags = ["--noenable_workspace", *offline_modules(state)]
    flags += ["--incompatible_strict_action_env", f"--disk_cache={PREFIX}/share/objects"]
    flags += ["--sandbox_add_mount_pair=/tmp"]  # The sandbox would hide a checkout that is there.

    def call(*arguments):
        # conda's Bazel finds its libraries only from that root.
        places = f"--output_user_root={PREFIX}/share/bazel", f"--output_base={state}/output"
        command = PREFIX / "bin/bazel-real", *places, *arguments
        return run(*command, cwd=folder, JAVA_HOME=PREFIX / "lib/jvm")

    yield lambda command, *arguments: call(command, *flags, *arguments)
    call("shutdown")


def test_the_ops(bazel):
    # One Highway target and no GPU are a fraction of the build.
    flags = "--@strew//third_party/gpu:vendor=none", "--define=strew_highway=one_target"
    assert bazel("run", *flags, "//:program") == "20 101"


@pytest.mark.skipif(not HAS_NVCC, reason="nvcc is not on PATH")
def test_a_cuda_kernel(bazel):
    output = bazel("run", "--@strew//third_party/cuda:archs=compute_80", "//:kernel")
    assert output == ("255" if HAS_GPU else "no GPU")


def test_a_hip_kernel(bazel):
    output = bazel("run", "--@strew//third_party/gpu:vendor=hip", "//:kernel")
    assert output == ("255" if Path("/dev/kfd").exists() else "no GPU")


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
