"""What the tests of `strew.torch.enable` share. Their reference is PyTorch with its own kernels."""

from contextlib import contextmanager

import pytest
from torch_calls import torch

import strew

can_enable = hasattr(torch.library, "get_kernel")
needs_enable = pytest.mark.skipif(not can_enable, reason="this PyTorch cannot replace a kernel")


@contextmanager
def enabled(deterministic=True, takes_all=None):
    """With `takes_all`, Strew takes small calls. In the default mode, that is the default."""
    from strew.torch._takeover import policy, switch

    strew.torch.report(reset=True)
    with pytest.MonkeyPatch.context() as patch:
        if not deterministic if takes_all is None else takes_all:
            patch.setattr(policy.Least, "is_met", lambda *_: True)
            patch.setattr(switch, "SCREENS", {})
        torch.use_deterministic_algorithms(deterministic)
        try:
            with strew.torch.enable():
                yield
        finally:
            torch.use_deterministic_algorithms(False)


def taken(op):
    calls = strew.torch.report().get(op)
    return 0 if calls is None else calls.taken
