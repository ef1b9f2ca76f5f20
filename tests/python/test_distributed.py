import os
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from distributed_cases import assert_same_bits, histograms, integer_means, scatters
from libraries import Jax

import strew


@pytest.mark.parametrize("count", [1, 2, 3])
def test_processes_on_torch_distributed(device, count, tmp_path):
    program = [sys.executable, Path(__file__).with_name("distributed_rank.py")]
    loopback = os.environ | {"GLOO_SOCKET_IFNAME": "lo", "NCCL_SOCKET_IFNAME": "lo"}
    processes = [
        subprocess.Popen(
            [*program, str(rank), str(count), device, tmp_path / "store"], env=loopback
        )
        for rank in range(count)
    ]
    try:
        assert [process.wait(300) for process in processes] == [0] * count
    finally:
        for process in processes:
            process.kill()


@pytest.fixture(params=[("cpu", 1), ("cpu", 2), ("cpu", 3), ("gpu", 1)], ids=str)
def on_mesh(request):
    """Runs a function of arrays that are split by rows. Its results are replicated or sharded."""
    platform, count = request.param
    jax = Jax(platform).jax
    mesh = jax.sharding.Mesh(jax.devices(platform)[:count], "ranks")
    rows, whole = jax.sharding.PartitionSpec("ranks"), jax.sharding.PartitionSpec()

    def wrap(function, sharded=False):
        specs = jax.tree.map(lambda is_sharded: rows if is_sharded else whole, sharded)
        return jax.jit(jax.shard_map(function, mesh=mesh, in_specs=rows, out_specs=specs))

    return wrap


def test_scatters_on_a_jax_mesh(on_mesh):
    for number, (src, index, options) in enumerate(scatters()):
        whole = strew.scatter(
            src, index, **{k: v for k, v in options.items() if k != "chunk_bytes"}
        )
        sharded = number % 3 == 0
        call = partial(strew.distributed.scatter, group="ranks", sharded=sharded, **options)
        assert_same_bits(np.asarray(on_mesh(call, sharded)(src, index))[: len(whole)], whole)


def test_a_shard_of_padding_is_empty(on_mesh):
    src, index, options = next(scatters())
    index[200:400] = -1
    call = partial(strew.distributed.scatter, group="ranks", bounds="drop", **options)
    whole = strew.scatter(src[index >= 0], index[index >= 0], 0, options["dim_size"], exact=True)
    assert_same_bits(np.asarray(on_mesh(call)(src, index)), whole)


def test_histograms_on_a_jax_mesh(on_mesh):
    for samples, weights, options in histograms():

        def call(x, weights, options=options):
            return strew.distributed.histogram(x, weights=weights, group="ranks", **options)

        whole = strew.histogram(samples, weights=weights, **options)
        for actual, expected in zip(on_mesh(call)(samples, weights), whole, strict=True):
            assert_same_bits(np.asarray(actual), expected)


@pytest.mark.parametrize("slots", [2, 500])
def test_the_gradient_of_a_mean_on_a_jax_mesh(on_mesh, slots):
    mean = on_mesh(partial(strew.distributed.scatter, dim_size=slots, reduce="mean", group="ranks"))
    index = np.arange(60) % 3 % 2
    gradient = pytest.importorskip("jax").grad(lambda src: mean(src, index).sum())(np.ones(60))
    np.testing.assert_allclose(gradient, 1 / np.bincount(index)[index])


def test_integer_means_do_not_overflow_on_a_jax_mesh(on_mesh):
    mean = on_mesh(partial(strew.distributed.scatter, dim_size=3, reduce="mean", group="ranks"))
    for src, index, means in integer_means():
        assert_same_bits(np.asarray(mean(src, index)), means)


@pytest.mark.parametrize("slots", [3, 500])
@pytest.mark.parametrize(("reduce", "sign"), [("max", 1), ("min", -1)])
def test_ties_share_the_gradient_evenly_across_ranks(on_mesh, slots, reduce, sign):
    jax = pytest.importorskip("jax")
    best = on_mesh(partial(strew.distributed.scatter, dim_size=slots, reduce=reduce, group="ranks"))
    src, index, expected = np.zeros(120), np.zeros(120, int), np.zeros(120)
    # The last slot is on one rank only, where it ties with the identity of the others.
    for slot, places, value in (
        (0, [0, 1, 2, 119], 5),
        (1, [3, 60, 61], np.nan),
        (2, [4], -np.inf),
    ):
        src[places], index[places], expected[places] = sign * value, slot, 1 / len(places)
    np.testing.assert_allclose(jax.grad(lambda src: best(src, index).sum())(src), expected)


def test_a_bad_index_on_one_device_hangs_none(on_mesh):
    add = on_mesh(partial(strew.distributed.scatter, dim_size=5, group="ranks"))
    with pytest.raises(Exception, match="is 9, which is out of range for size 5"):
        add(np.ones(6), np.array([0, 0, 0, 0, 9, 0])).block_until_ready()
        strew.check()
    assert add(np.ones(6), np.zeros(6, int)).tolist() == [6, 0, 0, 0, 0]


def test_a_call_outside_any_engine_is_refused():
    with pytest.raises(TypeError, match="src is a ndarray"):
        strew.distributed.scatter(np.ones(1), [0], 0, 1)
    with pytest.raises(ValueError, match="init_process_group"):
        strew.distributed.scatter(pytest.importorskip("torch").ones(1), [0], 0, 1)
    with pytest.raises(ValueError, match="group is 'ranks'"):
        strew.distributed.scatter(
            pytest.importorskip("jax").numpy.ones(1), [0], 0, 1, group="ranks"
        )
