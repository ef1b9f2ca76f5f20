"""The steps of GATConv, GATv2Conv and TransformerConv, with only a number for each edge and head.

Each layer scores its edges, takes the softmax over each target's edges, and sums the sources'
features with those weights. _pyg_fusion.py says what the functions return.
"""

from collections.abc import Sequence
from math import sqrt
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

import strew
from strew import _abi as abi
from strew._derivatives.messages import Messages
from strew._framework import ShapeDtype
from strew._frameworks import framework_of
from strew._plan import index_and_form
from strew._specs import Contract, replaced
from strew.compat._pyg_checks import UNSUPPORTED, is_supported
from strew.compat._pyg_fusion import Edges, reduce_messages, why_not_reduced
from strew.torch._autograd import bare_apply
from strew.torch._direct import DIRECT
from strew.torch._eager import launch, new_result
from strew.torch._state import can_record, can_skip_dispatcher

_HAS_EDGE_FEATURES = "its edge features are as large as its messages"
# With fewer features than this in all, more launches would cost more than they save.
_LEAST_FOR_MATRIX = 1 << 22


def _why_not(layer: Any, edge_index: Tensor, *features: Any) -> str | None:
    if layer.flow != "source_to_target":
        return "its flow is target_to_source"
    if edge_index.shape[1] == 0:
        return "its graph has no edges"
    return None if all([is_supported(x) for x in features]) else UNSUPPORTED


def _messages(
    edges: Edges, given: Sequence[Tensor], relu: tuple[Tensor, Tensor, float] | None = None
) -> Messages:
    """For contractions of the `given` features, which have a row for each node and head.

    With `relu`, each product is multiplied by the derivative of a leaky ReLU of that slope, at the
    sum of those features of the target and of the source.
    """
    on, shape = framework_of(given[0]), (edges.count, given[0].shape[1])
    targets, form = index_and_form(on, "index", edges.targets(), given[0], None, None)
    sources, src_form = index_and_form(on, "src_index", edges.sources(*given), given[0], None, None)
    sizes = (edges.count, edges.target_count, edges.source_count)
    like = ShapeDtype(shape, on.wide_dtype(given[0].dtype))
    exact = on.is_deterministic()
    spec = Contract(0, form, abi.BOUNDS_ERROR, exact, abi.SIDE_UPDATE, src_form, *sizes, *like)
    if relu is None:
        return Messages(on, spec, (targets, sources), (None, None, None))
    spec = replaced(spec, rectifies=True, slope=float(relu[2]))
    return Messages(on, spec, (targets, sources), (relu[0].detach(), relu[1].detach(), None))


def _dot_products(messages: Messages, of_targets: Any, of_sources: Any) -> Tensor:
    """For each edge and head, the sum of the products of its ends' features, in at least float32.

    Either side may be None.
    """
    like = ShapeDtype(messages.spec.shape, messages.spec.dtype)
    return messages.contract(abi.SIDE_UPDATE, (of_targets, of_sources, None), like)  # type: ignore[no-any-return]


def _finite(features: Tensor) -> Tensor:
    """A node with no edges has a gradient of 0, and must add 0 to that of `att`, not NaN."""
    return features.nan_to_num(0, 0, 0)


def _weighted(features: Tensor, att: Tensor) -> Tensor:
    finite = _finite(features)
    return finite * att + (features - finite) * att.detach()


class StrewRectifiedScores(torch.autograd.Function):
    """GATv2's scores in one pass over the edges. To its gradient, the slopes are constants."""

    @staticmethod
    def forward(
        ctx: Any,
        messages: Messages,
        has_all_loops: bool,
        att: Tensor,
        of_targets: Tensor,
        of_sources: Tensor,
    ) -> Tensor:
        spec = messages.spec
        scores: Tensor = new_result(att, spec.shape, spec.dtype)
        inputs = (of_targets, of_sources)
        arrays = [scores, att.expand(of_targets.shape), None, None, *messages.indices, *inputs]
        launch("contract_with_relu", spec, arrays, arrays)
        ctx.spec, ctx.has_all_loops = spec, has_all_loops
        ctx.save_for_backward(att, *inputs, *messages.indices)
        return scores

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Any, ...]:
        att, of_targets, of_sources, *indices = saved = ctx.saved_tensors
        on = DIRECT if can_skip_dispatcher((gradient, *saved)) else framework_of(att)
        gates = (
            (of_targets, of_sources) if on is DIRECT else (of_targets.detach(), of_sources.detach())
        )
        messages = Messages(on, ctx.spec, indices, (*gates, None))
        to_targets, to_sources = [
            messages.contract(side, (None, None, gradient), ShapeDtype(x.shape, x.dtype))
            for side, x in ((abi.SIDE_SLOT, of_targets), (abi.SIDE_SOURCE, of_sources))
        ]
        if not ctx.has_all_loops:
            of_targets, of_sources = _finite(of_targets), _finite(of_sources)
        terms = to_targets * of_targets
        if terms.shape == of_sources.shape:
            of_att = terms.addcmul(to_sources, of_sources).sum_to_size(att.shape)
        else:
            of_att = terms.sum_to_size(att.shape) + (to_sources * of_sources).sum_to_size(att.shape)
        return None, None, of_att, to_targets * att, to_sources * att


_rectified_scores = bare_apply(StrewRectifiedScores)


def _softmax(edges: Edges, scores: Tensor, dtype: torch.dtype) -> Tensor:
    """`dtype` is that of the library's own scores. On a GPU, autocast widens its sums."""
    if scores.is_cuda and torch.is_autocast_enabled("cuda"):
        dtype = torch.promote_types(dtype, torch.float32)
    targets = edges.targets(sorts_anyway=True)
    return strew.scatter_softmax(scores, targets, 0, edges.target_count).to(dtype)


def _dropout(layer: Any, shares: Tensor) -> Tensor:
    return functional.dropout(shares, layer.dropout, layer.training)


def suits_gat_forward(layer: Any, x: Tensor) -> bool:
    features = len(x) * layer.heads * layer.out_channels
    return x.dim() == 2 and layer.lin is not None and features >= _LEAST_FOR_MATRIX


def gat_forward(layer: Any, x: Tensor, edge_index: Tensor) -> Tensor:
    """A whole GATConv, for a graph that needs no more loops.

    The layer's own code would multiply each node's features by both attention vectors, and store
    and sum the products. One thin matrix product does that in a fifth of the time.
    """
    heads = layer.heads
    features = layer.lin(x)
    vectors = torch.cat([layer.att_src, layer.att_dst]).permute(1, 2, 0)
    diagonal = torch.eye(heads, dtype=vectors.dtype, device=vectors.device)
    blocks = (vectors[..., None] * diagonal[:, None, None]).reshape(-1, 2 * heads)
    with torch.autocast(x.device.type, enabled=False):
        logits = (features.to(blocks.dtype) @ blocks).chunk(2, 1)
    features = features.view(-1, heads, layer.out_channels)
    shares = layer.edge_updater(edge_index, alpha=logits, edge_attr=None, size=None)
    sums = layer.propagate(edge_index, x=(features, features), alpha=shares, size=None)
    result: Tensor = sums.flatten(1) if layer.concat else sums.mean(1)
    if getattr(layer, "res", None) is not None:
        result = result + layer.res(x)
    return result if layer.bias is None else result + layer.bias


def gat_shares(
    layer: Any, edge_index: Tensor, alpha: Any, edge_attr: Any = None, size: Any = None
) -> Tensor | str:
    if why := _why_not(layer, edge_index, *[x for x in alpha if x is not None]):
        return why
    edges, (of_sources, of_targets) = Edges(layer, edge_index, alpha, size), alpha
    scores = strew.gather(of_sources, edges.sources(of_sources))
    if of_targets is not None:
        scores = scores + strew.gather(of_targets, edges.targets())
    if edge_attr is not None and layer.lin_edge is not None:
        projected = layer.lin_edge(edge_attr[:, None] if edge_attr.dim() == 1 else edge_attr)
        scores = scores + (projected.unflatten(1, (layer.heads, -1)) * layer.att_edge).sum(-1)
    scores = functional.leaky_relu(scores, layer.negative_slope)
    return _dropout(layer, _softmax(edges, scores, scores.dtype))


def gatv2_shares(
    layer: Any, edge_index: Tensor, x: Any, edge_attr: Any = None, size: Any = None
) -> Tensor | str:
    if edge_attr is not None:
        return _HAS_EDGE_FEATURES
    if why := _why_not(layer, edge_index, *x):
        return why
    edges, (of_sources, of_targets) = Edges(layer, edge_index, x, size), x
    relu = (of_targets, of_sources, layer.negative_slope)
    learned = (layer.att, of_targets, of_sources)
    messages = _messages(edges, (of_sources, layer.att, of_targets), relu)
    if can_record(learned):
        scores = _rectified_scores(messages, edges.has_all_loops, *learned)
    else:
        # A leaky ReLU is its input times its derivative, so the score has a term for each end.
        scores = _dot_products(messages, None, _weighted(of_sources, layer.att))
        scores = scores + _dot_products(messages, _weighted(of_targets, layer.att), None)
    dtype = torch.promote_types(of_sources.dtype, layer.att.dtype)
    return _dropout(layer, _softmax(edges, scores, dtype))


def weighted_sum(
    layer: Any, edge_index: Tensor, x: Any, alpha: Tensor, size: Any = None
) -> Tensor | str:
    if why := _why_not(layer, edge_index, alpha) or why_not_reduced(layer, edge_index, x[0], alpha):
        return why
    return reduce_messages(layer, Edges(layer, edge_index, x, size), x[0], alpha)


def transformer(
    layer: Any,
    edge_index: Tensor,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    edge_attr: Any = None,
    size: Any = None,
) -> Tensor | str:
    if edge_attr is not None or layer.lin_edge is not None:
        return _HAS_EDGE_FEATURES
    why = _why_not(layer, edge_index, query, key) or why_not_reduced(layer, edge_index, value, key)
    if why:
        return why
    edges = Edges(layer, edge_index, (key, query), size)
    scores = _dot_products(_messages(edges, (query, key)), query, key) / sqrt(layer.out_channels)
    # The layer's `forward` returns this if it is asked for the attention weights.
    layer._alpha = shares = _softmax(edges, scores, torch.promote_types(query.dtype, key.dtype))
    return reduce_messages(layer, edges, value, _dropout(layer, shares))
