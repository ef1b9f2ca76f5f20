"""torch_scatter's conventions, in Strew's ops.

TorchScript cannot compile Strew's functions, so each one here is also an op that calls them.
"""

from typing import Any

import torch
from torch import Tensor
from torch.compiler import is_compiling

import strew
import strew.torch
from strew._arguments import as_axis, choose
from strew.torch._state import is_unobserved

_LIBRARY = torch.library.Library("strew_torch_scatter", "DEF")
_REDUCTIONS = {"add": "sum", **{name: name for name in ("sum", "mul", "mean", "min", "max")}}

# How the index is given.
SCATTER, COO, CSR = "scatter", "coo", "csr"


def _line_of(index: Tensor, src: Tensor, dim: int) -> Tensor:
    return index.expand(src.shape[dim]) if index.dim() == 1 else index


def _from_offsets(indptr: Tensor, updates: int, dim: int) -> Any:
    if indptr.numel() == 0:
        return torch.full((updates,), -1, device=indptr.device)
    if all(indptr.shape[k] == 1 or indptr.stride(k) == 0 for k in range(dim)):
        return strew.Plan.from_offsets(indptr[(0,) * dim], updates)
    positions = torch.arange(updates, device=indptr.device).expand(*indptr.shape[:-1], updates)
    return torch.searchsorted(indptr.contiguous(), positions.contiguous(), right=True) - 1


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
    options: dict[str, Any] = {"dim": dim, "dim_size": dim_size if out is None else None}
    if form == CSR:
        options |= {"dim_size": max(index.shape[-1] - 1, 0), "bounds": "drop"}
        route = _from_offsets(index, src.shape[dim], dim)
    else:
        route = _line_of(index, src, dim)
    if out is not None:
        options["dim_size"] = out.shape[dim]

    if name in ("min", "max"):
        return _extreme(src, route, out, name, form, options)
    has_old = out is not None and form != CSR
    # A mean of integers rounds down in a scatter, but towards zero in a segment.
    is_whole = not (src.is_floating_point() or src.is_complex())
    divides = name == "mean" and (has_old or (is_whole and form != SCATTER))
    name = "sum" if divides else name
    result = strew.scatter(src, route, reduce=name, out=out if has_old else None, **options)
    if divides:
        rounding = "floor" if form == SCATTER else "trunc"
        counts = _counts(src, route, options).clamp(min=1)
        result.div_(counts, rounding_mode=rounding if is_whole else None)
    return result if out is None or has_old else out.copy_(result), index.new_empty(0)


def _counts(src: Tensor, index: Any, options: dict[str, Any]) -> Tensor:
    """They broadcast to the result."""
    rank = index.dim() if isinstance(index, Tensor) else 1
    shape = [n if k == options["dim"] or 1 < rank > k else 1 for k, n in enumerate(src.shape)]
    counts: Tensor = strew.scatter_add(src.new_ones(shape, dtype=torch.long), index, **options)
    return counts


def _extreme(
    src: Tensor, index: Any, out: Tensor | None, name: str, form: str, options: dict[str, Any]
) -> tuple[Tensor, Tensor]:
    dim, find = options["dim"], strew.scatter_min if name == "min" else strew.scatter_max
    values, positions = find(src.detach(), index, return_arg=True, nan="skip", **options)
    if out is not None and form != CSR:
        # The old value keeps a tie.
        wins = values < out if name == "min" else values > out
        positions = torch.where(wins, positions, -1)
    # requires_grad does not tell of vmap, forward mode or export.
    if is_compiling() or not is_unobserved((src,)):
        values = strew.gather(src, positions, dim, bounds="drop")
    if out is not None:
        values = out.copy_(values if form == CSR else torch.where(positions < 0, out, values))
    return values, torch.where(positions < 0, src.shape[dim], positions)


def gather(src: Tensor, index: Tensor, out: Tensor | None, form: str) -> Tensor:
    dim = _last_axis("indptr" if form == CSR else "index", index, src)
    if form == COO:
        result = strew.gather(src, index, dim)
        return result if out is None else out.copy_(result)
    if out is not None:
        updates = out.shape[dim]
    else:
        updates = int(index.flatten()[-1]) if index.numel() > 0 and src.numel() > 0 else 0
    route = _from_offsets(index, updates, dim)
    result = strew.gather(src, route, dim, bounds="drop")
    if out is None:
        return result
    covered = strew.gather(torch.ones_like(src, dtype=torch.bool), route, dim, bounds="drop")
    return out.copy_(torch.where(covered, result, out))


def statistic(
    src: Tensor, index: Tensor, dim: int, out: Tensor | None, dim_size: int | None, kind: str
) -> Tensor:
    if not src.is_floating_point():
        raise ValueError(f"src has dtype {src.dtype}, but scatter_{kind} takes floats")
    dim = as_axis("dim", dim, src.dim())
    index = _line_of(index, src, dim)
    size = dim_size if out is None else out.shape[dim]
    if kind in ("softmax", "log_softmax"):
        return strew.scatter_softmax(src, index, dim, size, log=kind == "log_softmax")
    if kind == "logsumexp":
        result = strew.scatter_logsumexp(src, index, dim, size, fill="identity")
        result = result if out is None else torch.logaddexp(result, out.clone())
        result = result.masked_fill(result == float("-inf"), 0)
        return result if out is None else out.copy_(result)

    wide = torch.promote_types(src.dtype, torch.float32)
    variance = strew.scatter_var(src, index, dim, size, dtype=wide)
    counts = _counts(src, index, {"dim": dim, "dim_size": variance.shape[dim]}).to(wide)
    squares = variance * counts if out is None else out.add_(variance * counts)
    # That package's guard against a zero divisor shows in its results, so it is kept.
    divisor = (counts - int(kind == "std")).clamp(min=1) + 1e-6
    return (squares / divisor).sqrt().to(src.dtype)


for _function, _schema in (
    (
        reduce,
        "(Tensor src, Tensor index, int dim, Tensor(a!)? result, SymInt? dim_size, str reduction, "
        "str form) -> (Tensor(a!), Tensor)",
    ),
    (gather, "(Tensor src, Tensor index, Tensor(a!)? result, str form) -> Tensor(a!)"),
    (
        statistic,
        "(Tensor src, Tensor index, int dim, Tensor(a!)? result, SymInt? dim_size, str kind) "
        "-> Tensor(a!)",
    ),
):
    _LIBRARY.define(_function.__name__ + _schema)
    _LIBRARY.impl(_function.__name__, _function, "CompositeImplicitAutograd")
