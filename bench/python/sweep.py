"""Lists the shapes of the C++ benchmark's sweep on which PyTorch's index_add_ beats Strew."""

import statistics
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from report import read_report, write_report

TOLERANCE = 1.1
# Rounding a narrow float only once takes more launches, and their cost shows in a small call.
FEW_UPDATES, TOLERANCE_FOR_ROUNDING_ONCE = 100_000, 2.0


def laid_out(src: Any, layout: str) -> Any:
    if layout == "transposed":
        return src.t().contiguous().t()
    if layout == "misaligned":
        return src.new_empty(src.numel() + 1)[1:].view_as(src).copy_(src)
    return src


def times(library: Any, w: Any, runs: int) -> list[float]:
    """Returns Strew's and PyTorch's times, from interleaved runs on the same tensors."""
    strew = import_module("strew")
    (src, index, *_), out = library.inputs(w), library.zeros(w)
    src = laid_out(src, w.layout)
    steps = (
        lambda out: strew.scatter_add(src, index, out=out),
        lambda out: out.index_add_(0, index, src),
    )
    rounds = [[library.once(step, out)[0] for step in steps]]
    if max(rounds[0]) < import_module("library").SLOW_MILLISECONDS:
        rounds = [[library.once(step, out)[0] for step in steps] for _ in range(runs)]
    return [statistics.median(each) for each in zip(*rounds, strict=True)]


def main() -> None:
    path, report = read_report(__doc__)
    if not find_spec("torch") or not find_spec("strew"):
        print("python3 lacks PyTorch or Strew, so the sweep has no peer.")
        return
    library, ratios, slower = import_module("on_torch").OnTorch(report["on_gpu"]), [], 0
    print("\nShapes on which Strew takes too much longer than index_add_:")
    for entry in report["workloads"]:
        w = import_module("workload").Workload(entry)
        if w.op != "scatter_add" or w.dtype.startswith("float8"):
            continue
        ours, theirs = times(library, w, report["runs"])
        entry["from_python"] = [{"name": "Strew", "ms": ours}, {"name": "index_add_", "ms": theirs}]
        ratios.append(ours / theirs)
        is_excused = w.dtype.endswith("float16") and w.updates < FEW_UPDATES
        if ratios[-1] > (TOLERANCE_FOR_ROUNDING_ONCE if is_excused else TOLERANCE):
            slower += 1
            shape = f"{w.updates} x {w.width} {w.dtype} into {w.slots}, {w.law}, {w.layout}"
            print(f"{ratios[-1]:6.3g}x  {shape}: {entry['strategy']} {ours:.3g} ms", flush=True)
    write_report(path, report)
    if ratios:
        mean = statistics.geometric_mean(ratios)
        print(f"That is {slower} of {len(ratios)}. The geometric mean of them all is {mean:.3g}.")


if __name__ == "__main__":
    main()
