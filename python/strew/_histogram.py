"""The public histogram functions, which follow NumPy's."""

import builtins
from collections.abc import Sequence
from typing import Any

from strew import _abi as abi
from strew._arguments import ArrayT, Bounds, as_axis, as_size
from strew._binning import make_bins
from strew._bins import Bins, is_sequence, lacks_64_bit, real_array, widths_of
from strew._counting import add_up, as_terms, count, is_complex
from strew._dtypes import FORMATS, is_time, widens
from strew._errors import IndexValueError
from strew._framework import Array, Framework
from strew._frameworks import framework_of
from strew._ranges import float_bits
from strew._sizes import check_not_stray, size_from_index


def histogram(
    a: ArrayT | None = None,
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
    x: ArrayT | None = None,
) -> tuple[ArrayT, ArrayT]:
    """Counts samples in bins, as `numpy.histogram` does, and returns the counts and the edges.

    The top edge is counted. Samples outside the bins, NaN and NaT are dropped.

    Args:
        a: The samples, of any shape. They may be NumPy's datetime64 or timedelta64.
        bins: A number of even bins, their edges, or the name of one of NumPy's estimators, such as
            "auto". An estimator reads the samples on the host.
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
        x: Another name for `a`.

    >>> strew.histogram(np.array([0.0, 0.5, 1.0]), 2, (0, 1))
    (array([1, 2]), array([0. , 0.5, 1. ]))
    """
    if (a is None) == (x is None):
        raise TypeError("histogram takes its samples once, as a or as x")
    given = x if a is None else a
    on = framework_of(given)
    if out is not None:
        _check_fixed(bins, range)
    samples, made = _samples_and_bins(on, given, bins, range, weights)
    along = -1 if axis is None else as_axis("axis", axis, samples.ndim)
    counts = count(on, [samples], [made], along, flow, weights, out, dtype, exact)
    if density:
        counts = _density(on, counts, [made], 0 if axis is None else samples.ndim - 1, flow)
    return counts, made.edges


def histogram_bin_edges(
    a: ArrayT, bins: Any = 10, range: Sequence[float] | None = None, weights: Any = None
) -> ArrayT:
    """The edges that `histogram` would use, for bins that several calls are to share.

    >>> strew.histogram_bin_edges(np.array([0.0, 1.0, 1.0, 4.0]), "sqrt")
    array([0., 2., 4.])
    """
    on = framework_of(a)
    samples, made = _samples_and_bins(on, a, bins, range, weights)
    as_terms(on, weights, samples, samples.shape)
    if is_sequence(bins):
        # The kernels check the order of edges as they count, so this counts no samples.
        count(on, [samples.flatten()[:0]], [made], -1, False)
    return made.edges  # type: ignore[no-any-return]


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
    if is_time(sample) and sample.ndim in (1, 2):
        sample = [sample] if sample.ndim == 1 else list(sample.T)
    if isinstance(sample, (list, tuple)) and sample and is_sequence(sample[0]):
        on, points = framework_of(sample[0]), None
        columns = _columns(on, {f"sample[{k}]": column for k, column in enumerate(sample)})
        _check_points((columns[0].shape[0], len(columns)))
    else:
        on = framework_of(sample)
        points = real_array(on, "sample", sample)
        points = points[:, None] if points.ndim == 1 else points
        _check_points(tuple(points.shape))
        columns = [points[:, k] for k in builtins.range(points.shape[1])]
    columns, made = _columns_and_bins(on, columns, bins, range, out, points)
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
    on = framework_of(x)
    columns, made = _columns_and_bins(on, _columns(on, {"x": x, "y": y}), bins, range, out, None)
    counts = count(on, columns, made, -1, flow, weights, out, dtype, exact)
    return _density(on, counts, made, 0, flow) if density else counts, made[0].edges, made[1].edges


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
    try:
        result: ArrayT = add_up(on, index, (size,), terms, out, dtype, bounds, exact)
    except IndexError as error:
        raise IndexValueError(*error.args) from None
    return result


def _samples_and_bins(
    on: Framework, given: Any, bins: Any, limits: Any, weights: Any
) -> tuple[Array, Bins]:
    # The modules that this imports late import NumPy.
    is_estimated = isinstance(bins, str)
    if is_estimated and weights is not None:
        raise TypeError(f"bins is {bins!r}, but estimators take no weights: give a number or edges")
    if on.needs_host_bins(given, bins, limits):
        from strew._host_bins import host_bins

        return host_bins("a", given, bins, limits)
    samples = real_array(on, "a", given)
    if is_estimated:
        from strew._estimators import estimate

        bins = estimate(on, samples, bins, limits)
    return samples, make_bins(on, samples, bins, limits)


def _columns_and_bins(
    on: Framework, columns: list[Array], bins: Any, limits: Any, out: Array, points: Array
) -> tuple[list[Array], list[Bins]]:
    """`points` is the array that the columns are slices of, or None if they are separate."""
    axes = len(columns)
    each_bins = bins if is_sequence(bins) else [bins] * axes
    each_range = [None] * axes if limits is None else limits
    for name, given in (("bins", each_bins), ("range", each_range)):
        if len(given) != axes:
            raise ValueError(f"{name} has {len(given)} entries, but the points have {axes} axes")
    made_on_host = {}
    for k, column in enumerate(columns):
        if out is not None:
            _check_fixed(each_bins[k], each_range[k])
        if points is None and on.needs_host_bins(column):
            from strew._host_bins import host_bins

            name = f"coordinate {k}"
            columns[k], made_on_host[k] = host_bins(name, column, each_bins[k], each_range[k])
    sources = columns if points is None else [points]
    bits = float_bits([on.format_of("sample", one.dtype) for one in sources])
    if points is None:
        columns = _promoted(on, columns)
    return columns, [
        made_on_host.get(k) or make_bins(on, column, each_bins[k], each_range[k], bits)
        for k, column in enumerate(columns)
    ]


def _check_points(shape: tuple[int, ...]) -> None:
    if len(shape) != 2 or not 1 <= shape[1] <= abi.MAX_RANK:
        raise ValueError(f"sample has shape {shape}, but must be [N, 1 to {abi.MAX_RANK}]")


def _check_fixed(bins: Any, limits: Any) -> None:
    if isinstance(bins, str) or (limits is None and not is_sequence(bins)):
        raise ValueError(
            "out is given, but automatic bins would move from one call to the next: "
            "give a range or edges, and no estimator"
        )


def _columns(on: Framework, columns: dict[str, Any]) -> list[Array]:
    arrays: list[Array] = []
    for name, column in columns.items():
        if on.needs_host_bins(column):
            arrays.append(column)
        else:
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
