"""Seeded comparisons with pandas' groupby, on floats with NaN and times with NaT."""

import numpy as np
import pytest
from reference import assert_same

import strew

# Older releases lack skipna in most of these reductions.
pd = pytest.importorskip("pandas", "3")

SLOTS = 12
SEEDS = range(8)


def problem(seed):
    """Returns small integers, a mask of the missing ones, and keys that miss some slots."""
    rng = np.random.default_rng(seed)
    shape = (rng.integers(1, 80), 2)
    is_missing = rng.random(shape) < rng.choice([0, 0.2, 0.8])
    return rng.integers(-3, 4, shape), is_missing, rng.integers(0, SLOTS - 2, shape[0])


def grouped(values, keys, method, **options):
    """pandas lists only the keys that are present, and this returns those too."""
    table = getattr(pd.DataFrame(values).groupby(keys), method)(**options)
    return table.to_numpy(), table.index.to_numpy()


@pytest.mark.parametrize("nan", ["skip", "propagate"])
@pytest.mark.parametrize("reduce", ["sum", "mean", "min", "max", "first", "last", "any", "all"])
@pytest.mark.parametrize("dtype", ["float64", "m8[s]", "M8[s]"])
def test_reductions(dtype, reduce, nan):
    if dtype == "M8[s]" and reduce in ("sum", "any", "all"):
        with pytest.raises(TypeError, match="no meaning for datetime64"):
            strew.scatter(np.zeros(1, dtype), [0], reduce=reduce, nan=nan)
        return
    for seed in SEEDS:
        numbers, is_missing, keys = problem(seed)
        # Every count up to 22 divides this, so no mean depends on how it is rounded.
        values = (numbers * 232_792_560).astype(dtype)
        values[is_missing] = np.nan if dtype == "float64" else "NaT"
        wanted, present = grouped(values, keys, reduce, skipna=nan == "skip")
        has_same_fill = dtype != "float64" or reduce in ("sum", "any", "all")
        fill = None if has_same_fill else np.nan
        result = strew.scatter(values, keys, 0, SLOTS, reduce, nan=nan, fill=fill)
        assert_same(result[present], wanted)


@pytest.mark.parametrize("reduce", ["sum", "mean", "min", "max", "first", "last", "count"])
@pytest.mark.parametrize("dtype", ["float64", "m8[s]"])
def test_sparse_keys(dtype, reduce):
    for seed in SEEDS:
        numbers, is_missing, slots = problem(seed)
        keys = np.random.default_rng(seed).integers(-(2**63), 2**63, SLOTS)[slots]
        values = (numbers * 232_792_560).astype(dtype)
        values[is_missing] = np.nan if dtype == "float64" else "NaT"
        wanted, present = grouped(values, keys, reduce)
        fill = np.nan if dtype == "float64" and reduce not in ("sum", "count") else None
        found, result = strew.scatter_unique(values, keys, reduce, nan="skip", fill=fill)
        assert_same(found, present)
        assert_same(result, wanted)


@pytest.mark.parametrize("dtype", ["float32", "M8[ns]"])
def test_count_is_size_and_with_skip_count(dtype):
    for seed in SEEDS:
        numbers, is_missing, keys = problem(seed)
        values = numbers.astype(dtype)
        values[is_missing] = np.nan if dtype == "float32" else "NaT"
        counts, present = grouped(values, keys, "count")
        assert_same(strew.scatter(values, keys, reduce="count", nan="skip")[present], counts)
        sizes = strew.scatter(values, keys, reduce="count")[present, 1]
        assert_same(sizes, grouped(values, keys, "size")[0])


@pytest.mark.parametrize("nan", ["skip", "propagate"])
@pytest.mark.parametrize("ddof", [0, 1])
def test_std(ddof, nan):
    for seed in SEEDS:
        numbers, is_missing, keys = problem(seed)
        values = np.where(is_missing, np.nan, numbers * 1000.0)
        wanted, present = grouped(values, keys, "std", ddof=ddof, skipna=nan == "skip")
        result = strew.scatter_std(values, keys, correction=ddof, nan=nan, fill=np.nan)
        np.testing.assert_allclose(result[present], wanted, rtol=1e-12)
        # pandas would round these dates to 256 ns, so the numbers are the reference.
        dates = np.datetime64("2020-01-01", "ns") + values.astype("m8[ns]")
        result = strew.scatter_std(dates, keys, correction=ddof, nan=nan, fill="NaT")
        assert_same(result[present], np.rint(wanted).astype("m8[ns]"))


def test_a_histogram_of_dates_is_cut():
    for seed in SEEDS:
        numbers, is_missing, _ = problem(seed)
        dates = pd.Series(pd.to_datetime(numbers[:, 0], unit="D")).mask(is_missing[:, 0])
        edges = pd.to_datetime([-50, -24, 1, 60], unit="h")
        wanted = pd.cut(dates, edges, right=False).value_counts(sort=False)
        assert_same(strew.histogram(dates, edges)[0], wanted.to_numpy())


def test_a_series_with_a_time_zone_is_refused():
    dates = pd.Series(pd.to_datetime([0], utc=True))
    with pytest.raises(TypeError, match="time zone"):
        strew.scatter_max(dates, [0])
