"""Lists the shapes of the C++ benchmark's sweep on which PyTorch's index_add_ beats Strew."""

import statistics
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from main import read_report

TOLERANCE = 1.1


def laid_out(src: Any, layout: str) -> Any:
    if layout == "transposed":
        return src.t().contiguous().t()
    if layout == "misaligned":
        return src.new_empty(src.numel() + 1)[1:].view_as(src).copy_(src)
    return src


def times(library: Any, w: Any, runs: int) -> list[float]:
    """Strew's and PyTorch's, which take turns on the same tensors."""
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
    on_gpu, runs, entries = read_report(__doc__)
    if not find_spec("torch") or not find_spec("strew"):
        print("python3 lacks PyTorch or Strew, so the sweep has no peer.")
        return
    library, ratios = import_module("on_torch").OnTorch(on_gpu), []
    print(f"\nShapes on which Strew takes over {TOLERANCE} times as long as index_add_:")
    for entry in entries:
        w = import_module("workload").Workload(entry)
        if w.op != "scatter_add" or w.dtype.startswith("float8"):
            continue
        ours, theirs = times(library, w, runs)
        ratios.append(ours / theirs)
        if ratios[-1] > TOLERANCE:
            shape = f"{w.updates} x {w.width} {w.dtype} into {w.slots}, {w.law}, {w.layout}"
            print(f"{ratios[-1]:6.3g}x  {shape}: {entry['strategy']} {ours:.3g} ms", flush=True)
    if ratios:
        slower, mean = sum(x > TOLERANCE for x in ratios), statistics.geometric_mean(ratios)
        print(f"That is {slower} of {len(ratios)}. The geometric mean of them all is {mean:.3g}.")


if __name__ == "__main__":
    main()
