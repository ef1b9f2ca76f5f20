"""Writes what a user might store, for test_saved.py: write.py FOLDER.

Run it once for a release, with that release's wheel and the oldest supported PyTorch, since a newer
PyTorch opens an older one's files. Never write a folder again.
"""

import pickle
import sys
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch_geometric import nn

import strew
import strew.torch
from strew._specs import SUM, Partial
from strew.compat import torch_scatter

INDEX = [2, 0, -1, 2, 9, 0, 3]
OFFSETS = [1, 3, 3, 6, 6]


class Exported(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.plan = strew.Plan(torch.tensor(INDEX), 4, bounds="drop")

    def forward(self, x: Tensor, index: Tensor) -> dict[str, Tensor]:
        first, second = x[:, 0], x[:, 1]
        return {
            "sum": strew.scatter_add(x, index, 0, 4, exact=True),
            "mean": strew.scatter_mean(x, strew.Plan(index, 4)),
            "planned": strew.scatter_add(x, self.plan),
            "winners": strew.scatter_max(x, index, 0, 4, return_arg=True)[1],
            "gather": strew.gather(x, index),
            "messages": strew.gather_scatter(x, index.flip(0), index, 4, weights=first),
            "softmax": strew.scatter_softmax(x, index, 0, 4),
            "variance": strew.scatter_var(x, index, 0, 4),
            "bincount": strew.bincount(index, length=4),
            "even": strew.histogram(first, 4, (-2, 2))[0],
            "edges": strew.histogram(first, 3)[1],
            "weighted": strew.histogram(first, 3, weights=second)[0],
            "points": strew.histogramdd(x, [2, [-2.0, 0.0, 3.0]], [(-2, 2), None])[0],
        }


class Scripted(torch.nn.Module):
    def forward(self, x: Tensor, index: Tensor, offsets: Tensor) -> list[Tensor]:
        return [
            torch_scatter.scatter_add(x, index, 0, dim_size=4),
            torch_scatter.scatter_max(x, index, 0, dim_size=4)[1],
            torch_scatter.scatter_softmax(x, index, 0),
            torch_scatter.segment_csr(x, offsets),
            torch_scatter.gather_coo(x, index),
        ]


def main(folder: Path) -> None:
    folder.mkdir()
    torch.manual_seed(0)
    example = torch.randn(7, 2, dtype=torch.float64), torch.tensor([0, 1, 2, 3, 0, 1, 2])
    program = torch.export.export(Exported(), example, strict=False)
    for node in program.graph.nodes:
        # They name the files of the machine that writes this.
        node.meta.pop("stack_trace", None)
    torch.export.save(program, folder / "exported.pt2")
    torch.jit.save(torch.jit.script(Scripted()), folder / "scripted.pt")

    layers = [nn.SAGEConv(2, 3), nn.GCNConv(2, 3), nn.SAGEConv(2, 3, ["max", "std", "softmax"])]
    accelerated = strew.compat.torch_geometric.accelerate(torch.nn.ModuleList(layers))
    torch.save(accelerated, folder / "accelerated.pt")

    for name, array in (("numpy", np.array), ("torch", torch.tensor)):
        plans = (
            strew.Plan(array(INDEX), 4, bounds="drop"),
            strew.Plan.from_offsets(array(OFFSETS), 7),
        )
        (folder / f"plans_{name}.pickle").write_bytes(pickle.dumps(plans))
    torch.save(plans, folder / "plans.pt")

    # The op takes each word as two halves.
    spec = Partial(strew._dtypes.FORMATS["float32"].dlpack, SUM, (2, 32), torch.int32)
    terms = torch.tensor([1e30, 1.0, 2.0**24, 1.0, 2.0**-60])
    sums = torch.ops.strew.partial_add(terms, torch.tensor([0, 0, 1, 1, 1]), *spec)
    np.save(folder / "partial_sums.npy", sums.numpy().view(np.int64))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
