"""An index that has been checked and grouped once."""

from __future__ import annotations

from typing import Any

from strew._arguments import BOUNDS, Bounds, as_size, choose, slots_from_index
from strew._framework import Array, Framework
from strew._frameworks import framework_of
from strew._specs import ERROR, OFFSETS, PLAN, TENSOR, Grouping, Shape

# A plan cannot know how wide its results will be when it looks for a stray entry.
_LIKELY_WIDTH = 256


class Plan:
    """A 1-D index, sorted by slot once, for any values, width and reduction.

    It goes wherever an index does, and spares each call its sort. It is a snapshot, which lives in
    an array of the index's library and device, and takes 12 bytes for each update.

    Args:
        index: The slot of each update.
        dim_size: The number of slots. Without it, the largest entry plus one.
        bounds: What an entry outside the slots means. It is settled here, for every later call.

    >>> plan = strew.Plan(np.array([1, 0, 1]), 2)
    >>> strew.scatter_max(np.array([3, 4, 5]), plan)
    array([4, 5])
    """

    _storage: Array
    _updates: int
    _dim_size: int

    def __init__(self, index: Any, dim_size: int | None = None, *, bounds: Bounds = "error"):
        on = framework_of(index)
        index = _line(on, "index", index)
        if dim_size is None:
            dim_size = slots_from_index(on, index, (index.shape[0], _LIKELY_WIDTH), 0, "dim_size")
        policy = choose("bounds", bounds, BOUNDS)
        self._build(on, Grouping(TENSOR, policy, index.shape[0], _slots(dim_size)), index)

    @classmethod
    def from_offsets(cls, offsets: Any, updates: int | None = None) -> Plan:
        """From CSR offsets: slot `i` takes the updates from `offsets[i]` up to `offsets[i + 1]`.

        `updates` is how many there are in all; any outside the offsets are dropped. Without it, it
        is the last offset, which on a GPU waits for the device.

        >>> strew.scatter_add(np.array([1, 2, 4]), strew.Plan.from_offsets(np.array([0, 2, 2, 3])))
        array([3, 0, 4])
        """
        on = framework_of(offsets)
        offsets = _line(on, "offsets", offsets)
        if offsets.shape[0] == 0:
            raise ValueError("offsets is empty, but has one entry more than there are slots")
        if updates is None:
            updates = max(on.read_integer(lambda: offsets[-1], offsets, "updates"), 0)
        spec = Grouping(OFFSETS, ERROR, as_size("updates", updates), _slots(offsets.shape[0] - 1))
        plan = object.__new__(cls)
        plan._build(on, spec, offsets)
        return plan

    @property
    def updates(self) -> int:
        """The length of the index."""
        return self._updates

    @property
    def dim_size(self) -> int:
        """The number of slots."""
        return self._dim_size

    def __repr__(self) -> str:
        return f"Plan(updates={self._updates}, dim_size={self._dim_size})"

    def _build(self, on: Framework, spec: Grouping, index: Array) -> None:
        self._storage = on.apply("plan", spec, index)
        self._updates = spec.updates
        self._dim_size = spec.slots


def flatten(plan: Plan) -> tuple[list[Array], tuple[int, int]]:
    """For the libraries' trees of arrays."""
    return [plan._storage], (plan._updates, plan._dim_size)


def unflatten(arrays: Any, sizes: Any) -> Plan:
    plan = object.__new__(Plan)
    (plan._storage,) = arrays
    plan._updates, plan._dim_size = sizes
    return plan


def entries_of(
    on: Framework, name: str, index: object, beside: Array, updates: int | None, slots: int | None
) -> tuple[Array, int]:
    """The array and form of an index or plan. A plan must have those sizes that are given."""
    if not isinstance(index, Plan):
        return on.index(name, index, beside), TENSOR
    if updates is not None and updates != index._updates:
        raise ValueError(f"{name} is a {index!r}, but there are {updates} updates")
    if slots is not None and slots != index._dim_size:
        raise ValueError(f"{name} is a {index!r}, but there are {slots} slots")
    return on.array(name, index._storage), PLAN


def slots_of(on: Framework, index: object, entries: Array, shape: Shape, dim: int) -> int:
    """How many slots an index or plan implies, for updates of that shape."""
    if isinstance(index, Plan):
        return index._dim_size
    return slots_from_index(on, entries, shape, dim, "dim_size")


def _line(on: Framework, name: str, value: object) -> Array:
    index = on.index(name, value, None)
    if index.ndim != 1:
        raise ValueError(f"{name} has shape {tuple(index.shape)}, but a Plan takes one axis")
    return index


def _slots(dim_size: object) -> int:
    slots = as_size("dim_size", dim_size)
    if type(slots) is int and slots >= 2**31:
        raise ValueError(f"dim_size is {slots}, but a Plan has fewer than 2**31 slots")
    return slots
