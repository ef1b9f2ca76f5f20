"""Two deterministic runs of the benchmark's models, made small, end with the same parameters."""

import sys
from importlib import import_module
from pathlib import Path

import pytest
from enabling import needs_enable
from torch_calls import torch

import strew

pytest.importorskip("torch_geometric")
pytestmark = needs_enable


@pytest.fixture
def training(monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path, str(Path(__file__).parents[2] / "bench/python")])
    monkeypatch.setenv("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    yield import_module("training")
    torch.use_deterministic_algorithms(False)


@pytest.mark.parametrize(
    "name", ["GraphSAGE", "GCN", "GAT", "GATv2", "EdgeCNN", "recommender", "experts"]
)
def test_a_few_steps_of_adam(device, training, name):
    task = training.TASKS[name](training.Data(device, 0, compiles=False), 256)
    for way in ("enable", "accelerate"):
        strew.torch.report(reset=True)
        assert training.has_same_bits(task, way, steps=4)
        assert way != "enable" or any(calls.taken for calls in strew.torch.report().values())
