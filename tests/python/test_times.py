"""NumPy's datetime64 and timedelta64. test_pandas.py has the plain reductions."""

import datetime

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reference import assert_same, problems

import strew


def days(*values):
    return np.array(values, "M8[D]")


def as_deltas(floats):
    return np.floor(floats).astype("m8[s]")


@settings(max_examples=5 * settings().max_examples)
@given(
    problems(),
    st.sampled_from(["sum", "mean", "min", "max", "first", "last"]),
    st.sampled_from(["propagate", "skip"]),
    st.sampled_from(["fill", "out", "forgotten"]),
)
def test_nat_acts_as_nan_does(problem, reduce, nan, start):
    src, old = problem.src, problem.rng.integers(-2, 3, problem.out_shape).astype(float)
    for array in (src, old):
        array[problem.rng.random(array.shape) < 0.2] = np.nan

    def run(convert):
        options = {"bounds": problem.bounds, "nan": nan, "include_self": start == "out"}
        options |= {"fill": convert(np.float64(5))} if start == "fill" else {"out": convert(old)}
        arguments = convert(src), problem.index, problem.dim, problem.slots
        if reduce in ("min", "max"):
            return getattr(strew, f"scatter_{reduce}")(*arguments, return_arg=True, **options)
        return strew.scatter(*arguments, reduce, **options), 0

    (times, positions), (floats, wanted) = run(as_deltas), run(np.copy)
    assert_same(times, as_deltas(floats))
    assert np.array_equal(positions, wanted)


def test_the_ends_of_the_range_keep_every_bit():
    ends = np.array([2**63 - 1, -(2**63) + 1, 2**63 - 3, -(2**63)]).view("M8[ns]")
    index = [0, 1, 0, 2]
    assert_same(strew.scatter_max(ends, index), ends[[0, 1, 3]])
    assert_same(strew.scatter_mean(ends, index).view(int), [2**63 - 2, -(2**63) + 1, -(2**63)])


def test_empty_slots_fills_and_units():
    dates = days("2020-01-02")
    assert_same(strew.scatter_min(dates.astype(">M8[D]"), [1]), days("NaT", "2020-01-02"))
    assert_same(strew.scatter_add(np.timedelta64(2, "h"), [1, 1]), np.array([0, 4], "m8[h]"))
    for fill in ("1999-01-01", datetime.date(1999, 1, 1), np.datetime64("1999", "Y")):
        assert_same(strew.scatter_max(dates, [1], fill=fill), days("1999-01-01", "2020-01-02"))
    out = np.array(["2020-01-01T05"], "M8[h]")
    assert strew.scatter_max(dates, [0], out=out) is out
    assert_same(out, dates.astype("M8[h]"))
    assert_same(strew.gather(dates, [0, 5], bounds="drop"), days("2020-01-02", "NaT"))


@pytest.mark.parametrize(("nan", "latest"), [("skip", "2021"), ("propagate", "NaT")])
def test_coordinates(nan, latest):
    result = strew.scatter_nd(days("2021", "NaT", "2020"), [[0, 1]] * 3, reduce="max", nan=nan)
    assert_same(result, days("NaT", latest)[None])


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"reduce": "mul"}, TypeError, "no meaning"),
        ({"fill": 0}, TypeError, "fill is 0, but must hold datetime64"),
        ({"fill": "identity"}, TypeError, "fill is 'identity'"),
        ({"fill": "2020-01-01T05"}, ValueError, "fill has a time that .* cannot hold"),
        ({"dtype": "M8[ns]"}, ValueError, "src has a time that .* cannot hold"),
        ({"dtype": "M8[Y]"}, TypeError, "or a finer unit"),
        ({"out": np.zeros(1)}, TypeError, "out is float64"),
        ({"src": np.ma.array(days("2020"))}, TypeError, "no mask"),
    ],
)
def test_bad_arguments_are_refused(arguments, error, message):
    with pytest.raises(error, match=message):
        strew.scatter(**{"src": days("3000"), "index": [0], "reduce": "max", **arguments})


def test_an_error_leaves_out_unchanged():
    out = days("2000")
    with pytest.raises(IndexError):
        strew.scatter_max(days("NaT", "2020"), [0, 1], out=out)
    assert_same(out, days("2000"))


@pytest.mark.parametrize("seed", range(10))
def test_even_bins_are_exact(seed):
    """Python's integers are the reference, since the span may exceed int64."""
    rng = np.random.default_rng(seed)
    reach, size = [20, 2**63 - 1][seed % 2], int(rng.integers(1, 9))
    ticks = rng.integers(-reach, reach, 50)
    low, span = int(ticks.min()), int(ticks.max()) - int(ticks.min())
    places = [min((int(tick) - low) * size // span, size - 1) for tick in ticks]
    counts, edges = strew.histogram(ticks.view("M8[ns]"), size)
    assert_same(counts, np.bincount(places, minlength=size))
    wanted = [low - (-k * span // size) for k in range(size + 1)]
    assert_same(edges, np.array(wanted).view("M8[ns]"))


def test_histograms_drop_nat_and_take_the_other_options():
    dates = days("NaT", "2019-12-31", "2020-01-01", "2020-01-04", "2020-01-05", "2020-01-06")
    limits = ("2020-01-01", "2020-01-05")
    counts, edges = strew.histogram(dates, 2, limits, flow=True)
    assert_same(counts, [1, 1, 2, 1])
    assert_same(edges, days("2020-01-01", "2020-01-03", "2020-01-05"))
    assert_same(strew.histogram(dates, edges, weights=np.arange(6.0))[0], [2.0, 7.0])
    assert_same(strew.histogram(dates, edges, density=True)[0], [1 / 6, 1 / 3])
    assert_same(strew.histogram(dates.reshape(2, 3), edges, axis=1)[0], [[1, 0], [0, 2]])
    hours = np.array(["2019-12-31T01", "2020-01-04T01"], "M8[h]")
    assert_same(strew.histogram(dates, hours)[0], [2])
    assert_same(strew.histogram_bin_edges(dates, "sqrt", limits), edges)
    assert_same(strew.histogram(dates[2], 2)[0], [1, 0])


def test_times_are_a_coordinate_beside_numbers():
    start = np.datetime64("2020-01-01", "ns")
    dates, edges = start + np.array([0, 1, 2], "m8[ns]"), start + np.array([0, 1, 5], "m8[ns]")
    counts, x_edges, _ = strew.histogram2d(dates, [0.0, 0.0, 1.0], [edges, 2])
    assert_same(counts, [[1, 0], [1, 1]])
    assert_same(x_edges, edges)
    density = strew.histogramdd(dates[:, None], [edges], density=True)[0]
    assert_same(density, [1 / 3, 1 / 6])


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"a": days("NaT", "2020")}, ValueError, "a has NaT"),
        ({"bins": days("NaT", "2020")}, ValueError, "bins has NaT"),
        ({"bins": days("2021", "2020")}, ValueError, "edge"),
        ({"bins": [0, 1]}, TypeError, "must hold datetime64"),
        ({"range": ("2021", "2020")}, ValueError, "reversed"),
        ({"bins": 400}, ValueError, "only 366 units .* finer unit"),
    ],
)
def test_bad_bins_are_refused(arguments, error, message):
    with pytest.raises(error, match=message):
        strew.histogram(**{"a": days("2020", "2021"), **arguments})
