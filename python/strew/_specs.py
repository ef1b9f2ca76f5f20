"""What each op is told beside its arrays, once the arguments are checked.

The integers are those of the C API. The native side reads each spec's numbers in order, up to its
first tuple.
"""

from typing import Any, NamedTuple, TypeVar

Shape = tuple[int, ...]

SUM, MUL, MEAN, MIN, MAX, ASSIGN = range(6)
ERROR, DROP, WRAP, CLIP = range(4)
TENSOR, OFFSETS, COORDINATES, PLAN = range(4)
NO_FILL, REAL_FILL, INTEGER_FILL, IDENTITY_FILL = range(4)
SLOT, SOURCE, UPDATE = range(3)
SOFTMAX, LOG_SOFTMAX, LOGSUMEXP, VARIANCE = range(4)

MOST_AXES = 8
MOST_SLOTS = 2**32 - 2


class Scatter(NamedTuple):
    dim: int
    form: int
    bounds: int
    exact: bool
    reduce: int
    sorted: bool
    strategy: int
    include_self: bool
    skip_nan: bool
    saturate: bool
    fill_kind: int
    fill: float
    src_form: int  # These two are for gather_scatter.
    updates: int
    shape: Shape  # Of the result, as in every spec.
    dtype: Any


class Gather(NamedTuple):
    dim: int
    form: int
    bounds: int
    exact: bool  # For the gradient.
    shape: Shape


class Contract(NamedTuple):
    dim: int
    form: int
    bounds: int
    exact: bool
    side: int
    src_form: int
    updates: int
    slots: int
    sources: int
    shape: Shape
    dtype: Any


class Statistic(NamedTuple):
    dim: int
    form: int
    bounds: int
    exact: bool
    kind: int
    sorted: bool
    fill: float
    correction: float
    slots: int
    shape: Shape
    dtype: Any


class Grouping(NamedTuple):
    form: int
    bounds: int
    updates: int
    slots: int


class Bincount(NamedTuple):
    bounds: int
    length: int


class EvenBins(NamedTuple):
    low: float
    high: float
    bins: int
    automatic: bool  # For edges: the range is the samples' own.
    arithmetic: int = 64  # The bits of the float in which the edges of a range are computed.
    precision: int = 0  # Those of the edges. 0 is 32 for floats up to float32, and else 64.


class Places(NamedTuple):
    flow: bool
    axis: int  # -1 for none.
    slots: int
    sizes: Shape
    ranges: tuple[float, ...]  # Low and high for each axis. They are unused where it has edges.
    bits: Shape = ()  # `arithmetic` and `precision` for each axis, likewise.

    def even_bins(self, axis: int) -> EvenBins:
        low, high = self.ranges[2 * axis : 2 * axis + 2]
        arithmetic, precision = self.bits[2 * axis : 2 * axis + 2] or (64, 0)
        return EvenBins(low, high, self.sizes[axis], False, arithmetic, precision)


class Partial(NamedTuple):
    terms: int  # DLPack's dtype.
    reduce: int
    shape: Shape
    dtype: Any


def plain_scatter(
    route: Scatter | Gather | Statistic, reduce: int, fill: int, shape: Shape, dtype: Any
) -> Scatter:
    """A scatter with no options, along the index of another op."""
    options = (False, 0, True, False, False, INTEGER_FILL, fill, TENSOR, 0)
    fields: tuple[Any, ...] = (*tuple(route)[:4], reduce, *options, shape, dtype)
    return Scatter(*fields)


def resized(shape: Shape, dim: int, size: int) -> Shape:
    return (*shape[:dim], size, *shape[dim + 1 :])


SpecT = TypeVar("SpecT", Scatter, Gather, Statistic)
_FIELDS = {kind: kind._fields for kind in (Scatter, Gather, Statistic)}


def replaced(spec: SpecT, **changes: Any) -> SpecT:
    """`spec._replace`, which PyTorch 2.7 cannot compile. Nor can it compile a slice of a spec."""
    fields = zip(_FIELDS[type(spec)], spec, strict=True)
    return type(spec)(*[changes.get(name, value) for name, value in fields])
