"""Runs PyTorch's own samples of an op."""

import pytest
from torch_calls import torch

pytest.importorskip("expecttest", reason="PyTorch's samples need expecttest")


def op_named(name):
    # The import is slow, and sets global state, so it waits until a test runs.
    from torch.testing._internal.common_methods_invocations import op_db

    op = next(op for op in op_db if op.full_name == name)
    if name == "index_select":
        op.op = torch._C._VariableFunctions.index_select  # PyTorch Geometric replaces torch's.
    return op


def widened(sample):
    """The reference for narrow floats is float32, since PyTorch rounds them at each step."""

    def widen(x):
        is_narrow = torch.is_tensor(x) and x.dtype in (torch.float16, torch.bfloat16)
        return x.detach().float().requires_grad_(x.requires_grad) if is_narrow else x

    return sample.transform(widen)


def outcome(call, sample):
    """The result, and the gradients of the inputs that need one."""
    given = (sample.input, *sample.args, *sample.kwargs.values())
    inputs = [x for x in given if torch.is_tensor(x) and x.requires_grad]
    result = call(sample.input, *sample.args, **sample.kwargs)
    if not result.requires_grad:
        return [result]
    weights = (torch.arange(result.numel(), device=result.device) % 5 - 1.5).view(result.shape)
    found = torch.autograd.grad(result, inputs, weights.to(result.dtype), allow_unused=True)
    return [result.detach(), *[x.to_dense() for x in found if x is not None]]


def copied(sample):
    """Some ops change their inputs."""
    return sample.transform(
        lambda x: x.detach().clone().requires_grad_(x.requires_grad) if torch.is_tensor(x) else x
    )


def assert_no_further_off(ours, stock, widened_results, sample):
    """Where PyTorch's own steps round, Strew's result may be no further off than PyTorch's."""
    for own, theirs, wide in zip(ours, stock, widened_results, strict=True):
        errors = [(x.float() - wide).abs().nan_to_num(0, 0) for x in (own, theirs)]
        step = torch.finfo(own.dtype).eps * wide.abs().nan_to_num(0, 0)
        if wide.numel() != 0:
            assert errors[0].max() <= errors[1].max() + 2 * step.max(), sample
        assert torch.equal(own.isnan(), theirs.isnan()), sample
