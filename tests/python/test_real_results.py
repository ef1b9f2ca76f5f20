"""Reductions of integers into floats."""

import math
from fractions import Fraction

import numpy as np
import pytest
import reference
from hypothesis import given
from hypothesis import strategies as st
from reference import INTEGERS, REDUCTIONS, assert_same, problems, small_values
from test_process import run_python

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


def rounded(number, dtype):
    """A fraction, to nearest even."""
    bits = {"float64": 53, "float32": 24, "float16": 11, "bfloat16": 8}[dtype]
    unit = Fraction(2) ** (math.frexp(number)[1] - bits)
    return float(round(number / unit) * unit)


@pytest.mark.parametrize("reduce", ["sum", "mean"])
@pytest.mark.parametrize(
    ("terms", "old", "dtype"),
    [
        (np.int64([2**53 + 1]), -(2.0**53), "float64"),
        (np.int64([2**53 + 1]), 2.0**-900, "float64"),
        (np.uint64([2**64 - 1] * 3), -(2.0**65), "float64"),
        (np.int64([2**60, 2**36, 1]), None, "float32"),
        (np.int64([3 * 2**60, 3 * 2**36, 1]), None, "float32"),
        (np.int32([2**24 + 1]), 2.0**-100, "float32"),
        (np.int64([-(2**60), -(2**52), -1, 0]), None, "bfloat16"),
        (np.int64([2**60, 3 * 2**52, -1, 0]), None, "bfloat16"),
        (np.int16([2049]), 2.0**-24, "float16"),
        (np.int16([2048, 3]), None, "float16"),
    ],
)
def test_exact_is_the_true_result_rounded_once(library, reduce, terms, old, dtype):
    total = sum(terms.tolist()) + Fraction(old or 0)
    total /= len(terms) + (old is not None) if reduce == "mean" else 1
    src, index = library.put(terms), library.put(np.zeros(len(terms), int))
    held = np.dtype(dtype)
    # The last message has no source.
    rows, slots = library.put(np.arange(len(terms) + 1)), library.put(np.zeros(len(terms) + 1, int))
    for op, arguments in (
        (strew.scatter, (src, index, 0, 2)),
        (strew.scatter, (src, strew.Plan(index, 2), 0, 2)),
        (strew.scatter_nd, (src, index[:, None], (2,))),
        (strew.gather_scatter, (src, rows, slots, 2)),
    ):
        if old is None:
            options = {"dtype": library.put(np.zeros(1, held)).dtype, "fill": 7}
        else:
            options = {"out": library.put(np.array([old, 7], held))}
        result = op(*arguments, reduce, exact=True, bounds="drop", **options)
        assert library.get(result).astype(float).tolist() == [rounded(total, dtype), 7]


def test_out_cancels_no_bit_of_a_term(library):
    src, index, out = (library.put(np.array(x)) for x in ([2**53 + 1], [0], [-(2.0**53)]))
    assert library.get(strew.scatter_add(src, index, out=out)) == 1


def test_exact_refuses_to_round_what_it_weighs(library):
    src, index = library.put(np.array([2**53 + 1])), library.put(np.array([0]))
    with pytest.raises(TypeError, match="convert src first"):
        strew.gather_scatter(src, None, index, weights=3, dtype=float, exact=True)


@pytest.mark.parametrize(
    ("dtype", "start"), [("int64", 1_700_000_000 * 10**9), ("int64", -(2**63)), ("uint64", 2**63)]
)
def test_statistics_of_large_integers(library, dtype, start):
    src = library.put(np.array([start, start + 10, 3, 3], dtype))
    index, share = library.put(np.array([0, 0, 2, 2])), 1 / (1 + math.exp(10))
    for op, expected in (
        (strew.scatter_var, [25, 0, 0]),
        (strew.scatter_softmax, [share, 1 - share, 0.5, 0.5]),
        (strew.scatter_logsumexp, [float(start + 10), 0, 3 + math.log(2)]),
    ):
        np.testing.assert_allclose(library.get(op(src, index, dtype=float)), expected, rtol=1e-14)


def test_the_variance_of_the_whole_range(library):
    src, index = library.put(np.array([-(2**63), 2**63 - 1])), library.put(np.array([0, 0]))
    assert library.get(strew.scatter_var(src, index, dtype=float)) == 2.0**126


def test_jax_without_x64_keeps_the_bits_of_int32():
    pytest.importorskip("jax")
    program = """
import jax
jax.config.update("jax_enable_x64", False)
import jax.numpy as jnp, strew
def results(times, terms, index):
    return (
        strew.scatter_var(times, index, 0, 1, dtype=float),
        strew.scatter_var(times.astype("uint32") * 2, index, 0, 1, dtype=float),
        strew.scatter_add(terms, index, 0, 1, dtype=float, exact=True),
        strew.scatter_mean(terms, index, 0, 1, dtype=float),
    )
arrays = [jnp.array(x) for x in ([1_700_000_000, 1_700_000_010], [2**24 + 1, -(2**24)], [0, 0])]
print(*[x.item() for run in (results, jax.jit(results)) for x in run(*arrays)])
"""
    assert run_python(program).stdout.split() == ["25.0", "100.0", "1.0", "0.5"] * 2


def test_an_exact_mean_of_integers_compiles_and_gives_out_its_gradient(device):
    torch = pytest.importorskip("torch")

    def mean(src, index, old):
        return strew.scatter_mean(src, index, out=old.clone(), exact=True)

    src, index = (torch.tensor(x, device=device) for x in ([1, 2, 3], [0, 0, 0]))
    old = torch.full((2,), 2, dtype=torch.float16, device=device, requires_grad=True)
    result = torch.compile(mean, backend="aot_eager", fullgraph=True, dynamic=True)(src, index, old)
    assert result.tolist() == [2, 2]
    assert torch.autograd.grad(result.sum(), old)[0].tolist() == [0.25, 1]


@pytest.mark.parametrize("reduce", ["sum", "mean"])
@given(problems(INTEGERS), st.sampled_from(["float64", "float16"]), st.booleans())
def test_exact_takes_every_layout(library, reduce, problem, dtype, include_self):
    old = small_values(problem.rng, problem.out_shape, np.dtype(dtype)) / 2
    arguments = library.put(problem.src), library.put(problem.index), problem.dim, problem.slots
    options = {"out": library.put(old), "include_self": include_self, "bounds": problem.bounds}
    result = strew.scatter(*arguments, reduce, exact=True, **options)
    as_floats = problem._replace(src=problem.src.astype(dtype))
    expected = reference.scatter(as_floats, reduce, old=old, include_self=include_self)
    assert_same(library.get(result), expected)


@given(problems(INTEGERS))
def test_statistics_take_every_layout(library, problem):
    rest = library.put(problem.index), problem.dim, problem.slots
    for op in (strew.scatter_var, strew.scatter_softmax, strew.scatter_logsumexp):
        result, expected = (
            library.get(op(library.put(src), *rest, dtype=float, bounds=problem.bounds))
            for src in (problem.src, problem.src.astype(float))
        )
        np.testing.assert_allclose(result, expected, rtol=1e-13, atol=1e-13)
