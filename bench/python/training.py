"""Times a training step of PyTorch Geometric's GraphSAGE on a graph of the gnn-f32 shape."""

import copy
import statistics
import time
from typing import Any

import torch
from torch_geometric.nn import GraphSAGE
from workload import Workload

import strew

NODES, EDGES, WIDTH, CLASSES, LAYERS = 169_343, 2 << 20, 128, 40, 3


def train(name: str, model: Any, features: Any, edges: Any, labels: Any) -> list[Any]:
    optimizer, times = torch.optim.Adam(model.parameters()), []
    torch.cuda.reset_peak_memory_stats()
    for _ in range(25):
        torch.cuda.synchronize()
        start = time.perf_counter()
        optimizer.zero_grad()
        loss = torch.nn.functional.cross_entropy(model(features, edges), labels)
        torch.autograd.backward(loss)
        optimizer.step()
        torch.cuda.synchronize()
        times.append(1e3 * (time.perf_counter() - start))
    peak = torch.cuda.max_memory_allocated() / 2**20
    print(f"{name:24} {statistics.median(times):7.2f} ms {peak:7.0f} MiB   loss {loss.item():.5f}")
    return [parameter.detach().cpu() for parameter in model.parameters()]


def main() -> None:
    if not torch.cuda.is_available():
        raise SystemExit("This benchmark needs a GPU.")
    torch.manual_seed(0)
    shape = {"updates": EDGES, "width": WIDTH, "slots": NODES, "law": "skewed", "dtype": "f32"}
    w = Workload({"name": "", "op": "", "values": "normal", "timings": [{"ms": 0}], **shape})
    edges = torch.stack([torch.from_numpy(w.sources), torch.from_numpy(w.index)]).cuda()
    data = torch.randn(NODES, WIDTH).cuda(), edges, torch.randint(CLASSES, (NODES,)).cuda()
    model = GraphSAGE(WIDTH, WIDTH, LAYERS, CLASSES).cuda()
    accelerated = strew.compat.torch_geometric.accelerate(copy.deepcopy(model))
    for suffix in ("", ", deterministic"):
        torch.use_deterministic_algorithms(bool(suffix), warn_only=True)
        for name, start in (("PyG", model), ("Strew", accelerated)):
            first, second = (train(name + suffix, copy.deepcopy(start), *data) for _ in range(2))
            print(f"{'':24} same bits: {all(map(torch.equal, first, second))}")


if __name__ == "__main__":
    main()
