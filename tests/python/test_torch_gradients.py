import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference import problems
from torch_calls import CALLS, SLOTS, gradients, inputs, torch

import strew

assert_close = torch.testing.assert_close
checkpoint = pytest.importorskip("torch.utils.checkpoint").checkpoint


@pytest.mark.parametrize("name", CALLS)
def test_derivatives_agree_with_finite_differences(device, name):
    x, y, index = inputs(device)

    def call(x, y):
        return CALLS[name](x, y, index)

    assert torch.autograd.gradcheck(call, (x, y), check_forward_ad=True, nondet_tol=1e-12)
    assert torch.autograd.gradgradcheck(call, (x, y), check_fwd_over_rev=True, nondet_tol=1e-12)


@pytest.mark.parametrize("reduce", ["sum", "prod", "mean", "amin", "amax"])
@given(problems(least=1), st.booleans())
def test_values_and_gradients_agree_with_scatter_reduce(device, reduce, problem, include_self):
    """The values have many ties and zeros."""
    problem = problem._replace(bounds="clip")
    # PyTorch lets an excluded old value tie, so these never do.
    old = problem.rng.integers(-2, 3, problem.out_shape) + (0.0 if include_self else 0.5)
    src, old = (torch.tensor(x, device=device, requires_grad=True) for x in (problem.src, old))
    index, spread = (
        torch.tensor(x, device=device) for x in (problem.index, problem.slot_of_each())
    )
    options = {"out": old.clone(), "include_self": include_self, "bounds": "clip"}
    result = strew.scatter(src, index, problem.dim, reduce=reduce, **options)
    expected = old.scatter_reduce(problem.dim, spread, src, reduce, include_self=include_self)
    assert_close(result, expected)
    assert_close(gradients(result, src, old), gradients(expected, src, old))


@pytest.mark.parametrize(
    ("options", "values", "expected"),
    [
        ({"reduce": "mul"}, [0, 2, 3], [6, 0, 0]),
        ({"reduce": "mul"}, [0, 0, 3], [0, 0, 0]),
        ({"reduce": "max"}, [0, -1], [1, 0]),
        ({"reduce": "max"}, [0.0, -0.0], [0.5, 0.5]),
        ({"reduce": "min"}, [torch.nan, 1, torch.nan], [0.5, 0, 0.5]),
        ({"reduce": "mean", "nan": "skip"}, [torch.nan, 1, 2], [0, 0.5, 0.5]),
        ({"reduce": "assign", "nan": "skip"}, [1, 2, torch.nan], [0, 1, 0]),
    ],
)
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_the_gradient_of_one_slot(device, dtype, options, values, expected):
    src = torch.tensor(values, dtype=dtype, device=device, requires_grad=True)
    strew.scatter(src, [0] * len(values), **options).backward()
    assert src.grad.tolist() == expected


def test_the_second_derivative_of_a_product_at_zeros(device):
    for values in ([0.0, 2, 3], [0.0, 0, 3], [0.0, 0, 0]):
        src = torch.tensor(values, device=device)
        ours = torch.autograd.functional.hessian(lambda x: strew.scatter_mul(x, [0] * 3)[0], src)
        assert_close(ours, torch.autograd.functional.hessian(lambda x: x[0] * x[1] * x[2], src))


@pytest.mark.parametrize("reduce", ["sum", "mean", "max"])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float16])
def test_fused_gradients_agree_with_stored_messages(device, dtype, reduce):
    torch.manual_seed(0)
    sources, targets = torch.randint(50, (2, 3_000), device=device)
    src = torch.randint(-3, 4, (50, 3, 20), device=device).to(dtype).requires_grad_()
    weights = torch.randint(1, 3, (3_000, 3), device=device).float().requires_grad_()
    result = strew.gather_scatter(src, sources, targets, 50, reduce, weights=weights)
    messages = src.double()[sources] * weights[..., None]
    expected = messages.new_full(src.shape, 0.5).scatter_reduce(
        0,
        targets[:, None, None].expand_as(messages),
        messages,
        reduce.replace("max", "amax"),
        include_self=False,
    )
    seed = torch.randint(-2, 3, src.shape, device=device).to(dtype)
    ours = torch.autograd.grad(result, (src, weights), seed)
    theirs = torch.autograd.grad(expected, (src, weights), seed.double())
    # Shares of a tie are inexact, and some sixty of them are added in float32, in any order.
    tolerance = max(8 * torch.finfo(dtype).eps, 64 * torch.finfo(torch.float32).eps)
    assert_close(result, expected.to(dtype))
    assert_close(ours, theirs, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("reduce", ["sum", "mean", "max"])
def test_no_pass_stores_the_messages(device, reduce):
    sizes = []

    class Watch(torch.utils._python_dispatch.TorchDispatchMode):
        def __torch_dispatch__(self, op, types, arguments, options=None):
            result = op(*arguments, **options or {})
            sizes.append(result.numel())
            return result

    sources, targets = torch.randint(10, (2, 1_000), device=device)
    src, weights = (torch.randn(n, device=device, requires_grad=True) for n in ((10, 16), 1_000))
    with Watch():
        loss = (
            strew.gather_scatter(src, sources, targets, 10, reduce, weights=weights).square().sum()
        )
        first = torch.autograd.grad(loss, (src, weights), create_graph=True)
        sum(x.square().sum() for x in first).backward()
    assert max(sizes) == 1_000


def test_the_gradient_inherits_exact_and_the_switch_selects_it(device):
    def gradient(**options):
        table = torch.zeros(1, device=device, requires_grad=True)
        rows = strew.gather(table, [0, 0, 0], **options)
        rows.backward(torch.tensor([2**24, 1, 2**-60], device=device))
        return table.grad.item()

    assert gradient(exact=True) == 2**24 + 2
    torch.use_deterministic_algorithms(True)
    try:
        assert (gradient(), gradient(exact=False)) == (2**24 + 2, 2**24)
    finally:
        torch.use_deterministic_algorithms(False)


def test_a_bf16_embedding_gradient_loses_no_update(device):
    table = torch.zeros(2, 8, dtype=torch.bfloat16, device=device, requires_grad=True)
    strew.gather(table, torch.zeros(10_000, dtype=torch.long, device=device)).sum().backward()
    assert table.grad[:, 0].tolist() == [9_984, 0]


def test_complex_gradients(device):
    src = torch.randn(5, dtype=torch.complex128, device=device, requires_grad=True)
    assert torch.autograd.gradcheck(lambda x: strew.scatter_mean(x.conj(), [0, 1, 1, 0, 1]), src)


def test_autograd_sees_a_write_to_out(device):
    x, _, index = inputs(device)
    out = torch.ones(SLOTS, 2, dtype=x.dtype, device=device)
    loss = (x[:SLOTS] * out).sum()
    strew.scatter_add(x.detach(), index, out=out)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_a_sum_into_out_copies_no_output(device):
    """The cost of a loop over experts must follow its updates, in both passes."""
    if torch.__version__ < "2.8":
        pytest.skip("this PyTorch does not say whether a checkpoint is active, so out is copied")
    out = torch.zeros(1 << 16, 4, device=device)
    rows = [torch.full((2, 4), k + 1.0, device=device, requires_grad=True) for k in range(3)]
    indices = [torch.tensor([k, 7], device=device) for k in range(3)]
    gradient = torch.arange(len(out), device=device)[:, None].repeat(1, 4).float()
    with torch.profiler.profile(profile_memory=True) as profile:
        for src, index in zip(rows, indices, strict=True):
            assert strew.scatter_add(src, index, out=out) is out
        found = torch.autograd.grad(out, rows, gradient)
    taken = [max(event.cpu_memory_usage, event.device_memory_usage) for event in profile.events()]
    assert 0 < max(taken) < out.nbytes // 4
    assert out[:8, 0].tolist() == [1, 2, 3, 0, 0, 0, 0, 6]
    assert [x[:, 0].tolist() for x in found] == [[0, 7], [1, 7], [2, 7]]


@pytest.mark.parametrize("reduce", ["sum", "mean", "amax"])
@pytest.mark.parametrize("part", [lambda x: x[1:5], lambda x: x.T[:4], lambda x: x.view(4, 9)])
def test_a_view_as_out_passes_its_gradient_to_the_base(device, reduce, part):
    base = torch.arange(36.0, device=device).view(6, 6).sin().requires_grad_()
    index = torch.tensor([3, 0, 3], device=device)
    src = part(base.detach())[:3].cos().requires_grad_()
    result, expected = base.clone(), base.clone()
    for _ in range(2):
        strew.scatter(src, index, reduce=reduce, out=part(result))
        old = part(expected).clone()
        part(expected).copy_(old.scatter_reduce(0, index[:, None].expand_as(src), src, reduce))
    assert_close(result, expected)
    assert_close(gradients(result, src, base), gradients(expected, src, base))


def _view_without_gradients(x):
    with torch.no_grad():
        return x[:]


@pytest.mark.parametrize(
    "make_out",
    [
        lambda leaf: leaf,
        lambda leaf: leaf[:],
        lambda leaf: leaf.clone().split(2)[0],
        lambda leaf: _view_without_gradients(leaf.clone()),
    ],
)
def test_an_out_that_autograd_refuses_is_not_written(device, make_out):
    out = make_out(torch.zeros(2, device=device, requires_grad=True))
    src = torch.ones(2, device=device, requires_grad=True)
    with pytest.raises(RuntimeError, match=r"in-?place"):
        strew.scatter_add(src, torch.tensor([0, 1], device=device), out=out)
    with torch.no_grad():
        assert out.data.tolist() == [0, 0]


def test_src_may_be_out_under_autograd(device):
    x = torch.tensor([1.0, 2.0], device=device, requires_grad=True)
    out = x.clone()
    strew.scatter_add(out, torch.tensor([1, 1], device=device), out=out)
    assert out.tolist() == [1, 5]
    assert gradients(out, x)[0].tolist() == [3, 4]


def test_writing_out_invalidates_an_earlier_use_of_it(device):
    x = torch.ones(2, device=device, requires_grad=True)
    out = x.clone()
    squares = out * out
    strew.scatter_add(x, torch.tensor([1, 1], device=device), out=out)
    with pytest.raises(RuntimeError, match="modified by an inplace"):
        squares.sum().backward()


def test_a_checkpoint_does_not_add_to_out_again(device):
    x = torch.tensor([1.0, 2.0, 3.0], device=device, requires_grad=True)
    index, out = torch.tensor([0, 2, 2], device=device), torch.zeros(3, device=device)
    y = checkpoint(lambda x: strew.scatter_add(x * x, index, out=out), x, use_reentrant=False)
    y.sum().backward()
    assert out.tolist() == [1, 0, 13]
    assert x.grad.tolist() == [2, 4, 6]


def test_an_index_that_autograd_cannot_save_leaves_out_alone(device):
    with torch.inference_mode():
        index = torch.tensor([0, 1], device=device)
    out, src = torch.zeros(2, device=device), torch.ones(2, device=device, requires_grad=True)
    with pytest.raises(RuntimeError, match="Inference tensors"):
        strew.scatter_add(src, index, out=out)
    assert out.tolist() == [0, 0]


def test_src_may_share_memory_with_out_through_another_storage():
    array = torch.tensor([1.0, 2.0]).numpy()
    src, out = torch.from_numpy(array).requires_grad_(), torch.from_numpy(array)
    assert strew.scatter_add(src, torch.tensor([1, 1]), out=out).tolist() == [1, 5]


@pytest.mark.parametrize("reduce", ["sum", "mean"])
@pytest.mark.parametrize("planned", [(), (0,), (1,), (0, 1)])
def test_messages_whose_plans_drop_some(device, reduce, planned):
    generator = torch.Generator().manual_seed(4)
    ends = torch.randint(5, (2, 40), generator=generator).to(device)
    for side in planned:
        ends[side, side::7] = -1
    given = [strew.Plan(x, 5, bounds="drop") if k in planned else x for k, x in enumerate(ends)]
    src = torch.randn(2, 5, 3, dtype=torch.float64, generator=generator).to(device).requires_grad_()
    sources, targets = ends[:, (ends >= 0).all(0)]
    matrix = src.new_zeros(5, 5).index_put_((targets, sources), src.new_ones(()), accumulate=True)
    if reduce == "mean":
        matrix /= matrix.sum(1, keepdim=True).clamp(min=1)
    found = []
    for result in (strew.gather_scatter(src, *given, 5, reduce, dim=1), matrix @ src):
        (slope,) = torch.autograd.grad(result.pow(3).sum(), src, create_graph=True)
        found.append((result, slope, torch.autograd.grad(slope.square().sum(), src)))
    torch.testing.assert_close(*found)
