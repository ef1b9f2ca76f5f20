import numpy as np
import pytest

import strew

SRC, INDEX, SUMS = [1.0, 2.0, 4.0, 8.0], [2, 9, 0, 2], [4, 0, 9]


def test_numpy_has_only_the_cpu():
    plan = strew.Plan(np.array(INDEX), 3, bounds="drop")
    assert plan.to("cpu") is plan
    with pytest.raises(ValueError, match="device is 'cuda'"):
        plan.to("cuda")


def test_tensors(device):
    torch = pytest.importorskip("torch")
    plan = strew.Plan(torch.tensor(INDEX), 3, bounds="drop")
    moved = plan.to(device)
    assert (moved is plan) == (device == "cpu")
    assert strew.scatter_add(torch.tensor(SRC, device=device), moved).tolist() == SUMS
    assert strew.scatter_add(torch.tensor(SRC), moved.to("cpu")).tolist() == SUMS
    assert strew.scatter_add(torch.ones(4, device="meta"), plan.to("meta")).shape == (3,)


def test_jax():
    jax = pytest.importorskip("jax")
    first, second = jax.devices("cpu")[:2]
    plans = [
        strew.Plan(jax.device_put(np.array(INDEX), first), 3, bounds="drop"),
        strew.Plan.from_offsets(jax.device_put(np.array([1, 1, 3]), first), 4),
    ]
    for plan, wanted in zip(plans, [SUMS, [0, 6]], strict=True):
        for own, device in ((plan.to(second), second), (plan, first)):
            sums = strew.scatter_add(jax.device_put(np.array(SRC), device), own)
            assert sums.tolist() == wanted and sums.devices() == {device}
