"""Stand-ins for index_select, gather and x[i]. They round nothing, so only their speed counts."""

from collections.abc import Callable, Sequence
from typing import Any

from torch import Tensor

from strew import _abi as abi
from strew import _specs as specs
from strew.torch._eager import new_result
from strew.torch._takeover import calls, policy
from strew.torch._takeover.policy import INDEX_DTYPES, SLOWER, UNCOVERED_DTYPE, UNUSUAL
from strew.torch._takeover.scatters import corner, fits_index


def _take(
    src: Tensor, dim: int, index: Tensor, shape: specs.Shape, bounds: int = abi.BOUNDS_ERROR
) -> Tensor | str:
    if src.dtype not in policy.SUMMABLE:
        return UNCOVERED_DTYPE
    result: Tensor = new_result(src, shape)
    spec = specs.Gather(dim, abi.INDEX_TENSOR, bounds, False, shape)
    return calls.call("gather", spec, [result, src, index]) or result


def index_select(self: Tensor, dim: int, index: Tensor) -> Tensor | str:
    shape = self.shape
    if not -len(shape) <= dim < len(shape):
        return UNUSUAL
    count = index.numel()
    if not policy.GATHER.is_met(self, self.numel() // (shape[dim] or 1) * count, index):
        return SLOWER
    if index.ndim != 1 or index.dtype not in INDEX_DTYPES:
        return UNUSUAL
    dim %= len(shape)
    return _take(self, dim, index, specs.resized(shape, dim, count))


def gather(self: Tensor, dim: int, index: Tensor, *, sparse_grad: bool = False) -> Tensor | str:
    if not policy.GATHER.is_met(self, index.numel(), index):
        return SLOWER
    rank, shape = self.ndim, index.shape
    if not -rank <= dim < rank or not fits_index(self, dim % rank, index):
        return UNUSUAL
    dim %= rank
    return _take(corner(self, shape, dim), dim, index, shape)


def index(self: Tensor, indices: Sequence[Tensor | None]) -> Tensor | str:
    rows = indices[0] if len(indices) == 1 else None
    if rows is None or rows.dtype not in INDEX_DTYPES or self.ndim == 0:
        return policy.NOT_WHOLE_ROWS
    count, row = rows.numel(), self.shape[1:]
    if not policy.INDEXING.is_met(self, count * row.numel(), rows):
        return SLOWER
    # PyTorch gives its result the layout of the tensor and of the index.
    if not (self.is_contiguous() and rows.is_contiguous() and rows.device == self.device):
        return UNUSUAL
    taken = _take(self, 0, rows.view(count), (count, *row), abi.BOUNDS_WRAP)
    return taken if isinstance(taken, str) else taken.view((*rows.shape, *row))


STAND_INS: dict[str, Callable[..., Any]] = {
    "index_select": index_select,
    "gather": gather,
    "index.Tensor": index,
}
