"""One process of test_distributed.py. It takes its rank, their number, a device and a file."""

import sys
from datetime import timedelta
from unittest import mock

import numpy as np
import pytest
import torch
import torch.distributed as dist
from distributed_cases import UPDATES, assert_same_bits, histograms, integer_means, scatters
from distributed_training import check_training
from libraries import Torch
from torch.autograd import forward_ad

import strew

RANK, COUNT = int(sys.argv[1]), int(sys.argv[2])
ON = Torch(sys.argv[3])
# With three ranks, the second has nothing.
ENDS = {1: [0, UPDATES], 2: [0, 450, UPDATES], 3: [0, 100, 100, UPDATES]}[COUNT]


def part(array):
    return None if array is None else ON.put(array[ENDS[RANK] : ENDS[RANK + 1]])


def share_of(whole):
    size = -(-len(whole) // COUNT)
    return whole[RANK * size : (RANK + 1) * size]


def check_results():
    for src, index, options in scatters():
        whole = strew.scatter(
            src, index, **{k: v for k, v in options.items() if k != "chunk_bytes"}
        )
        for sharded in (False, True):
            result = strew.distributed.scatter(part(src), part(index), sharded=sharded, **options)
            assert_same_bits(ON.get(result), share_of(whole) if sharded else whole)
    for src, index, means in integer_means():
        result = strew.distributed.scatter(part(src), part(index), 0, 3, "mean")
        assert_same_bits(ON.get(result), means)
    degrees = strew.distributed.scatter(1, ON.put(np.array([1, 1])), 0, 2)
    assert degrees.tolist() == [0, 2 * COUNT]
    for samples, weights, options in histograms():
        whole, edges = strew.histogram(samples, weights=weights, **options)
        for sharded in (False, True):
            result = strew.distributed.histogram(
                part(samples), weights=part(weights), sharded=sharded, **options
            )
            assert_same_bits(ON.get(result[0]), share_of(whole) if sharded else whole)
            assert_same_bits(ON.get(result[1]), edges)
    rows = strew.distributed.scatter(ON.put(np.ones((2, 1))), [RANK], -1, 4)
    assert rows.tolist() == [[int(slot < COUNT) for slot in range(4)]] * 2


def check_traffic():
    """Whichever is smaller travels, and no more than a chunk of a table at once."""
    src = ON.put(np.ones((10_000, 8), np.float32))
    for slots, most in ((30, 30 * 8 * 200), (1_000_000, 10_000 * 36 + 100)):
        with mock.patch.object(dist, "all_to_all_single", wraps=dist.all_to_all_single) as calls:
            index = ON.put(np.arange(10_000) * 97 % slots)
            strew.distributed.scatter(
                src, index, 0, slots, exact=True, sharded=True, chunk_bytes=9_000
            )
        sizes = [call.args[1].nbytes for call in calls.call_args_list]
        assert 0 < sum(sizes) <= most
        assert slots > 30 or max(sizes) <= 9_000


def check_errors():
    is_last, src = RANK == COUNT - 1, ON.put(np.ones(2))
    with pytest.raises(IndexError, match=rf"on rank {COUNT - 1}: index\[1\] is 9"):
        strew.distributed.scatter(src, [0, 9 if is_last else 1], 0, 5)
    with pytest.raises(TypeError, match="index has dtype"):
        strew.distributed.scatter(src, [0, 0.5 if is_last else 1], 0, 5)
    with pytest.raises(ValueError, match="not finite"):
        strew.distributed.histogram(src * (np.nan if is_last else 1))
    if COUNT > 1:
        with pytest.raises(ValueError, match="requires_grad is False on rank 0, but True on"):
            strew.distributed.scatter(src.clone().requires_grad_(is_last), [0, 1], 0, 5)
        with forward_ad.dual_level(), pytest.raises(ValueError, match="has a tangent is False"):
            dual = forward_ad.make_dual(src, src) if is_last else src
            strew.distributed.scatter(dual, [0, 1], 0, 5)
        with pytest.raises(ValueError, match=r"shape is \(5,\) on rank 0, but \(6,\) on rank 1"):
            strew.distributed.scatter(src, [0, 1], 0, 5 + RANK)
        with pytest.raises(ValueError, match="bins is .* on rank 0"):
            strew.distributed.histogram(src, [0.0, 1.0 + RANK, 9.0])


def check_a_group_of_some():
    group = dist.new_group([1, 2])
    if RANK > 0:
        total = strew.distributed.scatter(ON.put(np.array([10**RANK])), [0], 0, 1, group=group)
        assert total.tolist() == [110]


torch.set_num_threads(1)
# NCCL needs a GPU for each rank.
dist.init_process_group(
    "nccl" if ON.is_gpu and COUNT == 1 else "gloo",
    f"file://{sys.argv[4]}",
    timedelta(seconds=120),
    COUNT,
    RANK,
)
check_errors()
check_results()
check_training(ON)
if COUNT > 1:
    check_traffic()
if COUNT == 3:
    check_a_group_of_some()
strew.check()
dist.barrier()
dist.destroy_process_group()
