"""Checks the plans inside exported and traced models, which PyTorch loads as plain tensors.

A plan that is known to be valid has a mark on its storage object. Views share that mark, but a copy
or a saved file does not.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from strew import _abi as abi
from strew import _saved_plans
from strew.torch._eager import EAGER

_MARK = "_is_strew_plan"


def mark_valid(storage: Tensor) -> None:
    """Marks a plan that this process has built or checked."""
    setattr(storage.untyped_storage(), _MARK, True)


def check(spec: Any, names: str, arrays: Sequence[Tensor]) -> None:
    """Checks each plan among an op's arrays once, and regroups one that another device built."""
    for field, name in (("form", "index"), ("src_form", "src_index")):
        if getattr(spec, field, None) == abi.INDEX_PLAN:
            _check(arrays[names.replace("?", "").split().index(name)])


def _check(storage: Tensor) -> None:
    if hasattr(storage.untyped_storage(), _MARK):
        return
    # Values cannot be read while a CUDA graph is captured. The warm-up run has checked them.
    if storage.is_cuda and torch.cuda.is_current_stream_capturing():
        return
    with torch.inference_mode():
        rebuilt = _saved_plans.rebuild(EAGER, storage)
        if not torch.equal(storage, rebuilt):
            storage.data.copy_(rebuilt)
    mark_valid(storage)
