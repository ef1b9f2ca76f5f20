"""Ops on sharded arrays outside shard_map. NumPy's arrays give the expected results."""

import re
from math import prod

import numpy as np
import pytest

import strew

jax = pytest.importorskip("jax")
P = jax.sharding.PartitionSpec
RNG = np.random.default_rng(0)
SRC, INDEX = RNG.normal(size=(600, 6)), RNG.integers(4, size=600)


def put(array, *axes, name="x", **options):
    mesh = jax.sharding.Mesh(jax.devices("cpu")[:3], name, **options)
    return jax.device_put(array, jax.sharding.NamedSharding(mesh, P(*axes)))


def check(call, *arrays):
    """Compares the results, and returns the size of the largest array that a collective makes."""
    compiled = jax.jit(call).lower(*arrays).compile()
    results = jax.tree.leaves(compiled(*arrays)), jax.tree.leaves(call(*map(np.asarray, arrays)))
    for pair in zip(*results, strict=True):
        np.testing.assert_allclose(*pair, atol=1e-11)
    types = re.findall(r" = (.*) (?:all-\w+|all-to-all|collective-\w+)\(", compiled.as_text())
    shapes = re.findall(r"\[([\d,]+)\]", " ".join(types))
    return max((prod(map(int, shape.split(","))) for shape in shapes), default=0)


@pytest.mark.parametrize(
    "call",
    [
        lambda x, i: strew.scatter_max(x, i, 0, 4, return_arg=True),
        lambda x, i: strew.scatter_mul(x[:9], strew.Plan(i[:9], 4), out=x[:4] + 0),
        lambda x, i: strew.gather(x.T, i, 1),
        lambda x, i: strew.scatter_softmax(x, i, 0, 4),
        lambda x, i: strew.gather_scatter(x, i[::-1], i, 4, weights=i * 0.5),
        lambda x, i: strew.gather_scatter(x[..., None], i[::-1], i, 4, weights=x),
    ],
)
def test_split_columns_send_nothing(call):
    assert check(call, put(SRC, None, "x"), put(INDEX)) == 0


@pytest.mark.parametrize(
    "call",
    [
        lambda x, i: strew.scatter_add(x, i, 0, 4),
        lambda x, i: strew.scatter_mean(x.T, i - 1, 1, 4, bounds="drop", fill=7),
        lambda x, i: strew.gather(strew.scatter_min(x, i, 0, 4), i - 4, bounds="wrap"),
    ],
)
def test_split_updates_are_not_gathered(call):
    assert 0 < check(call, put(SRC, "x"), put(INDEX, "x")) < len(INDEX)


def test_split_updates_keep_an_exact_sum():
    src = np.zeros(600, np.float32)
    src[[0, 1, 599]] = 1e30, 1, -1e30
    total = strew.scatter_add(put(src, "x"), put(0 * INDEX, "x"), 0, 1, exact=True)
    assert total.tolist() == [1]


def test_a_bad_index_on_one_device_hangs_none():
    bad = put(np.where(np.arange(600) == 599, 9, INDEX), "x")
    with pytest.raises(IndexError, match="is 9"):
        strew.scatter_add(put(SRC, "x"), bad, 0, 4)
    with pytest.raises(IndexError, match="is 9"):
        strew.gather(put(SRC[:4]), bad)


def test_what_cannot_be_split_is_still_right():
    check(lambda x, i: strew.scatter(x, i, 0, 4, "assign"), put(SRC, "x"), put(INDEX, "x"))
    check(lambda x, i: strew.scatter_add(x[1:], i[1:], 0, 4), put(SRC, "x"), put(INDEX, "x"))


def test_explicit_axes_and_a_second_mesh():
    def call(x, i, other):
        return strew.scatter_add(x, i, 0, 4), other + 1

    explicit = {"axis_types": (jax.sharding.AxisType.Explicit,)}
    arrays = put(SRC, "x", **explicit), put(INDEX, "x", **explicit), put(SRC, "x", **explicit)
    assert check(call, *arrays) < len(INDEX)
    # Before JAX 0.7.2, the ops do not run under an explicit mesh at all.
    if jax.__version_info__ >= (0, 7, 2):
        with jax.set_mesh(arrays[0].sharding.mesh):
            assert check(call, *arrays) < len(INDEX)
    check(call, put(SRC, "x"), put(INDEX, "x"), put(SRC, "y", name="y"))


@pytest.mark.skipif(jax.__version_info__ < (0, 7, 2), reason="explicit axes need JAX 0.7.2")
@pytest.mark.parametrize("axes", [("x",), (None, "x")])
@pytest.mark.parametrize(
    "call",
    [
        lambda x, i: strew.scatter_mean(x, i, 0, 4),
        lambda x, i: strew.scatter_max(x, i, 0, 4),
        lambda x, i: strew.scatter_mul(1 + x / 100, i, 0, 4),
        lambda x, i: strew.gather(x, i),
        lambda x, i: strew.scatter_softmax(x, i, 0, 4),
        lambda x, i: strew.gather_scatter(x, i, i, 4, weights=x.sum(1)),
    ],
)
def test_a_gradient_has_the_explicit_sharding_of_its_input(call, axes):
    explicit = {"axis_types": (jax.sharding.AxisType.Explicit,)}
    arrays = put(SRC, *axes, **explicit), put(INDEX, *axes[:1], **explicit)
    gradient = jax.grad(lambda x, i: (call(x, i) ** 2).sum())
    check(gradient, *arrays)
    with jax.set_mesh(arrays[0].sharding.mesh):
        assert gradient(*arrays).sharding.is_equivalent_to(arrays[0].sharding, 2)


@pytest.mark.skipif(jax.__version_info__ < (0, 7, 2), reason="explicit axes need JAX 0.7.2")
def test_the_gradient_of_split_updates_is_not_gathered():
    explicit = {"axis_types": (jax.sharding.AxisType.Explicit,)}
    gradient = jax.grad(lambda x, i: (strew.scatter_add(x, i, 0, 4) ** 2).sum())
    assert check(gradient, put(SRC, "x", **explicit), put(INDEX, "x", **explicit)) < len(INDEX)


def test_an_export_of_sharded_arrays():
    arrays = put(SRC, "x"), put(INDEX, "x")
    add = jax.jit(lambda x, i: strew.scatter_add(x, i, 0, 4))
    function = jax.export.export(add, platforms=["cpu"])(*arrays)
    np.testing.assert_allclose(function.call(*arrays), strew.scatter_add(SRC, INDEX, 0, 4))
