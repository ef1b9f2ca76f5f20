"""NumPy's named rules for the number of bins.

NumPy itself applies them. Each ends by rounding a quotient up, so a statistic that differed in its
last bit could give another number of bins.
"""

from typing import Any

import numpy as np

from strew._arguments import choose
from strew._binning import check_pair
from strew._framework import Array, Framework
from strew._frameworks import framework_of

_NAMES = dict.fromkeys(("auto", "doane", "fd", "rice", "scott", "sqrt", "stone", "sturges"))
_INSTEAD = "a number of bins or their edges"


def estimate(on: Framework, samples: Array, name: str, limits: Any) -> int:
    """Returns the number of bins. It reads the samples on the host."""
    choose("bins", name, _NAMES)
    if limits is not None:
        check_pair(limits)
        limits = [_on_host(framework_of(end), end) for end in limits]
    return len(np.histogram_bin_edges(_on_host(on, samples), name, limits)) - 1


def _on_host(on: Framework, array: Array) -> Array:
    """Converts the dtypes that NumPy has no arithmetic for. A Python number stays as it is."""
    if not hasattr(array, "dtype"):
        return array
    name = on.format_of("samples", array.dtype).name
    if name == "bool":
        array = on.cast(array, on.dtype("uint8"))
    return on.to_numpy(array if name == "float16" else on.widened(array), _INSTEAD)
