"""Scatter reductions and histograms for NumPy, PyTorch, JAX and CuPy arrays.

Each result is of the same kind as its inputs, and on the same device.

>>> import numpy as np, strew
>>> strew.scatter_add(np.array([1.0, 10.0, 100.0]), np.array([1, 0, 1]))
array([ 10., 101.])
"""

from importlib import import_module
from pathlib import Path
from types import ModuleType

from strew import atomic, compat, distributed
from strew._bags import gather_reduce
from strew._faults import check, checked_replays
from strew._gather import gather, gather_scatter
from strew._histogram import bincount, histogram, histogram2d, histogram_bin_edges, histogramdd
from strew._partial_sums import partial_add, partial_merge, partial_round
from strew._plan import Plan
from strew._scatter import (
    scatter,
    scatter_add,
    scatter_max,
    scatter_mean,
    scatter_min,
    scatter_mul,
    scatter_nd,
    scatter_sum,
)
from strew._statistics import scatter_logsumexp, scatter_softmax, scatter_std, scatter_var
from strew._threads import get_num_threads, set_num_threads
from strew._unique import scatter_unique, unique

__version__ = "0.1.0"

__all__ = [
    "Plan",
    "atomic",
    "bincount",
    "check",
    "checked_replays",
    "compat",
    "distributed",
    "gather",
    "gather_reduce",
    "gather_scatter",
    "get_include",
    "get_num_threads",
    "histogram",
    "histogram2d",
    "histogram_bin_edges",
    "histogramdd",
    "partial_add",
    "partial_merge",
    "partial_round",
    "scatter",
    "scatter_add",
    "scatter_logsumexp",
    "scatter_max",
    "scatter_mean",
    "scatter_min",
    "scatter_mul",
    "scatter_nd",
    "scatter_softmax",
    "scatter_std",
    "scatter_sum",
    "scatter_unique",
    "scatter_var",
    "set_num_threads",
    "unique",
]


def get_include() -> str:
    """The folder to put on a compiler's include path, for the headers of the atomics.

    >>> from pathlib import Path
    >>> Path(strew.get_include(), "strew/atomics/atomics.h").exists()
    True
    """
    return str(Path(__file__).with_name("include"))


def __getattr__(name: str) -> ModuleType:
    """These two import their library, so each is imported when it is first named."""
    if name not in ("jax", "torch"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return import_module(f"{__name__}.{name}")
