"""JAX's default of 32 bits moves no sample, and wraps no count."""

import numpy as np
import pytest
from histogram_cases import DTYPES, draw_histogram, draw_histogramdd
from libraries import Jax
from reference import assert_same

import strew

jax = pytest.importorskip("jax")
NARROW = [name for name in DTYPES if "64" not in name]
SECONDS = np.arange(1_700_000_000, 1_700_001_001, dtype=np.int32)
MOST = 2**31 - 1
# Under jit on the CPU, the error is JAX's own.
ERRORS = ValueError, jax.errors.JaxRuntimeError


@pytest.fixture(params=["cpu", "gpu"])
def library(request):
    library = Jax(request.param)
    jax.config.update("jax_enable_x64", False)
    with jax.default_device(library.device):
        yield library
    jax.config.update("jax_enable_x64", True)


def test_counts_are_numpys(library):
    for rng in map(np.random.default_rng, range(30)):
        (samples, bins, limits), (counts, edges) = draw_histogram(rng, NARROW)
        result = strew.histogram(library.put(samples), bins, limits)
        assert_same(library.get(result[0]), counts.astype(np.int32))
        np.testing.assert_allclose(library.get(result[1]), edges, 2**-23)

        (columns, bins, limits), (counts, _) = draw_histogramdd(rng, NARROW)
        result = strew.histogramdd(list(map(library.put, columns)), bins, limits)
        assert_same(library.get(result[0]), counts.astype(np.int32))


@pytest.mark.parametrize("density", [False, True])
@pytest.mark.parametrize(
    "options",
    [
        {"bins": 5},
        {"bins": 5, "range": (1_700_000_001, 1_700_000_901)},
        {"bins": [1_700_000_000.5, 1_700_000_010.5, 1_700_000_500]},
        {"bins": [1_700_000_001, 1_700_000_010, 1_700_000_500]},
        {"bins": [1_700_000_001, 1_700_000_010, 2**32]},
    ],
    ids=str,
)
def test_timestamps(library, options, density):
    count = jax.jit(lambda x: strew.histogram(x, density=density, **options)[0])
    expected = np.histogram(SECONDS, density=density, **options)[0]
    np.testing.assert_allclose(library.get(count(library.put(SECONDS))), expected, 1e-6)


@pytest.mark.parametrize(
    "limits",
    [
        (np.float64(0), 0.1),
        (0.7, np.float64(1)),
        (np.float32(0), 0.7),
        (np.float64(0.1 - 1e-12), 0.1),
    ],
    ids=str,
)
@pytest.mark.parametrize("dtype", ["float16", "float32"])
def test_a_python_number_at_one_end_meets_samples_in_their_dtype(library, dtype, limits):
    ends = np.array([0, 0.1, 0.7, 1], dtype)
    rows = np.stack([ends, np.nextafter(ends, ends + 1), np.nextafter(ends, ends - 1)])
    rows = np.pad(rows, [(0, 0), (0, 1)], constant_values=np.nan)
    # NumPy keeps these samples, but can fail on one that lies beyond its edges.
    kept = [row[(row >= limits[0]) & (row <= limits[1])].astype(np.float64) for row in rows]
    edges = np.histogram_bin_edges(ends, 2, limits).astype(np.float64)
    expected = np.int32([np.histogram(row.clip(edges[0], edges[-1]), edges)[0] for row in kept])
    x = library.put(rows)
    assert_same(library.get(strew.histogram(x, 2, limits)[0]), expected.sum(0, np.int32))
    assert_same(library.get(strew.histogram(x, 2, limits, axis=1)[0]), expected)
    flowing = jax.jit(lambda x: strew.histogram(x.T, 2, limits, axis=0, flow=True)[0])(x)
    below, above = (rows < limits[0]).sum(1), (rows > limits[1]).sum(1)
    assert_same(library.get(flowing), np.int32(np.column_stack([below, expected, above])))


def test_timestamps_beside_floats(library):
    tenths = (SECONDS % 11 / 10).astype(np.float32)
    counts = strew.histogram2d(library.put(SECONDS), library.put(tenths), (5, 10))[0]
    assert_same(library.get(counts), np.histogram2d(SECONDS, tenths, (5, 10))[0].astype(np.int32))


@pytest.mark.parametrize("transform", [lambda f: f, jax.jit], ids=["eager", "jit"])
@pytest.mark.parametrize(
    "add",
    [
        lambda x, old: strew.bincount(x, out=old),
        lambda x, old: strew.histogram(x, 1, (0, 1), out=old)[0],
        lambda x, old: strew.histogram(x, [0, 1], out=old)[0],
        lambda x, old: strew.histogram(x, 1, (0, 1), weights=1, out=old)[0],
        lambda x, old: strew.bincount(x, jax.numpy.concatenate([old, old * 0 + 2]), length=1),
    ],
    ids=["bincount", "even", "edges", "weighted stream", "weights"],
)
def test_a_count_that_int32_cannot_hold_is_an_error(library, add, transform):
    add, x = transform(add), library.put(np.int32([0, 0]))
    assert library.get(add(x, library.put(np.int32([MOST - 2])))).tolist() == [MOST]
    with pytest.raises(ERRORS, match=r"2147483648.*jax_enable_x64"):
        add(x, library.put(np.int32([MOST - 1]))).block_until_ready()
        strew.check()


@pytest.mark.parametrize(
    "call",
    [
        lambda x: strew.bincount(x, length=2),
        lambda x: strew.histogram(x, 2, (0, 1))[0],
        lambda x: strew.scatter_max(x, x, dim_size=2, return_arg=True)[1],
    ],
    ids=["bincount", "histogram", "positions"],
)
def test_results_are_checked_where_the_input_is_long_enough_to_overflow_them(library, call):
    """Such an input would take 8 GB, so the program is only lowered."""
    for size, is_checked in ((MOST, False), (MOST + 2, True)):
        text = jax.jit(call).lower(jax.ShapeDtypeStruct((size,), np.int32)).as_text()
        assert ('"narrow"' in text) == is_checked


def test_weights_that_int32_cannot_hold_are_refused(library):
    for weights in ([2**31], np.int64([2**32 + 1]), 2**31):
        with pytest.raises(ValueError, match=r"weights .* jax_enable_x64"):
            strew.bincount(library.put(np.int32([0])), weights)


@pytest.mark.parametrize("library", ["cpu"], indirect=True)
@pytest.mark.parametrize("sharded", [False, True])
def test_over_ranks(library, sharded):
    mesh, P = jax.sharding.Mesh(jax.devices("cpu")[:2], "ranks"), jax.sharding.PartitionSpec

    @jax.jit
    @jax.shard_map(mesh=mesh, in_specs=P("ranks"), out_specs=P("ranks") if sharded else P())
    def count(x, weights):
        return [
            strew.distributed.histogram(x, 5, weights=each, group="ranks", sharded=sharded)[0]
            for each in (None, weights)
        ]

    x, weights = SECONDS[:-1], np.full(1000, 2**23, np.int32)
    expected = np.histogram(x, 5)[0].tolist() + [0] * sharded
    assert [c.tolist() for c in count(x, weights)] == [expected, [n * 2**23 for n in expected]]
    with pytest.raises(ERRORS, match="jax_enable_x64"):
        jax.block_until_ready(count(x, weights * 2))
