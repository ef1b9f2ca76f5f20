"""PyTorch's ops, cuSPARSE through it, and torch_scatter."""

import warnings
from collections.abc import Iterator
from math import prod
from typing import Any

import torch
from library import Library, Step, installed
from workload import Workload

warnings.filterwarnings("ignore", message="Sparse")


def _deterministically(step: Step) -> Step:
    def run(out: Any) -> Any:
        torch.use_deterministic_algorithms(True)
        try:
            return step(out)
        finally:
            torch.use_deterministic_algorithms(False)

    return run


def _softmax(scores: Any, index: Any, slots: int) -> Any:
    spread = index[:, None].expand_as(scores)
    zeros = scores.new_zeros(slots, scores.shape[1])
    maxima = zeros.scatter_reduce(0, spread, scores, "amax", include_self=False)
    powers = (scores - maxima[index]).exp()
    return powers / zeros.scatter_add(0, spread, powers)[index]


def _add(out: Any, src: Any, index: Any, sources: Any, weights: Any) -> Any:
    if sources is not None:
        src = src[sources] * weights[:, None].to(src.dtype)
    return out.index_add_(0, index, src)


class OnTorch(Library):
    name = f"PyTorch {torch.__version__}"

    def __init__(self, on_gpu: bool) -> None:
        self.device = "cuda" if on_gpu else "cpu"
        self.flush = torch.zeros(200 << 20, device="cuda") if on_gpu else None

    def put(self, array: Any, dtype: str | None = None) -> Any:
        return torch.from_numpy(array).to(self.device, getattr(torch, dtype) if dtype else None)

    def tiled(self, array: Any, shape: tuple[int, ...]) -> Any:
        return array.repeat(-(-prod(shape) // len(array)))[: prod(shape)].view(shape)

    def column(self, array: Any) -> Any:
        return array.reshape(len(array), -1)[:, 0].double().cpu().numpy()

    def wait(self, out: Any) -> None:
        if out.is_cuda:
            torch.cuda.synchronize()

    def once(self, step: Step, out: Any) -> tuple[float, Any]:
        """On a GPU, between events and after L2 is flushed by reading, as in C++."""
        if self.flush is None:
            return super().once(step, out)
        start, stop = (torch.Event(enable_timing=True) for _ in range(2))
        self.flush.sum()
        start.record()
        out = step(out)
        stop.record()
        stop.synchronize()
        return start.elapsed_time(stop), out

    def peers(self, w: Workload, *inputs: Any) -> Iterator[tuple[str, Step]]:
        src, index, sources, weights = inputs
        if w.dtype.startswith("float8"):
            return
        spread = index
        if index is not None and not w.by_element and w.op != "gather_scatter":
            spread = index.view(-1, *[1] * (src.ndim - 1)).expand_as(src)
        if src.is_cuda and w.op in ("scatter_add", "gather_scatter") and not w.by_element:
            torch.compiler.reset()
            compiled_add = torch.compile(_add, dynamic=False)
            yield "torch.compile", lambda out: compiled_add(out, *inputs)
        if w.op == "scatter_add":
            yield "scatter_add_", lambda out: out.scatter_add_(0, spread, src)
            if not w.by_element:
                yield "index_add_", lambda out: out.index_add_(0, index, src)
            if src.is_cuda and not w.by_element:
                yield "deterministic", _deterministically(lambda out: out.index_add_(0, index, src))
        elif w.op == "scatter_max":
            yield "scatter_reduce_", lambda out: out.scatter_reduce_(0, spread, src, "amax")
        elif w.op == "histogram" and w.dtype == "uint8":
            yield "bincount", lambda out: torch.bincount(src, minlength=w.slots)
        elif w.op == "histogram":
            yield "histc", lambda out: torch.histc(src, w.slots, *w.range)
        elif w.op == "scatter_softmax":
            compiled = torch.compile(_softmax, dynamic=False)
            yield "torch.compile", lambda out: compiled(src, index, w.slots)
        elif src.is_cuda or w.dtype == "float32":
            # This peer is given the matrix already in CSR form, with 32-bit indices.
            rows, order = index.sort()
            offsets = torch.searchsorted(rows, torch.arange(w.slots + 1, device=self.device))
            entries = sources[order].int(), weights[order].to(src.dtype)
            matrix = torch.sparse_csr_tensor(offsets.int(), *entries, (w.slots, w.slots))
            yield "CSR product", lambda out: out.addmm_(matrix, src)

        package = installed("torch_scatter")
        if package and w.op in ("scatter_add", "scatter_max"):
            reduce = w.op.removeprefix("scatter_")
            yield "torch_scatter", lambda out: package.scatter(src, index, 0, out, reduce=reduce)
