"""Runs compilers on snippets that include Strew's headers."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
HOMES = {"nvcc": "CUDA_HOME", "hipcc": "ROCM_PATH"}


class Workshop:
    def __init__(self, folder):
        self.folder = folder
        (folder / "strew").symlink_to(ROOT)

    def run(self, *command, source=None):
        """Runs a command in the folder. `source` is a file name and its text."""
        program = command[0]
        if home := os.environ.get(HOMES.get(program, "")):
            program = f"{home}/bin/{program}"
        if shutil.which(program) is None:
            if command[0] == "nvcc":
                pytest.skip("nvcc is not installed")
            pytest.fail(f"{program} is missing: run this through ./dev test-with compilers")
        # conda's clang would look for conda's own C library.
        system = ["--no-default-config", "--sysroot=/", "--target=x86_64-linux-gnu"]
        arguments = [program, *(system if program in ("clang", "clang++") else []), *command[1:]]
        if source:
            (self.folder / source[0]).write_text(source[1])
            arguments += ["-I.", source[0]]
        return subprocess.run(arguments, cwd=self.folder, capture_output=True, text=True)

    def output(self, *command, source=None):
        result = self.run(*command, source=source)
        assert result.returncode == 0, result.stderr
        return result.stdout


@pytest.fixture(scope="session")
def workshop(tmp_path_factory):
    return Workshop(tmp_path_factory.mktemp("workshop"))
