"""Edges and counts are NumPy's for every dtype of samples, range and edges."""

import numpy as np
import pytest
from histogram_cases import DTYPES, FLOATS, draw_histogram, draw_histogramdd, draw_numbers
from libraries import NumPy, Torch
from reference import assert_same

import strew
from strew._ranges import _rounded

NANOSECONDS = 1_700_000_000 * 10**9


def seeds(library):
    """The rules are the same for all, and JAX compiles each case."""
    count = 1500 if type(library) is NumPy else 200 if library.is_mutable else 40
    return map(np.random.default_rng, range(count))


def placed(library, bins):
    return library.put(bins) if isinstance(bins, np.ndarray) else bins


def assert_numpys(library, samples, bins, limits=None):
    counts, edges = np.histogram(samples, bins, limits)
    assert_histogram(library, (samples, bins, limits), counts, edges)


def assert_histogram(library, arguments, counts, edges):
    """Without flow, even bins are counted straight from the samples."""
    samples, bins, limits = arguments
    for flow in (False, True):
        result = strew.histogram(library.put(samples), placed(library, bins), limits, flow=flow)
        assert_same(library.get(result[1]), edges)
        assert_same(library.get(result[0])[1:-1] if flow else library.get(result[0]), counts)


def test_histogram(library):
    for rng in seeds(library):
        arguments, expected = draw_histogram(rng)
        assert_histogram(library, arguments, *expected)


def test_histogramdd(library):
    for rng in seeds(library):
        (columns, bins, limits), (counts, edges) = draw_histogramdd(rng)
        is_whole = rng.random() < 0.5
        points = library.put(np.stack(columns, 1)) if is_whole else list(map(library.put, columns))
        result = strew.histogramdd(points, [placed(library, one) for one in bins], limits)
        assert_same(library.get(result[0]), counts)
        for actual, expected in zip(result[1], edges, strict=True):
            assert_same(library.get(actual), expected)


def test_points_of_float32_meet_edges_of_float64(library):
    counts, _ = strew.histogramdd(library.put(np.float32([[0.7]])), 10, [(0.0, 1.0)])
    assert library.get(counts).argmax() == 6


def test_the_dtype_of_the_range_is_heeded(library):
    samples, limits = library.put(np.float32([1])), np.array([1 + 1e-9, 2])
    for given in (limits, library.put(limits)):
        assert library.get(strew.histogram(samples, 1, given)[0]).tolist() == [0]
    assert library.get(strew.histogram(samples, 1, limits.tolist())[0]).tolist() == [1]


def test_float16_samples_have_float16_edges(library):
    assert_numpys(library, np.float16([0, 0.1, 1]), 10)


def test_a_python_number_at_one_end_meets_samples_in_their_dtype(library):
    assert_numpys(library, np.float32([0.1, 0.2, np.nan]), 2, (np.float64(0), 0.1))
    assert_numpys(library, np.float64([0.7, 0.8]), 2, (np.float32(0), 0.7))


@pytest.mark.parametrize("ends", [None, *FLOATS])
@pytest.mark.parametrize("dtype", FLOATS)
def test_samples_beside_the_edges_of_many_bins(library, dtype, ends):
    """The reference is a search, since with so many NumPy's counts can belie its own edges."""
    rng = np.random.default_rng(0)
    many = 700 if "float16" in (dtype, ends) else 100_000
    for limits, bins in [((-0.1, 0.7), 61), ((0.3, 1.9), many), ((0, 6e-5), 50)]:
        limits = limits if ends is None else np.array(limits, ends)
        edges = np.histogram_bin_edges(np.zeros(0, dtype), bins, limits)
        on = rng.choice(edges, 500).astype(dtype)
        beside = np.concatenate([on, np.nextafter(on, on + 1), np.nextafter(on, on - 1)])
        # Where few are beside an edge, the CPU bins them another way.
        sparse = rng.uniform(-0.5, 2, (300, 100)).astype(dtype)
        sparse[:, 0] = rng.choice(beside, 300)
        for samples in (beside, sparse):
            counts = np.histogram(samples, edges)[0]
            assert_histogram(library, (samples, bins, limits), counts, edges)


@pytest.mark.parametrize(("dtype", "first"), [("int64", NANOSECONDS), ("uint64", 2**63 + 4096)])
def test_integers_that_float64_cannot_hold(library, dtype, first):
    samples = np.array([first + k for k in (-1, 0, 1, 2, 5000, 10**5, 10**5 + 1)], dtype)
    assert_numpys(library, samples, 4)
    if dtype == "int64":  # NumPy takes none of Python's integers beyond that.
        assert_numpys(library, samples, 4, (first, first + 10**5))
    assert_numpys(library, samples, 4, samples[[1, -2]])
    assert_numpys(library, samples, samples[1:4])
    density = strew.histogram(library.put(samples), library.put(samples[1:4]), density=True)[0]
    assert_same(library.get(density), [1 / 3, 2 / 3])


@pytest.mark.parametrize("dtype", FLOATS)
def test_densities(library, dtype):
    samples = draw_numbers(np.random.default_rng(0), 100, dtype)
    density = strew.histogram(library.put(samples), 7, density=True)[0]
    np.testing.assert_allclose(
        library.get(density), np.histogram(samples, 7, density=True)[0], 1e-15
    )


def test_float16_edges_that_repeat_are_refused(library):
    samples = library.put(np.float16([0, 1]))
    with pytest.raises(ValueError, match="distinct f16 edges; convert .* the dtype f64"):
        strew.histogram(samples, 5000, (0, 1))
    assert library.get(strew.histogram(samples, 5000, np.float64([0, 1]))[0]).sum() == 2


@pytest.mark.parametrize(
    ("samples", "bins", "limits"),
    [([100, 101], 64, None), ([0, 60000], 10, (0, 1e5)), ([-60000, 60000], 4, None)],
)
def test_the_way_out_of_float16_edges_is_named(samples, bins, limits):
    with pytest.raises(ValueError, match="convert the samples to a wider float"):
        strew.histogram(np.float16(samples), bins, limits)
    assert strew.histogram(np.float32(samples), bins, limits)[0].sum() == 2


@pytest.mark.parametrize("dtype", ["float16", "float32"])
def test_an_end_is_rounded_as_numpy_rounds_it(dtype):
    info, rng = np.finfo(dtype), np.random.default_rng(0)
    exponents = rng.integers(info.minexp - 2 * info.nmant - 4, info.maxexp - info.nmant, 3000)
    # With two more bits than the float has, many are ties.
    ends = np.ldexp(rng.integers(-(8 << info.nmant), 8 << info.nmant, 3000) / 1.0, exponents)
    with np.errstate(over="ignore"):
        assert [_rounded(x, info.bits) for x in ends] == ends.astype(dtype).tolist()


def test_the_lowering_to_aten():
    """Each op is replaced as it is called, which is far quicker than exporting each case."""
    library = Torch("cpu")
    import strew.torch

    table = strew.torch.decompositions()

    class Lowering(library.torch.utils._python_dispatch.TorchDispatchMode):
        calls = 0

        def __torch_dispatch__(self, op, types, args=(), kwargs=None):
            self.calls += op in table
            return table.get(op, op)(*args, **(kwargs or {}))

    with Lowering() as mode:
        for rng in seeds(library):
            arguments, expected = draw_histogram(rng, DTYPES)
            assert_histogram(library, arguments, *expected)
            (columns, bins, limits), (counts, _) = draw_histogramdd(rng)
            bins = [placed(library, one) for one in bins]
            result = strew.histogramdd(list(map(library.put, columns)), bins, limits)
            assert_same(library.get(result[0]), counts)
    assert mode.calls > 0
