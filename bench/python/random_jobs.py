"""Seeded jobs over the public ops, their index forms and their options, to find the next cliff."""

import math
import random
from collections.abc import Callable
from functools import partial
from typing import Any

import histogram_jobs
import torch
from job import Call, Data, Job, bytes_of, with_backward
from random_cases import TORCH_NAMES, Case, between, draw_case
from torch import Tensor
from torch.nn import functional

import strew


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
    job.promises_more |= exact
    return f"exact {reduce}" if exact else reduce, job, [src]


def with_option(data: Data, draws: random.Random, case: Case) -> tuple[str, Job, list[Tensor]]:
    src, sizes, slots = case.src, (case.given, case.dim), case.slots
    index, old = case.index.expand_as(src), case.zeros() + 1

    def winners() -> Tensor:
        best = case.gather(case.reduce(src, "max"))
        count = src.shape[case.dim]
        places = torch.arange(count, device=src.device).view(-1, *[1] * (src.ndim - 1 - case.dim))
        tied = torch.where(src == best, places, count)
        found = torch.full_like(old, -1, dtype=torch.long)
        return found.scatter_reduce_(case.dim, index, tied, "amin", include_self=False)

    def excluding(start: Tensor, name: str) -> Tensor:
        return start.scatter_reduce_(case.dim, index, src, name, include_self=False)

    pairs: dict[str, tuple[Call, Call]] = {
        "positions": (lambda: strew.scatter_max(src, *sizes, slots, return_arg=True)[1], winners),
        "min with a fill": (
            lambda: strew.scatter_min(src, *sizes, slots, fill=9),
            lambda: excluding(torch.full_like(old, 9), "amin"),
        ),
        "sum without self": (
            lambda: strew.scatter_add(src, *sizes, out=old.clone(), include_self=False),
            lambda: excluding(old.clone(), "sum"),
        ),
        "sum skipping NaN": (
            lambda: strew.scatter_add(src, *sizes, slots, nan="skip"),
            lambda: case.reduce(src.nan_to_num(0, math.inf, -math.inf), "sum"),
        ),
        "sum clipped": (
            lambda: strew.scatter_add(src, *sizes, slots, bounds="clip"),
            lambda: case.zeros().scatter_add_(
                case.dim, case.index.clamp(0, slots - 1).expand_as(src), src
            ),
        ),
        "sum in float64": (
            lambda: strew.scatter_add(src, *sizes, slots, dtype=torch.float64),
            lambda: case.zeros().double().scatter_add_(case.dim, index, src.double()),
        ),
    }
    name = draws.choice(list(pairs))
    own, peer = pairs[name]
    return name, case.job(own, {"PyTorch": peer}), [] if name == "positions" else [src]


def assign(data: Data, draws: random.Random, case: Case) -> tuple[str, Job, list[Tensor]]:
    """PyTorch lets any update win, so those of a slot are made equal."""
    src = case.gather(data.normal(*case.zeros().shape, dtype=case.src.dtype))
    job = case.job(
        lambda: strew.scatter(src, case.given, case.dim, case.slots, "assign"),
        {"PyTorch": lambda: case.zeros().scatter_(case.dim, case.index.expand_as(src), src)},
    )
    job.promises_more = True
    return "assign", job, []


def coordinates(data: Data, draws: random.Random, case: Case) -> tuple[str, Job, list[Tensor]]:
    src, side = case.src, math.isqrt(case.slots - 1) + 1
    flat = case.index.view(-1)
    points = torch.stack([flat // side, flat % side], 1)

    def flattened() -> Tensor:
        index = (points[:, 0] * side + points[:, 1])[:, None].expand_as(src)
        return (
            src.new_zeros(side * side, src.shape[1])
            .scatter_add_(0, index, src)
            .view(side, side, -1)
        )

    return (
        "coordinates",
        case.job(lambda: strew.scatter_nd(src, points, (side, side)), {"PyTorch": flattened}),
        [src],
    )


def bags(data: Data, draws: random.Random, case: Case) -> tuple[str, Job, list[Tensor]]:
    table, size = data.normal(*case.zeros().shape, dtype=case.src.dtype), between(draws, 2, 64)
    words = case.index.view(-1)
    words = words[: max(len(words) // size, 1) * size].view(-1, min(size, len(words)))
    reduce: Any = draws.choice(["sum", "sum", "mean"])
    weighs = reduce == "sum" and draws.random() < 0.5
    weights = data.normal(*words.shape, dtype=table.dtype) if weighs else None
    job = case.job(
        lambda: strew.gather_reduce(table, words, reduce, weights=weights),
        {
            "PyTorch": lambda: functional.embedding_bag(
                words, table, mode=reduce, per_sample_weights=weights
            )
        },
    )
    # PyTorch has no gradient for weights of bfloat16 on a GPU.
    learns_weights = weights is not None and table.element_size() >= 4
    inputs = [table, weights] if weights is not None and learns_weights else [table]
    return f"{'weighted ' * weighs}bags of {size} {reduce}", job, inputs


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

    def logsumexp() -> Tensor:
        largest = case.reduce(src.detach(), "max")
        sums = case.reduce((src - case.gather(largest)).exp(), "sum")
        return largest + torch.where(sums == 0, 1, sums).log()

    peer = draws.choice([softmax, var, logsumexp])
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
            histogram_jobs.two_axes,
            bincount,
        ]
    )
    bins = between(draws, 8, {bincount: 1e6, histogram_jobs.two_axes: 200}.get(make, 2000))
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
    kinds = [scatter] * 5 + [with_option, gather, statistic, messages] * 2
    make = draws.choice([*kinds, assign, coordinates, bags, None])
    if make is None:
        return counting(data, draws)
    forms = ["line", "line", "int32", "sorted", "plan"]
    if make in (coordinates, bags):
        forms = ["line"]
    elif make is not messages:
        forms += ["by element", "batched", "last axis"]
    layout, case = draw_case(data, draws, forms)
    name, job, inputs = make(data, draws, case)
    if draws.random() < 0.5 or not inputs:
        return f"{name}, {layout}", job
    return f"{name} training, {layout}", with_backward(job, data, inputs)
