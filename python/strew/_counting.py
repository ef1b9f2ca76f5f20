"""Fills a histogram's counts, once its bins are made.

An unweighted histogram with even bins is one op. Any other is one call too, unless it is traced or
needs a gradient. It then finds each sample's place, which is its index in the flattened counts, and
scatters to those places.
"""

from collections.abc import Callable
from functools import partial
from math import inf, prod
from typing import Any

from strew import _abi as abi
from strew._arguments import BOUNDS, Bounds, as_size, asked_dtype, choose
from strew._binning import make_bins
from strew._bins import Bins, clamp_to_limits, lacks_64_bit
from strew._dtypes import COMPLEX, FORMATS, INTEGER, widens
from strew._framework import Array, Framework, ShapeDtype
from strew._scatter import scatter
from strew._specs import Bincount, Places, Shape, WholeHistogram

_NUMBERS = {bool: "bool", int: "int64", float: "float64", complex: "complex128"}


def as_terms(on: Framework, weights: Any, beside: Array, shape: Shape) -> Array:
    """Returns the weights with one row for each sample, or None if there are none."""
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
    """Makes an array of the weights.

    A number gets the dtype that NumPy would give it, and is filled in on the device.
    """
    name = _NUMBERS.get(type(weights))
    if type(weights).__module__ == "numpy":
        if on.xp.__name__ == "torch" and on.xp.compiler.is_dynamo_compiling() and weights.ndim == 0:
            # Under torch.compile, a NumPy scalar is already backed by a tensor.
            return on.array("weights", on.xp.as_tensor(weights).to(beside.device))
        if not hasattr(weights, "__len__"):
            name, weights = weights.dtype.name, weights.item()
    # Without x64, JAX must narrow a 64-bit integer, and `array` checks that it fits.
    if name not in FORMATS or (name in ("int64", "uint64") and lacks_64_bit(on)):
        return on.array("weights", weights, beside)
    return on.full((), weights, on.dtype(name), beside)


def count(
    on: Framework,
    columns: list[Array],
    bins: list[Bins],
    axis: int,
    flow: bool,
    weights: object = None,
    out: Array = None,
    dtype: object = None,
    exact: bool | None = None,
    points: Array = None,
) -> Array:
    """Returns the counts. There is an array of samples for each axis of bins.

    If the columns are slices of one array of `points`, passing it saves stacking them again.
    """
    even, samples = bins[0].even, columns[0]
    is_plain = len(bins) == 1 and axis < 0 and not flow and weights is None
    if even is not None and is_plain and not _cannot_clamp(on, bins[0]):
        samples = clamp_to_limits(on, samples, bins[0])
        add = lambda into, _: on.apply("histogram", even, into, samples)  # noqa: E731
        return _accumulate(on, add, (even.bins,), None, out, dtype)

    batches = () if axis < 0 else (*samples.shape[:axis], *samples.shape[axis + 1 :])
    shape = (*batches, *[one.size + 2 * bool(flow) for one in bins])
    slots = as_size("the number of bins", prod(shape))
    terms = as_terms(on, weights, samples, samples.shape)
    edges = _listed_edges(bins)
    # Several weights take one more axis, and complex ones another.
    has_room = max(len(shape), samples.ndim) + 2 <= abi.MAX_RANK
    is_eager = on.can_launch_in_place(
        None if out is None else on.output("out", out), (terms, *columns, *edges)
    )
    if is_eager and has_room and _is_of_one_kind(on, terms, out, dtype):
        is_exact = bool(on.is_deterministic() if exact is None else exact)
        spec = WholeHistogram(bool(flow), axis, *_ranges_and_bits(bins), is_exact)
        inputs = (*edges, clamp_to_limits(on, samples, bins[0]), *columns[1:])
        add = partial(_add_whole, on, spec, shape, terms, inputs)
        return _accumulate(on, add, shape, terms, out, dtype, _wider_dtype(on, terms, exact))

    if len({on.format_of("sample", column.dtype).name for column in columns}) > 1:
        places = _locate_by_axis(on, columns, bins, flow, slots)
    else:
        if len(columns) == 1:
            points = samples
        elif points is None:
            points = on.xp.stack(columns, 1)
        places = locate(on, points, bins, axis, flow, slots)
    return add_up(on, places, shape, terms, out, dtype, "drop", exact)


def _is_of_one_kind(on: Framework, terms: Array, out: Array, dtype: object) -> bool:
    """Whether the counts are integers, floats or complex as the weights are."""
    if terms is None or (out is None and dtype is None):
        return True
    wanted = on.format_of("dtype" if out is None else "out", asked_dtype(on, out, dtype, None))
    return wanted.kind == on.format_of("weights", terms.dtype).kind


def _add_whole(
    on: Framework,
    spec: WholeHistogram,
    shape: Shape,
    terms: Array,
    inputs: tuple[Array, ...],
    into: Array,
    dtype: Any,
) -> Array:
    """The `add` of `_accumulate`. `inputs` are the edges of each axis, and then its samples."""
    samples, row = inputs[-1], () if terms is None else tuple(terms.shape[1:])
    if into is None:
        into = on.allocate(ShapeDtype((prod(shape), *row), dtype), samples, zeroed=True)
    weights = None if terms is None else terms.reshape((*samples.shape, *row))
    on.launch_in_place("whole_histogram", spec, (into.reshape((*shape, *row)),), (weights, *inputs))
    return into


def _listed_edges(bins: list[Bins]) -> list[Array]:
    listed = [one.edges if one.halves is None else one.halves for one in bins]
    return [edges if one.even is None else None for one, edges in zip(bins, listed, strict=True)]


def _ranges_and_bits(bins: list[Bins]) -> tuple[tuple[float, ...], tuple[int, ...]]:
    ranges: list[float] = []
    bits: list[int] = []
    for one in bins:
        ranges += (0.0, 0.0) if one.even is None else (one.even.low, one.even.high)
        bits += (64, 64) if one.even is None else (one.even.arithmetic, one.even.precision)
    return tuple(ranges), tuple(bits)


def _cannot_clamp(on: Framework, bins: Bins) -> bool:
    return bins.limits is not None and lacks_64_bit(on)


def locate(
    on: Framework, samples: Array, bins: list[Bins], axis: int, flow: bool, slots: int
) -> Array:
    """Returns each sample's index in the flattened counts, or one out of range if it has no bin."""
    if _cannot_clamp(on, bins[0]):
        return _locate_within_limits(on, samples, bins[0], axis, flow, slots)
    edges = _listed_edges(bins) + [None] * (abi.MAX_RANK - len(bins))
    sizes = tuple([one.size for one in bins])
    spec = Places(bool(flow), axis, slots, sizes, *_ranges_and_bits(bins))
    return on.apply("places", spec, clamp_to_limits(on, samples, bins[0]), *edges)


def _locate_within_limits(
    on: Framework, samples: Array, bins: Bins, axis: int, flow: bool, slots: int
) -> Array:
    """Applies the bins' limits in a library that has no float64 to clamp the samples in.

    The kernels can still compare in float64. So this locates each sample against each limit too,
    and corrects its place.
    """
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
    """Returns the default dtype of counts that sum these weights."""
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


def add_up(
    on: Framework,
    places: Array,
    shape: Shape,
    terms: Array,
    out: Array,
    dtype: object,
    bounds: Bounds,
    exact: bool | None,
) -> Array:
    """Adds each term at its place in the flattened counts. Without terms, it adds ones."""
    slots = prod(shape)
    spec = Bincount(choose("bounds", bounds, BOUNDS), slots)

    def add(into: Array, total: Any) -> Array:
        if terms is None:
            return on.apply("bincount", spec, into, places)
        if lacks_64_bit(on) and total == on.dtype("int64"):
            return on.apply("bincount", spec, into, places, terms)  # A scatter would wrap.
        return scatter(terms, places, 0, slots, out=into, dtype=total, exact=exact, bounds=bounds)

    wide = _wider_dtype(on, terms, exact)
    if wide is not None:
        # Where there is no float64, only an exact sum is as accurate.
        exact = lacks_64_bit(on)
        wide = None if exact else wide
    return _accumulate(on, add, shape, terms, out, dtype, wide)


def _wider_dtype(on: Framework, terms: Array, exact: bool | None) -> Any:
    """The dtype in which to sum the terms, or None if that of the counts will do."""
    if terms is None or not needs_wider_sums(on, terms, exact):
        return None
    return on.dtype("complex128" if is_complex(on, terms) else "float64")


def _accumulate(
    on: Framework,
    add: Callable[[Array, Any], Array],
    bins_shape: Shape,
    terms: Array,
    out: Array,
    dtype: object,
    wide: Any = None,
) -> Array:
    """Makes counts of the right shape and dtype, or adds them to `out`.

    `add(into, dtype)` adds to flat counts, or makes them if `into` is None. If `wide` is given,
    counts of 32 bits or more are summed in that dtype and then rounded.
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
    fmt = on.format_of(name, wanted)
    if fmt.kind < given.kind or fmt.name == "bool":
        raise TypeError(f"{name} is {wanted}, which cannot hold sums of {given.name}")

    is_rounded = wide is not None and fmt.bits >= 32
    total = wide if is_rounded else total
    if wanted != total and (terms is None or is_rounded or not widens(given, fmt)):
        counts = on.cast(add(None, total).reshape(shape), wanted)
        return counts if out is None else on.assign(out, out + counts)
    if out is None:
        return add(None, wanted).reshape(shape)
    if len(bins_shape) == 1:
        return add(out, wanted)
    counts = add(out.reshape((prod(bins_shape), *columns)), wanted).reshape(shape)
    return out if on.is_contiguous(out) else on.assign(out, counts)
