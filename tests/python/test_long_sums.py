"""Sums of very many equal terms, whose roundings do not cancel, and means that could overflow."""

import numpy as np
import pytest
from libraries import dtype_of

import strew


def one_slot(library, updates):
    return library.put(np.zeros(updates, np.int32))


@pytest.mark.parametrize(
    ("dtype", "shape", "value"),
    [
        ("float32", (40_000_000, 2), 1),
        ("bfloat16", (40_000_000, 2), 1),
        ("float32", (12_000_000, 3), 200),
    ],
)
def test_the_mean_of_equal_rows(dtype, shape, value):
    src = np.full(shape, value, dtype_of(dtype))
    mean = strew.scatter_mean(src, np.zeros(shape[0], np.int32))
    np.testing.assert_allclose(mean.astype(np.float64), [[value] * shape[1]], rtol=1e-4)


def test_forty_million_messages(library):
    index = one_slot(library, 40_000_000)
    total = strew.gather_scatter(library.put(np.ones(1, np.float32)), index, index, 1)
    np.testing.assert_allclose(library.get(total), [40_000_000], rtol=1e-4)


@pytest.mark.parametrize("dtype", ["float32", "float16", "complex64"])
def test_weights_are_summed_as_accurately_as_in_numpy(library, dtype):
    updates = 10_000_000 if dtype == "float32" else 500_000
    weights = np.full(updates, 0.1, dtype)
    right = updates * complex(weights[0])
    index, terms = one_slot(library, updates), library.put(weights)
    old = np.ones(1, np.promote_types(dtype, np.float32))
    for result, expected in (
        (strew.bincount(index, terms, length=1), right),
        (strew.bincount(index, terms, out=library.put(old)), right + 1),
        (strew.histogram(index, 1, (0, 1), weights=terms)[0], right),
        (strew.histogram2d(index, index, 1, [(0, 1), (0, 1)], weights=terms)[0][0], right),
    ):
        assert library.get(result).dtype == old.dtype
        np.testing.assert_allclose(library.get(result), [expected], rtol=1e-6)


def test_weights_in_jax_without_x64():
    jax = pytest.importorskip("jax")
    jax.config.update("jax_enable_x64", False)
    try:
        index, weights = jax.numpy.zeros(1_000_000, int), jax.numpy.full(1_000_000, 0.1)
        total, gradient = jax.value_and_grad(lambda w: strew.bincount(index, w, length=1)[0])(
            weights
        )
    finally:
        jax.config.update("jax_enable_x64", True)
    np.testing.assert_allclose(total, 1e6 * float(np.float32(0.1)), rtol=1e-6)
    assert (np.asarray(gradient) == 1).all()


def test_gradients_that_are_long_sums(device):
    torch = pytest.importorskip("torch")
    updates = 2_000_000
    index = torch.zeros(updates, dtype=torch.int64, device=device)
    for reduce in (strew.gather, lambda src, index: strew.gather_scatter(src, index, index, 1)):
        src = torch.ones(1, 2, device=device, requires_grad=True)
        result = reduce(src, index)
        result.backward(torch.full_like(result, 0.1))
        np.testing.assert_allclose(src.grad.cpu(), [[0.1 * updates] * 2], rtol=1e-4)


@pytest.mark.parametrize(
    "terms", [[2**62, 2**62], [1_700_000_000_123_456_789 + 10**9 * k for k in range(6)]]
)
def test_a_mean_of_integers_does_not_overflow(library, terms):
    src, index = library.put(np.array(terms)), one_slot(library, len(terms))
    sources = library.put(np.arange(len(terms)))
    for mean in (
        strew.scatter_mean(src, index),
        strew.gather_scatter(src, sources, index, 1, "mean"),
    ):
        assert library.get(mean).tolist() == [sum(terms) // len(terms)]


def test_a_true_weight_is_one_whatever_its_byte():
    weights = np.full(4, 255, np.uint8).view(bool)
    assert strew.bincount([0, 0, 0, 0], weights).tolist() == [4]
    assert strew.histogram([0, 0, 0, 0], 1, weights=weights)[0].tolist() == [4]
    assert strew.histogram(weights, [0, 0.5, 1])[0].tolist() == [0, 4]
