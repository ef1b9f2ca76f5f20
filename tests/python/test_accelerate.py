"""`accelerate` changes nothing that a model computes or can do. The reference is its original."""

import copy
import pickle

import pytest
from test_torch_geometric import LAYERS
from torch_calls import gradients, torch

import strew

geometric = pytest.importorskip("torch_geometric")
masks = pytest.importorskip("torch_geometric.explain.algorithm.utils")
nn = geometric.nn
accelerate = strew.compat.torch_geometric.accelerate
assert_close = torch.testing.assert_close

AGGREGATIONS = ["sum", "mean", "min", "max", "mul", "var", "std", "softmax", "powermean"]

replaces_forward = pytest.mark.skipif(
    torch.__version__ < "2.9", reason="on this PyTorch, each layer keeps its own `forward`"
)


def graph(device, nodes=9, edges=30):
    generator = torch.Generator().manual_seed(nodes)
    x = torch.randn(nodes, 4, dtype=torch.float64, generator=generator)
    edge_index = torch.randint(nodes - 1, (2, edges), generator=generator)
    return x.to(device).requires_grad_(), edge_index.to(device)


def pair(layer, device):
    """The accelerated one, and its original."""
    layer = layer.to(device, torch.float64)
    return accelerate(copy.deepcopy(layer)), layer


def assert_alike(layers, x, *arguments, **options):
    results = [layer(x, *arguments, **options) for layer in layers]
    assert_close(*results)
    if torch.is_tensor(x) and x.requires_grad:
        assert_close(*[gradients(result, x) for result in results])


def ops_of(layer, *arguments):
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        layer(*arguments)
    return {event.name for event in profile.events() if event.name.startswith("strew")}


def is_fused(layer, *arguments):
    return "strew::gather_scatter" in ops_of(layer, *arguments)


# PyTorch Geometric itself cannot script these two on their own.
@pytest.mark.parametrize("name", sorted(LAYERS.keys() - {"sage several", "gat"}))
@pytest.mark.parametrize("way", ["script", "trace"])
def test_a_layer_is_scripted_and_traced(device, name, way):
    fast, layer = pair(LAYERS[name](), device)
    was_fused = is_fused(fast, *graph(device))
    script = torch.jit.script(fast) if way == "script" else torch.jit.trace(fast, graph(device))
    assert not ops_of(script, *graph(device))
    assert_alike((script, layer), *graph(device, 12, 41))
    assert is_fused(fast, *graph(device)) == was_fused


@pytest.mark.parametrize("name", [*AGGREGATIONS, ["mean", "std", "softmax"]])
def test_an_aggregation_is_scripted(device, name):
    fast, module = pair(nn.SimpleConv(name).aggr_module, device)
    x, edges = graph(device)
    assert_alike((torch.jit.script(fast), module), x, edges[0, :9])


@pytest.mark.parametrize("name", ["sage", "gcn", "sage several"])
def test_a_layer_compiles_whole_and_is_exported(device, name):
    layer = nn.GCNConv(4, 4, add_self_loops=False) if name == "gcn" else LAYERS[name]()
    fast, layer = pair(layer, device)
    torch.compiler.reset()
    compiled = torch.compile(fast, backend="aot_eager", fullgraph=True, dynamic=True)
    program = torch.export.export(fast, graph(device), strict=False)
    assert "ops.strew" in program.graph_module.code
    assert_alike((compiled, layer), *graph(device, 12, 41))
    assert_alike((program.module(), layer), *graph(device))


@pytest.mark.parametrize("kind", ["GraphSAGE", "GIN"])
def test_a_whole_model_is_compiled(device, kind):
    fast, model = pair(getattr(nn, kind)(4, 4, num_layers=2), device)
    torch.compiler.reset()
    assert_alike((torch.compile(fast, backend="aot_eager", fullgraph=True), model), *graph(device))


def test_torch_func_within_a_compiled_function(device):
    x, edges = graph(device)

    def slope(layer):
        return lambda x: torch.func.grad(lambda x: layer(x, edges).square().sum())(x)

    fast, layer = pair(nn.SAGEConv(4, 4), device)
    torch.compiler.reset()
    compiled = torch.compile(slope(fast), backend="aot_eager", fullgraph=True)
    assert_close(compiled(x.detach()), slope(layer)(x.detach()))


@pytest.mark.parametrize("name", ["sage", "gcn", "graph", "gat"])
@pytest.mark.parametrize("is_masked_first", [True, False])
def test_an_edge_mask_is_heeded(device, name, is_masked_first):
    layer = LAYERS[name]().to(device, torch.float64)
    fast, (x, edges) = copy.deepcopy(layer), graph(device)
    mask = torch.randn(30, dtype=x.dtype, device=device, requires_grad=True)
    if not is_masked_first:
        accelerate(fast)
    for model in (fast, layer):
        masks.set_masks(model, mask, edges)
    if is_masked_first:
        accelerate(fast)
    assert_close(*[gradients(model(x, edges), x, mask) for model in (fast, layer)])
    assert_alike((fast, layer), x, edges)
    for model in (fast, layer):
        masks.clear_masks(model)
    assert_alike((fast, layer), x, edges)
    assert is_fused(accelerate(fast), x, edges)


def doubling(module, inputs, output):
    return 2 * output


def everywhere(layer):
    return torch.nn.modules.module.register_module_forward_hook(doubling)


CHANGES = {
    "propagate hook": lambda layer: layer.register_propagate_forward_hook(doubling),
    "message hook": lambda layer: layer.register_message_forward_hook(doubling),
    "aggregate hook": lambda layer: layer.register_aggregate_forward_hook(doubling),
    "module hook": lambda layer: layer.aggr_module.register_forward_hook(doubling),
    "backward hook": lambda layer: layer.aggr_module.register_full_backward_hook(
        lambda module, given, _: (2 * given[0],)
    ),
    "global hook": everywhere,
    "message": lambda layer: setattr(layer, "message", lambda x_j: x_j.sin()),
    "update": lambda layer: setattr(layer, "update", torch.sin),
    "propagate": lambda layer: setattr(layer, "propagate", lambda edges, x, size: x[0].sin()),
}


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("is_changed_first", [True, False])
def test_hooks_and_replaced_methods_run(device, change, is_changed_first):
    layer = nn.SAGEConv(4, 4).to(device, torch.float64)
    fast = copy.deepcopy(layer) if is_changed_first else accelerate(copy.deepcopy(layer))
    handles = [CHANGES[change](model) for model in (fast, layer)]
    try:
        assert_alike((accelerate(fast) if is_changed_first else fast, layer), *graph(device))
        assert not is_fused(fast, *graph(device))
    finally:
        for handle in filter(None, handles):
            handle.remove()


def test_a_decomposed_layer_stays_so(device):
    layers, widths = pair(nn.GCNConv(4, 4, decomposed_layers=2), device), []
    layers[0].register_message_forward_hook(lambda _, given, x: widths.append(x.shape[1]))
    assert_alike(layers, *graph(device))
    assert widths == [2, 2]


@pytest.mark.parametrize("reduce", ["sum", "mean", "max"])
@pytest.mark.parametrize("dtype", ["int64", "int32", "uint8", "bool", "float16", "float32"])
def test_weights_of_any_dtype(device, reduce, dtype):
    x, edges = graph(device)
    weights = (torch.arange(30, device=device) % 3).to(getattr(torch, dtype))
    layers = pair(nn.GraphConv(4, 4, reduce), device)
    for given in (weights, weights[:, None], weights[1:2]):
        assert_alike(layers, x.detach(), edges, given)
    assert is_fused(layers[0], x, edges, weights)


@pytest.mark.parametrize("dtypes", ["float32 float64", "bfloat16 float32", "float16 bfloat16"])
def test_weights_widen_the_result(device, dtypes):
    x, edges = graph(device)
    features, weights = (getattr(torch, name) for name in dtypes.split())
    layers = pair(nn.LGConv(normalize=False), device)
    assert_alike(layers, x.detach().to(features), edges, torch.rand(30, device=device).to(weights))


@pytest.mark.parametrize("reduce", ["sum", "mean"])
def test_integer_features(device, reduce):
    x, edges = graph(device)
    layers = pair(nn.GINConv(torch.nn.Identity(), aggr=reduce), device)
    assert_alike(layers, (9 * x).long(), edges)
    assert_alike(layers, (9 * x).long(), edges[:, :0])


@pytest.mark.parametrize("flow", ["source_to_target", "target_to_source"])
def test_pairs_batches_and_other_forms_of_edges(device, flow):
    x, edges = graph(device)
    layers = pair(nn.GraphConv(4, 4, flow=flow), device)
    assert_alike(layers, (x, x.sin()), edges)
    assert_alike(layers, (x, None), edges, size=(9, 12))
    assert_alike(layers, torch.stack([x, x.sin()]), edges, x.new_ones(30).cumsum(0))
    assert_alike(layers, x, geometric.EdgeIndex(edges, sparse_size=(9, 9)))
    layers = pair(nn.SAGEConv(4, 4, flow=flow), device)
    assert_alike(layers, x, geometric.EdgeIndex(edges, sparse_size=(9, 9)).sort_by("col")[0])


@pytest.mark.parametrize("size", [(8, 9), (9, 10), (10, None)])
def test_a_size_that_does_not_fit_is_the_same_error(device, size):
    for layer in pair(nn.SAGEConv(4, 4), device):
        with pytest.raises(ValueError, match="Encountered tensor with size 9"):
            layer(*graph(device), size=size)


@pytest.mark.parametrize("edge", [(9, 0), (-1, 0), (0, 9)])
def test_a_bad_edge_is_the_same_error(edge):
    x, errors = graph("cpu")[0], []
    for layer in pair(nn.SAGEConv(4, 4), "cpu"):
        with pytest.raises((IndexError, ValueError)) as error:
            layer(x, torch.tensor(edge)[:, None])
        errors.append(repr(error.value))
    assert errors[0] == errors[1]


def test_a_copy_is_still_fused_and_has_its_own_parameters(device):
    fast, layer = pair(nn.SAGEConv(4, 4), device)
    copies = [copy.deepcopy(fast), pickle.loads(pickle.dumps(accelerate(fast)))]
    fast.reset_parameters()
    for copied in copies:
        assert is_fused(copied, *graph(device))
        assert_alike((copied, layer), *graph(device))


def test_several_aggregations_keep_their_joint_semi_grad(device):
    several = nn.MultiAggregation([nn.StdAggregation(semi_grad=True), "var"])
    x, edges = graph(device)
    assert_alike(pair(several, device), x, edges[0, :9] % 2)


@pytest.mark.parametrize("name", ["min", "max"])
def test_infinite_extremes(device, name):
    x = torch.tensor([[-torch.inf], [torch.inf], [1]], device=device)
    modules = pair(nn.resolver.aggregation_resolver(name), device)
    assert_alike(modules, x, ptr=torch.tensor([0, 1, 2, 2, 3], device=device))
    assert_alike(modules, x, torch.tensor([0, 1, 3], device=device))


@pytest.mark.parametrize("name", AGGREGATIONS)
def test_autocast_gives_the_same_dtype(device, name):
    x, edges = graph(device)
    with torch.autocast(device, torch.bfloat16):
        modules = pair(nn.resolver.aggregation_resolver(name), device)
        fast, original = (module(x.bfloat16(), edges[0, :9]) for module in modules)
    assert fast.dtype == original.dtype


def test_a_maximum_of_zero_gets_all_its_gradient(device):
    """The one difference: PyTorch shares it with the zero that it started from."""
    x = torch.tensor([[0.0], [-1.0]], device=device, requires_grad=True)
    largest = accelerate(nn.MaxAggregation())(x, torch.tensor([0, 0], device=device))
    assert gradients(largest, x)[0].tolist() == [[1], [0]]


@replaces_forward
@pytest.mark.parametrize("train_eps", [False, True])
@pytest.mark.parametrize("flow", ["source_to_target", "target_to_source"])
@pytest.mark.parametrize("size", [(9, 30), (9, 0), (3000, 1 << 18)])
def test_gin_sums_into_its_scaled_features(device, train_eps, flow, size):
    network = torch.nn.Sequential(torch.nn.Tanh(), torch.nn.Linear(4, 3))
    layers = pair(nn.GINConv(network, 0.3, train_eps, flow=flow), device)
    x, edge_index = graph(device, *size)
    for given in (x, x.t().contiguous().t(), torch.stack([x, x.sin()])):
        found = []
        for layer in layers:
            learned = (x, *layer.parameters())
            loss = layer(given, edge_index).square().sum()
            plain = torch.autograd.grad(loss, learned, retain_graph=True)
            slopes = torch.autograd.grad(loss, learned, create_graph=True)
            curves = torch.autograd.grad(sum(s.sin().sum() for s in slopes), learned, None, True)
            found.append((loss, plain, slopes, curves))
        assert_close(*found)
    layers[0].nn = torch.nn.Identity()
    result = layers[0](x, edge_index)
    assert "StrewSumWithSelf" in result.grad_fn.name()
    layers[1].nn = torch.nn.Identity()
    several = torch.stack([x.detach(), x.detach().cos()])
    results = (result, layers[1](x, edge_index))
    assert_close(*[torch.autograd.grad(y, x, several, is_grads_batched=True) for y in results])


@pytest.mark.parametrize("row", [0, 1])
@pytest.mark.parametrize("node", [-1, 9])
def test_gin_refuses_a_bad_edge(row, node):
    x, edge_index = graph("cpu")
    edge_index[row, 5] = node
    errors = []
    for layer in pair(nn.GINConv(torch.nn.Identity()), "cpu"):
        with pytest.raises((IndexError, RuntimeError, ValueError)) as error:
            layer(x, edge_index)
        errors.append(error.type)
    assert errors[0] in (errors[1], IndexError)


@pytest.mark.parametrize("aggr", ["max", "mean"])
@pytest.mark.parametrize("flow", ["source_to_target", "target_to_source"])
def test_edge_conv_writes_its_inputs_in_one_pass(device, aggr, flow):
    layers = pair(nn.EdgeConv(torch.nn.Linear(8, 3), aggr, flow=flow), device)
    large = graph(device, 3000, 1 << 18)
    assert is_fused(layers[0], *large)
    assert_alike(layers, *large)
    x, edge_index = large
    for arguments in (graph(device), ((x, 2 * x), edge_index)):
        assert not is_fused(layers[0], *arguments)
        assert_alike(layers, *arguments)


def test_edge_conv_has_every_derivative_and_allows_a_change_in_place(device):
    network = torch.nn.Sequential(torch.nn.ELU(inplace=True), torch.nn.Linear(8, 3))
    x, edge_index = graph(device, 3000, 1 << 18)
    found = []
    # PyTorch's own gather on the CPU misreads an expanded index of int32.
    indices = (edge_index.int(), edge_index)
    for layer, edges in zip(pair(nn.EdgeConv(network, "mean"), device), indices, strict=True):

        def loss(x, layer=layer, edges=edges):
            return layer(x, edges).square().sum()

        (slope,) = torch.autograd.grad(loss(x), x, create_graph=True)
        found.append((gradients(slope, x), torch.func.grad(loss)(x.detach())))
    assert_close(*found)


def test_edge_conv_rounds_a_narrow_gradient_once(device):
    layer = accelerate(nn.EdgeConv(torch.nn.Identity(), "sum"))
    x, edge_index = graph(device, 3000, 1 << 18)
    narrow = x.detach().bfloat16().requires_grad_()
    layer(narrow, edge_index).sum().backward()
    # The two halves cancel at an edge's target, so each node gets 1 from each edge that it starts.
    degrees = torch.bincount(edge_index[0], minlength=3000)
    assert torch.equal(narrow.grad, degrees.bfloat16()[:, None].expand(-1, 4))


@pytest.mark.parametrize("row", [0, 1])
@pytest.mark.parametrize("node", [-1, 3000, 1 << 32, -(1 << 63)])
def test_edge_conv_refuses_a_bad_edge(row, node):
    fast, _ = pair(nn.EdgeConv(torch.nn.Linear(8, 3)), "cpu")
    x, edge_index = graph("cpu", 3000, 1 << 18)
    edge_index[row, 5] = node
    with pytest.raises(IndexError, match="edge_index"):
        fast(x, edge_index)
