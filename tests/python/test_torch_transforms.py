"""The ops under torch.compile, export, torch.func and autocast."""

import io

import pytest
from torch_calls import CALLS, COUNTS, SLOTS, gradients, inputs, torch

import strew
import strew.torch

assert_close = torch.testing.assert_close
ALL = CALLS | COUNTS


class Model(torch.nn.Module):
    def __init__(self, call):
        super().__init__()
        self.call = call

    def forward(self, x, y, index):
        return self.call(x, y, index)


@pytest.fixture(autouse=True)
def nothing_is_compiled_yet():
    torch.compiler.reset()


def ops_called_by(work):
    calls = []

    class Record(torch.utils._python_dispatch.TorchDispatchMode):
        def __torch_dispatch__(self, op, types, arguments, options=None):
            if op.namespace == "strew":
                calls.append((op, arguments))
            return op(*arguments, **options or {})

    with Record():
        work()
    return calls


def forward_and_backward(call, x, y, index):
    result = call(x, y, index)
    return (result, *gradients(result, x, y)) if result.requires_grad else (result,)


@pytest.mark.parametrize(
    "name", ["max into", "positions", "heads", "messages max", "softmax", "gather", *COUNTS]
)
def test_opcheck(device, name):
    calls = ops_called_by(lambda: forward_and_backward(ALL[name], *inputs(device)))
    assert calls
    for op, arguments in dict(calls).items():
        fresh = [
            x.detach().requires_grad_(x.requires_grad and name in CALLS)
            if torch.is_tensor(x)
            else x
            for x in arguments
        ]
        torch.library.opcheck(op, fresh)


@pytest.mark.parametrize("name", ALL)
def test_one_whole_graph_serves_every_size(device, name):
    compiled = torch.compile(ALL[name], backend="aot_eager", fullgraph=True, dynamic=True)
    for updates in (7, 13):
        with torch._dynamo.config.patch(error_on_recompile=updates != 7):
            result = forward_and_backward(compiled, *inputs(device, updates))
        assert_close(result, forward_and_backward(ALL[name], *inputs(device, updates)))


def test_inductor(device):
    def layer(x, y, index):
        plan = strew.Plan(index, len(x))
        shares = strew.scatter_softmax(y.sin(), plan)
        return strew.gather_scatter(x.exp(), index.flip(0), plan, weights=shares).cos()

    compiled = torch.compile(layer, fullgraph=True, dynamic=True)
    for updates in (7, 13):
        results = [forward_and_backward(f, *inputs(device, updates)) for f in (compiled, layer)]
        assert_close(*results)


def test_a_compiled_function_takes_a_plan_and_writes_out(device):
    x, _, index = inputs(device, requires_grad=False)
    out = torch.ones(SLOTS, 2, dtype=x.dtype, device=device)
    add = torch.compile(strew.scatter_add, backend="aot_eager", fullgraph=True)
    add(x, strew.Plan(index, SLOTS), out=out)
    assert_close(out, torch.ones_like(out).index_add(0, index, x))


def test_a_size_from_the_data_is_refused_under_compile(device):
    x, _, index = inputs(device)
    # Older releases of PyTorch say only that there was an exception.
    message = "dim_size must be given" if torch.__version__ >= "2.8" else "Observed exception"
    with pytest.raises(Exception, match=message):
        torch.compile(strew.scatter_add, backend="eager", fullgraph=True)(x, index)
    assert_close(
        torch.compile(strew.scatter_add, backend="eager")(x, index), strew.scatter_add(x, index)
    )


@pytest.mark.parametrize("name", ALL)
def test_an_exported_model_runs_and_lowers_to_aten(device, name):
    updates = torch.export.Dim.AUTO
    example, other = (inputs(device, n, requires_grad=False) for n in (7, 13))
    program = torch.export.export(Model(ALL[name]), example, dynamic_shapes=[{0: updates}] * 3)
    lowered = strew.torch.lower(program)
    assert "ops.strew" in program.graph_module.code
    assert "ops.strew" not in lowered.graph_module.code
    for model in (program, lowered):
        assert_close(model.module()(*other), ALL[name](*other))


@pytest.mark.parametrize("name", ["sum", "mean", "mul", "messages sum", "softmax", "histogram"])
def test_an_exact_op_is_lowered_only_by_consent(name):
    example = inputs("cpu", requires_grad=False)
    torch.use_deterministic_algorithms(True)
    try:
        program = torch.export.export(Model(CALLS[name]), example, strict=False)
    finally:
        torch.use_deterministic_algorithms(False)
    with pytest.raises(ValueError, match="allow_inexact=True"):
        strew.torch.lower(program)
    with pytest.raises(ValueError, match="allow_inexact=True"):
        program.run_decompositions(strew.torch.decompositions())
    lowered = strew.torch.lower(program, allow_inexact=True)
    assert_close(lowered.module()(*example), CALLS[name](*example))


def run_lowered(call, src, index):
    example = src, torch.zeros(()), index
    program = torch.export.export(Model(lambda x, _, index: call(x, index)), example)
    return strew.torch.lower(program).module()(*example).tolist()


def test_lowering_keeps_what_does_not_depend_on_exact():
    def reduced(src, reduce):
        call = lambda x, index: strew.scatter(x, index, 0, 1, reduce, exact=True)  # noqa: E731
        return run_lowered(call, torch.tensor(src), torch.tensor([0, 0, 0]))

    assert reduced([2**60, 1, -(2**60)], "sum") == [1]
    assert reduced([-1e30, 1, -1e30], "max") == [1]
    with pytest.raises(ValueError, match="scatter is exact"):
        reduced([1e30, 1, -1e30], "sum")


def test_a_lowered_sum_does_not_stall_and_a_mean_does_not_overflow():
    src, index = torch.ones(4097), torch.zeros(4097, dtype=torch.long)
    src[0] = 2**24
    assert run_lowered(lambda x, i: strew.scatter_add(x, i, 0, 1), src, index) == [2**24 + 4096]
    values = [2**62, 2**62 + 3, -(2**63), -(2**63) + 1, -1]
    means = run_lowered(
        lambda x, i: strew.scatter_mean(x, i, 0, 3),
        torch.tensor(values),
        torch.tensor([0, 0, 2, 2, 2]),
    )
    assert means == [sum(values[:2]) // 2, 0, sum(values[2:]) // 3]


def test_a_lowered_plan_checks_its_offsets():
    def sums(src, offsets):
        return strew.scatter_add(src, strew.Plan.from_offsets(offsets, 6))

    with pytest.raises(RuntimeError, match="offset"):
        run_lowered(sums, torch.ones(6), torch.tensor([0, 5, 2, 6]))


@pytest.mark.parametrize("name", ALL)
def test_a_trace_serves_every_size(device, name):
    file = io.BytesIO()
    torch.jit.save(torch.jit.trace(Model(ALL[name]), inputs(device)), file)
    file.seek(0)
    traced = torch.jit.load(file)
    # TorchScript optimises a function once it has seen a few calls.
    for updates in (7, 13, 13, 9):
        results = [forward_and_backward(f, *inputs(device, updates)) for f in (traced, ALL[name])]
        assert_close(*results)


def test_a_trace_follows_the_number_of_slots(device):
    def sums(x, index):
        return (
            strew.scatter_add(x, index),
            strew.scatter_add(x, index, dim_size=2 * x.shape[0]),
            strew.scatter_add(x, strew.Plan(index)),
            strew.bincount(index, minlength=2),
        )

    def arguments(*index):
        return torch.ones(len(index), device=device), torch.tensor(index, device=device)

    traced = torch.jit.trace(sums, arguments(0, 2))
    results = [x.tolist() for x in traced(*arguments(1, 1, 4))]
    assert results == [[0, 2, 0, 0, 1], [0, 2, 0, 0, 1, 0], [0, 2, 0, 0, 1], [0, 2, 0, 0, 1]]
    assert [x.tolist() for x in traced(*arguments(0))] == [[1], [1, 0], [1], [1, 0]]


def test_a_trace_does_not_leave_out_an_atomic_in_silence():
    with pytest.raises(ValueError, match="cannot record an atomic"):
        torch.jit.trace(lambda x: strew.atomic.fetch_add(x, 0, 1), torch.zeros(2))


@pytest.mark.parametrize("name", ALL)
def test_the_profiler_sees_each_eager_call_once(device, name):
    arguments = inputs(device, requires_grad=False)
    expected = [op._schema.name for op, _ in ops_called_by(lambda: ALL[name](*arguments))]
    if "strew::places" in expected:  # With nothing to record, that op and the next are one call.
        expected[-2:] = ["strew::whole_histogram"]
    activities = [torch.profiler.ProfilerActivity.CPU]
    with torch.profiler.profile(activities=activities, record_shapes=True) as profile:
        ALL[name](*arguments)
    assert [x.name for x in profile.events() if x.name.startswith("strew::")] == expected


def test_an_exported_model_is_saved_and_loaded():
    x, y, index = inputs("cpu", requires_grad=False)
    arguments = x, y, strew.Plan(index, SLOTS)
    program = torch.export.export(Model(CALLS["max into"]), arguments)
    # PyTorch reads these back only if they are plain tensors.
    program.example_inputs = None
    file = io.BytesIO()
    torch.export.save(program, file)
    file.seek(0)
    assert_close(torch.export.load(file).module()(*arguments), CALLS["max into"](x, y, index))


@pytest.mark.parametrize("name", ALL)
@pytest.mark.parametrize("axes", [(1, 1, None), (1, 1, 1), (None, 1, 1)])
def test_vmap_is_a_loop(device, name, axes):
    first = inputs(device, requires_grad=False)
    each = [first, [x if axis is None else x.flip(0) for x, axis in zip(first, axes, strict=True)]]
    batch = [
        a if axis is None else torch.stack([a, b], axis)
        for a, b, axis in zip(*each, axes, strict=True)
    ]
    assert_close(torch.vmap(ALL[name], axes)(*batch), torch.stack([ALL[name](*x) for x in each]))


@pytest.mark.parametrize("name", CALLS)
def test_jacobians_from_torch_func(device, name):
    x, y, index = inputs(device, requires_grad=False)
    expected = torch.autograd.functional.jacobian(lambda *x: CALLS[name](*x, index), (x, y))
    for jacobian in (torch.func.jacrev, torch.func.jacfwd):
        assert_close(jacobian(CALLS[name], (0, 1))(x, y, index), expected)


def test_autocast_widens_only_the_ops_that_need_range(device):
    src, index = torch.ones(3, dtype=torch.bfloat16, device=device), [0, 0, 1]
    ops = strew.scatter_add, strew.scatter_max, strew.scatter_mul, strew.scatter_softmax
    with torch.autocast(device, torch.bfloat16):
        assert [op(src, index).dtype for op in ops] == [torch.bfloat16] * 2 + [torch.float32] * 2


@pytest.mark.parametrize("name", ["src", "index", "out"])
def test_one_meta_tensor_among_real_ones_is_an_error(name):
    tensors = {"src": torch.ones(3), "index": torch.tensor([0, 1, 1]), "out": torch.zeros(2)}
    tensors[name] = tensors[name].to("meta")
    with pytest.raises(ValueError, match="is on meta"):
        strew.scatter_add(**tensors)


@pytest.mark.parametrize("options", [{}, {"bounds": "drop"}])
def test_an_inference_tensor_is_written_only_in_inference_mode(options):
    src, index = torch.ones(3), torch.tensor([0, 1, 1])
    with torch.inference_mode():
        out = strew.scatter_add(src, index, out=torch.zeros(2), **options)
    assert out.tolist() == [1, 2]
    with pytest.raises(RuntimeError, match="inference tensor"):
        strew.scatter_add(src, index, out=out, **options)


def test_meta_tensors_give_shapes():
    src, index = torch.empty(9, 3, device="meta"), torch.empty(9, dtype=torch.long, device="meta")
    assert strew.scatter_mean(src, index, 0, 5).shape == (5, 3)


@pytest.mark.parametrize(
    "schema",
    [
        "scatter(Tensor? old, Tensor src, Tensor index, int dim, int form, int bounds, bool exact, "
        "int reduce, bool sorted, int strategy, bool include_self, bool skip_nan, bool saturate, "
        "int fill_kind, Scalar fill, int src_form, SymInt updates, SymInt[] shape, "
        "ScalarType dtype) -> Tensor",
        "edges(Tensor samples, float low, float high, SymInt bins, bool automatic, "
        "int arithmetic=64, int precision=0) -> Tensor",
    ],
)
def test_a_schema_that_saved_models_hold_is_made_from_its_spec(schema):
    assert str(getattr(torch.ops.strew, schema.split("(")[0]).default._schema) == f"strew::{schema}"


@pytest.mark.parametrize("name", ["mean", "max into", "positions", "messages sum", "softmax"])
@pytest.mark.parametrize("jacobian", [torch.func.jacrev, torch.func.jacfwd])
def test_torch_func_within_a_compiled_function(device, name, jacobian):
    x, y, index = inputs(device, requires_grad=False)
    expected = torch.autograd.functional.jacobian(lambda x: CALLS[name](x, y, index), x)
    compiled = torch.compile(jacobian(CALLS[name]), backend="aot_eager", fullgraph=True)
    assert_close(compiled(x, y, index), expected)


def test_forward_mode_within_a_compiled_function():
    def push(x):
        index = torch.tensor([0, 0, 1])
        return torch.func.jvp(lambda x: strew.scatter_add(x, index, 0, 2), (x,), (x,))[1]

    assert torch.compile(push, backend="aot_eager")(torch.ones(3)).tolist() == [2, 1]


def test_a_gradient_that_is_all_zeros_and_has_no_memory(device):
    x, _, index = inputs(device)
    assert not torch.autograd.grad(strew.scatter_add(x, index).sgn().sum(), x)[0].any()


def test_tracing_does_not_walk_the_imported_modules():
    """That walk fails if it imports anything itself."""
    traced = torch._dynamo.explain(lambda x, i: strew.scatter_add(x, i, 0, 2))
    names = [guard.name for guard in traced(torch.ones(3), torch.tensor([0, 1, 1])).out_guards]
    assert names and not [name for name in names if "sys" in name and ".modules" in name]
