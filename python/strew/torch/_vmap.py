"""Gives PyTorch each op's rule for vmap."""

from typing import Any

import torch

from strew._batching import as_one_call
from strew.torch._ops import LIBRARY, OPS, Op
from strew.torch._tensors import SHAPES


def register() -> None:
    for op in OPS:
        _register(op)


def _register(op: Op) -> None:
    overload = getattr(torch.ops.strew, op.name).default

    def run_batch(info: Any, axes: Any, *arguments: Any) -> tuple[Any, Any]:
        spec, given = op.split(arguments)
        batched = [axis is not None for axis in axes[: len(given)]]
        arrays = [x.movedim(axes[k], 0) if batched[k] else x for k, x in enumerate(given)]
        whole = as_one_call(SHAPES, op.name, spec, arrays, batched, info.batch_size)
        if whole is not None:
            results = overload(*whole[1], *whole[0])
        else:
            each = [
                overload(*[x[i] if batched[k] else x for k, x in enumerate(arrays)], *spec)
                for i in range(info.batch_size)
            ]
            has_several = isinstance(each[0], tuple)
            results = (
                tuple(map(torch.stack, zip(*each, strict=True)))
                if has_several
                else torch.stack(each)
            )
        return results, (0,) * len(results) if isinstance(results, tuple) else 0

    torch.library.register_vmap(overload, run_batch, lib=LIBRARY)
