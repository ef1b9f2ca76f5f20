"""NumPy's datetime64 and timedelta64 as ticks: int64 counts of their unit, with NaT the least."""

from typing import Any

import numpy as np

from strew._framework import Array

NAT = -(2**63)


def as_times(name: str, value: object) -> Array:
    """Returns a plain array in native byte order."""
    times = np.asarray(value)
    if isinstance(value, np.ma.MaskedArray) or times.dtype.kind not in "mM":
        raise TypeError(
            f"{name} is a {type(value).__name__} of {getattr(value, 'dtype', times.dtype)}, but "
            "must be plain datetime64 or timedelta64, with no mask or time zone"
        )
    return times.astype(times.dtype.newbyteorder("="), copy=False)


def times_like(name: str, value: Any, dtype: Any) -> Array:
    """Reads times of the kind of `dtype`, in their own unit. They may be strings or objects."""
    given = np.asarray(value)
    try:
        times = given.astype(dtype.kind + "8") if given.dtype.kind in "OSU" else given
    except (TypeError, ValueError):
        times = given
    if times.dtype.kind != dtype.kind:
        raise TypeError(f"{name} is {value!r}, but must hold {dtype.type.__name__}")
    return as_times(name, times)


def ticks_in(name: str, times: Array, dtype: Any) -> Array:
    """Returns the ticks in the unit of `dtype`. NumPy itself would round or wrap in silence."""
    if times.dtype == dtype:
        return times.view(np.int64)
    try:
        converted = times.astype(dtype, casting="same_kind")
        fits = ((converted.astype(times.dtype) == times) | np.isnat(times)).all()
    except OverflowError:
        fits = False
    if not fits:
        raise ValueError(f"{name} has a time that {dtype} cannot hold: convert both to one unit")
    return converted.view(np.int64)
