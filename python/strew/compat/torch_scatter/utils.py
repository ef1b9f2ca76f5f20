"""torch_scatter's one public helper."""

from torch import Tensor


def broadcast(src: Tensor, other: Tensor, dim: int) -> Tensor:
    """Expands an index to the shape of `other`. One with a single axis lies along `dim`."""
    leading = (dim % other.dim() if src.dim() == 1 else 0) * [1]
    trailing = (other.dim() - len(leading) - src.dim()) * [1]
    return src.reshape(leading + list(src.shape) + trailing).expand(other.shape)
