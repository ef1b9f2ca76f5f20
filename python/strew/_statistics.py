"""Statistics of the floats that go to each slot. Each works on distances from a maximum or mean."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from strew import _abi as abi
from strew import _scratch
from strew._arguments import (
    BOUNDS,
    SKIPS_NAN,
    ArrayT,
    as_axis,
    as_real,
    as_size,
    choose,
    result_dtype,
)
from strew._dtypes import FLOAT, INTEGER, is_time
from strew._framework import Array, Framework, ShapeDtype
from strew._index_map import IndexMap
from strew._integer_to_float import holds, in_signed_order
from strew._options import STATISTIC_DEFAULTS, StatisticOptions, with_defaults
from strew._plan import index_and_form, slots_of
from strew._scalars import broadcast_scalar, framework_and_src
from strew._sizes import check_not_stray
from strew._specs import Statistic, resized

if TYPE_CHECKING:
    from typing_extensions import Unpack


def scatter_softmax(
    src: ArrayT,
    index: Any,
    dim: int = 0,
    dim_size: int | None = None,
    *,
    log: bool = False,
    **options: Unpack[StatisticOptions],
) -> ArrayT:
    """The softmax among the updates of each slot, or with `log` its logarithm.

    The result has the shape of `src`, and an update that is dropped or skipped has probability 0.
    It takes `scatter`'s `dtype`, `exact`, `sorted`, `bounds` and `nan`.

    >>> strew.scatter_softmax(np.array([3.0, 9.0, 3.0]), np.array([0, 1, 0]))
    array([0.5, 1. , 0.5])
    """
    kind = abi.LOG_SOFTMAX if log else abi.SOFTMAX
    return _statistic(kind, src, index, dim, dim_size, 0.0, 0.0, options)


def scatter_logsumexp(
    src: ArrayT,
    index: Any,
    dim: int = 0,
    dim_size: int | None = None,
    *,
    fill: Any = 0.0,
    **options: Unpack[StatisticOptions],
) -> ArrayT:
    """The logarithm of each slot's sum of exponentials.

    An empty slot holds `fill`, for which "identity" is minus infinity. It takes `scatter`'s
    `dtype`, `exact`, `sorted`, `bounds` and `nan`.

    >>> strew.scatter_logsumexp(np.array([1000.0, 1000.0]), np.array([0, 0])).round(2)
    array([1000.69])
    """
    if isinstance(fill, str):
        fill = choose("fill", fill, {"identity": float("-inf")})
    return _statistic(abi.LOGSUMEXP, src, index, dim, dim_size, fill, 0.0, options)


def scatter_var(
    src: ArrayT,
    index: Any,
    dim: int = 0,
    dim_size: int | None = None,
    *,
    correction: float = 0,
    fill: float = 0.0,
    **options: Unpack[StatisticOptions],
) -> ArrayT:
    """The variance of each slot. The divisor is its count less `correction`, NumPy's `ddof`.

    An empty slot holds `fill`. It takes `scatter`'s `dtype`, `exact`, `sorted`, `bounds` and `nan`.

    >>> strew.scatter_var(np.array([1.0, 3.0, 5.0]), np.array([0, 0, 1]))
    array([1., 0.])
    """
    return _statistic(abi.VARIANCE, src, index, dim, dim_size, fill, correction, options)


def scatter_std(
    src: ArrayT,
    index: Any,
    dim: int = 0,
    dim_size: int | None = None,
    *,
    correction: float = 0,
    fill: Any = 0.0,
    **options: Unpack[StatisticOptions],
) -> ArrayT:
    """The standard deviation of each slot: the root of `scatter_var`, whose arguments it takes.

    Where a slot's values are all equal, their gradient is 0. Times give a timedelta64.

    >>> strew.scatter_std(np.array([1.0, 5.0, 5.0]), np.array([0, 0, 1]))
    array([2., 0.])
    """

    def std(values: Array, fill: float | None, options: Any, skipped: Array) -> Any:
        on, values = framework_and_src(values, index, None, options.get("dtype"), is_real=True)
        wanted = _float_dtype(on, values, options.get("dtype"))
        # A narrow float may hold the root but not the variance.
        is_integer = on.format_of("src", values.dtype).kind == INTEGER
        wide = on.dtype("float64") if is_integer else on.wide_dtype(wanted)
        empty = 0.0 if fill is None else as_real("fill", fill)
        options = {**options, "dtype": wide}
        # No variance is negative, so -1 marks an empty slot.
        variances = _statistic(
            abi.VARIANCE, values, index, dim, dim_size, -1.0, correction, options, skipped
        )
        # The root's slope is infinite at 0, which would make the gradient NaN.
        where, has_no_root = on.xp.where, variances <= 0
        roots = where(has_no_root, 0, on.xp.sqrt(where(has_no_root, 1, variances)))
        return on.cast(where(variances < 0, empty, roots), wanted)

    if is_time(src):
        # This is imported late, because it imports NumPy.
        from strew._time_reductions import std_of_times

        return std_of_times(std, src, fill, options)  # type: ignore[no-any-return]
    return std(src, fill, options, None)  # type: ignore[no-any-return]


def _float_dtype(on: Framework, src: Array, dtype: object) -> Any:
    """Returns the dtype of a statistic of `src`."""
    if dtype is None and on.wants_float32(src):
        dtype = on.wide_dtype(src.dtype)
    wanted = result_dtype(on, src, None, dtype)
    if on.format_of("dtype", wanted).kind != FLOAT:
        is_integer = on.format_of("src", src.dtype).kind == INTEGER
        hint = ", or dtype must be a float" if is_integer else ""
        raise TypeError(f"src has dtype {src.dtype}, but must hold floats{hint}")
    return wanted


def _statistic(
    kind: int,
    src: ArrayT,
    index: Any,
    dim: int,
    dim_size: int | None,
    fill: float | None,
    correction: float,
    options: StatisticOptions,
    skipped: Array = None,
) -> ArrayT:
    """`skipped` is a mask of updates to leave out, for integers that stand for NaT."""
    given = with_defaults(options, STATISTIC_DEFAULTS)
    dtype, exact = given["dtype"], given["exact"]
    on, values = framework_and_src(src, index, None, dtype, is_real=True)
    if values.ndim == 0:
        values = broadcast_scalar(on, values, index, dim, None)
    wanted = computed = _float_dtype(on, values, dtype)
    is_integer = on.format_of("src", values.dtype).kind == INTEGER
    if is_integer:
        computed = on.dtype("float64")
    dim = as_axis("dim", dim, values.ndim)
    size = None if dim_size is None else as_size("dim_size", dim_size)
    entries, form = index_and_form(on, "index", index, values, values.shape[dim], size)
    slots = slots_of(on, index, entries, values.shape, dim) if size is None else size
    is_by_slot = kind in (abi.LOGSUMEXP, abi.VARIANCE)
    spec = Statistic(
        dim=dim,
        form=form,
        bounds=choose("bounds", given["bounds"], BOUNDS),
        exact=on.is_deterministic() if exact is None else bool(exact),
        kind=kind,
        sorted=bool(given["sorted"]),
        fill=0.0 if fill is None else as_real("fill", fill),
        correction=as_real("correction", correction),
        slots=slots,
        shape=resized(values.shape, dim, slots if is_by_slot else values.shape[dim]),
        dtype=computed,
    )
    skips_nan = choose("nan", given["nan"], SKIPS_NAN)
    if size is None and form == abi.INDEX_TENSOR:
        each = _scratch.of_statistic(spec, skips_nan)
        check_not_stray(slots, values.shape[dim], (each,), "dim_size")
    if skips_nan and not is_integer:
        # The kernels can skip, but the derivatives need an index that drops each NaN. That adds in
        # another order, so an exact call uses it whether or not it has a gradient.
        if (
            kind == abi.VARIANCE
            and not spec.exact
            and on.can_launch_in_place(None, (values, entries))
        ):
            variances: ArrayT = on.allocate(ShapeDtype(spec.shape, spec.dtype), values)
            on.launch_in_place("statistic_skipping_nan", spec, (variances,), (values, entries))
            return variances
        skipped = on.xp.isnan(on.widened(values))
    if skipped is not None:
        index_map = IndexMap(on, spec, entries, resized(values.shape, dim, slots), values.shape)
        spec, entries = index_map.without(spec, skipped)
    if is_integer:
        return on.cast(_of_integers(on, spec, values, entries), wanted)  # type: ignore[no-any-return]
    result: ArrayT = on.apply("statistic", spec, values, entries)
    return result


def _of_integers(on: Framework, spec: Statistic, src: Array, index: Array) -> Array:
    """Takes a statistic of integers.

    If a float would round them, each is first replaced by its distance from the largest in its
    slot.
    """
    if holds(on, spec.dtype, src.dtype):
        return on.apply("statistic", spec, on.cast(src, spec.dtype), index)
    fmt = on.format_of("src", src.dtype)
    offset = 0 if fmt.signed else -(2 ** (fmt.bits - 1))

    def as_unsigned(bits: Array) -> Array:
        real = on.cast(bits, spec.dtype)
        return on.xp.where(bits < 0, real + 2.0**fmt.bits, real)

    index_map = IndexMap(on, spec, index, resized(src.shape, spec.dim, spec.slots), src.shape)
    src = in_signed_order(on, src)
    largest = index_map.reduce(src, abi.MAX, fill=offset)
    result = on.apply("statistic", spec, 0 - as_unsigned(index_map.gather(largest) - src), index)
    if spec.kind != abi.LOGSUMEXP:
        return result
    return result + (on.cast(largest, spec.dtype) if fmt.signed else as_unsigned(largest ^ offset))
