"""Rewrites a function so that its atomics are safe in Numba's parallel loops.

Numba takes only `array[index] = value` for a write. It would move a read of the array ahead of a
loop of atomics, or fuse that loop with one that reads it. So each atomic is followed by such a
statement, with an index for which it does nothing.

An exception ends its thread's share of a loop, and may then be lost. So in a function with a
`prange`, an atomic that fails leaves its status in a cell, which the function raises as it returns.
"""

import operator
from collections.abc import Callable
from types import ModuleType
from typing import Any

import numba
import numpy as np
from numba import types
from numba.core import ir, ir_utils, rewrites
from numba.core.imputils import lower_constant
from numba.extending import models, overload, register_jitable, register_model, typeof_impl

from strew.atomic._numba_fetch import DEFERRING, raise_for


class _Nowhere:
    pass


class _NowhereType(types.Opaque):  # type: ignore[misc]
    pass


def _new_cell() -> Any:
    return np.zeros(1, np.int32)


def _raise_from(cell: Any) -> None:
    raise_for(cell[0])


def _callee(function: Any, statement: Any) -> Any:
    call = statement.value if isinstance(statement, ir.Assign) else None
    is_call = isinstance(call, ir.Expr) and call.op == "call"
    return _named(function, statement.value.func) if is_call else None


def _named(function: Any, variable: Any) -> Any:
    """A global, or a member of a module. Every function comes through here, so it runs no code."""
    source = ir_utils.guard(ir_utils.get_definition, function, variable)
    if isinstance(source, (ir.Global, ir.FreeVar)):
        return source.value
    if isinstance(source, ir.Expr) and source.op == "getattr":
        owner = _named(function, source.value)
        return vars(owner).get(source.attr) if isinstance(owner, ModuleType) else None
    return None


def _deferring(callee: Any) -> Any:
    """None if it is no atomic. What Numba calls need not be hashable."""
    return next((twin for public, twin in DEFERRING.items() if callee is public), None)


def _is_mark(statement: Any) -> bool:
    source = statement.value if isinstance(statement, ir.Assign) else None
    return isinstance(source, ir.Global) and isinstance(source.value, _Nowhere)


class _Statements(list[Any]):
    """The new body of a block."""

    def __init__(self, block: Any) -> None:
        super().__init__()
        self._scope, self._place = block.scope, block.loc

    def assign(self, value: Any) -> Any:
        variable = self._scope.redefine("$strew", self._place)
        self.append(ir.Assign(value, variable, self._place))
        return variable

    def constant(self, value: Any) -> Any:
        return self.assign(ir.Global("strew", value, self._place))

    def call(self, function: Any, *arguments: Any) -> Any:
        return self.assign(ir.Expr.call(self.constant(function), arguments, (), self._place))


class _Rewrite(rewrites.Rewrite):  # type: ignore[misc]
    """Numba asks block by block. The first that has an atomic rewrites them all."""

    def match(self, function: Any, block: Any, *_: Any) -> bool:
        self._function, self._block = function, block
        has_atomic = any(_deferring(_callee(function, x)) for x in block.body)
        return has_atomic and not any(map(_is_mark, block.body))

    def apply(self) -> Any:
        function, cell = self._function, None
        blocks = [function.blocks[label] for label in sorted(function.blocks)]
        callees = [[_callee(function, x) for x in block.body] for block in blocks]
        is_parallel = any(callee is numba.prange for each in callees for callee in each)
        for block, each in zip(blocks, callees, strict=True):
            body = _Statements(block)
            if is_parallel and cell is None:
                cell = body.call(_new_cell)
            for statement, callee in zip(block.body, each, strict=True):
                if cell is not None and isinstance(statement, ir.Return):
                    body.call(_raise_from, cell)
                if _deferring(callee):
                    _add_atomic(body, statement, _deferring(callee), cell)
                else:
                    body.append(statement)
            block.body = list(body)
        function._definitions = ir_utils.build_definitions(function.blocks)
        return self._block


def _add_atomic(body: _Statements, statement: Any, deferring: Any, cell: Any) -> None:
    call = statement.value
    array = call.args[0] if call.args else dict(call.kws).get("array")
    if cell is not None:
        call.func, call.args = body.constant(deferring), [cell, *call.args]
    body.append(statement)
    nowhere = body.constant(_Nowhere())
    if array is not None:
        body.append(ir.SetItem(array, nowhere, nowhere, statement.loc))


def _set_nowhere(array: Any, index: Any, value: Any) -> Callable[..., None] | None:
    return (lambda array, index, value: None) if isinstance(index, _NowhereType) else None


def register() -> None:
    register_jitable(_new_cell)
    register_jitable(_raise_from)
    register_model(_NowhereType)(models.OpaqueModel)
    typeof_impl.register(_Nowhere)(lambda *_: _NowhereType("nowhere"))
    lower_constant(_NowhereType)(lambda context, *_: context.get_dummy_value())
    overload(operator.setitem, strict=False)(_set_nowhere)
    rewrites.register_rewrite("before-inference")(_Rewrite)
