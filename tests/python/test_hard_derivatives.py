"""Derivatives where the plain formula cancels, overflows or meets NaN, in PyTorch and in JAX."""

import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from libraries import LIBRARIES
from reference import problems

import strew

STATISTICS = {
    "variance": strew.scatter_var,
    "logsumexp": strew.scatter_logsumexp,
    "softmax": strew.scatter_softmax,
    "log softmax": lambda *arguments, **options: strew.scatter_softmax(
        *arguments, log=True, **options
    ),
}


class Derivatives:
    """Each method takes and gives NumPy's arrays. `function` takes the library's."""

    def __init__(self, name):
        self.library = LIBRARIES[name]()
        self.put = self.library.put
        self.module = self.library.torch.func if "torch" in name else self.library.jax

    def gradient_of(self, function, seed):
        def gradient(x):
            return self.module.vjp(function, x)[1](self.put(seed))[0]

        return gradient

    def pull(self, function, x, seed):
        return self.library.get(self.gradient_of(function, seed)(self.put(x)))

    def push(self, function, x, tangent):
        return self.library.get(self.module.jvp(function, (self.put(x),), (self.put(tangent),))[1])


@pytest.fixture(scope="module", params=["torch-cpu", "torch-cuda", "jax-cpu", "jax-gpu"])
def on(request):
    return Derivatives(request.param)


def assert_near(actual, expected, tolerance):
    """In proportion to the largest element."""
    np.testing.assert_allclose(actual, expected, 0, tolerance * np.abs(expected).max())


def test_the_variance_of_data_with_a_large_mean(on):
    src = (np.random.default_rng(0).normal(size=(100_000, 2)) + 1e4).astype(np.float32)
    index, ones = on.put(np.zeros(len(src), int)), np.ones((1, 2), np.float32)
    wide = src.astype(np.float64)
    slopes = 2 * (wide - wide.mean(0)) / len(src)

    def variance(x):
        return strew.scatter_var(x, index, 0, 1)

    assert_near(on.pull(variance, src, ones), slopes, 1e-5)
    # The variance is quadratic, so these two are its derivatives along the data themselves.
    assert_near(on.push(variance, src, src), 2 * wide.var(0, keepdims=True), 1e-3)
    assert_near(on.push(on.gradient_of(variance, ones), src, src), slopes, 1e-5)
    assert_near(on.pull(on.gradient_of(variance, ones), src, src), slopes, 1e-5)


@pytest.mark.parametrize("values", [[1e7, 1e7 + 1], [3e38, 3e38, 3e38]])
def test_the_variance_where_the_mean_is_no_float(on, values):
    src = np.float32(values)
    gradient = on.pull(lambda x: strew.scatter_var(x, [0] * len(src), 0, 1), src, np.float32([1]))
    wide = src.astype(np.float64)
    np.testing.assert_allclose(gradient, 2 * (wide - wide.mean()) / len(src))


def test_softmax_along_data_with_a_large_mean(on):
    """That is the derivative by a temperature, and the gradient of an expected value."""
    src = (np.random.default_rng(0).normal(size=1_000) + 1e5).astype(np.float32)
    index, shifted = on.put(np.zeros(len(src), int)), src.astype(np.float64) - 1e5
    shares = np.exp(shifted) / np.exp(shifted).sum()
    centred = shifted - shares @ shifted
    _, logsumexp, softmax, log_softmax = [
        lambda x, op=op: op(x, index, 0, 1) for op in STATISTICS.values()
    ]
    assert_near(on.push(log_softmax, src, src), centred, 1e-5)
    for function in (softmax, on.gradient_of(logsumexp, np.float32([1]))):
        assert_near(on.push(function, src, src), shares * centred, 1e-5)
        assert_near(on.pull(function, src, src), shares * centred, 1e-5)


def product_of(factors, dtype):
    """With no overflow or underflow on the way."""
    special = math.prod([x for x in factors if x == 0 or not math.isfinite(x)])
    ordinary = math.prod([Fraction(x) for x in factors if x != 0 and math.isfinite(x)])
    if special != 1 or abs(ordinary) > Fraction(float(np.finfo(dtype).max)):
        return (math.inf if special == 1 else special) * (1 if ordinary > 0 else -1)
    return float(ordinary)


@pytest.mark.parametrize(
    ("dtype", "values"),
    [
        ("float32", [0, 0, 3e20, 2e20]),
        ("float32", [0, 3e20, -2e20, 1e-30]),
        ("float32", [0, 3e20, 2e20, 1]),
        ("float32", [1e30, -1e30, 3, 1e-3]),
        ("float32", [1e-30, 1e-30, 3, 1]),
        ("float32", [3e38, 3e38, 1e-37, 1e-37]),
        ("float32", [-np.inf, 2, -3, 1]),
        ("float32", [np.inf, 1e-30, 1e-30, 1]),
        ("float32", [np.inf, 0, 2, 1]),
        ("float32", [np.nan, 2, 3, 1]),
        ("float32", [1.25] * 500 + [0.8] * 500),
        ("float64", [1e300, 1e300, -1e-300, 7]),
        ("float64", [0, 0, 1e300, 1e300]),
    ],
)
def test_the_gradient_of_a_product_is_the_product_of_the_others(on, dtype, values):
    src = np.array(values, dtype)
    factors, one = src.tolist(), np.ones(1, dtype)
    others = {
        x: product_of(factors[:k] + factors[k + 1 :], dtype)
        for x in set(factors)
        for k in [factors.index(x)]
    }
    index = on.put(np.zeros(len(src), int))
    for product in (
        lambda x: strew.scatter_mul(x, index, 0, 1),
        lambda x: strew.scatter_mul(x[1:], index[1:], out=x[:1] * 1),
    ):
        expected, limits = [others[x] for x in factors], np.finfo(dtype)
        np.testing.assert_allclose(
            on.pull(product, src, one), expected, 8 * limits.eps, limits.tiny
        )


def test_the_second_derivative_of_a_product_that_overflows(on):
    src = np.float32([1e25, 1e-10, 1e25])
    gradient = on.gradient_of(lambda x: strew.scatter_mul(x, [0] * 3, 0, 1), np.float32([1]))
    assert on.push(gradient, src, np.float32([1, 0, 0]))[2] == pytest.approx(1e-10, 1e-5, 0)


@pytest.mark.parametrize("name", STATISTICS)
@given(problems(), st.booleans())
def test_a_skipped_nan_is_a_dropped_update(library, name, problem, planned):
    src = problem.rng.choice([np.nan, -1, 0.5, 2], problem.src.shape)
    places = np.where(np.isnan(src), -1, problem.slot_of_each())
    op, sizes = STATISTICS[name], (problem.dim, problem.slots)
    index = library.put(problem.index)
    if planned and index.ndim == 1:
        index = strew.Plan(index, problem.slots, bounds=problem.bounds)
    result = op(library.put(src), index, *sizes, bounds=problem.bounds, nan="skip")
    expected = op(np.nan_to_num(src), places, *sizes, bounds="drop")
    np.testing.assert_allclose(library.get(result), expected, atol=1e-12, equal_nan=False)


def test_skipping_agrees_with_nanvar_and_hides_no_bad_index(library):
    src, index = np.array([1, np.nan, 4, np.nan]), library.put(np.array([0, 0, 0, 1]))
    result = strew.scatter_var(library.put(src), index, nan="skip", correction=1, fill=7)
    assert library.get(result).tolist() == [np.nanvar(src, ddof=1), 7]
    with pytest.raises(IndexError, match=r"index\[3\] is 1"):
        strew.scatter_var(library.put(src), index, 0, 1, nan="skip")
        strew.check()


@pytest.mark.parametrize("name", STATISTICS)
def test_a_skipped_nan_has_no_part_in_any_derivative(on, name):
    src, index = np.array([1, np.nan, 4, np.nan, 2]), np.array([0, 0, 0, 1, 0])
    kept, tangent = ~np.isnan(src), np.array([1, np.nan, -2, np.nan, 5])

    def derivatives(taken, **options):
        def function(x):
            return STATISTICS[name](x, on.put(index[taken]), 0, 2, **options)

        seed = tangent[taken] if "softmax" in name else np.array([2.0, 3.0])
        gradient = on.gradient_of(function, seed)
        return on.pull(function, src[taken], seed), on.push(gradient, src[taken], tangent[taken])

    for actual, expected in zip(
        derivatives(slice(None), nan="skip"), derivatives(kept), strict=True
    ):
        np.testing.assert_allclose(actual[kept], expected, atol=1e-12, equal_nan=False)
        assert actual[~kept].tolist() == [0, 0]
