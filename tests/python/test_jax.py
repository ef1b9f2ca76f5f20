from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from libraries import Jax
from reference import assert_same
from test_process import run_python

import strew

jax = pytest.importorskip("jax")
jnp = jax.numpy
check_grads = pytest.importorskip("jax.test_util").check_grads
SLOTS = 4
INDEX = np.array([0, 1, 1, 2, 2, 1, 1])
X, Y = np.random.default_rng(0).normal(size=(2, 7, 2))

CALLS = {}
for _reduce in ("sum", "mul", "mean", "min", "assign"):
    CALLS[_reduce] = lambda x, y, i, r=_reduce: strew.scatter(x, i, 0, SLOTS, r)
for _reduce in ("sum", "mul", "mean", "max", "assign"):
    CALLS[f"{_reduce} into"] = lambda x, y, i, r=_reduce: strew.scatter(
        x, i - 1, reduce=r, out=y[:SLOTS], bounds="drop"
    )
for _reduce in ("sum", "mean", "max"):
    CALLS[f"messages {_reduce}"] = lambda x, y, i, r=_reduce: strew.gather_scatter(
        x, i[::-1], strew.Plan(i, SLOTS), reduce=r, weights=y[:, 0], out=y[:SLOTS]
    )
CALLS |= {
    "over": lambda x, y, i: strew.scatter_add(x, i, out=y[:SLOTS], include_self=False),
    "positions": lambda x, y, i: strew.scatter_max(x, i, 0, SLOTS, return_arg=True)[0],
    "coordinates": lambda x, y, i: strew.scatter_nd(x, jnp.stack([i, i % 2], 1), (SLOTS, 2)),
    "gather": lambda x, y, i: strew.gather(x, i - 1, bounds="wrap"),
    "softmax": lambda x, y, i: strew.scatter_softmax(x, i, 0, SLOTS),
    "log softmax": lambda x, y, i: strew.scatter_softmax(x, i, 0, SLOTS, log=True),
    "logsumexp": lambda x, y, i: strew.scatter_logsumexp(x, i, 0, SLOTS),
    "variance": lambda x, y, i: strew.scatter_var(x, i, 0, SLOTS),
    "histogram": lambda x, y, i: strew.histogram(i, 3, weights=x)[0],
}


@pytest.fixture(scope="module", params=["cpu", "gpu"])
def on(request):
    library = Jax(request.param)
    with jax.default_device(library.device):
        yield library


@pytest.mark.parametrize("name", CALLS)
def test_derivatives_agree_with_finite_differences(on, name):
    call = jax.jit(lambda x, y: CALLS[name](x, y, jnp.asarray(INDEX)))
    check_grads(call, (jnp.asarray(X), jnp.asarray(Y)), order=2)


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize("axes", [(1, 1, None), (None, 1, 1)])
def test_vmap_is_a_loop(on, name, axes):
    first = [jnp.asarray(x) for x in (X, Y, INDEX)]
    each = [first, [x if axis is None else x[::-1] for x, axis in zip(first, axes, strict=True)]]
    batch = [
        a if axis is None else jnp.stack([a, b], axis)
        for a, b, axis in zip(*each, axes, strict=True)
    ]
    result = jax.jit(jax.vmap(CALLS[name], axes))(*batch)
    np.testing.assert_allclose(result, [CALLS[name](*x) for x in each], atol=1e-12)


@pytest.mark.parametrize("name", ["sum", "prod", "min", "max"])
@given(st.integers(0, 2**32), st.sampled_from([None, "clip"]), st.booleans(), st.booleans())
def test_segment_ops_agree_with_jax_ops(on, name, seed, mode, is_sorted, is_whole):
    """The values have many ties."""
    rng = np.random.default_rng(seed)
    data = jnp.asarray(rng.integers(-2, 3, (9, 2)), jnp.int32 if is_whole else jnp.float32)
    ids = rng.integers(-1, 6, 9)
    ids = jnp.asarray(np.sort(ids) if is_sorted else ids)
    ours, theirs = (
        partial(getattr(module, f"segment_{name}"), segment_ids=ids, num_segments=5, mode=mode)
        for module in (strew.compat.jax, jax.ops)
    )
    assert_same(on.get(ours(data, indices_are_sorted=is_sorted)), theirs(data))
    # JAX has no gradient for a product, and clips the gradient of no extreme.
    if not is_whole and (name == "sum" or (name != "prod" and mode is None)):
        seeds = jnp.asarray(rng.normal(size=(5, 2)), jnp.float32)
        pulled = [jax.vjp(op, data)[1](seeds) for op in (ours, theirs)]
        np.testing.assert_allclose(*pulled, atol=1e-6)


@pytest.mark.parametrize("name", ["add", "min", "max"])
def test_values_and_gradients_agree_with_at(on, name):
    src, old = jnp.asarray(X.round()), jnp.asarray(Y[:SLOTS].round())
    ours = jax.vjp(lambda x, y: strew.scatter(x, INDEX, reduce=name, out=y), src, old)
    theirs = jax.vjp(lambda x, y: getattr(y.at[INDEX], name)(x), src, old)
    assert_same(on.get(ours[0]), theirs[0])
    for pulled in zip(ours[1](old + 5), theirs[1](old + 5), strict=True):
        np.testing.assert_allclose(*pulled)


def test_a_plan_passes_in_and_out_of_jit(on):
    plan = jax.jit(lambda index: strew.Plan(index, SLOTS))(INDEX)
    result = jax.jit(strew.scatter_add)(X, plan)
    np.testing.assert_allclose(result, jax.ops.segment_sum(X, INDEX, SLOTS))


def test_a_donated_output_is_updated_in_place_and_any_other_is_kept(on):
    def add(out):
        return strew.scatter_add(jnp.ones(7), INDEX, out=out)

    out = jnp.zeros(SLOTS)
    assert add(out).tolist() == jax.jit(add)(out).tolist() == [1, 4, 2, 0]
    assert out.tolist() == [0] * SLOTS
    out = out + 1
    address = out.unsafe_buffer_pointer()
    assert jax.jit(add, donate_argnums=0)(out).unsafe_buffer_pointer() == address


def test_a_size_from_the_data_is_refused_under_jit(on):
    with pytest.raises(ValueError, match="dim_size must be given"):
        jax.jit(strew.scatter_add)(X, INDEX)
    constant = jnp.asarray(INDEX)
    assert jax.jit(lambda x: strew.scatter_add(x, constant))(X).shape == (3, 2)


def test_a_bad_index_under_jit(on):
    add = jax.jit(lambda index: strew.scatter_add(jnp.ones(2), index, 0, 3))
    error = IndexError if on.is_gpu else (jax.errors.JaxRuntimeError, ValueError)
    with pytest.raises(error, match=r"index\[1\] is 7"):
        assert add(jnp.array([2, 7])).tolist() == [0, 0, 1]
        strew.check()


def test_zeros_of_either_sign_are_different_fills(on):
    for fill in (0.0, -0.0):
        result = strew.scatter_max(jnp.ones(1), [1], fill=fill)
        assert np.signbit(result[0]) == np.signbit(fill)


@pytest.mark.parametrize("name", ["sum", "max into", "messages mean", "softmax"])
def test_shard_map_with_a_sharded_and_a_replicated_input(name):
    mesh = jax.sharding.Mesh(jax.devices("cpu")[:2], "features")
    columns = jax.sharding.PartitionSpec(None, "features")

    def call(x, index):
        return CALLS[name](x, jnp.asarray(Y[:, :1]).repeat(x.shape[1], 1), index)

    sharded = jax.shard_map(
        call, mesh=mesh, in_specs=(columns, jax.sharding.PartitionSpec()), out_specs=columns
    )
    with jax.default_device(mesh.devices[0]):
        results = [
            jax.jit(jax.value_and_grad(lambda x, f=f: (f(x, jnp.asarray(INDEX)) ** 2).sum()))(X)
            for f in (sharded, call)
        ]
    for pair in zip(*results, strict=True):
        np.testing.assert_allclose(*pair, atol=1e-12)


def test_a_sharded_array_outside_shard_map():
    mesh = jax.sharding.Mesh(jax.devices("cpu")[:2], "rows")
    rows = jax.sharding.NamedSharding(mesh, jax.sharding.PartitionSpec("rows"))
    src, index = jax.device_put((X[:6], INDEX[:6]), rows)
    np.testing.assert_allclose(strew.scatter_add(src, index), strew.scatter_add(X[:6], INDEX[:6]))


def test_without_x64_and_with_the_deterministic_flag():
    run_python("""
        import os
        os.environ.update(JAX_ENABLE_X64="0", XLA_FLAGS="--xla_gpu_deterministic_ops=true")
        import jax, jax.numpy as jnp, numpy as np, pytest, strew
        def same(array, values, dtype="int32"):
            assert (array.tolist(), array.dtype) == (values, dtype), array
        x = jnp.array([0, 2, 2])
        same(strew.bincount(x), [1, 0, 2])
        same(strew.scatter_unique(x, -x)[0], [-2, 0])
        same(strew.scatter_unique(x, x, capacity=3)[2], 2)
        same(jax.jit(lambda x: strew.bincount(x, x, out=x))(x), [0, 2, 6])
        same(strew.histogram(x, 2, (0, 2), out=x[:2])[0], [1, 4])
        same(strew.histogram(x, 2)[1], [0, 1, 2], "float32")
        same(strew.histogram(x, 2, density=True)[0].round(1) * 10, [3, 7], "float32")
        same(strew.scatter_max(x, x, return_arg=True)[1], [0, -1, 1])
        same(jax.grad(lambda y: strew.scatter_mean(y, x).sum())(x * 1.0), [1, 0.5, 0.5], "float32")
        same(strew.scatter_add(jnp.array([2.0**24, 1, 2**-60]), x * 0), [2**24 + 2], "float32")
        same(strew.histogram(jnp.array([-(2**24) - 1, 5, 2**24 + 1]), 2)[0], [1, 2])
        mesh, P = jax.sharding.Mesh(jax.devices("cpu")[:2], "ranks"), jax.sharding.PartitionSpec
        @jax.shard_map(mesh=mesh, in_specs=P("ranks"), out_specs=P())
        def mean(src):
            return strew.distributed.scatter(src, src * 0, 0, 1, "mean", group="ranks")
        same(jax.jit(mean)(np.full(400, 2**30, "i")), [2**30])
        with pytest.raises(IndexError):
            strew.scatter_add(x, np.array([0, 0, 2**32 + 1]), dim_size=3).block_until_ready()
            strew.check()
    """)


def test_a_program_may_concatenate_and_end_in_an_op():
    # In a process of its own, since JAX 0.6 would abort.
    program = """
import jax, jax.numpy as jnp, strew
jax.config.update("jax_enable_x64", False)
def twice(x):
    return jnp.concatenate([x, x * 0 + 2])
for call in (
    lambda x: strew.scatter_add(twice(x), twice(x), 0, 3),
    lambda x: strew.scatter_add(twice(x), twice(x), 0, 1, bounds="clip"),
    lambda x: strew.bincount(twice(x), twice(x), length=3),
):
    print(*jax.jit(call)(jnp.arange(1)))
"""
    assert run_python(program).stdout.splitlines() == ["0 0 2", "2", "0 0 2"]
