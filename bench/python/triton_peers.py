"""The short Triton kernels that a skilled user would write in Strew's place."""

import torch
import triton
import triton.language as tl
from torch import Tensor


# Triton reads annotations as part of the kernel, so only its own are given.
@triton.jit  # type: ignore[untyped-decorator]
def _combine(out, rows, weights, inverse, width, fan_in: tl.constexpr, block: tl.constexpr):  # type: ignore[no-untyped-def]
    """A program owns one block of columns of one token."""
    token = tl.program_id(0).to(tl.int64)
    columns = tl.program_id(1) * block + tl.arange(0, block)
    total = tl.zeros((block,), tl.float32)
    for k in tl.static_range(fan_in):
        row = tl.load(inverse + token * fan_in + k)
        values = tl.load(rows + row * width + columns, columns < width)
        total += values.to(tl.float32) * tl.load(weights + row)
    tl.store(out + token * width + columns, total, columns < width)


def combine(rows: Tensor, weights: Tensor, inverse: Tensor) -> Tensor:
    """out[t] is the weighted sum of the rows that inverse[t] lists."""
    (tokens, fan_in), width, block = inverse.shape, rows.shape[1], 1024
    out = torch.empty(tokens, width, dtype=rows.dtype, device=rows.device)
    _combine[tokens, triton.cdiv(width, block)](out, rows, weights, inverse, width, fan_in, block)
    return out
