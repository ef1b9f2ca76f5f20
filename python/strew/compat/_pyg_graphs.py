"""Groups a graph's edges once, for all the layers that use it and for both passes.

A tensor's version does not show a write through NumPy, `.data` or another library's kernel. So a
graph is kept as a copy, and a layer reuses it only if its own edges are equal to that.

On a GPU, waiting for that comparison would stop the host from running ahead. So a layer whose edges
have stayed the same may guess that they still are, and ask only once its own work is enqueued.
"""

import weakref
from collections.abc import Callable, Hashable
from itertools import count
from typing import Any, TypeVar

import torch
from torch import Tensor
from torch.compiler import is_compiling

import strew
from strew.torch._state import can_skip_dispatcher, current_stream

Derived = TypeVar("Derived")

# With fewer edges, comparing them costs more than sorting them again.
_LEAST_TO_COMPARE = 1 << 18
# With no more than this, a sum needs no sort.
_MOST_UNSORTED = 1 << 14

_clock = count()


class Graph:
    """Edges that nothing can change, and what has been derived from them."""

    def __init__(self, edges: Tensor, has_all_loops: bool = False) -> None:
        self.edges = edges
        self.has_all_loops = has_all_loops  # If so, it is known that no node is isolated.
        self.rows = edges.unbind()
        self.kind = _kind_of(edges)
        self.last_use = next(_clock)
        self.origin: Callable[[], Tensor | None] = lambda: None
        self.steady_nodes = -1  # Their number, once a layer has found these valid edges again.
        self._derived: dict[Hashable, Any] = {}

    def derive(self, key: Hashable, make: Callable[[], Derived]) -> Derived:
        if key not in self._derived:
            # A later backward pass could not save an inference tensor.
            with torch.inference_mode(False), torch.no_grad():
                self._derived[key] = make()
        return self._derived[key]  # type: ignore[no-any-return]

    def fits(self, nodes: int) -> bool:
        """Whether each end is one of that many nodes. On a GPU, it waits for the device."""
        return nodes > 0 and bool(((self.edges >= 0) & (self.edges < nodes)).all())

    def marked_edges(self) -> Tensor:
        """The edges, for code that is not a user's. They lead back here with no comparing."""
        marked = self.edges.detach()
        vars(marked)["_strew_graph"] = self
        return marked

    def index(self, row: int, nodes: int, sorts_anyway: bool = False) -> Any:
        """One row of the edges, as a plan if the op that it is for would sort it."""
        if sorts_anyway or self.edges.shape[1] > _MOST_UNSORTED:
            return self.derive((row, nodes), lambda: strew.Plan(self.rows[row], nodes))
        return self.rows[row]


# A graph lives as long as it is the last that some layer used.
_kept: weakref.WeakKeyDictionary[Any, Graph] = weakref.WeakKeyDictionary()


def _kind_of(edges: Tensor) -> Hashable:
    gpu = edges.get_device()
    return edges.shape, edges.dtype, gpu, current_stream(gpu) if gpu >= 0 else None


def can_keep(edge_index: Tensor) -> bool:
    """Whether the edges can be read now, and what follows from them kept for later calls."""
    return can_skip_dispatcher((edge_index,)) and not (
        edge_index.is_cuda and torch.cuda.is_current_stream_capturing()
    )


def suits_guess(edge_index: Tensor) -> bool:
    """Only a large graph gives a GPU enough work for the host to run ahead of it."""
    return (
        type(edge_index) is Tensor
        and edge_index.is_cuda
        and edge_index.shape[1] >= _LEAST_TO_COMPARE
    )


def _likeliest(edge_index: Tensor) -> Graph | None:
    kind = _kind_of(edge_index)
    alike = [known for known in _kept.copy().values() if known.kind == kind]
    return max(alike, key=lambda g: (g.origin() is edge_index, g.last_use), default=None)


def _use(layer: Any, graph: Graph, edge_index: Tensor) -> None:
    graph.origin, graph.last_use = weakref.ref(edge_index), next(_clock)
    _kept[layer] = graph


def keep(layer: Any, edge_index: Tensor, nodes: int = -1) -> Graph:
    """The graph with these edges. On a GPU, finding one that is known waits for the device."""
    graph = _likeliest(edge_index)
    if graph is None or not torch.equal(graph.edges, edge_index):
        with torch.inference_mode(False):
            graph = Graph(edge_index.clone(memory_format=torch.contiguous_format))
    elif _kept.get(layer) is graph and nodes != graph.steady_nodes and graph.fits(nodes):
        graph.steady_nodes = nodes
    _use(layer, graph, edge_index)
    return graph


def with_guess(
    layer: Any, edge_index: Tensor, nodes: int, run: Callable[[Graph], Tensor]
) -> Tensor:
    """Returns `run(keep(...))`. If it guesses wrong, it has first called `run` on another graph."""
    graph = _likeliest(edge_index)
    # With as many nodes as before, even the wrong edges are in range.
    if graph is not None and graph.origin() is edge_index and graph.steady_nodes == nodes:
        differs = torch.ne(graph.edges, edge_index).any().to("cpu", non_blocking=True)
        compared = torch.cuda.current_stream(edge_index.device).record_event()
        result = run(graph)
        compared.synchronize()
        if not differs:
            _use(layer, graph, edge_index)
            return result
    return run(keep(layer, edge_index, nodes))


def forget(layer: Any) -> None:
    _kept.pop(layer, None)


def graph_of(layer: Any, edges: Tensor) -> Graph | None:
    """It is None if each op should sort the edges for itself."""
    if is_compiling():
        return None
    private: Graph | None = vars(edges).get("_strew_graph")
    if private is None and edges.shape[1] >= _LEAST_TO_COMPARE and can_keep(edges):
        return keep(layer, edges)
    return private
