"""The native calls that the stand-ins make. Each returns None, or why the call was refused.

On the CPU, a refused call has written nothing. On a GPU, a bad index is a device assert.
"""

from functools import lru_cache
from typing import Any

from torch import Tensor

from strew import _abi as abi
from strew import _native
from strew import _specs as specs
from strew._framework import Array
from strew.torch._eager import launch
from strew.torch._takeover.policy import UNUSUAL


def call(name: str, spec: Any, arrays: list[Array]) -> str | None:
    refusal = launch(name, spec, arrays, arrays, _native.stand_in)
    return None if refusal is None else UNUSUAL


@lru_cache(1024)
def reduction(
    dim: int,
    reduce: int,
    exact: bool,
    include_self: bool = True,
    bounds: int = abi.BOUNDS_ERROR,
    form: int = abi.INDEX_TENSOR,
    is_new: bool = False,
) -> specs.Scatter:
    """The spec of a scatter into an existing output, or into a new one whose empty slots get 0."""
    spec = specs.plain_scatter(specs.Gather(dim, form, bounds, exact, ()), (), None, reduce)
    fill_kind = abi.FILL_INTEGER if is_new else abi.FILL_NONE
    return spec._replace(include_self=include_self, fill_kind=fill_kind)


def scatter(spec: specs.Scatter, out: Tensor, src: Tensor, index: Tensor) -> str | None:
    return call("scatter", spec, [out, None, src, index])
