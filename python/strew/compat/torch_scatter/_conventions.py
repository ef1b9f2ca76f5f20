"""torch_scatter's conventions, written with Strew's functions."""

from typing import Any

import torch
from torch import Tensor
from torch.compiler import is_compiling

import strew
from strew import _abi as abi
from strew._arguments import as_axis, choose, result_dtype
from strew._integer_sums import digits_of, divided, joined
from strew._sizes import size_from_index
from strew.compat.torch_scatter._outputs import check_broadcast, check_out, corner
from strew.torch._framework import TORCH
from strew.torch._state import can_skip_dispatcher

_REDUCTIONS = {"add": "sum", **{name: name for name in ("sum", "mul", "mean", "min", "max")}}

# How the index is given.
SCATTER, COO, CSR = "scatter", "coo", "csr"


def _expand_1d(index: Tensor, src: Tensor, dim: int) -> Tensor:
    return index.expand(src.shape[dim]) if index.dim() <= 1 else index


def _slots(index: Tensor, dim: int, out: Tensor | None, dim_size: int | None) -> int:
    """Returns the number of slots. Like torch_scatter, it does not check for a stray entry."""
    if out is not None:
        return out.shape[dim]
    if dim_size is not None:
        return dim_size
    if is_compiling() and index.numel() > 0:
        # Where the compiler can follow a size that comes from the data, it needs its range.
        largest: Any = index.max().item()
        torch._check(largest >= 0)
        torch._check(largest < abi.MAX_SLOTS)
        return largest + 1  # type: ignore[no-any-return]
    return size_from_index(TORCH, TORCH.index("index", index, None), "dim_size")


def _from_offsets(indptr: Tensor, updates: int, dim: int) -> Any:
    if indptr.numel() == 0:
        return torch.full((updates,), -1, device=indptr.device)
    if all(indptr.shape[k] == 1 or indptr.stride(k) == 0 for k in range(dim)):
        return strew.Plan.from_offsets(indptr[(0,) * dim], updates)
    rows = indptr.reshape(-1, indptr.shape[-1]).contiguous()
    positions = torch.arange(updates, device=rows.device).expand(rows.shape[0], updates)
    slots = torch.searchsorted(rows, positions.contiguous(), right=True) - 1
    # The first bad row, or else the first row, goes through a plan. That reports it with no wait
    # for a GPU, and since its slots are used, a compiler cannot leave it out.
    is_bad = (rows[:, 1:] < rows[:, :-1]).any(1) | (rows[:, 0] < 0) | (rows[:, -1] > updates)
    suspect = is_bad.int().argmax().reshape(1)
    plan = strew.Plan.from_offsets(rows.index_select(0, suspect)[0], updates)
    checked = strew.gather(torch.arange(1, rows.shape[1], device=rows.device), plan) - 1
    return slots.index_copy(0, suspect, checked[None]).reshape(*indptr.shape[:-1], updates)


def _last_axis(name: str, index: Tensor, src: Tensor) -> int:
    if not 1 <= index.dim() <= src.dim():
        raise ValueError(f"{name} has shape {tuple(index.shape)}, but src has {tuple(src.shape)}")
    return index.dim() - 1


def reduce(
    src: Tensor,
    index: Tensor,
    dim: int,
    out: Tensor | None,
    dim_size: int | None,
    reduction: str,
    form: str,
) -> tuple[Tensor, Tensor]:
    """The result, and the winning positions of a minimum or maximum."""
    name: Any = choose("reduce", reduction, _REDUCTIONS)
    if form == SCATTER:
        dim = as_axis("dim", dim, src.dim())
    else:
        dim = _last_axis("indptr" if form == CSR else "index", index, src)
    if out is not None:
        check_out(out, src, dim, may_be_larger=form == SCATTER and name in ("sum", "mean"))
    options: dict[str, Any] = {"dim": dim}
    if form == CSR:
        options |= {"dim_size": max(index.shape[-1] - 1, 0), "bounds": "drop"}
        mapping = _from_offsets(index, src.shape[dim], dim)
    else:
        mapping = _expand_1d(index, src, dim)
        options["dim_size"] = _slots(mapping, dim, out, dim_size)
    if out is not None:
        if out.shape[dim] != options["dim_size"] and src.numel() > 0:
            raise ValueError(
                f"out has shape {tuple(out.shape)}, but indptr has {options['dim_size']} segments"
            )
        options["dim_size"] = out.shape[dim]

    if name in ("min", "max"):
        return _extreme(src, mapping, out, name, form, options)
    old = None if form == CSR else out
    if name == "mean":
        result = _mean(src, mapping, old, form, options)
    elif old is None:
        # Autocast would widen a product, which it does not do in that package.
        dtype = src.dtype if name == "mul" else None
        result = strew.scatter(src, mapping, reduce=name, dtype=dtype, **options)
    else:
        strew.scatter(src, mapping, reduce=name, out=corner(old, src, dim), **options)
        result = old
    return result if out is None or result is out else out.copy_(result), index.new_empty(0)


def _mean(
    src: Tensor, index: Any, old: Tensor | None, form: str, options: dict[str, Any]
) -> Tensor:
    """An old value is added to the sum, and is not counted.

    A mean of integers rounds down in a scatter, but towards zero in a segment.
    """
    dtype = result_dtype(TORCH, src, old, None)
    is_integer = not (dtype.is_floating_point or dtype.is_complex)
    truncates = is_integer and dtype.is_signed and form != SCATTER
    if old is None and not truncates:
        means: Tensor = strew.scatter(src, index, reduce="mean", **options)
        return means
    counts = _counts(src, index, options).clamp(min=1)

    def summed(terms: Tensor, start: Tensor) -> Tensor:
        strew.scatter(terms, index, out=corner(start, src, options["dim"]), **options)
        return start

    if old is None:
        sums = [strew.scatter(x, index, dtype=torch.long, **options) for x in digits_of(TORCH, src)]
    else:
        check_broadcast(old, counts, src)
        if not is_integer:
            return summed(src, TORCH.widened(old)).div_(counts)
        pairs = zip(digits_of(TORCH, src.to(dtype)), digits_of(TORCH, old), strict=True)
        sums = [summed(terms, start.long()) for terms, start in pairs]
    digits, remainders = divided(sums, counts)
    means = joined(digits)
    return (means + ((means < 0) & (remainders > 0)) if truncates else means).to(dtype)


def _counts(src: Tensor, index: Any, options: dict[str, Any]) -> Tensor:
    """Returns the number of updates in each slot, in a shape that broadcasts to the result."""
    varied = index.shape if isinstance(index, Tensor) and index.dim() > 1 else ()
    shape = [*varied, *[1] * (src.dim() - len(varied))]
    shape[options["dim"]] = src.shape[options["dim"]]
    counts: Tensor = strew.scatter_add(src.new_ones(shape, dtype=torch.long), index, **options)
    return counts


def _worst(dtype: torch.dtype, name: str) -> float:
    if dtype == torch.bool:
        return name == "min"
    limits = torch.finfo(dtype) if dtype.is_floating_point else torch.iinfo(dtype)
    return limits.max if name == "min" else limits.min


def _extreme(
    src: Tensor, index: Any, out: Tensor | None, name: str, form: str, options: dict[str, Any]
) -> tuple[Tensor, Tensor]:
    dim, find = options["dim"], strew.scatter_min if name == "min" else strew.scatter_max
    values, positions = find(src.detach(), index, return_arg=True, nan="skip", **options)
    if form != CSR:
        # torch_scatter starts from `out`, or from the worst finite value, and an update that only
        # ties with the start does not win.
        start = _worst(src.dtype, name) if out is None else out
        loses = ~(values < start if name == "min" else values > start)
        values, positions = values.masked_fill(loses, 0), positions.masked_fill(loses, -1)
    # Gathering the winners gives them the gradient. `requires_grad` alone would miss vmap, forward
    # mode and export.
    if not can_skip_dispatcher((src,)):
        values = strew.gather(src, positions, dim, bounds="drop")
    if form == CSR and src.is_floating_point():
        worst = _worst(src.dtype, name)
        values = values.clamp(max=worst) if name == "min" else values.clamp(min=worst)
    if out is not None:
        values = out.copy_(values if form == CSR else torch.where(positions < 0, out, values))
    return values, positions.masked_fill(positions < 0, src.shape[dim])


def gather(src: Tensor, index: Tensor, out: Tensor | None, form: str) -> Tensor:
    dim = _last_axis("indptr" if form == CSR else "index", index, src)
    if out is not None:
        check_out(out, src, dim)
    if form == COO:
        if out is not None and out.shape[dim] != index.shape[dim]:
            raise ValueError(
                f"out has shape {tuple(out.shape)}, but index has {tuple(index.shape)}"
            )
        result = strew.gather(src, index, dim)
        return result if out is None else out.copy_(result)
    if out is not None:
        updates = out.shape[dim]
    else:
        updates = int(index.flatten()[-1]) if index.numel() > 0 and src.numel() > 0 else 0
    mapping = _from_offsets(index, updates, dim)
    result = strew.gather(src, mapping, dim, bounds="drop")
    if out is None:
        return result
    covered = strew.gather(torch.ones_like(src, dtype=torch.bool), mapping, dim, bounds="drop")
    return out.copy_(torch.where(covered, result, out))


def statistic(
    src: Tensor, index: Tensor, dim: int, out: Tensor | None, dim_size: int | None, kind: str
) -> Tensor:
    if not src.is_floating_point():
        raise ValueError(f"src has dtype {src.dtype}, but scatter_{kind} takes floats")
    dim = as_axis("dim", dim, src.dim())
    if out is not None:
        check_out(out, src, dim, may_be_larger=True)
    index = _expand_1d(index, src, dim)
    size = _slots(index, dim, out, dim_size)
    if kind == "softmax":
        return strew.scatter_softmax(src, index, dim, size, dtype=src.dtype)
    if kind == "log_softmax":
        result = strew.scatter_softmax(src, index, dim, size, log=True, dtype=src.dtype)
        # That package gives no NaN for a slot that is all masked.
        return result.masked_fill(result.isnan() & src.isneginf(), float("-inf"))
    if kind == "logsumexp":
        terms = src.masked_fill(src.isnan(), float("-inf"))
        result = strew.scatter_logsumexp(terms, index, dim, size, fill="identity", dtype=src.dtype)
        if out is None:
            return result.nan_to_num(neginf=0)
        check_broadcast(out, result, src)
        reached = corner(out, src, dim)
        reached.copy_(torch.logaddexp(result, reached.clone()).nan_to_num(neginf=0))
        return out

    wide = torch.promote_types(src.dtype, torch.float32)
    variance = strew.scatter_var(src, index, dim, size, dtype=wide)
    counts = _counts(src, index, {"dim": dim, "dim_size": variance.shape[dim]}).to(wide)
    squares = variance * counts
    if out is not None:
        check_broadcast(out, counts, src)
        totals = TORCH.widened(out)
        corner(totals, src, dim).add_(squares)
        if totals.dtype != out.dtype:
            out.copy_(totals)
        squares = totals
    # That package's guard against a zero divisor shows in its results, so it is kept.
    divisor = (counts - int(kind == "std")).clamp(min=1) + 1e-6
    return (squares / divisor).sqrt().to(src.dtype)
