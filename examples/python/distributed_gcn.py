"""Trains a graph convolutional network over 1, 2 and 3 processes, to the same bits each time.

Each rank owns a run of the nodes and the edges into them. The weights are sharded too. A matrix
product's bits depend on how its rows are split, so the dense layers are exact aggregations as well.
"""

import argparse
import hashlib
import os
import tempfile
from datetime import timedelta
from pathlib import Path
from typing import NamedTuple

import torch
import torch.distributed as dist
from torch import Tensor

from strew import distributed

NODES, FEATURES, HIDDEN, CLASSES = 1_000, 8, 16, 4
TRAINING_NODES = 100  # They are spread evenly, and the others are for the test.


class Graph(NamedTuple):
    sources: Tensor
    targets: Tensor
    norms: Tensor  # It has each edge's weight.
    features: Tensor
    labels: Tensor


def generate() -> Graph:
    """Features are noisy, but most edges join two nodes of one class."""
    nodes = torch.arange(NODES)
    labels = torch.randint(CLASSES, (NODES,))
    ends = torch.randint(NODES, (2, 20 * NODES))
    ends = ends[:, (labels[ends[0]] == labels[ends[1]]) | (torch.rand(20 * NODES) < 0.05)]
    sources, targets = torch.cat([ends, ends.flip(0), nodes.expand(2, -1)], 1)
    scales = targets.bincount().rsqrt()
    features = torch.eye(CLASSES, FEATURES)[labels] + torch.randn(NODES, FEATURES)
    return Graph(sources, targets, scales[sources] * scales[targets], features, labels)


class Dense:
    """A matrix product, as a graph with an edge from each row of the weights to each node."""

    def __init__(self, nodes: Tensor, inputs: int, outputs: int, exact: bool) -> None:
        rows, targets = torch.arange(inputs).repeat(len(nodes)), nodes.repeat_interleave(inputs)
        self.plans = distributed.Plan.for_edges(rows, targets, NODES, src_size=inputs)
        whole = torch.randn(inputs, outputs) / inputs**0.5
        self.weight: Tensor = whole[self.plans[0].shard].clone().requires_grad_()
        self.exact = exact

    def __call__(self, x: Tensor) -> Tensor:
        return distributed.gather_scatter(
            self.weight, *self.plans, weights=x.flatten(), sharded=True, exact=self.exact
        )


def train(epochs: int, exact: bool) -> None:
    # Every rank generates the same graph and weights, and keeps its own part.
    torch.manual_seed(0)
    graph = generate()
    share = -(-NODES // dist.get_world_size())
    is_own = graph.targets // share == dist.get_rank()
    sources, targets = distributed.Plan.for_edges(
        graph.sources[is_own], graph.targets[is_own], NODES
    )
    norms, nodes = graph.norms[is_own], torch.arange(NODES)[targets.shard]
    features, labels = graph.features[nodes], graph.labels[nodes]
    is_trained = nodes % (NODES // TRAINING_NODES) == 0
    layers = Dense(nodes, FEATURES, HIDDEN, exact), Dense(nodes, HIDDEN, CLASSES, exact)
    history: list[Tensor] = []

    def convolve(layer: Dense, x: Tensor) -> Tensor:
        x = layer(x)
        result = distributed.gather_scatter(
            x, sources, targets, weights=norms, sharded=True, exact=exact
        )
        history.append(result.detach())
        x.register_hook(history.append)
        return result

    for _ in range(epochs):
        logits = convolve(layers[1], convolve(layers[0], features).relu())
        # The loss is the sum of the ranks' losses, so each divides by the count on all the ranks.
        losses = torch.nn.functional.cross_entropy(logits, labels, reduction="none")
        loss = losses[is_trained].sum() / TRAINING_NODES
        weights = [layer.weight for layer in layers]
        for weight, gradient in zip(weights, torch.autograd.grad(loss, weights), strict=True):
            weight.detach().sub_(2 * gradient)

    is_right = (logits.argmax(1) == labels)[~is_trained]
    accuracy = distributed.scatter(is_right.float(), 0, 0, 1, "mean").item()
    everything = distributed.gather(torch.cat(history, 1), torch.arange(NODES), 0, NODES)
    digest = hashlib.sha256(everything.numpy().tobytes()).hexdigest()[:16]
    if dist.get_rank() == 0:
        print(
            f"ranks {dist.get_world_size()}: test accuracy {accuracy:.3f}, "
            f"all aggregations and their gradients hash to {digest}",
            flush=True,
        )


def run_rank(rank: int, count: int, store: Path, epochs: int, exact: bool) -> None:
    torch.set_num_threads(1)
    dist.init_process_group("gloo", store.as_uri(), timedelta(seconds=120), count, rank)
    train(epochs, exact)
    dist.barrier()
    dist.destroy_process_group()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ranks", type=int, nargs="+", default=[1, 2, 3], help="counts to run")
    parser.add_argument("--epochs", type=int, default=20)
    parser.add_argument("--inexact", action="store_true", help="train without exact")
    arguments = parser.parse_args()
    if min(arguments.epochs, *arguments.ranks) < 1:
        parser.error("--ranks and --epochs must be at least 1")
    # All the ranks are on this machine.
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    for count in arguments.ranks:
        with tempfile.TemporaryDirectory() as folder:
            given = (count, Path(folder, "store"), arguments.epochs, not arguments.inexact)
            # Forking saves each rank from importing PyTorch again.
            torch.multiprocessing.start_processes(run_rank, given, count, start_method="fork")


if __name__ == "__main__":
    main()
