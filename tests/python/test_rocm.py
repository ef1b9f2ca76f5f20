"""Python on ROCm, as far as it can be tested with no AMD GPU."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scripts import ROOT

import strew
from strew import _native

FAKE_MODULE = ROOT / "build/tested/fake_rocm/_native.abi3.so"


@pytest.mark.skipif(not FAKE_MODULE.exists(), reason="./dev test builds the fake module for ROCm")
def test_each_library_reaches_a_fake_build_for_rocm(tmp_path):
    shutil.copytree(Path(strew.__file__).parent, tmp_path / "strew")
    (tmp_path / "strew" / FAKE_MODULE.name).unlink()
    shutil.copy(FAKE_MODULE, tmp_path / "strew")
    variables = os.environ | {
        "PYTHONPATH": str(tmp_path),
        "JAX_PLATFORMS": "cpu",
        "PYTEST_ADDOPTS": "",
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    }
    checks = Path(__file__).with_name("fake_rocm") / "checks.py"
    command = [sys.executable, "-m", "pytest", "--noconftest", "-p", "no:cacheprovider", checks]
    done = subprocess.run(command, env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.skipif(_native.gpu_refusal(True) is None, reason="this build is for ROCm")
def test_another_build_says_how_to_get_one_for_rocm(monkeypatch):
    torch = pytest.importorskip("torch")
    from strew.torch._eager import why_not_on_gpu

    monkeypatch.setattr(torch.version, "hip", "6.4.43482")
    built_for = "the CPU alone" if _native.gpu_refusal(False) else "NVIDIA's GPUs"
    assert why_not_on_gpu() == (
        f"this build of Strew is for {built_for}, so to use an AMD GPU, install it from source "
        "with STREW_GPU_VENDOR=hip"
    )


def test_jax_lowers_an_op_and_its_gradient_for_rocm():
    jax = pytest.importorskip("jax")
    gradient = jax.jit(jax.grad(lambda x, i: (strew.scatter_add(x, i, 0, 2) ** 2).sum()))
    traced = gradient.trace(np.ones(3), np.array([1, 0, 1]))
    program = traced.lower(lowering_platforms=("rocm",)).as_text()
    assert re.findall(r'custom_call @strew\(.*name = "(\w+)"', program) == ["scatter", "gather"]
