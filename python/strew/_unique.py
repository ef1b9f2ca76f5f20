"""Reductions by key, for keys that are too sparse to be slots."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, overload

from strew._arguments import ArrayT, CompositeReduce, Reduce, as_axis, as_size
from strew._dtypes import INTEGER
from strew._framework import Array, Framework
from strew._frameworks import framework_of
from strew._options import Options
from strew._scatter import scatter
from strew._specs import Unique

if TYPE_CHECKING:
    from typing_extensions import Unpack


@overload
def scatter_unique(
    src: Any,
    keys: ArrayT,
    reduce: Reduce | CompositeReduce = "sum",
    *,
    dim: int = 0,
    capacity: None = None,
    **options: Unpack[Options],
) -> tuple[ArrayT, ArrayT]: ...
@overload
def scatter_unique(
    src: Any,
    keys: ArrayT,
    reduce: Reduce | CompositeReduce = "sum",
    *,
    dim: int = 0,
    capacity: int,
    **options: Unpack[Options],
) -> tuple[ArrayT, ArrayT, ArrayT]: ...
def scatter_unique(
    src: Any,
    keys: Any,
    reduce: Reduce | CompositeReduce = "sum",
    *,
    dim: int = 0,
    capacity: int | None = None,
    **options: Unpack[Options],
) -> tuple[Any, ...]:
    """Returns the keys that are present, ascending, and the reduction of `src` for each.

    Time and memory follow the number of keys, and not their range. The reductions, the gradients
    and the options are those of `scatter`, except that there is no `bounds` or `out`.

    Args:
        src: The updates, or one number for them all.
        keys: Integers of any dtype and sign, one for each position along `dim`.
        reduce: As for `scatter`.
        dim: The axis that is reduced.
        capacity: The length of the results. With it, the call waits for nothing and can be
            compiled, and it also returns how many keys are present. Past those, the keys are their
            dtype's largest value, and the slots are empty.

    Raises:
        ValueError: If more keys are present than `capacity`. On a GPU it comes from a later call,
            or from `check`.

    >>> strew.scatter_unique(np.array([1.0, 2.0, 4.0]), np.array([10**15, -3, 10**15]))
    (array([              -3, 1000000000000000]), array([2., 5.]))
    >>> strew.scatter_unique(np.array([1, 2, 4]), np.int8([7, -3, 7]), "max", capacity=3)
    (array([ -3,   7, 127], dtype=int8), array([2, 4, 0]), array(2))
    """
    for name in ("bounds", "out"):
        if name in options:
            raise TypeError(f"scatter_unique takes no {name}, since the keys decide the slots")
    has_axes = getattr(src, "ndim", 0) != 0
    on = framework_of(src if has_axes else keys)
    keys = _as_keys(on, keys, src if has_axes else None)
    if has_axes and src.shape[as_axis("dim", dim, src.ndim)] != keys.shape[0]:
        raise ValueError(
            f"there are {keys.shape[0]} keys, but src has shape {tuple(src.shape)} and dim is {dim}"
        )
    distinct, ranks, *count = _ranked(on, keys, capacity)
    # If a GPU finds too many keys, it gives ranks of -1 and reports that itself.
    options["bounds"] = "error" if capacity is None else "drop"
    return distinct, scatter(src, ranks, dim, distinct.shape[0], reduce, **options), *count


@overload
def unique(keys: ArrayT, *, capacity: None = None) -> tuple[ArrayT, ArrayT]: ...
@overload
def unique(keys: ArrayT, *, capacity: int) -> tuple[ArrayT, ArrayT, ArrayT]: ...
def unique(keys: Any, *, capacity: int | None = None) -> tuple[Any, ...]:
    """Returns the keys that are present, ascending, and the rank of each of `keys` among them.

    The ranks are an index for any other op, so several reductions can share them. `keys` and
    `capacity` are as for `scatter_unique`.

    >>> present, ranks = strew.unique(np.array([900, -3, 900]))
    >>> present, strew.scatter_var(np.array([1.0, 2.0, 5.0]), ranks, correction=0)
    (array([ -3, 900]), array([0., 4.]))
    """
    on = framework_of(keys)
    return _ranked(on, _as_keys(on, keys, None), capacity)


def _as_keys(on: Framework, given: object, beside: Array) -> Array:
    keys = on.array("keys", given, beside)
    if isinstance(given, (list, tuple)) and not given:
        keys = on.cast(keys, on.dtype("int64"))
    fmt = on.format_of("keys", keys.dtype)
    if fmt.kind != INTEGER or fmt.name == "bool":
        raise TypeError(f"keys has dtype {keys.dtype}, but must hold integers")
    if keys.ndim != 1:
        raise ValueError(
            f"keys has shape {tuple(keys.shape)}, but must have one axis: flatten it with src, or "
            "pack the coordinates of each point into one integer"
        )
    return keys


def _ranked(on: Framework, keys: Array, capacity: object) -> tuple[Array, ...]:
    if capacity is not None:
        spec = Unique(as_size("capacity", capacity), waits=False)
        distinct, count, ranks = on.apply("unique", spec, keys)
        return distinct, ranks, count
    distinct, count, ranks = on.apply("unique", Unique(keys.shape[0], waits=True), keys)
    present = distinct[: on.read_integer(lambda: count, keys, "capacity")]
    # This makes a copy. A slice would keep room for every key alive.
    return on.xp.concatenate([present]), ranks
