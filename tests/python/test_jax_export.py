"""An exported function with symbolic sizes gives the results of an eager call on NumPy's arrays."""

import numpy as np
import pytest

import strew

jax = pytest.importorskip("jax")
export = pytest.importorskip("jax.export")

# Each takes `table` of [n, 2], `src` of [e, 2] and `index` of [e].
CALLS = {
    "mean": lambda table, src, index: strew.scatter_mean(src, index, 0, table.shape[0]),
    "into": lambda table, src, index: strew.scatter_max(src, index, out=table + 0),
    "gather": lambda table, src, index: strew.gather(table, index),
    "messages": lambda table, src, index: strew.gather_scatter(
        table, index[::-1], index, table.shape[0], "mean", weights=src[:, 0]
    ),
    "bags": lambda table, src, index: strew.gather_reduce(table, index[:, None][:, [0, 0]]),
    "variance": lambda table, src, index: strew.scatter_var(src, index, 0, table.shape[0]),
    "softmax": lambda table, src, index: strew.scatter_softmax(src, index, 0, 9),
    "by key": lambda table, src, index: strew.scatter_unique(src, index, capacity=src.shape[0])[1],
    "bincount": lambda table, src, index: strew.bincount(index, length=table.shape[0]),
    "histogram": lambda table, src, index: strew.histogram(src, 3, (-1, 1))[0],
}


def arguments(slots, updates):
    rng = np.random.default_rng(slots)
    floats = rng.normal(size=(slots, 2)), rng.normal(size=(updates, 2))
    return *floats, rng.integers(slots, size=updates)


def exported(function, shapes=("n, 2", "e, 2", "e")):
    return export.export(jax.jit(function))(*export.symbolic_args_specs(arguments(2, 2), shapes))


@pytest.mark.parametrize("name", CALLS)
def test_symbolic_sizes(name):
    function = exported(CALLS[name])
    for given in (arguments(3, 7), arguments(9, 4)):
        np.testing.assert_allclose(function.call(*given), CALLS[name](*given), atol=1e-12)


def test_gradients_with_symbolic_sizes():
    def loss(*given):
        return sum((CALLS[name](*given) ** 2).sum() for name in ("into", "messages", "bags"))

    gradient, given = jax.grad(loss, (0, 1)), arguments(3, 7)
    for pair in zip(exported(gradient).call(*given), jax.jit(gradient)(*given), strict=True):
        np.testing.assert_allclose(*pair, atol=1e-12)


def test_a_plan_and_a_softmax_need_constant_sizes():
    def planned(table, src, index):
        return strew.scatter_add(src, strew.Plan(index, table.shape[0]))

    given = arguments(2, 2)
    np.testing.assert_allclose(exported(planned, None).call(*given), planned(*given))
    with pytest.raises(ValueError, match="the number of updates is the symbol e"):
        exported(planned)
    with pytest.raises(ValueError, match="the number of slots is the symbol n"):
        exported(lambda table, src, index: strew.scatter_softmax(src, index, 0, table.shape[0]))
