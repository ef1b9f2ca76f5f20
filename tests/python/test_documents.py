"""Runs the code in the docstrings, the manual and the examples."""

import doctest
import re
import shutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from scripts import needs_checkout

import strew

ROOT = Path(__file__).parents[2]
PACKAGE = Path(strew.__file__).parent
MODULES = [
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted(PACKAGE.rglob("*.py"))
    if ">>>" in path.read_text()
]
PAGES = [
    x for x in sorted([ROOT / "README.md", *ROOT.glob("docs/*.md")]) if "```python" in x.read_text()
]


@pytest.mark.parametrize("name", MODULES)
def test_docstrings(name):
    names = {"np": np, "strew": strew, "torch": pytest.importorskip("torch")}
    results = doctest.testmod(import_module(name), extraglobs=names)
    assert results.attempted > 0 and results.failed == 0


def test_every_public_function_has_an_example():
    for name in strew.__all__:
        if callable(getattr(strew, name)):
            assert ">>>" in getattr(strew, name).__doc__, name


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_manual(page, tmp_path):
    """A page's blocks are one program, whose assertions are the test."""
    source = "\n".join(re.findall(r"```python\n(.*?)```", page.read_text(), re.S))
    for module in re.findall(r"^(?:import|from) (torch_geometric|numba|jax)", source, re.M):
        pytest.importorskip(module)
    if "strew.torch.enable" in source and not import_module("enabling").can_enable:
        pytest.skip("this PyTorch cannot replace a kernel")
    (tmp_path / "page.py").write_text(source)
    subprocess.run([sys.executable, tmp_path / "page.py"], check=True)


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@needs_checkout
def test_links_lead_somewhere():
    pages, linked = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")], set()
    for page in pages:
        prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(), flags=re.S)
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
            target = (page.parent / path if path else page).resolve()
            assert target.exists(), (page.name, path)
            assert not anchor or anchor in anchors_of(target), (page.name, path, anchor)
            if page.name == "README.md":
                linked.add(target)
    assert {page.resolve() for page in ROOT.glob("docs/*.md")} <= linked


def run_example(name):
    pytest.importorskip("torch")
    command = [sys.executable, ROOT / "examples/python" / name]
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    return {name: float(value) for name, value in re.findall(r"^(\w+).* (\S+)$", output, re.M)}


def test_the_gnn_learns():
    assert run_example("gnn.py")["test"] > 0.8


def test_the_embedding_gradient_is_rounded_once():
    assert run_example("embedding_gradient.py")["Strew"] < 2**-8


@pytest.mark.skipif(shutil.which("ninja") is None, reason="PyTorch builds extensions with ninja")
def test_the_extension_builds_from_the_wheel(tmp_path, monkeypatch):
    if pytest.importorskip("torch").__version__ < "2.8":
        pytest.skip("the example needs PyTorch 2.8")
    monkeypatch.setenv("TORCH_EXTENSIONS_DIR", str(tmp_path))
    found = run_example("extension.py")
    assert found["pixels"] == 0
    assert found["error"] < 2**-11
