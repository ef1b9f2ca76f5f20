"""Times PyTorch's best for the fused workloads: cuSPARSE's CSR product, and a compiled softmax.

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
# Name, updates, width, dtype and nodes.
SHAPES = [
    ("f32", 2 * M, 128, "float32", 169_343),
    ("bf16", 4 * M, 128, "bfloat16", 169_343),
    ("large", 16 * M, 32, "float32", 2_449_029),
]


class Peers:
    def __init__(self, torch: Any) -> None:
        self.torch = torch
        self.flush = torch.zeros(100 * M, device="cuda")

    def milliseconds(self, work: Callable[[], object]) -> float:
        """The median of nine runs, each after L2 is flushed by reading."""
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
        return statistics.median(times)

    def skewed_index(self, updates: int, nodes: int) -> Any:
        weights = self.torch.arange(1, nodes + 1, dtype=self.torch.float64) ** -0.6
        ranks = self.torch.multinomial(weights, updates, replacement=True)
        return self.torch.randperm(nodes)[ranks].cuda()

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
        index, dtype = peers.skewed_index(updates, nodes), getattr(torch, dtype_name)
        product = peers.sparse_product(index, width, dtype, nodes)
        print(f"messages-{name:6} cuSPARSE       {product:.3f}")
        print(f"softmax-{name:7} torch.compile  {peers.compiled_softmax(index, dtype, nodes):.3f}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
