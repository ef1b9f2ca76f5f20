"""An index that has been checked and grouped once."""

from __future__ import annotations

import copy
from typing import Any

from strew import _abi as abi
from strew import _pytrees
from strew._arguments import BOUNDS, Bounds, as_size, choose
from strew._framework import Array, Framework
from strew._frameworks import framework_of
from strew._loaded import loaded
from strew._sizes import slots_from_index
from strew._specs import Grouping, Shape

# The check for a stray entry needs the width of a row, which a plan cannot know, so it assumes
# this.
_LIKELY_WIDTH = 256
# Offsets that lack the last one are a common cause of errors about sizes. Passing only `updates`
# would silence the error but drop the last slot, so the advice names both arguments.
_IF_STARTS = (
    "If the offsets are only the starts of the slots, as EmbeddingBag's are, give "
    "Plan.from_offsets both updates and include_last_offset=False"
)


class Plan:
    """A 1-D index, sorted by slot once, for any values, width and reduction.

    Pass it in place of the index, and no call has to sort again. It is a snapshot of the index,
    held in an array of the same library and device, and takes 12 bytes for each update. Pickling
    stores only the index, and loading checks that and builds the plan again.

    Args:
        index: The slot of each update.
        dim_size: The number of slots. Without it, the largest entry plus one.
        bounds: What an entry outside the slots means. It is applied here, for all later calls.

    >>> plan = strew.Plan(np.array([1, 0, 1]), 2)
    >>> strew.scatter_max(np.array([3, 4, 5]), plan)
    array([4, 5])
    """

    _storage: Array
    _updates: int
    _dim_size: int
    # It is true after torch.load's older format, which fills in the storage only later.
    _is_unchecked = False

    def __init__(self, index: Any, dim_size: int | None = None, *, bounds: Bounds = "error"):
        on = framework_of(index)
        index = _as_1d(on, "index", index)
        if dim_size is None:
            dim_size = slots_from_index(on, index, (index.shape[0], _LIKELY_WIDTH), 0, "dim_size")
        policy = choose("bounds", bounds, BOUNDS)
        self._build(on, Grouping(abi.INDEX_TENSOR, policy, index.shape[0], _slots(dim_size)), index)

    @classmethod
    def from_offsets(
        cls, offsets: Any, updates: int | None = None, *, include_last_offset: bool = True
    ) -> Plan:
        """From CSR offsets: slot `i` takes the updates from `offsets[i]` up to `offsets[i + 1]`.

        `updates` is how many there are in all; any outside the offsets are dropped. Without it, it
        is the last offset, which on a GPU waits for the device.

        With `include_last_offset=False` there is one offset for each slot, as EmbeddingBag has by
        default, and the last slot runs to `updates`.

        >>> strew.scatter_add(np.array([1, 2, 4]), strew.Plan.from_offsets(np.array([0, 2, 2, 3])))
        array([3, 0, 4])
        >>> bags = strew.Plan.from_offsets(np.array([0, 2]), 3, include_last_offset=False)
        >>> strew.scatter_add(np.array([1, 2, 4]), bags)
        array([3, 4])
        """
        on = framework_of(offsets)
        offsets = _as_1d(on, "offsets", offsets)
        if not include_last_offset:
            if updates is None:
                raise ValueError("updates must be given, since the offsets lack the last one")
            end = on.full((1,), as_size("updates", updates), on.dtype("int64"), offsets)
            offsets = on.xp.concatenate([offsets, end])
        if offsets.shape[0] == 0:
            raise ValueError("offsets is empty, but has one entry more than there are slots")
        if updates is None:
            try:
                updates = max(on.read_integer(lambda: offsets[-1], offsets, "updates"), 0)
            except ValueError as error:
                raise ValueError(f"{error}. {_IF_STARTS}") from None
        spec = Grouping(
            abi.INDEX_OFFSETS,
            abi.BOUNDS_ERROR,
            as_size("updates", updates),
            _slots(offsets.shape[0] - 1),
        )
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

    def to(self, device: Any) -> Plan:
        """Returns this plan on another device of its library, and leaves it unchanged.

        Devices group a plan differently, so this moves only the index, and sorts it there.

        >>> strew.Plan(torch.tensor([1, 0, 1]), 2).to("cpu")
        Plan(updates=3, dim_size=2)
        """
        # This is imported late, because it imports NumPy and the native module.
        from strew._saved_plans import index_in, regroup

        storage = self._checked_storage()
        on, index = framework_of(storage), index_in(storage, self._updates)
        moved = on.to_device(index, device)
        if moved is index:
            return self
        return unflatten([regroup(on, moved, self._dim_size)], (self._updates, self._dim_size))

    def __repr__(self) -> str:
        return f"Plan(updates={self._updates}, dim_size={self._dim_size})"

    def __getstate__(self) -> dict[str, Any]:
        # This is imported late, because it imports NumPy and the native module.
        from strew._saved_plans import state_of

        storage = self._checked_storage()
        return state_of(framework_of(storage), storage, self._updates, self._dim_size)

    def __setstate__(self, state: dict[str, Any]) -> None:
        from strew._saved_plans import array_in, is_filled_later, restore

        if is_filled_later(state):
            vars(self).update(state, _is_unchecked=True)
        else:
            self._storage, self._updates, self._dim_size = restore(
                framework_of(array_in(state)), state
            )

    def _checked_storage(self) -> Array:
        # In a compiled function the op itself makes the check.
        if self._is_unchecked and not loaded.torch.compiler.is_compiling():
            from strew._saved_plans import rebuild

            on = framework_of(self._storage)
            self._storage = rebuild(on, self._storage, (self._updates, self._dim_size))
            self._is_unchecked = False
        return self._storage

    # These avoid `__getstate__`, which would copy to the host and sort again.
    def __copy__(self) -> Plan:
        return unflatten(*flatten(self))

    def __deepcopy__(self, memo: dict[int, Any]) -> Plan:
        return unflatten(*copy.deepcopy(flatten(self), memo))

    def _build(self, on: Framework, spec: Grouping, index: Array) -> None:
        self._storage = on.apply("plan", spec, index)
        self._updates = spec.updates
        self._dim_size = spec.slots


def flatten(plan: Plan) -> tuple[list[Array], tuple[int, int]]:
    """Splits a plan into its array and its sizes, as a pytree node."""
    return [plan._checked_storage()], (plan._updates, plan._dim_size)


def unflatten(arrays: Any, sizes: Any) -> Plan:
    plan = object.__new__(Plan)
    (plan._storage,) = arrays
    plan._updates, plan._dim_size = sizes
    return plan


_pytrees.NODES.append(_pytrees.Node(Plan, flatten, unflatten, ("_storage",)))


def index_and_form(
    on: Framework, name: str, index: object, beside: Array, updates: int | None, slots: int | None
) -> tuple[Array, int]:
    """Returns the array and the form of an index or plan.

    A plan must match `updates` and `slots`, unless they are None.
    """
    if not isinstance(index, Plan):
        return on.index(name, index, beside), abi.INDEX_TENSOR
    if updates is not None and updates != index._updates:
        advice = f". {_IF_STARTS}" if updates > index._updates else ""
        raise ValueError(f"{name} is a {index!r}, but there are {updates} updates{advice}")
    if slots is not None and slots != index._dim_size:
        advice = f". {_IF_STARTS}" if slots == index._dim_size + 1 else ""
        raise ValueError(f"{name} is a {index!r}, but there are {slots} slots{advice}")
    return on.array(name, index._checked_storage()), abi.INDEX_PLAN


def slots_of(on: Framework, index: object, entries: Array, shape: Shape, dim: int) -> int:
    """How many slots an index or plan implies, for updates of that shape."""
    if isinstance(index, Plan):
        return index._dim_size
    return slots_from_index(on, entries, shape, dim, "dim_size")


def _as_1d(on: Framework, name: str, value: object) -> Array:
    index = on.index(name, value, None)
    if index.ndim != 1:
        raise ValueError(f"{name} has shape {tuple(index.shape)}, but a Plan takes one axis")
    return index


def _slots(dim_size: object) -> int:
    slots = as_size("dim_size", dim_size)
    if type(slots) is int and slots >= 2**31:
        raise ValueError(f"dim_size is {slots}, but a Plan has fewer than 2**31 slots")
    return slots
