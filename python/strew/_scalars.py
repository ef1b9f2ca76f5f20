"""A number, or an array with no axes, as `src`: it is the value of every update."""

from typing import Any

from strew import _abi as abi
from strew._arguments import as_axis, asked_dtype, check_holds
from strew._dtypes import COMPLEX, FLOAT, INTEGER, widens
from strew._framework import Array, Framework
from strew._frameworks import framework_of
from strew._loaded import loaded
from strew._plan import Plan, flatten
from strew._specs import Gather, Shape, resized

NUMBERS = (int, float, complex)


def framework_and_src(
    src: Any, index: object, out: Array, dtype: object, is_real: bool = False
) -> tuple[Framework, Array]:
    """Returns the library, and `src` as one of its arrays.

    A number takes the library, device and dtype of the result. If no dtype is given and `is_real`
    is true, an integer becomes a float.
    """
    numpy = loaded.numpy
    is_numpys = numpy is not None and isinstance(src, (numpy.ndarray, numpy.generic))
    is_number = isinstance(src, NUMBERS)
    if not is_number and not (is_numpys and src.ndim == 0):
        on = framework_of(src)
        values = on.array("src", src)
        if is_weak(values):
            values = _traced(on, values, asked_dtype(on, out, dtype, None), is_real)
        return on, values
    beside = out
    if out is None:
        beside = flatten(index)[0][0] if isinstance(index, Plan) else index
    on = framework_of(beside)
    if not is_number and on.xp is numpy:
        return on, on.array("src", src)
    beside = on.array("index", beside) if out is None else on.output("out", out)
    wanted = asked_dtype(on, out, dtype, None)
    if isinstance(src, getattr(numpy, "ndarray", ())):
        # Under torch.compile, a NumPy scalar is an array with no axes. Multiplying by it brings it
        # to the device without a wait.
        value = on.xp.asarray(src)
        return on, _traced(on, on.full((), 1, value.dtype, beside) * value, wanted, is_real)
    return on, _constant(on, src.item() if is_numpys else src, wanted, is_real, beside)


def is_weak(value: object) -> bool:
    """Whether it is a weakly typed scalar, which is what a number passed to `jax.jit` becomes."""
    return getattr(value, "ndim", None) == 0 and getattr(value, "weak_type", False)


def _constant(on: Framework, number: Any, wanted: Any, is_real: bool, beside: Array) -> Array:
    if wanted is None and isinstance(number, int) and is_real:
        number = float(number)
    elif wanted is None and isinstance(number, int) and not isinstance(number, bool):
        wanted = on.dtype("int64")
    if wanted is not None:
        fmt = on.format_of("dtype", wanted)
        kind = (
            INTEGER if isinstance(number, int) else FLOAT if isinstance(number, float) else COMPLEX
        )
        if kind > fmt.kind:
            raise TypeError(f"src is {number!r}, but the result has dtype {fmt.name}")
        if not isinstance(number, complex):
            check_holds("src", number, fmt)
            number = number if fmt.kind == INTEGER else float(number)
    return on.full((), number, wanted, beside)


def _traced(on: Framework, number: Array, wanted: Any, is_real: bool) -> Array:
    """Like `_constant`, for a number whose value is not known until the program runs."""
    given = on.format_of("src", number.dtype)
    if wanted is None:
        zero = False if given.name == "bool" else (0, 0.0, 0j)[given.kind]
        wanted = _constant(on, zero, None, is_real, number).dtype
    fmt = on.format_of("dtype", wanted)
    if given.kind > fmt.kind:
        raise TypeError(f"src is a {given.name} number, but the result has dtype {fmt.name}")
    converted = on.cast(number, wanted)
    if fmt.kind != INTEGER or widens(given, fmt):
        return converted
    # A compiled program can raise an error only from a kernel. So a number that does not fit is
    # passed to a gather as a bad index.
    whole = on.cast(number, on.dtype("int64"))
    fits = (on.cast(converted, whole.dtype) == whole) & ((whole >= 0) | fmt.signed)
    spec = Gather(0, abi.INDEX_TENSOR, abi.BOUNDS_ERROR, False, (1,))
    return on.apply("gather", spec, converted[None], on.xp.where(fits, 0, whole)[None])[0]


def index_shape(on: Framework, name: str, index: object, beside: Array) -> Shape:
    """Returns the shape of an index or plan. An index with no axes counts as one update."""
    if isinstance(index, Plan):
        return (index.updates,)
    return tuple(on.array(name, index, beside).shape) or (1,)


def broadcast_scalar(on: Framework, src: Array, index: object, dim: int, out: Array) -> Array:
    """Broadcasts a scalar `src` to the shape of the index, and to the other axes of `out`."""
    shape = index_shape(on, "index", index, src)
    if out is not None:
        axis = as_axis("dim", dim, out.ndim)
        padded = (*shape, *[1] * out.ndim)
        shape = resized(tuple(out.shape), axis, shape[0] if len(shape) == 1 else padded[axis])
    return on.xp.broadcast_to(src, shape)
