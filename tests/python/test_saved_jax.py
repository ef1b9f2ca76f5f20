"""Functions that JAX exported hold foreign calls, whose attributes must keep their meaning."""

import numpy as np
import pytest

jax = pytest.importorskip("jax")
pytest.importorskip("strew.jax")

F64, I64, I32 = 0x240, 0x040, 0x020
SRC, INDEX = np.array([1.0, 10.0, 100.0]), np.array([2, 0, 2])
# A maximum along axis 0, whose empty slots hold -1.5.
MAXIMUM = [0, 0, 0, 0, 4, 0, 0, 1, 0, 0, 1, -1.5, 0, 0]


def call(name, dtypes, numbers, result, *operands, **attributes):
    """With no further attributes, this is how release 0.1.0 made a call."""
    shape = jax.ShapeDtypeStruct(result.shape, result.dtype)
    return jax.ffi.ffi_call("strew", shape, input_output_aliases={len(operands): 0})(
        *operands,
        result,
        name=name,
        dtypes=np.array(dtypes, np.int64),
        integers=np.array([0 if isinstance(x, float) else x for x in numbers], np.int64),
        reals=np.array(numbers, np.float64),
        **attributes,
    ).tolist()


def scatter(numbers, **attributes):
    return call("scatter", [F64, 0, F64, I64], numbers, np.zeros(3), SRC, INDEX, **attributes)


def test_reductions_of_the_first_release():
    assert scatter(MAXIMUM) == [10, -1.5, 100]
    assert call("gather", [F64, F64, I64], [0] * 4, np.zeros(3), SRC, INDEX) == [100, 1, 100]
    variance = [0, 0, 0, 0, 3, 0, 7.0, 0.0, 3]
    result = call("statistic", [F64, F64, I64], variance, np.zeros(3), SRC, INDEX)
    assert result == [0, 7, 49.5**2]


def test_histograms_of_the_first_release():
    counts, even = np.zeros(2, np.int64), [0.0, 100.0, 2, 0]
    assert call("bincount", [I64, I64], [1, 2], counts, INDEX) == [1, 0]
    assert call("histogram", [I64, F64], even, counts, SRC) == [2, 1]
    assert call("edges", [F64, 0], even, np.zeros(3)) == [0, 50, 100]
    points, axes = np.stack([SRC, INDEX], 1), [0, -1, 2, 2, 0.0, 100.0, 3, 0.0, 3.0]
    assert call("places", [I32, F64], axes, np.zeros(3, np.int32), points) == [2, 0, 5]


@pytest.mark.parametrize(
    "numbers, attributes, message",
    [
        (MAXIMUM[:-1], {}, "each number needs one field name"),
        ([*MAXIMUM, 0], {}, "each number needs one field name"),
        ([0], {"fields": "form "}, "the field 'dim' is missing"),
    ],
)
def test_a_call_with_the_wrong_fields_is_an_error(numbers, attributes, message):
    with pytest.raises((jax.errors.JaxRuntimeError, ValueError), match=message):
        scatter(numbers, **attributes)
