"""Builds strew._native with ./dev, which installs Bazel and the C++ dependencies."""

import os
import shutil
import subprocess
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

ROOT = Path(__file__).resolve().parent
TARGET = "//python/native:_native.abi3.so"
HIGHWAY = "libhwy.so.1"
# The loader goes by name, and would give us any other Highway that the process has.
OUR_HIGHWAY = "libhwy-strew.so.1"


def bazel(*arguments: str) -> str:
    command = [str(ROOT / "dev"), "bazel", *arguments]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


class BuildWithBazel(build_ext):  # type: ignore[misc]
    def build_extension(self, extension: Extension) -> None:
        archs = os.environ.get("STREW_CUDA_ARCHS", "sm_80,sm_90,compute_90")
        bazel("build", f"--//third_party/cuda:archs={archs}" if archs else "--config=cpu", TARGET)
        built = Path(bazel("info", "bazel-bin"), TARGET.lstrip("/").replace(":", "/"))
        module = Path(self.get_ext_fullpath(extension.name))
        highway = module.with_name(OUR_HIGHWAY)
        module.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(built, module)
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
    ext_modules=[Extension("strew._native", sources=[], py_limited_api=True)],
    cmdclass={"build_ext": BuildWithBazel},
    options={"bdist_wheel": {"py_limited_api": "cp310"}},
)
