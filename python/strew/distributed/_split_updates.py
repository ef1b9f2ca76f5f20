"""A plain scatter or gather whose updates XLA has split over devices, which all have every slot."""

from strew import _split_updates
from strew._arguments import BOUNDS
from strew._framework import Array
from strew._specs import Gather, Scatter
from strew.distributed._arguments import from_front, to_front
from strew.distributed._libraries import library_of
from strew.distributed._local import local_index
from strew.distributed._routes import CHUNK_BYTES, Routes
from strew.distributed._slots import slots_of

_POLICIES = {number: name for name, number in BOUNDS.items()}


def register() -> None:
    _split_updates.OPS.update(scatter=_scatter, gather=_gather)


def _scatter(spec: Scatter, src: Array, index: Array, group: object) -> Array:
    routes = _routes(index, spec.shape[spec.dim], spec.bounds, group)
    on, along_rows = routes.on, spec._replace(dim=0, sorted=False)
    rows = routes.comm.after_check(to_front(on, src, spec.dim), routes.slots)
    shard = routes.reduce(along_rows, rows, CHUNK_BYTES)
    return from_front(on, routes.comm.join_shards(shard, routes.size), spec.dim)


def _gather(spec: Gather, src: Array, index: Array, group: object) -> Array:
    """The devices check the index together, since one that failed alone would hang the rest."""
    routes = _routes(index, src.shape[spec.dim], spec.bounds, group)
    rows = local_index(routes.on, routes.slots, routes.size).gather(
        to_front(routes.on, src, spec.dim)
    )
    return from_front(routes.on, rows, spec.dim)


def _routes(index: Array, size: int, bounds: int, group: object) -> Routes:
    library = library_of("index", index)
    comm = library.communicator(group, index)
    return library.routes(
        comm, slots_of(comm, "index", index, index, size, _POLICIES[bounds]), size
    )
