"""Runs the primitive outside `jit`."""

import re
from dataclasses import replace
from functools import partial
from typing import Any

import jax

from strew import _native
from strew._framework import Array
from strew.jax._primitive import PRIMITIVE, Call


@partial(jax.jit, static_argnums=0)
def _compiled(call: Call, *operands: Array) -> Any:
    return PRIMITIVE.bind(*operands, call=replace(call, reports_earlier=False))


_ERRORS = {"OUT_OF_RANGE": IndexError, "INVALID_ARGUMENT": ValueError}
_MOST_ACCEPTED = 4096
# These calls have succeeded before, so the kernels are known to take their shapes and dtypes.
_accepted: set[Any] = set()


def _run_eagerly(*operands: Array, call: Call) -> Any:
    """Waits for the result, so that an error becomes the same exception as with other libraries.

    On a GPU only the first call with given shapes waits, since a bad index is reported later
    anyway.
    """
    _native.poll()
    kind = call, *map(jax.typeof, operands)
    try:
        with jax.disable_jit(False):
            results = _compiled(call, *operands)
        if kind not in _accepted or any(x.platform == "cpu" for x in results[0].devices()):
            jax.block_until_ready(results)
            if len(_accepted) >= _MOST_ACCEPTED:
                _accepted.clear()
            _accepted.add(kind)
        return results
    except (jax.errors.JaxRuntimeError, ValueError) as error:
        known = re.match(rf"({'|'.join(_ERRORS)}): (.*)", str(error))
        if known is None:
            raise
        raise _ERRORS[known[1]](known[2]) from None


def register() -> None:
    PRIMITIVE.def_impl(_run_eagerly)
