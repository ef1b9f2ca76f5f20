"""Tells Numba that an atomic writes its array.

Numba takes only `array[index] = value` for a write. It would move a read of the array ahead of a
parallel loop of atomics, or fuse that loop with one that reads it. So each atomic is followed by
such a statement, with an index for which it does nothing.
"""

import operator
from collections.abc import Callable
from typing import Any

from numba import types
from numba.core import ir, rewrites
from numba.core.errors import ConstantInferenceError
from numba.core.imputils import lower_constant
from numba.extending import models, overload, register_model, typeof_impl

from strew import atomic


class _Nowhere:
    pass


class _NowhereType(types.Opaque):  # type: ignore[misc]
    pass


class _MarkWrites(rewrites.Rewrite):  # type: ignore[misc]
    def match(self, function: Any, block: Any, *_: Any) -> bool:
        self._block = block
        self._arrays = {
            position: array
            for position, statement in enumerate(block.body)
            if (array := _updated_array(function, statement)) is not None
            and not _is_mark(block.body[position + 1])
        }
        return bool(self._arrays)

    def apply(self) -> Any:
        block = self._block
        for position, array in reversed(self._arrays.items()):
            place = block.body[position].loc
            index = block.scope.redefine("$nowhere", place)
            block.body[position + 1 : position + 1] = [
                ir.Assign(ir.Global("nowhere", _Nowhere(), place), index, place),
                ir.SetItem(array, index, index, place),
            ]
        return block


def _is_mark(statement: Any) -> bool:
    return isinstance(getattr(getattr(statement, "value", None), "value", None), _Nowhere)


def _updated_array(function: Any, statement: Any) -> Any:
    call = statement.value if isinstance(statement, ir.Assign) else None
    if not isinstance(call, ir.Expr) or call.op != "call":
        return None
    try:
        callee = function.infer_constant(call.func)
    except (ConstantInferenceError, AttributeError):
        return None
    if getattr(callee, "__module__", None) != atomic.__name__:
        return None
    return call.args[0] if call.args else dict(call.kws).get("array")


def _set_nowhere(array: Any, index: Any, value: Any) -> Callable[..., None] | None:
    return (lambda array, index, value: None) if isinstance(index, _NowhereType) else None


def register() -> None:
    register_model(_NowhereType)(models.OpaqueModel)
    typeof_impl.register(_Nowhere)(lambda *_: _NowhereType("nowhere"))
    lower_constant(_NowhereType)(lambda context, *_: context.get_dummy_value())
    overload(operator.setitem, strict=False)(_set_nowhere)
    rewrites.register_rewrite("before-inference")(_MarkWrites)
