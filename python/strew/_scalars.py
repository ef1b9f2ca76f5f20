"""A number, or an array with no axes, as `src`: it is the value of every update."""

from typing import Any

from strew._arguments import as_axis, asked_dtype, check_holds
from strew._dtypes import COMPLEX, FLOAT, INTEGER
from strew._framework import Array, Framework
from strew._frameworks import framework_of
from strew._plan import Plan, flatten
from strew._specs import Shape, resized

NUMBERS = (int, float, complex)


def source_of(
    src: object, index: object, out: Array, dtype: object, is_real: bool = False
) -> tuple[Framework, Array]:
    """The library and `src`. A number takes the library, device and dtype of the result.

    If that has none yet and `is_real`, an integer counts as a float.
    """
    if not isinstance(src, NUMBERS):
        on = framework_of(src)
        return on, on.array("src", src)
    if out is None:
        beside = flatten(index)[0][0] if isinstance(index, Plan) else index
        on = framework_of(beside)
        beside = on.array("index", beside)
    else:
        on = framework_of(out)
        beside = on.output("out", out)
    wanted = asked_dtype(on, out, dtype, None)
    if wanted is None and isinstance(src, int) and is_real:
        src = float(src)
    elif wanted is None and isinstance(src, int) and not isinstance(src, bool):
        wanted = on.dtype("int64")
    if wanted is not None:
        held = on.format_of("dtype", wanted)
        kind = INTEGER if isinstance(src, int) else FLOAT if isinstance(src, float) else COMPLEX
        if kind > held.kind:
            raise TypeError(f"src is {src!r}, but the result has dtype {held.name}")
        if not isinstance(src, complex):
            check_holds("src", src, held)
            src = src if held.kind == INTEGER else float(src)
    number: Any = src
    return on, on.full((), number, wanted, beside)


def index_shape(on: Framework, name: str, index: object, beside: Array) -> Shape:
    """An index with no axes names one update."""
    if isinstance(index, Plan):
        return (index.updates,)
    return tuple(on.array(name, index, beside).shape) or (1,)


def spread(on: Framework, src: Array, index: object, dim: int, out: Array) -> Array:
    """`src` for each entry of the index, and for the other axes of `out`."""
    shape = index_shape(on, "index", index, src)
    if out is not None:
        axis = as_axis("dim", dim, out.ndim)
        padded = (*shape, *[1] * out.ndim)
        shape = resized(tuple(out.shape), axis, shape[0] if len(shape) == 1 else padded[axis])
    return on.xp.broadcast_to(src, shape)
