"""The checks of gradients, gathers and plans that each process of distributed_rank.py runs."""

import copy
import os
import pickle
from contextlib import ExitStack, contextmanager
from unittest import mock

import numpy as np
import pytest
import torch
import torch.distributed as dist
from distributed_cases import UPDATES, assert_same_bits, integer_means, scatters
from distributed_problems import problem, solve
from torch.autograd import forward_ad
from torch.utils._python_dispatch import TorchDispatchMode

import strew
from strew import distributed
from strew.distributed import Plan

PROBLEMS = int(os.environ.get("STREW_EXAMPLES", "36"))


def shard(size):
    share = -(-size // dist.get_world_size())
    return slice(dist.get_rank() * share, (dist.get_rank() + 1) * share)


def own_edges(case, seed):
    """The edges are dealt at random, or all to one rank, or each to the owner of one end."""
    count, rng = dist.get_world_size(), np.random.default_rng([seed, 1])
    ends, size = case.targets, len(case.gradient)
    if case.op == "gather":
        ends, size = case.sources, len(case.src)
    by_end = (ends // -(-size // count)).clip(0, count - 1)
    at_random = rng.integers(count, size=len(ends))
    ranks = [at_random, at_random, by_end, 0 * ends][rng.integers(4)]
    return np.flatnonzero(ranks == dist.get_rank())


def plans_of(case, sources, targets):
    if case.op == "scatter":
        return None, Plan(targets, len(case.gradient), bounds=case.bounds)
    if case.op == "gather":
        return Plan(sources, len(case.src), bounds=case.bounds), None
    sizes = {"dim_size": len(case.gradient), "src_size": len(case.src)}
    return Plan.for_edges(sources, targets, **sizes, bounds=case.bounds)


def check_a_problem(on, seed):
    case = problem(seed)
    edges, (result, of_src, of_weights) = own_edges(case, seed), solve(case)
    rows = edges if case.op == "scatter" else shard(len(case.src))
    slots = edges if case.op == "gather" else shard(len(case.gradient))
    gradient = case.gradient
    if not case.sharded:
        # Each element is in the loss of one rank, which is seldom its owner.
        ranks = np.random.default_rng(seed).integers(dist.get_world_size(), size=gradient.shape)
        slots, gradient = slice(None), np.where(ranks == dist.get_rank(), gradient, 0 * gradient)
    indices = on.put(case.sources[edges]), on.put(case.targets[edges])
    for ends in (indices, plans_of(case, *indices)):
        src = on.put(case.src[rows]).requires_grad_()
        weights = None if case.weights is None else on.put(case.weights[edges]).requires_grad_()
        actual = case.call(distributed, src, *ends, weights)
        given = on.put(gradient[slots].astype(case.src.dtype))
        actual.backward(given)
        result.check(on.get(actual.detach()), case.exact, slots)
        of_src.check(on.get(src.grad), case.exact, rows)
        if weights is not None:
            of_weights.check(on.get(weights.grad), False, edges)
        assert (on.get(given) == gradient[slots]).all()


def check_plans_of_every_dtype(on):
    own = shard(UPDATES)
    for src, index, options in scatters():
        options = {name: value for name, value in options.items() if name != "chunk_bytes"}
        whole = strew.scatter(src, index, **options)
        plan = Plan(on.put(index[own]), options["dim_size"], bounds=options.pop("bounds", "error"))
        for sharded in (False, True):
            result = distributed.scatter(on.put(src[own]), plan, sharded=sharded, **options)
            assert_same_bits(on.get(result), whole[plan.shard] if sharded else whole)
    for src, index, means in integer_means():
        result = distributed.scatter(on.put(src[own]), Plan(on.put(index[own]), 3), reduce="mean")
        assert_same_bits(on.get(result), means)


def check_a_replicated_result_sums_the_losses(on):
    count, index = dist.get_world_size(), on.put(np.array([0, 0]))
    for ends in (index, Plan(index, 1)):
        src = on.put(np.ones(2)).requires_grad_()
        # The result may be written in place, as an activation does.
        distributed.scatter(src, ends, 0, 1).mul_(dist.get_rank() + 1).sum().backward()
        assert src.grad.tolist() == [count * (count + 1) / 2] * 2
    weights = on.put(np.ones(2)).requires_grad_()
    counts, _ = distributed.histogram(on.put(np.array([0.5, 9.0])), 2, (0, 1), weights=weights)
    counts.sum().backward()
    assert weights.grad.tolist() == [count, 0]


def check_other_axes(on):
    table, index = np.arange(10.0).reshape(2, 5), np.array([4, dist.get_rank(), 4])
    src = on.put(table[:, shard(5)]).requires_grad_()
    rows = distributed.gather(src, on.put(index), -1, 5)
    assert rows.tolist() == table[:, index].tolist()
    rows.sum().backward()
    count = dist.get_world_size()
    reads = np.bincount([*range(count), *[4, 4] * count])
    assert src.grad.tolist() == [reads[shard(5)].tolist()] * 2


def check_higher_derivatives(on):
    """PyTorch's own ops on all the data are the reference."""
    rng = np.random.default_rng(0)
    sources, targets = on.put(rng.integers(7, size=(2, 30)))
    x, w = on.put(rng.normal(size=(7, 2))), on.put(rng.normal(size=30))
    nodes, edges = shard(7), shard(30)
    plans = Plan.for_edges(sources[edges], targets[edges], 7)

    def whole(x, w):
        def reduced(rows, reduce):
            index = targets[:, None].expand(-1, 2)
            return torch.zeros_like(x).scatter_reduce(0, index, rows, reduce, include_self=False)

        first = reduced(x[sources] * w[:, None], "amax")
        return reduced(reduced(first[sources].sin(), "mean")[sources] ** 2, "sum")

    def split(x, w):
        first = distributed.gather_scatter(x, *plans, reduce="max", weights=w, sharded=True)
        means = distributed.scatter(
            distributed.gather(first, plans[0]).sin(), plans[1], 0, 7, "mean"
        )
        return distributed.scatter(means[sources[edges]] ** 2, plans[1], exact=True)[nodes]

    def derivatives(function, *arrays):
        with forward_ad.dual_level():
            duals = [forward_ad.make_dual(array, array.cos()) for array in arrays]
            tangent = forward_ad.unpack_dual(function(*duals)).tangent
        leaves = [array.clone().requires_grad_() for array in arrays]
        first = torch.autograd.grad(function(*leaves).square().sum(), leaves, create_graph=True)
        return tangent, *torch.autograd.grad(sum(g.square().sum() for g in first), leaves)

    tangent, of_x, of_w = derivatives(whole, x, w)
    expected = tangent[nodes], of_x[nodes], of_w[edges]
    torch.testing.assert_close(derivatives(split, x[nodes], w[edges]), expected)


class NoReads(TorchDispatchMode):
    """Refuses the ops that would make the host wait for a GPU."""

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        assert not {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape} & {*func.tags}
        return func(*args, **(kwargs or {}))


@contextmanager
def no_waits():
    with ExitStack() as stack:
        for owner, name in ((dist, "all_gather_object"), (torch.Tensor, "tolist")):
            stack.enter_context(mock.patch.object(owner, name, side_effect=AssertionError(name)))
        stack.enter_context(NoReads())
        yield


def check_a_step_waits_for_nothing(on):
    sources, targets = on.put(np.random.default_rng(dist.get_rank()).integers(5, size=(2, 400)))
    plans = Plan.for_edges(sources, targets, 5)
    x = on.put(np.ones((5, 2), np.float32)[shard(5)]).requires_grad_()
    with no_waits():
        for reduce, exact in (("sum", False), ("mean", False), ("mean", True), ("max", False)):
            options = {"reduce": reduce, "exact": exact}
            rows = distributed.gather(x, plans[0], exact=exact)
            loss = distributed.scatter(rows, plans[1], **options).sum()
            loss += distributed.gather_scatter(x, *plans, weights=rows[:, 0], **options).sum()
            loss.backward()
    with no_waits(), pytest.raises(AssertionError):
        distributed.gather(x, sources, 0, 5)


def check_a_plan_sends_only_the_slots_in_use(on):
    """Each rank has 1,000 updates for the same 6 of 60,000 slots, and a row has 16 bytes."""
    count = dist.get_world_size()
    plan = Plan(on.put(np.arange(1_000) % 6 * 10_000), 60_000)
    src = on.put(np.ones((1_000, 4), np.float32)).requires_grad_()
    for sharded, name in ((True, "all_to_all_single"), (False, "all_reduce")):
        with mock.patch.object(dist, name, wraps=getattr(dist, name)) as calls:
            distributed.scatter(src, plan, sharded=sharded).sum().backward()
        sizes = [call.args[sharded].nbytes for call in calls.call_args_list]
        assert sizes == ([] if sharded and count == 1 else [6 * 16] * 2)


def check_refusals(on):
    last = dist.get_world_size() - 1
    good, x = on.put(np.array([0, 1])), on.put(np.ones(6)[shard(6)])
    bad = on.put(np.array([0, 9 if dist.get_rank() == last else 1]))
    for name, call in (
        ("index", lambda: Plan(bad, 6)),
        ("index", lambda: distributed.gather(x, bad, 0, 6)),
        ("index", lambda: distributed.gather_scatter(x, good, bad, 6)),
        ("src_index", lambda: distributed.gather_scatter(x, bad, good, 6)),
        ("src_index", lambda: Plan.for_edges(bad, good, 6)),
    ):
        with pytest.raises(IndexError, match=rf"on rank {last}: {name}\[1\] is 9"):
            call()
    cut = int(dist.get_rank() == last)
    with pytest.raises(ValueError, match=f"on rank {last}: src has .* this rank's shard"):
        distributed.gather(x[cut:], good, 0, 6)
    with pytest.raises(ValueError, match=rf"on rank {last}: weights has shape \(1,\)"):
        distributed.gather_scatter(x, good, good, 6, weights=x[cut:2])
    with pytest.raises(ValueError, match=f"on rank {last}: index has 1 entries"):
        Plan.for_edges(good, good[cut:], 6)
    if last > 0:
        with pytest.raises(ValueError, match="dim_size is 6 on rank 0, but 7"):
            Plan(good, 6 + cut)
        with pytest.raises(ValueError, match="each weight is None on rank 0"):
            distributed.gather_scatter(x, good, good, 6, weights=x[:2] if cut else None)
    sources, targets = Plan.for_edges(good, good, 6)
    for ends in ((targets, sources), (good, targets), (sources, good), (Plan(good, 6), targets)):
        with pytest.raises(ValueError, match="Plan.for_edges"):
            distributed.gather_scatter(x, *ends, 6)
    with pytest.raises(ValueError, match="dim_size is 7, but the plan has 6"):
        distributed.gather(x, sources, 0, 7)
    with pytest.raises(ValueError, match="group is given beside a plan"):
        distributed.gather(x, sources, group=dist.group.WORLD)
    with pytest.raises(TypeError, match="build the plan again"):
        pickle.dumps(sources)
    good += 1
    assert distributed.scatter(1, copy.deepcopy(targets)).tolist() == [last + 1] * 2 + [0] * 4


def check_training(on):
    count = dist.get_world_size()
    check_refusals(on)
    for seed in range((count - 1) * PROBLEMS, count * PROBLEMS):
        try:
            check_a_problem(on, seed)
        except Exception as error:
            raise AssertionError(f"the problem with seed {seed} failed") from error
    check_plans_of_every_dtype(on)
    check_a_replicated_result_sums_the_losses(on)
    check_other_axes(on)
    check_higher_derivatives(on)
    check_a_plan_sends_only_the_slots_in_use(on)
    # A dispatch mode takes a second to import, so one count is enough.
    if count == 2:
        check_a_step_waits_for_nothing(on)
