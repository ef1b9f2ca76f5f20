"""Reproducible sums in Triton: on a GPU if there is one, and otherwise in Triton's interpreter."""

import math
import re
import subprocess
import sys
from fractions import Fraction
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest

torch = pytest.importorskip("torch")
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
triton = pytest.importorskip("triton", reason="strew.triton needs Triton")
tl = import_module("triton.language")
st = import_module("strew.triton")

DTYPES = [torch.float64, torch.float32, torch.float16, torch.bfloat16]
DTYPES += [torch.float8_e4m3fn, torch.float8_e5m2, torch.float8_e4m3fnuz, torch.float8_e5m2fnuz]
SLOTS = 300


@triton.jit
def add_terms(sums, slots, terms, count, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    # A masked lane holds a term that would show.
    term = tl.load(terms + i, mask=i < count, other=float("nan"))
    st.atomic_add(sums, tl.load(slots + i, mask=i < count, other=0), term, mask=i < count)


@triton.jit
def add_broadcast(sums):
    i = tl.arange(0, 4)
    st.atomic_add(sums, 4 * i[:, None] + i[None, :], i[:, None], mask=i[None, :] < 3)
    st.atomic_add(sums, 3, 0.5)


def accumulate(slots, terms, bound, size=SLOTS):
    sums = st.ReproducibleSums(size, bound, DEVICE)
    slots = torch.as_tensor(slots, device=DEVICE)
    terms = torch.as_tensor(terms, dtype=torch.float32, device=DEVICE)
    add_terms[(triton.cdiv(len(terms), 512),)](sums.buffer, slots, terms, len(terms), 512)
    return sums


def random_updates(scale):
    """The first slots are hot, and carry. The last have a few terms, of which some are cut."""
    rng = np.random.default_rng(1)
    slots = rng.integers(0, SLOTS, 3000) >> rng.integers(0, 12, 3000)
    drop = rng.integers(0, 70, 3000) * rng.integers(0, 2, 3000)
    # Short significands make ties in the narrow formats.
    bits = rng.choice([4, 12, 24], 3000)
    terms = rng.integers(1 - 2**bits, 2**bits) * 2.0 ** (scale - bits - drop)
    return slots, terms.astype(np.float32)


def exact_units(slots, terms, unit):
    totals = [0] * SLOTS
    for slot, term in zip(slots, terms, strict=True):
        totals[slot] += math.trunc(Fraction(float(term)) / unit)
    return totals


def nearest(value, dtype):
    """Rounds a fraction to a dtype, and returns it as a Python float."""
    mantissa_bits, least_exponent = {
        torch.float64: (52, -1022),
        torch.float32: (23, -126),
        torch.float16: (10, -14),
        torch.bfloat16: (7, -126),
        torch.float8_e4m3fn: (3, -6),
        torch.float8_e5m2: (2, -14),
        torch.float8_e4m3fnuz: (3, -7),
        torch.float8_e5m2fnuz: (2, -15),
    }[dtype]
    exponent = value.numerator.bit_length() - value.denominator.bit_length()
    step = Fraction(2) ** (max(exponent, least_exponent) - mantissa_bits)
    magnitude = float(round(abs(value) / step) * step)
    if magnitude > torch.finfo(dtype).max:
        magnitude = math.nan if "fn" in str(dtype) else math.inf
    return -magnitude if value < 0 and (magnitude != 0 or "fnuz" not in str(dtype)) else magnitude


@pytest.mark.parametrize("scale", [-120, -8, 0, 14, 127])
def test_sums_match_big_integers_in_any_order(scale):
    slots, terms = random_updates(scale)
    bound = st.find_bound(torch.as_tensor(terms, device=DEVICE))
    unit = Fraction(2) ** (scale - 64)
    totals = exact_units(slots, terms, unit)
    order = np.random.default_rng(2).permutation(len(terms))
    for sums in accumulate(slots, terms, bound), accumulate(slots[order], terms[order], bound):
        # This is the layout of the C++ accumulator.
        assert [low + (high << 61) for low, high in sums.words.tolist()] == totals
    assert not sums.overflowed().any()
    for dtype in DTYPES:
        expected = [nearest(total * unit, dtype).hex() for total in totals]
        assert [x.hex() for x in sums.round(dtype).cpu().double().tolist()] == expected, dtype


def test_infinity_nan_and_a_term_over_the_bound_reach_their_elements():
    inf, nan = math.inf, math.nan
    terms = [[1, inf], [-inf, 1], [inf, -inf], [nan, 1], [1.75, -1.75], [1.5, 1.5], [-0.0, -0.0]]
    sums = accumulate(np.arange(14) // 2, np.ravel(terms), 1.5, size=7)
    assert str(sums.round().tolist()) == "[inf, -inf, nan, nan, nan, 3.0, 0.0]"
    assert sums.overflowed().nonzero().tolist() == [[4]]
    sums.clear()
    assert sums.round().tolist() == [0] * 7


def test_offsets_terms_and_masks_broadcast():
    sums = st.ReproducibleSums((4, 4), 3, DEVICE)
    add_broadcast[(2,)](sums.buffer)
    assert sums.round().tolist() == [[0, 0, 0, 1], [2, 2, 2, 0], [4, 4, 4, 0], [6, 6, 6, 0]]


def test_too_many_terms_are_reported():
    sums = st.ReproducibleSums(2, 1.0, DEVICE)
    sums.words[:, 1] = torch.tensor([-(2**56), -(2**56) - 1]) << 3
    assert str(sums.round().tolist()) == str([-(2.0**57), math.nan])
    assert sums.overflowed().tolist() == [False, True]


@pytest.mark.parametrize("bound", [math.inf, math.nan, -1.0])
def test_an_invalid_bound_is_refused_or_admits_no_term(bound):
    with pytest.raises(ValueError, match="must be a finite float32"):
        st.ReproducibleSums(1, bound)
    assert accumulate([0], [0.5], torch.tensor(bound, device=DEVICE), size=1).overflowed().all()


def test_find_bound_skips_what_is_not_finite():
    values = torch.tensor([math.nan, -5, math.inf, 1], dtype=torch.float16, device=DEVICE)
    assert st.find_bound(values).item() == np.nextafter(np.float32(8), np.float32(0))
    assert st.find_bound(values[:0]).item() == 0


@pytest.mark.parametrize("shape", [(), (0, 3), (2, 3)])
def test_the_result_has_the_shape(shape):
    assert st.ReproducibleSums(shape, 1.0, DEVICE).round().shape == shape


def test_bad_arguments_are_named():
    with pytest.raises(ValueError, match="negative size"):
        st.ReproducibleSums((2, -1), 1.0)
    with pytest.raises(ValueError, match="the bound has 2 elements"):
        st.ReproducibleSums(1, torch.ones(2))
    with pytest.raises(TypeError, match="cannot round to torch.int32"):
        st.ReproducibleSums(1, 1.0).round(torch.int32)


def test_the_manual(tmp_path):
    page = Path(__file__).parents[2] / "docs/kernels.md"
    (source,) = re.findall(r"```py\n(.*?)```", page.read_text(), re.S)
    (tmp_path / "page.py").write_text(source)
    subprocess.run([sys.executable, tmp_path / "page.py"], check=True)
