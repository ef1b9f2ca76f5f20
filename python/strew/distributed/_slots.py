"""Checks an index, and applies its bounds policy. Call these within `check_arguments`."""

from strew import _abi as abi
from strew._arguments import BOUNDS, as_size, choose
from strew._framework import Array
from strew.distributed._communicator import Communicator


def slots_of(
    comm: Communicator, name: str, index: object, beside: Array, size: int, bounds: object
) -> Array:
    """The slot of each entry, or -1. Its dtype is the same on every rank."""
    on, xp, policy = comm.on, comm.on.xp, choose("bounds", bounds, BOUNDS)
    entries = on.index(name, index, beside)
    if entries.ndim != 1:
        raise ValueError(f"{name} has shape {tuple(entries.shape)}, but must have one axis")
    dtype = on.dtype("int32" if size + comm.count < 2**31 else "int64")
    if entries.dtype.itemsize < dtype.itemsize:
        entries = on.cast(entries, dtype)
    low = -size if policy == abi.BOUNDS_WRAP else 0
    if policy in (abi.BOUNDS_ERROR, abi.BOUNDS_WRAP):
        entries = comm.check_index(name, entries, (entries < low) | (entries >= size), size)
    elif policy == abi.BOUNDS_CLIP:
        entries = xp.clip(entries, 0, size - 1)
    is_inside = (entries >= low) & (entries < size)
    return on.cast(xp.where(is_inside, xp.where(entries < 0, entries + size, entries), -1), dtype)


def edge_sizes(dim_size: object, src_size: object) -> tuple[int, int]:
    """The numbers of targets and of sources."""
    size = as_size("dim_size", dim_size)
    return size, size if src_size is None else as_size("src_size", src_size)


def ends_of(
    comm: Communicator,
    index: object,
    src_index: object,
    beside: Array,
    sizes: tuple[int, int],
    bounds: object,
) -> tuple[Array, Array]:
    """The target and the source of each edge. Both are -1 if either is dropped."""
    targets = slots_of(comm, "index", index, beside, sizes[0], bounds)
    sources = slots_of(comm, "src_index", src_index, beside, sizes[1], bounds)
    if len(targets) != len(sources):
        raise ValueError(f"index has {len(targets)} entries, but src_index has {len(sources)}")
    is_dropped = (targets < 0) | (sources < 0)
    return comm.on.xp.where(is_dropped, -1, targets), comm.on.xp.where(is_dropped, -1, sources)
