"""Runs each row of the manual's table of migrations, and the call that it replaces."""

import re
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from libraries import LIBRARIES
from reference import assert_same

import strew

PAGE = (Path(__file__).parents[2] / "docs/migrating.md").read_text()
TABLE = re.search(r"^\| from \| to \|.*?\n\n", PAGE, re.S | re.M)[0].splitlines()[2:-1]
ROWS = [[cell.strip(" `") for cell in line.split("|")[1:4]] for line in TABLE]
RNG = np.random.default_rng(0)


def case(is_usual, src, index, out=(), dim=0, low=0):
    """From shapes, with an index below 3. A usual one meets the condition of the short form."""
    arrays = {"src": RNG.permutation(np.prod(src, dtype=int)).reshape(src) + 1.0}
    arrays["index"] = RNG.permutation(np.arange(np.prod(index)) % (3 - low) + low).reshape(index)
    return is_usual, arrays | {"out": RNG.integers(-9, 9, out) * 1.0}, {"dim": dim, "n": 3}


def with_offsets(is_usual, src, offsets):
    _, arrays, numbers = case(is_usual, src, (1,))
    return is_usual, arrays | {"offsets": np.array(offsets)}, numbers


BY_ELEMENT = [
    case(True, (2, 5), (2, 5), (2, 3), 1),
    case(False, (2, 3), (2, 1), (2, 3), 1),
    case(False, (4, 6), (2, 5), (3, 3), -1),
    case(False, (6,), (4,), (3,)),
]
CASES = {
    "out.index_add_": [case(True, (5, 2), (5,), (3, 2)), case(True, (2, 5), (5,), (2, 3), 1)],
    "out.scatter_add_": BY_ELEMENT,
    "out.scatter_reduce_": BY_ELEMENT,
    "np.add.at": [
        case(True, (6, 2), (6,), (3, 2), low=-3),
        case(True, (), (6,), (3, 2)),
        case(False, (2, 2), (2, 2), (3, 2)),
        case(False, (3, 2), (3, 2), (3,)),
        case(False, (2,), (3, 2), (3, 2), low=-3),
    ],
    "jax.ops.segment_sum": [
        case(True, (6, 2), (6,), low=-1),
        case(True, (), (6,)),
        case(False, (3, 3), (3, 3), low=-1),
        case(False, (4,), (2, 4)),
    ],
    "torch_scatter.scatter_max": [
        case(True, (2, 5), (5,), dim=1),
        case(True, (1, 5, 2), (1, 5), dim=1),
        case(False, (2, 2), (2, 2), dim=-1),
    ],
    "torch_scatter.segment_csr": [
        with_offsets(True, (6, 2), [1, 3, 3, 5]),
        with_offsets(False, (2, 6), [[0, 2, 6], [0, 5, 6]]),
    ],
    "np.histogram": [case(True, (4, 5), (1,))],
    "np.bincount": [case(True, (), (7,))],
}


class TorchScatterInAten:
    """Stands in where that package, which must be compiled for each PyTorch, is not installed."""

    @staticmethod
    def scatter_max(src, index, dim):
        src = src.movedim(dim, 0)
        if index.ndim > 1:
            index = index[(..., *[None] * (src.ndim - index.ndim))].movedim(dim, 0)
        index = index[(..., *[None] * (src.ndim - index.ndim))]
        found = [src.where(index == slot, -np.inf).max(0) for slot in range(index.max() + 1)]
        values, positions = map(pytest.importorskip("torch").stack, zip(*found, strict=True))
        is_empty = values == -np.inf
        results = values.masked_fill(is_empty, 0), positions.masked_fill(is_empty, len(src))
        return tuple(x.movedim(0, dim) for x in results)

    @staticmethod
    def segment_csr(src, offsets):
        reduce = pytest.importorskip("torch").segment_reduce
        return reduce(src, "sum", offsets=offsets, axis=offsets.ndim - 1)


@pytest.mark.parametrize(("theirs", "general", "short"), ROWS, ids=[x[0] for x in ROWS])
def test_a_row_gives_what_it_replaces(theirs, general, short):
    name = {"np": "numpy", "jax": "jax-cpu"}.get(theirs.partition(".")[0], "torch-cpu")
    library = LIBRARIES[name]()
    names = {"np": np, "strew": strew, "jax": getattr(library, "jax", None)}
    peer = pytest.importorskip("torch_scatter") if find_spec("torch_scatter") else None
    # After `strew.compat.install()`, that name is Strew's own module.
    is_real = getattr(peer, "__name__", None) == "torch_scatter"
    names["torch_scatter"] = peer if is_real else TorchScatterInAten
    exec(re.search(r"^def corner.*?(?=```)", PAGE, re.S | re.M)[0], names)

    def run(call, arrays, numbers):
        given = {key: library.put(x) for key, x in arrays.items()}
        result = eval(call, names | given | numbers)
        results = (given["out"],) if "out" in theirs else result
        return [library.get(x) for x in (results if isinstance(results, tuple) else (results,))]

    for is_usual, *arguments in CASES[theirs.partition("(")[0]]:
        for ours in (general, short) if is_usual and short else (general,):
            for pair in zip(run(ours, *arguments), run(theirs, *arguments), strict=True):
                assert_same(*pair)


@pytest.mark.parametrize("name", ["sum", "prod", "min", "max"])
@pytest.mark.parametrize(("data", "ids"), [((3, 3), (3, 3)), ((4,), (2, 4)), ((), ())])
def test_segment_ops_take_ids_of_any_shape(name, data, ids):
    library = LIBRARIES["jax-cpu"]()
    arrays = case(False, data, ids or (1,))[1]
    arguments = library.put(arrays["src"]), library.put(arrays["index"].reshape(ids))
    ours, theirs = (getattr(x, f"segment_{name}") for x in (strew.compat.jax, library.jax.ops))
    assert_same(library.get(ours(*arguments)), theirs(*arguments))
