"""Stand-ins for bincount and histc, and the CUDA kernel that torch.histogram lacks."""

from collections.abc import Callable, Sequence
from math import isfinite
from typing import Any

import torch
from torch import Tensor

from strew import _abi as abi
from strew import _specs as specs
from strew.torch._eager import new_result
from strew.torch._state import is_deterministic
from strew.torch._takeover import calls, policy
from strew.torch._takeover.policy import INDEX_DTYPES, SLOWER, UNCOVERED_DTYPE, UNUSUAL
from strew.torch._takeover.variants import can_hold, resized


def _extremes(x: Tensor) -> Any:
    """It waits for a GPU, as PyTorch's own kernels do."""
    return torch.stack(torch.aminmax(x)).tolist()


def bincount(self: Tensor, weights: Tensor | None = None, minlength: int = 0) -> Tensor | str:
    least = policy.COUNTS if weights is None else policy.SCATTER_ADD
    if not policy.is_wanted(least, self, self.numel(), self):
        return SLOWER
    if self.ndim != 1 or self.dtype not in policy.INTEGERS or minlength < 0:
        return UNUSUAL
    if len(self) == 0:
        return self.new_zeros(minlength, dtype=torch.int64)
    if weights is not None and (weights.shape != self.shape or weights.dtype not in policy.REALS):
        return UNUSUAL
    smallest, greatest = _extremes(self)
    if smallest < 0 or greatest >= abi.MAX_SLOTS:
        return UNUSUAL
    length, index = max(greatest + 1, minlength), self if self.dtype in INDEX_DTYPES else self.int()
    if weights is None:
        counts = self.new_zeros(length, dtype=torch.int64)
        spec = specs.Bincount(abi.BOUNDS_ERROR, length)
        return calls.call("bincount", spec, [counts, index, None]) or counts
    weights = weights if weights.dtype is torch.float32 else weights.double()
    sums: Tensor = new_result(weights, (length,))
    summing = calls.reduction(0, abi.SUM, is_deterministic(), is_new=True)
    return calls.scatter(summing, sums, weights, index) or sums


def _count(
    counts: Tensor, samples: Tensor, bins: Tensor | Sequence[float], weights: Tensor | None = None
) -> str | None:
    """`bins` is the edges or the range."""
    edges, ends = (bins, (0.0, 0.0)) if isinstance(bins, Tensor) else (None, tuple(bins))
    spec = specs.WholeHistogram(False, -1, ends, (64, 32), is_deterministic())
    flat = None if weights is None else weights.reshape(-1)
    return calls.call("whole_histogram", spec, [counts, flat, edges, samples.reshape(-1)])


def histc(self: Tensor, bins: int = 100, min: Any = 0, max: Any = 0) -> Tensor | str:
    if not policy.is_wanted(policy.HISTC, self, self.numel(), self):
        return SLOWER
    if self.dtype not in (policy.FLOATS if self.is_cpu else policy.REALS - policy.NARROW_FLOATS):
        return UNCOVERED_DTYPE
    if bins <= 0 or isinstance(min, complex) or isinstance(max, complex):
        return UNUSUAL
    low, high = min, max
    if not self.is_floating_point() and isfinite(low) and isfinite(high):
        low, high = int(low), int(high)
    if low == high:
        low, high = _extremes(self) if self.numel() != 0 else (low, high)
        low, high = (low - 1, high + 1) if low == high else (low, high)
    elif self.dtype in policy.NARROW_FLOATS:
        # As in ATen, a sample that is an end of the range, rounded, is inside it.
        low, high = torch.tensor([low, high], dtype=self.dtype, device="cpu").tolist()
    if not (isfinite(low) and isfinite(high) and low < high):
        return UNUSUAL
    given: Any = (float(low), float(high))
    if self.dtype not in (torch.float32, *policy.NARROW_FLOATS):
        # Dividing last makes each edge exact if it can be, so a sample on it is placed as in ATen.
        steps = torch.arange(bins + 1, dtype=torch.float64, device=self.device)
        given = steps.mul_(given[1] - given[0]).div_(steps.new_full((), bins)).add_(given[0])
        given[-1:].fill_(high)
    counts = self.new_zeros(bins, dtype=torch.int64)
    return _count(counts, self, given) or counts.to(self.dtype)


def histc_out(self: Tensor, *arguments: Any, out: Tensor) -> Tensor | str:
    counts = histc(self, *arguments) if can_hold(out, self) else UNUSUAL
    return counts if isinstance(counts, str) else resized(out, counts).copy_(counts)


def histogram(
    self: Tensor,
    bins: int | Tensor = 100,
    *,
    range: Sequence[float] | None = None,
    weight: Tensor | None = None,
    density: bool = False,
) -> tuple[Tensor, Tensor]:
    for name, given in (("bins", bins), ("weight", weight)):
        if isinstance(given, Tensor) and given.device != self.device:
            raise RuntimeError(
                f"torch.histogram: input is on {self.device}, but {name} is on {given.device}"
            )
    if weight is not None and (weight.dtype is not self.dtype or weight.numel() != self.numel()):
        raise RuntimeError(
            f"torch.histogram: weight must have the dtype and the number of elements of input, "
            f"which are {self.dtype} and {self.numel()}, not {weight.dtype} and {weight.numel()}"
        )
    # The CPU's kernel checks the other arguments and makes the edges, from the extremes alone.
    is_automatic = not isinstance(bins, Tensor) and range is None and self.numel() != 0
    few = (
        torch.stack(torch.aminmax(self)).cpu() if is_automatic else self.new_empty(0, device="cpu")
    )
    if isinstance(bins, Tensor):
        torch.histogram(few, torch.zeros_like(bins, device="cpu"))
        edges = bins.clone(memory_format=torch.contiguous_format)
    else:
        edges = torch.histogram(few, bins, range=range).bin_edges.to(self.device)
    total = torch.int64 if weight is None else self.dtype if is_deterministic() else torch.float64
    counts = self.new_zeros(len(edges) - 1, dtype=total)
    if _count(counts, self, edges, weight):
        raise RuntimeError(f"torch.histogram: Strew cannot count {self.dtype} in these bins")
    if density:
        counts = counts.double() / counts.double().sum() / edges.double().diff()
    return counts.to(self.dtype), edges


def histogram_out(
    self: Tensor, *arguments: Any, hist: Tensor, bin_edges: Tensor, **options: Any
) -> tuple[Tensor, Tensor]:
    if not (can_hold(hist, self) and can_hold(bin_edges, self)):
        raise RuntimeError("torch.histogram: out must have the dtype and the device of input")
    counts, edges = histogram(self, *arguments, **options)
    return resized(hist, counts).copy_(counts), resized(bin_edges, edges).copy_(edges)


STAND_INS: dict[str, Callable[..., Any]] = {
    "bincount": bincount,
    "histc": histc,
    "histc.out": histc_out,
}
MISSING_ON_CUDA: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(("histogram.bin_ct", "histogram.bins_tensor"), histogram),
    **dict.fromkeys(("histogram.bin_ct_out", "histogram.bins_tensor_out"), histogram_out),
}
