"""The jobs that reduce or gather by an index."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

import torch
from job import Call, Data, Job, bytes_of, with_backward
from library import installed
from torch import Tensor
from torch.nn import functional

import strew

BF16_TOLERANCE = 0.05  # The peers round at each add.


def eager_and_compiled(
    data: Data, function: Callable[..., Any], *arrays: Tensor
) -> dict[str, Call]:
    peers: dict[str, Call] = {"PyTorch": partial(function, *arrays)}
    if data.compiles:
        peers["torch.compile"] = partial(torch.compile(function, dynamic=False), *arrays)
    return peers


def reduced(src: Tensor, index: Tensor, dim: int, slots: int, reduce: str) -> Tensor:
    """PyTorch's scatter. The index broadcasts to `src`."""
    out = src.new_zeros((*src.shape[:dim], slots, *src.shape[dim + 1 :]))
    if reduce == "max":
        return out.scatter_reduce_(dim, index.expand_as(src), src, "amax", include_self=False)
    out.scatter_add_(dim, index.expand_as(src), src)
    if reduce == "sum":
        return out
    counts = src.new_zeros((*index.shape[:dim], slots, *index.shape[dim + 1 :]))
    return out / counts.scatter_add_(dim, index, src.new_ones(index.shape)).clamp(min=1)


def small(data: Data, mode: str = "", width: int = 300) -> Job:
    slots = 1200
    src, index = data.normal(2500, width), data.uniform(slots, 2500)
    src.requires_grad_(mode == "requires_grad")
    options: dict[str, Any] = {"exact": True} if mode == "exact" else {}
    job = Job(
        lambda: strew.scatter_add(src, index, 0, slots, **options),
        {"index_add_": lambda: src.new_zeros(slots, width).index_add_(0, index, src)},
        bytes_of(src, index, src[:slots]),
        promises_more=mode == "exact",
    )
    return with_backward(job, data, [src]) if mode == "training" else job


def expert_loop(data: Data, experts: int, each: int, width: int) -> Job:
    tokens = experts * each // 2
    rows = [data.normal(each, width) for _ in range(experts)]
    indices = [data.uniform(tokens, each) for _ in range(experts)]

    def combine(add: Callable[[Tensor, Tensor, Tensor], Any]) -> Tensor:
        out = rows[0].new_zeros(tokens, width)
        for index, src in zip(indices, rows, strict=True):
            add(out, index, src)
        return out

    job = Job(
        lambda: combine(lambda out, index, src: strew.scatter_add(src, index, out=out)),
        {"index_add_": lambda: combine(lambda out, index, src: out.index_add_(0, index, src))},
        bytes_of(*rows) * 3 // 2,
    )
    return with_backward(job, data, rows)


def moe_combine(
    data: Data, tokens: int, width: int, mode: str = "", has_map: bool = False, fan_in: int = 8
) -> Job:
    """Each token takes the weighted rows of a few experts. The peers are given the inverse map."""
    tokens = data.scaled(tokens)
    rows = data.normal(tokens * fan_in, width, dtype=torch.bfloat16)
    weights, order = data.normal(tokens * fan_in), data.permutation(tokens * fan_in)
    inverse, index = order.view(tokens, fan_in), order.argsort() // fan_in
    given = strew.Plan(index, tokens) if mode == "plan" else index

    def by_inverse(rows: Tensor, weights: Tensor) -> Tensor:
        gates = weights if has_map else weights[inverse]
        return (rows[inverse].float() * gates[..., None]).sum(1).to(rows.dtype)

    own_weights = weights[inverse] if has_map else weights
    peers = eager_and_compiled(data, by_inverse, rows, own_weights)
    if data.on_gpu and mode != "training" and installed("triton"):
        peers["Triton"] = partial(import_module("triton_peers").combine, rows, weights, inverse)
    options: dict[str, Any] = {"weights": own_weights} | (
        {"exact": True} if mode == "exact" else {}
    )
    own = (
        partial(strew.gather_reduce, rows, inverse, **options)
        if has_map
        else partial(strew.gather_scatter, rows, None, given, tokens, **options)
    )
    job = Job(
        own,
        peers,
        bytes_of(rows, weights, index, rows[:tokens]),
        BF16_TOLERANCE,
        promises_more=mode == "exact",
    )
    return with_backward(job, data, [rows, own_weights]) if mode == "training" else job


def moe_fp8(data: Data, tokens: int, width: int) -> Job:
    """The same with the inverse map, from fp8 rows that have a scale for each 128 columns."""
    tokens, fan_in, block = data.scaled(tokens), 8, 128
    rows = data.normal(tokens * fan_in, width, dtype=torch.float8_e4m3fn)
    scales, gates = data.normal(len(rows), width // block).abs(), data.normal(tokens, fan_in)
    inverse = data.permutation(len(rows)).view(tokens, fan_in)

    def dequantised(rows: Tensor) -> Tensor:
        blocks = rows.view(len(rows), -1, block).float()[inverse]
        factors = scales[inverse] * gates[..., None]
        return (blocks * factors[..., None]).sum(1).flatten(1).to(torch.bfloat16)

    return Job(
        lambda: strew.gather_reduce(
            rows, inverse, weights=gates, scales=scales, dtype=torch.bfloat16
        ),
        eager_and_compiled(data, dequantised, rows),
        bytes_of(rows, scales, gates, inverse) + 2 * tokens * width,
        BF16_TOLERANCE,
    )


def graph(data: Data, values: str = "") -> tuple[Tensor, Tensor, Tensor]:
    """The features, and each edge's source and target.

    The features are normal, or the outputs of a "relu", or "gradients". Those are nine tenths
    zero, and each node's have a scale of their own, from 10^-10 to 10^-5.
    """
    nodes, edges = data.scaled(170_000), data.scaled(2_000_000)
    x = data.normal(nodes, 128)
    if values == "relu":
        x = x.relu()
    elif values == "gradients":
        x = x * (data.uniform(10, nodes, 128) == 0) * 10 ** (data.uniform(500, nodes, 1) / 100 - 10)
    return x, data.uniform(nodes, edges), data.skewed(nodes, edges)


def message_passing(
    data: Data, reduce: Any, exact: bool = False, values: str = "", trains: bool = False
) -> Job:
    x, sources, targets = graph(data, values)
    job = Job(
        lambda: strew.gather_scatter(x, sources, targets, len(x), reduce, exact=exact),
        eager_and_compiled(
            data, lambda x: reduced(x[sources], targets[:, None], 0, len(x), reduce), x
        ),
        bytes_of(x, x, sources, targets),
        promises_more=exact,
    )
    return with_backward(job, data, [x]) if trains else job


def stored_messages(data: Data, reduce: Any, exact: bool = False, values: str = "") -> Job:
    x, sources, targets = graph(data, values)
    messages = x[sources]
    return Job(
        lambda: strew.scatter(messages, targets, 0, len(x), reduce, exact=exact),
        eager_and_compiled(
            data, lambda src: reduced(src, targets[:, None], 0, len(x), reduce), messages
        ),
        bytes_of(messages, targets, x),
        promises_more=exact,
    )


def weighted_training(data: Data) -> Job:
    x, sources, targets = graph(data)
    weights = data.normal(len(sources))

    def stored(x: Tensor, weights: Tensor) -> Tensor:
        return torch.zeros_like(x).index_add_(0, targets, x[sources] * weights[:, None])

    job = Job(
        lambda: strew.gather_scatter(x, sources, targets, len(x), weights=weights),
        eager_and_compiled(data, stored, x, weights),
        bytes_of(x, x, sources, targets, weights),
    )
    return with_backward(job, data, [x, weights])


def point_pooling(
    data: Data, reduce: Any, channels_last: bool = False, trains: bool = False
) -> Job:
    """Each of eight clouds has its own index, which all 64 channels share."""
    points, cells = data.scaled(100_000), data.scaled(32_768)
    dim = 1 if channels_last else 2
    src = data.normal(8, points, 64) if channels_last else data.normal(8, 64, points)
    index = data.uniform(cells, 8, points).unsqueeze(3 - dim)
    job = Job(
        lambda: strew.scatter(src, index, dim, cells, reduce),
        eager_and_compiled(data, lambda src: reduced(src, index, dim, cells, reduce), src),
        bytes_of(src, index, src.narrow(dim, 0, cells)),
    )
    return with_backward(job, data, [src]) if trains else job


def splat(data: Data, side: int) -> Job:
    """Each point adds its weight to a pixel."""
    weights = data.normal(data.scaled(64 << 20))
    points = data.uniform(side, len(weights), 2)

    def flattened(weights: Tensor) -> Tensor:
        pixels = points[:, 0] * side + points[:, 1]
        return reduced(weights, pixels, 0, side * side, "sum").view(side, side)

    return Job(
        lambda: strew.scatter_nd(weights, points, (side, side)),
        eager_and_compiled(data, flattened, weights),
        bytes_of(weights, points),
    )


def gather_rows(data: Data, updates: int, slots: int, row: tuple[int, ...], dtype: Any) -> Job:
    src, index = data.normal(slots, *row, dtype=dtype), data.skewed(slots, data.scaled(updates))
    return Job(
        lambda: strew.gather(src, index),
        {"index_select": lambda: src.index_select(0, index), "x[i]": lambda: src[index]},
        bytes_of(index, src) + len(index) * bytes_of(src[0]),
    )


def gather_last_axis(data: Data, rows: int, slots: int, updates: int, shared: bool = False) -> Job:
    src = data.normal(data.scaled(rows), slots)
    index = data.uniform(slots, 1 if shared else len(src), updates)
    return Job(
        lambda: strew.gather(src, index, 1),
        {"PyTorch": lambda: src.gather(1, index.expand(len(src), -1))},
        bytes_of(src, index) + 4 * len(src) * updates,
    )


def embedding_backward(data: Data) -> Job:
    tokens, words = data.scaled(16_384), data.scaled(151_936)
    rows, index = data.normal(tokens, 2048, dtype=torch.bfloat16), data.skewed(words, tokens, 1)
    backward = torch.ops.aten.embedding_dense_backward
    return Job(
        lambda: strew.scatter_add(rows, index, 0, words),
        {"PyTorch": lambda: backward(rows, index, words, -1, False)},
        bytes_of(rows, index) + words * bytes_of(rows[0]),
        4 * BF16_TOLERANCE,
    )


def embedding_bag(data: Data, size: int, width: int) -> Job:
    bags, table = data.scaled(16_384), data.normal(data.scaled(1_000_000), width)
    words = data.skewed(len(table), bags * size, 1)
    offsets = torch.arange(0, bags * size + 1, size, device=data.device)
    return Job(
        lambda: strew.gather_reduce(table, words, offsets=offsets),
        {"PyTorch": lambda: functional.embedding_bag(words, table, offsets[:-1], mode="sum")},
        bytes_of(words, table[:bags]) + len(words.unique()) * bytes_of(table[0]),
    )


def variance(data: Data, groups: int, dtype: Any) -> Job:
    values = data.normal(data.scaled(64 << 20), dtype=dtype)
    index = data.uniform(groups, len(values))

    def two_passes(values: Tensor) -> Tensor:
        counts = torch.bincount(index, minlength=groups)
        means = reduced(values, index, 0, groups, "sum") / counts
        return reduced((values - means[index]) ** 2, index, 0, groups, "sum") / (counts - 1)

    peers: dict[str, Call] = {"PyTorch": partial(two_passes, values)}
    if not data.on_gpu and (pandas := installed("pandas")):
        keys = pandas.Categorical.from_codes(index.numpy(), range(groups))
        series = pandas.Series(values.numpy())
        peers["pandas"] = lambda: series.groupby(keys, observed=False).var().to_numpy(copy=True)
    return Job(
        lambda: strew.scatter_var(values, index, 0, groups, correction=1),
        peers,
        bytes_of(values, index),
    )


JOBS: dict[str, Callable[[Data], Job]] = {
    "small": small,
    "small-exact": partial(small, mode="exact"),
    "small-requires-grad": partial(small, mode="requires_grad"),
    "small-training": partial(small, mode="training"),
    "small-narrow-training": partial(small, mode="training", width=16),
    "expert-loop-training": partial(expert_loop, experts=64, each=128, width=1024),
    "expert-loop-few-training": partial(expert_loop, experts=8, each=1024, width=256),
    "moe": partial(moe_combine, tokens=8192, width=7168),
    "moe-exact": partial(moe_combine, tokens=8192, width=7168, mode="exact"),
    "moe-plan": partial(moe_combine, tokens=8192, width=7168, mode="plan"),
    "moe-map": partial(moe_combine, tokens=8192, width=7168, has_map=True),
    "moe-map-exact": partial(moe_combine, tokens=8192, width=7168, mode="exact", has_map=True),
    "moe-map-fp8": partial(moe_fp8, tokens=8192, width=7168),
    "moe-map-medium": partial(moe_combine, tokens=4096, width=2048, has_map=True),
    "moe-map-top-2": partial(moe_combine, tokens=32_768, width=4096, has_map=True, fan_in=2),
    "moe-map-decode": partial(moe_combine, tokens=64, width=7168, has_map=True),
    "moe-map-training": partial(
        moe_combine, tokens=4096, width=2048, mode="training", has_map=True
    ),
    "moe-medium": partial(moe_combine, tokens=4096, width=2048),
    "moe-decode": partial(moe_combine, tokens=64, width=7168),
    "moe-training": partial(moe_combine, tokens=4096, width=2048, mode="training"),
    **{f"graph-{r}": partial(message_passing, reduce=r) for r in ("sum", "mean", "max")},
    **{f"graph-{r}-exact": partial(message_passing, reduce=r, exact=True) for r in ("sum", "mean")},
    "graph-max-training": partial(message_passing, reduce="max", trains=True),
    "graph-weighted-training": weighted_training,
    **{f"stored-{r}": partial(stored_messages, reduce=r) for r in ("sum", "mean")},
    **{
        f"stored-{r}-exact": partial(stored_messages, reduce=r, exact=True) for r in ("sum", "mean")
    },
    **{
        f"{name}-sum-exact-{values}": partial(job, reduce="sum", exact=True, values=values)
        for name, job in (("graph", message_passing), ("stored", stored_messages))
        for values in ("relu", "gradients")
    },
    **{f"pooling-{r}": partial(point_pooling, reduce=r) for r in ("mean", "max")},
    "pooling-channels-last": partial(point_pooling, reduce="mean", channels_last=True),
    "pooling-mean-training": partial(point_pooling, reduce="mean", trains=True),
    "pooling-max-training": partial(point_pooling, reduce="max", trains=True),
    "coordinates": partial(splat, side=128),
    "gather-scalars": lambda data: gather_rows(data, 30_000_000, 1_000_000, (), torch.float32),
    "gather-rows": lambda data: gather_rows(data, 32_768, 4096, (4096,), torch.bfloat16),
    "gather-last-axis": partial(gather_last_axis, rows=16_384, slots=1024, updates=2048),
    "gather-top-k": partial(gather_last_axis, rows=1 << 20, slots=64, updates=8),
    "gather-columns": partial(gather_last_axis, rows=4096, slots=8192, updates=8192, shared=True),
    "embedding-backward": embedding_backward,
    "embedding-bag": partial(embedding_bag, size=64, width=128),
    "embedding-bag-short": partial(embedding_bag, size=20, width=32),
    "variance": partial(variance, groups=1000, dtype=torch.float64),
    "variance-many": partial(variance, groups=200_000, dtype=torch.float32),
}
