"""A job is what a user wants done, with Strew's way to do it and the best ways without Strew."""

import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor

# Makes one whole call, with its output's allocation, and returns an array or a tuple of them.
Call = Callable[[], Any]


@dataclass
class Job:
    strew: Call
    peers: dict[str, Call]  # The first is the reference for Strew's result.
    bytes_moved: int  # The least that any way to do it must read and write.
    tolerance: float = 1e-4  # As a share of the result's largest magnitude.
    promises_more: bool = False  # Strew rounds once or fixes the winner, and the peers do not.


class Data:
    """Seeded inputs. On the CPU, the large ones have an eighth of the updates."""

    def __init__(self, device: str, seed: int, compiles: bool) -> None:
        self.compiles = compiles  # Whether torch.compile is among the peers.
        self.device = device
        self.on_gpu = device == "cuda"
        self._generator = torch.Generator(device).manual_seed(seed)

    def scaled(self, count: int) -> int:
        return count if self.on_gpu else count // 8

    def normal(self, *shape: int, dtype: torch.dtype = torch.float32) -> Tensor:
        """None is zero, since PyTorch's gradient of a maximum of exactly zero is wrong."""
        values = torch.randn(shape, device=self.device, generator=self._generator)
        return values.masked_fill_(values == 0, 1).to(dtype)

    def uniform(self, slots: int, *shape: int) -> Tensor:
        return torch.randint(slots, shape, device=self.device, generator=self._generator)

    def permutation(self, count: int) -> Tensor:
        return torch.randperm(count, device=self.device, generator=self._generator)

    def skewed(self, slots: int, count: int, exponent: float = 0.6) -> Tensor:
        """The slot of rank r has the weight r^-exponent."""
        weights = torch.arange(1, slots + 1, device=self.device, dtype=torch.float64) ** -exponent
        draws = torch.rand(count, device=self.device, generator=self._generator)
        ranks = torch.searchsorted(weights.cumsum(0), draws * weights.sum())
        return self.permutation(slots)[ranks.clamp(max=slots - 1)]


def bytes_of(*tensors: Tensor) -> int:
    return sum(tensor.numel() * tensor.element_size() for tensor in tensors)


def with_backward(job: Job, data: Data, inputs: Sequence[Tensor]) -> Job:
    """The same job as a step of training, whose results are the gradients of `inputs`."""
    for tensor in inputs:
        tensor.requires_grad_()
    result = job.strew()
    gradient = data.normal(*result.shape, dtype=result.dtype)

    def step(call: Call) -> Call:
        return lambda: torch.autograd.grad(call(), inputs, gradient)

    peers = {name: step(call) for name, call in job.peers.items()}
    return replace(job, strew=step(job.strew), peers=peers, bytes_moved=2 * job.bytes_moved)


def agrees(result: Any, reference: Any, tolerance: float) -> bool:
    if isinstance(result, tuple):
        return all(agrees(a, b, tolerance) for a, b in zip(result, reference, strict=True))
    wanted = torch.as_tensor(reference).detach().double()
    given = torch.as_tensor(result).detach().to(wanted)
    return bool((given - wanted).abs().max() <= tolerance * wanted.abs().max())


def milliseconds(
    calls: dict[str, Call], on_gpu: bool, runs: int, row_milliseconds: float = 20
) -> dict[str, float]:
    """The median wall time of each, in a row of calls. They take turns, so drift affects all."""

    def mean_time(call: Call, count: int) -> float:
        wait: Callable[[], None] = torch.cuda.synchronize if on_gpu else lambda: None
        wait()
        start = time.perf_counter()
        for _ in range(count):
            call()
        wait()
        return 1e3 * (time.perf_counter() - start) / count

    counts = {name: 1 + int(row_milliseconds / mean_time(call, 2)) for name, call in calls.items()}
    rounds = [
        {name: mean_time(call, counts[name]) for name, call in calls.items()} for _ in range(runs)
    ]
    return {name: statistics.median(times[name] for times in rounds) for name in calls}
