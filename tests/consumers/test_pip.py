"""The README's example, in a new environment outside the checkout."""

import shutil
import sys

from projects import HERE, ROOT, SDIST, WHEEL, readme_example, run


def check_install(folder, requirement, **variables):
    """Returns the environment's Python."""
    python = folder / "environment/bin/python"
    run(sys.executable, "-m", "venv", folder / "environment")
    run(python, "-m", "pip", "install", requirement, cwd=folder, **variables)
    example = readme_example("python", "import numpy")
    assert "assert" in example
    run(python, "-I", "-c", example, cwd=folder)
    return python


def test_from_the_wheel(tmp_path):
    assert WHEEL.name.endswith("-manylinux_2_28_x86_64.whl")
    python = check_install(tmp_path, WHEEL)
    headers = run(python, "-I", "-c", "import strew; print(strew.get_include())")
    run("g++", "-std=c++17", f"-I{headers}", HERE / "only_atomics.cc", "-o", tmp_path / "program")
    assert run(tmp_path / "program") == "3.5"


# In these two, STREW_STATE lends the build the installed Bazel and its cache, to save time.
def test_from_the_source_distribution(tmp_path):
    check_install(tmp_path, SDIST, STREW_CUDA_ARCHS="")


def test_from_a_git_url_without_a_gpu_compiler(tmp_path):
    # The working tree, which need not be committed.
    repository = tmp_path / "repository"
    for name in run("git", "ls-files", "-co", "--exclude-standard", cwd=ROOT).splitlines():
        if (ROOT / name).exists():
            (repository / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, repository / name)
    author = "-c", "user.name=Strew", "-c", "user.email=strew@example.invalid"
    for command in (["init"], ["add", "."], ["commit", "-m", "Strew"]):
        run("git", *author, *command, cwd=repository)
    check_install(tmp_path, f"git+file://{repository}", CUDA_HOME=tmp_path, ROCM_PATH=tmp_path)
