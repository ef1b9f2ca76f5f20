"""Whole models as their libraries' users write them, each with seeded data and a loss."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from job import Data
from torch import Tensor, nn
from torch.nn import functional


@dataclass
class Task:
    model: nn.Module
    inputs: tuple[Tensor, ...]
    labels: Tensor  # A class for each row of the model's result.


def graph_task(
    data: Data, kind: str, sizes: tuple[int, int], widths: tuple[int, ...], **options: Any
) -> Task:
    """`sizes` are the nodes and edges, and `widths` those of the input and of each layer."""
    from torch_geometric import nn as geometric

    (nodes, edges), (features, hidden, *_, classes) = sizes, widths
    model = getattr(geometric, kind)(features, hidden, len(widths) - 1, classes, **options)
    edge_index = torch.stack([data.uniform(nodes, edges), data.skewed(nodes, edges)])
    return Task(model, (data.normal(nodes, features), edge_index), data.uniform(classes, nodes))


def large_graph(data: Data, shrink: int, kind: str, **options: Any) -> Task:
    sizes = 170_000 // shrink, 2_000_000 // shrink
    return graph_task(data, kind, sizes, (128, 128, 128, 40), **options)


def point_cloud(data: Data, shrink: int) -> Task:
    """Each point has 20 neighbours."""
    points = 32_768 // shrink
    task = graph_task(data, "EdgeCNN", (points, 20 * points), (64, 128, 128, 40))
    task.inputs[1][1] = torch.arange(points).repeat_interleave(20)
    return task


def small_graph(data: Data, shrink: int, kind: str, **options: Any) -> Task:
    """The sizes are those of Cora."""
    return graph_task(data, kind, (2_708, 10_556), (1_433, 64, 64, 7), **options)


def molecules(data: Data, shrink: int) -> Task:
    return graph_task(data, "GIN", (3_300, 7_000), (300,) * 5 + (10,))


class Recommender(nn.Module):
    """It looks up a user, an item, the items that the user has seen, and the item's tags."""

    def __init__(self, rows: int, width: int = 64) -> None:
        super().__init__()
        self.users, self.items = nn.Embedding(rows, width), nn.Embedding(rows, width, padding_idx=0)
        self.history = nn.EmbeddingBag(rows, width, mode="mean")
        self.tags = nn.EmbeddingBag(rows // 100, width, mode="sum")
        self.head = nn.Sequential(nn.Linear(4 * width, 256), nn.ReLU(), nn.Linear(256, 2))

    def forward(self, user: Tensor, item: Tensor, history: Tensor, tags: Tensor) -> Any:
        parts = [self.users(user), self.items(item), self.history(history), self.tags(tags)]
        return self.head(torch.cat(parts, 1))


def recommender(data: Data, shrink: int) -> Task:
    rows, batch = 1_000_000 // shrink, 32_768 // shrink
    inputs = (
        data.uniform(rows, batch),
        data.skewed(rows, batch, 1),
        data.skewed(rows, 50 * batch, 1).view(batch, 50),
        data.skewed(rows // 100, 8 * batch, 1).view(batch, 8),
    )
    return Task(Recommender(rows), inputs, data.uniform(2, batch))


class Experts(nn.Module):
    """Each token goes to its two best experts."""

    def __init__(self, width: int, count: int = 8) -> None:
        super().__init__()
        self.router = nn.Linear(width, count)
        self.experts = nn.ModuleList(
            nn.Sequential(nn.Linear(width, 2 * width), nn.GELU(), nn.Linear(2 * width, width))
            for _ in range(count)
        )

    def forward(self, x: Tensor) -> Tensor:
        gates, chosen = self.router(x).softmax(-1).topk(2)
        order = chosen.flatten().argsort(stable=True)
        tokens = order // 2
        loads = torch.bincount(chosen.flatten(), minlength=len(self.experts)).tolist()
        rows = [f(part) for f, part in zip(self.experts, x[tokens].split(loads), strict=True)]
        weighted = torch.cat(rows) * gates.flatten()[order, None]
        return torch.zeros_like(x).index_add_(0, tokens, weighted)


class Transformer(nn.Module):
    def __init__(self, words: int, width: int, layers: int = 2) -> None:
        super().__init__()
        self.words, self.head = nn.Embedding(words, width), nn.Linear(width, words)
        self.projections = nn.ModuleList(nn.Linear(width, 3 * width) for _ in range(layers))
        self.mixtures = nn.ModuleList(Experts(width) for _ in range(layers))

    def forward(self, text: Tensor) -> Any:
        x = self.words(text)
        for project, mixture in zip(self.projections, self.mixtures, strict=True):
            heads = project(functional.layer_norm(x, x.shape[2:])).unflatten(2, (3, 4, -1))
            query, key, value = heads.permute(2, 0, 3, 1, 4)
            mixed = functional.scaled_dot_product_attention(query, key, value, is_causal=True)
            x = x + mixed.transpose(1, 2).flatten(2)
            x = x + mixture(functional.layer_norm(x, x.shape[2:]).flatten(0, 1)).view_as(x)
        return self.head(x).flatten(0, 1)


def transformer(data: Data, shrink: int) -> Task:
    words, tokens = max(8_192 // shrink, 64), max(32_768 // shrink // 128, 1) * 128
    model = Transformer(words, max(512 // shrink, 32))
    text = data.skewed(words, tokens, 1)
    return Task(model, (text.view(-1, 128),), text.roll(-1))


# Each takes the factor by which to shrink a large task.
TASKS: dict[str, Callable[[Data, int], Task]] = {
    "GraphSAGE": partial(large_graph, kind="GraphSAGE"),
    "GCN": partial(large_graph, kind="GCN"),
    "GAT": partial(large_graph, kind="GAT", heads=4),
    "GATv2": partial(large_graph, kind="GAT", heads=4, v2=True),
    "EdgeCNN": point_cloud,
    "GIN-small": molecules,
    "SAGE-small": partial(small_graph, kind="GraphSAGE"),
    "GCN-small": partial(small_graph, kind="GCN"),
    "GAT-small": partial(small_graph, kind="GAT", heads=4),
    "GATv2-small": partial(small_graph, kind="GAT", heads=4, v2=True),
    "recommender": recommender,
    "experts": transformer,
}
