"""The public histogram functions, which follow NumPy's."""

import builtins
from collections.abc import Sequence
from typing import Any

from strew import _abi as abi
from strew._arguments import ArrayT, Bounds, as_axis, as_size
from strew._binning import make_bins
from strew._bins import Bins, is_sequence, lacks_64_bit, real_array, widths_of
from strew._counting import add_up, as_terms, count, is_complex
from strew._dtypes import FORMATS, widens
from strew._framework import Array, Framework
from strew._frameworks import framework_of
from strew._ranges import float_bits
from strew._sizes import check_not_stray, size_from_index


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
        weights: One number, or one weight for each sample. With an extra last axis, each sample has
            several weights, and the counts gain that axis too.
        axis: Takes a histogram along this axis. The others come first in the counts.
        out: Counts that are added to, for a stream of samples. It needs a range or edges.
        dtype: That of the counts. By default it is int64, or float32 or float64 for float weights.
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
    counts = count(on, [samples], [made], along, flow, weights, out, dtype, exact)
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
        points, shape = None, (columns[0].shape[0], len(columns))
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
    columns = (
        _promoted(on, columns) if points is None else [points[:, k] for k in builtins.range(axes)]
    )
    made = []
    for column, its_bins, limits in zip(columns, each_bins, each_range, strict=True):
        _check_fixed(out, its_bins, limits)
        made.append(make_bins(on, column, its_bins, limits, bits))
    counts = count(on, columns, made, -1, flow, weights, out, dtype, exact, points)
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
        # This is max(size, least), written without a branch that torch.jit.trace would freeze.
        size = (size + least + abs(size - least)) // 2
        if size > least:
            check_not_stray(size, index.shape[0], (), "length")
    if size < least:
        raise ValueError(f"minlength is {least}, but there are only {size} counts")
    terms = as_terms(on, weights, index, index.shape)
    result: ArrayT = add_up(on, index, (size,), terms, out, dtype, bounds, exact)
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


def _promoted(on: Framework, columns: list[Array]) -> list[Array]:
    """Gives the columns the one dtype that NumPy would, unless the library lacks it."""
    formats = [on.format_of("sample", column.dtype) for column in columns]
    if len({fmt.name for fmt in formats}) == 1:
        return columns
    holders = [
        name for name in ("int64", "uint64") if all(widens(fmt, FORMATS[name]) for fmt in formats)
    ]
    common = FORMATS[holders[0] if holders else f"float{float_bits(formats)}"]
    if common.bits == 64 and lacks_64_bit(on):
        return columns
    return [on.cast(column, on.dtype(common.name)) for column in columns]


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
