"""An eager backward pass takes one fused call, and one that builds a graph takes the rules."""

import pytest
from torch_calls import torch

import strew

SLOTS = 50


def reduced(src, index, reduce):
    start = src.new_zeros(src.shape[0], src.shape[1], SLOTS)
    return start.scatter_reduce(2, index, src, reduce, include_self=False)


def log_softmax(src, index):
    return src - reduced(src.exp(), index, "sum").gather(2, index).log()


def variance(src, index):
    return reduced((src - reduced(src, index, "mean").gather(2, index)) ** 2, index, "mean")


# Each has Strew's call, the same in PyTorch's own ops, and the fused call's name.
OPS = {
    "mean": (strew.scatter_mean, lambda x, i: reduced(x, i, "mean"), "scatter_gradients"),
    "max": (strew.scatter_max, lambda x, i: reduced(x, i, "amax"), "scatter_gradients"),
    "softmax": (strew.scatter_softmax, lambda x, i: log_softmax(x, i).exp(), "statistic_gradient"),
    "log_softmax": (
        lambda *arguments: strew.scatter_softmax(*arguments, log=True),
        log_softmax,
        "statistic_gradient",
    ),
    "logsumexp": (
        strew.scatter_logsumexp,
        lambda x, i: reduced(x.exp(), i, "sum").log(),
        "statistic_gradient",
    ),
    "variance": (strew.scatter_var, variance, "statistic_gradient"),
}
SHAPE = (3, 6, 2000)
INDEX_SHAPES = {"line": (2000,), "by batch": (3, 1, 2000), "by element": SHAPE}


@pytest.mark.parametrize("name", OPS)
@pytest.mark.parametrize("form", INDEX_SHAPES)
@pytest.mark.parametrize("dtype", [torch.float64, torch.float32, torch.bfloat16], ids=str)
def test_both_paths_agree_with_pytorch_in_float64(device, name, form, dtype):
    own, peer, _ = OPS[name]
    generator = torch.Generator().manual_seed(3)
    # The values tie often, and none is zero, where PyTorch's gradient of a maximum differs.
    values = torch.randint(1, 9, SHAPE, generator=generator) / 4
    index = torch.randint(SLOTS, INDEX_SHAPES[form], generator=generator)
    exact = values.double().requires_grad_()
    wanted = peer(exact, index.expand(SHAPE))
    gradient = torch.randint(-4, 5, wanted.shape, generator=generator) / 4
    (expected,) = torch.autograd.grad(wanted, exact, gradient.double())

    src = values.to(device, dtype).requires_grad_()
    result = own(src, index.to(device), 2, SLOTS)
    # A few roundings to the dtype, at the scale of the largest gradient.
    tolerance = 16 * torch.finfo(dtype).eps * float(expected.abs().max())
    for builds_graph in (False, True):
        (found,) = torch.autograd.grad(
            result, src, gradient.to(result), retain_graph=True, create_graph=builds_graph
        )
        assert found.dtype == dtype
        torch.testing.assert_close(found.cpu().double(), expected, rtol=0, atol=tolerance)


def calls_in_backward(result):
    gradient = torch.ones_like(result)
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        result.backward(gradient)
    return [event.name for event in profile.events() if event.name.startswith("strew::")]


@pytest.mark.parametrize("name", OPS)
def test_an_eager_backward_pass_is_one_call(name):
    own, _, call = OPS[name]
    result = own(torch.ones(4, requires_grad=True), torch.tensor([0, 1, 1, 0]), 0, 2)
    assert calls_in_backward(result) == [f"strew::{call}"]


@pytest.mark.parametrize("reduce", ["sum", "mean", "max"])
@pytest.mark.parametrize("learns_weights", [False, True])
def test_that_of_messages_is_one_call_too(reduce, learns_weights):
    ends, weights = torch.tensor([0, 1, 1, 0]), torch.ones(4, requires_grad=learns_weights)
    src = torch.ones(2, 3, requires_grad=True)
    result = strew.gather_scatter(src, ends, ends, 2, reduce, weights=weights)
    assert calls_in_backward(result) == ["strew::gather_scatter_gradients"]


@pytest.mark.parametrize("form", INDEX_SHAPES)
@pytest.mark.parametrize("dtype", [torch.float64, torch.float32, torch.bfloat16], ids=str)
def test_a_product_with_zeros_agrees_with_pytorch_in_float64(device, form, dtype):
    generator = torch.Generator().manual_seed(4)
    values = torch.randint(-40, 41, SHAPE, generator=generator).double() / 16
    old = torch.randint(4, (*SHAPE[:2], SLOTS), generator=generator).double()
    index = torch.randint(SLOTS, INDEX_SHAPES[form], generator=generator)
    given = [x.to(device, dtype, copy=True).requires_grad_() for x in (values, old)]
    result = strew.scatter(given[0], index.to(device), 2, reduce="mul", out=given[1].clone())
    assert "strew::scatter_gradients" in calls_in_backward(result)
    exact = [x.requires_grad_() for x in (values, old)]
    old.scatter_reduce(2, index.expand(SHAPE), values, "prod").sum().backward()
    # PyTorch's own product of about 40 factors is rounded as often.
    tolerance = torch.finfo(dtype).eps + 64 * torch.finfo(torch.float64).eps
    for found, expected in zip(given, exact, strict=True):
        torch.testing.assert_close(found.grad.cpu().double(), expected.grad, rtol=tolerance, atol=0)


@pytest.mark.parametrize("reduce", ["mean", "max"])
@pytest.mark.parametrize("builds_graph", [False, True])
def test_shares_too_small_for_float16_still_add_up(device, reduce, builds_graph):
    src = torch.ones(1, 8, dtype=torch.float16, device=device, requires_grad=True)
    ends = torch.zeros(1 << 16, dtype=torch.int64, device=device)
    gradient = torch.full_like(src, 2.0**-10)
    result = strew.gather_scatter(src, ends, ends, 1, reduce)
    (found,) = torch.autograd.grad(result, src, gradient, create_graph=builds_graph)
    assert found.tolist() == gradient.tolist()


def test_chained_extremes_into_one_out_keep_their_gradients(device):
    old, first, second = (
        torch.tensor(x, device=device, requires_grad=True)
        for x in ([5.0, 1.0, 0.0], [5.0, 2.0], [7.0, 2.0])
    )
    out = old.clone()
    for src, slots in ((first, [0, 1]), (second, [2, 1])):
        assert strew.scatter_max(src, torch.tensor(slots, device=device), out=out) is out
    out.backward(torch.tensor([8.0, 4.0, 2.0], device=device))
    assert out.tolist() == [5, 2, 7]
    assert [x.grad.tolist() for x in (old, first, second)] == [[4, 0, 0], [4, 2], [2, 2]]


@pytest.mark.parametrize("reduce", ["sum", "mean", "max"])
def test_bags_from_offsets_take_a_batch_of_gradients(device, reduce):
    table = torch.arange(1.0, 11.0, device=device).view(5, 2)
    words, offsets = (torch.tensor(x, device=device) for x in ([4, 0, 1, 1, 3], [0, 2, 2, 5]))

    def own(rows):
        return strew.gather_reduce(rows, words, reduce, offsets=offsets)

    def peer(rows):
        return torch.nn.functional.embedding_bag(words, rows, offsets[:-1], mode=reduce)

    rows = table.clone().requires_grad_()
    result = own(rows)
    units = torch.eye(6, device=device).view(6, 3, 2)
    found = torch.vmap(lambda unit: torch.autograd.grad(result, rows, unit, retain_graph=True))(
        units
    )
    expected = torch.autograd.functional.jacobian(peer, table)
    torch.testing.assert_close(found[0].view(expected.shape), expected)


@pytest.mark.parametrize("reduce", ["mean", "max"])
def test_coordinates_so_many_that_a_sum_would_flatten_them_itself(device, reduce):
    generator = torch.Generator().manual_seed(6)
    points = torch.randint(5, (1_200_000, 2), generator=generator).to(device)
    src = torch.randint(1, 9, (len(points),), generator=generator).to(device).double()
    weights = torch.arange(1, 26, device=device, dtype=src.dtype)
    pixels = points[:, 0] * 5 + points[:, 1]
    counted = torch.ones_like(src) if reduce == "mean" else (src == 8).double()
    expected = counted * (weights / torch.bincount(pixels, counted))[pixels]
    result = strew.scatter_nd(src.requires_grad_(), points, (5, 5), reduce)
    torch.testing.assert_close(torch.autograd.grad(result, src, weights.view(5, 5))[0], expected)
