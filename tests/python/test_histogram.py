import contextlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference import assert_same

import strew

GENERATORS = st.integers(0, 2**32).map(np.random.default_rng)


def draw_samples(rng, shape, dtype):
    """Many of them lie on an edge."""
    return (rng.normal(size=shape) * 2).round(1).astype(dtype)


@given(GENERATORS, st.sampled_from([1, 7, [-3.0, 0.0, 2.5]]), st.booleans())
def test_weights_and_densities_are_numpys(library, rng, bins, density):
    samples, weights = np.append(draw_samples(rng, 49, "float64"), 0), rng.random(50)
    result, _ = strew.histogram(library.put(samples), bins, None, density, library.put(weights))
    expected, _ = np.histogram(samples, bins, None, density, weights)
    np.testing.assert_allclose(library.get(result), expected, atol=1e-12)


@given(GENERATORS, st.integers(1, 3), st.booleans())
def test_points_are_counted_as_numpy_does(library, rng, axes, density):
    points = np.vstack([draw_samples(rng, (60, axes), "float64"), np.zeros(axes)])
    bins, limits = [3, [-2.0, 0.0, 1.0], 5][:axes], [(-1, 2), None, None][:axes]
    counts, edges = strew.histogramdd(library.put(points), bins, limits, density)
    expected, expected_edges = np.histogramdd(points, bins, limits, density)
    np.testing.assert_allclose(library.get(counts), expected, atol=1e-12)
    for actual, wanted in zip(edges, expected_edges, strict=True):
        assert_same(library.get(actual), wanted)


def test_two_coordinates(library):
    x, y = draw_samples(np.random.default_rng(0), (2, 100), "float64")
    counts, _, _ = strew.histogram2d(library.put(x), library.put(y), (3, 4))
    assert_same(library.get(counts), np.histogram2d(x, y, (3, 4))[0].astype(np.int64))


@pytest.mark.parametrize("shape", [(37, 9001, 1), (3, 7001, 11), (9001, 33, 1), (1, 301, 900)])
@pytest.mark.parametrize("bins", [8, 256])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_many_histograms_of_many_samples(library, shape, bins, is_weighted):
    rng = np.random.default_rng(bins)
    places = rng.integers(-2, bins + 2, shape)
    weights = rng.integers(1, 5, shape).astype("float32") if is_weighted else None
    samples, options = library.put((places + 0.5).astype("float32")), {"axis": 1}
    if is_weighted:
        options["weights"] = library.put(weights)
    counts, _ = strew.histogram(samples, bins, (0, bins), **options)
    expected = np.zeros((shape[0], shape[2], bins + 4))
    batches, _, columns = np.indices(shape)
    np.add.at(expected, (batches, columns, places + 2), weights if is_weighted else 1)
    np.testing.assert_array_equal(library.get(counts), expected[..., 2:-2])


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_a_histogram_along_an_axis(library, axis):
    samples = draw_samples(np.random.default_rng(0), (4, 30, 5), "float32")
    counts, _ = strew.histogram(library.put(samples), 6, (-2, 2), axis=axis)
    each = np.apply_along_axis(lambda x: np.histogram(x, 6, (-2, 2))[0], axis, samples)
    assert_same(library.get(counts), np.moveaxis(each, axis, -1))


def test_flow_columns_of_weights_and_out(library):
    samples = library.put(np.array([-1, 0.25, 1, 9, np.nan]))
    weights = library.put(np.array([[1, 1], [2, 4], [3, 9], [4, 16], [5, 25]]))
    out = library.put(np.full((4, 2), 100))
    counts, _ = strew.histogram(samples, 2, (0, 1), weights=weights, flow=True, out=out)
    assert_same(library.get(counts), [[101, 101], [102, 104], [103, 109], [104, 116]])


@pytest.mark.parametrize("dtype", ["int64", "int32", "float32"])
def test_a_stream_accumulates_in_any_dtype(library, dtype):
    out = library.put(np.zeros((2, 2), dtype).T)
    for _ in range(3):
        out, _ = strew.histogramdd(library.put(np.array([[0.0, 1.0]])), 2, [(0, 1)] * 2, out=out)
    assert_same(library.get(out), np.array([[0, 3], [0, 0]], dtype))


def test_a_stream_needs_fixed_bins(library):
    x, out = library.put(np.array([0.0, 1.0, 1.0])), library.put(np.zeros((2, 2), np.int64))
    for call in (
        lambda: strew.histogram(x, 2, out=out[0]),
        lambda: strew.histogram2d(x, x, 2, [(0, 1), None], out=out),
        lambda: strew.histogramdd([x, x], [2, [0, 1, 2]], out=out),
    ):
        with pytest.raises(ValueError, match="give a range or edges"):
            call()
    assert not library.get(out).any()


@pytest.mark.parametrize("weight", [3, 0.1, True, 2j, np.float32(0.5), np.int64(2**40)], ids=repr)
def test_a_number_weighs_every_sample(library, weight):
    x = library.put(np.array([0, 2, 2]))
    for call in (
        lambda weights: strew.bincount(x, weights),
        lambda weights: strew.histogram(x, 3, weights=weights)[0],
        lambda weights: strew.histogram2d(x, x, (3, 1), weights=weights)[0][:, 0],
    ):
        expected = (
            np.array([1, 0, 2], "float32" if type(weight) is np.float32 else "int64") * weight
        )
        assert_same(library.get(call(weight)), expected)
        assert_same(library.get(call(library.put(np.array(weight)))), expected)


def test_a_mask_is_never_ignored(library):
    x, masked = library.put(np.array([0, 1, 1])), np.ma.array([0, 1, 2], mask=[0, 0, 1])
    for call in (
        lambda: strew.histogram(x, 2, weights=masked),
        lambda: strew.histogram(x, masked),
        lambda: strew.histogram2d(x, masked),
        lambda: strew.bincount(x, masked),
        lambda: strew.scatter_add(x, masked),
    ):
        with pytest.raises(TypeError, match="MaskedArray"):
            call()


@given(GENERATORS, st.integers(0, 12), st.booleans())
def test_bincount_is_numpys(library, rng, minlength, weighted):
    values = rng.integers(0, 9, rng.integers(1, 40)).astype(rng.choice(["int64", "uint8", "bool"]))
    weights = rng.integers(0, 9, len(values)) / 4 if weighted else None
    result = strew.bincount(
        library.put(values), library.put(weights) if weighted else None, minlength
    )
    assert_same(library.get(result), np.bincount(values, weights, minlength))


@pytest.mark.parametrize(
    ("samples", "arguments", "message"),
    [
        ([1.0], {"bins": 0}, "bins is 0"),
        ([1.0], {"bins": "best"}, "bins is 'best'"),
        ([1.0], {"bins": [2.0, 1.0]}, "edge"),
        ([1.0], {"range": (2, 1)}, r"range is \(2, 1\)"),
        ([1.0], {"range": (0, np.inf)}, "range is .*inf"),
        ([1.0], {"weights": [1.0, 2.0]}, r"weights has shape \(2,\)"),
        ([np.nan], {}, "finite"),
    ],
)
def test_bad_bins_are_refused(library, samples, arguments, message):
    with pytest.raises(ValueError, match=message):
        strew.histogram(library.put(np.array(samples)), **arguments)
        strew.check()
    # On a GPU, the step after the one that found it may have recorded it again.
    with contextlib.suppress(ValueError):
        strew.check()


def test_integers_beside_floats_are_not_rounded(library):
    x, y = library.put(np.array([2**24 + 1])), library.put(np.array([0.5], np.float32))
    counts = strew.histogram2d(x, y, [[2**24 + 1, 2**24 + 5], [0, 1]])[0]
    assert library.get(counts).tolist() == [[1]]


@pytest.mark.parametrize("axes", [6, 7])
def test_several_complex_weights_leave_room_for_many_axes(axes):
    weights = np.full((3, 2), 1 + 2j)
    sums, _ = strew.histogramdd(np.zeros((3, axes)), 2, [(0, 1)] * axes, weights=weights)
    assert sums[(0,) * axes].tolist() == [3 + 6j] * 2
    assert sums.sum() == 6 + 12j
