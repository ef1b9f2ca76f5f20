"""Runs the example that trains over several processes."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[2] / "examples/python/distributed_gcn.py"


def test_it_learns_with_the_same_bits_at_each_count():
    pytest.importorskip("torch")
    command = [sys.executable, EXAMPLE, "--epochs", "10"]
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, timeout=300)
    lines = re.findall(r"^ranks (\d): test accuracy (\S+), .* (\w{16})$", output.stdout, re.M)
    counts, accuracies, digests = zip(*lines, strict=True)
    assert counts == ("1", "2", "3")
    assert min(map(float, accuracies)) > 0.9
    assert len(set(digests)) == 1
