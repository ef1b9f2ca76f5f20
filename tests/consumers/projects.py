"""What these tests share. `./dev test-with consumers` builds their inputs."""

import os
import re
import shutil
import subprocess
from pathlib import Path

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
BUILT = ROOT / "build/tested"
(ARCHIVE,) = BUILT.glob("strew-*-linux-*.tar.gz")
(SDIST,) = set(BUILT.glob("*.tar.gz")) - {ARCHIVE}
(WHEEL,) = BUILT.glob("*.whl")
HAS_NVCC = shutil.which("nvcc") is not None
HAS_GPU = Path("/dev/nvidiactl").exists()


def run(*command, cwd=None, **variables):
    """Returns what it prints."""
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


def readme_example(language, containing):
    blocks = re.findall(rf"```{language}\n(.*?)```", (ROOT / "README.md").read_text(), re.S)
    (example,) = [block for block in blocks if containing in block]
    return example


def copy_sources(folder):
    for name in ("program.cc", "kernel.cu", "only_atomics.cc"):
        shutil.copy(HERE / name, folder)
    shutil.copy(ROOT / "examples/c_api/main.c", folder)
