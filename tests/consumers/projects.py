"""What these tests share. `./dev test-with consumers` builds their inputs."""

import os
import shutil
import subprocess
from pathlib import Path

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
BUILT = ROOT / "build/tested"
HAS_NVCC = shutil.which("nvcc") is not None
HAS_GPU = Path("/dev/nvidiactl").exists()


def run(*command, cwd=None, **variables):
    """Returns what it prints."""
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


def copy_sources(folder):
    for source in (HERE / "program.cc", HERE / "kernel.cu", ROOT / "examples/c_api/main.c"):
        shutil.copy(source, folder)
