"""How an op's options cross from Python to the native module."""

from collections import namedtuple

import numpy as np
import pytest

import strew
from strew import _abi as abi
from strew import _specs as specs
from strew._dtypes import FORMATS, widens
from strew._numpy import NUMPY
from strew._options import DEFAULTS

SRC, INDEX = np.array([1.0, 10.0, 100.0]), np.array([1, 0, 1])
GATHER = specs.Gather(0, abi.INDEX_TENSOR, abi.BOUNDS_ERROR, False, (3,))
SCATTER = specs.plain_scatter(GATHER, (2,), SRC.dtype)
PASSED_FIELDS = [name for name in specs.Scatter._fields if name not in abi.RESULT_FIELDS]


def scatter_with(fields, out):
    spec = namedtuple("Spec", fields)(**fields)
    return NUMPY.launch("scatter", spec, (out, None), (SRC, INDEX))[0].tolist()


def assert_refused(fields, message):
    out = np.full(2, 7.0)
    with pytest.raises(ValueError, match=message):
        scatter_with(fields, out)
    assert out.tolist() == [7, 7]


def test_fields_are_read_by_name():
    fields = SCATTER._replace(reduce=abi.MAX)._asdict()
    assert scatter_with(dict(reversed(fields.items())), np.empty(2)) == [10, 100]


@pytest.mark.parametrize("name", PASSED_FIELDS)
def test_a_missing_field_is_an_error(name):
    fields = SCATTER._asdict()
    del fields[name]
    assert_refused(fields, f"scatter: the field '{name}' is missing")


def test_an_unknown_field_is_an_error():
    assert_refused(SCATTER._asdict() | {"stable": 0}, "scatter: the field 'stable' is unknown")
    with pytest.raises(TypeError, match="no field 'stable'"):
        specs.replaced(SCATTER, stable=True)


@pytest.mark.parametrize(
    "value, message",
    [(2.5, "must be an integer"), (2**32, "does not fit"), ((0,) * 99, "spec too long")],
)
def test_a_field_is_not_truncated(value, message):
    assert_refused(SCATTER._asdict() | {"reduce": value}, message)


def test_a_spec_must_name_its_fields_and_hold_numbers():
    with pytest.raises(TypeError, match="named tuple"):
        NUMPY.launch("scatter", tuple(SCATTER), (np.empty(2), None), (SRC, INDEX))
    with pytest.raises(TypeError, match="NoneType"):
        scatter_with(SCATTER._asdict() | {"sorted": None}, np.empty(2))


def test_each_axis_of_a_histogram_needs_its_range():
    spec = specs.Places(False, -1, 4, (2, 2), (0.0, 1.0), (64,) * 4)
    with pytest.raises(ValueError, match="places: the field 'ranges' is missing"):
        NUMPY.apply("places", spec, np.zeros((3, 2)))


@pytest.mark.parametrize("function", [strew.scatter, strew.scatter_mean, strew.scatter_var])
def test_an_unknown_option_is_an_error(library, function):
    with pytest.raises(TypeError, match="unexpected keyword argument 'stable'"):
        function(library.put(SRC), library.put(INDEX), 0, 2, stable=True)


def test_scatter_documents_every_option():
    for name in DEFAULTS:
        assert f" {name}: " in strew.scatter.__doc__


def test_which_dtypes_widen():
    def wider(name):
        return {other for other in FORMATS if widens(FORMATS[name], FORMATS[other])} - {name}

    assert wider("uint16") == {"uint32", "uint64", "int32", "int64"}
    assert wider("int16") == {"int32", "int64"}
    assert wider("bool") == {f"{sign}int{n}" for sign in ("", "u") for n in (8, 16, 32, 64)}
    assert wider("float8_e5m2") == {"float16", "bfloat16", "float32", "float64"}
    assert wider("bfloat16") == {"float32", "float64"}
    assert wider("complex64") == {"complex128"}
    assert wider("uint64") == wider("float64") == set()
