"""The fused attention layers, and the graphs that layers share. The reference is the original."""

import copy
import pickle

import pytest
from test_accelerate import (
    accelerate,
    assert_alike,
    assert_close,
    geometric,
    graph,
    nn,
    pair,
    replaces_forward,
)
from torch_calls import gradients, torch

import strew

ours = strew.compat.torch_geometric

LAYERS = {
    "gat": lambda **options: nn.GATConv(4, 3, 2, **options),
    "gatv2": lambda **options: nn.GATv2Conv(4, 3, 2, **options),
    "transformer": lambda **options: nn.TransformerConv(4, 3, 2, **options),
}
each_layer = pytest.mark.parametrize("name", LAYERS)


def events_of(work):
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        work()
    return [event.name for event in profile.events()]


def assert_trains_alike(layers, x, *arguments, **options):
    found = []
    for layer in layers:
        torch.manual_seed(0)
        result = layer(x, *arguments, **options)
        learned = [*layer.parameters(), *[y for y in (x, *arguments) if is_learned(y)]]
        found.append((result, torch.autograd.grad(result.sin().sum(), learned, allow_unused=True)))
    assert_close(*found)


def is_learned(x):
    return torch.is_tensor(x) and x.requires_grad


@pytest.mark.parametrize(
    ("name", "options"),
    [
        *[
            (name, options)
            for name in LAYERS
            for options in ({}, {"concat": False, "dropout": 0.4})
        ],
        ("gat", {"add_self_loops": False, "negative_slope": 0.0, "residual": True}),
        ("gat", {"aggr": "max"}),
        ("gatv2", {"share_weights": True, "negative_slope": -0.5}),
        ("gatv2", {"add_self_loops": False, "aggr": "mean"}),
        ("transformer", {"beta": True}),
    ],
)
def test_values_and_gradients(device, name, options):
    layers = pair(LAYERS[name](**options), device)
    assert_trains_alike(layers, *graph(device))
    assert_trains_alike(layers, *graph(device, 700, 20_000))
    assert ours.report(layers[0]) == {"": "fused"}


@pytest.mark.parametrize("options", [{}, {"concat": False, "residual": True, "dropout": 0.4}])
@replaces_forward
def test_the_form_of_gat_for_large_graphs(device, options, monkeypatch):
    monkeypatch.setattr("strew.compat._pyg_attention._LEAST_FOR_MATRIX", 0)
    layers, (x, edges) = pair(LAYERS["gat"](**options), device), graph(device)
    torch.nn.init.normal_(layers[0].bias)
    layers[1].load_state_dict(layers[0].state_dict())
    assert_trains_alike(layers, x, edges)
    assert "aten::eye" in events_of(lambda: layers[0](x, edges))
    with torch.autocast(device, torch.bfloat16):
        assert_close(
            *[layer.float().eval()(x.float(), edges) for layer in layers], rtol=0, atol=0.02
        )


@each_layer
@pytest.mark.parametrize("deterministic", [False, True])
def test_wide_heads_of_float32(device, name, deterministic):
    torch.manual_seed(0)
    layer = type(LAYERS[name]())(4, 40, 3).to(device)
    x, edges = graph(device, 300, 5_000)
    fast, reference = accelerate(copy.deepcopy(layer)), layer.double()
    expected = reference(x, edges)
    torch.use_deterministic_algorithms(deterministic)
    try:
        result = fast(x.float(), edges).double()
        found = gradients(result, x)
    finally:
        torch.use_deterministic_algorithms(False)
    # The terms of each gradient cancel, so its error is a share of the largest.
    for own, wide in ((result, expected), (found[0], gradients(expected, x)[0])):
        assert (own - wide).abs().max() < 1e-5 * wide.abs().max()


@each_layer
def test_no_message_is_saved(device, name):
    x, edges = graph(device, 9, 500)
    sizes = []
    with torch.autograd.graph.saved_tensors_hooks(
        lambda y: sizes.append(y.shape) or y, lambda y: y
    ):
        pair(LAYERS[name](), device)[0](x, edges)
    assert any(len(shape) == 2 and shape[0] > 400 for shape in sizes)
    assert not any(len(shape) == 3 and shape[0] > 400 for shape in sizes)


@pytest.mark.parametrize("is_transformed", [False, True])
def test_an_isolated_node_that_overflows_leaves_gatv2s_gradient_finite(device, is_transformed):
    x, edges = graph(device)
    x = x.detach()
    x[-1] = torch.inf
    found = []
    for layer in pair(LAYERS["gatv2"](add_self_loops=False), device):

        def loss(att, layer=layer):
            return torch.func.functional_call(layer, {"att": att}, (x, edges)).sin().sum()

        att = layer.att
        found.append(torch.func.grad(loss)(att) if is_transformed else gradients(loss(att), att))
    assert_close(*found)


@each_layer
def test_second_derivatives_and_transforms(device, name):
    x, edges = graph(device)
    found = []
    for layer in pair(LAYERS[name](), device):

        def loss(x, layer=layer):
            return layer(x, edges).square().sum()

        (slope,) = torch.autograd.grad(loss(x), x, create_graph=True)
        found.append((gradients(slope, x), torch.func.jvp(loss, (x.detach(),), (x.detach(),))))
    assert_close(*found)


@each_layer
def test_pairs_weights_and_no_edges(device, name):
    x, edges = graph(device)
    layers = pair(LAYERS[name](), device)
    assert_alike(layers, (x, x[:8].sin()), edges)
    assert_alike(layers, x.detach(), edges, return_attention_weights=True)
    assert_alike(layers, x, geometric.EdgeIndex(edges, sparse_size=(9, 9)))
    assert_alike(layers, x.detach(), edges[:, :0])
    if name == "gat":
        assert_alike(layers, (x, None), edges)
        assert_alike(layers, (x, None), edges, size=(9, 12))


@each_layer
def test_edge_features(device, name):
    x, edges = graph(device)
    layers = pair(LAYERS[name](edge_dim=2), device)
    assert_trains_alike(layers, x, edges, x.new_ones(30, 2).cumsum(0).sin().requires_grad_())
    left = "aggregation only: in its last call, its edge features are as large as its messages"
    assert ours.report(layers[0]) == {"": "fused" if name == "gat" else left}


@each_layer
@pytest.mark.parametrize("way", ["autocast", "narrow"])
def test_narrow_floats_give_the_same_dtype(device, name, way):
    torch.manual_seed(0)
    layers, (x, edges) = pair(LAYERS[name](), device), graph(device)
    expected = layers[1](x, edges)
    wanted = expected, gradients(expected, x)[0]
    dtype = torch.float32 if way == "autocast" else torch.bfloat16
    with torch.autocast(device, torch.bfloat16, enabled=way == "autocast"):
        result, stock = (layer.to(dtype)(x.to(dtype), edges) for layer in layers)
    assert result.dtype == stock.dtype
    # The inputs, the parameters and a few steps are each rounded to 8 bits.
    for own, wide in zip((result, gradients(result, x)[0]), wanted, strict=True):
        assert (own - wide).abs().max() < 2**-5 * wide.abs().max()


@each_layer
def test_it_is_compiled_exported_and_lowered(device, name):
    options = {} if name == "transformer" else {"add_self_loops": False}
    fast, layer = pair(LAYERS[name](**options), device)
    torch.compiler.reset()
    compiled = torch.compile(fast, backend="aot_eager", fullgraph=True, dynamic=True)
    assert_alike((compiled, layer), *graph(device, 12, 41))
    program = torch.export.export(fast, graph(device), strict=False)
    assert "ops.strew" in program.graph_module.code
    assert_alike((strew.torch.lower(program).module(), layer), *graph(device))


@each_layer
def test_a_model_is_scripted(device, name):
    class Model(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.layer = LAYERS[name]()

        def forward(self, x: torch.Tensor, edges: torch.Tensor) -> torch.Tensor:
            return self.layer(x, edges)

    fast, model = pair(Model(), device)
    try:
        torch.jit.script(model)
    except RuntimeError:
        pytest.skip("this PyTorch Geometric cannot script its own layer")
    assert_alike((torch.jit.script(fast), model), *graph(device))


@each_layer
def test_hooks_run_and_copies_have_their_own_parameters(device, name):
    fast, layer = pair(LAYERS[name](), device)
    replica = fast._replicate_for_data_parallel()
    replica._parameters = {k: v for k, v in layer._parameters.items()}
    replica._modules = layer._modules | {"aggr_module": fast.aggr_module}
    copies = [copy.deepcopy(fast), pickle.loads(pickle.dumps(fast)), replica]
    fast.reset_parameters()
    for copied in copies:
        assert_alike((copied, layer), *graph(device))
        assert ours.report(copied) == {"": "fused"}
    for model in (copies[0], layer):
        model.register_edge_update_forward_hook(lambda _, given, shares: 2 * shares)
        model.register_message_forward_hook(lambda _, given, messages: messages.sin())
    assert_alike((copies[0], layer), *graph(device))


@pytest.mark.parametrize("kind", [nn.GCNConv, nn.GATConv, nn.GATv2Conv])
def test_a_layer_that_is_parametrized_stays_fused(device, kind):
    layers = pair(kind(4, 4), device)
    for layer in layers:
        torch.nn.utils.parametrize.register_parametrization(layer, "bias", torch.nn.Sigmoid())
    assert_trains_alike(layers, *graph(device))
    assert_trains_alike([copy.deepcopy(layer) for layer in layers], *graph(device))
    assert ours.report(layers[0]) == {"": "fused"}


@each_layer
def test_a_shallow_copy_has_its_own_options(device, name):
    copies = [copy.copy(layer) for layer in pair(LAYERS[name](dropout=0.5), device)]
    for copied in copies:
        copied.training = False
    assert_alike(copies, *graph(device))
    assert ours.report(copies[0]) == {"": "fused"}


@pytest.mark.parametrize("method", ["message", "update"])
def test_a_method_that_is_replaced_in_the_class_runs(device, method, monkeypatch):
    layers = pair(nn.GCNConv(4, 4), device)
    monkeypatch.setattr(nn.GCNConv, method, lambda self, *given, **named: x_of(given, named).sin())
    assert_alike(layers, *graph(device))


def x_of(given, named):
    return given[0] if given else named["x_j"]


def test_an_option_that_the_layer_lacks_is_refused(device):
    with pytest.raises(TypeError, match="edge_attr"):
        pair(nn.GCNConv(4, 4), device)[0](*graph(device), edge_attr=None)


MODELS = {
    "gcn": lambda: nn.GCN(4, 4, 3),
    "gat": lambda: nn.GAT(4, 4, 3, heads=2),
    "sage": lambda: nn.GraphSAGE(4, 4, 3),
}


@pytest.fixture
def any_graph_is_kept(monkeypatch):
    monkeypatch.setattr("strew.compat._pyg_graphs._LEAST_TO_COMPARE", 0)
    monkeypatch.setattr("strew.compat._pyg_graphs._MOST_UNSORTED", 0)


@pytest.mark.parametrize("name", MODELS)
@replaces_forward
def test_a_graph_is_grouped_once_for_all_layers_and_both_passes(device, name, any_graph_is_kept):
    fast, model = pair(MODELS[name](), device)
    x, edges = graph(device, 13, 57)

    def step():
        fast(x, edges).sum().backward()

    assert events_of(step).count("strew::plan") == 2
    assert events_of(step).count("strew::plan") == 0
    assert_trains_alike((fast, model), x, edges)


@pytest.mark.parametrize("name", MODELS)
def test_a_changed_graph_is_grouped_again(device, name, any_graph_is_kept):
    layers = pair(MODELS[name](), device)
    x, edges = graph(device)
    with torch.inference_mode():
        layers[0](x, edges)
    # The tensor's version shows only the first of these.
    for written in (edges, edges.data, torch.from_dlpack(edges)):
        assert_trains_alike(layers, x, edges)
        written[1] = (written[1] + 3) % 9
    assert_trains_alike(layers, x, edges)
    assert_trains_alike(layers, torch.cat([x, x]), edges)
    assert_trains_alike([layer.float() for layer in layers], x.float(), edges)


@pytest.mark.parametrize("name", MODELS)
def test_a_steady_graph_is_guessed_and_a_wrong_guess_is_redone(device, name, any_graph_is_kept):
    if device == "cpu":
        pytest.skip("only a GPU has anything to wait for")
    layers = pair(MODELS[name](), device)
    x, edges = graph(device)
    for written in (edges.data, torch.from_dlpack(edges)):
        for _ in range(2):
            assert_trains_alike(layers, x, edges)
        assert "aten::equal" not in events_of(lambda: layers[0](x, edges))
        written[1] = (written[1] + 3) % 9
    assert_trains_alike(layers, x, edges)
    assert_trains_alike(layers, x, edges)
    # The kept edges would be out of range for fewer nodes.
    edges.data.remainder_(4)
    assert_trains_alike(layers, x[:4], edges)


def test_edges_out_of_range_are_never_guessed(device):
    layer, (_, edges) = nn.SAGEConv(4, 4), graph(device)
    kept = [strew.compat._pyg_graphs.keep(layer, edges, nodes) for nodes in (4, 4, 4)]
    assert kept[-1].steady_nodes == -1
    assert strew.compat._pyg_graphs.keep(layer, edges, 9).steady_nodes == 9


def test_a_hook_never_sees_a_wrong_guess(device, any_graph_is_kept):
    layers, seen = pair(nn.SAGEConv(4, 4), device), ([], [])
    x, edges = graph(device)
    for layer, inputs in zip(layers, seen, strict=True):
        layer.lin_l.register_forward_pre_hook(lambda _, given, into=inputs: into.append(given[0]))
    for step in range(4):
        if step == 3:
            edges.data[1] = (edges[1] + 3) % 9
        for layer in layers:
            layer(x, edges)
    assert_close(*seen)


def test_a_write_before_the_backward_pass_does_not_reach_it(device, any_graph_is_kept):
    x, edges = graph(device)
    fast, model = pair(MODELS["sage"](), device)
    expected, result = gradients(model(x, edges), x), fast(x, edges)
    edges.data.zero_()
    assert_close(gradients(result, x), expected)


def test_the_report_and_undoing_it(device):
    layers = {
        "gat": nn.GATConv(4, 4),
        "simple": nn.SimpleConv(),
        "several": nn.SAGEConv(4, 4, aggr=["mean", "std"]),
        "median": nn.SAGEConv(4, 4, aggr="median"),
    }
    fast, model = pair(torch.nn.ModuleDict(layers), device)
    other = "its aggregation is not a sum, mean, minimum or maximum"
    assert ours.report(fast) == {
        "gat": "fused",
        "simple": "aggregation only: Strew has no fused SimpleConv",
        "several": f"aggregation only: {other}",
        "median": f"left: {other}",
    }
    assert str(ours.report(fast)).splitlines()[0] == "gat      fused"
    assert ours.restore(fast) is fast
    assert b"strew" not in pickle.dumps(fast)
    assert repr(list(fast.modules())) == repr(list(model.modules()))
    for name in layers:
        assert_alike((fast[name], model[name]), *graph(device))
