import math

import numpy as np
import pytest
import reference
from hypothesis import assume, given
from hypothesis import strategies as st
from libraries import dtype_of
from reference import FLOATS, INTEGERS, REDUCTIONS, assert_same, problems, small_values

import strew


def placed(library, problem):
    assume(library.has(problem.src.dtype))
    return library.put(problem.src), library.put(problem.index), problem.dim


@pytest.mark.parametrize("reduce", REDUCTIONS)
@given(problems(FLOATS + INTEGERS), st.sampled_from([None, 3]), st.booleans())
def test_a_new_output_agrees_with_a_loop(library, reduce, problem, fill, exact):
    options = {"fill": fill, "bounds": problem.bounds, "exact": exact}
    result = strew.scatter(*placed(library, problem), problem.slots, reduce, **options)
    empty = int(reduce == "mul") if fill is None else fill
    assert_same(library.get(result), reference.scatter(problem, reduce, fill=empty))


@pytest.mark.parametrize("reduce", REDUCTIONS)
@given(problems(FLOATS + INTEGERS), st.booleans())
def test_out_is_accumulated_into(library, reduce, problem, include_self):
    old = np.asfortranarray(small_values(problem.rng, problem.out_shape, problem.src.dtype))
    arguments, out = placed(library, problem), library.put(old)
    options = {"include_self": include_self, "bounds": problem.bounds}
    result = strew.scatter(*arguments, reduce=reduce, out=out, **options)
    assert (result is out) == library.is_mutable
    assert_same(library.get(result), reference.scatter(problem, reduce, old, include_self))


@given(problems(FLOATS + INTEGERS, line=True), st.sampled_from(REDUCTIONS))
def test_a_plan_stands_for_its_index(library, problem, reduce):
    src, index, dim = placed(library, problem)
    plan = strew.Plan(index, problem.slots, bounds=problem.bounds)
    if library.is_mutable:
        index[...] = 0
    result = strew.scatter(src, plan, dim, reduce=reduce, fill=0)
    assert_same(library.get(result), reference.scatter(problem, reduce))


def test_offsets_make_a_plan(library):
    src = library.put(np.array([1, 2, 4, 8, 16]))
    plan = strew.Plan.from_offsets(library.put(np.array([1, 3, 3, 4])), 5)
    assert (plan.updates, plan.dim_size) == (5, 3)
    assert_same(library.get(strew.scatter_add(src, plan)), [6, 0, 8])


@pytest.mark.parametrize("pick", [np.argmin, np.argmax])
@given(problems(FLOATS + INTEGERS))
def test_the_first_of_equals_wins(library, pick, problem):
    find = strew.scatter_min if pick is np.argmin else strew.scatter_max
    _, found = find(
        *placed(library, problem), problem.slots, return_arg=True, bounds=problem.bounds
    )
    expected = np.full(problem.out_shape, -1)
    for key, places in problem.groups().items():
        expected[key] = places[pick([float(problem.src[place]) for place in places])][problem.dim]
    assert_same(library.get(found), expected)


@given(problems(FLOATS + INTEGERS))
def test_gather_reads_each_slot(library, problem):
    _, index, dim = placed(library, problem)
    table = small_values(problem.rng, problem.out_shape, problem.src.dtype)
    expected = np.zeros_like(problem.src)
    for key, places in problem.groups().items():
        for place in places:
            expected[place] = table[key]
    result = strew.gather(library.put(table), index, dim, bounds=problem.bounds)
    assert_same(library.get(result), expected)


@pytest.mark.parametrize("reduce", ["sum", "mean", "min", "max"])
@given(problems(FLOATS, least=1, line=True), st.booleans(), st.booleans())
def test_gather_scatter_reduces_the_messages(library, reduce, problem, weighted, planned):
    _, index, dim = placed(library, problem)
    rng, updates = problem.rng, len(problem.index)
    sources = rng.integers(0, updates, updates)
    weights = rng.choice([-1, 1, 2], updates).astype(np.float32)
    messages = problem.src.take(sources, dim).astype(np.float64)
    if weighted:
        messages = np.moveaxis(np.moveaxis(messages, dim, -1) * weights, -1, dim)
    expected = reference.scatter(problem._replace(src=messages), reduce).astype(problem.src.dtype)
    rows = strew.Plan(library.put(sources), updates) if planned else library.put(sources)
    options = {"weights": library.put(weights) if weighted else None, "bounds": problem.bounds}
    result = strew.gather_scatter(
        library.put(problem.src), rows, index, problem.slots, reduce, dim=dim, **options
    )
    assert_same(library.get(result), expected)


@given(problems())
def test_statistics_agree_with_numpy(library, problem):
    problem = problem._replace(src=problem.rng.normal(size=problem.src.shape))
    shares, sums = np.zeros(problem.src.shape), np.full(problem.out_shape, 7.0)
    variances = sums.copy()
    for key, places in problem.groups().items():
        values = np.array([problem.src[place] for place in places])
        sums[key], variances[key] = np.log(np.exp(values).sum()), values.var()
        for place, value in zip(places, values, strict=True):
            shares[place] = np.exp(value - sums[key])
    arguments = *placed(library, problem), problem.slots
    for result, expected in (
        (strew.scatter_softmax(*arguments, bounds=problem.bounds), shares),
        (strew.scatter_logsumexp(*arguments, bounds=problem.bounds, fill=7), sums),
        (strew.scatter_var(*arguments, bounds=problem.bounds, fill=7), variances),
    ):
        np.testing.assert_allclose(library.get(result), expected, atol=1e-12)


@given(st.integers(0, 2**32), st.integers(1, 3))
def test_coordinates_agree_with_add_at(library, seed, named):
    rng, shape = np.random.default_rng(seed), (3, 4, 2)
    index = rng.integers(0, shape[:named], (2, 5, named))
    src = rng.integers(-9, 9, (2, 5, *shape[named:]))
    expected = np.zeros(shape, np.int64)
    np.add.at(expected, tuple(np.moveaxis(index, -1, 0)), src)
    assert_same(
        library.get(strew.scatter_nd(library.put(src), library.put(index), shape)), expected
    )


@pytest.mark.parametrize("strategy", [None, "direct", "privatized", "grouped", "partitioned"])
@pytest.mark.parametrize("width", [1, 24])
def test_a_large_scatter_agrees_with_add_at(library, strategy, width):
    rng = np.random.default_rng(1)
    index = rng.zipf(1.3, 150_000) % 5_000
    src = rng.integers(-3, 4, (len(index), width)).astype(np.float32)
    expected = np.zeros((5_000, width), np.float32)
    np.add.at(expected, index, src)
    result = strew.scatter_add(library.put(src), library.put(index), 0, 5_000, strategy=strategy)
    assert_same(library.get(result), expected)


@given(st.lists(st.floats(-1e300, 1e300), min_size=1, max_size=30))
def test_an_exact_sum_is_that_of_fsum(library, terms):
    index = library.put(np.zeros(len(terms), np.int32))
    result = strew.scatter_add(library.put(np.array(terms)), index, exact=True)
    assert_same(library.get(result), [math.fsum(terms)])


@pytest.mark.parametrize(
    ("dtype", "terms", "options", "expected"),
    [
        ("float16", [1] * 10_000, {}, 10_000),
        ("bfloat16", [1] * 10_000, {}, 9_984),
        ("float8_e4m3fn", [1] * 100, {}, 96),
        ("float8_e4m3fn", [64] * 100, {"saturate": True}, 448),
        ("bfloat16", [3] * 1_000, {"reduce": "mean"}, 3),
        ("float32", [2**24, 1, 2**-60], {"exact": True}, 2**24 + 2),
        ("float32", [np.nan, 1], {"reduce": "max"}, np.nan),
        ("float32", [np.nan, 1], {"reduce": "amax", "nan": "skip"}, 1),
        ("float32", [-3, -5], {"reduce": "max"}, -3),
        ("complex64", [1j, 2], {}, 2 + 1j),
        ("bool", [False, True], {"reduce": "max"}, True),
        ("uint32", [2**31, 2**30], {}, 2**31 + 2**30),
    ],
)
def test_one_slot(library, dtype, terms, options, expected):
    if not library.has(dtype_of(dtype)):
        pytest.skip(f"this library has no {dtype}")
    src, index = np.array(terms, dtype_of(dtype)), np.zeros(len(terms), np.int64)
    result = strew.scatter(library.put(src), library.put(index), **options)
    assert_same(library.get(result), np.array([expected], src.dtype))


def test_the_result_may_be_wider(library):
    src, index = library.put(np.full(3_001, 1, np.float16)), library.put(np.zeros(3_001, np.int32))
    result = strew.scatter_add(src, index, dtype=library.dtype("float32"))
    assert_same(library.get(result), np.array([3_001], np.float32))


@pytest.mark.parametrize(("fill", "expected"), [("identity", -(2**63)), (2**62 + 1, 2**62 + 1)])
def test_a_fill_keeps_every_bit(library, fill, expected):
    result = strew.scatter_max(library.put(np.array([5])), library.put(np.array([1])), fill=fill)
    assert_same(library.get(result), [expected, 5])
