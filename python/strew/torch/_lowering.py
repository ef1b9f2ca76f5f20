"""Rewrites an exported model without Strew's ops."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.export import ExportedProgram

from strew import _abi as abi
from strew import _specs as specs
from strew.torch import _aten
from strew.torch._ops import OPS, Op


def _needs_exactness(spec: Any) -> bool:
    """Whether `exact` changes the op's result. A gather's `exact` affects only its gradient."""
    if isinstance(spec, specs.Gather) or not getattr(spec, "exact", False):
        return False
    selects = getattr(spec, "reduce", None) in (abi.MIN, abi.MAX, abi.ASSIGN)
    return not selects and bool(spec.dtype.is_floating_point or spec.dtype.is_complex)


def in_aten(op: str, spec: Any, arrays: Sequence[Any], allow_inexact: bool = False) -> Any:
    if _needs_exactness(spec) and not allow_inexact:
        raise ValueError(
            f"{op} is exact, by its argument or by use_deterministic_algorithms, but ATen's ops "
            "are not: export it with exact=False, or give strew.torch.lower allow_inexact=True"
        )
    return getattr(_aten, op)(spec, *arrays)


def decompositions(*, allow_inexact: bool = False) -> dict[Any, Callable[..., Any]]:
    """Each of Strew's ops in ATen's, as a table for `ExportedProgram.run_decompositions`.

    `allow_inexact` is as for `lower`.
    """

    def decomposition(op: Op) -> Callable[..., Any]:
        def run(*arguments: Any) -> Any:
            return in_aten(op.name, *op.split(arguments), allow_inexact)

        return run

    return {
        getattr(torch.ops.strew, op.name).default: decomposition(op)
        for op in OPS
        if hasattr(_aten, op.name)
    }


def lower(program: ExportedProgram, *, allow_inexact: bool = False) -> ExportedProgram:
    """The same program in plain ATen ops, to run where Python does not.

    It then has ATen's speed and its errors for a bad index, and it stores the messages of
    `gather_scatter`. Sums accumulate in float64.

    Args:
        program: From `torch.export.export`.
        allow_inexact: Lowers an `exact` op as an ordinary one, whose bits may vary between runs.

    Raises:
        ValueError: Without that, for an op whose result depends on `exact`.

    >>> class Pool(torch.nn.Module):
    ...     def forward(self, src, index):
    ...         return strew.scatter_mean(src, index, dim_size=2)
    >>> inputs = torch.tensor([1.0, 2.0, 4.0]), torch.tensor([0, 1, 1])
    >>> strew.torch.lower(torch.export.export(Pool(), inputs)).module()(*inputs)
    tensor([1., 3.])
    """
    lowered: ExportedProgram = program.run_decompositions(
        decompositions(allow_inexact=allow_inexact)
    )
    return lowered
