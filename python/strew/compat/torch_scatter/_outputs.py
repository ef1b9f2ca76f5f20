"""The shapes that torch_scatter takes for `out`."""

from torch import Tensor


def check_out(out: Tensor, src: Tensor, dim: int, may_be_larger: bool = False) -> None:
    """Checks the shape of `out`.

    torch_scatter's functions that use `scatter_add_` accept one that is larger on any axis.
    """
    fits = out.dim() == src.dim() and all(
        out.shape[axis] >= src.shape[axis] if may_be_larger else out.shape[axis] == src.shape[axis]
        for axis in range(src.dim())
        if axis != dim
    )
    if not fits:
        raise ValueError(
            f"out has shape {tuple(out.shape)}, but must have {'at least ' * may_be_larger}the "
            f"{tuple(src.shape)} of src on every axis other than {dim}"
        )


def check_broadcast(out: Tensor, per_slot: Tensor, src: Tensor) -> None:
    """That package applies a statistic of each slot, such as its count, to the whole of `out`."""
    for axis in range(out.dim()):
        if per_slot.shape[axis] != 1 and per_slot.shape[axis] != out.shape[axis]:
            raise ValueError(
                f"out has shape {tuple(out.shape)}, but must match the {tuple(src.shape)} of src "
                f"on axis {axis}"
            )


def corner(out: Tensor, src: Tensor, dim: int) -> Tensor:
    """The part of `out` that `src` reaches."""
    for axis in range(src.dim()):
        if axis != dim and out.shape[axis] > src.shape[axis]:
            out = out.narrow(axis, 0, src.shape[axis])
    return out
