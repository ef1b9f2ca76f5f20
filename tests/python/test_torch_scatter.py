"""strew.compat.torch_scatter, beside the real package where that is installed."""

import inspect
import math
import re
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference import problems
from test_process import run_python
from torch_calls import gradients, torch

import strew
from strew.compat import torch_scatter as ours

assert_close = torch.testing.assert_close
DTYPES = ("float64", "int64")


@pytest.fixture(scope="module")
def real():
    return pytest.importorskip("torch_scatter")


def compare(real, name, src, index, old=None, differentiable=True, **options):
    results = []
    for package in (ours, real):
        x = torch.tensor(src).requires_grad_(differentiable and src.dtype.kind == "f")
        out = {} if old is None else {"out": torch.tensor(old).contiguous()}
        result = getattr(package, name)(x, torch.tensor(index), **options, **out)
        values = result[0] if isinstance(result, tuple) else result
        results.append((result, out, gradients(values, x) if x.requires_grad else ()))
    assert_close(*results)


def old_values(problem, given):
    return (
        problem.rng.integers(1, 3, problem.out_shape).astype(problem.src.dtype) if given else None
    )


def valid(problem):
    return problem.index.astype("int64") % problem.slots


def test_the_names_and_signatures_are_the_same(real):
    assert sorted(ours.__all__) == sorted(set(real.__all__) - {"torch_scatter", "__version__"})
    for name in ours.__all__:
        mine, theirs = (
            [
                (p.name, p.default)
                for p in inspect.signature(getattr(package, name)).parameters.values()
            ]
            for package in (ours, real)
        )
        assert mine == theirs, name


@pytest.mark.parametrize("reduce", ["sum", "mul", "mean", "min", "max"])
@given(problems(DTYPES, least=1), st.booleans(), st.booleans())
def test_scatter(real, reduce, problem, has_out, has_size):
    # That package's gradient of a product is wrong at zeros.
    src = problem.src + (problem.src == 0) if reduce == "mul" else problem.src
    options = {"dim": problem.dim - src.ndim, "dim_size": problem.slots if has_size else None}
    compare(real, f"scatter_{reduce}", src, valid(problem), old_values(problem, has_out), **options)


def segments(problem):
    """A sorted index with every axis up to `dim`."""
    index = problem.rng.integers(0, problem.slots, problem.src.shape[: problem.dim + 1])
    index.sort()
    return index


@pytest.mark.parametrize("reduce", ["sum", "mean", "min", "max"])
@given(problems(DTYPES, least=1), st.booleans())
def test_segment_coo(real, reduce, problem, has_out):
    index, old = segments(problem), old_values(problem, has_out)
    # On the CPU, that package starts the first segment from slot 0 of `out`, and leaves a stale
    # position where an old value wins.
    if has_out:
        index[..., 0] = 0
        old = old + {"min": 9, "max": -9}.get(reduce, 0)
    compare(real, f"segment_{reduce}_coo", problem.src, index, old, dim_size=problem.slots)


def offsets(problem, shared):
    leading = [1 if shared else n for n in problem.src.shape[: problem.dim]]
    updates = problem.src.shape[problem.dim]
    indptr = problem.rng.integers(0, updates + 1, (*leading, problem.slots + 1))
    indptr.sort()
    indptr[..., 0], indptr[..., -1] = 0, updates
    return indptr


@pytest.mark.parametrize("reduce", ["sum", "mean", "min", "max"])
@given(problems(DTYPES, least=1), st.booleans(), st.booleans())
def test_segment_csr(real, reduce, problem, has_out, shared):
    indptr, old = offsets(problem, shared), old_values(problem, has_out)
    compare(real, f"segment_{reduce}_csr", problem.src, indptr, old)


@given(problems(DTYPES, least=1), st.booleans())
def test_gathers(real, problem, has_out):
    table, old = old_values(problem, True), problem.src if has_out else None
    # That package has no gradient with `out`.
    compare(real, "gather_coo", table, segments(problem), old, differentiable=not has_out)
    compare(real, "gather_csr", table, offsets(problem, False), old, differentiable=not has_out)


@pytest.mark.parametrize("name", ["softmax", "log_softmax", "logsumexp", "std"])
@given(problems(least=1))
def test_composites(real, name, problem):
    src = problem.rng.normal(size=problem.src.shape)
    # That package's gradient of a deviation of zero is NaN.
    options = {"dim": problem.dim, "dim_size": problem.slots, "differentiable": name != "std"}
    compare(real, f"scatter_{name}", src, valid(problem), **options)


@pytest.mark.parametrize("unbiased", [True, False])
def test_the_gradient_of_std(real, unbiased):
    src, index = torch.randn(6, dtype=torch.float64).numpy(), torch.tensor([0, 1] * 3).numpy()
    compare(real, "scatter_std", src, index, unbiased=unbiased)


def test_the_winner_takes_the_gradient_and_empty_slots_point_past_the_end(device):
    src = torch.tensor([[7.0, 7.0, -3.0]], device=device, requires_grad=True)
    values, positions = ours.scatter_max(src, torch.tensor([0, 0, 2], device=device))
    assert (values.tolist(), positions.tolist()) == ([[7, 0, -3]], [[0, 3, 2]])
    assert gradients(values, src)[0].tolist() == [[1, 0, 3]]


@pytest.mark.parametrize("name", ours.__all__)
def test_every_function_can_be_scripted(device, name):
    function = getattr(ours, name)
    src = torch.arange(6.0, device=device).square().requires_grad_()
    entries = [0, 2, 2, 3, 4, 5, 6] if name.endswith("csr") else [0, 0, 1, 1, 3, 3]
    index = torch.tensor(entries, device=device)
    scripted = torch.jit.script(function)
    # TorchScript optimises a function once it has seen a few calls.
    for _ in range(4):
        results = [f(src, index) for f in (scripted, function)]
        assert_close(*results)
        values = [x[0] if isinstance(x, tuple) else x for x in results]
        assert_close(*[gradients(x, src) for x in values], equal_nan=True)


@pytest.mark.parametrize("name", ours.__all__)
def test_every_function_can_be_traced_for_any_size(device, name):
    function = getattr(ours, name)

    def arguments(*index):
        if name.endswith("csr"):
            index = [0, *range(2, len(index) + 1), len(index)]
        src = torch.arange(len(index) - name.endswith("csr") * 1.0, device=device).square()
        return src.requires_grad_(), torch.tensor(index, device=device)

    traced = torch.jit.trace(function, arguments(0, 0, 1, 1))
    graph = torch.fx.symbolic_trace(lambda src, index: function(src, index))
    for src, index in (arguments(0, 0, 1, 1, 3, 3), arguments(0, 0, 0)) * 2:
        for recorded in (traced, graph):
            results = [f(src, index) for f in (recorded, function)]
            assert_close(*results)
            values = [x[0] if isinstance(x, tuple) else x for x in results]
            assert_close(*[gradients(x, src) for x in values], equal_nan=True)


def test_a_trace_follows_dim_size_and_sees_what_was_written_to_out():
    def sums(src, index):
        out = ours.scatter_add(src, index, dim_size=src.shape[0])
        ours.scatter_add(src, index, out=out)
        return out + 1

    traced = torch.jit.trace(sums, (torch.ones(2), torch.tensor([0, 1])))
    for _ in range(4):
        assert traced(torch.ones(3), torch.tensor([0, 1, 1])).tolist() == [3, 5, 1]


@pytest.mark.parametrize("bad", [[0, 5, 2, 6], [-1, 2, 4, 6], [0, 2, 4, 7]])
@pytest.mark.parametrize("name", ["segment_csr", "segment_max_csr", "gather_csr", "compiled"])
def test_a_bad_row_of_offsets_is_the_error_of_that_row_alone(device, bad, name):
    def error_of(*rows):
        indptr = torch.tensor(rows, device=device).squeeze(0)
        src = torch.ones(*indptr.shape[:-1], 6, device=device)
        function = getattr(ours, name, ours.segment_csr)
        if name == "compiled":
            torch.compiler.reset()
            function = torch.compile(function, backend="aot_eager", fullgraph=True)
        with pytest.raises(ValueError, match="offset") as error:
            if name == "gather_csr":
                function(src[..., :3], indptr, torch.empty_like(src))
            else:
                function(src, indptr)
            strew.check()
        # The rest of a GPU's error depends on which call found it.
        return re.search(r"offsets\[.*? updates", str(error.value))[0]

    good = [0, 2, 4, 6]
    assert error_of(bad, good) == error_of(good, good, bad) == error_of(bad)


def test_out_may_be_larger_on_any_axis(device):
    out = torch.zeros(2, 2, device=device)
    src, index = torch.tensor([[5.0]], device=device), torch.tensor([[1]], device=device)
    assert ours.scatter_add(src, index, 1, out=out) is out
    assert out.tolist() == [[0, 5], [0, 0]]


@pytest.mark.parametrize(("rows", "out_rows"), [(1, 2), (2, 3), (2, 1)])
@pytest.mark.parametrize("name", [name for name in ours.__all__ if "softmax" not in name])
def test_an_out_that_does_not_fit_is_refused(device, name, rows, out_rows):
    src, out = torch.ones(rows, 2, device=device), torch.zeros(out_rows, 2, device=device)
    index = torch.tensor([[0, 1, 2] if name.endswith("csr") else [0, 1]] * rows, device=device)
    takes_larger = name in ("scatter", "scatter_add", "scatter_sum") or (
        rows == 1 and name in ("scatter_mean", "scatter_std", "scatter_logsumexp")
    )
    if takes_larger and out_rows > rows:
        getattr(ours, name)(src, index, out=out)
        assert not out[rows:].any()
        return
    with pytest.raises(ValueError, match=rf"out has shape \({out_rows}, 2\), but must"):
        getattr(ours, name)(src, index, out=out)
    assert not out.any()


@pytest.mark.parametrize("slots", [1, 3])
def test_an_out_of_the_wrong_length_is_refused(slots):
    src, out = torch.ones(2, 2), torch.zeros(2, slots)
    with pytest.raises(ValueError, match="indptr has 2 segments"):
        ours.segment_csr(src, torch.tensor([[0, 1, 2], [0, 0, 2]]), out)
    with pytest.raises(ValueError, match=r"index has \(2, 2\)"):
        ours.gather_coo(src, torch.tensor([[0, 1], [0, 0]]), out)


@pytest.mark.parametrize("has_out", [False, True])
@pytest.mark.parametrize("name", ["scatter_mean", "segment_mean_coo", "segment_mean_csr"])
@pytest.mark.parametrize("dtype", ["uint8", "int8", "int16", "int32", "int64"])
def test_a_mean_of_integers_never_overflows(device, dtype, name, has_out):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    drawn = np.random.default_rng(0).integers(low, high, (8, 300), dtype).tolist()
    slots = [[high] * 6, [low] * 2, [low, low + 1], [high, high - 1], [low, high], [], *drawn]
    old = [0, 0, 1, 1, 0, high, *[low, high] * 4]
    sizes = torch.tensor([0, *map(len, slots)], device=device)
    index = sizes.cumsum(0) if name.endswith("csr") else torch.repeat_interleave(sizes[1:])
    options = {"dtype": getattr(torch, dtype), "device": device}
    src = torch.tensor([x for slot in slots for x in slot], **options)
    out = torch.tensor(old, **options) if has_out else None

    starts = old if has_out and not name.endswith("csr") else [0] * len(old)
    rounded = math.floor if name == "scatter_mean" else math.trunc
    means = [Fraction(sum(x) + start, len(x) or 1) for x, start in zip(slots, starts, strict=True)]
    result = getattr(ours, name)(src, index, out=out)
    assert (result.dtype, result.tolist()) == (src.dtype, list(map(rounded, means)))
    assert out is None or result is out


@pytest.mark.parametrize("name", ["scatter_mean", "segment_mean_coo"])
def test_a_mean_into_narrow_floats_is_rounded_once(device, name):
    src = torch.full((10_000,), 10, dtype=torch.float16, device=device, requires_grad=True)
    index, out = torch.zeros(10_000, dtype=torch.long, device=device), src.new_tensor([10_000, 3])
    assert getattr(ours, name)(src, index, out=out) is out
    assert out.tolist() == [11, 3]
    assert_close(torch.autograd.grad(out.sum(), src)[0], torch.full_like(src, 1e-4))


def test_a_deviation_outlives_squares_that_out_cannot_hold(device):
    src = torch.tensor([-300, 300], dtype=torch.float16, device=device)
    index = torch.tensor([0, 0], device=device)
    assert ours.scatter_std(src, index, out=src.new_zeros(1), unbiased=False).tolist() == [300]


def test_a_mean_of_integers_compiles_whole(device):
    def means(src, index, indptr):
        return ours.scatter_mean(src, index, out=src.new_zeros(1)), ours.segment_mean_csr(
            src, indptr
        )

    arguments = [torch.tensor(x, device=device) for x in ([-(2**62) - 1, -(2**62)], [0, 0], [0, 2])]
    results = torch.compile(means, backend="aot_eager", fullgraph=True)(*arguments)
    assert [x.item() for x in results] == [-(2**62) - 1, -(2**62)]


@pytest.mark.parametrize("name", ["sum", "mean", "std", "logsumexp"])
@pytest.mark.parametrize("index", [[1, 0, 1], [[1, 0, 1]]])
def test_a_larger_out(real, name, index):
    src, old = np.array([[1.0, 2, 4]]), np.arange(1.0, 7).reshape(3, 2)
    compare(real, f"scatter_{name}", src, index, old, differentiable=name in ("sum", "mean"), dim=1)


@pytest.mark.parametrize(
    "name",
    [
        *(f"scatter_{name}" for name in ("min", "max", "logsumexp", "softmax", "log_softmax")),
        *(f"segment_{name}" for name in ("min_coo", "max_coo", "min_csr", "max_csr")),
    ],
)
def test_infinities_and_nan(real, name):
    low = torch.finfo(torch.float32).min
    src = torch.tensor([-np.inf, -np.inf, -np.inf, 1, np.inf, np.nan, 2, low, -low])
    index = torch.tensor([0, 0, 1, 1, 2, 3, 3, 4, 6])
    if name.endswith("csr"):
        index = torch.searchsorted(index, torch.arange(8))
    if name.endswith("softmax"):
        # That package does not subtract a maximum that is the lowest float, and so fails there.
        src, index = src[:7], index[:7]
    results = [getattr(package, name)(src, index) for package in (ours, real)]
    if name.startswith("segment"):
        # On the CPU, that package leaves a stale position where nothing wins.
        results = [values for values, _ in results]
    assert_close(*results, equal_nan=True)


def test_a_slot_of_only_minus_infinity_is_empty(device):
    src, index = torch.tensor([-np.inf, 1], device=device), torch.tensor([0, 1], device=device)
    assert [x.tolist() for x in ours.scatter_max(src, index)] == [[0, 1], [2, 1]]
    assert ours.scatter_log_softmax(src, index).tolist() == [-np.inf, 0]


def test_autocast_changes_no_dtype(device):
    src = torch.ones(2, dtype=torch.bfloat16, device=device)
    with torch.autocast(device, torch.bfloat16):
        for function in (ours.scatter_mul, ours.scatter_softmax, ours.scatter_logsumexp):
            assert function(src, torch.tensor([0, 0], device=device)).dtype == src.dtype


def test_a_sparse_index_gets_the_slots_that_it_implies():
    sums = ours.scatter_add(torch.ones(1, dtype=torch.int8), torch.tensor([2**28]))
    assert (len(sums), sums[-1]) == (2**28 + 1, 1)


def test_a_script_sees_what_was_written_to_out():
    @torch.jit.script
    def twice(src, index):
        out = torch.zeros(2)
        ours.scatter_add(src, index, out=out)
        ours.scatter_add(src, index, out=out)
        return out + 1

    for _ in range(4):
        assert twice(torch.ones(3), torch.tensor([0, 1, 1])).tolist() == [3, 5]


def test_it_compiles_whole(device):
    def pool(src, index, indptr):
        return ours.scatter_max(src, index, dim_size=2)[0] + ours.segment_csr(src, indptr)

    arguments = [torch.tensor(x, device=device) for x in ([1.0, 2, 4], [0, 1, 1], [0, 1, 3])]
    assert torch.compile(pool, backend="aot_eager", fullgraph=True)(*arguments).tolist() == [2, 10]


@pytest.mark.parametrize("reduce", ["sum", "mean"])
def test_a_size_from_the_data_is_compiled_and_exported(device, reduce):
    class Pool(torch.nn.Module):
        def forward(self, src, index):
            return ours.scatter(src, index, reduce=reduce)

    src = torch.tensor([1.0, 2, 4], device=device)
    example, index = torch.tensor([[0, 1, 1], [3, 0, 2]], device=device)
    torch.compiler.reset()
    program = torch.export.export(Pool(), (src, example), strict=False)
    for model in (torch.compile(Pool(), backend="aot_eager"), program.module()):
        assert model(src, index).tolist() == [2, 0, 4, 1]


def test_an_onnx_export_gets_only_atens_ops(monkeypatch):
    """ONNX's exporters are a trace and an export, with this switch on."""
    monkeypatch.setattr(torch.onnx, "is_in_onnx_export", lambda: True)
    src, index = torch.tensor([1.0, 2, 4]), torch.tensor([0, 2, 2])
    traced = torch.jit.trace(lambda x, i: ours.scatter_mean(x, i, dim_size=3), (src, index))
    assert "strew::" not in str(traced.inlined_graph)
    assert "strew_torch_scatter::" not in str(traced.inlined_graph)
    assert traced(src, index.flip(0)).tolist() == [4, 0, 1.5]


def test_install_takes_the_name():
    run_python("""
        import warnings, strew
        warnings.filterwarnings("error", ".*imported before")
        strew.compat.install()
        from torch_scatter import scatter
        from torch_scatter.composite import scatter_softmax
        from torch_scatter.utils import broadcast
        assert scatter is strew.compat.torch_scatter.scatter and callable(scatter)
    """)


def test_an_extreme_skips_nan(real):
    src = torch.tensor([1, torch.nan, 2, torch.nan], dtype=torch.float64).numpy()
    compare(real, "scatter_max", src, [0, 0, 1, 2], differentiable=False)


def test_an_extreme_has_a_derivative_where_its_input_does_not_say_so():
    class Largest(torch.nn.Module):
        def forward(self, x):
            return ours.scatter_max(x, torch.tensor([0, 0, 1]), dim_size=2)[0]

    x, winners = torch.tensor([1.0, 3.0, 2.0]), [0, 1, 1]
    assert torch.func.jvp(Largest(), (x,), (x,))[1].tolist() == [3, 2]
    assert torch.func.grad(lambda x: torch.vmap(Largest())(x[None]).sum())(x).tolist() == winners
    exported = torch.export.export(Largest(), (x,)).module()
    assert torch.autograd.grad(exported(x.requires_grad_()).sum(), x)[0].tolist() == winners
