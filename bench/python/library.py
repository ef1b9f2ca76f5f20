"""What the benchmark needs from an array library, and Strew's calls on any of them."""

import statistics
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from workload import Workload

# Takes the output so far, and returns the next. It may write the one that it is given.
Step = Callable[[Any], Any]
SLOW_MILLISECONDS = 100

# Below this time, the host's overhead dominates.
SMALL_MILLISECONDS = 0.05


def installed(name: str) -> Any:
    return import_module(name) if find_spec(name) else None


def strew_step(w: Workload, src: Any, index: Any, sources: Any, weights: Any) -> Step:
    strew = import_module("strew")
    steps: dict[str, Step] = {
        "scatter_add": lambda out: strew.scatter_add(src, index, out=out),
        "scatter_max": lambda out: strew.scatter_max(src, index, out=out),
        "gather_scatter": lambda out: strew.gather_scatter(
            src, sources, index, weights=weights, out=out
        ),
        "scatter_softmax": lambda out: strew.scatter_softmax(src, index, 0, w.slots),
        "histogram": lambda out: strew.histogram(src, w.slots, w.range, out=out)[0],
    }
    return steps[w.op]


class Library(ABC):
    name: str

    @abstractmethod
    def put(self, array: Any, dtype: str | None = None) -> Any:
        """Copies a NumPy array to this library and its device."""

    @abstractmethod
    def tiled(self, array: Any, shape: tuple[int, ...]) -> Any: ...

    @abstractmethod
    def column(self, array: Any) -> Any:
        """Returns the first column as a NumPy array of float64."""

    @abstractmethod
    def peers(self, w: Workload, *inputs: Any) -> Iterator[tuple[str, Step]]:
        """The inputs are src, index, sources and weights."""

    def has(self, dtype: str) -> bool:
        return True

    def wait(self, out: Any) -> None:  # noqa: B027
        """Waits until `out` has been computed."""

    def strew(self, w: Workload, *inputs: Any) -> Step:
        return strew_step(w, *inputs)

    def inputs(self, w: Workload) -> list[Any]:
        src = self.tiled(self.put(w.period, w.dtype), w.src_shape)
        names = {"histogram": [], "gather_scatter": ["index", "sources", "weights"]}
        others = [self.put(getattr(w, name)) for name in names.get(w.op, ["index"])]
        return [src, *others, None, None, None][:4]

    def zeros(self, w: Workload) -> Any:
        zero = self.put(w.period[:1] * 0, "int64" if w.op == "histogram" else w.dtype)
        return self.tiled(zero, w.out_shape)

    def wall_milliseconds(self, step: Step, out: Any, calls: int) -> tuple[float, Any]:
        """Makes the calls back to back, and returns the mean time of one and the output."""
        self.wait(out)
        start = time.perf_counter()
        for _ in range(calls):
            out = step(out)
        self.wait(out)
        return (time.perf_counter() - start) * 1e3 / calls, out

    def once(self, step: Step, out: Any) -> tuple[float, Any]:
        return self.wall_milliseconds(step, out, 1)

    def milliseconds(self, w: Workload, step: Step, out: Any, runs: int) -> float:
        """Returns the median time. A small op is host-bound, so it is timed over many calls."""
        times = []
        for _ in range(runs):
            is_small = w.cpp_milliseconds < SMALL_MILLISECONDS
            elapsed, out = (
                self.wall_milliseconds(step, out, 500) if is_small else self.once(step, out)
            )
            times.append(elapsed)
            if elapsed > SLOW_MILLISECONDS:
                break
        return statistics.median(times)
