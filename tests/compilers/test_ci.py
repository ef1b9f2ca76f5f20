"""The closing line of .ci/run, with a stand-in for ./dev."""

import os
import re
import shutil
import subprocess
import sys

from conftest import ROOT

DEV = """#!/bin/sh
case $* in
  "bazel info output_path") echo "$PWD/outputs" ;;
  lint*) printf 'lint passed: ruff\\nlint skipped: clang-tidy on CUDA needs its toolkit\\n' ;;
  demo) printf 'no line break' && exit 1 ;;
esac
"""


def test_a_skipped_lint_and_a_failed_step_are_counted(tmp_path):
    shutil.copytree(ROOT / ".ci", tmp_path / ".ci")
    (tmp_path / "dev").write_text(DEV)
    (tmp_path / "dev").chmod(0o755)
    (tmp_path / "tools/bin").mkdir(parents=True)
    (tmp_path / "tools/bin/python").symlink_to(sys.executable)
    environment = os.environ | {"STREW_STATE": str(tmp_path)}
    done = subprocess.run([tmp_path / ".ci/run"], env=environment, capture_output=True, text=True)
    passed = len(set(re.findall("(?:step|lint) passed:.*", done.stdout)))
    assert done.stdout.splitlines()[-1] == f"{passed} passed, 1 failed, 1 skipped"
    assert done.returncode == 1
