"""Each op as a call through XLA's FFI. native/xla_handler.cc has the other side."""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from strew import _abi as abi
from strew import _native
from strew._framework import Array, ShapeDtype
from strew.jax._arrays import Arrays
from strew.jax._export import declare_stable, without_symbols

# The name of the FFI target, by whether it reports an error that a GPU recorded earlier. Exported
# functions hold the name "strew", so it cannot change.
_TARGETS = {True: "strew", False: "strew_eager"}
# Older XLA aborts on a CPU program that concatenates and ends in a foreign call.
_CALL_CANNOT_BE_LAST = jax.__version_info__ < (0, 7, 2)

for _reports_earlier, _target in _TARGETS.items():
    for _platform, _handler in _native.xla_handlers(_reports_earlier).items():
        jax.ffi.register_ffi_target(_target, _handler, platform=_platform)
declare_stable(_TARGETS[True])


class Calls(Arrays):
    """Makes the foreign calls. An output is a ShapeDtype, or an array to update in place."""

    def __init__(self, reports_earlier: bool) -> None:
        super().__init__()
        self._target = _TARGETS[reports_earlier]

    def allocate(self, like: ShapeDtype, beside: Array, zeroed: bool = False) -> Array:
        return jnp.zeros(*like) if zeroed else like

    def launch(
        self, call: str, spec: Any, outputs: Sequence[Array], inputs: Sequence[Array]
    ) -> Sequence[Array]:
        if call in ("bincount", "histogram"):
            outputs = [outputs[0].astype(jnp.int64)]
        results = [x for x in outputs if x is not None]
        operands = [x for x in inputs if x is not None]
        aliases = {}
        for position, result in enumerate(results):
            if not isinstance(result, ShapeDtype):
                aliases[len(operands)] = position
                operands.append(result)
        dtypes = [
            0 if x is None else self.format_of("array", np.dtype(x.dtype)).dlpack
            for x in (*outputs, *inputs)
        ]
        shapes = [jax.ShapeDtypeStruct(x.shape, x.dtype) for x in results]
        arrays: Sequence[Array] = jax.ffi.ffi_call(
            self._target, shapes, input_output_aliases=aliases
        )(
            *operands,
            name=call,
            dtypes=np.array(dtypes, np.int64),
            **_as_attributes(without_symbols(call, spec)),
        )
        return [_with_opaque_update(x) for x in arrays] if _CALL_CANNOT_BE_LAST else arrays


def _as_attributes(spec: Any) -> dict[str, Any]:
    """The spec's numbers and their names. Each item of a tuple has the name of its field."""
    fields = [
        (name, number)
        for name, value in zip(spec._fields, spec, strict=True)
        if name not in abi.RESULT_FIELDS
        for number in (value if isinstance(value, tuple) else (value,))
    ]
    return {
        "fields": "".join(f"{name} " for name, _ in fields),
        "integers": np.array([0 if isinstance(x, float) else x for _, x in fields], np.int64),
        "reals": np.array([x for _, x in fields], np.float64),
    }


def _with_opaque_update(array: Array) -> Array:
    """Writes the first element again in place, so that the foreign call is not the last op.

    The barrier stops XLA from optimising the write away.
    """
    first = array[(slice(1),) * array.ndim]
    first = jnp.where(jax.lax.optimization_barrier(jnp.array(True)), first, jnp.zeros_like(first))
    return jax.lax.dynamic_update_slice(array, first, (0,) * array.ndim)
