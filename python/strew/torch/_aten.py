"""Each op of _kernels.py, written with ATen's ops. Dropped updates go to one spare slot."""

from functools import partial
from math import prod
from typing import Any

import torch
from torch import Tensor

from strew import _abi as abi
from strew import _kernels
from strew import _specs as specs
from strew._specs import Shape, resized
from strew.torch._tensors import SHAPES

_ATEN_REDUCTIONS = {abi.MUL: "prod", abi.MIN: "amin", abi.MAX: "amax"}


def _bounded(index: Tensor, size: int, bounds: int) -> Tensor:
    """Applies a bounds policy.

    A dropped entry becomes `size`, the spare slot. A bad one becomes `size + 1`, so that ATen
    raises.
    """
    index = index.long()
    if bounds == abi.BOUNDS_WRAP:
        index = torch.where(index < 0, index + size, index)
    elif bounds == abi.BOUNDS_CLIP:
        index = index.clamp(0, size - 1)
    return torch.where((index >= 0) & (index < size), index, size + int(bounds != abi.BOUNDS_DROP))


class _IndexMap:
    """Any form of index, as the element-wise index along one axis that ATen's ops take."""

    def __init__(
        self, spec: Any, form: int, index: Tensor, slot_shape: Shape, update_shape: Shape
    ) -> None:
        self.dim, self.given_slots, self.given_updates = spec.dim, slot_shape, update_shape
        bounds = spec.bounds
        if form == abi.INDEX_COORDINATES:
            named = index.shape[-1]
            index, bounds = self._flattened(index, slot_shape[:named], bounds), abi.BOUNDS_DROP
            update_shape = (index.shape[0], *slot_shape[named:])
            slot_shape = (prod(slot_shape[:named]), *slot_shape[named:])
        else:
            if form == abi.INDEX_PLAN:
                updates = update_shape[self.dim]
                index = index.narrow(0, _kernels.plan_index_start(updates), updates)
                bounds = abi.BOUNDS_DROP
            elif form == abi.INDEX_FAN_IN:
                index = SHAPES.bag_numbers(update_shape[self.dim], slot_shape[self.dim], index)
            index = _bounded(index, slot_shape[self.dim], bounds)
        self.slot_shape, self.update_shape = slot_shape, update_shape
        self.size = slot_shape[self.dim]
        self.index = self.broadcast(index)

    @staticmethod
    def _flattened(index: Tensor, sizes: Shape, bounds: int) -> Tensor:
        flat = index.new_zeros(index.shape[:-1], dtype=torch.long)
        beyond = flat
        for axis, size in enumerate(sizes):
            slot = _bounded(index[..., axis], size, bounds)
            flat, beyond = flat * size + slot, torch.maximum(beyond, slot - size + 1)
        return torch.where(beyond > 0, prod(sizes) + beyond - 1, flat).reshape(-1)

    def broadcast(self, values: Tensor) -> Tensor:
        shape = (*[1] * self.dim, *values.shape) if values.ndim == 1 else tuple(values.shape)
        return values.reshape(*shape, *[1] * (len(self.update_shape) - len(shape))).expand(
            self.update_shape
        )

    def positions(self) -> Tensor:
        return self.broadcast(torch.arange(self.update_shape[self.dim], device=self.index.device))

    def keep(self, mask: Tensor) -> None:
        self.index = torch.where(mask | (self.index > self.size), self.index, self.size)

    def gather(self, by_slot: Tensor) -> Tensor:
        spare = by_slot.new_zeros(resized(self.slot_shape, self.dim, 1))
        return torch.cat([by_slot, spare], self.dim).gather(self.dim, self.index)

    def reduce(self, by_update: Tensor, reduce: int = abi.SUM, identity: float = 0) -> Tensor:
        dtype = by_update.dtype
        if reduce not in _ATEN_REDUCTIONS and (dtype.is_floating_point or dtype.is_complex):
            # ATen adds one term at a time, so in float32 a long sum would stall.
            by_update = by_update.to(torch.promote_types(dtype, torch.float64))
        slots = by_update.new_full(resized(self.slot_shape, self.dim, self.size + 1), identity)
        if reduce in _ATEN_REDUCTIONS:
            slots = slots.scatter_reduce(self.dim, self.index, by_update, _ATEN_REDUCTIONS[reduce])
        else:
            slots = slots.scatter_add(self.dim, self.index, by_update)
        return slots.narrow(self.dim, 0, self.size).to(dtype)

    def count(self) -> Tensor:
        return self.reduce(torch.ones_like(self.index))


def _accumulator(spec: Any) -> Any:
    if spec.dtype.is_floating_point:
        return torch.float64 if spec.exact else SHAPES.wide_dtype(spec.dtype)
    return spec.dtype if spec.dtype.is_complex else torch.int64


def _identity(reduce: int, dtype: Any) -> float:
    if reduce not in (abi.MIN, abi.MAX):
        return int(reduce == abi.MUL)
    low: float
    high: float
    if dtype == torch.bool:
        low, high = 0, 1
    elif not dtype.is_floating_point:
        low, high = torch.iinfo(dtype).min, torch.iinfo(dtype).max
    else:
        high = torch.finfo(dtype).max if "fn" in str(dtype) else float("inf")
        low = -high
    return high if reduce == abi.MIN else low


def _ties(a: Tensor, b: Tensor) -> Tensor:
    return (a == b) | ((a != a) & (b != b))


def _integer_mean(index_map: _IndexMap, values: Tensor, old: Tensor, divisor: Tensor) -> Tensor:
    """Divides each term first, since their sum may overflow."""
    each = index_map.gather(divisor).clamp(min=1)
    remainders = index_map.reduce(values % each) + old % divisor
    return index_map.reduce(values // each) + old // divisor + remainders // divisor


def _reduce(
    spec: Any, index_map: _IndexMap, old: Tensor | None, values: Tensor
) -> tuple[Tensor, Tensor]:
    """Returns the result, and the reduction of the updates alone, without the old values."""
    wide, reduce = _accumulator(spec), spec.reduce
    if spec.skip_nan:
        index_map.keep(values == values)
    if reduce == abi.ASSIGN:
        last = index_map.reduce(index_map.positions(), abi.MAX, -1) + 1
        spare = values.new_zeros(resized(index_map.update_shape, index_map.dim, 1))
        own = torch.cat([spare, values], index_map.dim).gather(index_map.dim, last)
    else:
        own = index_map.reduce(values, reduce, _identity(reduce, wide))
    if old is not None:
        before = old.reshape(index_map.slot_shape).to(wide)
    else:
        is_identity = spec.fill_kind == abi.FILL_IDENTITY
        fill = _identity(reduce, spec.dtype) if is_identity else spec.fill
        before = torch.full_like(own, int(fill) if wide == torch.int64 else fill)

    counts, result = index_map.count(), own
    includes_old = old is not None and spec.include_self and reduce != abi.ASSIGN
    if includes_old:
        combine = {abi.MUL: torch.mul, abi.MIN: torch.minimum, abi.MAX: torch.maximum}
        result = combine.get(reduce, torch.add)(own, before)
    if reduce == abi.MEAN:
        divisor = (counts + int(includes_old)).clamp(min=1)
        if wide == torch.int64:
            result = _integer_mean(index_map, values, before * int(includes_old), divisor)
        else:
            result = result / divisor
    result = torch.where(counts > 0, result, before)
    if spec.saturate and SHAPES.wide_dtype(spec.dtype) != spec.dtype:
        limit = torch.finfo(spec.dtype).max
        result = torch.where((counts > 0) | (old is None), result.clamp(-limit, limit), result)
    return result, own


def scatter(spec: Any, old: Tensor | None, src: Tensor, index: Tensor) -> Tensor:
    index_map = _IndexMap(spec, spec.form, index, spec.shape, src.shape)
    values = src.reshape(index_map.update_shape).to(_accumulator(spec))
    return _reduce(spec, index_map, old, values)[0].reshape(spec.shape).to(spec.dtype).contiguous()


def scatter_arg(spec: Any, old: Tensor | None, src: Tensor, index: Tensor) -> tuple[Tensor, Tensor]:
    index_map = _IndexMap(spec, spec.form, index, spec.shape, src.shape)
    values = src.to(_accumulator(spec))
    result, own = _reduce(spec, index_map, old, values)
    index_map.keep(_ties(values, index_map.gather(own)))
    first = index_map.reduce(index_map.positions(), abi.MIN, torch.iinfo(torch.int64).max)
    won = (index_map.count() > 0) & (_ties(result, own) | (old is None or not spec.include_self))
    return result.to(spec.dtype).contiguous(), torch.where(won, first, -1).contiguous()


def gather(spec: Any, src: Tensor, index: Tensor) -> Tensor:
    index_map = _IndexMap(spec, spec.form, index, src.shape, spec.shape)
    return index_map.gather(src.reshape(index_map.slot_shape)).reshape(spec.shape)


def _weighted(messages: Tensor, weights: Tensor | None, dim: int) -> Tensor:
    if weights is None:
        return messages
    columns = [1] * (messages.ndim - dim - weights.ndim)
    return messages * weights.reshape(*weights.shape, *columns).to(messages.dtype)


def gather_scatter(
    spec: Any,
    old: Tensor | None,
    src: Tensor,
    index: Tensor,
    src_index: Tensor | None,
    weights: Tensor | None,
) -> Tensor:
    shape = resized(src.shape, spec.dim, spec.updates)
    index_map = _IndexMap(spec, spec.form, index, spec.shape, shape)
    messages = src.to(_accumulator(spec))
    if src_index is not None:
        sources = _IndexMap(spec, spec.src_form, src_index, src.shape, shape)
        messages = sources.gather(messages)
        index_map.keep(sources.index < sources.size)
    result = _reduce(spec, index_map, old, _weighted(messages, weights, spec.dim))[0]
    return result.to(spec.dtype).contiguous()


def contract(spec: Any, *arrays: Any) -> Tensor:
    by_slot, by_source, by_update, index, src_index, best, src, weights = arrays
    rows = spec.shape if spec.side != abi.SIDE_UPDATE else (by_slot if best is None else best).shape
    shape, wide = resized(rows, spec.dim, spec.updates), SHAPES.wide_dtype(spec.dtype)
    slots = _IndexMap(spec, spec.form, index, resized(rows, spec.dim, spec.slots), shape)
    sources = _IndexMap(
        spec, spec.src_form, src_index, resized(rows, spec.dim, spec.sources), shape
    )
    counted = (slots.index < slots.size) & (sources.index < sources.size)
    if best is not None and not spec.rectifies:
        offered = _weighted(sources.gather(src.to(wide)), weights, spec.dim).to(best.dtype)
        counted = counted & _ties(offered.to(wide), slots.gather(best.to(wide)))
    terms = _weighted(torch.ones_like(counted, dtype=wide), by_update, spec.dim)
    for index_map, factor in ((slots, by_slot), (sources, by_source)):
        terms = terms if factor is None else terms * index_map.gather(factor.to(wide))
    if spec.rectifies:
        is_positive = slots.gather(best.to(wide)) + sources.gather(src.to(wide)) > 0
        terms = torch.where(is_positive, terms, terms * spec.slope)
    terms = torch.where(counted, terms, 0)
    if spec.side == abi.SIDE_UPDATE:
        sums = terms.reshape(prod(shape[: spec.dim]), *spec.shape, -1).sum((0, -1))
    else:
        sums = (slots if spec.side == abi.SIDE_SLOT else sources).reduce(terms)
    return sums.to(spec.dtype).contiguous()


def statistic(spec: Any, src: Tensor, index: Tensor) -> Tensor:
    index_map = _IndexMap(
        spec, spec.form, index, resized(src.shape, spec.dim, spec.slots), src.shape
    )
    values, counts = src.to(SHAPES.wide_dtype(spec.dtype)), index_map.count()
    if spec.kind == abi.VARIANCE:
        # The first mean is rounded at the scale of the values, and the second removes that error.
        distances = values
        for _ in range(2):
            distances = distances - index_map.gather(
                index_map.reduce(distances) / counts.clamp(min=1)
            )
        result = index_map.reduce(distances * distances) / (counts - spec.correction).clamp(min=0)
    else:
        centres = index_map.reduce(values, abi.MAX, float("-inf"))
        centres = torch.where(centres.isinf(), 0, centres)
        shifted = values - index_map.gather(centres)
        logarithms = index_map.reduce(shifted.exp()).log()
        result = centres + logarithms
    if spec.kind in (abi.LOGSUMEXP, abi.VARIANCE):
        return torch.where(counts > 0, result, spec.fill).to(spec.dtype).contiguous()
    result = torch.where(
        index_map.index < index_map.size, shifted - index_map.gather(logarithms), float("-inf")
    )
    return (result.exp() if spec.kind == abi.SOFTMAX else result).to(spec.dtype)


def plan(spec: Any, index: Tensor) -> Tensor:
    """Fills in only the slot of each update, which is all that the ops here read of a plan."""
    if spec.form == abi.INDEX_OFFSETS:
        limits = torch.cat([index.new_zeros(1), index, index.new_full((1,), spec.updates)])
        torch._assert_async((limits[:-1] <= limits[1:]).all(), "Plan: an offset is out of order")
        positions = torch.arange(spec.updates, device=index.device)
        slots = torch.searchsorted(index.long().contiguous(), positions, right=True) - 1
    else:
        slots = _bounded(index, spec.slots, spec.bounds)
        torch._assert_async((slots <= spec.slots).all(), "Plan: an index is out of range")
    start = _kernels.plan_index_start(spec.updates)
    padding = _kernels.plan_words(spec.updates) - start - spec.updates
    return torch.nn.functional.pad(slots.int(), (start, padding))


def unique(spec: Any, keys: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    ordered, order = keys.sort()
    starts = (ordered != ordered.roll(1)) | (torch.arange(keys.shape[0], device=keys.device) == 0)
    ranks, count = starts.cumsum(0) - 1, starts.sum()
    torch._assert_async(count <= spec.capacity, "unique: the capacity is too small")
    padding = keys.new_full((spec.capacity,), torch.iinfo(keys.dtype).max)
    return padding.scatter(0, ranks, ordered), count, ranks.scatter(0, order, ranks).int()


def bincount(spec: Any, old: Tensor | None, index: Tensor) -> Tensor:
    slots = _bounded(index, spec.length, spec.bounds)
    counts = slots.new_zeros(spec.length + 1).scatter_add(0, slots, torch.ones_like(slots))
    return counts[:-1].clone() if old is None else old + counts[:-1]


def _rounded(reals: Tensor, bits: int) -> Tensor:
    """Rounds to a float of that many bits, and returns float64.

    float16 is done by hand, since ATen's conversion rounds twice.
    """
    if bits != 16:
        return reals.to(getattr(torch, f"float{bits}")).double()
    spacing = torch.exp2(reals.abs().log2().floor().clamp(min=-14) - 10)
    return (reals / spacing).round() * spacing


def edges(spec: Any, samples: Tensor) -> Tensor:
    precision = _kernels.edge_bits(SHAPES, spec, samples)
    is_from_samples = spec.automatic and samples.numel() > 0
    fit = partial(_rounded, bits=precision if is_from_samples else spec.arithmetic)
    if is_from_samples:
        low, high = samples.double().min(), samples.double().max()
    else:
        ends = (0.0, 1.0) if spec.automatic else (spec.low, spec.high)
        low, high = (fit(samples.new_full((), end, dtype=torch.float64)) for end in ends)
    margin = (low == high) * 0.5
    low, high = fit(low - margin), fit(high + margin)
    steps = fit(torch.arange(spec.bins + 1, dtype=torch.float64, device=samples.device))
    lower = fit(fit(steps[:-1] * fit(fit(high - low) / steps[-1])) + low)
    made = _rounded(torch.cat([lower, high[None]]), precision)
    return made.to(_kernels.edges_dtype(SHAPES, spec, samples))


def _comparable(column: Tensor, limits: Tensor) -> list[Tensor]:
    both = column, limits
    if all(x.dtype == torch.uint64 for x in both):
        return [x.long() ^ -(2**63) for x in both]
    is_real = any(x.is_floating_point() or x.dtype == torch.uint64 for x in both)
    return [x.to(torch.float64 if is_real else torch.long) for x in both]


def places(spec: Any, samples: Tensor, *given_edges: Tensor | None) -> Tensor:
    columns = [samples] if len(spec.sizes) == 1 else samples.unbind(1)
    flat = torch.zeros_like(columns[0], dtype=torch.long)
    if spec.axis >= 0:
        batches = resized(samples.shape, spec.axis, 1)
        flat = flat + torch.arange(prod(batches), device=samples.device).reshape(batches)
    kept = torch.ones_like(flat, dtype=torch.bool)
    for axis, (column, size) in enumerate(zip(columns, spec.sizes, strict=True)):
        limits = given_edges[axis]
        if limits is None:
            limits = edges(spec.even_bins(axis), samples)
        column, limits = _comparable(column, limits)
        bins = torch.searchsorted(limits.contiguous(), column.contiguous(), right=True) - 1
        bins = torch.where(column == limits[-1], size - 1, bins)
        kept = kept & (column == column if spec.flow else (bins >= 0) & (bins < size))
        flat = flat * (size + 2) + bins + 1 if spec.flow else flat * size + bins
    like = _kernels.places_like(SHAPES, spec, samples)
    return torch.where(kept, flat, spec.slots).reshape(like.shape).to(like.dtype)


def histogram(spec: Any, old: Tensor | None, samples: Tensor) -> Tensor:
    bits = spec.arithmetic, spec.precision
    even = specs.Places(False, -1, spec.bins, (spec.bins,), (spec.low, spec.high), bits)
    return bincount(specs.Bincount(abi.BOUNDS_DROP, spec.bins), old, places(even, samples, None))
