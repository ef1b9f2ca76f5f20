"""Reductions by key, against NumPy's `unique` and plain loops."""

import math
import tracemalloc

import numpy as np
import pytest
from reference import assert_same

import strew

KEY_DTYPES = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
FOLDS = {
    "sum": lambda rows: rows.sum(0),
    "mean": lambda rows: rows.sum(0) / len(rows),
    "min": lambda rows: rows.min(0),
    "first": lambda rows: rows[0],
    "last": lambda rows: rows[-1],
    "count": lambda rows: np.full(rows.shape[1:], len(rows)),
    "any": lambda rows: rows.any(0),
}
SRC, KEYS = np.array([1.0, 2.0, 4.0, 8.0]), np.array([2**40, -7, 2**40, 0])


def keys_of(rng, dtype, size):
    limits = np.iinfo(dtype)
    pool = rng.integers(limits.min, limits.max, 1 + size // 3, dtype, endpoint=True)
    return rng.choice(np.append(pool, np.array([limits.min, limits.max, 0], dtype)), size)


@pytest.mark.parametrize("dtype", KEY_DTYPES)
def test_ranks(library, dtype):
    for size in (0, 1, 500):
        keys = keys_of(np.random.default_rng(size), dtype, size)
        present, inverse = np.unique(keys, return_inverse=True)
        found, ranks = map(library.get, strew.unique(library.put(keys)))
        assert_same(found, present)
        assert_same(ranks, inverse.astype(np.int32))


@pytest.mark.parametrize("repeats", [1, 3, 1000])
def test_many_keys(repeats):
    rng = np.random.default_rng(repeats)
    pool = rng.integers(-(2**63), 2**63, 600_000 // repeats)
    keys = rng.choice(pool >> rng.integers(0, 64, len(pool)), 600_000)
    present, inverse = np.unique(keys, return_inverse=True)
    found, ranks = strew.unique(keys)
    assert np.array_equal(found, present) and np.array_equal(ranks, inverse)


@pytest.mark.parametrize("reduce", FOLDS)
@pytest.mark.parametrize("dim", [0, -1])
def test_reductions(library, reduce, dim):
    rng = np.random.default_rng(3)
    keys, rows = keys_of(rng, "int64", 60), rng.integers(-2, 3, (60, 2)).astype(np.float64)
    wanted = np.array([FOLDS[reduce](rows[keys == key]) for key in sorted(set(keys))])
    src = library.put(np.moveaxis(rows, 0, dim))
    found, result = map(library.get, strew.scatter_unique(src, library.put(keys), reduce, dim=dim))
    assert found.tolist() == sorted(set(keys))
    assert_same(result, np.moveaxis(wanted, 0, dim))


def test_a_capacity_pads_the_results(library):
    results = strew.scatter_unique(library.put(SRC), library.put(KEYS), "max", capacity=5, fill=-1)
    found, result, count = map(library.get, results)
    assert found.tolist() == [-7, 0, 2**40, 2**63 - 1, 2**63 - 1]
    assert result.tolist() == [2, 8, 4, -1, -1]
    assert count.shape == () and count == 3


@pytest.mark.parametrize("capacity", [0, 2])
def test_too_small_a_capacity_is_an_error(library, capacity):
    with pytest.raises(ValueError, match=f"more distinct keys than the capacity of {capacity}"):
        strew.scatter_unique(library.put(SRC), library.put(KEYS), capacity=capacity)
        strew.check()


def test_a_key_whose_values_are_all_skipped_is_present(library):
    src = library.put(np.array([1.0, np.nan, 4.0, 8.0]))
    found, result = strew.scatter_unique(src, library.put(KEYS), nan="skip")
    assert library.get(found).tolist() == [-7, 0, 2**40]
    assert library.get(result).tolist() == [0, 8, 5]


def test_exact_sums_are_the_true_ones(library):
    rng = np.random.default_rng(5)
    keys, src = (
        keys_of(rng, "int64", 30).repeat(20),
        rng.normal(size=600) * 2.0 ** rng.integers(60, size=600),
    )
    order = rng.permutation(600)
    found, sums = strew.scatter_unique(
        library.put(src[order]), library.put(keys[order]), exact=True
    )
    assert library.get(sums).tolist() == [math.fsum(src[keys == key]) for key in library.get(found)]


def test_a_number_or_a_list(library):
    assert library.get(strew.scatter_unique(1, library.put(KEYS))[1]).tolist() == [1, 1, 2]
    assert library.get(strew.scatter_unique(library.put(SRC), [9, 3, 9, 3])[1]).tolist() == [10, 5]
    assert library.get(strew.scatter_unique(library.put(SRC[:0]), [])[0]).dtype == np.int64


def test_the_result_holds_only_the_keys_that_are_present():
    keys = np.zeros(1_000_000, np.int64)
    tracemalloc.start()
    results = strew.scatter_unique(keys, keys)
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < keys.nbytes / 8 and [x.tolist() for x in results] == [[0], [0]]


@pytest.mark.parametrize(
    "keys, options, error, words",
    [
        (SRC, {}, TypeError, "keys has dtype float64, but must hold integers"),
        (KEYS > 0, {}, TypeError, "must hold integers"),
        (KEYS[:, None], {}, ValueError, "must have one axis"),
        (KEYS[1:], {}, ValueError, "there are 3 keys, but src has shape"),
        (KEYS, {"capacity": -1}, ValueError, "capacity"),
        (KEYS, {"bounds": "drop"}, TypeError, "takes no bounds"),
        (KEYS, {"out": np.zeros(3)}, TypeError, "takes no out"),
    ],
)
def test_bad_arguments(keys, options, error, words):
    with pytest.raises(error, match=words):
        strew.scatter_unique(SRC, keys, **options)


def padded(src, keys):
    return strew.scatter_unique(src, keys, "mean", capacity=4)


PADDED = [[-7, 0, 2**40, 2**63 - 1], [2, 8, 2.5, 0], 3]


@pytest.mark.parametrize("reduce", ["sum", "mean", "max", "first"])
@pytest.mark.parametrize("capacity", [None, 6])
def test_torch_gradients(device, reduce, capacity):
    torch = pytest.importorskip("torch")
    src, keys = torch.tensor(SRC, device=device, requires_grad=True), torch.tensor(KEYS).to(device)
    assert torch.autograd.gradcheck(
        lambda src: strew.scatter_unique(src, keys, reduce, capacity=capacity)[1], src
    )


def test_torch_transforms(device):
    torch = pytest.importorskip("torch")
    given = torch.tensor(SRC, device=device), torch.tensor(KEYS, device=device)

    class Model(torch.nn.Module):
        forward = staticmethod(padded)

    program = torch.export.export(Model(), given)
    lowered = strew.torch.lower(program)
    assert "strew" not in lowered.graph_module.code
    compiled = torch.compile(padded, fullgraph=True, backend="aot_eager")
    for function in (program.module(), lowered.module(), compiled):
        assert [x.tolist() for x in function(*given)] == PADDED
    batch = torch.vmap(padded, (None, 0))(given[0], torch.stack([given[1], given[1] * 0]))
    assert [x[0].tolist() for x in batch] == PADDED and batch[1][1].tolist() == [3.75, 0, 0, 0]
    torch.library.opcheck(torch.ops.strew.unique.default, (given[1], 4, False))


def test_jax_transforms():
    jax = pytest.importorskip("jax")
    given = jax.numpy.array(SRC), jax.numpy.array(KEYS)
    assert [x.tolist() for x in jax.jit(padded)(*given)] == PADDED
    gradient = jax.grad(lambda src: (strew.scatter_unique(src, given[1])[1] ** 2).sum())(given[0])
    assert gradient.tolist() == [10, 4, 10, 16]
    batch = jax.vmap(padded, (None, 0))(given[0], jax.numpy.stack([given[1], given[1] * 0]))
    assert [x[0].tolist() for x in batch] == PADDED and batch[2].tolist() == [3, 1]
    with pytest.raises(ValueError, match="capacity must be given under jit"):
        jax.jit(strew.scatter_unique)(*given)
