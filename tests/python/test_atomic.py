import operator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from libraries import dtype_of
from reference import FLOATS, assert_same
from test_process import run_python

from strew import atomic, check

INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
ON_INTEGERS = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": operator.floordiv,
    "mod": operator.mod,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "lshift": operator.lshift,
    "rshift": operator.rshift,
    "min": min,
    "max": max,
}
ON_FLOATS = {k: ON_INTEGERS[k] for k in ("add", "sub", "mul", "min", "max")} | {
    "div": operator.truediv
}


@pytest.fixture(scope="module")
def mutable(library):
    if not library.is_mutable:
        pytest.skip("this library's arrays are never written")
    return library


def check_one_update(library, name, dtype, held, value, expected):
    """As one element, and as a batch of one. Its neighbours must not change."""
    old = np.ones((2, 3), dtype)
    old[1, 1] = held
    new = old.copy()
    new[1, 1] = expected
    batch = tuple(library.put(np.array([x])) for x in (1, -2))
    for indices, operand in (((1, -2), value), (batch, library.put(np.array([value], dtype)))):
        array = library.put(old)
        before = getattr(atomic, f"fetch_{name}")(array, indices, operand)
        before = np.asarray(before) if isinstance(before, np.generic) else library.get(before)
        assert_same(before.reshape(()), old[1, 1])
        assert_same(library.get(array), new)


@pytest.mark.parametrize("name", ON_INTEGERS)
@given(st.data(), st.sampled_from(INTEGERS))
def test_integers_follow_python_and_wrap(mutable, name, data, dtype):
    limits = np.iinfo(dtype)
    numbers = st.integers(limits.min, limits.max) | st.integers(max(limits.min, -9), 9)
    held = data.draw(numbers)
    value = data.draw(st.integers(0, limits.bits - 1) if "shift" in name else numbers)
    assume(value != 0 or name not in ("div", "mod"))
    wrapped = (ON_INTEGERS[name](held, value) - limits.min) % 2**limits.bits + limits.min
    check_one_update(mutable, name, np.dtype(dtype), held, value, wrapped)


@pytest.mark.parametrize("name", ON_FLOATS)
@given(st.sampled_from(FLOATS), st.integers(-8, 8), st.sampled_from([-3, 0.5, 1, 7]))
def test_floats_are_rounded_once(mutable, name, dtype, held, value):
    assume(mutable.has(dtype_of(dtype)))
    check_one_update(mutable, name, dtype_of(dtype), held, value, ON_FLOATS[name](held, value))


def test_the_lowest_integer_over_minus_one_wraps(mutable):
    check_one_update(mutable, "div", np.dtype("int64"), -(2**63), -1, -(2**63))
    check_one_update(mutable, "mod", np.dtype("int64"), -(2**63), -1, 0)


def test_bool_and_nan(mutable):
    check_one_update(mutable, "xor", np.dtype(bool), True, True, False)
    check_one_update(mutable, "max", np.dtype("float32"), 1, np.nan, np.nan)


def test_compare_exchange_lets_one_claim_win(mutable):
    owners = mutable.put(np.full(2, -1))
    claims = np.arange(5_000)
    before = atomic.compare_exchange(owners, (mutable.put(claims * 0),), -1, mutable.put(claims))
    (winner,) = np.flatnonzero(mutable.get(before) == -1)
    assert mutable.get(owners).tolist() == [winner, -1]
    assert atomic.compare_exchange(owners, [1], 5, 6) == -1
    assert atomic.compare_exchange(owners, 1, -1, 6) == -1 and owners[1] == 6


def test_a_batch_hands_out_slots(mutable):
    rows, columns = np.random.default_rng(0).integers(0, 3, (2, 200, 1_000))
    taken = mutable.put(np.zeros((3, 6), np.int32))[:, ::2].T
    tickets = mutable.get(atomic.fetch_add(taken, (mutable.put(rows), mutable.put(columns)), 1))
    for (row, column), count in np.ndenumerate(mutable.get(taken)):
        assert np.sort(tickets[(rows == row) & (columns == column)]).tolist() == list(range(count))


def test_an_array_with_no_axes(mutable):
    counter = mutable.put(np.array(5))
    assert atomic.fetch_add(counter, (), 2) == 5 and counter == 7


@pytest.mark.parametrize(
    ("name", "dtype", "indices", "value", "error", "message"),
    [
        ("add", "int8", 3, 1, IndexError, r"indices\[0\] is 3"),
        ("add", "int8", (0, 0), 1, IndexError, "indices has 2 entries"),
        ("add", "int8", np.array([0, -4]), 1, IndexError, "is -4"),
        ("add", "int8", 0.5, 1, TypeError, "indices has dtype"),
        ("add", "int8", 0, 300, ValueError, "value is 300"),
        ("min", "float16", 0, 70_000, ValueError, "value is 70000"),
        ("add", "uint8", 0, -1, ValueError, "value is -1"),
        ("add", "int8", 0, 0.5, TypeError, "value is 0.5"),
        ("add", "int8", np.array([0, 1]), np.array([1, 2, 3]), ValueError, "shapes"),
        ("add", "bool", 0, 1, TypeError, "bool, which has no atomic fetch_add"),
        ("or", "float32", 0, 1, TypeError, "float32, which has no atomic fetch_or"),
        ("div", "int8", 0, 0, ZeroDivisionError, "division by zero"),
        ("div", "float32", 0, 0, ZeroDivisionError, "division by zero"),
        ("mod", "int8", np.array([0, 1]), np.array([2, 0]), ValueError, "1 is a division by zero"),
        ("lshift", "int8", 0, 8, ValueError, "is 8, but a shift must be from 0 to 7"),
        ("rshift", "int64", 0, -1, ValueError, "is -1, but a shift"),
    ],
)
def test_bad_arguments(mutable, name, dtype, indices, value, error, message):
    array = mutable.put(np.ones(3, dtype))
    arguments = [mutable.put(x) if isinstance(x, np.ndarray) else x for x in (indices, value)]
    with pytest.raises(error, match=message):
        getattr(atomic, f"fetch_{name}")(array, *arguments)
        check()
    assert mutable.is_gpu or mutable.get(array).tolist() == [1, 1, 1]


@pytest.mark.parametrize(
    ("dtype", "given", "fit", "misfit"),
    [
        ("int8", "int64", -128, 300),
        ("int8", "uint8", 0, 128),
        ("uint64", "int8", 0, -1),
        ("int64", "uint64", 0, 2**63),
        ("bool", "int32", 0, 2),
        ("float16", "int32", -65_504, 70_000),
        ("float32", "float64", -np.inf, -1e39),
        ("float8_e4m3fn", "float32", -448, np.inf),
    ],
)
def test_an_array_of_values_must_fit(mutable, dtype, given, fit, misfit):
    if not mutable.has(dtype_of(dtype)):
        pytest.skip(f"this library has no {dtype}")
    ones = np.ones(2, dtype_of(dtype))
    array, both = mutable.put(ones), (mutable.put(np.arange(2)),)
    bad, good = (mutable.put(np.array([fit, x], given)) for x in (misfit, fit))
    for call in (
        lambda: atomic.fetch_min(array, both, bad),
        lambda: atomic.compare_exchange(array, both, 1, bad),
        lambda: atomic.compare_exchange(array, both, bad, 0),
    ):
        with pytest.raises(ValueError, match=f"at position 1, which {dtype} cannot hold"):
            call()
    assert_same(mutable.get(array), ones)
    atomic.fetch_min(array, both, good)
    assert_same(mutable.get(array), np.array([fit, fit], ones.dtype))


def test_arrays_that_cannot_be_written_are_refused():
    with pytest.raises(ValueError, match="writeable"):
        atomic.fetch_add(np.frombuffer(bytes(8)), 0, 1)
    with pytest.raises(ValueError, match="gradient"):
        atomic.fetch_add(pytest.importorskip("torch").ones(1, requires_grad=True), 0, 1)
    with pytest.raises(TypeError, match="JAX array"):
        atomic.fetch_add(pytest.importorskip("jax").numpy.ones(1), 0, 1)


def test_threads_lose_no_update():
    total, everything = np.zeros(1), np.zeros(20_000, np.int32)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: atomic.fetch_add(total, everything, 0.5), range(40)))
    assert total[0] == 400_000


def test_four_processes_lose_none_of_a_million_updates():
    run_python("""
        import mmap, os, numpy as np, strew
        counter = np.frombuffer(mmap.mmap(-1, 8), np.int64)
        children = []
        for _ in range(4):
            children.append(os.fork())
            if children[-1] == 0:
                for _ in range(250_000):
                    strew.atomic.fetch_add(counter, 0, 1)
                os._exit(0)
        assert [os.waitpid(child, 0)[1] for child in children] == [0] * 4
        assert counter[0] == 1_000_000
    """)
