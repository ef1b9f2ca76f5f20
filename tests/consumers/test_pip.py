"""The README's example, in a new environment outside the checkout."""

import re
import shutil
import sys

from projects import BUILT, ROOT, run


def check_install(folder, requirement, **variables):
    python = folder / "environment/bin/python"
    run(sys.executable, "-m", "venv", folder / "environment")
    run(python, "-m", "pip", "install", requirement, cwd=folder, **variables)
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.S)
    (example,) = [block for block in blocks if "import numpy" in block]
    assert "assert" in example
    run(python, "-I", "-c", example, cwd=folder)


def test_from_the_wheel(tmp_path):
    check_install(tmp_path, *BUILT.glob("*.whl"))


def test_from_a_git_url_without_nvcc(tmp_path):
    # The working tree, which need not be committed.
    repository = tmp_path / "repository"
    for name in run("git", "ls-files", "-co", "--exclude-standard", cwd=ROOT).splitlines():
        if (ROOT / name).exists():
            (repository / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, repository / name)
    author = "-c", "user.name=Strew", "-c", "user.email=strew@example.invalid"
    for command in (["init"], ["add", "."], ["commit", "-m", "Strew"]):
        run("git", *author, *command, cwd=repository)
    # STREW_STATE lends it the installed Bazel and its cache, which saves a whole build.
    check_install(tmp_path, f"git+file://{repository}", CUDA_HOME=tmp_path)
