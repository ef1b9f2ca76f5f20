"""NumPy's estimators, argument names and exception types, on every library."""

import numpy as np
import pytest
from libraries import dtype_of
from reference import assert_same

import strew

SAMPLES = np.random.default_rng(0).gamma(2, 9, 300)


@pytest.mark.parametrize(
    ("name", "dtype", "limits"),
    [
        ("auto", "float64", None),
        ("fd", "float32", (5, 40.5)),
        ("sturges", "float16", None),
        ("sqrt", "uint8", (10, 20)),
    ],
)
def test_an_estimator_gives_numpys_bins(library, name, dtype, limits):
    samples = SAMPLES.astype(dtype)
    counts, edges = np.histogram(samples, name, limits)
    results = strew.histogram(library.put(samples), name, limits)
    assert_same(library.get(results[0]), counts)
    assert_same(library.get(results[1]), edges)
    assert_same(library.get(strew.histogram_bin_edges(library.put(samples), name, limits)), edges)


def test_an_estimator_takes_what_numpy_lacks():
    torch = pytest.importorskip("torch")
    samples = torch.tensor(SAMPLES, dtype=torch.bfloat16, requires_grad=True)
    wide = SAMPLES.astype(dtype_of("bfloat16")).astype("float32")
    counts = strew.histogram(samples, "scott", (samples.min().detach(), 50))[0]
    assert_same(counts.numpy(), np.histogram(wide, "scott", (wide.min(), 50))[0])


def test_an_estimator_cannot_be_traced():
    torch, jax = pytest.importorskip("torch"), pytest.importorskip("jax")

    def counts(samples):
        return strew.histogram(samples, "auto")[0]

    for call in (
        lambda: jax.jit(counts)(SAMPLES),
        lambda: torch.vmap(counts)(torch.ones(2, 3)),
        lambda: counts(torch.ones(3, device="meta")),
    ):
        with pytest.raises(ValueError, match="a number of bins or their edges must be given"):
            call()


def test_an_estimator_cannot_count_a_stream():
    with pytest.raises(ValueError, match="no estimator"):
        strew.histogram(SAMPLES, "sqrt", (0, 1), out=np.zeros(1, int))


def test_the_samples_are_a_or_x():
    for name in ("a", "x"):
        assert_same(strew.histogram(**{name: SAMPLES})[0], np.histogram(SAMPLES)[0])
    for arguments in ({}, {"a": SAMPLES, "x": SAMPLES}):
        with pytest.raises(TypeError, match="samples once"):
            strew.histogram(**arguments)


@pytest.mark.parametrize(
    ("function", "arguments", "promised"),
    [
        ("bincount", ([1, -1],), IndexError),
        ("bincount", ([1, -1], [1.0, 1.0]), IndexError),
        ("histogram", ([1], 2, 3), ValueError),
        ("histogramdd", ([[1]], [0.5]), TypeError),
        ("histogram_bin_edges", ([1], [2, 1]), ValueError),
    ],
)
def test_an_error_has_numpys_type_and_the_manuals(function, arguments, promised):
    with pytest.raises((TypeError, ValueError)) as numpys:
        getattr(np, function)(*arguments)
    with pytest.raises(numpys.type) as ours:
        getattr(strew, function)(*arguments)
    assert isinstance(ours.value, promised)


def test_edges_of_longdouble_are_compared_exactly():
    step = np.finfo(np.longdouble).eps * 4
    edges = np.array([1, 2, 3], np.longdouble) + np.array([step, step, -step])
    samples = np.array([1, 1.5, 2, 3, np.nan])
    counts, returned = strew.histogram(samples, edges, flow=True)
    assert_same(counts, [1, 2, 0, 1])
    assert_same(returned, edges)
