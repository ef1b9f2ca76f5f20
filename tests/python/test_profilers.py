"""Each op appears under its own name in the frameworks' profilers."""

import numpy as np
import pytest

import strew

SRC, INDEX = np.array([1.0, 10.0, 100.0]), np.array([1, 0, 1])
CALLS = {
    "scatter": lambda x, i: strew.scatter_add(x, i, 0, 2, bounds="drop"),
    "scatter_arg": lambda x, i: strew.scatter_max(x, i, 0, 2, return_arg=True),
    "gather": strew.gather,
    "gather_scatter": lambda x, i: strew.gather_scatter(x, i, i, 2),
    "statistic": lambda x, i: strew.scatter_softmax(x, i, 0, 2),
    "plan": lambda x, i: strew.Plan(i, 2),
    "bincount": lambda x, i: strew.bincount(i, length=2),
    "histogram": lambda x, i: strew.histogram(x, 2, (0, 100)),
}


@pytest.fixture
def torch():
    pytest.importorskip("strew.torch")
    return pytest.importorskip("torch")


def events_of(torch, function, *arguments):
    activities = [torch.profiler.ProfilerActivity.CPU]
    with torch.profiler.profile(activities=activities, record_shapes=True) as profile:
        function(*arguments)
    return [event for event in profile.events() if event.name.startswith("strew::")]


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize("requires_grad", [False, True])
def test_torch_shows_each_op_once(torch, device, name, requires_grad):
    src = torch.tensor(SRC, device=device, requires_grad=requires_grad)
    events = events_of(torch, CALLS[name], src, torch.tensor(INDEX, device=device))
    assert [event.name for event in events].count(f"strew::{name}") == 1


def test_torch_shows_the_backward_pass(torch):
    total = CALLS["gather_scatter"](torch.tensor(SRC, requires_grad=True), INDEX.tolist()).sum()
    names = [event.name for event in events_of(torch, total.backward)]
    assert names == ["strew::gather_scatter_gradients"]


def test_torch_shows_an_atomic(torch):
    (event,) = events_of(torch, strew.atomic.fetch_add, torch.zeros(2), 1, 5)
    assert event.name == "strew::fetch"


def test_torch_profiles_the_fast_path_itself(torch, device, monkeypatch):
    monkeypatch.delattr("strew._scatter.make_spec")  # The general path needs it.
    tensors = [torch.tensor(x, device=device) for x in (SRC, INDEX)]
    (event,) = events_of(torch, strew.scatter_add, *tensors, 0, 2)
    assert event.name == "strew::scatter" and event.input_shapes == [[], [3], [3]]


def test_torch_makes_no_event_without_a_profiler(torch, monkeypatch):
    monkeypatch.delattr("strew.torch._direct.profiler_event")
    src, index = torch.tensor(SRC), torch.tensor(INDEX)
    assert strew.scatter_add(src, index, 0, 2).tolist() == [10, 101]
    assert strew.gather(src, index).tolist() == [10, 1, 10]
    assert strew.atomic.fetch_add(src, 1, 5) == 10


def test_jax_shows_each_op(tmp_path):
    jax = pytest.importorskip("jax")
    every = jax.jit(lambda x, i: [call(x, i) for call in CALLS.values()])
    with jax.default_device(jax.devices("cpu")[0]), jax.profiler.trace(str(tmp_path)):
        jax.block_until_ready(every(SRC, INDEX))
    (profile,) = tmp_path.rglob("*.xplane.pb")
    for name in CALLS:
        assert f"strew_{name}/ffi_call".encode() in profile.read_bytes()
