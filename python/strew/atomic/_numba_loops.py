"""Rewrites a function with a parallel loop so that its atomics are safe, in its helpers too.

Numba recognises only `array[index] = value` as a write. It would move a read of the array across a
loop of atomics, or fuse that loop with one that reads it. It moves nothing across a call, so the
rewrite puts an empty call on either side of each loop.

An exception ends its thread's share of a loop, and may then be lost. So an atomic that fails leaves
its status in a cell, and the function raises it as it returns. The cell is passed on to helpers. If
a helper is known only after type inference, it is too late for that, and the loop is refused.
"""

from typing import Any

import numba
import numpy as np
from numba import types
from numba.core import ir, ir_utils, rewrites
from numba.core.analysis import compute_cfg_from_blocks
from numba.core.errors import TypingError
from numba.extending import register_jitable

from strew.atomic._numba_fetch import raise_for
from strew.atomic._numba_helpers import (
    CELL,
    bodies_of,
    deferring,
    deferring_variant_of,
    leads_to_atomic,
    members_of,
)

_OWN = "$strew"  # The name of what the rewrite calls, which no global can have.


def _new_cell() -> Any:
    return np.zeros(1, np.int32)


def _raise_from(cell: Any) -> None:
    raise_for(cell[0])


def _barrier() -> None:
    pass


def _call_in(statement: Any) -> Any:
    call = statement.value if isinstance(statement, ir.Assign) else None
    return call if isinstance(call, ir.Expr) and call.op == "call" else None


def _starts_loop(callee: Any) -> bool:
    return callee is numba.prange or callee is numba.pndindex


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
        return self.assign(ir.Global(_OWN, value, self._place))

    def call(self, function: Any, *arguments: Any) -> Any:
        return self.assign(ir.Expr.call(self.constant(function), arguments, (), self._place))


class _Rewrite(rewrites.Rewrite):  # type: ignore[misc]
    """Numba calls `match` for each block, but the first call rewrites the whole function."""

    def __init__(self, state: Any) -> None:
        super().__init__(state)
        self._function, self._argument_types = state.func_ir, state.args
        self._is_variant = CELL in state.func_ir.arg_names[:1]
        self._was_asked = False

    def match(self, function: Any, block: Any, *_: Any) -> bool:
        if self._was_asked:
            return False
        self._was_asked, self._block = True, block
        calls = self._calls_in(function.blocks)
        self._loops = {id(call) for call in calls if _starts_loop(self._named(call.func))}
        return bool(self._loops or self._is_variant) and self._examine(calls)

    def _calls_in(self, labels: Any) -> list[Any]:
        statements = [x for label in labels for x in self._function.blocks[label].body]
        return [call for call in map(_call_in, statements) if call is not None]

    def _examine(self, calls: list[Any]) -> bool:
        """Whether there is anything to rewrite."""
        self._changes = {id(call): change for call in calls if (change := self._change_for(call))}
        return bool(self._changes)

    def apply(self) -> Any:
        blocks, cell = self._function.blocks, None
        exits = {x.terminator.falsebr for x in blocks.values() if self._steps_loop(x.terminator)}
        for label, block in sorted(blocks.items()):
            body = _Statements(block)
            if cell is None and self._is_variant:
                cell = body.assign(ir.Arg(CELL, 0, block.loc))
            elif cell is None:
                cell = body.call(_new_cell)
            if label in exits:
                body.call(_barrier)
            for statement in block.body:
                call = _call_in(statement)
                if isinstance(statement, ir.Return) and not self._is_variant:
                    body.call(_raise_from, cell)
                elif id(call) in self._loops:
                    body.call(_barrier)
                elif id(call) in self._changes:
                    callee, owners = self._changes[id(call)]
                    call.func, call.args = body.constant(callee), [cell, *owners, *call.args]
                body.append(statement)
            block.body = list(body)
        self._function._definitions = ir_utils.build_definitions(blocks)
        return self._block

    def _change_for(self, call: Any) -> tuple[Any, list[Any]] | None:
        """Returns the function to call instead and, for a method, its instance. None means no
        change.
        """
        callee = self._named(call.func)
        if deferring(callee):
            return deferring(callee), []
        if not bodies_of(callee):
            return None
        source = self._source(call.func)
        is_member = isinstance(source, ir.Expr) and source.op == "getattr"
        is_method = is_member and isinstance(self._named(source.value), types.ClassInstanceType)
        owners = [source.value] if is_method else []
        given = [self._named(x) for x in (*owners, *call.args, *dict(call.kws).values())]
        return (deferring_variant_of(callee), owners) if leads_to_atomic(callee, *given) else None

    def _source(self, variable: Any) -> Any:
        return ir_utils.guard(ir_utils.get_definition, self._function, variable)

    def _named(self, variable: Any) -> Any:
        """Returns the function, module or instance type that a variable holds, running no user
        code.
        """
        source = self._source(variable)
        if isinstance(source, (ir.Global, ir.FreeVar)):
            return source.value
        # A closure is rewritten before there are any types.
        if isinstance(source, ir.Arg) and self._argument_types:
            kind = self._argument_types[source.index]
            return kind.dispatcher if isinstance(kind, types.Dispatcher) else kind
        if isinstance(source, ir.Expr) and source.op == "getattr":
            return members_of(self._named(source.value)).get(source.attr)
        if isinstance(source, ir.Expr) and source.op == "call":
            maker = self._named(source.func)
            return (
                vars(maker)["class_type"].instance_type
                if isinstance(maker, type) and members_of(maker)
                else None
            )
        return None

    def _steps_loop(self, terminator: Any) -> bool:
        """Whether it is the branch that goes into the body of a parallel loop, or past it."""
        source = self._source(terminator.cond) if isinstance(terminator, ir.Branch) else None
        for op in ("pair_second", "iternext", "getiter"):
            if not (isinstance(source, ir.Expr) and source.op == op):
                return False
            source = self._source(source.value)
        return id(source) in self._loops


class _Refusal(_Rewrite):
    """Looks, once there are types, for the calls in a parallel loop that the rewrite missed."""

    def __init__(self, state: Any) -> None:
        super().__init__(state)
        self._types, self._is_parallel = state.typemap, state.flags.auto_parallel.enabled

    def _examine(self, calls: list[Any]) -> bool:
        if not self._is_variant:
            blocks = self._function.blocks
            loops = compute_cfg_from_blocks(blocks).loops().values() if self._is_parallel else ()
            bodies = [x.body for x in loops if self._steps_loop(blocks[x.header].terminator)]
            calls = self._calls_in(set().union(*bodies))
        for call in calls:
            source = self._source(call.func)
            if isinstance(source, ir.Global) and source.name == _OWN:
                continue
            kinds = [self._types[x.name] for x in call.list_vars()]
            # Arguments matter only to a function that may call them.
            may_call = isinstance(kinds[0], types.Dispatcher) or bodies_of(self._named(call.func))
            if leads_to_atomic(*(kinds if may_call else kinds[:1])):
                raise TypingError(
                    "a parallel loop may reach strew.atomic through this call, and Numba would "
                    "lose its errors: call the function by its own name, or pass it as an argument "
                    "by itself, instead of taking it from a tuple, a list or a branch",
                    loc=call.loc,
                )
        return False


def register() -> None:
    for helper in (_new_cell, _raise_from, _barrier):
        register_jitable(helper)
    rewrites.register_rewrite("before-inference")(_Rewrite)
    rewrites.register_rewrite("after-inference")(_Refusal)
