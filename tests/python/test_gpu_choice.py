"""Which GPUs pip and ./dev build for, on machines that are made of stand-in programs."""

import os
import subprocess

import pytest
from scripts import ROOT, needs_checkout, stand_in

pytestmark = needs_checkout

OLD_CODES = "sm_70 sm_75 sm_80 sm_86 sm_89 sm_90"
PROGRAMS = {
    "nvcc": ("cuda/bin/nvcc", f"printf '%s\\n' {OLD_CODES} sm_100 sm_120"),
    "nvcc12.1": ("cuda/bin/nvcc", f"printf '%s\\n' {OLD_CODES}"),
    "hipcc": ("rocm/bin/hipcc", ""),
    "A10s": ("bin/nvidia-smi", "printf '8.6\\n8.6\\n'"),
    "RTX5090": ("bin/nvidia-smi", "echo 12.0"),
    "MI300s": ("rocm/bin/rocm_agent_enumerator", "printf '%s\\n' gfx000 gfx942 gfx942"),
    "Radeons": ("rocm/bin/rocm_agent_enumerator", "printf '%s\\n' gfx1201 gfx12-generic gfx1100"),
}
CPU = "--config=cpu"
CUDA = "--//third_party/cuda:archs="
HIP = "--config=hip --no//third_party/bazel:warnings_are_errors"
HIP_FOR = f"{HIP} --//third_party/rocm:archs="
# What each command builds for where no card decides.
PIP, TEST, BENCH = "compiler", "cuda", "none"


def choose(folder, machine, command):
    """`machine` has the names of programs, and assignments to variables."""
    stand_in(folder / "bin/nvidia-smi", "echo 'NVIDIA-SMI has failed.' && exit 9")
    stand_in(folder / "rocm/bin/rocm_agent_enumerator", "echo gfx000")
    variables = {"PATH": f"{folder}/bin:{os.environ['PATH']}"}
    variables |= {"CUDA_HOME": f"{folder}/cuda", "ROCM_PATH": f"{folder}/rocm"}
    for word in machine.split():
        if word in PROGRAMS:
            stand_in(folder / PROGRAMS[word][0], PROGRAMS[word][1])
        else:
            variables.update([word.split("=")])
    script = f"""set -euo pipefail
        source third_party/conda/install.sh && source third_party/gpu/choose.sh
        choose_gpu {command}
        echo "${{GPU_FLAGS[@]}}" """
    return subprocess.run(
        ["bash", "-c", script], cwd=ROOT, env=variables, capture_output=True, text=True
    )


@pytest.mark.parametrize(
    ("machine", "command", "flags"),
    [
        ("hipcc MI300s", PIP, HIP_FOR + "gfx942"),
        ("hipcc MI300s", TEST, HIP_FOR + "gfx942"),
        ("hipcc Radeons", BENCH, HIP_FOR + "gfx1100,gfx1201"),
        ("hipcc nvcc MI300s", PIP, HIP_FOR + "gfx942"),
        ("hipcc A10s MI300s", PIP, HIP_FOR + "gfx942"),
        ("hipcc nvcc A10s MI300s", PIP, CUDA + "sm_86"),
        ("hipcc", PIP, HIP),
        ("hipcc nvcc", PIP, CUDA + "sm_75,sm_80,sm_90,sm_100,sm_120,compute_90"),
        ("hipcc nvcc", TEST, CUDA + "sm_90"),
        ("hipcc nvcc", BENCH, CPU),
        ("MI300s", BENCH, CPU),
        ("nvcc12.1", PIP, CUDA + "sm_75,sm_80,sm_90,compute_90"),
        ("nvcc RTX5090", PIP, CUDA + "sm_120"),
        ("nvcc12.1 RTX5090", PIP, CUDA + "compute_90"),
        ("hipcc nvcc A10s MI300s STREW_GPU_VENDOR=hip", PIP, HIP_FOR + "gfx942"),
        ("hipcc nvcc MI300s STREW_GPU_VENDOR=cuda", TEST, CUDA + "sm_90"),
        ("hipcc MI300s STREW_GPU_VENDOR=none", PIP, CPU),
        ("hipcc nvcc A10s STREW_HIP_ARCHS=gfx90a", PIP, HIP_FOR + "gfx90a"),
        ("hipcc nvcc MI300s STREW_CUDA_ARCHS=sm_80", PIP, CUDA + "sm_80"),
        ("hipcc nvcc MI300s STREW_CUDA_ARCHS=", PIP, CPU),
    ],
)
def test_the_choice(tmp_path, machine, command, flags):
    done = choose(tmp_path, machine, command)
    assert (done.stdout.strip(), done.stderr) == (flags, "")


@pytest.mark.parametrize(
    ("machine", "message"),
    [
        ("nvcc STREW_GPU_VENDOR=hip", "hipcc was not found"),
        ("hipcc STREW_GPU_VENDOR=cuda", "nvcc was not found"),
        ("hipcc STREW_GPU_VENDOR=rocm", 'cuda, hip or none, not "rocm"'),
    ],
)
def test_a_choice_that_cannot_be_met_is_an_error(tmp_path, machine, message):
    done = choose(tmp_path, machine, PIP)
    assert done.returncode == 1 and message in done.stderr
