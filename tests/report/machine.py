"""What a report says about the machine. It leaves out host names and serial numbers."""

import os
import platform
import re
import subprocess
from pathlib import Path

_NVIDIA_FACTS = "--query-gpu=name,compute_cap,memory.total,driver_version"
_AMD_FACTS = r"^\s*(Name:\s+gfx|Marketing Name|Compute Unit|Wavefront Size|Runtime Version)"
_PACKAGES = r"(?i)^(cupy|jax|numpy|rocm|torch|(pytorch.)?triton)"


def _lines(*command: str | Path, matching: str = r"\S") -> list[str]:
    """The lines of a program's output that match. A program that is missing or fails has none."""
    homes = os.getenv("ROCM_PATH"), os.getenv("CUDA_HOME")
    path = [f"{home}/bin" for home in homes if home] + os.get_exec_path()
    path += ["/opt/rocm/bin", "/usr/local/cuda/bin"]
    environment = os.environ | {"PATH": os.pathsep.join(path)}
    try:
        output = subprocess.run(
            command, env=environment, capture_output=True, check=True, errors="replace", timeout=60
        ).stdout
    except (OSError, subprocess.SubprocessError):
        return []
    return [" ".join(line.split()) for line in output.splitlines() if re.search(matching, line)]


def describe(root: Path, flags: list[str]) -> dict[str, list[str]]:
    """`flags` are Bazel's, and say which vendor is tested."""
    facts = {
        "Strew": _lines("git", "-C", root, "describe", "--always", "--dirty"),
        "flags": flags,
        "system": [platform.platform()],
        "g++": _lines("g++", "--version")[:1],
        "python3": _lines("python3", "--version")
        + _lines("python3", "-m", "pip", "list", "--format=freeze", matching=_PACKAGES),
    }
    if "--config=hip" in flags:
        facts["cards"] = _lines("rocminfo", matching=_AMD_FACTS)
        facts["hipcc"] = _lines("hipcc", "--version", matching="version")
    elif "--config=cpu" not in flags:
        facts["cards"] = _lines("nvidia-smi", _NVIDIA_FACTS, "--format=csv,noheader")
        facts["nvcc"] = _lines("nvcc", "--version", matching="release")
    return facts
