"""The atomics on one element, in Numba's compiled code. Numba calls `register` by itself."""

from collections.abc import Callable
from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.core.errors import TypingError
from numba.extending import intrinsic, overload

from strew import _native, atomic
from strew._dtypes import FLOAT, FORMATS, Format
from strew.atomic import _numba_writes
from strew.atomic._fetch import OPS, DivisionByZeroError, check_operation

# Called by name, so that Numba's cache holds no address.
_SYMBOL = "strew_python_fetch"
_BYTES, _INT = ir.IntType(8).as_pointer(), ir.IntType(32)


def register() -> None:
    binding.add_symbol(_SYMBOL, _native.fetch_address())
    _numba_writes.register()
    for name in OPS:
        overload(getattr(atomic, name), strict=False)(_overload_of(name))


def _overload_of(name: str) -> Callable[..., Any]:
    def for_fetch(array: Any, indices: Any, value: Any) -> Callable[..., Any]:
        fetch = _intrinsic_of(name, array, indices, value)
        return lambda array, indices, value: fetch(array, indices, value, value)

    def for_exchange(array: Any, indices: Any, expected: Any, desired: Any) -> Callable[..., Any]:
        fetch = _intrinsic_of(name, array, indices, expected, desired)
        return lambda array, indices, expected, desired: fetch(array, indices, desired, expected)

    return for_exchange if name == "compare_exchange" else for_fetch


def _format_of(name: str, array: Any, indices: Any, values: tuple[Any, ...]) -> Format:
    if not isinstance(array, types.Array) or not array.mutable or not array.aligned:
        raise TypingError(f"array is a {array}, not a writeable and aligned array")
    held = FORMATS.get(str(array.dtype))
    if held is None:
        raise TypingError(f"array has dtype {array.dtype}, which Strew does not take")
    try:
        check_operation(name, held)
    except TypeError as error:
        raise TypingError(str(error)) from None
    entries = _entry_types(indices)
    if len(entries) != array.ndim or not all(isinstance(x, types.Integer) for x in entries):
        raise TypingError(f"indices is a {indices}, but must be a tuple of {array.ndim} integers")
    kinds = (types.Boolean, types.Integer, *([types.Float] if held.kind == FLOAT else []))
    for value in values:
        if not isinstance(value, kinds):
            raise TypingError(f"value is a {value}, but array has dtype {array.dtype}")
    return held


def _entry_types(indices: Any) -> list[Any]:
    return list(indices) if isinstance(indices, types.BaseTuple) else [indices]


def _intrinsic_of(name: str, array: Any, indices: Any, *values: Any) -> Any:
    held = _format_of(name, array, indices, values)
    failure: tuple[type, tuple[str]] = ValueError, (f"a shift must be from 0 to {held.bits - 1}",)
    if name in ("fetch_div", "fetch_mod"):
        failure = DivisionByZeroError, (f"{name} is a division by zero",)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        element = _element(context, builder, signature.args[:2], arguments[:2])
        cells = cgutils.alloca_once(builder, context.get_data_type(array.dtype), size=2)
        for k in range(2):
            value = context.cast(builder, arguments[2 + k], signature.args[2 + k], array.dtype)
            context.pack_value(builder, array.dtype, value, builder.gep(cells, [_INT(k)]))
        kind = ir.FunctionType(_INT, [_BYTES, _INT, _INT, _BYTES])
        function = cgutils.get_or_insert_function(builder.module, kind, _SYMBOL)
        pointers = [builder.bitcast(x, _BYTES) for x in (element, cells)]
        numbers = _INT(held.dlpack), _INT(OPS.index(name))
        status = builder.call(function, [pointers[0], *numbers, pointers[1]])
        with cgutils.if_unlikely(builder, cgutils.is_not_null(builder, status)):
            context.call_conv.return_user_exc(builder, *failure)
        return context.unpack_value(builder, array.dtype, cells)

    def fetch(_: Any, array: Any, indices: Any, value: Any, expected: Any) -> Any:
        return array.dtype(array, indices, value, expected), generate

    return intrinsic(fetch)


def _element(context: Any, builder: Any, kinds: Any, arguments: Any) -> Any:
    """Its address. Unlike Numba's own indexing, this checks the bounds."""
    array = context.make_array(kinds[0])(context, builder, arguments[0])
    is_tuple = isinstance(kinds[1], types.BaseTuple)
    entries = cgutils.unpack_tuple(builder, arguments[1]) if is_tuple else [arguments[1]]
    sizes, position = cgutils.unpack_tuple(builder, array.shape), []
    for given, kind, size in zip(entries, _entry_types(kinds[1]), sizes, strict=True):
        entry = context.cast(builder, given, kind, types.intp)
        if kind.signed:
            entry = builder.select(
                cgutils.is_neg_int(builder, entry), builder.add(entry, size), entry
            )
        with cgutils.if_unlikely(builder, builder.icmp_unsigned(">=", entry, size)):
            context.call_conv.return_user_exc(builder, IndexError, ("indices is out of range",))
        position.append(entry)
    return cgutils.get_item_pointer(context, builder, kinds[0], array, position)
