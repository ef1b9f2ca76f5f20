"""Seeded values and indices, in each form and layout that the ops take."""

import math
import random
from dataclasses import dataclass
from typing import Any

import torch
from job import Call, Data, Job, bytes_of
from scatter_jobs import BF16_TOLERANCE
from torch import Tensor

import strew

TORCH_NAMES = {"sum": "sum", "mean": "mean", "max": "amax", "min": "amin", "mul": "prod"}


@dataclass
class Case:
    """Values, and an index along their axis `dim`."""

    src: Tensor
    index: Tensor  # It has as many axes as `src`, and broadcasts to it.
    given: Any  # The same index, as Strew gets it.
    dim: int
    slots: int

    def zeros(self) -> Tensor:
        shape = self.src.shape
        return self.src.new_zeros((*shape[: self.dim], self.slots, *shape[self.dim + 1 :]))

    def is_line(self) -> bool:
        return self.index.numel() == self.index.shape[self.dim]

    def reduce(self, values: Tensor, reduce: str, old: Tensor | None = None) -> Tensor:
        """PyTorch's scatter, into a new result or a copy of `old`."""
        out, index = self.zeros() if old is None else old.clone(), self.index.expand_as(values)
        if reduce == "sum":
            return out.scatter_add_(self.dim, index, values)
        name, keeps = TORCH_NAMES[reduce], old is not None
        return out.scatter_reduce_(self.dim, index, values, name, include_self=keeps)

    def gather(self, by_slot: Tensor) -> Tensor:
        return by_slot.gather(self.dim, self.index.expand_as(self.src))

    def job(self, own: Call, peers: dict[str, Call]) -> Job:
        tolerance = 2 * BF16_TOLERANCE if self.src.element_size() < 4 else 1e-3
        job = Job(own, peers, bytes_of(self.src, self.index, self.zeros()), tolerance)
        job.promises_more = self.src.element_size() < 4
        return job


def between(draws: random.Random, low: float, high: float) -> int:
    return round(math.exp(draws.uniform(math.log(low), math.log(high))))


def draw_case(data: Data, draws: random.Random, forms: list[str]) -> tuple[str, Case]:
    form = draws.choice(forms)
    dtype = draws.choice([torch.float32] * 4 + [torch.float64, torch.bfloat16])
    width = draws.choice([1, 1, 3, 8, 32, 100, 512])
    batches = between(draws, 2, 64) if form == "batched" else 1
    updates = max(between(draws, 1e5, data.scaled(32 << 20)) // width // batches, 16)
    # PyTorch rounds a narrow float at each add, so it is a fair reference only for short sums.
    is_narrow = dtype == torch.bfloat16
    slots = max(updates // between(draws, 1, 8 if is_narrow else 2000), 2)
    if form in ("batched", "last axis"):
        src, dim = data.normal(batches, width, updates, dtype=dtype), 2
        shape: tuple[int, ...] = (batches, 1, updates)
    else:
        src, dim = data.normal(updates, width, dtype=dtype), 0
        shape = (updates, width if form == "by element" else 1)
    is_skewed = not is_narrow and draws.random() < 0.5
    index = (data.skewed if is_skewed else data.uniform)(slots, math.prod(shape))
    index = index.sort().values if form == "sorted" else index
    given = index.view(shape) if form in ("batched", "by element") else index
    if form == "int32":
        given = index.int()
    case = Case(
        src, index.view(shape), strew.Plan(index, slots) if form == "plan" else given, dim, slots
    )
    law, name = "skewed" if is_skewed else "uniform", str(dtype).removeprefix("torch.")
    return f"{form}, {name}{list(src.shape)} into {slots} {law}", case
