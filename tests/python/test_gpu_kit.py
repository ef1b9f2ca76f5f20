"""The kit's command for older cards, with stand-ins for the test programs."""

import shutil
import subprocess

import pytest
from scripts import ROOT, needs_checkout, stand_in

pytestmark = needs_checkout


def pack(kit, code, runs=None, atomics="true"):
    programs = kit / "programs"
    stand_in(programs / "strew_test", f"echo 'H100 (sm_90) runs {runs or code} code'")
    stand_in(programs / "atomics_test", atomics)
    stand_in(programs / "reproducible_test")
    shutil.make_archive(kit / code, "gztar", programs)


def run_older(kit):
    shutil.copy(ROOT / "tests/gpu_kit.sh", kit / "run")
    return subprocess.run(["bash", kit / "run", "test-older"], capture_output=True, text=True)


def test_each_architecture_is_run(tmp_path):
    pack(tmp_path, "compute_75")
    pack(tmp_path, "compute_80")
    done = run_older(tmp_path)
    assert done.returncode == 0
    assert "compute_75 passed" in done.stdout and "compute_80 passed" in done.stdout


@pytest.mark.parametrize("fault", [{"runs": "compute_90"}, {"atomics": "false"}])
def test_other_code_or_a_failed_suite_fails_only_its_architecture(tmp_path, fault):
    pack(tmp_path, "compute_75", **fault)
    pack(tmp_path, "compute_80")
    done = run_older(tmp_path)
    assert done.returncode == 1
    assert "compute_75 failed" in done.stdout and "compute_80 passed" in done.stdout


def test_a_kit_without_older_code_says_how_to_make_one(tmp_path):
    done = run_older(tmp_path)
    assert done.returncode == 2 and "./dev gpu-kit --older" in done.stderr
