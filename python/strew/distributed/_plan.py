"""An index that the ranks have checked and routed once."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NoReturn

from strew._arguments import Bounds, as_size
from strew._framework import Array
from strew.distributed._communicator import Communicator
from strew.distributed._edges import Edges
from strew.distributed._libraries import library_of
from strew.distributed._routes import Routes
from strew.distributed._slots import edge_sizes, ends_of, slots_of


class Plan:
    """This rank's 1-D index, and the routes to the owners of its slots. It is for PyTorch.

    Every rank builds it at once, and then passes it in place of the index. Such a call compares
    nothing between the ranks, sends no index, and does not wait for the device. The plan is a
    snapshot, and serves any values, width and reduction.

    Args:
        index: The slot of each of this rank's updates, or the rows that it reads.
        dim_size: The number of slots on all the ranks together.
        group: The process group, for all later calls.
        bounds: What an entry outside the slots means. It is applied here, for all later calls.

    Raises:
        IndexError: On every rank, if one has a bad index. Other errors reach every rank too.
    """

    _routes: Routes
    _edges: Edges | None = None

    def __init__(
        self, index: Any, dim_size: int, *, group: Any = None, bounds: Bounds = "error"
    ) -> None:
        comm, route = _ranks_for(index, group)

        def prepare() -> tuple[tuple[Array, int], dict[str, Any]]:
            size = as_size("dim_size", dim_size)
            slots = slots_of(comm, "index", index, index, size, bounds)
            return (slots, size), {"the call": "Plan", "dim_size": size}

        self._routes = route(comm, *comm.check_arguments(prepare))

    @classmethod
    def for_edges(
        cls,
        src_index: Any,
        index: Any,
        dim_size: int,
        *,
        src_size: int | None = None,
        group: Any = None,
        bounds: Bounds = "error",
    ) -> tuple[Plan, Plan]:
        """Returns plans for the sources and the targets of this rank's edges.

        `gather_scatter` takes the two together, and `gather` and `scatter` take either. The
        arguments are those of `gather_scatter`. An edge that either index drops is dropped in both.
        """
        comm, route = _ranks_for(index, group)

        def prepare() -> tuple[tuple[tuple[Array, Array], tuple[int, int]], dict[str, Any]]:
            sizes = edge_sizes(dim_size, src_size)
            terms = {"the call": "Plan.for_edges", "dim_size": sizes[0], "src_size": sizes[1]}
            return (ends_of(comm, index, src_index, index, sizes, bounds), sizes), terms

        ends, sizes = comm.check_arguments(prepare)
        edges = Edges(route(comm, ends[0], sizes[0]), route(comm, ends[1], sizes[1]))
        # Reading these works them out, so that no later call has to.
        _ = edges.source_reader, edges.target_reader
        sources, targets = object.__new__(cls), object.__new__(cls)
        sources._routes, targets._routes, targets._edges = edges.sources, edges.targets, edges
        return sources, targets

    @property
    def updates(self) -> int:
        """The length of this rank's index."""
        return len(self._routes.slots)

    @property
    def dim_size(self) -> int:
        """The number of slots on all the ranks together."""
        return self._routes.size

    @property
    def shard(self) -> slice:
        """The slots that this rank owns."""
        routes = self._routes
        first = min(routes.comm.rank * routes.share, routes.size)
        return slice(first, first + routes.comm.own_rows(routes.size))

    def __repr__(self) -> str:
        return f"distributed.Plan(updates={self.updates}, dim_size={self.dim_size})"

    # A plan never changes, so the copy of a model can share it.
    def __copy__(self) -> Plan:
        return self

    def __deepcopy__(self, memo: dict[int, Any]) -> Plan:
        return self

    def __reduce__(self) -> NoReturn:
        raise TypeError(
            "a distributed Plan belongs to its process group, so it cannot be saved: save the "
            "index, and build the plan again"
        )


def _ranks_for(index: Any, group: Any) -> tuple[Communicator, Callable[..., Routes]]:
    library = library_of("index", index)
    if library.kept_routes is None:
        raise TypeError(
            "index is a JAX array, but a distributed Plan takes a tensor: pass the index itself to "
            "each call, which under jit waits for nothing"
        )
    return library.communicator(group, index), library.kept_routes
