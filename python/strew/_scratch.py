"""How many numbers an op holds for each slot, in its result and in scratch memory.

The guard against a stray index counts them all. Each takes at most 8 bytes, or 16 if it is complex.
"""

import os
from math import prod

from strew import _abi as abi
from strew._dtypes import INTEGER
from strew._framework import Array, Framework
from strew._sizes import check_not_stray, is_sparse
from strew._specs import Scatter, Statistic, resized

_OWN_ACCUMULATORS = ("float32", "float64", "int32", "int64", "complex64", "complex128")
# With the automatic strategy, a sparse exact sum is segmented and needs no table of slots.
_WITH_TABLES = (abi.DIRECT, abi.PRIVATIZED, abi.PARTITIONED)
_EXACT_TABLE = 4
# This covers the sums of digits, and the temporary arrays of their long division.
_FOR_DIGITS = 16


def of_scatter(
    on: Framework, op: str, spec: Scatter, src_dtype: object, row: int, is_1d: bool
) -> int:
    """`row` is the number of elements in a slot. With a 1-D index, they share one count."""
    given, fmt = on.format_of("src", src_dtype), on.format_of("dtype", spec.dtype)
    is_sum = spec.reduce in (abi.SUM, abi.MEAN)
    is_neutral = spec.fill_kind == abi.FILL_IDENTITY or (
        spec.reduce in (abi.SUM, abi.MUL) and spec.fill == (spec.reduce == abi.MUL)
    )
    is_one_fold = spec.reduce in (abi.MIN, abi.MAX, abi.SUM) or (
        spec.reduce == abi.MUL and not spec.exact
    )
    is_plain = is_neutral and is_one_fold and not (spec.skip_nan or spec.saturate)
    is_own = fmt.name in _OWN_ACCUMULATORS and given.name == fmt.name
    tables = 1 + (not is_own) + (fmt.name == "int32" and spec.reduce == abi.MEAN)
    tables += op == "scatter_arg"
    if spec.exact and is_sum and fmt.kind != INTEGER and spec.strategy in _WITH_TABLES:
        tables += _EXACT_TABLE
    elif spec.strategy == abi.PRIVATIZED:
        tables += os.cpu_count() or 1
    if given.kind == INTEGER and fmt.kind != INTEGER:
        tables += _FOR_DIGITS if is_sum and given.bits == 64 else 3 * (op == "scatter_arg")
    if is_plain and is_own and op != "scatter_arg":
        return tables * row
    return tables * row + (1 if is_1d and not spec.skip_nan else row)


def of_statistic(spec: Statistic, skips_nan: bool) -> int:
    row = prod(resized(spec.shape, spec.dim, 1))
    # Softmax has a maximum and a sum, and variance a count, a centre and three sums.
    tables = {abi.LOGSUMEXP: 3, abi.VARIANCE: 6}.get(spec.kind, 2)
    return (tables + 2 * skips_nan) * row


def check_scatter(
    on: Framework, op: str, spec: Scatter, src: Array, index: Array, updates: int, instead: str
) -> None:
    """Checks for a stray entry, in a scatter whose number of slots came from its index."""
    if spec.form == abi.INDEX_TENSOR and is_sparse(spec.shape[spec.dim], updates):
        row = prod(resized(spec.shape, spec.dim, 1))
        each = of_scatter(on, op, spec, src.dtype, row, index.ndim <= 1)
        check_not_stray(spec.shape[spec.dim], updates, (each,), instead)
