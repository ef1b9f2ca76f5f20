"""Rewrites an exported model without Strew's ops."""

from collections.abc import Callable
from typing import Any

import torch
from torch.export import ExportedProgram

from strew.torch import _aten
from strew.torch._ops import OPS, Op


def decompositions() -> dict[Any, Callable[..., Any]]:
    """Each of Strew's ops in ATen's, as a table for `ExportedProgram.run_decompositions`."""

    def decomposition(op: Op) -> Callable[..., Any]:
        def run(*arguments: Any) -> Any:
            spec, arrays = op.split(arguments)
            return getattr(_aten, op.name)(spec, *arrays)

        return run

    return {
        getattr(torch.ops.strew, op.name).default: decomposition(op)
        for op in OPS
        if hasattr(_aten, op.name)
    }


def lower(program: ExportedProgram) -> ExportedProgram:
    """The same program in plain ATen ops, to run where Python does not.

    It then has ATen's speed, its order of addition and its errors for a bad index, and it stores
    the messages of `gather_scatter`. Narrow floats still accumulate in float32. `exact` sums
    accumulate in float64, which is not exact.

    >>> class Pool(torch.nn.Module):
    ...     def forward(self, src, index):
    ...         return strew.scatter_mean(src, index, dim_size=2)
    >>> inputs = torch.tensor([1.0, 2.0, 4.0]), torch.tensor([0, 1, 1])
    >>> strew.torch.lower(torch.export.export(Pool(), inputs)).module()(*inputs)
    tensor([1., 3.])
    """
    lowered: ExportedProgram = program.run_decompositions(decompositions())
    return lowered
