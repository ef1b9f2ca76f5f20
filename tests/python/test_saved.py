"""Opens what earlier releases stored. saved/write.py wrote each folder of saved/."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from torch_calls import gradients, torch

import strew
import strew.compat.torch_scatter
import strew.torch
from strew._dtypes import FORMATS
from strew._specs import SUM, Partial

assert_close = torch.testing.assert_close
FOLDERS = sorted(path.parent for path in Path(__file__).parent.glob("saved/*/exported.pt2"))
X = np.array([[0.5, 1], [-1.25, 2], [1.5, -1], [0.25, 2.5], [-2, -0.5], [2, 0.75], [-0.75, 4]])
INDEX = np.array([1, 0, 3, 1, 3, 0, 1])
# The updates of each slot: by INDEX, and in the two plans that were saved.
ROWS = [np.flatnonzero(slot == INDEX) for slot in range(4)]
PLANNED_ROWS = [[1, 5], [], [0, 3], [6]], [[1, 2], [], [3, 4, 5], []]


@pytest.fixture(params=FOLDERS, ids=lambda folder: folder.name)
def folder(request):
    return request.param


def by_slot(reduce, values=X, slots=ROWS):
    return np.array([reduce(values[rows], 0) if len(rows) else [0, 0] for rows in slots], float)


def winners(empty):
    return np.array([rows[X[rows].argmax(0)] if len(rows) else [empty] * 2 for rows in ROWS])


def softmax():
    return np.exp(X) / by_slot(np.sum, np.exp(X))[INDEX]


def test_the_first_release_is_there():
    assert FOLDERS[0].name == "0.1.0"


def test_an_exported_model(folder):
    first, second = X.T
    expected = {
        "sum": by_slot(np.sum),
        "mean": by_slot(np.mean),
        "planned": by_slot(np.sum, X, PLANNED_ROWS[0]),
        "winners": winners(-1),
        "gather": X[INDEX],
        "messages": by_slot(np.sum, X[INDEX[::-1]] * first[:, None]),
        "softmax": softmax(),
        "variance": by_slot(np.var),
        "bincount": np.bincount(INDEX),
        "even": np.histogram(first, 4, (-2, 2))[0],
        "edges": np.histogram(first, 3)[1],
        "weighted": np.histogram(first, 3, weights=second)[0],
        "points": np.histogramdd(X, [2, [-2, 0, 3]], [(-2, 2), None])[0].astype(np.int64),
    }
    model = torch.export.load(folder / "exported.pt2").module()
    results = model(torch.tensor(X), torch.tensor(INDEX))
    assert_close(results, {name: torch.tensor(values) for name, values in expected.items()})


def test_a_scripted_model(folder, device):
    model = torch.jit.load(folder / "scripted.pt")
    results = model(*[torch.tensor(x, device=device) for x in (X, INDEX, [1, 3, 3, 6, 6])])
    expected = by_slot(np.sum), winners(7), softmax(), by_slot(np.sum, X, PLANNED_ROWS[1]), X[INDEX]
    assert_close(results, [torch.tensor(x, device=device) for x in expected])


def test_accelerated_layers(folder, device):
    nn = pytest.importorskip("torch_geometric.nn")
    layers = torch.load(folder / "accelerated.pt", weights_only=False).to(device, torch.float64)
    originals = nn.SAGEConv(2, 3), nn.GCNConv(2, 3), nn.SAGEConv(2, 3, ["max", "std", "softmax"])
    x = torch.tensor(X, device=device, requires_grad=True)
    edges = torch.tensor(np.stack([np.arange(7), INDEX]), device=device)
    for layer, original in zip(layers, originals, strict=True):
        original.to(device, torch.float64).load_state_dict(layer.state_dict())
        with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
            result = layer(x, edges)
        assert any(event.name.startswith("strew::") for event in profile.events())
        expected = original(x, edges)
        assert_close((result, gradients(result, x)), (expected, gradients(expected, x)))


@pytest.mark.parametrize("name", ["plans_numpy.pickle", "plans_torch.pickle", "plans.pt"])
def test_plans(folder, name):
    if name.endswith(".pt"):
        plans = torch.load(folder / name, weights_only=False)
    else:
        plans = pickle.loads((folder / name).read_bytes())
    src = X if "numpy" in name else torch.tensor(X)
    for plan, rows in zip(plans, PLANNED_ROWS, strict=True):
        assert (plan.updates, plan.dim_size) == (7, 4)
        assert strew.scatter_add(src, plan).tolist() == by_slot(np.sum, X, rows).tolist()


def test_partial_sums(folder, device):
    """They hold 1e30 + 1, and 2^24 + 1 + 2^-60."""
    terms = FORMATS["float32"].dlpack
    sums, rounded = (
        Partial(terms, SUM, (2, 32), torch.int32),
        Partial(terms, SUM, (2,), torch.float),
    )
    stored = torch.tensor(np.load(folder / "partial_sums.npy").view(np.int32), device=device)
    src, index = torch.tensor([-1e30], device=device), torch.tensor([0], device=device)
    merged = torch.ops.strew.partial_merge(
        stored, torch.ops.strew.partial_add(src, index, *sums), *sums
    )
    assert torch.ops.strew.partial_round(merged, *rounded).tolist() == [1, 2**24 + 2]
