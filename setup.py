"""Builds the native modules with ./dev, which installs Bazel and the C++ dependencies."""

import shutil
import subprocess
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

ROOT = Path(__file__).resolve().parent
MODULES = ("_abi", "_native")


class BuildWithBazel(build_ext):  # type: ignore[misc]
    def build_extensions(self) -> None:
        package = Path(self.get_ext_fullpath("strew._native")).resolve().parent
        subprocess.run([ROOT / "dev", "python-modules", package], check=True)
        shutil.copytree(
            ROOT / "atomics",
            package / "include/strew/atomics",
            ignore=shutil.ignore_patterns("BUILD"),
            dirs_exist_ok=True,
        )


setup(
    ext_modules=[Extension(f"strew.{name}", sources=[], py_limited_api=True) for name in MODULES],
    cmdclass={"build_ext": BuildWithBazel},
    options={"bdist_wheel": {"py_limited_api": "cp310"}},
)
