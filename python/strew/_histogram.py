"""Histograms, with NumPy's bins. All but the plainest is a scatter to each sample's bin."""

import builtins
from collections.abc import Callable, Sequence
from math import inf, prod
from typing import Any

from strew import _abi as abi
from strew._arguments import (
    BOUNDS,
    ArrayT,
    Bounds,
    as_axis,
    as_size,
    asked_dtype,
    check_not_stray,
    choose,
    size_from_index,
)
from strew._binning import make_bins
from strew._bins import Bins, confined, is_narrow, is_sequence, real_array, widths_of
from strew._dtypes import COMPLEX, FORMATS, INTEGER, widens
from strew._framework import Array, Framework
from strew._frameworks import framework_of
from strew._ranges import float_bits
from strew._scatter import scatter
from strew._specs import Bincount, Places, Shape

_NUMBERS = {bool: "bool", int: "int64", float: "float64", complex: "complex128"}


def histogram(
    x: ArrayT,
    bins: Any = 10,
    range: Sequence[float] | None = None,
    density: bool = False,
    weights: Any = None,
    *,
    axis: int | None = None,
    out: ArrayT | None = None,
    dtype: Any = None,
    flow: bool = False,
    exact: bool | None = None,
) -> tuple[ArrayT, ArrayT]:
    """Counts samples in bins, as `numpy.histogram` does, and returns the counts and the edges.

    The top edge is counted. Samples outside the bins, and NaN, are dropped.

    Args:
        x: The samples, of any shape.
        bins: A number of even bins, or their edges.
        range: The ends of even bins. Without it, those of the samples, found on their device.
            As in NumPy, the dtype of the ends, if they have one, decides that of the edges.
        density: Divides by the total and by the width of each bin.
        weights: A number, one for each sample, or a last axis of several, which the counts then
            have too.
        axis: Takes a histogram along this axis. The others come first in the counts.
        out: Counts that are added to, for a stream of samples. It needs a range or edges.
        dtype: Of the counts. By default int64, or with float weights float32 or float64.
        flow: Adds a first bin for the samples below, and a last for those above.
        exact: Each sum of weights is the true one, rounded once.

    >>> strew.histogram(np.array([0.0, 0.5, 1.0]), 2, (0, 1))
    (array([1, 2]), array([0. , 0.5, 1. ]))
    """
    on = framework_of(x)
    samples = real_array(on, "x", x)
    along = -1 if axis is None else as_axis("axis", axis, samples.ndim)
    _check_fixed(out, bins, range)
    made = make_bins(on, samples, bins, range)
    counts = count(on, samples, [made], along, flow, weights, out, dtype, exact)
    if density:
        counts = _density(on, counts, [made], 0 if axis is None else samples.ndim - 1, flow)
    return counts, made.edges


def histogramdd(
    sample: Any,
    bins: Any = 10,
    range: Sequence[Sequence[float] | None] | None = None,
    density: bool = False,
    weights: Any = None,
    *,
    out: Any = None,
    dtype: Any = None,
    flow: bool = False,
    exact: bool | None = None,
) -> tuple[Any, list[Any]]:
    """A histogram of points `[N, D]`, or of a list of their D coordinates.

    `bins` is a number, or has a number or edges for each axis, and `range` has an entry for each.
    The rest is as for `histogram`. It returns the counts and a list of edges.

    >>> strew.histogramdd(np.array([[0.0, 0.0], [1.0, 0.0], [1.0, 1.0]]), 2)[0]
    array([[1, 0],
           [1, 1]])
    """
    if isinstance(sample, (list, tuple)) and sample and is_sequence(sample[0]):
        on = framework_of(sample[0])
        columns = _columns(on, {f"sample[{k}]": column for k, column in enumerate(sample)})
        points, shape = _stacked(on, columns), (columns[0].shape[0], len(columns))
    else:
        on = framework_of(sample)
        points = real_array(on, "sample", sample)
        points = points[:, None] if points.ndim == 1 else points
        columns, shape = [points], tuple(points.shape)
    if len(shape) != 2 or not 1 <= shape[1] <= abi.MAX_RANK:
        raise ValueError(f"sample has shape {shape}, but must be [N, 1 to {abi.MAX_RANK}]")
    axes, bits = shape[1], float_bits([on.format_of("sample", one.dtype) for one in columns])
    each_bins = bins if is_sequence(bins) else [bins] * axes
    each_range = [None] * axes if range is None else range
    for name, given in (("bins", each_bins), ("range", each_range)):
        if len(given) != axes:
            raise ValueError(f"{name} has {len(given)} entries, but the points have {axes} axes")
    if points is not None:
        columns = [points[:, k] for k in builtins.range(axes)]
    made = []
    for column, its_bins, limits in zip(columns, each_bins, each_range, strict=True):
        _check_fixed(out, its_bins, limits)
        made.append(make_bins(on, column, its_bins, limits, bits))
    samples = columns[0] if axes == 1 else (columns if points is None else points)
    counts = count(on, samples, made, -1, flow, weights, out, dtype, exact)
    return _density(on, counts, made, 0, flow) if density else counts, [one.edges for one in made]


def histogram2d(
    x: ArrayT,
    y: ArrayT,
    bins: Any = 10,
    range: Sequence[Sequence[float] | None] | None = None,
    density: bool = False,
    weights: Any = None,
    *,
    out: ArrayT | None = None,
    dtype: Any = None,
    flow: bool = False,
    exact: bool | None = None,
) -> tuple[ArrayT, ArrayT, ArrayT]:
    """`histogramdd` of two coordinates. One list of three or more edges serves for both.

    >>> counts, x_edges, y_edges = strew.histogram2d(np.array([0, 1]), np.array([1, 1]), [0, 1, 2])
    >>> counts
    array([[0, 1],
           [0, 1]])
    """
    if is_sequence(bins) and len(bins) > 2:
        bins = [bins, bins]
    columns = _columns(framework_of(x), {"x": x, "y": y})
    counts, edges = histogramdd(
        columns, bins, range, density, weights, out=out, dtype=dtype, flow=flow, exact=exact
    )
    return counts, edges[0], edges[1]


def bincount(
    x: ArrayT,
    weights: Any = None,
    minlength: int = 0,
    *,
    length: int | None = None,
    out: ArrayT | None = None,
    dtype: Any = None,
    bounds: Bounds = "error",
    exact: bool | None = None,
) -> ArrayT:
    """Counts each value of a 1-D array of integers, or sums their weights.

    There are `length` counts, or as many as `out` has. Without either, there are as many as the
    largest value needs and at least `minlength`, which on a GPU waits for the device. `bounds` is
    as for `scatter`, and the rest as for `histogram`.

    >>> strew.bincount(np.array([2, 0, 2]), minlength=4)
    array([1, 0, 2, 0])
    """
    on = framework_of(x)
    values = on.array("x", x)
    is_bool = on.format_of("x", values.dtype).name == "bool"
    index = on.index("x", on.cast(values, on.dtype("int32")) if is_bool else x, None)
    if index.ndim != 1:
        raise ValueError(f"x has shape {tuple(index.shape)}, but must have one axis")
    least = as_size("minlength", minlength)
    if length is not None:
        size = as_size("length", length)
    elif out is not None and on.output("out", out).ndim > 0:
        size = on.output("out", out).shape[0]
    else:
        size = size_from_index(on, index, "length")
        # The larger of the two, with no branch for torch.jit.trace to freeze.
        size = (size + least + abs(size - least)) // 2
        if size > least:
            check_not_stray(size, index.shape[0], (), "length")
    if size < least:
        raise ValueError(f"minlength is {least}, but there are only {size} counts")
    terms = as_terms(on, weights, index, index.shape)
    result: ArrayT = _add_up(on, index, (size,), terms, out, dtype, bounds, exact)
    return result


def _check_fixed(out: Array, bins: Any, limits: Any) -> None:
    if out is not None and limits is None and not is_sequence(bins):
        raise ValueError(
            "out is given, but automatic bins would move from one call to the next: "
            "give a range or edges"
        )


def _columns(on: Framework, columns: dict[str, Any]) -> list[Array]:
    arrays: list[Array] = []
    for name, column in columns.items():
        arrays.append(real_array(on, name, column, arrays[0] if arrays else None))
        if arrays[-1].ndim != 1 or arrays[-1].shape != arrays[0].shape:
            raise ValueError(
                f"{name} has shape {tuple(arrays[-1].shape)}, but the coordinates must each have "
                "one axis, of one length"
            )
    return arrays


def _stacked(on: Framework, columns: list[Array]) -> Array:
    """In the dtype that NumPy would compare them in, or None if the library lacks that."""
    formats = [on.format_of("sample", column.dtype) for column in columns]
    if len({held.name for held in formats}) == 1:
        return on.xp.stack(columns, 1)
    holders = [
        name for name in ("int64", "uint64") if all(widens(held, FORMATS[name]) for held in formats)
    ]
    common = FORMATS[holders[0] if holders else f"float{float_bits(formats)}"]
    if common.bits == 64 and is_narrow(on):
        return None
    return on.xp.stack([on.cast(column, on.dtype(common.name)) for column in columns], 1)


def as_terms(on: Framework, weights: Any, beside: Array, shape: Shape) -> Array:
    """As a row for each sample."""
    if weights is None:
        return None
    array = _as_weights(on, weights, beside)
    if array.ndim == 0:
        return on.xp.broadcast_to(array, (prod(shape),))
    if tuple(array.shape[: len(shape)]) != tuple(shape) or array.ndim > len(shape) + 1:
        raise ValueError(
            f"weights has shape {tuple(array.shape)}, but must have the {tuple(shape)} of the "
            "samples, and at most one more axis"
        )
    return array.reshape((prod(shape), *array.shape[len(shape) :]))


def _as_weights(on: Framework, weights: Any, beside: Array) -> Array:
    """A number gets the dtype that NumPy would give it, and is not copied from the host."""
    name = _NUMBERS.get(type(weights))
    if type(weights).__module__ == "numpy":
        if on.xp.__name__ == "torch" and on.xp.compiler.is_dynamo_compiling() and weights.ndim == 0:
            # There the number is already a tensor underneath.
            return on.array("weights", on.xp.as_tensor(weights).to(beside.device))
        if not hasattr(weights, "__len__"):
            name, weights = weights.dtype.name, weights.item()
    # JAX checks an integer that it must narrow.
    if name not in FORMATS or (name in ("int64", "uint64") and is_narrow(on)):
        return on.array("weights", weights, beside)
    return on.full((), weights, on.dtype(name), beside)


def count(
    on: Framework,
    samples: Array,
    bins: list[Bins],
    axis: int,
    flow: bool,
    weights: object = None,
    out: Array = None,
    dtype: object = None,
    exact: bool | None = None,
) -> Array:
    """With several axes of bins, `samples` are points or a list of their coordinates."""
    even = bins[0].even
    is_plain = len(bins) == 1 and axis < 0 and not flow and weights is None
    if even is not None and is_plain and not _cannot_confine(on, bins[0]):
        samples = confined(on, samples, bins[0])
        add = lambda into, _: on.apply("histogram", even, into, samples)  # noqa: E731
        return _accumulate(on, add, (even.bins,), None, out, dtype)

    batches = () if axis < 0 else (*samples.shape[:axis], *samples.shape[axis + 1 :])
    shape = (*batches, *[one.size + 2 * bool(flow) for one in bins])
    slots = as_size("the number of bins", prod(shape))
    if isinstance(samples, list):
        terms = as_terms(on, weights, samples[0], samples[0].shape)
        places = _locate_by_axis(on, samples, bins, flow, slots)
    else:
        each = samples.shape if len(bins) == 1 else samples.shape[:1]
        terms = as_terms(on, weights, samples, each)
        places = locate(on, samples, bins, axis, flow, slots)
    return _add_up(on, places, shape, terms, out, dtype, "drop", exact)


def _cannot_confine(on: Framework, bins: Bins) -> bool:
    return bins.limits is not None and is_narrow(on)


def locate(
    on: Framework, samples: Array, bins: list[Bins], axis: int, flow: bool, slots: int
) -> Array:
    """The place of each sample in the flattened counts, or one outside them."""
    if _cannot_confine(on, bins[0]):
        return _locate_within_limits(on, samples, bins[0], axis, flow, slots)
    ranges: list[float] = []
    bits: list[int] = []
    edges = [None] * abi.MAX_RANK
    for k, one in enumerate(bins):
        if one.even is None:
            edges[k] = one.edges if one.halves is None else one.halves
        ranges += (0.0, 0.0) if one.even is None else (one.even.low, one.even.high)
        bits += (64, 64) if one.even is None else (one.even.arithmetic, one.even.precision)
    sizes = tuple([one.size for one in bins])
    spec = Places(bool(flow), axis, slots, sizes, tuple(ranges), tuple(bits))
    return on.apply("places", spec, confined(on, samples, bins[0]), *edges)


def _locate_within_limits(
    on: Framework, samples: Array, bins: Bins, axis: int, flow: bool, slots: int
) -> Array:
    """With no float64 to move samples in, their places are moved. The kernels compare them."""
    assert bins.limits is not None
    where, size, (low, high) = on.xp.where, bins.size, bins.limits
    above, below = [make_bins(on, samples, edges, None) for edges in ([-inf, high], [low, inf])]
    width = size + 2 * bool(flow)
    flowing = slots // width * (size + 2)
    places = locate(on, samples, [bins._replace(limits=None)], axis, True, flowing)
    own = (places % (size + 2)).clip(1, size)
    own = where(locate(on, samples, [below], -1, True, 3) == 0, 0, own)
    own = where(locate(on, samples, [above], -1, True, 3) == 2, size + 1, own) - (not flow)
    is_kept = (places < flowing) & (own >= 0) & (own < width)
    return where(is_kept, places // (size + 2) * width + own, slots)


def _locate_by_axis(
    on: Framework, columns: list[Array], bins: list[Bins], flow: bool, slots: int
) -> Array:
    if slots >= 2**31:
        raise ValueError(f"{slots} bins are too many for int32: set jax_enable_x64")
    flat: Array = 0
    for column, one in zip(columns, bins, strict=True):
        size = one.size + 2 * bool(flow)
        places = locate(on, column, [one], -1, flow, size)
        flat = on.xp.where((flat >= 0) & (places < size), flat * size + places, -1)
    return flat


def total_dtype(on: Framework, terms: Array) -> Any:
    """What weights are summed in."""
    given = on.format_of("weights", terms.dtype)
    if given.kind != INTEGER:
        return on.wide_dtype(terms.dtype)
    return on.dtype("int64") if widens(given, FORMATS["int64"]) else terms.dtype


def needs_wider_sums(on: Framework, terms: Array, exact: bool | None) -> bool:
    """Whether sums in the dtype of the counts would be less accurate than NumPy's."""
    if on.is_deterministic() if exact is None else exact:
        return False
    return on.format_of("weights", total_dtype(on, terms)).name in ("float32", "complex64")


def is_complex(on: Framework, array: Array) -> bool:
    return on.format_of("array", array.dtype).kind == COMPLEX


def _add_up(
    on: Framework,
    places: Array,
    shape: Shape,
    terms: Array,
    out: Array,
    dtype: object,
    bounds: Bounds,
    exact: bool | None,
) -> Array:
    """Adds a term, or one, at each place of the flattened counts."""
    slots = prod(shape)
    spec = Bincount(choose("bounds", bounds, BOUNDS), slots)

    def add(into: Array, total: Any) -> Array:
        if terms is None:
            return on.apply("bincount", spec, into, places)
        if is_narrow(on) and total == on.dtype("int64"):
            return on.apply("bincount", spec, into, places, terms)  # A scatter would wrap.
        return scatter(terms, places, 0, slots, out=into, dtype=total, exact=exact, bounds=bounds)

    if terms is None or not needs_wider_sums(on, terms, exact):
        return _accumulate(on, add, shape, terms, out, dtype)
    # Where there is no float64, only an exact sum is as accurate.
    exact = is_narrow(on)
    wide = None if exact else on.dtype("complex128" if is_complex(on, terms) else "float64")
    return _accumulate(on, add, shape, terms, out, dtype, wide)


def _accumulate(
    on: Framework,
    add: Callable[[Array, Any], Array],
    bins_shape: Shape,
    terms: Array,
    out: Array,
    dtype: object,
    wide: Any = None,
) -> Array:
    """Gives counts their shape and dtype. `add(into, dtype)` makes flat ones, or adds to them.

    With `wide`, counts precise enough to show it are summed in that dtype and then rounded.
    """
    columns = () if terms is None else tuple(terms.shape[1:])
    shape = (*bins_shape, *columns)
    given = FORMATS["int64"] if terms is None else on.format_of("weights", terms.dtype)
    total = on.dtype("int64") if terms is None else total_dtype(on, terms)
    if out is not None:
        out = on.output("out", out)
        if tuple(out.shape) != shape:
            raise ValueError(f"out has shape {tuple(out.shape)}, but the counts have {shape}")
    wanted = asked_dtype(on, out, dtype, total)
    name = "dtype" if out is None else "out"
    held = on.format_of(name, wanted)
    if held.kind < given.kind or held.name == "bool":
        raise TypeError(f"{name} is {wanted}, which cannot hold sums of {given.name}")

    is_rounded = wide is not None and held.bits >= 32
    total = wide if is_rounded else total
    if wanted != total and (terms is None or is_rounded or not widens(given, held)):
        counts = on.cast(add(None, total).reshape(shape), wanted)
        return counts if out is None else on.assign(out, out + counts)
    if out is None:
        return add(None, wanted).reshape(shape)
    if len(bins_shape) == 1:
        return add(out, wanted)
    counts = add(out.reshape((prod(bins_shape), *columns)), wanted).reshape(shape)
    return out if on.is_packed(out) else on.assign(out, counts)


def _density(on: Framework, counts: Array, bins: list[Bins], batch_rank: int, flow: bool) -> Array:
    if flow:
        raise ValueError("density is true, but the bins for flow have no width")
    real = on.dtype("float64")
    density = counts if is_complex(on, counts) else on.cast(counts, real)
    total = density.sum(tuple(range(batch_rank, batch_rank + len(bins))), keepdims=True)
    for k, one in enumerate(bins):
        widths = widths_of(on, one)
        density = density / widths.reshape((one.size, *[1] * (counts.ndim - batch_rank - k - 1)))
    return density / total
