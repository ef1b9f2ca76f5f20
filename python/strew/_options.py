"""The keyword options of the reductions, and how they become a spec.

Each option is declared once here, with its type and its default. `scatter` documents them.
"""

from collections.abc import Mapping
from typing import Annotated, Any, TypedDict, get_type_hints

from strew import _abi as abi
from strew._arguments import (
    BOUNDS,
    REDUCTIONS,
    SKIPS_NAN,
    STRATEGIES,
    Bounds,
    Fill,
    Nan,
    Strategy,
    as_fill,
    choose,
    result_dtype,
)
from strew._framework import Array, Framework
from strew._specs import Scatter, Shape


class StatisticOptions(TypedDict, total=False):
    """The options that every reduction takes. In a statistic, `exact` fixes the order of
    evaluation, so that results repeat."""

    dtype: Annotated[Any, None]
    exact: Annotated[bool | None, None]
    sorted: Annotated[bool, False]
    bounds: Annotated[Bounds, "error"]
    nan: Annotated[Nan, "propagate"]


class Options(StatisticOptions, total=False):
    """The options of `scatter`."""

    include_self: Annotated[bool, True]
    fill: Annotated[Fill | None, None]
    saturate: Annotated[bool, False]
    strategy: Annotated[Strategy | None, None]


def _defaults_of(options: type) -> dict[str, Any]:
    hints = get_type_hints(options, include_extras=True)
    return {name: hint.__metadata__[0] for name, hint in hints.items()}


STATISTIC_DEFAULTS = _defaults_of(StatisticOptions)
DEFAULTS = _defaults_of(Options)


def with_defaults(options: Mapping[str, Any], defaults: dict[str, Any]) -> dict[str, Any]:
    """Refuses an option that has no default, and adds those that were not given."""
    if not options:
        return defaults
    given = {**defaults, **options}
    if len(given) != len(defaults):
        unknown = [name for name in options if name not in defaults]
        raise TypeError(
            f"got an unexpected keyword argument {unknown[0]!r}; "
            f"the options are {', '.join(defaults)}"
        )
    return given


def make_spec(
    on: Framework,
    src: Array,
    out: Array,
    shape: Shape,
    reduce: object,
    options: Mapping[str, Any],
    dim: int = 0,
    form: int = abi.INDEX_TENSOR,
    src_form: int = abi.INDEX_TENSOR,
    updates: int = 0,
) -> Scatter:
    """Checks the options of a scatter whose result has `shape`."""
    given = with_defaults(options, DEFAULTS)
    fill, dtype, exact, strategy = given["fill"], given["dtype"], given["exact"], given["strategy"]
    reduction = choose("reduce", reduce, REDUCTIONS)
    if out is None:
        fill_kind, fill = as_fill(fill, reduction)
        if reduction == abi.MUL and dtype is None and on.wants_float32(src):
            dtype = on.wide_dtype(src.dtype)
    elif fill is None:
        fill_kind, fill = abi.FILL_NONE, 0
    else:
        raise ValueError(f"fill is {fill!r}, but the empty slots of out keep their values")
    return Scatter(
        dim=dim,
        form=form,
        bounds=choose("bounds", given["bounds"], BOUNDS),
        exact=on.is_deterministic() if exact is None else bool(exact),
        reduce=reduction,
        sorted=bool(given["sorted"]),
        strategy=abi.AUTOMATIC if strategy is None else choose("strategy", strategy, STRATEGIES),
        include_self=bool(given["include_self"]),
        skip_nan=choose("nan", given["nan"], SKIPS_NAN),
        saturate=bool(given["saturate"]),
        fill_kind=fill_kind,
        fill=fill,
        src_form=src_form,
        updates=updates,
        shape=shape,
        dtype=result_dtype(on, src, out, dtype),
    )
