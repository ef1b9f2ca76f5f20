"""Runs the tests and the benchmark on this machine's GPU, and writes a report to send.

`./dev report` calls this with the report's file and Bazel's flags for the GPU.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from machine import describe
from page import Step, render

ROOT = Path(__file__).resolve().parents[2]


def run_dev(name: str, *arguments: str, **variables: str) -> Step:
    """Shows the output as it comes, since a step can take an hour."""
    start, lines = time.monotonic(), []
    with subprocess.Popen(
        [ROOT / "dev", *arguments],
        env=os.environ | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
    ) as process:
        for line in process.stdout or ():
            print(line, end="", flush=True)
            lines.append(line)
    return Step(name, process.returncode, time.monotonic() - start, "".join(lines))


def cpp_tests(name: str, flags: list[str], work: Path) -> Step:
    info = [f"{ROOT}/dev", "bazel", "info", "output_path"]
    outputs = Path(subprocess.run(info, stdout=subprocess.PIPE, text=True).stdout.strip() or work)
    # A test that no longer builds would leave the results of an earlier run.
    for logs in outputs.glob("*/testlogs"):
        shutil.rmtree(logs)
    options = ["--keep_going", "--nocache_test_results"]
    # Bazel hides the environment from tests, but these two choose the card and name it.
    options += ["--test_env=ROCR_VISIBLE_DEVICES", "--test_env=HSA_OVERRIDE_GFX_VERSION"]
    if "--config=cpu" not in flags:
        options.append("--test_env=STREW_REQUIRE_GPU=1")
    step = run_dev(name, "bazel", "test", *flags, *options, "//...")
    for report in sorted(outputs.glob("*/testlogs/**/test.xml")):
        step.count(report)
    return step


def python_tests(name: str, _flags: list[str], work: Path) -> Step:
    report = work / "python.xml"
    step = run_dev(name, "test-with", "frameworks", PYTEST_ADDOPTS=f"--junitxml={report}")
    if report.exists():
        step.count(report)
    return step


def benchmark(name: str, _flags: list[str], work: Path) -> Step:
    # The step before this one has installed the wheel there.
    path = os.pathsep.join(filter(None, [f"{ROOT}/build/tested/site", os.getenv("PYTHONPATH")]))
    return run_dev(name, "bench", "--json", f"{work}/bench.json", PYTHONPATH=path)


STEPS: dict[str, Callable[[str, list[str], Path], Step]] = {
    "C++ tests": cpp_tests,
    "Python tests": python_tests,
    "Benchmark": benchmark,
}


def main(file: str, *flags: str) -> int:
    machine = describe(ROOT, list(flags))
    steps: list[Step] = []

    def save() -> None:
        Path(file).write_text(render(machine, steps, list(STEPS)[len(steps) :]), encoding="utf-8")

    # It is saved before each step, so that a step that hangs the card still leaves a report.
    with tempfile.TemporaryDirectory() as work:
        for name, run in STEPS.items():
            save()
            steps.append(run(name, list(flags), Path(work)))
    save()
    print(f"\nThe report is in {file}. Please read it, and then send it to Strew's maintainers.")
    return int(any(step.has_failed for step in steps))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
