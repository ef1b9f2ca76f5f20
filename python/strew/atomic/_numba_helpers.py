"""Finds the compiled functions that lead to an atomic, and makes variants that defer its failure.

A deferring variant has the function's code and options, and takes the caller's status cell as one
more argument in front.
"""

import gc
import inspect
from collections.abc import Iterator, Mapping
from contextlib import suppress
from types import CodeType, FunctionType, ModuleType
from typing import Any
from weakref import WeakKeyDictionary

import numba
from numba import types
from numba.core.registry import CPUDispatcher, cpu_target
from numba.extending import overload

from strew.atomic._numba_fetch import DEFERRING

CELL = "_strew_cell"
_CELL_TYPE = types.int32[::1]
_variants: WeakKeyDictionary[Any, Any] = WeakKeyDictionary()


def deferring(callee: Any) -> Any:
    """Returns an atomic's deferring variant, or None for anything else.

    It searches by identity, because what Numba calls need not be hashable.
    """
    return next((variant for public, variant in DEFERRING.items() if callee is public), None)


def members_of(owner: Any) -> Mapping[str, Any]:
    """Returns a module's members, or the methods of a jitclass or of its instances' type."""
    if isinstance(owner, ModuleType):
        return vars(owner)
    if isinstance(owner, type):
        owner = vars(owner).get("class_type")
    return (
        owner.jit_methods if isinstance(owner, (types.ClassType, types.ClassInstanceType)) else {}
    )


def leads_to_atomic(*values: Any) -> bool:
    """Whether one of them is an atomic, or names one through any number of functions."""
    waiting, seen = list(values), set()
    while waiting:
        value = waiting.pop()
        if deferring(value):
            return True
        if id(value) not in seen:
            seen.add(id(value))
            # An overload's implementation may be any Python function that its typer can name.
            bodies = [value] if _is_user_function(value) else []
            for body in (*bodies, *bodies_of(value)):
                waiting += _named_by(body)
            if not isinstance(value, ModuleType):
                waiting += [*members_of(value).values(), *_held_by(value)]
    return False


def _held_by(value: Any) -> list[Any]:
    """What a tuple holds, or what a value of one of Numba's types may be or hold."""
    if isinstance(value, (tuple, types.BaseTuple)):
        return list(value)
    if isinstance(value, (types.List, types.ListType)):
        return [value.dtype]
    if isinstance(value, types.Dispatcher):
        return [value.dispatcher]
    if isinstance(value, types.Function):
        return [value.typing_key]
    if isinstance(value, types.BoundFunction) and members_of(value.this):
        return [members_of(value.this).get(value.typing_key[1])]
    if isinstance(value, types.UndefinedFunctionType):
        return list(value.dispatchers)
    if isinstance(value, types.FunctionType):
        # It is only an address, which may be that of any function with its signature.
        compiled = [x for x in gc.get_objects() if type(x) is CPUDispatcher]
        return [x for x in compiled if value.signature in x.nopython_signatures]
    return []


def bodies_of(callee: Any) -> list[Any]:
    """The Python function that Numba compiles for a call, or those that return one."""
    if isinstance(callee, CPUDispatcher):
        return [callee.py_func]
    return [template._overload_func for template in _overloads_of(callee)]


def deferring_variant_of(callee: Any) -> Any:
    if callee in _variants:
        return _variants[callee]
    if isinstance(callee, CPUDispatcher):
        options = {**callee.targetoptions, "nopython": True, "inline": "never"}
        variant = numba.jit(locals=callee.locals, **options)(_with_cell(callee.py_func))
        _variants[callee] = variant  # It is stored before it is compiled, since it may call itself.
        if not callee._can_compile:
            for given in callee.nopython_signatures:
                variant.compile(given.return_type(_CELL_TYPE, *given.args))
            variant.disable_compile()
    else:
        variant = _variants[callee] = lambda *_: None
        for template in _overloads_of(callee):
            typer = _typer_with_cell(template._overload_func)
            overload(variant, template._jit_options, strict=False)(typer)
        # The caller is being compiled, so Numba has already looked for new overloads.
        cpu_target.typing_context.refresh()
    return variant


def _with_cell(body: Any) -> Any:
    """Numba takes the arguments from the signature, so the code can stay as it is."""
    copy: Any = FunctionType(
        body.__code__, body.__globals__, body.__name__, body.__defaults__, body.__closure__
    )
    cell = inspect.Parameter(CELL, inspect.Parameter.POSITIONAL_ONLY)
    copy.__signature__ = inspect.Signature([cell, *inspect.signature(body).parameters.values()])
    return copy


def _typer_with_cell(typer: Any) -> Any:
    def typed(cell: Any, *arguments: Any, **keywords: Any) -> Any:
        found = typer(*arguments, **keywords)
        if isinstance(found, tuple):
            return found[0].return_type(cell, *found[0].args), _with_cell(found[1])
        return None if found is None else _with_cell(found)

    return typed


def _is_user_function(value: Any) -> bool:
    """Whether it is a Python function from outside NumPy and Numba, which never call Strew."""
    is_function = isinstance(value, FunctionType)
    return is_function and str(value.__module__).partition(".")[0] not in ("numba", "numpy")


def _overloads_of(callee: Any) -> list[Any]:
    """The templates from `overload` or `register_jitable`."""
    if not _is_user_function(callee):
        return []
    try:
        kind = cpu_target.typing_context.resolve_value_type(callee)
    except ValueError:
        return []
    return [x for x in getattr(kind, "templates", ()) if hasattr(x, "_overload_func")]


def _named_by(function: Any) -> list[Any]:
    """Returns a function's globals and free variables, and the module members that it may use."""
    names = set(_names_in(function.__code__))
    values = [function.__globals__[name] for name in names & function.__globals__.keys()]
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # It is not yet assigned.
            values.append(cell.cell_contents)
    modules = set()
    for value in values:
        if isinstance(value, ModuleType) and value not in modules:
            modules.add(value)
            values += [vars(value)[name] for name in names & vars(value).keys()]
    return values


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)
