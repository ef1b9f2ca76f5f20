"""A small call of each differentiable op, in each of its forms, for PyTorch's tests to share."""

import pytest

import strew

torch = pytest.importorskip("torch")

SLOTS = 4
CALLS = {}


for _reduce in ("sum", "mul", "mean", "min", "max", "assign"):
    CALLS[_reduce] = lambda x, y, i, r=_reduce: strew.scatter(x, i, 0, SLOTS, r)
    CALLS[f"{_reduce} into"] = lambda x, y, i, r=_reduce: strew.scatter(
        x, i, reduce=r, out=y[:SLOTS].clone()
    )
    CALLS[f"{_reduce} over"] = lambda x, y, i, r=_reduce: strew.scatter(
        x, i - 1, reduce=r, out=y[:SLOTS].clone(), include_self=False, bounds="drop"
    )
for _reduce in ("sum", "mean", "min", "max"):
    CALLS[f"messages {_reduce}"] = lambda x, y, i, r=_reduce: strew.gather_scatter(
        x, i.flip(0), i, SLOTS, r, weights=y[:, 0]
    )
    CALLS[f"messages {_reduce} into"] = lambda x, y, i, r=_reduce: strew.gather_scatter(
        x, i.flip(0) - 1, i, reduce=r, out=y[:SLOTS].clone(), bounds="drop"
    )
CALLS |= {
    "elements": lambda x, y, i: strew.scatter_mean(x.T, torch.stack([i, i.flip(0)]), 1, SLOTS),
    "positions": lambda x, y, i: strew.scatter_max(x, i, 0, SLOTS, return_arg=True)[0],
    "plan": lambda x, y, i: strew.scatter_mean(x, strew.Plan(i - 1, SLOTS, bounds="drop")),
    "offsets": lambda x, y, i: strew.scatter_add(
        x, strew.Plan.from_offsets(i.sort()[0], x.shape[0])
    ),
    "coordinates": lambda x, y, i: strew.scatter_nd(x, torch.stack([i, i % 2], 1), (SLOTS, 2)),
    "gather": lambda x, y, i: strew.gather(x, i - 1, bounds="wrap"),
    "heads": lambda x, y, i: strew.gather_scatter(
        torch.stack([x, x * x], 2),
        strew.Plan(i.flip(0), x.shape[0]),
        strew.Plan(i, SLOTS),
        weights=y,
    ),
    "weighed rows": lambda x, y, i: strew.gather_scatter(
        x.T, None, i, SLOTS, weights=y[:, 0], dim=1
    ),
    "softmax": lambda x, y, i: strew.scatter_softmax(x, i - 1, 0, SLOTS, bounds="drop"),
    "log softmax": lambda x, y, i: strew.scatter_softmax(x, i, 0, SLOTS, log=True),
    "logsumexp": lambda x, y, i: strew.scatter_logsumexp(x, i, 0, SLOTS),
    "variance": lambda x, y, i: strew.scatter_var(x, i, 0, SLOTS, correction=0.5),
    "histogram": lambda x, y, i: strew.histogram(i, 3, (0, 2), weights=x)[0],
    "bincount": lambda x, y, i: strew.bincount(i, x[:, 0], length=SLOTS),
}
COUNTS = {
    "even bins": lambda x, y, i: strew.histogram(x, 5, (-1, 1))[0],
    "automatic bins": lambda x, y, i: strew.histogram(x, 3, axis=0, flow=True)[0],
    "points": lambda x, y, i: strew.histogramdd(x, [2, [-1.0, 0.0, 2.0]], [(-1, 1), None])[0],
    "counts": lambda x, y, i: strew.bincount(i, length=SLOTS),
    "winners": lambda x, y, i: strew.scatter_min(x, i, 0, SLOTS, return_arg=True)[1],
}


def inputs(device, updates=7, requires_grad=True):
    """The last slot is empty, and no two values tie."""
    generator = torch.Generator().manual_seed(updates)
    values = torch.randn(2, updates, 2, dtype=torch.float64, generator=generator)
    index = torch.arange(updates) ** 2 % 7 % (SLOTS - 1)
    return *[x.to(device, copy=True).requires_grad_(requires_grad) for x in values], index.to(
        device
    )


def gradients(result, *wanted):
    """Of a loss that tells the result's elements apart."""
    weights = torch.arange(1, result.numel() + 1, device=result.device).reshape(result.shape)
    return torch.autograd.grad((result * weights).sum(), wanted, materialize_grads=True)
