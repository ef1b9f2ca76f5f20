"""A Bazel project that has Strew as an external repository, by WORKSPACE and as a module."""

import os
import shutil
from pathlib import Path

import pytest
from projects import HERE, ROOT, SDIST, copy_sources, readme_example, run

PREFIX = Path(os.environ["STREW_PREFIX"])
REGISTRY = PREFIX / "share/registry"

README_PROGRAM = """#include <iostream>
{includes}

int main() {{
{body}
  std::cout << status.ok() << " " << out.reshaped<Eigen::RowMajor>().transpose();
}}
"""


def module_flags(folder):
    """The project finds Strew in a registry, as it would a published release."""
    run(ROOT / "dev", "registry-entry", SDIST, SDIST.as_uri(), folder)
    registries = [f"--registry={path.as_uri()}" for path in (folder, REGISTRY)]
    return ["--noenable_workspace", "--lockfile_mode=off", *registries]


def workspace_flags(folder):
    """With no network, the rule sets are those of the local registry."""
    # Bazel's own Java toolchains load this, in every build, for their documentation targets.
    for name in ("BUILD", "WORKSPACE"):
        (folder / name).touch()
    (folder / "bzl_library.bzl").write_text("def bzl_library(**kwargs):\n    pass\n")
    paths = {name: REGISTRY / "sources" / name for name in ("rules_cc", "rules_python")}
    paths["bazel_skylib"] = folder
    return ["--noenable_bzlmod", *(f"--override_repository={n}={p}" for n, p in paths.items())]


def write_project(folder, description):
    shutil.copytree(HERE / "bazel", folder, dirs_exist_ok=True)
    for template in [*folder.rglob("BUILD.in"), folder / f"{description}.in"]:
        template.with_suffix("").write_text(template.read_text().replace("@STREW@", str(ROOT)))
    copy_sources(folder)
    includes, body = readme_example("cpp", "strew/ops/ops.h").split("\n\n", 1)
    (folder / "readme.cc").write_text(README_PROGRAM.format(includes=includes, body=body))


@pytest.fixture(scope="session", params=["WORKSPACE", "MODULE.bazel"])
def bazel(request, tmp_path_factory):
    """Runs a command in the project. Its `folder` is the project's."""
    folder, state = tmp_path_factory.mktemp("project"), tmp_path_factory.mktemp("bazel")
    write_project(folder, request.param)
    (state / "rules").mkdir()
    flags = (module_flags if request.param == "MODULE.bazel" else workspace_flags)(state / "rules")
    flags += ["--incompatible_strict_action_env", f"--disk_cache={PREFIX}/share/objects"]
    flags += ["--sandbox_add_mount_pair=/tmp"]  # The sandbox would hide a checkout that is there.

    def call(*arguments):
        # conda's Bazel finds its libraries only from that root.
        places = f"--output_user_root={PREFIX}/share/bazel", f"--output_base={state}/output"
        command = PREFIX / "bin/bazel-real", *places, *arguments
        return run(*command, cwd=folder, JAVA_HOME=PREFIX / "lib/jvm")

    def command(name, *arguments):
        return call(name, *flags, *arguments)

    command.folder = folder
    yield command
    call("shutdown")
