"""The mean, variance and softmax of strew.compat.jax, against plain loops over the segments."""

import numpy as np
import pytest

import strew

jax = pytest.importorskip("jax")
jnp = jax.numpy
SEGMENTS = 5


def by_loop(name, data, ids):
    result = jnp.zeros(data.shape if name == "softmax" else (SEGMENTS, *data.shape[1:]))
    for segment in set(ids.tolist()) & set(range(SEGMENTS)):
        rows = np.flatnonzero(ids == segment)
        if name == "softmax":
            result = result.at[rows].set(jax.nn.softmax(data[rows], 0))
        else:
            reduce = jnp.mean if name == "mean" else jnp.var
            result = result.at[segment].set(reduce(data[rows], 0))
    return result


@pytest.mark.parametrize("name", ["mean", "variance", "softmax"])
@pytest.mark.parametrize("mode", [None, "clip"])
def test_values_and_gradients(name, mode):
    """Segment 2 is empty, and two ids are outside the segments."""
    ids = np.array([4, 0, -1, 1, 1, 4, 7, 1, 3])
    data = np.random.default_rng(0).normal(size=(9, 2)) + 1e3
    op = getattr(strew.compat.jax, f"segment_{name}")

    def with_gradient(function):
        result, pull = jax.vjp(function, data)
        return result, *pull(jnp.cos(jnp.arange(result.size)).reshape(result.shape))

    kept = ids.clip(0, SEGMENTS - 1) if mode else ids
    ours = jax.jit(lambda: with_gradient(lambda x: op(x, ids, SEGMENTS, mode=mode)))()
    theirs = jax.jit(lambda: with_gradient(lambda x: by_loop(name, x, kept)))()
    for pair in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(*pair, atol=1e-11)


def test_integers_give_floats_and_ids_may_have_several_axes():
    ops, data, ids = strew.compat.jax, np.array([1, 2], np.int32), np.array([[0, 0], [1, 2]])
    mean = ops.segment_mean(data, ids)
    assert (mean.tolist(), mean.dtype) == ([1.5, 1, 2], np.float32)
    assert ops.segment_variance(data, ids).tolist() == [0.25, 0, 0]
    assert ops.segment_softmax(0 * data, ids).tolist() == [[0.5, 0.5], [1, 1]]
