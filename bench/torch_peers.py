"""Times PyTorch's peers: cuSPARSE's CSR product, a compiled softmax, and deterministic sums.

The shapes, index laws and method are those of the C++ benchmark. It needs PyTorch and a GPU.
"""

import statistics
import sys
import warnings
from collections.abc import Callable
from importlib import import_module
from typing import Any

M = 1 << 20
HEADS = 8
SLOW_MILLISECONDS = 100
# Name, updates, width, dtype and nodes.
SHAPES = [
    ("f32", 2 * M, 128, "float32", 169_343),
    ("bf16", 4 * M, 128, "bfloat16", 169_343),
    ("large", 16 * M, 32, "float32", 2_449_029),
]
# Name, updates, width, dtype, slots and index law.
SUMS = [
    ("gnn-f32", 2 * M, 128, "float32", 169_343, "skewed"),
    ("gnn-bf16", 4 * M, 128, "bfloat16", 169_343, "skewed"),
    ("gnn-large", 16 * M, 32, "float32", 2_449_029, "skewed"),
    ("gnn-sorted", 8 * M, 64, "float32", 232_965, "sorted"),
    ("graph-pool", 4 * M, 128, "float16", 4_096, "sorted"),
    ("embedding-grad", M // 4, 2048, "bfloat16", 128_256, "zipf"),
    ("moe-combine", M // 8, 4096, "bfloat16", 16_384, "topk"),
    ("kmeans", 4 * M, 64, "float32", 256, "uniform"),
    ("forces", 16 * M, 3, "float64", M, "uniform"),
    ("scalar-l2", 64 * M, 1, "float32", M, "uniform"),
    ("scalar-dram", 64 * M, 1, "float32", 64 * M, "uniform"),
    ("scalar-few", 64 * M, 1, "float32", 1_000, "uniform"),
    ("scalar-zipf", 64 * M, 1, "float32", M, "zipf"),
    ("scalar-hot", 16 * M, 1, "float32", M, "hot"),
    ("small", 10_556, 16, "float32", 2_708, "skewed"),
    ("weighted-bincount", 64 * M, 1, "float32", 50_000, "zipf"),
]


class Peers:
    def __init__(self, torch: Any) -> None:
        self.torch = torch
        self.flush = torch.zeros(100 * M, device="cuda")

    def milliseconds(self, work: Callable[[], object]) -> float:
        """The median of nine runs, each after L2 is flushed by reading; or one slow run."""
        work()
        times = []
        for _ in range(9):
            start, stop = (self.torch.cuda.Event(enable_timing=True) for _ in range(2))
            self.flush.sum()
            start.record()
            work()
            stop.record()
            stop.synchronize()
            times.append(float(start.elapsed_time(stop)))
            if times[-1] > SLOW_MILLISECONDS:
                break
        return statistics.median(times)

    def index(self, law: str, updates: int, slots: int) -> Any:
        torch = self.torch
        if law == "topk":
            return torch.randperm(updates, device="cuda") % slots
        if law in ("skewed", "zipf"):
            ranks = torch.arange(1, slots + 1, dtype=torch.float64, device="cuda")
            totals = (ranks ** (-0.6 if law == "skewed" else -1)).cumsum(0)
            draws = torch.rand(updates, dtype=torch.float64, device="cuda") * totals[-1]
            return torch.randperm(slots, device="cuda")[torch.searchsorted(totals, draws)]
        index = torch.randint(1 if law == "hot" else slots, (updates,), device="cuda")
        return index.sort().values if law == "sorted" else index

    def deterministic_sum(self, index: Any, width: int, dtype: Any, slots: int) -> float:
        torch = self.torch
        src = torch.randn(len(index), width, device="cuda", dtype=dtype).squeeze(1)
        out = torch.zeros(slots, width, device="cuda", dtype=dtype).squeeze(1)
        torch.use_deterministic_algorithms(True)
        try:
            return self.milliseconds(lambda: out.index_add_(0, index, src))
        finally:
            torch.use_deterministic_algorithms(False)

    def sparse_product(self, index: Any, width: int, dtype: Any, nodes: int) -> float:
        """With the matrix already in CSR form, and 32-bit indices."""
        torch = self.torch
        offsets = torch.searchsorted(index.sort().values, torch.arange(nodes + 1, device="cuda"))
        sources = torch.randint(nodes, index.shape, device="cuda", dtype=torch.int32)
        weights = torch.randn(index.shape, device="cuda", dtype=dtype)
        matrix = torch.sparse_csr_tensor(offsets.int(), sources, weights, (nodes, nodes))
        features = torch.randn(nodes, width, device="cuda", dtype=dtype)
        out = torch.zeros_like(features)
        return self.milliseconds(lambda: out.addmm_(matrix, features))

    def compiled_softmax(self, index: Any, dtype: Any, nodes: int) -> float:
        def softmax(scores: Any, index: Any) -> Any:
            spread = index[:, None].expand_as(scores)
            zeros = scores.new_zeros(nodes, HEADS)
            maxima = zeros.scatter_reduce(0, spread, scores, "amax", include_self=False)
            powers = (scores - maxima[index]).exp()
            return powers / zeros.scatter_add(0, spread, powers)[index]

        compiled = self.torch.compile(softmax, dynamic=False)
        scores = self.torch.randn(len(index), HEADS, device="cuda", dtype=dtype)
        return self.milliseconds(lambda: compiled(scores, index))


def main() -> int:
    try:
        torch = import_module("torch")
    except ImportError:
        print("PyTorch is not installed, so its peers are not timed.")
        return 0
    if not torch.cuda.is_available():
        print("PyTorch has no GPU, so its peers are not timed.")
        return 0
    warnings.filterwarnings("ignore", message="Sparse")
    torch.manual_seed(1)
    peers = Peers(torch)
    print(f"\nPyTorch {torch.__version__}")
    for name, updates, width, dtype_name, nodes in SHAPES:
        index, dtype = peers.index("skewed", updates, nodes), getattr(torch, dtype_name)
        product = peers.sparse_product(index, width, dtype, nodes)
        print(f"messages-{name:6} cuSPARSE       {product:.3f}")
        print(f"softmax-{name:7} torch.compile  {peers.compiled_softmax(index, dtype, nodes):.3f}")
    for name, updates, width, dtype_name, slots, law in SUMS:
        index, dtype = peers.index(law, updates, slots), getattr(torch, dtype_name)
        print(f"{name:17} deterministic {peers.deterministic_sum(index, width, dtype, slots):.3f}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
