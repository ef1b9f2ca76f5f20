"""Gradients and gathers on a mesh. Their PyTorch twins are in distributed_training.py."""

import os
from functools import partial

import numpy as np
import pytest
from distributed_problems import problem, solve

import strew
from strew import distributed

jax = pytest.importorskip("jax")
jnp, P = jax.numpy, jax.sharding.PartitionSpec
ROWS = P("ranks")


def on_mesh(function, count=3, in_specs=ROWS, out_specs=ROWS, **options):
    mesh = jax.sharding.Mesh(jax.devices("cpu")[:count], "ranks")
    return jax.shard_map(function, mesh=mesh, in_specs=in_specs, out_specs=out_specs, **options)


def padded(rows, count):
    return np.concatenate([rows, np.zeros((-len(rows) % count, *rows.shape[1:]), rows.dtype)])


@pytest.mark.parametrize("seed", range(int(os.environ.get("STREW_EXAMPLES", "24"))))
def test_results_and_gradients_agree_with_rational_arithmetic(seed):
    case, count = problem(seed), [3, 2, 3, 2, 1][seed % 5]
    call = partial(case.call, distributed, group="ranks")
    call = on_mesh(call, count, out_specs=ROWS if case.sharded else P())

    @jax.jit
    def step(src, weights, sources, targets, gradient):
        actual, pull = jax.vjp(lambda x, w: call(x, sources, targets, w), src, weights)
        return actual, *pull(gradient)

    gradient = padded(case.gradient, count) if case.sharded else case.gradient
    found = step(padded(case.src, count), case.weights, case.sources, case.targets, gradient)
    # XLA divides by a broadcast count through its reciprocal. The next test has those bits.
    are_exact = case.exact, case.exact and case.reduce != "mean", False
    for actual, sums, exact in zip(found, solve(case), are_exact, strict=True):
        if actual is not None:
            sums.check(np.asarray(actual)[: len(sums.values)], exact)


def test_the_gradient_of_an_exact_mean_has_the_bits_of_one_device():
    rng = np.random.default_rng(0)
    x, seeds = rng.normal(size=(2, 6, 5)).astype(np.float32)
    ends = rng.integers(6, size=(2, 60))
    options = {"dim_size": 6, "reduce": "mean", "exact": True}

    def gradient(mean):
        return jax.jit(lambda x, seeds, ends: jax.vjp(lambda x: mean(x, *ends), x)[1](seeds)[0])

    expected = gradient(partial(strew.gather_scatter, **options))(x, seeds, ends)
    for count in (2, 3):
        mean = partial(distributed.gather_scatter, **options, group="ranks", sharded=True)
        np.testing.assert_array_equal(gradient(on_mesh(mean, count))(x, seeds, ends), expected)


def test_an_exact_sum_by_tables_is_exact_in_every_derivative():
    add = partial(distributed.scatter, dim_size=1, group="ranks", exact=True)
    total = on_mesh(lambda src: add(src, jnp.zeros(len(src), int)), out_specs=P())
    terms = np.zeros(300, np.float32)
    terms[[0, 1, 299]] = 1e30, 1, -1e30

    @jax.jit
    def derivatives(terms):
        spread = jax.vjp(total, terms)[1]
        again = jax.vjp(lambda g: spread(g)[0], jnp.ones(1, "float32"))[1]
        return jax.jvp(total, (terms,), (terms,))[1], again(terms)[0]

    assert [x.tolist() for x in derivatives(terms)] == [[1], [1]]


@pytest.mark.parametrize("check_vma", [True, False])
def test_second_derivatives_and_vmap_agree_with_jax(check_vma):
    rng = np.random.default_rng(0)
    sources, targets = rng.integers(6, size=(2, 12))
    x, w = rng.normal(size=(2, 6, 2)), rng.normal(size=(2, 12))

    def whole(x, w):
        first = jax.ops.segment_sum(x[sources] * w[:, None], targets, 6)
        return jax.ops.segment_sum(jnp.sin(first[sources]), targets, 6)

    def own(x, w, sources, targets):
        options = {"dim_size": 6, "group": "ranks", "sharded": True}
        first = distributed.gather_scatter(x, sources, targets, weights=w, **options)
        rows = distributed.gather(first, sources, 0, 6, group="ranks")
        return distributed.scatter(jnp.sin(rows), targets, **options)

    def second(function):
        first = jax.grad(lambda x, w: (jax.vmap(function)(x, w) ** 2).sum(), (0, 1))
        return jax.jit(jax.grad(lambda *a: sum((g**2).sum() for g in first(*a)), (0, 1)))(x, w)

    split = on_mesh(own, 2, check_vma=check_vma)
    for pair in zip(second(lambda *a: split(*a, sources, targets)), second(whole), strict=True):
        np.testing.assert_allclose(*pair, rtol=1e-10, atol=1e-10)


def test_a_gather_along_another_axis_outside_jit():
    table, index = np.arange(8).reshape(2, 4), np.array([3, 0])
    columns = P(None, "ranks")
    take = partial(distributed.gather, dim=1, dim_size=4, group="ranks", bounds="drop")
    take = on_mesh(take, 2, (columns, ROWS), columns)
    assert take(jnp.asarray(table), jnp.asarray(index)).tolist() == [[3, 0], [7, 4]]


def test_a_bad_end_on_one_device_hangs_none():
    add = jax.jit(
        on_mesh(partial(distributed.gather_scatter, dim_size=6, group="ranks", sharded=True))
    )
    good, bad = np.zeros(6, int), np.array([0, 0, 0, 0, 9, 0])
    for ends in [(good, bad), (bad, good)] * 10:
        with pytest.raises(Exception, match="is 9, which is out of range for size 6"):
            add(np.ones(6), *ends).block_until_ready()
    assert add(np.ones(6), good, good).tolist() == [6, 0, 0, 0, 0, 0]


def test_refusals():
    with pytest.raises(TypeError, match="pass the index itself"):
        distributed.Plan(jnp.zeros(2, int), 2)
    take = on_mesh(partial(distributed.gather, dim_size=9, group="ranks"))
    with pytest.raises(ValueError, match="src has 2 rows, but must be this rank's shard"):
        jax.eval_shape(take, np.ones(6), np.zeros(3, int))
