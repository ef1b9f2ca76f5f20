"""The jobs that count samples in bins."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from job import Call, Data, Job, bytes_of
from library import installed
from torch import Tensor

import strew

SAMPLES = 64 << 20
# Some peers find a sample's bin in f32, and so misplace a few that lie beside an edge.
TOLERANCE = 1e-3


def by_search(columns: list[Tensor], edges: Tensor, weights: Tensor | None = None) -> Tensor:
    """PyTorch's way on any device. Each axis has a spare bin at each end."""
    size, places = len(edges) + 1, torch.bucketize(columns[0], edges, right=True)
    for column in columns[1:]:
        places = places * size + torch.bucketize(column, edges, right=True)
    counts = torch.bincount(places, weights, size ** len(columns)).view((size,) * len(columns))
    return counts[(slice(1, -1),) * len(columns)]


def with_boost(
    data: Data, columns: list[Tensor], axis: Any, weights: Any = None
) -> dict[str, Call]:
    """`axis` makes an axis from boost-histogram's module of them."""
    if data.on_gpu or not (boost := installed("boost_histogram")):
        return {}
    arrays, threads = [column.numpy() for column in columns], torch.get_num_threads()

    def fill() -> Any:
        histogram = boost.Histogram(*[axis(boost.axis) for _ in arrays])
        return histogram.fill(*arrays, weight=weights, threads=threads).values()

    return {"boost-histogram": fill}


def automatic_range(data: Data, bins: int, dtype: Any) -> Job:
    x = data.normal(data.scaled(SAMPLES), dtype=dtype)
    peers: dict[str, Call] = {"histc": lambda: torch.histc(x, bins)}
    if not data.on_gpu:
        peers["NumPy"] = lambda: np.histogram(x.numpy(), bins)[0]
    return Job(lambda: strew.histogram(x, bins)[0], peers, 2 * bytes_of(x), TOLERANCE)


def uneven_bins(data: Data, bins: int, dtype: Any) -> Job:
    x = data.normal(data.scaled(SAMPLES), dtype=dtype)
    edges = data.normal(bins + 1, dtype=dtype).sort().values
    peers: dict[str, Call] = {"PyTorch": lambda: by_search([x], edges)}
    if not data.on_gpu:
        peers["NumPy"] = lambda: np.histogram(x.numpy(), edges.numpy())[0]
    peers |= with_boost(data, [x], lambda axis: axis.Variable(edges.numpy()))
    return Job(lambda: strew.histogram(x, edges)[0], peers, bytes_of(x), TOLERANCE)


def weighted(data: Data, bins: int, dtype: Any) -> Job:
    x, weights = data.normal(2, data.scaled(SAMPLES), dtype=dtype)
    edges = torch.linspace(-4, 4, bins + 1, dtype=dtype, device=data.device)
    peers: dict[str, Call] = {"PyTorch": lambda: by_search([x], edges, weights)}
    if not data.on_gpu:
        peers["torch.histogram"] = lambda: torch.histogram(x, bins, range=(-4, 4), weight=weights)[
            0
        ]
        peers |= with_boost(data, [x], lambda axis: axis.Regular(bins, -4, 4), weights.numpy())
    return Job(
        lambda: strew.histogram(x, bins, (-4, 4), weights=weights)[0],
        peers,
        bytes_of(x, weights),
        20 * TOLERANCE,  # Weights of both signs cancel, so a misplaced one counts for more.
    )


def two_axes(data: Data, bins: int, dtype: Any) -> Job:
    x, y = data.normal(2, data.scaled(SAMPLES), dtype=dtype)
    edges = torch.linspace(-4, 4, bins + 1, dtype=dtype, device=data.device)
    peers: dict[str, Call] = {"PyTorch": lambda: by_search([x, y], edges)}
    if not data.on_gpu:
        points = torch.stack([x, y], 1)
        peers["histogramdd"] = lambda: torch.histogramdd(points, [bins] * 2, range=[-4, 4] * 2)[0]
    peers |= with_boost(data, [x, y], lambda axis: axis.Regular(bins, -4, 4))
    return Job(
        lambda: strew.histogram2d(x, y, bins, [(-4, 4)] * 2)[0],
        peers,
        bytes_of(x, y),
        20 * TOLERANCE,  # There are few samples in each bin.
    )


def batched(data: Data, rows: int, bins: int) -> Job:
    """Each row of samples has a histogram."""
    x = data.normal(rows, data.scaled(SAMPLES) // rows)
    edges = torch.linspace(-4, 4, bins + 1, device=data.device)

    def by_offsets() -> Tensor:
        starts = torch.arange(rows, device=data.device)[:, None] * (bins + 2)
        places = torch.bucketize(x, edges, right=True) + starts
        return torch.bincount(places.view(-1), minlength=rows * (bins + 2)).view(rows, -1)[:, 1:-1]

    own = lambda: strew.histogram(x, bins, (-4, 4), axis=1)[0]  # noqa: E731
    return Job(own, {"PyTorch": by_offsets}, bytes_of(x), 20 * TOLERANCE)


def boosting(data: Data) -> Job:
    """Sums each row's gradient into the bin that each of its 64 features has."""
    rows, features, bins = data.scaled(4 << 20), 64, 256
    codes, gradients = data.uniform(bins, rows, features).to(torch.uint8), data.normal(rows, 1)
    spread = gradients.expand(rows, features)
    return Job(
        lambda: strew.scatter_add(spread, codes, 0, bins),
        {"PyTorch": lambda: spread.new_zeros(bins, features).scatter_add_(0, codes.long(), spread)},
        bytes_of(codes, gradients),
    )


JOBS: dict[str, Callable[[Data], Job]] = {
    "histogram-automatic": partial(automatic_range, bins=200, dtype=torch.float32),
    "histogram-automatic-f64": partial(automatic_range, bins=50, dtype=torch.float64),
    "histogram-uneven": partial(uneven_bins, bins=200, dtype=torch.float32),
    "histogram-uneven-f64": partial(uneven_bins, bins=20, dtype=torch.float64),
    "histogram-weighted": partial(weighted, bins=200, dtype=torch.float32),
    "histogram-weighted-f64": partial(weighted, bins=1000, dtype=torch.float64),
    "histogram-batched": partial(batched, rows=512, bins=256),
    "histogram2d": partial(two_axes, bins=128, dtype=torch.float32),
    "histogram2d-f64": partial(two_axes, bins=50, dtype=torch.float64),
    "boosting": boosting,
}
