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


def test_the_schemas_name_the_fields_of_the_specs():
    for op in strew.torch._ops.OPS:
        names = [x.name for x in getattr(torch.ops.strew, op.name).default._schema.arguments]
        assert tuple(names[len(op.arrays.split()) :]) == op.spec._fields


def test_forward_mode_within_a_compiled_function():
    def push(x):
        index = torch.tensor([0, 0, 1])
        return torch.func.jvp(lambda x: strew.scatter_add(x, index, 0, 2), (x,), (x,))[1]

    assert torch.compile(push, backend="aot_eager")(torch.ones(3)).tolist() == [2, 1]


def test_a_gradient_that_is_all_zeros_and_has_no_memory(device):
    x, _, index = inputs(device)
    assert not torch.autograd.grad(strew.scatter_add(x, index).sgn().sum(), x)[0].any()
