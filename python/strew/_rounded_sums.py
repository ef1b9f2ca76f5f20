"""Sums and means of integers into floats, rounded once.

Each integer is split into digits that a float holds exactly, and those go through an exact sum.
"""

import math

from strew import _abi as abi
from strew import _specs as specs
from strew._framework import Array, Framework
from strew._index_map import IndexMap
from strew._integer_sums import digits_of
from strew._specs import Gather, Scatter, plain_scatter, resized

# float32 holds a digit of this width. The number of digits is then a power of two, so multiplying
# by it is exact.
_DIGIT_BITS = 16
_FLAT = Gather(0, abi.INDEX_TENSOR, abi.BOUNDS_DROP, True, ())


def rounded_sum(
    on: Framework, spec: Scatter, old: Array, src: Array, index: Array, rows: Array = None
) -> Array:
    """Returns float32 or float64 values that round to `spec.dtype` as the true results would.

    `old` is one more term of each slot, and `rows` is the `src_index` of `gather_scatter`.
    """
    xp, real, is_mean = on.xp, on.wide_dtype(spec.dtype), spec.reduce == abi.MEAN
    slots = on.arange(math.prod(spec.shape), src)
    src, places = _flat_updates(on, spec, slots, src, index, rows)
    digits = digits_of(on, src, _DIGIT_BITS)[::-1]
    # A mean divides by the number of digits too, so each is scaled up to make up for that.
    copies = len(digits) if is_mean else 1
    terms = [on.cast(x, real) * (copies * 2.0 ** (_DIGIT_BITS * k)) for k, x in enumerate(digits)]
    targets = [places] * len(digits)
    if old is not None:
        terms += [on.cast(old, real).reshape(slots.shape)] * copies
        targets += [slots] * copies
    values, places = xp.concatenate(terms), xp.concatenate(targets)
    adding = plain_scatter(_FLAT, tuple(slots.shape), real, spec.reduce)
    result = on.apply("scatter", adding, None, values, places)
    if real != spec.dtype:
        nearest, owners = on.detach(result), places if is_mean else slots
        taken = on.apply(
            "gather", specs.replaced(_FLAT, shape=tuple(owners.shape)), nearest, owners
        )
        both = xp.concatenate([on.detach(values), -taken]), xp.concatenate([places, owners])
        excess = on.apply("scatter", specs.replaced(adding, reduce=abi.SUM), None, *both)
        result = result + _step_to_odd(on, nearest, excess)
    return result.reshape(spec.shape)


def _flat_updates(
    on: Framework, spec: Scatter, slots: Array, src: Array, index: Array, rows: Array
) -> tuple[Array, Array]:
    """Each element of the updates, and its place in the flattened result, or -1."""
    shape = src.shape if rows is None else resized(src.shape, spec.dim, spec.updates)
    places = IndexMap(on, spec, index, spec.shape, shape).gather(slots.reshape(spec.shape) + 1)
    if rows is not None:
        sources = IndexMap(on, specs.replaced(spec, form=spec.src_form), rows, src.shape, shape)
        src, places = sources.gather(src), on.xp.where(sources.slots() < 0, 0, places)
    size = math.prod(shape)
    return src.reshape((size,)), places.reshape((size,)) - 1


def _step_to_odd(on: Framework, nearest: Array, excess: Array) -> Array:
    """Returns the step that turns rounding to nearest into rounding to odd.

    A result that was rounded to odd can be rounded again to a narrower float, with no error from
    double rounding.
    """
    xp, is_inexact = on.xp, abs(excess) > 0
    nearest = xp.where(is_inexact, nearest, 1)
    beyond = xp.copysign(on.full((), math.inf, excess.dtype, excess), excess)
    step = xp.nextafter(nearest, beyond) - nearest
    # Halfway between two floats rounds to the even one.
    return xp.where(is_inexact & (nearest + step / 2 == nearest), step, 0)
