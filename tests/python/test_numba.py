import numpy as np
import pytest
from reference import assert_same
from test_atomic import ON_INTEGERS
from test_process import run_python

import strew

numba = pytest.importorskip("numba")


@pytest.mark.parametrize("dtype", ["int64", "uint8", "float32"])
def test_a_parallel_histogram_is_numpys(dtype):
    @numba.njit(parallel=True)
    def count(cells, counts):
        for i in numba.prange(len(cells)):
            strew.atomic.fetch_add(counts, (cells[i, 0], cells[i, 1]), 1)

    cells = np.random.default_rng(0).integers(0, (2, 3), (2_000_000, 2))
    counts = np.zeros((3, 2), dtype).T
    count(cells, counts)
    assert_same(counts, np.histogramdd(cells, (2, 3))[0].astype(np.int64).astype(dtype))


def test_a_parallel_loop_hands_out_slots():
    @numba.njit(parallel=True)
    def keep_even(values):
        size, kept = np.zeros(1, np.int64), np.empty_like(values)
        for i in numba.prange(len(values)):
            if values[i] % 2 == 0:
                kept[strew.atomic.fetch_add(size, 0, 1)] = values[i]
        return kept[: size[0]]

    assert_same(np.sort(keep_even(np.arange(500_000))), np.arange(0, 500_000, 2))


def test_a_read_stays_after_the_loop():
    @numba.njit(parallel=True)
    def count(updates):
        total = np.zeros(1, np.int64)
        for _ in numba.prange(updates):
            strew.atomic.fetch_add(total, 0, 1)
        return total[0]

    assert count(100_000) == 100_000


def test_a_loop_that_reads_the_array_is_not_fused():
    @numba.njit(parallel=True)
    def reversed_counts(size):
        counts, copy = np.zeros(size, np.int64), np.empty(size, np.int64)
        for i in numba.prange(size):
            strew.atomic.fetch_add(array=counts, indices=size - 1 - i, value=1)
        for i in numba.prange(size):
            copy[i] = counts[i]
        return copy

    assert_same(reversed_counts(10_000), np.ones(10_000, np.int64))


@pytest.mark.parametrize("name", ON_INTEGERS)
def test_each_operation(name):
    fetch, array = getattr(strew.atomic, f"fetch_{name}"), np.array([0, -77], np.int16)
    assert numba.njit(lambda array: fetch(array, -1, 3))(array) == -77
    assert array.tolist() == [0, ON_INTEGERS[name](-77, 3)]


def test_compare_exchange():
    swap = numba.njit(lambda array, old, new: strew.atomic.compare_exchange(array, 0, old, new))
    array = np.array([False])
    assert [swap(array, True, True), swap(array, False, True), array[0]] == [False, False, True]


def test_errors():
    divide = numba.njit(lambda array, index, value: strew.atomic.fetch_mod(array, index, value))
    with pytest.raises(IndexError):
        divide(np.ones(2, np.int64), 2, 1)
    with pytest.raises(ZeroDivisionError):
        divide(np.ones(2, np.int64), 0, 0)
    with pytest.raises(numba.TypingError, match="no atomic fetch_mod"):
        divide(np.ones(2), 0, 1)
    with pytest.raises(numba.TypingError, match="tuple of 2 integers"):
        divide(np.ones((2, 2), np.int64), 0, 1)


@pytest.mark.parametrize("position", [10, 990])
def test_a_bad_index_in_a_parallel_loop_raises_and_loses_no_other_update(position):
    @numba.njit(parallel=True)
    def claim(bins, counts, owners):
        if len(bins) == 0:
            return 0
        for i in numba.prange(len(bins)):
            strew.atomic.fetch_add(counts, bins[i], 1)
            strew.atomic.compare_exchange(owners, i, 0, desired=7)
        return 1

    bins, counts, owners = np.zeros(1_000, np.int64), np.zeros(1), np.zeros(1_000, np.int8)
    bins[position] = 1
    with pytest.raises(IndexError):
        claim(bins, counts, owners)
    assert counts[0] == 999 and (owners == 7).all()
    assert claim(bins * 0, counts, owners) == 1


@numba.njit
def tally(counts, place, step=1):
    return strew.atomic.fetch_add(counts, place, step)


@numba.njit
def tally_at_depth(counts, place, depth=2):
    if depth == 0:
        return tally(counts, place=place)
    return tally_at_depth(counts, place, depth - 1)


@numba.njit(inline="always")
def tally_inline(counts, place):
    strew.atomic.fetch_add(counts, place, 1)


@numba.extending.register_jitable
def tally_jitable(counts, place):
    strew.atomic.fetch_add(counts, place, 1)


def tally_overloaded(counts, place):
    raise NotImplementedError


@numba.extending.overload(tally_overloaded)
def choose_tally(counts, place):
    return lambda counts, place: strew.atomic.fetch_add(counts, place, 1)


@numba.njit
def apply(function, counts, place):
    function(counts, place, 1)


@numba.njit
def tally_by_argument(counts, place):
    apply(tally, counts, place)


@pytest.mark.parametrize(
    "helper",
    [tally, tally_at_depth, tally_inline, tally_jitable, tally_overloaded, tally_by_argument],
)
def test_a_bad_index_in_a_helper_raises_and_loses_no_other_update(helper):
    @numba.njit(parallel=True)
    def count(bins, counts):
        for i in numba.prange(len(bins)):
            helper(counts, bins[i])

    for position in (10, 990):
        bins, counts = np.zeros(1_000, np.int64), np.zeros(1, np.int64)
        bins[position] = 1
        with pytest.raises(IndexError):
            count(bins, counts)
        assert counts[0] == 999
    count(bins * 0, counts)
    assert counts[0] == 1_999


def test_a_method_and_a_function_argument_are_helpers():
    @numba.experimental.jitclass([("counts", numba.int64[::1])])
    class Counter:
        def __init__(self, counts):
            self.counts = counts

        def add(self, place):
            strew.atomic.fetch_add(self.counts, place, 1)

    @numba.njit(parallel=True)
    def count(bins, given, function):
        made = Counter(given.counts)
        for i in numba.prange(len(bins)):
            given.add(bins[i])
            made.add(bins[i])
            function(given.counts, bins[i], 1)

    bins, counter = np.arange(1_000) // 999, Counter(np.zeros(1, np.int64))
    with pytest.raises(IndexError):
        count(bins, counter, tally)
    assert counter.counts[0] == 3 * 999


def test_a_helper_keeps_its_signature_and_raises_when_it_is_called_alone():
    @numba.njit("void(float64[::1], int64, float32)")
    def add(totals, place, value):
        strew.atomic.fetch_add(totals, place, value)

    @numba.njit(parallel=True)
    def spread(totals):
        for i in numba.prange(len(totals)):
            add(totals, i, 0.1)

    totals = np.zeros(2)
    spread(totals)
    assert totals.tolist() == [float(np.float32(0.1))] * 2
    with pytest.raises(IndexError):
        add(totals, 2, 1)


def test_closures_nested_loops_and_reductions_still_compile():
    @numba.njit(parallel=True)
    def count(bins, counts):
        def add(places, k):
            return tally(counts, places.ravel()[k])

        tickets = 0
        for i in numba.prange(len(bins)):
            for j in numba.prange(bins.shape[1]):
                tickets += add(bins[i], j)
        return tickets

    assert count(np.zeros((50, 2), np.int64), np.zeros(1, np.int64)) == sum(range(100))
    with pytest.raises(IndexError):
        count(np.arange(100).reshape(50, 2) // 99, np.zeros(1, np.int64))


def test_no_read_moves_across_a_loop_whose_helper_writes():
    @numba.njit(parallel=True)
    def count(size):
        counts, copy = np.zeros(size, np.int64), np.empty(size, np.int64)
        before = counts[0]
        for i in numba.prange(size):
            tally(counts, size - 1 - i)
        after = counts[0]
        for i in numba.prange(size):
            copy[i] = counts[i]
        return before, after, copy.sum()

    assert count(10_000) == (0, 1, 10_000)
    assert "numba_parallel_for" in count.inspect_llvm(count.signatures[0])


@pytest.mark.parametrize(
    ("dtype", "misfit", "fit"),
    [
        ("int8", 300, -128),
        ("int64", np.uint64(2**63), np.uint64(0)),
        ("uint64", -1, 0),
        ("bool", 2, 0),
        ("float32", -1e39, -np.inf),
    ],
)
def test_a_value_that_does_not_fit_is_refused(dtype, misfit, fit):
    lower = numba.njit(lambda array, value: strew.atomic.fetch_min(array, 0, value))
    array = np.ones(1, dtype)
    with pytest.raises(ValueError, match="cannot hold"):
        lower(array, misfit)
    assert lower(array, fit) == 1 and array[0] == fit


def test_a_cached_function_runs_in_another_process(tmp_path):
    (tmp_path / "cached.py").write_text(
        "import numba, numpy, strew\n"
        "@numba.njit\n"
        "def add(total):\n"
        "    strew.atomic.fetch_add(total, 0, 1)\n"
        "@numba.njit(parallel=True, cache=True)\n"
        "def count(total):\n"
        "    for _ in numba.prange(9):\n"
        "        strew.atomic.fetch_add(total, 0, 1)\n"
        "        add(total)\n"
        "    return total[0]\n"
        "print(count(numpy.zeros(1, int)), len(count.stats.cache_hits))\n"
    )
    program = f"import sys; sys.path.insert(0, {str(tmp_path)!r}); import cached"
    assert [run_python(program).stdout.split() for _ in range(2)] == [["18", "0"], ["18", "1"]]


@pytest.mark.parametrize("source", ["tuple", "argument", "list", "helper", "compiled"])
def test_a_helper_that_only_types_reveal_is_refused_in_a_parallel_loop(source):
    signature = numba.void(numba.int64[::1], numba.int64)
    jit = numba.njit(signature) if source in ("list", "compiled") else numba.njit

    @jit
    def up(counts, place):
        strew.atomic.fetch_add(counts, place, 1)

    @jit
    def down(counts, place):
        strew.atomic.fetch_sub(counts, place, 1)

    given = both = (up, down)
    if source == "list":
        given = numba.typed.List.empty_list(signature.as_type())
        given.append(up)

    @numba.njit
    def first(counts, place):
        both[0](counts, place)

    def from_tuple(counts, _):
        for i in numba.prange(9):
            both[0](counts, i // 9)

    def from_helper(counts, _):
        for i in numba.prange(9):
            first(counts, i // 9)

    def from_argument(counts, functions):
        for i in numba.prange(9):
            functions[0](counts, i // 9)

    loop = {"tuple": from_tuple, "helper": from_helper}.get(source, from_argument)
    with pytest.raises(numba.TypingError, match="by its own name"):
        numba.njit(parallel=True)(loop)(np.zeros(1, np.int64), given)


def test_such_a_helper_may_be_called_outside_the_loop_and_one_without_atomics_in_it():
    helpers, plain = (tally,), (numba.njit(lambda x: 2 * x),)

    @numba.njit(parallel=True)
    def count(counts):
        for i in numba.prange(len(counts)):
            counts[i] = plain[0](i)
        helpers[0](counts, 0)
        return counts

    assert count(np.zeros(3, np.int64)).tolist() == [1, 2, 4]
