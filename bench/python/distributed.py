"""Times strew.distributed beside `index_add_` plus `all_reduce`, on Gloo processes of this machine.

Bytes are those that the busiest rank gives the collectives to send, with an all-reduce counted as a
ring. The baseline always gives every rank the whole result.
"""

import argparse
import os
import statistics
import tempfile
import time
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import torch
import torch.distributed as dist
from job import Call, agrees
from torch import Tensor

from strew import distributed


class Workload(NamedTuple):
    slots: int
    updates: int  # This is for all the ranks together.
    width: int


WORKLOADS = {
    "tiny": Workload(100, 400, 8),
    "small graph": Workload(2_708, 10_556, 16),
    "small graph, wide": Workload(2_708, 10_556, 128),
    "large graph": Workload(50_000, 500_000, 32),
    "sparse updates": Workload(200_000, 8_192, 32),
}
BASELINE = "index_add_ + all_reduce"


class AllReduce(torch.autograd.Function):
    """It works in place, so it is cheaper than the one in torch.distributed.nn."""

    @staticmethod
    def forward(ctx: Any, table: Tensor) -> Tensor:
        ctx.mark_dirty(table)
        dist.all_reduce(table)
        return table

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        gradient = gradient.clone()
        dist.all_reduce(gradient)
        return gradient


def contenders(src: Tensor, index: Tensor, plan: distributed.Plan) -> dict[str, Call]:
    def baseline() -> Any:
        table = src.new_zeros((plan.dim_size, src.shape[1])).index_add_(0, index, src)
        if table.requires_grad:
            return AllReduce.apply(table)
        dist.all_reduce(table)
        return table

    return {
        BASELINE: baseline,
        "plan": lambda: distributed.scatter(src, plan),
        "plan, sharded": lambda: distributed.scatter(src, plan, sharded=True),
        "plan, exact": lambda: distributed.scatter(src, plan, exact=True),
        "plan, sharded, exact": lambda: distributed.scatter(src, plan, sharded=True, exact=True),
        "no plan": lambda: distributed.scatter(src, index, 0, plan.dim_size),
    }


def bytes_sent(call: Call) -> int:
    count, rank, sent = dist.get_world_size(), dist.get_rank(), [0.0]

    def counted(name: str, size: Callable[..., float]) -> Any:
        collective = getattr(dist, name)

        def run(*arguments: Any, **options: Any) -> Any:
            sent.append(size(*arguments))
            return collective(*arguments, **options)

        return mock.patch.object(dist, name, run)

    with (
        counted("all_reduce", lambda table: 2 * table.nbytes * (count - 1) / count),
        counted("all_gather", lambda _, own, group: own.nbytes * (count - 1)),
        counted(
            "all_to_all_single",
            lambda _, rows, received, splits, group: (len(rows) - splits[rank]) * rows.shape[1],
        ),
    ):
        call()
    return int(largest(sum(sent)))


def largest(number: float) -> float:
    value = torch.tensor(number, dtype=torch.float64)
    dist.all_reduce(value, dist.ReduceOp.MAX)
    return float(value)


def milliseconds(calls: dict[str, Call], runs: int) -> dict[str, float]:
    """The median time of each on the slowest rank. They take turns, so drift affects all."""

    def mean_time(call: Call, count: int) -> float:
        dist.barrier()
        start = time.perf_counter()
        for _ in range(count):
            call()
        return largest(1e3 * (time.perf_counter() - start) / count)

    counts = {name: 1 + int(10 / mean_time(call, 2)) for name, call in calls.items()}
    rounds = [{name: mean_time(calls[name], counts[name]) for name in calls} for _ in range(runs)]
    return {name: statistics.median(times[name] for times in rounds) for name in calls}


def measure(title: str, workload: Workload, has_backward: bool, runs: int) -> None:
    updates = workload.updates // dist.get_world_size()
    src = torch.randn(updates, workload.width, requires_grad=has_backward)
    index = torch.randint(workload.slots, (updates,))
    plan = distributed.Plan(index, workload.slots)
    calls = contenders(src, index, plan)
    expected = calls[BASELINE]()
    for name, call in calls.items():
        assert agrees(call(), expected[plan.shard] if "sharded" in name else expected, 1e-4), name

    def with_backward(call: Call) -> Call:
        gradient = torch.randn_like(call())
        return lambda: torch.autograd.grad(call(), src, gradient)

    if has_backward:
        calls = {name: with_backward(call) for name, call in calls.items()}
    sizes, times = {name: bytes_sent(calls[name]) for name in calls}, milliseconds(calls, runs)
    if dist.get_rank() == 0:
        print(f"{title}, {'forward and backward' if has_backward else 'forward'}: {workload}")
        for name, taken in times.items():
            ratio = taken / times[BASELINE]
            print(f"  {name:26}{taken:9.3f} ms{ratio:7.2f}x{sizes[name]:14,} bytes", flush=True)


def run_rank(rank: int, store: Path, arguments: argparse.Namespace) -> None:
    torch.set_num_threads(1)
    torch.manual_seed(rank)
    dist.init_process_group("gloo", store.as_uri(), timedelta(seconds=120), arguments.ranks, rank)
    for title in arguments.workloads:
        for has_backward in (False, True):
            measure(title, WORKLOADS[title], has_backward, arguments.runs)
    dist.barrier()
    dist.destroy_process_group()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ranks", type=int, default=2, help="each has one thread")
    parser.add_argument("--runs", type=int, default=15, help="the median is of this many")
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    arguments = parser.parse_args()
    if min(arguments.ranks, arguments.runs) < 1:
        parser.error("--ranks and --runs must be at least 1")
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    with tempfile.TemporaryDirectory() as folder:
        given = (Path(folder, "store"), arguments)
        torch.multiprocessing.start_processes(run_rank, given, arguments.ranks, start_method="fork")


if __name__ == "__main__":
    main()
