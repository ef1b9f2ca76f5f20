"""`strew.torch.enable` changes only rounding, and works beside PyTorch's other features."""

import threading
import warnings
from fractions import Fraction

import pytest
from enabling import can_enable, enabled, needs_enable, taken
from libraries import need_survivable_asserts
from test_process import run_python
from torch_calls import torch

import strew

assert_close = torch.testing.assert_close
functional = torch.nn.functional


def test_an_old_pytorch_is_named(monkeypatch):
    if can_enable:
        monkeypatch.delattr(torch.library, "get_kernel")
    with pytest.raises(RuntimeError, match="needs PyTorch 2.9 or later"):
        strew.torch.enable()


def cancelling(device):
    """Summed in float32 in this order, or in nearly any, they lose the 1."""
    return torch.tensor([1e30, 1.0, -1e30], device=device), torch.zeros(3, device=device).long()


def is_exact(device):
    values, index = cancelling(device)
    return values.new_zeros(1).index_add_(0, index, values).item() == 1


@needs_enable
def test_the_switch_nests_and_is_silent(device):
    torch.use_deterministic_algorithms(True)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            assert not is_exact("cpu")
            with strew.torch.enable():
                with strew.torch.enable():
                    assert is_exact(device)
                assert is_exact(device)
            assert not is_exact("cpu")
            strew.torch.enable()
            assert is_exact(device)
            strew.torch.disable()
            strew.torch.disable()
            assert not is_exact("cpu")
    finally:
        strew.torch.disable()
        torch.use_deterministic_algorithms(False)


@needs_enable
def test_the_report_says_what_was_left_and_why(device):
    values, index = cancelling(device)
    with enabled(deterministic=False, takes_all=False):
        values.new_zeros(1).index_add_(0, index, values)
        for _ in range(2):
            values.new_zeros(1).bfloat16().index_add(0, index, values.bfloat16())
        values[index] = values.clone()
    report = strew.torch.report(reset=True)
    assert report == {
        "index_add": (2, {"for which PyTorch is quicker": 1}),
        "index_put": (0, {"not accumulating": 1}),
    }
    row = " ".join(str(report).splitlines()[1].split())
    assert row == "index_add 2 1 1 for which PyTorch is quicker"
    assert not strew.torch.report()


def gradient_of(take):
    def total(values, index):
        table = values.new_zeros(1, 1, requires_grad=True)
        taken_rows = take(table, index)
        return torch.autograd.grad(taken_rows, table, values.view(taken_rows.shape))[0]

    return total


SUMS = {
    "scatter_add": lambda v, i: v.new_zeros(1).scatter_add(0, i, v),
    "scatter_reduce": lambda v, i: v.new_ones(1).scatter_reduce(0, i, v, "sum", include_self=False),
    "index_add": lambda v, i: v.new_zeros(1).index_add(0, i, v),
    "index_put": lambda v, i: v.new_zeros(1, 1).index_put((i, i - 1), v, accumulate=True),
    "put": lambda v, i: v.new_zeros(1).put(i, v, accumulate=True),
    "segment_reduce": lambda v, i: torch.segment_reduce(v, "sum", lengths=i.new_tensor([len(v)])),
    "x[i]": gradient_of(lambda table, i: table[i]),
    "index_select": gradient_of(lambda table, i: table.index_select(0, i)),
    "gather": gradient_of(lambda table, i: table.gather(0, i[:, None])),
    "repeat_interleave": gradient_of(lambda t, i: t.repeat_interleave(i.new_tensor([len(i)]), 0)),
    "embedding": gradient_of(lambda table, i: functional.embedding(i, table)),
    **{
        f"{mode} of bags": gradient_of(
            lambda table, i, mode=mode: functional.embedding_bag(i[:, None], table, mode=mode)
        )
        for mode in ("sum", "mean", "max")
    },
}


@needs_enable
@pytest.mark.parametrize("name", [*SUMS, "bincount"])
def test_a_deterministic_sum_is_correctly_rounded(device, name):
    generator = torch.Generator().manual_seed(1)
    large = torch.randn(2000, generator=generator) * 1e12
    values = torch.cat([large, torch.randn(1000, generator=generator), -large]).to(device)
    total = SUMS.get(name, lambda v, i: torch.bincount(i, v))
    with enabled():
        result = total(values, values.new_zeros(len(values), dtype=torch.long))
    assert result.item() == torch.tensor(float(sum(map(Fraction, values.tolist())))).item()


@needs_enable
@pytest.mark.parametrize("name", SUMS)
def test_narrow_floats_are_rounded_once_by_default(device, name):
    ones = torch.ones(1024, dtype=torch.bfloat16, device=device)
    with enabled(deterministic=False, takes_all=False):
        assert SUMS[name](ones, ones.long() - 1).item() == 1024


@needs_enable
@pytest.mark.parametrize("width", [1, 4, 64])
def test_what_pytorch_repeats_by_default_still_repeats(device, width):
    generator = torch.Generator().manual_seed(width)
    index = (torch.rand(200_000, generator=generator) ** 4 * 50_000).long().to(device)
    rows = torch.randn(len(index), width, generator=generator).to(device)
    calls = [
        lambda: torch.ops.aten.embedding_dense_backward(rows, index, 50_000, -1, False),
        lambda: rows.new_zeros(50_000, width).index_put_((index,), rows, accumulate=True),
    ]
    with enabled(deterministic=False):
        for call in calls:
            first = call()
            assert all(torch.equal(call(), first) for _ in range(4))


def index_puts(device):
    def at(*entries):
        return torch.tensor(entries, device=device)

    rows, columns, every = at([0, -1], [0, 2]), at(1, -2), slice(None)
    mask = torch.arange(12, device=device).view(3, 4) % 3 == 0
    return [
        (rows,),
        (every, rows),
        (every, every, columns.int()),
        (rows, columns),
        (rows, every, columns),
        (every, rows, columns),
        (rows, columns, at(0, 0)),
        (mask,),
        (mask, at(1)),
        (every, mask[0], at(4)),
        (columns.cpu(),),
        (rows[0, 0],),
        (rows[:0], columns),
    ]


@needs_enable
def test_every_form_of_indexing_has_its_gradient(device):
    x = torch.randn(5, 4, 3, dtype=torch.float64).to(device).permute(2, 1, 0).requires_grad_()
    for key in index_puts(device):
        weights = torch.randn_like(x[key])
        indices = [None if isinstance(k, slice) else k for k in key]

        def both(key=key, weights=weights, indices=indices):
            broadcast = torch.ops.aten.index_put(x.detach(), indices, x.new_tensor(2), True)
            taken_from = [(y[key], y[key].stride()) for y in (x, x.contiguous())]
            return torch.autograd.grad(x[key], x, weights), broadcast, taken_from

        expected = both()
        with enabled(takes_all=True):
            assert_close(both(), expected)
            assert not strew.torch.report()["index_put"].left, key


@needs_enable
def test_large_calls_are_taken_by_default(device):
    slots, width, updates = 1_000, 32, 1 << (21 if device == "cuda" else 18)
    index = torch.arange(updates, device=device) * 7 % slots
    table = torch.arange(slots * width, device=device).view(slots, width).float() % 5
    wide = index[:, None].expand(-1, width)

    def results():
        rows = table.index_select(0, index)
        assert torch.equal(table[index], rows) and torch.equal(table.gather(0, wide), rows)
        sums = [table.index_add(0, index, rows), table.scatter_add(0, wide, rows)]
        return *sums, table.scatter_reduce(0, wide, rows + 1, "amax")

    expected = results()
    with enabled(deterministic=False, takes_all=False):
        assert_close(results(), expected, rtol=0, atol=0)
    ops = ("gather", "index", "index_add", "index_select", "scatter_add", "scatter_reduce")
    assert [taken(op) for op in ops] == [1] * len(ops)


@needs_enable
@pytest.mark.parametrize(
    ("dtype", "value"),
    [
        ("float32", -0.0),
        ("bfloat16", 0.1),
        ("uint8", -3),
        ("int64", 2.5),
        ("bool", 2),
        ("cfloat", 1j),
    ],
)
def test_a_scatter_of_one_value(device, dtype, value):
    generator = torch.Generator().manual_seed(0)
    held = torch.randint(2, (6, 4, 3), generator=generator).to(device, getattr(torch, dtype))
    shapes = [(40, 1, 1), (40, 4, 1), (40, 1, 2), (40, 3, 3), (1, 4, 2)]
    for x in (held, held.transpose(0, 1).contiguous().transpose(0, 1)):
        for shape in shapes:
            index = torch.randint(3, shape, generator=generator).to(device) * 2
            index = index.expand(40, max(shape[1], 3), max(shape[2], 2))
            for arguments in ((x, 0, index), (x.permute(2, 1, 0), -1, index.permute(2, 1, 0))):
                expected = torch.scatter(*arguments, value)
                with enabled(deterministic=False):
                    result = torch.scatter(*arguments, value)
                    assert taken("scatter.value") == 1
                assert_close(result, expected, rtol=0, atol=0, check_stride=True)


@needs_enable
@pytest.mark.parametrize("reduce", ["sum", "max"])
def test_so_many_short_segments_that_a_team_takes_several(cuda, reduce):
    generator = torch.Generator(cuda).manual_seed(0)
    lengths = torch.randint(12, (1_000_003,), generator=generator, device=cuda)
    lengths[[0, 77, 78, -1]] = lengths.new_tensor([70, 5_000, 40_000, 900])
    shape = (int(lengths.sum()), 32)
    data = torch.randint(-9, 9, shape, generator=generator, device=cuda, dtype=torch.float32)
    expected = torch.segment_reduce(data, reduce, lengths=lengths)
    with enabled():
        assert torch.equal(torch.segment_reduce(data, reduce, lengths=lengths), expected)
        assert taken("segment_reduce") == 1


@needs_enable
def test_a_mean_of_integers_wraps_as_in_pytorch(device):
    values = torch.tensor([100, 100, -7, 0], dtype=torch.int8, device=device)
    index = torch.tensor([0, 0, 1, 1], device=device)
    for include_self in (False, True):

        def mean(include_self=include_self):
            return values[:3].scatter_reduce(0, index, values, "mean", include_self=include_self)

        expected = mean()
        with enabled():
            assert_close(mean(), expected)


@needs_enable
@pytest.mark.parametrize("dtype", ["float32", "float64", "int64"])
def test_histc_places_integers_on_its_edges(device, dtype):
    if dtype == "int64" and device == "cpu":
        pytest.skip("PyTorch has histc of integers only on CUDA")
    samples = torch.arange(-2, 13, device=device).to(getattr(torch, dtype))
    for arguments in [(100, 0, 10), (11, 0, 10), (30, 1, 7), (7, 0, 0), (3, 4, 4)]:
        expected = torch.histc(samples, *arguments)
        with enabled():
            assert_close(torch.histc(samples, *arguments), expected, msg=str(arguments))
            assert taken("histc") == 1


@needs_enable
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_histc_of_narrow_floats_counts_the_ends_of_its_range(dtype):
    samples = torch.tensor([-0.3, -0.3, -0.1, 0.3, 0.5], dtype=dtype)
    other = torch.bfloat16 if dtype is torch.float16 else torch.float16
    with enabled(), torch.autocast("cpu", other):
        assert torch.histc(samples, 2, -0.3, 0.3).tolist() == [3, 1]
        assert torch.histc(samples, 2).tolist() == [3, 2]
        assert taken("histc") == 2


@needs_enable
def test_alpha_adds_no_rounding_of_its_own(device):
    x, source = torch.randn(2, 200, 16, generator=torch.Generator().manual_seed(3)).to(device)
    source[0, 0] = torch.inf
    with enabled():
        result = x.index_add(0, torch.arange(200, device=device), source, alpha=3)
    assert torch.equal(result, (x.double() + 3 * source.double()).float())


@needs_enable
def test_a_narrow_mean_with_an_initial_value_does_not_overflow(device):
    values = torch.full((1000,), 100, dtype=torch.float16, device=device)
    lengths = torch.tensor([1000, 0], device=device)
    with enabled():
        means = torch.segment_reduce(values, "mean", lengths=lengths, initial=500)
    assert means.tolist() == [100.5, 500] and means.dtype is torch.float16


def bad_calls(device):
    x, i = torch.ones(3, 2, device=device), torch.tensor([0, 1, 2], device=device)
    wide, words = i[:, None].expand(3, 2), i.clone()
    calls = [
        lambda: x.scatter_add(0, i, x),
        lambda: x.scatter_add(0, wide, x[:, :1]),
        lambda: x.scatter_add(2, wide, x),
        lambda: x.scatter_add(0, wide, x.double()),
        lambda: x.scatter_add(0, wide.short(), x),
        lambda: x.scatter_add_(0, wide, x),
        lambda: x[:1].expand(3, 2).scatter_add_(0, wide, x.clone()),
        lambda: x[:1].expand(3, 2).scatter_add_(1, wide[:1, :1], x.clone()),
        lambda: torch.scatter_add(x, 0, wide, x, out=x.double()),
        lambda: torch.scatter_add(x.clone(), 0, wide, x, out=x),
        lambda: x.scatter_reduce(0, wide, x, "median"),
        lambda: x.scatter(0, i.repeat(2), 0),
        lambda: x.char().scatter(0, wide, 300),
        lambda: x.index_add(0, wide, x),
        lambda: x.index_add(0, i[:2], x),
        lambda: x.index_add(0, i, x[:, :1]),
        lambda: x.index_add(0, i, x, alpha=1j),
        lambda: x.index_add_(0, i, x, alpha=2),
        lambda: words.index_add_(0, words, i),
        lambda: x.char().index_add(0, i, x.char(), alpha=300),
        lambda: x.index_reduce(0, i, x, "sum"),
        lambda: x.index_put((i, i, i), x, accumulate=True),
        lambda: x.index_put((i, i[:2]), x[0], accumulate=True),
        lambda: x.index_put((i,), x.T, accumulate=True),
        lambda: x.index_put((i.float(),), x, accumulate=True),
        lambda: x.put(i, x, accumulate=True),
        lambda: x.index_select(0, wide),
        lambda: x.gather(0, i),
        lambda: torch.bincount(i - 1),
        lambda: torch.bincount(i, x),
        lambda: torch.bincount(x[0]),
        lambda: torch.histc(x, 4, 2, 1),
        lambda: torch.histc(x * torch.inf),
        lambda: torch.histc(x, 0),
        lambda: torch.segment_reduce(x, "sum", lengths=i + 1),
        lambda: torch.segment_reduce(x, "sum"),
    ]
    if device == "cuda":
        return [*calls, lambda: x.index_add(0, i.cpu(), x), lambda: x.scatter_add(0, wide, x.cpu())]
    return [
        *calls,
        *[lambda k=k: x.scatter_add(0, wide + k, x) for k in (-1, 1)],
        *[lambda k=k: x.scatter(0, wide + k, 0) for k in (-1, 1)],
        *[lambda k=k: x.index_add(0, i + k, x) for k in (-1, 1)],
        *[lambda k=k: x.index_put((i + k,), x, accumulate=True) for k in (-4, 1)],
        lambda: x.index_reduce(0, i + 1, x, "mean"),
        lambda: x.put(i + 4, x[:, 0], accumulate=True),
        lambda: x.index_select(0, i + 1),
        lambda: x.gather(0, wide - 1),
    ]


@needs_enable
def test_every_error_is_pytorchs_own(device):
    def error_of(call):
        with pytest.raises((RuntimeError, IndexError, ValueError, TypeError)) as error:
            call()
        return error.type, str(error.value).splitlines()[0]

    for number, call in enumerate(bad_calls(device)):
        expected = error_of(call)
        with enabled(deterministic=device == "cpu", takes_all=True):
            assert error_of(call) == expected, number


@needs_enable
def test_an_out_of_another_shape_gets_pytorchs_warning(device):
    values, index = cancelling(device)
    out = values.new_zeros(7)
    with enabled(), pytest.warns(UserWarning, match="was resized"):
        torch.index_add(values.new_zeros(1), 0, index, values, out=out)
    assert out.tolist() == [1]


@needs_enable
@pytest.mark.parametrize(
    "call", ["x.index_add_(0, i, x.clone())", "x.index_put_((i,), x.clone(), accumulate=True)"]
)
def test_a_bad_index_on_a_gpu_is_a_device_assert(cuda, call):
    need_survivable_asserts()
    run_python(f"""
import torch, strew
strew.torch.enable()
torch.use_deterministic_algorithms(True)
x, i = torch.ones(2, device="cuda"), torch.tensor([0, 2], device="cuda")
try:
    {call}
    torch.cuda.synchronize()
except RuntimeError as error:
    assert "device-side assert" in str(error), error
    assert sum(calls.taken for calls in strew.torch.report().values()) == 1
else:
    raise SystemExit("There was no error.")
""")


@needs_enable
def test_a_fault_of_strews_own_call_stays_for_strew_to_raise(cuda):
    values, index = cancelling(cuda)
    strew.scatter_add(values, index + 5, dim_size=1)
    torch.cuda.synchronize()
    with enabled():
        assert is_exact(cuda)
    with pytest.raises(IndexError, match="index"):
        strew.check()


@needs_enable
@pytest.mark.parametrize("deterministic", [False, True])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_histogram_on_a_gpu_is_the_cpus(cuda, dtype, deterministic):
    generator = torch.Generator().manual_seed(2)
    x = torch.randn(70, 30, dtype=getattr(torch, dtype), generator=generator).round(decimals=1)
    weight, edges = torch.rand(x.shape, generator=generator).to(x), x.new_tensor([-9, -1, 0.3, 2])

    def histograms(x, weight, edges):
        out = x.new_empty(0), x.new_empty(0)
        found = [
            torch.histogram(x),
            torch.histogram(x[:0], 3),
            torch.histogram(x[:1, :1], 3),
            torch.histogram(x.T, 20, range=(-1, 1), weight=weight.T),
            torch.histogram(x, 7, density=True),
            torch.histogram(x, edges, weight=weight, density=True),
            torch.histogram(x, edges, out=out),
            torch.histogram(x, 5, out=[x.new_empty(0), x.new_empty(0)]),
        ]
        return [tuple(pair) for pair in (*found, out)]

    expected = histograms(x, weight, edges)
    with enabled(deterministic):
        found = histograms(x.cuda(), weight.cuda(), edges.cuda())
        assert all(counts.is_cuda and bins.is_cuda for counts, bins in found)
        assert_close(found, expected, check_device=False, rtol=1e-5, atol=1e-6)
        for bad in ({"bins": 0}, {"range": (1, 0)}, {"weight": weight[0].cuda()}):
            with pytest.raises(RuntimeError, match="histogram"):
                torch.histogram(x.cuda(), **bad)


@needs_enable
def test_a_cuda_graph_replays_it(cuda):
    values, index = cancelling(cuda)
    rows, index = values[:, None].repeat(10_000, 8), index.repeat(10_000)
    graph = torch.cuda.CUDAGraph()
    with enabled():
        rows.new_zeros(2, 8).index_add_(0, index, rows)
        with torch.cuda.graph(graph):
            sums = rows.new_zeros(2, 8).index_add_(0, index, rows)
    index[:3] = 1
    graph.replay()
    assert sums.tolist() == [[9_999] * 8, [1] * 8]


@needs_enable
@pytest.mark.parametrize("name", ["scatter_add", "index_add", "x[i]", "embedding", "gather"])
def test_compiled_code_reaches_it_in_deterministic_mode(device, name):
    values, index = cancelling(device)
    takes = {
        "x[i]": lambda table: table[index],
        "embedding": lambda table: functional.embedding(index, table),
        "gather": lambda table: table.gather(0, index[:, None]),
    }
    torch.compiler.reset()
    with enabled():
        if name in takes:
            compiled = torch.compile(takes[name], fullgraph=True)
            result = gradient_of(lambda table, _: compiled(table))(values, index)
        else:
            result = torch.compile(SUMS[name], fullgraph=True)(values, index)
        assert any(calls.taken for calls in strew.torch.report().values())
    assert result.item() == 1


@needs_enable
def test_autocast_checkpoints_and_transforms(device):
    from torch.utils.checkpoint import checkpoint

    x = torch.randn(6, 4).to(device).requires_grad_()
    index = torch.tensor([0, 2, 2, 5, 0, 1], device=device)

    def layer(x):
        return (x[index] @ x.T[:, :4]).index_add(0, index, x[index] @ x[:4]).float().square().sum()

    def results():
        with torch.autocast(device, torch.bfloat16):
            narrow = torch.autograd.grad(checkpoint(layer, x, use_reentrant=False), x)[0]
        batch = torch.stack([x, x.sin()]).detach()
        with torch.inference_mode():
            inferred = layer(x.clone())
        return (
            narrow,
            torch.vmap(torch.func.grad(layer))(batch),
            torch.func.hessian(layer)(x),
            inferred,
        )

    expected = results()
    with enabled():
        found = results()
        assert taken("index_add") and taken("index_put")
    assert (found[0] - expected[0]).abs().max() < 0.03 * expected[0].abs().max()
    assert_close(found[1:], expected[1:], rtol=1e-4, atol=1e-3)


@needs_enable
def test_a_profile_shows_strew_within_the_op(device):
    with enabled(), torch.profiler.profile() as profile:
        is_exact(device)
    (event,) = [x for x in profile.events() if x.name == "strew::scatter" and x.cpu_parent]
    assert event.cpu_parent.name == "aten::index_add_"


@needs_enable
def test_it_holds_in_every_thread(device):
    results = []

    def work():
        results.append(all(is_exact(device) for _ in range(200)))

    with enabled():
        threads = [threading.Thread(target=work) for _ in range(4)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        assert taken("index_add") == 800
    assert results == [True] * 4


@needs_enable
def test_distributed_data_parallel(device, tmp_path):
    run_python(f"""
import torch, strew
strew.torch.enable()
torch.use_deterministic_algorithms(True)
torch.distributed.init_process_group("gloo", "file://{tmp_path}/store", rank=0, world_size=1)
table = torch.nn.Embedding(2, 1).to("{device}")
model = torch.nn.parallel.DistributedDataParallel(table, gradient_as_bucket_view=True)
values = torch.tensor([[1e30], [1], [-1e30]], device="{device}")
for _ in range(3):
    model(torch.zeros(3, dtype=torch.long, device="{device}")).backward(values)
assert table.weight.grad.tolist() == [[3], [0]]
torch.distributed.destroy_process_group()
""")
