"""Lets `jax.export` take the ops, with symbolic sizes too."""

from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module
from typing import Any

from jax.export import is_symbolic_dim

from strew import _abi as abi
from strew._framework import Array, Framework
from strew.jax._primitive import Call

# The kernels take these sizes from their arrays, except in the cases that `_is_read` lists.
_SIZES = ("updates", "slots", "sources", "length", "bins", "capacity")


def declare_stable(target: str) -> None:
    """Tells `jax.export` that later releases of Strew will run calls to this target.

    JAX has no public way to say so. If it drops this one, its error names the check to disable.
    """
    try:
        import_module("jax._src.export._export")._CUSTOM_CALL_TARGETS_GUARANTEED_STABLE.add(target)
    except (ImportError, AttributeError):
        return


def without_fan_in(
    on: Framework, call: Call, operands: Sequence[Array]
) -> tuple[Call, list[Array]]:
    """Writes out the index of a fan-in, if the size that would stand for it is a symbol."""
    spec, arrays = call.spec, call.with_absent(operands)
    is_fan_in = call.op == "gather_scatter" and spec.form == abi.INDEX_FAN_IN
    if is_fan_in and not isinstance(spec.updates, int):
        arrays[2] = on.bag_numbers(spec.updates, spec.shape[spec.dim], arrays[2])
        call = replace(call, spec=spec._replace(form=abi.INDEX_TENSOR))
    return call, [x for x in arrays if x is not None]


def without_symbols(call: str, spec: Any) -> Any:
    """Returns a spec that the attributes of a foreign call can hold, since they are constants."""
    symbols = [name for name in _SIZES if is_symbolic_dim(getattr(spec, name, 0))]
    for name in symbols:
        if _is_read(call, spec, name):
            raise ValueError(
                f"the number of {name} is the symbol {getattr(spec, name)}, but a Plan and a "
                "softmax need a constant: pass the index itself in place of a plan, and give a "
                "softmax a dim_size that is large enough for every call"
            )
    return spec._replace(**dict.fromkeys(symbols, 0)) if symbols else spec


def _is_read(call: str, spec: Any, name: str) -> bool:
    if call == "statistic" and spec.kind in (abi.SOFTMAX, abi.LOG_SOFTMAX):
        return True
    forms = {"slots": ["form"], "sources": ["src_form"], "updates": ["form", "src_form"]}
    has_plan = any(getattr(spec, form, None) == abi.INDEX_PLAN for form in forms.get(name, ()))
    return has_plan or call == "plan"
