"""Numbers, and arrays with no axes, in place of arrays."""

from functools import partial

import numpy as np
import pytest
from reference import REDUCTIONS, assert_same

import strew

INDEX = np.array([1, 1, 0])
STATISTICS = [strew.scatter_softmax, strew.scatter_logsumexp, strew.scatter_var]


@pytest.mark.parametrize("dtype", ["float64", "float32", "int8"])
@pytest.mark.parametrize("shape", [(2,), (2, 3)])
def test_a_number_is_added_as_by_add_at(library, dtype, shape):
    expected = np.zeros(shape, dtype)
    np.add.at(expected, INDEX, 3)
    for src in (3, library.put(np.array(3, dtype))):
        out = library.put(np.zeros(shape, dtype))
        assert_same(library.get(strew.scatter_add(src, library.put(INDEX), out=out)), expected)


@pytest.mark.parametrize("reduce", REDUCTIONS)
def test_without_out_the_index_gives_the_library_and_the_shape(library, reduce):
    for index, dim in ((INDEX, 0), (np.stack([INDEX, INDEX[::-1]]), 1)):
        expected = strew.scatter(np.full(index.shape, 3), index, dim, reduce=reduce)
        assert_same(library.get(strew.scatter(3, library.put(index), dim, reduce=reduce)), expected)


def test_a_number_with_other_forms_of_index(library):
    index, float32 = library.put(INDEX), library.dtype("float32")
    result = strew.scatter_add(0.5, strew.Plan(index), dtype=float32)
    assert_same(library.get(result), np.float32([0.5, 1]))
    assert_same(library.get(strew.scatter_nd(1, index[:, None], (2, 2))), [[1, 1], [2, 2]])
    out = library.put(np.zeros((3, 2)))
    assert_same(library.get(strew.scatter_add(1, index, -1, out=out)), [[1.0, 2.0]] * 3)
    assert_same(strew.scatter_add(1, [1, 1], out=np.zeros(2)), [0.0, 2.0])


def test_arrays_with_no_axes(library):
    two, one, row = (library.put(np.array(x)) for x in (2.0, 1, [1.0, 2.0]))
    assert_same(library.get(strew.scatter_add(two, one)), [0.0, 2.0])
    assert_same(library.get(strew.scatter_add(row, one)), [0.0, 3.0])
    assert_same(library.get(strew.gather(row, one)), [2.0])
    assert_same(library.get(strew.gather(two, library.put(np.array(0)))), 2.0)
    assert_same(library.get(strew.gather_scatter(row, one, one, weights=two)), [0.0, 4.0])
    out = library.put(np.array(1.0))
    best, position = strew.scatter_max(two, 0, out=out, return_arg=True)
    assert (best is out) == library.is_mutable
    assert_same(library.get(best), 2.0)
    assert_same(library.get(position), 0)


@pytest.mark.parametrize("op", STATISTICS)
def test_statistics_of_one_value(library, op):
    expected = op(np.full(3, 2.0), INDEX)
    for src in (2, library.put(np.array(2.0))):
        np.testing.assert_allclose(library.get(op(src, library.put(INDEX))), expected, rtol=1e-6)


def test_numbers_in_gather_scatter(library):
    src, index, sources = (library.put(np.array(x)) for x in ([1.0, 10.0], INDEX, [0, 1, 1]))
    for weights in (2, 2.0, library.put(np.array([2, 2, 2]))):
        result = strew.gather_scatter(src, sources, index, weights=weights)
        assert_same(library.get(result), [20.0, 22.0])
    for rows in (sources, None):
        degrees = strew.gather_scatter(1, rows, index, weights=library.put(np.array([1.0, 2, 4])))
        assert library.get(degrees).tolist() == [4, 3]


@pytest.mark.parametrize(
    ("src", "error", "message"),
    [(0.5, TypeError, "src is 0.5, but .* int8"), (300, ValueError, "int8 cannot hold")],
)
def test_a_number_must_fit(library, src, error, message):
    with pytest.raises(error, match=message):
        strew.scatter_add(src, library.put(INDEX), out=library.put(np.zeros(2, np.int8)))


def test_numbers_integers_and_skipping_compile_whole(device):
    torch = pytest.importorskip("torch")

    def call(x, index):
        degrees = strew.scatter_add(1.0, index, 0, 2, dtype=x.dtype)
        spread = strew.scatter_var(x, index, 0, 2, nan="skip")
        places = strew.scatter_mean(index, index, 0, 2, dtype=x.dtype)
        return (
            degrees,
            spread,
            places,
            strew.gather_scatter(index, None, index, 2, weights=2, dtype=x.dtype),
        )

    x, index = torch.tensor([1, np.nan, 4], device=device), torch.tensor(INDEX, device=device)
    results = torch.compile(call, backend="aot_eager", fullgraph=True, dynamic=True)(x, index)
    assert [x.tolist() for x in results] == [[1, 2], [0, 0], [0, 1], [0, 4]]


def test_one_value_gets_the_gradient_of_all_its_updates(device):
    torch = pytest.importorskip("torch")
    src, weight = (torch.tensor(x, device=device, requires_grad=True) for x in (2.0, 5.0))
    strew.gather_scatter(src, None, INDEX.tolist(), weights=weight).sum().backward()
    assert (src.grad.item(), weight.grad.item()) == (15, 6)


@pytest.mark.parametrize("number", [np.float64(1), np.float32(1), np.int64(1)])
def test_a_numpy_scalar_beside_tensors_is_a_number(device, number):
    torch = pytest.importorskip("torch")

    def call(given, index):
        out = torch.zeros(2, dtype=torch.int8 if is_whole else torch.half, device=index.device)
        return (
            strew.scatter_add(given, index, 0, 2),
            strew.scatter_add(given, index, out=out),
            strew.scatter_add(np.float64(1), index, 0, 2),
        )

    index, is_whole = torch.tensor(INDEX, device=device), isinstance(number, np.integer)
    expected = call(number.item(), index)
    assert [x.tolist() for x in expected] == [[1, 2]] * 3
    for run in (call, torch.compile(call, backend="aot_eager", fullgraph=True)):
        torch.testing.assert_close(run(number, index), expected, rtol=0, atol=0)


def test_a_number_as_an_argument_of_jit():
    jax = pytest.importorskip("jax")

    @partial(jax.jit, static_argnums=1)
    def add(number, dtype):
        return strew.scatter_add(number, INDEX, out=jax.numpy.zeros(2, dtype))

    @jax.jit
    def weigh(number):
        return strew.gather_scatter(jax.numpy.ones(3, "float32"), None, INDEX, 2, weights=number)

    with jax.default_device(jax.devices("cpu")[0]):
        for number, dtype in ((1.0, "bfloat16"), (1, "float16"), (1, "int8"), (1, "uint64")):
            assert_same(np.asarray(add(number, dtype)), np.array([1, 2], dtype))
        assert weigh(2.0).tolist() == [2, 4]
        assert jax.grad(lambda x: add(x, "float32").sum())(1.0) == 3
        with pytest.raises(TypeError, match="the result has dtype int8"):
            add(0.5, "int8")
        for number, dtype in ((300, "int8"), (-1, "uint64")):
            with pytest.raises((jax.errors.JaxRuntimeError, ValueError), match=f"is {number},"):
                add(number, dtype).block_until_ready()
