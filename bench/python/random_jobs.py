"""Seeded jobs over the public ops, their index forms and their options, to find the next cliff."""

import math
import random
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import histogram_jobs
import torch
from job import Call, Data, Job, bytes_of, with_backward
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
        return Job(own, peers, bytes_of(self.src, self.index, self.zeros()), tolerance)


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
    case = Case(
        src, index.view(shape), strew.Plan(index, slots) if form == "plan" else given, dim, slots
    )
    law, name = "skewed" if is_skewed else "uniform", str(dtype).removeprefix("torch.")
    return f"{form}, {name}{list(src.shape)} into {slots} {law}", case


def scatter(data: Data, draws: random.Random, case: Case) -> tuple[str, Job, list[Tensor]]:
    reduce: Any = draws.choice(list(TORCH_NAMES))
    if reduce == "mul":
        case.src = 1 + case.src / 1000
    src, sizes = case.src, (case.given, case.dim)
    if reduce == "mul" or draws.random() < 0.3:
        old = case.zeros() + 1
        own = lambda: strew.scatter(src, *sizes, reduce=reduce, out=old.clone())  # noqa: E731
        return (
            f"{reduce} into out",
            case.job(own, {"PyTorch": partial(case.reduce, src, reduce, old)}),
            [src],
        )
    peers: dict[str, Call] = {"PyTorch": partial(case.reduce, src, reduce)}
    if reduce == "sum" and case.is_line():
        peers["index_add_"] = lambda: case.zeros().index_add_(case.dim, case.index.view(-1), src)
    exact = reduce in ("sum", "mean") and draws.random() < 0.3
    job = case.job(lambda: strew.scatter(src, *sizes, case.slots, reduce, exact=exact), peers)
    return f"exact {reduce}" if exact else reduce, job, [src]


def gather(data: Data, draws: random.Random, case: Case) -> tuple[str, Job, list[Tensor]]:
    table = data.normal(*case.zeros().shape, dtype=case.src.dtype)
    peers: dict[str, Call] = {"PyTorch": partial(case.gather, table)}
    if case.is_line():
        peers["index_select"] = lambda: table.index_select(case.dim, case.index.view(-1))
    return "gather", case.job(lambda: strew.gather(table, case.given, case.dim), peers), [table]


def statistic(data: Data, draws: random.Random, case: Case) -> tuple[str, Job, list[Tensor]]:
    src = case.src

    def softmax() -> Tensor:
        powers = (src - case.gather(case.reduce(src.detach(), "max"))).exp()
        return powers / case.gather(case.reduce(powers, "sum"))

    def var() -> Tensor:
        return case.reduce((src - case.gather(case.reduce(src, "mean"))) ** 2, "mean")

    peer = draws.choice([softmax, var])
    own = partial(getattr(strew, f"scatter_{peer.__name__}"), src, case.given, case.dim, case.slots)
    return peer.__name__, case.job(own, {"PyTorch": peer}), [src]


def messages(data: Data, draws: random.Random, case: Case) -> tuple[str, Job, list[Tensor]]:
    reduce: Any = draws.choice(["sum", "sum", "mean", "max"])
    rows = data.normal(*case.zeros().shape, dtype=case.src.dtype)
    sources = data.uniform(len(rows), len(case.src))
    # A narrow product would be rounded by PyTorch alone, and could then tie.
    is_weighted = draws.random() < 0.5 and rows.element_size() >= 4
    weights = data.normal(len(sources), dtype=rows.dtype) if is_weighted else None

    def stored() -> Tensor:
        taken = rows.index_select(0, sources)
        return case.reduce(taken if weights is None else taken * weights[:, None], reduce)

    own = partial(
        strew.gather_scatter, rows, sources, case.given, case.slots, reduce, weights=weights
    )
    name = f"{'weighted ' * is_weighted}messages {reduce}"
    return name, case.job(own, {"PyTorch": stored}), [rows] if weights is None else [rows, weights]


def counting(data: Data, draws: random.Random) -> tuple[str, Job]:
    dtype = draws.choice([torch.float32, torch.float64])
    make: Callable[..., Job] = draws.choice(
        [
            histogram_jobs.automatic_range,
            histogram_jobs.uneven_bins,
            histogram_jobs.weighted,
            bincount,
        ]
    )
    bins = between(draws, 8, 1e6 if make is bincount else 2000)
    return f"{make.__name__}, {bins} bins of {str(dtype).removeprefix('torch.')}", make(
        data, bins, dtype
    )


def bincount(data: Data, bins: int, dtype: Any) -> Job:
    """It counts if `dtype` is float32, and otherwise sums weights."""
    index = data.skewed(bins, data.scaled(32 << 20))
    weights = None if dtype == torch.float32 else data.normal(len(index), dtype=dtype)
    return Job(
        lambda: strew.bincount(index, weights, length=bins),
        {"PyTorch": lambda: torch.bincount(index, weights, bins)},
        bytes_of(index),
    )


def draw_job(data: Data, seed: int) -> tuple[str, Job]:
    draws = random.Random(seed)
    make = draws.choice([scatter] * 5 + [gather, statistic, messages] * 2 + [None])
    if make is None:
        return counting(data, draws)
    forms = ["line", "line", "sorted", "plan"]
    forms += [] if make is messages else ["by element", "batched", "last axis"]
    layout, case = draw_case(data, draws, forms)
    name, job, inputs = make(data, draws, case)
    if draws.random() < 0.5:
        return f"{name}, {layout}", job
    return f"{name} training, {layout}", with_backward(job, data, inputs)
