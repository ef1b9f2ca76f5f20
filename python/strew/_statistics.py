"""Statistics of the floats that go to each slot. Each works on distances from a maximum or mean."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from strew import _abi as abi
from strew import _scratch
from strew import _specs as specs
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
from strew._dtypes import FLOAT, INTEGER
from strew._framework import Array, Framework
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


def _statistic(
    kind: int,
    src: ArrayT,
    index: Any,
    dim: int,
    dim_size: int | None,
    fill: float | None,
    correction: float,
    options: StatisticOptions,
) -> ArrayT:
    given = with_defaults(options, STATISTIC_DEFAULTS)
    dtype, exact = given["dtype"], given["exact"]
    on, values = framework_and_src(src, index, None, dtype, is_real=True)
    if values.ndim == 0:
        values = broadcast_scalar(on, values, index, dim, None)
    if dtype is None and on.wants_float32(values):
        dtype = on.wide_dtype(values.dtype)
    wanted = computed = result_dtype(on, values, None, dtype)
    is_integer = on.format_of("src", values.dtype).kind == INTEGER
    if on.format_of("dtype", wanted).kind != FLOAT:
        hint = ", or dtype must be a float" if is_integer else ""
        raise TypeError(f"src has dtype {values.dtype}, but must hold floats{hint}")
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
    if is_integer:
        return on.cast(_of_integers(on, spec, values, entries), wanted)  # type: ignore[no-any-return]
    if skips_nan:
        spec, entries = _without_nan(on, spec, values, entries)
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


def _without_nan(
    on: Framework, spec: Statistic, src: Array, index: Array
) -> tuple[Statistic, Array]:
    """Returns a spec and an element-wise index that drop the updates which are NaN."""
    index_map = IndexMap(on, spec, index, resized(src.shape, spec.dim, spec.slots), src.shape)
    places = on.xp.where(on.xp.isnan(on.widened(src)), -1, index_map.slots())
    return specs.replaced(spec, form=abi.INDEX_TENSOR, bounds=abi.BOUNDS_DROP, sorted=False), places
