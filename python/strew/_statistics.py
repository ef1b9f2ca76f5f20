"""Statistics of the floats that go to each slot. Each works on distances from a maximum or mean."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, TypedDict

from strew import _specs as specs
from strew._arguments import BOUNDS, ArrayT, Bounds, as_axis, as_real, as_size, choose, result_dtype
from strew._dtypes import FLOAT
from strew._frameworks import framework_of
from strew._plan import entries_of, slots_of
from strew._specs import Statistic, resized

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Options(TypedDict, total=False):
    """As for `scatter`. Here `exact` fixes the order of evaluation, so that results repeat."""

    dtype: Any
    exact: bool | None
    sorted: bool
    bounds: Bounds


def scatter_softmax(
    src: ArrayT,
    index: Any,
    dim: int = 0,
    dim_size: int | None = None,
    *,
    log: bool = False,
    **options: Unpack[Options],
) -> ArrayT:
    """The softmax among the updates of each slot, or with `log` its logarithm.

    The result has the shape of `src`, and a dropped update has probability 0. It takes `scatter`'s
    `dtype`, `exact`, `sorted` and `bounds`.

    >>> strew.scatter_softmax(np.array([3.0, 9.0, 3.0]), np.array([0, 1, 0]))
    array([0.5, 1. , 0.5])
    """
    kind = specs.LOG_SOFTMAX if log else specs.SOFTMAX
    return _statistic(kind, src, index, dim, dim_size, 0.0, 0.0, **options)


def scatter_logsumexp(
    src: ArrayT,
    index: Any,
    dim: int = 0,
    dim_size: int | None = None,
    *,
    fill: Any = 0.0,
    **options: Unpack[Options],
) -> ArrayT:
    """The logarithm of each slot's sum of exponentials.

    An empty slot holds `fill`, for which "identity" is minus infinity. It takes `scatter`'s
    `dtype`, `exact`, `sorted` and `bounds`.

    >>> strew.scatter_logsumexp(np.array([1000.0, 1000.0]), np.array([0, 0])).round(2)
    array([1000.69])
    """
    if isinstance(fill, str):
        fill = choose("fill", fill, {"identity": float("-inf")})
    return _statistic(specs.LOGSUMEXP, src, index, dim, dim_size, fill, 0.0, **options)


def scatter_var(
    src: ArrayT,
    index: Any,
    dim: int = 0,
    dim_size: int | None = None,
    *,
    correction: float = 0,
    fill: float = 0.0,
    **options: Unpack[Options],
) -> ArrayT:
    """The variance of each slot. The divisor is its count less `correction`, NumPy's `ddof`.

    An empty slot holds `fill`. It takes `scatter`'s `dtype`, `exact`, `sorted` and `bounds`.

    >>> strew.scatter_var(np.array([1.0, 3.0, 5.0]), np.array([0, 0, 1]))
    array([1., 0.])
    """
    return _statistic(specs.VARIANCE, src, index, dim, dim_size, fill, correction, **options)


def _statistic(
    kind: int,
    src: ArrayT,
    index: Any,
    dim: int,
    dim_size: int | None,
    fill: float | None,
    correction: float,
    /,
    *,
    dtype: Any = None,
    exact: bool | None = None,
    sorted: bool = False,
    bounds: Bounds = "error",
) -> ArrayT:
    on = framework_of(src)
    values = on.array("src", src)
    if on.format_of("src", values.dtype).kind != FLOAT:
        raise TypeError(f"src has dtype {values.dtype}, but must hold floats")
    dim = as_axis("dim", dim, values.ndim)
    slots = None if dim_size is None else as_size("dim_size", dim_size)
    entries, form = entries_of(on, "index", index, values, values.shape[dim], slots)
    if slots is None:
        slots = slots_of(on, index, entries, values.shape, dim)
    if dtype is None and on.wants_float32(values):
        dtype = on.wide_dtype(values.dtype)
    spec = Statistic(
        dim,
        form,
        choose("bounds", bounds, BOUNDS),
        on.is_deterministic() if exact is None else bool(exact),
        kind,
        bool(sorted),
        0.0 if fill is None else as_real("fill", fill),
        as_real("correction", correction),
        slots,
        resized(values.shape, dim, slots if kind >= specs.LOGSUMEXP else values.shape[dim]),
        result_dtype(on, values, None, dtype),
    )
    result: ArrayT = on.apply("statistic", spec, values, entries)
    return result
