"""Saves a plan as its index, and builds it again from that when it is loaded.

Stored groups never reach the kernels, which do not check them. Their layout also differs between
devices.
"""

import sys
import traceback
import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from strew import _abi as abi
from strew import _native
from strew._framework import Array, Framework, ShapeDtype
from strew._kernels import plan_index_start
from strew._specs import Grouping

Words = NDArray[np.int32]

# torch.save's pickle protocol limits one object to 4 GiB, and its encoding may double bytes.
_PIECE_BYTES = 2**30
_DAMAGED = "the saved Plan is damaged: build it again from its index"


def index_in(storage: Array, updates: int) -> Array:
    """The slot of each update. One that was dropped is outside the slots."""
    start = plan_index_start(updates)
    return storage[..., start : start + updates]


def regroup(on: Framework, index: Array, slots: int) -> Array:
    """Builds a plan's storage from `index_in`, on the device of that index."""
    if index.ndim > 1:  # A batch of plans, from vmap.
        return on.xp.stack([regroup(on, row, slots) for row in index])
    return on.apply("plan", Grouping(abi.INDEX_TENSOR, abi.BOUNDS_DROP, len(index), slots), index)


def state_of(on: Framework, storage: Array, updates: int, slots: int) -> dict[str, Any]:
    """Returns what to pickle.

    The index is stored as bytes, since a loader may fill in arrays only after it has made the plan.
    """
    index = _to_host(index_in(storage, updates)).astype("<i4")
    data = index.tobytes()
    return {
        "index": [data[k : k + _PIECE_BYTES] for k in range(0, len(data), _PIECE_BYTES)],
        "shape": index.shape,
        "dim_size": slots,
        "crc32": _checksum(data, index.shape, slots),
        # The library loads this empty array onto a device, such as torch.load's map_location.
        "beside": on.full((0,), 0, storage.dtype, storage),
    }


def is_filled_later(state: dict[str, Any]) -> bool:
    """Whether release 0.1.0 saved this state, and its tensor does not have its values yet.

    From a file that is not a zip archive, torch.load reads the tensors after it makes the objects.
    """
    loader = getattr(sys.modules.get("torch.serialization"), "_legacy_load", None)
    if "_storage" not in state or loader is None:
        return False
    return any(
        frame.f_code is loader.__code__ for frame, _ in traceback.walk_stack(sys._getframe())
    )


def array_in(state: dict[str, Any]) -> Array:
    """The array that tells which library and device a loaded plan is for."""
    return state["_storage" if "_storage" in state else "beside"]


def restore(on: Framework, state: dict[str, Any]) -> tuple[Array, int, int]:
    """Returns the storage, updates and slots, from `state_of` or from what release 0.1.0 saved."""
    if "_storage" in state:
        storage, sizes = state["_storage"], (state["_updates"], state["_dim_size"])
        return rebuild(on, storage, sizes), *sizes
    data, shape, slots = b"".join(state["index"]), tuple(state["shape"]), state["dim_size"]
    _require(state["crc32"] == _checksum(data, shape, slots))
    index = np.frombuffer(data, "<i4").astype(np.int32).reshape(shape)
    return _build(on, index, slots, state["beside"]), shape[-1], slots


def rebuild(on: Framework, storage: Array, sizes: tuple[int, int] | None = None) -> Array:
    """Checks storage that any device built, and builds it again for the device that it is on.

    `sizes` are the updates and slots that it must have, if they are known.
    """
    words = _to_host(storage)
    _require(words.dtype == np.int32 and words.ndim > 0 and words.size > 0)
    # A batch of plans from vmap has leading axes.
    found = {_native.checked_plan_sizes(x.tobytes()) for x in words.reshape(-1, words.shape[-1])}
    own = found.pop()
    if own is None or found or sizes not in (None, own):
        raise ValueError(_DAMAGED)
    updates, slots = own
    return _build(on, index_in(words, updates).copy(), slots, storage)


def _build(on: Framework, index: Words, slots: int, beside: Array) -> Array:
    if hasattr(beside, "new_tensor"):
        entries = beside.new_tensor(index, dtype=on.dtype("int32"))
    elif hasattr(beside, "set"):
        entries = on.allocate(ShapeDtype(index.shape, index.dtype), beside)
        entries.set(np.ascontiguousarray(index))
    else:
        entries = on.xp.asarray(index)
    return regroup(on, entries, slots)


def _to_host(array: Array) -> Words:
    array = array.cpu().numpy() if hasattr(array, "new_tensor") else array
    words: Words = array.get() if hasattr(array, "set") else np.asarray(array)
    return words


def _checksum(data: bytes, shape: tuple[int, ...], slots: int) -> int:
    return zlib.crc32(data, zlib.crc32(np.array([*shape, slots], "<i8").tobytes()))


def _require(is_intact: bool) -> None:
    if not is_intact:
        raise ValueError(_DAMAGED)
