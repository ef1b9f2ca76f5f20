"""Atomic updates of an array's elements, each of which returns the previous value.

They are atomic between threads, between processes on shared memory, and in Numba's parallel loops.
An integer, or a list or tuple of them, names one element:

>>> counts = np.zeros((2, 3), np.int64)
>>> int(strew.atomic.fetch_add(counts, (1, 2), 5)), int(counts[1, 2])
(0, 5)

A tuple of arrays names a batch, which is applied in any order. Each update gets a different
previous count, so this can give every item a position of its own:

>>> taken = np.zeros(2, np.int64)
>>> sorted(strew.atomic.fetch_add(taken, (np.array([1, 1, 1]),), 1).tolist())
[0, 1, 2]

Negative indices count from the end. A value that the array's dtype cannot hold is an error.
"""

from typing import Any

from strew.atomic._fetch import fetch as _fetch

__all__ = [
    "compare_exchange",
    "fetch_add",
    "fetch_and",
    "fetch_div",
    "fetch_lshift",
    "fetch_max",
    "fetch_min",
    "fetch_mod",
    "fetch_mul",
    "fetch_or",
    "fetch_rshift",
    "fetch_sub",
    "fetch_xor",
]


def fetch_add(array: Any, indices: Any, value: Any) -> Any:
    """Adds `value`. Integers wrap."""
    return _fetch("fetch_add", array, indices, value)


def fetch_sub(array: Any, indices: Any, value: Any) -> Any:
    """Subtracts `value`."""
    return _fetch("fetch_sub", array, indices, value)


def fetch_mul(array: Any, indices: Any, value: Any) -> Any:
    """Multiplies by `value`."""
    return _fetch("fetch_mul", array, indices, value)


def fetch_div(array: Any, indices: Any, value: Any) -> Any:
    """Divides by `value`, which must not be zero. Integers round down."""
    return _fetch("fetch_div", array, indices, value)


def fetch_mod(array: Any, indices: Any, value: Any) -> Any:
    """Takes the remainder of an integer, with the sign of `value`, which must not be zero."""
    return _fetch("fetch_mod", array, indices, value)


def fetch_and(array: Any, indices: Any, value: Any) -> Any:
    """Keeps the bits that are in `value`."""
    return _fetch("fetch_and", array, indices, value)


def fetch_or(array: Any, indices: Any, value: Any) -> Any:
    """Sets the bits that are in `value`."""
    return _fetch("fetch_or", array, indices, value)


def fetch_xor(array: Any, indices: Any, value: Any) -> Any:
    """Flips the bits that are in `value`."""
    return _fetch("fetch_xor", array, indices, value)


def fetch_lshift(array: Any, indices: Any, value: Any) -> Any:
    """Shifts left by `value`, which must be less than the width of the dtype."""
    return _fetch("fetch_lshift", array, indices, value)


def fetch_rshift(array: Any, indices: Any, value: Any) -> Any:
    """Shifts right by `value`, which must be less than the width of the dtype."""
    return _fetch("fetch_rshift", array, indices, value)


def fetch_min(array: Any, indices: Any, value: Any) -> Any:
    """Keeps the smaller. NaN wins, and -0 is below +0."""
    return _fetch("fetch_min", array, indices, value)


def fetch_max(array: Any, indices: Any, value: Any) -> Any:
    """Keeps the larger. NaN wins, and +0 is above -0."""
    return _fetch("fetch_max", array, indices, value)


def compare_exchange(array: Any, indices: Any, expected: Any, desired: Any) -> Any:
    """Stores `desired` if the element has the bits of `expected`. Returns the previous value."""
    return _fetch("compare_exchange", array, indices, desired, expected)
