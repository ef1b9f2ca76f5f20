import copy

import pytest
from test_process import run_python
from torch_calls import gradients, torch

import strew

nn = pytest.importorskip("torch_geometric.nn")
ours = strew.compat.torch_geometric
assert_close = torch.testing.assert_close


@pytest.mark.parametrize(
    "name", ["Sum", "Mean", "Max", "Min", "Mul", "Var", "Std", "PowerMean", "Softmax"]
)
@pytest.mark.parametrize("by_offsets", [False, True])
def test_an_aggregation_agrees_with_its_original(device, name, by_offsets):
    torch.manual_seed(0)
    x = torch.rand(6, 3, dtype=torch.float64, device=device, requires_grad=True)
    index = torch.tensor([0, 0, 0, 2, 2, 3], device=device)
    route = {"ptr": torch.tensor([0, 3, 3, 5, 6], device=device)} if by_offsets else {}
    route |= {"index": index} if not by_offsets or name == "Mul" else {}
    result = getattr(ours, f"{name}Aggregation")()(x, **route)
    expected = getattr(nn.aggr, f"{name}Aggregation")()(x, index)
    assert_close((result, gradients(result, x)), (expected, gradients(expected, x)))


LAYERS = {
    "sage": lambda: nn.SAGEConv(4, 4),
    "sage max": lambda: nn.SAGEConv(4, 4, aggr="max", flow="target_to_source"),
    "sage several": lambda: nn.SAGEConv(4, 4, aggr=["mean", "std"]),
    "gcn": lambda: nn.GCNConv(4, 4),
    "graph": lambda: nn.GraphConv(4, 4),
    "gin": lambda: nn.GINConv(torch.nn.Linear(4, 4)),
    "appnp": lambda: nn.APPNP(2, 0.1),
    "light": nn.LGConv,
    "sg": lambda: nn.SGConv(4, 4, 2),
    "tag": lambda: nn.TAGConv(4, 4),
    "gat": lambda: nn.GATConv(4, 2, 2),
}


@pytest.mark.parametrize("name", LAYERS)
def test_an_accelerated_layer_is_the_same_function(device, name):
    torch.manual_seed(0)
    layer = LAYERS[name]().to(device, torch.float64)
    # A copy must use its own parameters, and not those of the layer that was accelerated.
    fast = copy.deepcopy(ours.accelerate(copy.deepcopy(layer)))
    x = torch.randn(30, 4, dtype=torch.float64, device=device, requires_grad=True)
    edges = torch.randint(29, (2, 200), device=device)
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        result = fast(x, edges)
    fused = name != "sage several"
    assert f"strew::{'gather_' * fused}scatter" in {event.name for event in profile.events()}
    expected = layer(x, edges)
    assert_close(result, expected)
    assert_close(
        gradients(result, x, *fast.parameters()), gradients(expected, x, *layer.parameters())
    )


def test_a_bipartite_layer(device):
    layer = nn.SAGEConv((3, 2), 4).to(device)
    features = torch.randn(9, 3, device=device), torch.randn(5, 2, device=device)
    edges = torch.tensor([[8, 0, 3], [1, 1, 2]], device=device)
    assert_close(ours.accelerate(copy.deepcopy(layer))(features, edges), layer(features, edges))


def test_two_exact_training_runs_give_the_same_bits(device):
    def train():
        torch.manual_seed(0)
        model = ours.accelerate(nn.GraphSAGE(32, 32, 2)).to(device)
        x = torch.randn(2_000, 32, device=device)
        edges = (torch.rand(2, 100_000, device=device) ** 3 * 2_000).long()
        optimizer = torch.optim.Adam(model.parameters())
        for _ in range(10):
            optimizer.zero_grad()
            model(x, edges).square().mean().backward()
            optimizer.step()
        return list(model.parameters())

    torch.use_deterministic_algorithms(True, warn_only=True)
    try:
        assert_close(train(), train(), rtol=0, atol=0)
    finally:
        torch.use_deterministic_algorithms(False)


def test_install_before_the_import_is_used_and_after_it_warns():
    run_python("""
        import strew, torch
        strew.compat.install()
        import torch_geometric
        assert torch_geometric.typing.WITH_TORCH_SCATTER
        sums = torch_geometric.utils.segment(torch.ones(3), torch.tensor([0, 1, 3]))
        assert sums.tolist() == [1, 2]
    """)
    late = run_python("import torch_geometric, strew; strew.compat.install()")
    assert "torch_geometric was imported before" in late.stderr
