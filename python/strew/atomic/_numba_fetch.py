"""The atomics on one element, in Numba's compiled code."""

from collections.abc import Callable
from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.core.errors import TypingError
from numba.cpython import mathimpl
from numba.extending import intrinsic, overload, register_jitable

from strew import _native, atomic
from strew._dtypes import FLOAT, FORMATS, Format
from strew.atomic._fetch import OPS, DivisionByZeroError, check_operation

# Compiled code calls the native function by this name, so that Numba's cache holds no address.
_SYMBOL = "strew_python_fetch"
_BYTES, _INT = ir.IntType(8).as_pointer(), ir.IntType(32)
_BAD_INDEX, _BAD_DIVISOR, _BAD_SHIFT, _BAD_VALUE = 1, 2, 3, 4

# Each atomic has a deferring variant, which records a failure instead of raising. Its first
# argument is the cell: an array of one int32 that holds the status.
DEFERRING = {getattr(atomic, name): lambda *_: None for name in OPS}


def raise_for(status: int) -> None:
    if status == _BAD_INDEX:
        raise IndexError("indices is out of range")
    if status == _BAD_DIVISOR:
        raise DivisionByZeroError("value is 0, which is a division by zero")
    if status == _BAD_SHIFT:
        raise ValueError("value is a shift that is negative, or not below the width of the dtype")
    if status == _BAD_VALUE:
        raise ValueError("value is a number that the dtype of array cannot hold")


def _raising(outcome: tuple[int, Any]) -> Any:
    raise_for(outcome[0])
    return outcome[1]


def _noting(cell: Any, outcome: tuple[int, Any]) -> Any:
    if outcome[0] != 0:
        cell[0] = outcome[0]
    return outcome[1]


def register() -> None:
    binding.add_symbol(_SYMBOL, _native.fetch_address())
    for helper in (raise_for, _raising, _noting):
        register_jitable(helper)
    for name in OPS:
        public = getattr(atomic, name)
        overloads = _for_exchange() if name == "compare_exchange" else _for_fetch(name)
        for function, typed in zip((public, DEFERRING[public]), overloads, strict=True):
            overload(function, strict=False)(typed)


def _for_fetch(name: str) -> tuple[Callable[..., Any], ...]:
    def raising(array: Any, indices: Any, value: Any) -> Callable[..., Any]:
        fetch = _intrinsic_of(name, array, indices, value)
        return lambda array, indices, value: _raising(fetch(array, indices, value, value))

    def deferring(cell: Any, array: Any, indices: Any, value: Any) -> Callable[..., Any]:
        fetch = _intrinsic_of(name, array, indices, value)
        return lambda cell, array, indices, value: _noting(
            cell, fetch(array, indices, value, value)
        )

    return raising, deferring


def _for_exchange() -> tuple[Callable[..., Any], ...]:
    def raising(array: Any, indices: Any, expected: Any, desired: Any) -> Callable[..., Any]:
        fetch = _intrinsic_of("compare_exchange", array, indices, expected, desired)
        return lambda array, indices, expected, desired: _raising(
            fetch(array, indices, desired, expected)
        )

    def deferring(
        cell: Any, array: Any, indices: Any, expected: Any, desired: Any
    ) -> Callable[..., Any]:
        fetch = _intrinsic_of("compare_exchange", array, indices, expected, desired)
        return lambda cell, array, indices, expected, desired: _noting(
            cell, fetch(array, indices, desired, expected)
        )

    return raising, deferring


def _format_of(name: str, array: Any, indices: Any, values: tuple[Any, ...]) -> Format:
    if not isinstance(array, types.Array) or not array.mutable or not array.aligned:
        raise TypingError(f"array is a {array}, not a writeable and aligned array")
    fmt = FORMATS.get(str(array.dtype))
    if fmt is None:
        raise TypingError(f"array has dtype {array.dtype}, which Strew does not take")
    try:
        check_operation(name, fmt)
    except TypeError as error:
        raise TypingError(str(error)) from None
    entries = _entry_types(indices)
    if len(entries) != array.ndim or not all(isinstance(x, types.Integer) for x in entries):
        raise TypingError(f"indices is a {indices}, but must be a tuple of {array.ndim} integers")
    kinds = (types.Boolean, types.Integer, *([types.Float] if fmt.kind == FLOAT else []))
    for value in values:
        if not isinstance(value, kinds):
            raise TypingError(f"value is a {value}, but array has dtype {array.dtype}")
    return fmt


def _entry_types(indices: Any) -> list[Any]:
    return list(indices) if isinstance(indices, types.BaseTuple) else [indices]


def _intrinsic_of(name: str, array: Any, indices: Any, *values: Any) -> Any:
    """Makes an intrinsic that returns a status and the previous value, which is zero on failure."""
    fmt = _format_of(name, array, indices, values)
    refusal = _INT(_BAD_DIVISOR if name in ("fetch_div", "fetch_mod") else _BAD_SHIFT)
    outcome = types.Tuple([types.int32, array.dtype])

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        element, is_inside = _element(context, builder, signature.args[:2], arguments[:2])
        cells = cgutils.alloca_once(builder, context.get_data_type(array.dtype), size=2)
        fits = cgutils.true_bit
        for k in range(2):
            value, is_held = _converted(
                context, builder, arguments[2 + k], signature.args[2 + k], array.dtype
            )
            fits = builder.and_(fits, is_held)
            context.pack_value(builder, array.dtype, value, builder.gep(cells, [_INT(k)]))
        kind = ir.FunctionType(_INT, [_BYTES, _INT, _INT, _BYTES])
        function = cgutils.get_or_insert_function(builder.module, kind, _SYMBOL)
        pointers = [builder.bitcast(x, _BYTES) for x in (element, cells)]
        numbers = _INT(fmt.dlpack), _INT(OPS[name])
        slot = cgutils.alloca_once(builder, _INT)
        builder.store(builder.select(is_inside, _INT(_BAD_VALUE), _INT(_BAD_INDEX)), slot)
        with cgutils.if_likely(builder, builder.and_(is_inside, fits)):
            code = builder.call(function, [pointers[0], *numbers, pointers[1]])
            builder.store(builder.select(cgutils.is_null(builder, code), code, refusal), slot)
        status, before = builder.load(slot), context.unpack_value(builder, array.dtype, cells)
        before = builder.select(cgutils.is_null(builder, status), before, before.type(0))
        return context.make_tuple(builder, outcome, [status, before])

    def fetch(_: Any, array: Any, indices: Any, value: Any, expected: Any) -> Any:
        return outcome(array, indices, value, expected), generate

    return intrinsic(fetch)


def _converted(context: Any, builder: Any, given: Any, kind: Any, dtype: Any) -> tuple[Any, Any]:
    """The value in the array's dtype, and whether that holds it. A float may be rounded."""
    value = context.cast(builder, given, kind, dtype)
    kind = types.unliteral(kind)
    if isinstance(kind, types.Float):
        overflows = builder.and_(
            mathimpl.is_finite(builder, given), mathimpl.is_inf(builder, value)
        )
        return value, builder.not_(overflows)
    if isinstance(kind, types.Boolean) or isinstance(dtype, types.Float):
        return value, cgutils.true_bit
    fits = builder.icmp_unsigned("==", context.cast(builder, value, dtype, kind), given)
    if isinstance(dtype, types.Integer) and dtype.signed != kind.signed:
        is_negative = cgutils.is_neg_int(builder, given if kind.signed else value)
        fits = builder.and_(fits, builder.not_(is_negative))
    return value, fits


def _element(context: Any, builder: Any, kinds: Any, arguments: Any) -> tuple[Any, Any]:
    """Returns the element's address, and whether it is within the array."""
    array = context.make_array(kinds[0])(context, builder, arguments[0])
    is_tuple = isinstance(kinds[1], types.BaseTuple)
    entries = cgutils.unpack_tuple(builder, arguments[1]) if is_tuple else [arguments[1]]
    sizes, position, is_inside = cgutils.unpack_tuple(builder, array.shape), [], cgutils.true_bit
    for given, kind, size in zip(entries, _entry_types(kinds[1]), sizes, strict=True):
        entry = context.cast(builder, given, kind, types.intp)
        if kind.signed:
            wrapped = builder.add(entry, size)
            entry = builder.select(cgutils.is_neg_int(builder, entry), wrapped, entry)
        is_inside = builder.and_(is_inside, builder.icmp_unsigned("<", entry, size))
        position.append(entry)
    return cgutils.get_item_pointer(context, builder, kinds[0], array, position), is_inside
