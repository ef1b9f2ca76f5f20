"""Times the workloads of the C++ benchmark's report from Python: Strew, and the installed peers."""

import argparse
import json
from collections.abc import Iterator
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from library import Library
    from workload import Workload


def libraries(on_gpu: bool) -> Iterator["Library"]:
    if not on_gpu:
        yield import_module("on_numpy").OnNumPy()
    if find_spec("torch") and (not on_gpu or import_module("torch").cuda.is_available()):
        yield import_module("on_torch").OnTorch(on_gpu)
    if find_spec("jax"):
        module = import_module("on_jax")
        if not on_gpu or module.jax.default_backend() == "gpu":
            yield module.OnJax(on_gpu)


def measure(library: "Library", w: "Workload", runs: int) -> bool:
    """Prints a row, and returns whether Strew's result was right."""
    inputs = library.inputs(w)
    steps = [("Strew", library.strew(w, *inputs))] if find_spec("strew") else []
    cells, is_right = [], True
    for name, step in (*steps, *library.peers(w, *inputs)):
        out = step(library.zeros(w))
        matches = w.is_right(library.column(out))
        milliseconds = library.milliseconds(w, step, out, runs)
        cells.append(f"{name} {'' if matches else '~'}{milliseconds:.4g}")
        if name == "Strew":
            cells[-1] += f" ({milliseconds / w.cpp_milliseconds:.2f} x C++)"
            is_right = matches
    print(f"{w.name:18} {library.name:16} {', '.join(cells)}", flush=True)
    return is_right


def read_report(description: str | None) -> tuple[bool, int, list[dict[str, Any]]]:
    """From the command line: whether it ran on a GPU, its number of runs, and its workloads."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("report", type=Path, help="the JSON that the C++ benchmark wrote")
    path = parser.parse_args().report
    try:
        report = json.loads(path.read_text())
        return report["on_gpu"], report["runs"], report["workloads"]
    except (OSError, ValueError, KeyError, TypeError) as error:
        parser.error(f"{path} is not a report of the benchmark: {error!r}")


def main() -> None:
    on_gpu, runs, entries = read_report(__doc__)
    if not find_spec("numpy"):
        print("python3 has no NumPy, so nothing is timed from Python.")
        return
    print("\nFrom Python, in milliseconds; ~ marks a result that differs from the reference.\n")
    present, is_right = list(libraries(on_gpu)), True
    for entry in entries:
        w = import_module("workload").Workload(entry)
        for library in present:
            if library.has(w.dtype):
                is_right &= measure(library, w, runs)
    if not is_right:
        raise SystemExit("a result of Strew's differs from the reference")


if __name__ == "__main__":
    main()
