"""Makes the in-place, functional and `out=` variants of an op from one description of it."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from strew.torch._eager import new_result
from strew.torch._takeover.policy import UNUSUAL

# It applies a checked call to `self` or to a copy. It returns None, or why it was refused.
Update = Callable[[Tensor], str | None]
# It takes an op's arguments, and returns their update or why there is none.
Describe = Callable[..., Update | str]


def in_place(describe: Describe) -> Callable[..., Any]:
    def stand_in(self: Tensor, *arguments: Any, **options: Any) -> Any:
        update = describe(self, *arguments, **options)
        return update if isinstance(update, str) else update(self) or self

    return stand_in


def functional(describe: Describe) -> Callable[..., Any]:
    def stand_in(self: Tensor, *arguments: Any, **options: Any) -> Any:
        update = describe(self, *arguments, **options)
        if isinstance(update, str):
            return update
        result = new_result(self, self.shape).copy_(self)
        return update(result) or result

    return stand_in


def with_out(describe: Describe) -> Callable[..., Any]:
    def stand_in(self: Tensor, *arguments: Any, out: Tensor, **options: Any) -> Any:
        update = describe(self, *arguments, **options)
        if isinstance(update, str):
            return update
        if out is not self:
            if not can_hold(out, self, self, *arguments):
                return UNUSUAL
            resized(out, self).copy_(self)
        return update(out) or out

    return stand_in


def all_variants(names: str, describe: Describe) -> dict[str, Callable[..., Any]]:
    """`names` are the overloads that work in place, are functional, and take `out`."""
    makers = (in_place, functional, with_out)
    return {name: make(describe) for name, make in zip(names.split(), makers, strict=True)}


def can_hold(out: Tensor, like: Tensor, *inputs: object) -> bool:
    """Whether `out` can be written with no doubt, before the inputs are read."""
    return (
        out.dtype is like.dtype
        and out.device == like.device
        and not is_expanded(out)
        and not any(isinstance(x, Tensor) and overlaps(out, x) for x in inputs)
    )


def is_expanded(x: Tensor) -> bool:
    """Whether several of its elements share their memory."""
    steps = x.stride()
    return 0 in steps and any(size > 1 and steps[k] == 0 for k, size in enumerate(x.shape))


def overlaps(a: Tensor, b: Tensor) -> bool:
    """Whether the ranges of memory that they span meet."""
    if not torch._C._is_alias_of(a, b) or a.numel() == 0 or b.numel() == 0:  # type: ignore[attr-defined]
        return False
    return a.data_ptr() <= _last_address(b) and b.data_ptr() <= _last_address(a)


def _last_address(x: Tensor) -> int:
    last = sum((size - 1) * stride for size, stride in zip(x.shape, x.stride(), strict=True))
    return x.data_ptr() + last * x.element_size()


def resized(out: Tensor, like: Tensor) -> Tensor:
    """Resizes `out` as any ATen op does, with its warning. A comparison takes any dtype."""
    return out if out.shape == like.shape else torch.ne(like.contiguous(), 0, out=out)
