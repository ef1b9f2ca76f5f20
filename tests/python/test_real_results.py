"""Reductions of integers into floats."""

from fractions import Fraction

import numpy as np
import pytest
import reference
from hypothesis import given
from hypothesis import strategies as st
from reference import INTEGERS, REDUCTIONS, assert_same, problems, small_values

import strew


def test_the_mean_of_four_and_five(library):
    src, index = library.put(np.array([4, 5])), library.put(np.array([0, 0]))
    assert_same(library.get(strew.scatter_mean(src, index, dtype=float)), [4.5])
    assert_same(library.get(strew.scatter_var(src, index, dtype=float)), [0.25])
    assert_same(
        library.get(strew.scatter_nd(src, index[:, None], None, "mean", dtype=float)), [4.5]
    )
    for weights, expected in ((None, 4.5), (0.5, 2.25)):
        mean = strew.gather_scatter(src, None, index, 1, "mean", weights=weights, dtype=float)
        assert_same(library.get(mean), [expected])


@pytest.mark.parametrize("reduce", REDUCTIONS)
@given(problems(INTEGERS), st.sampled_from(["float64", "float32", "float16"]), st.integers(0, 2))
def test_the_result_is_that_of_the_same_numbers_as_floats(library, reduce, problem, dtype, form):
    if form == 0:
        known, options = {"fill": 0.5}, {"fill": 0.5, "dtype": library.dtype(dtype)}
    else:
        old = small_values(problem.rng, problem.out_shape, np.dtype(dtype)) / 2
        known = {"old": old, "include_self": form == 1}
        options = {"out": library.put(old), "include_self": form == 1}
    arguments = library.put(problem.src), library.put(problem.index), problem.dim, problem.slots
    result = strew.scatter(*arguments, reduce, bounds=problem.bounds, **options)
    assert (result is options.get("out")) == (form > 0 and library.is_mutable)
    as_floats = problem._replace(src=problem.src.astype(dtype))
    assert_same(library.get(result), reference.scatter(as_floats, reduce, **known))


@pytest.mark.parametrize(
    ("dtype", "terms"),
    [
        ("int64", [1_700_000_000_123_456_789 + 10**9 * k for k in range(6)]),
        ("int64", [2**62 + 1, -(2**62)]),
        ("int64", [-(2**63)] * 3),
        ("int64", [-1, 0, 0]),
        ("uint64", [2**64 - 1] * 3),
        ("int32", [2**31 - 1] * 3),
    ],
)
def test_large_integers_are_rounded_once(library, dtype, terms):
    src, index = library.put(np.array(terms, dtype)), library.put(np.zeros(len(terms), int))
    assert library.get(strew.scatter_add(src, index, dtype=float)) == float(sum(terms))
    mean = Fraction(sum(terms), len(terms))
    assert library.get(strew.scatter_mean(src, index, dtype=float)) == float(mean)


def test_a_narrow_result_does_not_round_the_terms(library):
    src, index = library.put(np.int32([100_001, -100_000])), library.put(np.array([0, 0]))
    result = strew.scatter_mean(src, index, dtype=library.dtype("float16"))
    assert_same(library.get(result), np.float16([0.5]))


def test_rounding_makes_no_tie_for_the_position(library):
    src, index = library.put(np.array([2**60, 2**60 + 1])), library.put(np.array([0, 0]))
    assert library.get(strew.scatter_max(src, index, dtype=float, return_arg=True)[1]) == 1


def test_a_true_bool_is_one_whatever_its_byte(library):
    flags, index = library.put(np.uint8([255, 254, 0, 1]).view(bool)), library.put(np.zeros(4, int))
    assert library.get(strew.scatter_mean(flags, index, dtype=float)) == 0.75
    assert (
        library.get(strew.gather_scatter(library.put(np.ones(4)), None, index, weights=flags)) == 3
    )
    if library.is_mutable:
        total = library.put(np.zeros(1, np.int32))
        strew.atomic.fetch_add(total, (index,), flags)
        assert library.get(total) == 3
