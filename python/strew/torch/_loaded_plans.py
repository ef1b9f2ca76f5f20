"""Checks the plans inside exported and traced models, which PyTorch loads as plain tensors.

The mark of a good plan is on its memory, so views share it, and no copy or file does.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from strew import _abi as abi
from strew import _saved_plans
from strew.torch._eager import EAGER

_MARK = "_is_strew_plan"


def trust(storage: Tensor) -> None:
    """For a plan that this process has built."""
    setattr(storage.untyped_storage(), _MARK, True)


def check(spec: Any, names: str, arrays: Sequence[Tensor]) -> None:
    """Checks each plan among an op's arrays once, and regroups one that another device built."""
    for field, name in (("form", "index"), ("src_form", "src_index")):
        if getattr(spec, field, None) == abi.INDEX_PLAN:
            _check(arrays[names.replace("?", "").split().index(name)])


def _check(storage: Tensor) -> None:
    if hasattr(storage.untyped_storage(), _MARK):
        return
    # A capture cannot read values, and follows a run that could.
    if storage.is_cuda and torch.cuda.is_current_stream_capturing():
        return
    with torch.inference_mode():
        rebuilt = _saved_plans.rebuild(EAGER, storage)
        if not torch.equal(storage, rebuilt):
            storage.data.copy_(rebuilt)
    trust(storage)
