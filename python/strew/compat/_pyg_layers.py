"""Puts the fused steps into a layer, and takes them out.

They go in the layer's own dictionary and not in its class, which is where TorchScript looks.
Pickled models name `blank` here.
"""

import weakref
from collections.abc import Callable
from functools import partial
from types import MethodType
from typing import Any

import torch
from torch import Tensor
from torch.compiler import is_compiling
from torch_geometric import nn, utils
from torch_geometric.nn.conv.gcn_conv import gcn_norm

from strew.compat import _pyg_attention as attention
from strew.compat import _pyg_edge_conv as edge_conv
from strew.compat import _pyg_fusion as fusion
from strew.compat import _pyg_gin as gin
from strew.compat import _pyg_graphs as graphs
from strew.compat._pyg_checks import (
    MODULE_HOOKS,
    has_hooks,
    is_supported,
    is_the_librarys,
    reduction_of,
    why_not_fusable,
)
from strew.torch._state import may_have_saving_hooks

Step = Callable[..., Tensor | str]

_PLAIN_LAYERS = (
    *(nn.APPNP, nn.GCN2Conv, nn.GCNConv, nn.GINConv, nn.GraphConv),
    *(nn.LGConv, nn.SAGEConv, nn.SGConv, nn.TAGConv),
)
_PROPAGATES: dict[type, Step] = {
    **dict.fromkeys(_PLAIN_LAYERS, fusion.propagate),
    **dict.fromkeys((nn.GATConv, nn.GATv2Conv), attention.weighted_sum),
    nn.TransformerConv: attention.transformer,
    nn.EdgeConv: edge_conv.propagate,
}
_EDGE_UPDATERS: dict[type, Step] = {
    nn.GATConv: attention.gat_shares,
    nn.GATv2Conv: attention.gatv2_shares,
}

# For each layer and method, why its last eager call ran the layer's own code, or None. It stays
# empty until some call has done so.
_last_calls: weakref.WeakKeyDictionary[Any, dict[str, str | None]] = weakref.WeakKeyDictionary()


def _kind_of(layer: Any) -> Any:
    """Parametrizations and FSDP move a layer into a subclass of its own."""
    for kind in type(layer).__mro__:
        if kind in _PROPAGATES:
            return kind
    return type(layer)


def _run(layer: Any, name: str, step: Step, edge_index: Any, *arguments: Any, **inputs: Any) -> Any:
    result: Any = "it was given positional arguments" if arguments else None
    result = result or why_not_fusable(layer, edge_index)
    try:
        result = result or step(layer, edge_index, **inputs)
    except IndexError:
        # Run the layer's own code to get its error, which names edge_index. On a GPU that would be
        # a device assert, so there Strew's error is kept.
        if edge_index.is_cpu:
            getattr(type(layer), name)(layer, edge_index, **inputs)
        raise
    is_left = isinstance(result, str)
    if not is_compiling() and (is_left or _last_calls):
        _last_calls.setdefault(layer, {})[name] = result if is_left else None
    if not is_left:
        return result
    # The methods that the library generates for a class ignore these two options.
    is_special = layer.explain or layer.decomposed_layers != 1
    own = getattr(type(layer), f"_orig_{name}" if is_special else name)
    return own(layer, edge_index, *arguments, **inputs)


def propagate(layer: Any, edge_index: Any, *arguments: Any, **inputs: Any) -> Any:
    return _run(layer, "propagate", _PROPAGATES[_kind_of(layer)], edge_index, *arguments, **inputs)


def edge_updater(layer: Any, edge_index: Any, *arguments: Any, **inputs: Any) -> Any:
    step = _EDGE_UPDATERS[_kind_of(layer)]
    return _run(layer, "edge_updater", step, edge_index, *arguments, **inputs)


def _on_twin(layer: Any, option: str, x: Tensor, *graph: Tensor) -> Tensor:
    """Runs the layer with an option off. Another thread may be using it, so that takes a twin."""
    twin = object.__new__(type(layer))
    vars(twin).update(vars(layer), **{option: False})
    return type(layer).forward(twin, x, *graph)  # type: ignore[no-any-return]


def _with_loops(layer: Any, x: Tensor, graph: graphs.Graph) -> Tensor:
    def add_loops() -> Tensor:
        others = utils.remove_self_loops(graph.edges)[0]
        edges = utils.add_self_loops(others, num_nodes=len(x))[0]
        return graphs.Graph(edges, has_all_loops=True).marked_edges()

    edges = graph.derive(("loops", len(x)), add_loops)
    if type(layer) is nn.GATConv and attention.suits_gat_forward(layer, x):
        return attention.gat_forward(layer, x, edges)
    return _on_twin(layer, "add_self_loops", x, edges)


def _normalized(layer: Any, x: Tensor, graph: graphs.Graph) -> Tensor:
    options = (x.size(layer.node_dim), layer.improved, layer.add_self_loops, layer.flow, x.dtype)

    def normalize() -> tuple[Tensor, Tensor]:
        edges, weights = gcn_norm(graph.edges, None, *options)
        return graphs.Graph(edges).marked_edges(), weights

    return _on_twin(layer, "normalize", x, *graph.derive(("normalized", options), normalize))


def _as_given(layer: Any, x: Tensor, graph: graphs.Graph) -> Tensor:
    return type(layer).forward(layer, x, graph.marked_edges())  # type: ignore[no-any-return]


def _on_kept_graph(
    way: Callable[[Any, Tensor, graphs.Graph], Tensor], layer: Any, x: Tensor, edge_index: Tensor
) -> Tensor | None:
    if not graphs.can_keep(edge_index):
        return None
    if graphs.suits_guess(edge_index) and _can_repeat(layer):
        return graphs.with_guess(layer, edge_index, x.size(layer.node_dim), partial(way, layer, x))
    return way(layer, x, graphs.keep(layer, edge_index))


def _gin(layer: Any, x: Tensor, edge_index: Tensor) -> Tensor | None:
    try:
        sums = gin.with_neighbours(layer, x, edge_index)
    except IndexError:
        if edge_index.is_cpu:
            return None  # `propagate` raises the layer's own error.
        raise
    if sums is None:
        return None
    if _last_calls:
        _last_calls.pop(layer, None)
    return layer.nn(sums)  # type: ignore[no-any-return]


def _way_of(layer: Any, edge_index: Tensor) -> Callable[..., Tensor | None] | None:
    """How to run the whole layer, or None if that would gain nothing. A way may give None too."""
    kind = _kind_of(layer)
    if kind is nn.GINConv:
        return _gin
    if kind is nn.GCNConv:
        is_derived = layer.normalize and not layer.cached and layer._cached_edge_index is None
        return partial(_on_kept_graph, _normalized) if is_derived else None
    if kind in _EDGE_UPDATERS:
        return partial(_on_kept_graph, _with_loops) if layer.add_self_loops else None
    return partial(_on_kept_graph, _as_given) if graphs.suits_guess(edge_index) else None


# The first three derive a graph of their own in each call. Only the last has state that a call
# may change.
_WITH_FORWARD = (nn.GCNConv, nn.GATConv, nn.GATv2Conv, nn.SAGEConv, nn.GraphConv, nn.GINConv)
# Older versions of torch.compile fail on a `forward` that is not truly a method.
_CAN_REPLACE_FORWARD = torch.__version__ >= "2.9"


def _can_repeat(layer: Any) -> bool:
    """Whether nothing would notice a run whose result is thrown away.

    A checkpoint's second run must draw the random numbers and save the tensors of its first.
    """
    parts = [x for name, x in layer._modules.items() if x is not None and name != "aggr_module"]
    return (
        all(type(x) is nn.Linear and not has_hooks(x, MODULE_HOOKS) for x in parts)
        and not (layer.training and getattr(layer, "dropout", 0))
        and not may_have_saving_hooks()
    )


def _are_defaults(forward: Any, arguments: tuple[Any, ...], inputs: dict[str, Any]) -> bool:
    """Whether that is the library's own method, and these are valid options that are all None."""
    if not is_the_librarys(forward):
        return False
    options = forward.__code__.co_varnames[3 : forward.__code__.co_argcount]
    are_valid = len(arguments) <= len(options) and inputs.keys() <= {*options[len(arguments) :]}
    return are_valid and all(given is None for given in (*arguments, *inputs.values()))


class Forward:
    """Calls a layer's own `forward` with a graph that all such layers share, or a fused form of it.

    To TorchScript, torch.compile and `inspect`, it is the method that it replaces.
    """

    __class__ = property(lambda self: MethodType)

    def __init__(self, layer: Any) -> None:
        self.__self__ = layer
        self.__module__ = type(layer).__module__

    def __reduce__(self) -> tuple[Any, ...]:
        return Forward, (self.__self__,)

    def __getattr__(self, name: str) -> Any:
        return getattr(MethodType(type(self.__self__).forward, self.__self__), name)

    def __call__(self, x: Any, edge_index: Any, *arguments: Any, **inputs: Any) -> Any:
        layer, kind = self.__self__, type(self.__self__)
        if (
            is_compiling()
            or not (isinstance(edge_index, Tensor) and edge_index.dim() == 2)
            or (way := _way_of(layer, edge_index)) is None
            or not _are_defaults(kind.forward, arguments, inputs)
            or not (is_supported(x) and x.dim() >= 2)
            or why_not_fusable(layer, edge_index) is not None
            or not _is_ours(vars(layer).get("propagate"))
            or (result := way(layer, x, edge_index)) is None
        ):
            return kind.forward(layer, x, edge_index, *arguments, **inputs)
        return result


# A copy of a layer must not keep steps that are bound to the first. The next four functions give
# one its own, whether it comes from DataParallel, `copy` or `pickle`.
def _replicate(layer: Any) -> Any:
    replica = type(layer)._replicate_for_data_parallel(layer)
    is_fused = why_never_fused(layer) is None
    unfuse(replica)
    if is_fused:
        _add_steps(replica)
    return replica


def _reduce(layer: Any, protocol: int) -> tuple[Any, ...]:
    state = {name: x for name, x in layer.__getstate__().items() if not _is_ours(x)}
    return blank, (type(layer),), state


def blank(kind: type) -> Any:
    layer: Any = object.__new__(kind)
    vars(layer)["__setstate__"] = partial(_set_state, layer)
    return layer


def _set_state(layer: Any, state: dict[str, Any]) -> None:
    del vars(layer)["__setstate__"]
    layer.__setstate__(state)
    fuse(layer)


def _is_ours(method: Any) -> bool:
    ours = (propagate, edge_updater, _replicate, _reduce)
    return isinstance(method, Forward) or (isinstance(method, partial) and method.func in ours)


def _is_replaced(layer: Any, name: str) -> bool:
    """Whether the user has given the layer a method of that name."""
    method, kind = vars(layer).get(name), type(layer)
    if method is None or _is_ours(method):
        return False
    # Setting or clearing an edge mask leaves one of the library's own there.
    own = [getattr(kind, f"{prefix}{name}", None) for prefix in ("", "_orig_", "_jinja_")]
    return getattr(method, "__func__", method) not in own


def why_never_fused(layer: Any) -> str | None:
    if type(layer) not in _PROPAGATES and not _is_ours(vars(layer).get("propagate")):
        return f"Strew has no fused {type(layer).__name__}"
    if reduction_of(layer) is None:
        return why_not_fusable(layer, None)
    if _is_replaced(layer, "propagate") or _is_replaced(layer, "edge_updater"):
        return "its propagate or edge_updater has been replaced"
    return None


def fuse(layer: Any) -> None:
    if why_never_fused(layer) is None:
        _add_steps(layer)


def _add_steps(layer: Any) -> None:
    own, kind = vars(layer), _kind_of(layer)
    own["propagate"] = partial(propagate, layer)
    own["_replicate_for_data_parallel"] = partial(_replicate, layer)
    own["__reduce_ex__"] = partial(_reduce, layer)
    if kind in _EDGE_UPDATERS:
        own["edge_updater"] = partial(edge_updater, layer)
    if _CAN_REPLACE_FORWARD and kind in _WITH_FORWARD and "forward" not in own:
        own["forward"] = Forward(layer)


def unfuse(layer: Any) -> None:
    for name in [name for name, method in vars(layer).items() if _is_ours(method)]:
        del vars(layer)[name]
    _last_calls.pop(layer, None)
    graphs.forget(layer)


def why_left(layer: Any) -> str | None:
    """Why the layer runs its own code, or did in its last call. It is None if it is fused."""
    if why := why_never_fused(layer):
        return why
    if not _is_ours(vars(layer).get("propagate")):
        return "it has had an edge mask, or has not been accelerated"
    whys = [why for why in _last_calls.get(layer, {}).values() if why is not None]
    return f"in its last call, {whys[0]}" if whys else None
