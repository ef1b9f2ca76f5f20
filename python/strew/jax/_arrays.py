"""JAX's arrays as the arrays of a Framework."""

import os
import re
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from strew import _kernels
from strew._framework import Array, Framework, ShapeDtype
from strew._specs import Shape

_HOST_VALUES = (list, tuple, range, int, float, np.ndarray, np.generic)


class Arrays(Framework):
    """Gives the shape and dtype of each op's outputs, and runs nothing."""

    xp = jnp

    def __init__(self) -> None:
        self.formats = {}

    def array(self, name: str, value: object, beside: Array = None) -> Array:
        array = value if isinstance(value, jax.Array) else _on_host(name, value)
        self.format_of(name, array.dtype)
        if isinstance(array, np.ndarray):
            _check_integers_fit(name, array)
        return jnp.asarray(array)

    def index(self, name: str, value: object, beside: Array) -> Array:
        if (
            isinstance(value, _HOST_VALUES)
            and (entries := _on_host(name, value)).dtype.kind in "iu"
        ):
            # Without x64 JAX would cut off the high bits, and a bad index could become a good one.
            limits = np.iinfo(jax.dtypes.canonicalize_dtype(entries.dtype))
            value = entries.clip(limits.min, limits.max)
        return super().index(name, value, beside)

    def apply(self, op: str, spec: Any, *arrays: Array) -> Any:
        return _kernels.KERNELS[op](self, spec, *arrays)

    def allocate(self, like: ShapeDtype, beside: Array, zeroed: bool = False) -> Array:
        return like

    def launch(
        self, call: str, spec: Any, outputs: Sequence[Array], inputs: Sequence[Array]
    ) -> Sequence[Array]:
        return outputs

    def launch_in_place(
        self, call: str, spec: Any, outputs: Sequence[Array], inputs: Sequence[Array]
    ) -> None:
        raise TypeError("array is a JAX array, which cannot be changed in place")

    def full(self, shape: Shape, value: float, dtype: Any, beside: Array) -> Array:
        return jnp.full(shape, value, dtype)

    def arange(self, count: int, beside: Array) -> Array:
        if isinstance(count, int) and count > np.iinfo(self.dtype("int64")).max + 1:
            raise ValueError(f"{count} positions are too many for int32: set jax_enable_x64")
        return jnp.arange(count)

    def read_integer(self, compute: Callable[[], Array], beside: Array, instead: str) -> int:
        try:
            with jax.ensure_compile_time_eval():
                return int(compute())
        except jax.errors.ConcretizationTypeError:
            raise ValueError(f"{instead} must be given under jit, vmap and shard_map") from None

    def to_numpy(self, array: Array, instead: str) -> Array:
        if isinstance(array, jax.core.Tracer):
            raise ValueError(f"{instead} must be given under jit, vmap and shard_map")
        return np.asarray(array)

    def to_device(self, array: Array, device: Any) -> Array:
        return jax.device_put(array, jax.devices(device)[0] if isinstance(device, str) else device)

    def dtype(self, name: str) -> Any:
        return jax.dtypes.canonicalize_dtype(name)

    def as_dtype(self, dtype: object) -> Any:
        return jax.dtypes.canonicalize_dtype(super().as_dtype(dtype))

    def cast(self, array: Array, dtype: Any) -> Array:
        # Any byte but zero is true, and older XLA converts the byte.
        if array.dtype == bool and dtype != array.dtype:
            array = jnp.minimum(array.astype(jnp.uint8), 1)
        return super().cast(array, dtype)

    def assign(self, out: Array, values: Array) -> Array:
        return self.cast(values, out.dtype)

    def is_contiguous(self, array: Array) -> bool:
        return False

    def detach(self, array: Array) -> Array:
        return jax.lax.stop_gradient(array)

    def is_deterministic(self) -> bool:
        return _has_deterministic_flag(os.environ.get("XLA_FLAGS", ""))


def _on_host(name: str, value: object) -> Array:
    # A masked array would lose its mask.
    if not isinstance(value, _HOST_VALUES) or isinstance(value, np.ma.MaskedArray):
        raise TypeError(f"{name} is a {type(value).__name__}, not a JAX array or a plain NumPy one")
    return np.asarray(value)


def _check_integers_fit(name: str, values: Array) -> None:
    fmt = jax.dtypes.canonicalize_dtype(values.dtype) if values.dtype.kind in "iu" else None
    if fmt is not None and fmt != values.dtype and (values.astype(fmt) != values).any():
        raise ValueError(f"{name} has an entry that {fmt} cannot hold: set jax_enable_x64")


def _has_deterministic_flag(flags: str) -> bool:
    pattern = r"--xla_gpu_(deterministic|exclude_nondeterministic)_ops(=(true|1))?(\s|$)"
    return re.search(pattern, flags, re.IGNORECASE) is not None


SHAPES = Arrays()
