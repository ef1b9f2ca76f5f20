"""What `./dev report` writes, with stand-ins for ./dev's other commands and for ROCm."""

import os
import shutil
import subprocess
import sys

import pytest
from scripts import ROOT, needs_checkout, stand_in

pytestmark = needs_checkout

PASSES = '<testcase classname="Scatter" name="Adds"/>'
SKIPS = '<testcase name="x"><skipped message="a.cc:7&#10;no such strategy&#10;"/></testcase>'
FAILS = '<testcase classname="Sort" name="IsStable"><failure message="7 is not 8"/></testcase>'
FIGURES = "echo 'MI300X: reads 4000.5 GB/s' && echo 'gnn-f32  0.125'"


@pytest.fixture
def report(tmp_path):
    shutil.copytree(ROOT / "tests/report", tmp_path / "tests/report")
    stand_in(tmp_path / "bin/rocminfo", "printf '  Name:  gfx942\\n  Uuid:  GPU-1234\\n'")
    stand_in(tmp_path / "bin/hipcc", "echo 'HIP version: 6.4.1'")
    stand_in(tmp_path / "bin/python3", "printf 'torch==2.9.0+rocm6.4\\n'")
    logs = tmp_path / "outputs/k8-opt/testlogs"
    (logs / "stale").mkdir(parents=True)
    (logs / "stale/test.xml").write_text(f"<testsuite>{FAILS}</testsuite>")

    def run(cpp=PASSES, python="true", bench=FIGURES):
        """`cpp` has the C++ test cases, and the others are the ends of those two steps."""
        (tmp_path / "cpp.xml").write_text(f"<testsuite>{cpp}</testsuite>")
        dev = f"""case $* in
            "bazel info output_path") echo {tmp_path}/outputs ;;
            "bazel test --config=hip"*STREW_REQUIRE_GPU=1*)
                install -D cpp.xml {logs}/tests/shard_1/test.xml ;;
            "test-with frameworks")
                echo '<testsuite>{PASSES * 2}</testsuite>' >"${{PYTEST_ADDOPTS#*=}}" && {python} ;;
            bench*) {bench} ;;
            *) exit 2 ;;
        esac"""
        stand_in(tmp_path / "dev", dev)
        command = [sys.executable, "tests/report/main.py", "report.md", "--config=hip"]
        variables = os.environ | {"ROCM_PATH": str(tmp_path), "HOME": "/home/ada"}
        done = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True)
        return done.returncode, (tmp_path / "report.md").read_text()

    return run


def test_it_has_the_card_versions_counts_and_figures(report):
    status, page = report(PASSES * 3 + SKIPS * 2)
    assert status == 0
    assert "| C++ tests | passed | 3 | 0 | 2 |" in page
    assert "| Python tests | passed | 2 | 0 | 0 |" in page
    for fact in ("gfx942", "6.4.1", "torch==2.9.0+rocm6.4", "2 no such strategy", "gnn-f32  0.125"):
        assert fact in page
    assert "GPU-1234" not in page


def test_failures_are_explained_and_later_steps_still_run(report):
    status, page = report(PASSES + FAILS * 5000, "echo 'cannot link /home/ada/x.o' && exit 1")
    assert status == 1
    assert "| C++ tests | failed | 1 | 5000 | 0 |" in page and "| Python tests | failed |" in page
    assert "`Sort.IsStable` failed:\n\n    7 is not 8" in page and "cannot link ~/x.o" in page
    assert "| Benchmark | passed |" in page
    assert len(page) < 20_000


def test_a_file_that_a_crash_cut_short_is_a_failure(report):
    status, page = report("<testcase")
    assert status == 1 and "cut this file short" in page


def test_a_run_that_is_killed_leaves_what_it_had_found(report):
    _, page = report(bench="kill -KILL $PPID")
    assert "| Python tests | passed |" in page and "| Benchmark | not finished |" in page
