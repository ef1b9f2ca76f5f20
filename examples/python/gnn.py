"""Trains a graph attention network to label nodes, on the GPU if there is one."""

import argparse
from pathlib import Path
from typing import NamedTuple
from zipfile import BadZipFile

import numpy as np
import torch
from torch import Tensor, nn

import strew


class Graph(NamedTuple):
    edges: Tensor  # Sources, then targets.
    features: Tensor
    labels: Tensor
    test: Tensor  # The nodes to score on. The first TRAINING_NODES are trained on.


TRAINING_NODES = 140


def load(path: Path) -> Graph:
    with np.load(path) as arrays:
        edges, features, labels, test = (torch.from_numpy(arrays[name]) for name in Graph._fields)
    return Graph(edges.long(), features.float(), labels.long(), test.long())


def generate(nodes: int = 2_000, classes: int = 5) -> Graph:
    """Features are noisy, but most edges join two nodes of one class."""
    labels = torch.arange(nodes) % classes
    sources, targets = torch.randint(nodes, (2, 10 * nodes))
    alike = targets - labels[targets] + labels[sources]
    edges = torch.stack([sources, torch.where(torch.rand(len(alike)) < 0.8, alike, targets)])
    features = torch.eye(classes, 16)[labels] + torch.randn(nodes, 16)
    return Graph(edges, features, labels, torch.arange(nodes // 2, nodes))


class Attention(nn.Module):
    def __init__(self, inputs: int, heads: int, width: int) -> None:
        super().__init__()
        self.project = nn.Sequential(
            nn.Linear(inputs, heads * width), nn.Unflatten(1, (heads, width))
        )
        self.score = nn.Linear(width, 2)

    def forward(self, features: Tensor, sources: strew.Plan, targets: strew.Plan) -> Tensor:
        projected: Tensor = self.project(nn.functional.dropout(features, 0.5, self.training))
        as_source, as_target = self.score(projected).unbind(-1)
        scores = strew.gather(as_source, sources) + strew.gather(as_target, targets)
        shares = strew.scatter_softmax(nn.functional.leaky_relu(scores, 0.2), targets)
        return strew.gather_scatter(projected, sources, targets, weights=shares).flatten(1)


def train(graph: Graph, epochs: int) -> None:
    nodes, device = len(graph.labels), graph.labels.device
    loops = torch.arange(nodes, device=device)
    # The graph does not change, so each end of its edges is sorted once.
    plans = [strew.Plan(torch.cat([ends, loops]), nodes) for ends in graph.edges]
    first = Attention(graph.features.shape[1], 4, 8)
    second = Attention(32, 1, int(graph.labels.max()) + 1)
    model = nn.ModuleList([first, second]).to(device)

    def predict() -> Tensor:
        logits: Tensor = second(nn.functional.elu(first(graph.features, *plans)), *plans)
        return logits

    optimizer = torch.optim.Adam(model.parameters(), lr=0.01, weight_decay=0.005)
    for _ in range(epochs):
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(
            predict()[:TRAINING_NODES], graph.labels[:TRAINING_NODES]
        )
        torch.autograd.backward(loss)
        optimizer.step()
    model.eval()
    is_right = predict().argmax(1) == graph.labels
    print(f"training accuracy {is_right[:TRAINING_NODES].float().mean():.3f}")
    print(f"test accuracy {is_right[graph.test].float().mean():.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "graph",
        nargs="?",
        type=Path,
        help="an .npz with edges, features, labels and test, such as Cora; by default one is made",
    )
    arguments = parser.parse_args()
    torch.manual_seed(0)
    try:
        graph = generate() if arguments.graph is None else load(arguments.graph)
    except (OSError, KeyError, TypeError, ValueError, EOFError, BadZipFile) as error:
        parser.error(f"cannot read a graph from {arguments.graph}: {error}")
    device = "cuda" if torch.cuda.is_available() else "cpu"
    train(Graph(*(array.to(device) for array in graph)), epochs=100)


if __name__ == "__main__":
    main()
