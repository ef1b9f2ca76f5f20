"""A range or a weight under torch.compile, torch.export and torch.jit.trace."""

import numpy as np
import pytest
from reference import assert_same
from test_process import run_python
from torch_calls import torch

import strew

SAMPLES = np.float32([0.1, 0.6, 0.7])
WAY_OUT = "a tensor of edges as bins"


def compiled(function, fullgraph=True):
    torch.compiler.reset()
    return torch.compile(function, backend="aot_eager", fullgraph=fullgraph)


def over_its_own_range(x):
    return strew.histogram(x, 2, (x.min(), x.max()))[0]


@pytest.mark.parametrize(
    "kinds", [(np.float64,) * 2, (int, np.float64), (np.float64, float), (np.int64, float)]
)
def test_numpys_numbers_as_ends_compile_whole(device, kinds):
    if np.int64 in kinds and torch.__version__ < "2.14":
        pytest.skip("an older torch.compile may not read one of NumPy's integers")
    count = compiled(lambda x, low, high: strew.histogram(x, 2, (low, high)))
    for high in (1, 0.1, 0.7):
        limits = kinds[0](0), kinds[1](high)
        results = count(torch.tensor(SAMPLES, device=device), *limits)
        for actual, expected in zip(results, np.histogram(SAMPLES, 2, limits), strict=True):
            assert_same(actual.cpu().numpy(), expected)


def test_they_do_in_the_first_call_of_a_process():
    run_python("""
        import numpy as np, strew, torch
        low, high = np.float64(0), np.float64(1)
        count = lambda x: strew.histogram(x, 2, (low, high))[0]
        count = torch.compile(count, backend="eager", fullgraph=True)
        assert count(torch.tensor([0.1, 0.6, 0.7])).tolist() == [1, 2]
    """)


def test_numpys_number_as_a_weight_compiles_whole(device):
    count = compiled(lambda x, weight: strew.bincount(x, weight, length=2))
    for weight in (np.float64(1), np.float64(0.1), np.float32(3), np.int64(2)):
        counts = count(torch.tensor([0, 1, 1], device=device), weight)
        assert_same(counts.cpu().numpy(), np.array([weight, weight + weight]))


def test_a_range_of_tensors_breaks_the_graph(device):
    count = compiled(over_its_own_range, fullgraph=False)
    assert count(torch.tensor(SAMPLES, device=device)).tolist() == [1, 2]
    assert count(torch.tensor([0.0, 0, 3], device=device)).tolist() == [2, 1]
    # Older releases leave out the text of the error that they met.
    with pytest.raises(RuntimeError, match=f"{WAY_OUT}|Observed exception"):
        compiled(over_its_own_range)(torch.tensor(SAMPLES, device=device))


def test_a_range_of_tensors_is_not_frozen():
    class Count(torch.nn.Module):
        def forward(self, x):
            return over_its_own_range(x)

    x = torch.tensor(SAMPLES)
    with pytest.raises(ValueError, match=WAY_OUT):
        torch.export.export(Count(), (x,), strict=False)
    for function in (
        over_its_own_range,
        lambda x: strew.histogram(x, 2, (0, x.shape[0]))[0],
        lambda x: strew.histogram2d(x, x, 2, [None, x[:2]])[0],
    ):
        with pytest.raises(ValueError, match=WAY_OUT):
            torch.jit.trace(function, x)
    with pytest.raises(ValueError, match="stack them"):
        torch.jit.trace(lambda x: strew.histogram(x, [x.min(), 0.5, x.max()])[0], x)


def test_a_list_of_tensors_never_loses_its_gradient():
    weight = torch.ones((), requires_grad=True)
    with pytest.raises(ValueError, match="stack them"):
        strew.bincount(torch.tensor([0, 1]), [weight, weight])
    with torch.no_grad():
        assert strew.bincount(torch.tensor([0, 1]), [weight, weight]).tolist() == [1, 1]


@pytest.mark.parametrize(
    "count",
    [
        lambda x: strew.histogram(x, 2)[0],
        lambda x: strew.histogram(x, torch.stack([x.min(), x.mean(), x.max()]))[0],
    ],
    ids=["no range", "edges"],
)
def test_the_ways_out_follow_the_samples(device, count):
    example = torch.tensor(SAMPLES, device=device)
    for recorded in (torch.jit.trace(count, example), compiled(count)):
        assert recorded(torch.tensor([0.0, 3, 3, 3], device=device)).tolist() == [1, 3]
