"""Times the workloads of the C++ benchmark's report from Python: Strew, and the installed peers."""

import statistics
from collections.abc import Iterator
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from report import MATCHES, lead, read_report, write_report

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


def measure(library: "Library", w: "Workload", runs: int) -> list[dict[str, Any]]:
    """Prints a row, and returns its timings in the form that the report has."""
    inputs = library.inputs(w)
    steps = [("Strew", library.strew(w, *inputs))] if find_spec("strew") else []
    cells, timings = [], []
    for name, step in (*steps, *library.peers(w, *inputs)):
        out = step(library.zeros(w))
        matches = w.is_right(library.column(out))
        ms = library.milliseconds(w, step, out, runs)
        timings.append({"library": library.name, "name": name, "ms": ms, MATCHES: matches})
        cells.append(f"{name} {'' if matches else '~'}{ms:.4g}")
        if name == "Strew":
            cells[-1] += f" ({ms / w.cpp_milliseconds:.2f} x C++)"
    print(f"{w.name:18} {library.name:16} {', '.join(cells)}", flush=True)
    return timings


def main() -> None:
    path, report = read_report(__doc__)
    if not find_spec("numpy"):
        print("python3 has no NumPy, so nothing is timed from Python.")
        return
    print("\nFrom Python, in milliseconds; ~ marks a result that differs from the reference.\n")
    present, entries = list(libraries(report["on_gpu"])), report["workloads"]
    for entry in entries:
        w = import_module("workload").Workload(entry)
        able = (library for library in present if library.has(w.dtype))
        entry["from_python"] = [t for library in able for t in measure(library, w, report["runs"])]
    write_report(path, report)

    leads = [x for entry in entries if entry["op"] == "scatter_add" and (x := lead(entry))]
    if leads:
        mean = statistics.geometric_mean(leads)
        print(f"\nscatter_add is {mean:.2f} times as fast as the best peer (geometric mean).")
    if any(t["name"] == "Strew" and not t[MATCHES] for e in entries for t in e["from_python"]):
        raise SystemExit("a result of Strew's differs from the reference")


if __name__ == "__main__":
    main()
