"""The ops on PyTorch's streams, graphs and allocator."""

import pytest
from torch_calls import CALLS, COUNTS, gradients, inputs, torch

import strew

assert_close = torch.testing.assert_close


def test_an_op_runs_on_the_current_stream(cuda):
    index = torch.zeros(100_000, dtype=torch.long, device=cuda)
    src = torch.zeros(100_000, 32, device=cuda)
    strew.scatter_add(src, index, 0, 1)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(200_000_000)
        result = strew.scatter_add(src.fill_(1), index, 0, 1).cpu()
    assert result.unique().tolist() == [100_000]


def test_scratch_memory_is_pytorchs(cuda):
    src, out = torch.ones(500_000, 32, device=cuda), torch.zeros(9_000, 32, device=cuda)
    index = torch.randint(9_000, (500_000,), device=cuda)
    before = torch.cuda.memory_allocated()
    torch.cuda.reset_peak_memory_stats()
    strew.scatter_add(src, index, out=out, strategy="grouped")
    assert index.nbytes / 2 < torch.cuda.max_memory_allocated() - before < src.nbytes / 2
    assert torch.cuda.memory_allocated() == before


@pytest.mark.parametrize("name", ["mean", "max", "plan", "heads", "softmax", "automatic bins"])
def test_both_passes_replay_from_a_graph(cuda, name):
    def step(x, y, index):
        result = (CALLS | COUNTS)[name](x, y, index)
        return (result.detach(), *gradients(result, x, y)) if name in CALLS else result

    static, graph = inputs(cuda, 5_000), torch.cuda.CUDAGraph()
    with torch.cuda.stream(torch.cuda.Stream()):
        step(*static)
    with torch.cuda.graph(graph):
        results = step(*static)
    for x in static:
        x.detach().copy_(x.detach().roll(1, 0) * (2 if x.is_floating_point() else 1))
    graph.replay()
    assert_close(results, step(*static))


def test_a_size_from_the_data_is_refused_under_capture(cuda):
    x, _, index = inputs(cuda, requires_grad=False)
    with torch.cuda.graph(torch.cuda.CUDAGraph()), pytest.raises(ValueError, match="dim_size"):
        strew.scatter_add(x + 1, index)


def test_compile_can_use_cuda_graphs(cuda):
    compiled = torch.compile(CALLS["heads"], mode="reduce-overhead", fullgraph=True)
    for scale in range(1, 5):
        x, y, index = inputs(cuda, 5_000, requires_grad=False)
        assert_close(compiled(x * scale, y, index), CALLS["heads"](x * scale, y, index))


def test_the_next_call_reports_a_bad_index_and_the_one_after_works(cuda):
    src = torch.ones(1, device=cuda)
    strew.scatter_add(src, [7], 0, 5)
    torch.cuda.synchronize()
    with pytest.raises(IndexError, match="7.*earlier call"):
        strew.scatter_add(src, [0], 0, 1)
    assert strew.scatter_add(src, [0], 0, 1).item() == 1


def test_devices_do_not_mix(cuda):
    with pytest.raises(ValueError, match="index is on the CPU"):
        strew.scatter_add(torch.ones(1, device=cuda), torch.tensor([0]), 0, 1)
    with pytest.raises(ValueError, match="index is on CUDA device 0"):
        strew.scatter_add(torch.ones(1), torch.tensor([0], device=cuda), 0, 1)
