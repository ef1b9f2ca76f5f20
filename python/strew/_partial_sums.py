"""Exact sums that are not yet rounded, for data that comes in pieces.

They are plain arrays in the stored format, so each library can save, send and move them. The ops
take each int64 word as two int32, since JAX may have nothing wider.
"""

from typing import Any, Literal

from strew import _abi as abi
from strew._arguments import BOUNDS, SKIPS_NAN, ArrayT, Bounds, Nan, as_size, asked_dtype, choose
from strew._bins import lacks_64_bit
from strew._dtypes import FLOAT, Format
from strew._framework import Array, Framework
from strew._frameworks import framework_of
from strew._index_map import IndexMap
from strew._plan import index_and_form, slots_of
from strew._sizes import check_not_stray
from strew._specs import Gather, Partial


def partial_add(
    src: ArrayT,
    index: Any,
    *,
    dim_size: int | None = None,
    out: ArrayT | None = None,
    bounds: Bounds = "error",
    nan: Nan = "propagate",
) -> ArrayT:
    """Sums floats by slot along the first axis, as `scatter_add` does, but rounds nothing.

    It returns partial sums: integers in the shape of the result, with one more axis of words. Pass
    them as `out` to add more terms of the same dtype, and to `partial_round` at the end. The other
    arguments are as for `scatter`. There is no gradient.

    >>> sums = None
    >>> for chunk in np.array([[1e30, 1.0], [-1e30, 2.0]]):
    ...     sums = strew.partial_add(chunk, [0, 0], dim_size=1, out=sums)
    >>> strew.partial_round(sums, np.float64)
    array([3.])
    """
    on = framework_of(src)
    values = on.detach(on.array("src", src))
    terms, words = _format_and_words(on, "src", values.dtype)
    if values.ndim == 0:
        raise ValueError("src has no axes, but its first must lie along the index")
    row, slots = (
        tuple(values.shape[1:]),
        None if dim_size is None else as_size("dim_size", dim_size),
    )
    if out is not None:
        shape = _shape_of_sums(on, "out", on.output("out", out), terms, words)
        if not shape or shape[1:] != row or (slots is not None and slots != shape[0]):
            wanted = ("any number" if slots is None else slots, *row)
            raise ValueError(f"out has sums of shape {shape}, but the result has {wanted}")
        slots = shape[0]
    entries, form = index_and_form(on, "index", index, values, values.shape[0], slots)
    if slots is None:
        slots = slots_of(on, index, entries, values.shape, 0)
        if form == abi.INDEX_TENSOR:
            check_not_stray(slots, values.shape[0], (*row, words), "dim_size")

    # The op takes only a tensor as its index, and drops what is outside the slots.
    reading = Gather(0, form, choose("bounds", bounds, BOUNDS), True, ())
    places = IndexMap(on, reading, entries, (slots, *row), values.shape).slots()
    if choose("nan", nan, SKIPS_NAN):
        places = on.xp.where(on.xp.isnan(on.widened(values)), -1, places)
    spec = Partial(terms.dlpack, abi.SUM, (slots, *row, 2 * words), on.dtype("int32"))
    sums: Array = out
    if out is None:
        halves = on.apply("partial_add", spec, values, places)
        sums = halves if lacks_64_bit(on) else halves.view(on.dtype("int64"))
    elif on.can_launch_in_place(sums, (values, places)) and on.is_contiguous(sums):
        on.launch_in_place("partial_add", spec, (_halves(on, sums),), (values, places))
    else:
        sums = on.assign(
            sums, _merged(on, terms, sums, on.apply("partial_add", spec, values, places))
        )
    return sums  # type: ignore[no-any-return]


def partial_merge(sums: ArrayT, other: ArrayT, terms: Any) -> ArrayT:
    """Returns the partial sums of the terms of both. `terms` is the dtype of those terms.

    >>> left, right = (strew.partial_add(np.array([x]), [0]) for x in (1.0, 2.0))
    >>> strew.partial_round(strew.partial_merge(left, right, np.float64), np.float64, "mean")
    array([1.5])
    """
    on = framework_of(sums)
    fmt, words = _format_and_words(on, "terms", on.as_dtype(terms))
    left, right = on.array("sums", sums), on.array("other", other)
    own = _shape_of_sums(on, "sums", left, fmt, words)
    others = _shape_of_sums(on, "other", right, fmt, words)
    if own != others:
        raise ValueError(f"other has sums of shape {others}, but sums has {own}")
    return _merged(on, fmt, left, right)  # type: ignore[no-any-return]


def partial_round(
    sums: ArrayT, terms: Any, reduce: Literal["sum", "mean"] = "sum", *, dtype: Any = None
) -> ArrayT:
    """Rounds partial sums once, to the bits of an `exact` sum or mean of all their terms.

    `terms` is the dtype of the terms, which the result has too unless `dtype` names another float.
    An empty slot gives 0.

    >>> sums = strew.partial_add(np.float16([2048, 1]), [0, 0])
    >>> strew.partial_round(sums, np.float16, dtype=np.float32)
    array([2049.], dtype=float32)
    """
    on = framework_of(sums)
    given = on.as_dtype(terms)
    fmt, words = _format_and_words(on, "terms", given)
    wanted = asked_dtype(on, None, dtype, given)
    _format_and_words(on, "dtype", wanted)
    array = on.array("sums", sums)
    shape = _shape_of_sums(on, "sums", array, fmt, words)
    reduction = choose("reduce", reduce, {"sum": abi.SUM, "mean": abi.MEAN})
    spec = Partial(fmt.dlpack, reduction, shape, wanted)
    return on.apply("partial_round", spec, _halves(on, array))  # type: ignore[no-any-return]


def _format_and_words(on: Framework, name: str, dtype: Any) -> tuple[Format, int]:
    # This is imported late, because it imports the native module.
    from strew._partial_words import WORDS

    fmt = on.format_of(name, dtype)
    if fmt.kind != FLOAT:
        raise TypeError(f"{name} has dtype {dtype}, but partial sums are of real floats")
    return fmt, WORDS[fmt.name]


def _shape_of_sums(
    on: Framework, name: str, sums: Array, terms: Format, words: int
) -> tuple[int, ...]:
    """Checks an array of partial sums, and returns its shape without the axis of words."""
    last = {"int64": words, "int32": 2 * words}.get(on.format_of(name, sums.dtype).name)
    if sums.ndim == 0 or sums.shape[-1] != last:
        hint = ". Without jax_enable_x64, load them with view(np.int32)" if lacks_64_bit(on) else ""
        raise ValueError(
            f"{name} is {sums.dtype} of shape {tuple(sums.shape)}, but partial sums of "
            f"{terms.name} have a last axis of {words} int64 or {2 * words} int32{hint}"
        )
    return tuple(sums.shape[:-1])


def _packed_copy(sums: Array) -> Array:
    return (sums.flatten() + 0).reshape(sums.shape)


def _halves(on: Framework, sums: Array) -> Array:
    """Views the words as int32. The ops ignore strides, so any other layout is packed first."""
    return (sums if on.is_contiguous(sums) else _packed_copy(sums)).view(on.dtype("int32"))


def _merged(on: Framework, terms: Format, sums: Array, other: Array) -> Array:
    halves = _halves(on, _packed_copy(sums))
    spec = Partial(terms.dlpack, abi.SUM, tuple(halves.shape), halves.dtype)
    return on.apply("partial_merge", spec, halves, _halves(on, other)).view(sums.dtype)
