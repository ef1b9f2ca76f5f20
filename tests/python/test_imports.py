"""The package's modules form layers: none imports itself through others."""

import ast
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import pytest

import strew


def packages_above(name):
    parts = name.split(".")
    return {".".join(parts[:k]) for k in range(1, len(parts))}


def import_graph(package):
    """What each module imports, even within a function or only for a type checker."""
    paths = {
        ".".join(path.relative_to(package.parent).with_suffix("").parts): path
        for path in package.rglob("*.py")
    }
    paths = {name.removesuffix(".__init__"): path for name, path in paths.items()}
    # These are the native modules.
    modules = paths.keys() | {f"{package.name}.{path.stem}" for path in package.glob("*.pyi")}
    graph = {}
    for name, path in paths.items():
        named = set()
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                named |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                assert node.level == 0, f"{name} has a relative import"
                members = [f"{node.module}.{alias.name}" for alias in node.names]
                named |= {member if member in modules else node.module for member in members}
        # Importing a module runs the packages above it, but those above this one have started.
        implied = set().union(*map(packages_above, named)) - packages_above(name) - {name}
        graph[name] = (named | implied) & modules
    return graph


def test_there_is_no_cycle():
    graph = import_graph(Path(strew.__file__).parent)
    assert "strew.torch._framework" in graph["strew._frameworks"]
    TopologicalSorter(graph).prepare()


def test_a_cycle_through_a_function_and_a_package_is_found(tmp_path):
    (tmp_path / "top/inner").mkdir(parents=True)
    (tmp_path / "top/first.py").write_text("def load():\n    from top.inner.second import value")
    (tmp_path / "top/inner/__init__.py").write_text("from top import first")
    (tmp_path / "top/inner/second.py").write_text("value = 1")
    with pytest.raises(CycleError):
        TopologicalSorter(import_graph(tmp_path / "top")).prepare()
