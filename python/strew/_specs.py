"""The specs: everything that an op needs besides its arrays, once the arguments are checked.

A class here is the one declaration of an op's fields. PyTorch's schemas are made from it, and
native/calls.cc reads its fields by name, and refuses a call with one missing or left over.

Saved PyTorch models list the fields by position, so a new field must come last and have a default.
"""

from typing import Annotated, Any, NamedTuple, TypeVar

from strew._abi import AUTOMATIC, FILL_INTEGER, INDEX_TENSOR, SUM

Size = Annotated[int, "It may be a symbol while a program is traced."]
Shape = tuple[Size, ...]
Number = Annotated[float, "An integer stays one, since a float cannot hold every int64."]
DType = Annotated[Any, "It is the array library's own dtype."]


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
    fill: Number
    src_form: int  # Only gather_scatter uses this field and the next.
    updates: Size
    shape: Shape  # In every spec, `shape` and `dtype` are those of the result.
    dtype: DType


class ScatterGradients(NamedTuple):
    """Those fields of a Scatter that its gradients depend on. The call is never traced."""

    dim: int
    form: int
    bounds: int
    exact: bool
    reduce: int
    include_self: bool  # It is false if there was no `out`.
    skip_nan: bool
    src_form: int
    updates: int

    @staticmethod
    def of(spec: Scatter, includes_out: bool) -> "ScatterGradients":
        options = (includes_out, spec.skip_nan, spec.src_form, spec.updates)
        return ScatterGradients._make((*spec[:5], *options))


class Gather(NamedTuple):
    dim: int
    form: int
    bounds: int
    exact: bool  # Only the gradient, which is a scatter, uses it.
    shape: Shape


class Contract(NamedTuple):
    dim: int
    form: int
    bounds: int
    exact: bool
    side: int
    src_form: int
    updates: Size
    slots: Size
    sources: Size
    shape: Shape
    dtype: DType
    # If true, the arrays of `winners_of` are the two terms of a leaky ReLU's input instead.
    rectifies: bool = False
    slope: float = 0.0


class Statistic(NamedTuple):
    dim: int
    form: int
    bounds: int
    exact: bool
    kind: int
    sorted: bool
    fill: float
    correction: float
    slots: Size
    shape: Shape
    dtype: DType


class Grouping(NamedTuple):
    """How to build a plan."""

    form: int
    bounds: int
    updates: Size
    slots: Size


class Unique(NamedTuple):
    capacity: Size
    waits: bool  # If true, the count will be read, and no key past it will.


class Bincount(NamedTuple):
    bounds: int
    length: Size


class EvenBins(NamedTuple):
    low: float
    high: float
    bins: Size
    automatic: bool  # If true, the edges span the samples, and `low` and `high` are unused.
    arithmetic: int = 64  # The edges of a range are computed in a float with this many bits.
    # The edges are stored with this many bits. With 0, they have 32 if the samples are floats of
    # up to 32 bits, and otherwise 64.
    precision: int = 0


class Places(NamedTuple):
    """How to find each sample's index in the flattened counts of a histogram."""

    flow: bool
    axis: int  # It is -1 for one histogram of all the samples.
    slots: Size
    sizes: Shape
    # These two have a pair for each axis, which is unused if the axis has explicit edges. The pairs
    # are the `low` and `high` of EvenBins, and its `arithmetic` and `precision`.
    ranges: tuple[float, ...]
    bits: tuple[int, ...] = ()

    def even_bins(self, axis: int) -> EvenBins:
        low, high = self.ranges[2 * axis : 2 * axis + 2]
        return EvenBins(low, high, self.sizes[axis], False, *self.bits[2 * axis : 2 * axis + 2])


class WholeHistogram(NamedTuple):
    """Any histogram in one call, which is never traced. The fields are as in Places."""

    flow: bool
    axis: int
    ranges: tuple[float, ...]
    bits: tuple[int, ...]
    exact: bool


class Partial(NamedTuple):
    """How to add to, merge or round exact partial sums."""

    terms: int  # It is the `Format.dlpack` of the values that were added.
    reduce: int
    shape: Shape
    dtype: DType


class Fetch(NamedTuple):
    op: int


class NoOptions(NamedTuple):
    pass


def plain_scatter(
    like: Scatter | Gather | Statistic, shape: Shape, dtype: Any, reduce: int = SUM, fill: int = 0
) -> Scatter:
    """A scatter with default options, which reads its index as the op `like` does."""
    return Scatter(
        dim=like.dim,
        form=like.form,
        bounds=like.bounds,
        exact=like.exact,
        reduce=reduce,
        sorted=False,
        strategy=AUTOMATIC,
        include_self=True,
        skip_nan=False,
        saturate=False,
        fill_kind=FILL_INTEGER,
        fill=fill,
        src_form=INDEX_TENSOR,
        updates=0,
        shape=shape,
        dtype=dtype,
    )


def resized(shape: Shape, dim: int, size: int) -> Shape:
    shape = tuple(shape)  # Slicing a torch.Size is much slower.
    return shape[:dim] + (size,) + shape[dim + 1 :]


SpecT = TypeVar("SpecT", Scatter, Gather, Contract, Statistic)
_FIELDS = {kind: kind._fields for kind in (Scatter, Gather, Contract, Statistic)}


def replaced(spec: SpecT, **changes: Any) -> SpecT:
    """Like `spec._replace`, which PyTorch 2.7 cannot compile."""
    names = _FIELDS[type(spec)]
    for name in changes:
        if name not in names:
            raise TypeError(f"the spec has no field {name!r}")
    return type(spec)(*[changes.get(name, value) for name, value in zip(names, spec, strict=True)])
