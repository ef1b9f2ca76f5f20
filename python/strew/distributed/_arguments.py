"""Checks of the arrays that the distributed ops take."""

from typing import Any

from strew._dtypes import COMPLEX
from strew._framework import Array, Framework
from strew._specs import Scatter
from strew.distributed._routes import Routes


# Moving no axis would still add a step to autograd's graph.
def to_front(on: Framework, array: Array, axis: int) -> Array:
    return array if axis == 0 else on.xp.moveaxis(array, axis, 0)


def from_front(on: Framework, array: Array, axis: int) -> Array:
    return array if axis == 0 else on.xp.moveaxis(array, 0, axis)


def check_real(on: Framework, src: Array) -> None:
    if on.format_of("src", src.dtype).kind == COMPLEX:
        raise TypeError(f"src has dtype {src.dtype}, but must be real")


def check_shard(src: Array, routes: Routes, size_name: str) -> None:
    own = routes.comm.own_rows(routes.size)
    if len(src) != own:
        raise ValueError(
            f"src has {len(src)} rows, but must be this rank's shard, which has {own}: {size_name} "
            f"is {routes.size}, and each of the {routes.comm.count} ranks owns up to {routes.share}"
        )


def describe_reduction(routes: Routes, spec: Scatter, src: Array, sharded: bool) -> dict[str, Any]:
    """What the ranks of a reduction must agree on."""
    return {
        "the result's shape": (routes.size, *spec.shape[1:]),
        "the dtype of src": src.dtype,
        "sharded": bool(sharded),
        "reduce": spec.reduce,
        "dtype": spec.dtype,
        "exact": spec.exact,
        "fill": (spec.fill_kind, spec.fill),
        **routes.comm.describe_derivatives("src", src),
    }
