"""Builds the native modules with ./dev, which installs Bazel and the C++ dependencies."""

import os
import shutil
import subprocess
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

ROOT = Path(__file__).resolve().parent
PACKAGE = "python/native"
MODULES = ("_abi", "_native")
HIGHWAY = "libhwy.so.1"
# The loader goes by name, and would give us any other Highway that the process has.
OUR_HIGHWAY = "libhwy-strew.so.1"


def bazel(*arguments: str) -> str:
    command = [str(ROOT / "dev"), "bazel", *arguments]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


class BuildWithBazel(build_ext):  # type: ignore[misc]
    def build_extensions(self) -> None:
        archs = os.environ.get("STREW_CUDA_ARCHS", "sm_80,sm_90,compute_90")
        targets = [f"//{PACKAGE}:{name}.abi3.so" for name in MODULES]
        bazel("build", f"--//third_party/cuda:archs={archs}" if archs else "--config=cpu", *targets)
        built = Path(bazel("info", "bazel-bin"), PACKAGE)
        module = Path(self.get_ext_fullpath("strew._native"))
        highway = module.with_name(OUR_HIGHWAY)
        module.parent.mkdir(parents=True, exist_ok=True)
        for name in MODULES:
            shutil.copyfile(built / f"{name}.abi3.so", self.get_ext_fullpath(f"strew.{name}"))
        shutil.copyfile(
            Path(bazel("info", "output_base"), "external/strew_highway/lib", HIGHWAY), highway
        )
        # pip builds in a folder that it then deletes, so nothing would use the server again.
        bazel("shutdown")
        for path, *edit in (
            (highway, "--set-soname", OUR_HIGHWAY),
            (module, "--replace-needed", HIGHWAY, OUR_HIGHWAY),
            (module, "--set-rpath", "$ORIGIN"),
        ):
            subprocess.run(["patchelf", *edit, path], check=True)


setup(
    ext_modules=[Extension(f"strew.{name}", sources=[], py_limited_api=True) for name in MODULES],
    cmdclass={"build_ext": BuildWithBazel},
    options={"bdist_wheel": {"py_limited_api": "cp310"}},
)
