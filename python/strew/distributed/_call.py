"""What a call does differently if its index is a plan."""

from collections.abc import Callable
from typing import Any

from strew._arguments import Bounds, as_size
from strew._scalars import NUMBERS
from strew.distributed._across import Across
from strew.distributed._communicator import Prepared
from strew.distributed._edges import Edges
from strew.distributed._libraries import library_of
from strew.distributed._plan import Plan
from strew.distributed._routes import CHUNK_BYTES, Routes
from strew.distributed._slots import edge_sizes, ends_of, slots_of


class Call:
    """The ranks and the index of one call. Use `routes` and `edges` within `check_arguments`."""

    def __init__(self, src: object, index: Any, group: Any) -> None:
        self.plan = index if isinstance(index, Plan) else None
        # This is the index, or an array that stands for the plan.
        self.index = index if self.plan is None else self.plan._routes.slots
        if self.plan is not None or isinstance(src, NUMBERS):
            name, self._beside = "index", self.index
        else:
            name, self._beside = "src", src
        self._library = library_of(name, self._beside)
        if self.plan is None:
            self.comm = self._library.communicator(group, self._beside)
        elif group is None:
            self.comm = self.plan._routes.comm
        else:
            raise ValueError("group is given beside a plan, which has its own: give it to Plan")

    def check_arguments(
        self, prepare: Callable[[], Prepared], describe: Callable[[Prepared], dict[str, Any]]
    ) -> Prepared:
        """Without a plan, the ranks share their errors, and compare what `describe` returns."""
        if self.plan is not None:
            return prepare()

        def prepare_and_describe() -> tuple[Prepared, dict[str, Any]]:
            prepared = prepare()
            return prepared, describe(prepared)

        return self.comm.check_arguments(prepare_and_describe)

    def routes(self, index: object, dim_size: object, bounds: Bounds) -> Routes:
        if self.plan is not None:
            return _routes_of(self.plan, "dim_size", dim_size)
        size = as_size("dim_size", dim_size)
        slots = slots_of(self.comm, "index", index, self._beside, size, bounds)
        return self._library.routes(self.comm, slots, size)

    def edges(self, src_index: object, dim_size: object, src_size: object, bounds: Bounds) -> Edges:
        if self.plan is None and not isinstance(src_index, Plan):
            sizes = edge_sizes(dim_size, src_size)
            ends = ends_of(self.comm, self.index, src_index, self._beside, sizes, bounds)
            routes = self._library.routes
            return Edges(routes(self.comm, ends[0], sizes[0]), routes(self.comm, ends[1], sizes[1]))
        if self.plan is not None and isinstance(src_index, Plan):
            edges = self.plan._edges
            if edges is not None and edges.sources is _routes_of(src_index, "src_size", src_size):
                _routes_of(self.plan, "dim_size", dim_size)
                return edges
        raise ValueError(
            "src_index and index must both be arrays, or be the two plans from one call of "
            "Plan.for_edges, in that order"
        )

    def across(
        self, routes: Routes, edges: Edges | None = None, chunk_bytes: int = CHUNK_BYTES
    ) -> Across:
        return self._library.across(routes, edges, chunk_bytes)


def _routes_of(plan: Plan, name: str, size: object) -> Routes:
    if size is not None and as_size(name, size) != plan.dim_size:
        raise ValueError(f"{name} is {size}, but the plan has {plan.dim_size} slots")
    return plan._routes
