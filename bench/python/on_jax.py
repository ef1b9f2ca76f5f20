"""JAX's .at[], jitted, with the output donated."""

import os
from collections.abc import Callable, Iterator
from math import prod
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from library import Library, Step, strew_step
from workload import Workload

# JAX must leave GPU memory for PyTorch, and needs x64 to take an int64 index as the others do.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
jax.config.update("jax_enable_x64", True)


def _jitted(function: Callable[..., Any], *inputs: Any) -> Step:
    compiled = jax.jit(function, donate_argnums=0)
    return lambda out: compiled(out, *inputs)


class OnJax(Library):
    name = f"JAX {jax.__version__}"

    def __init__(self, on_gpu: bool) -> None:
        self.device = jax.devices("gpu" if on_gpu else "cpu")[0]

    def put(self, array: Any, dtype: str | None = None) -> Any:
        return jax.device_put(array, self.device).astype(dtype or array.dtype)

    def tiled(self, array: Any, shape: tuple[int, ...]) -> Any:
        return jnp.tile(array, -(-prod(shape) // len(array)))[: prod(shape)].reshape(shape)

    def column(self, array: Any) -> Any:
        return np.asarray(array if array.ndim == 1 else array[:, 0]).astype(np.float64)

    def wait(self, out: Any) -> None:
        out.block_until_ready()

    def once(self, step: Step, out: Any) -> tuple[float, Any]:
        """JAX has no events, so on a GPU the calls are queued behind each other."""
        elapsed, out = self.wall_milliseconds(step, out, 1)
        is_quick = self.device.platform == "gpu" and elapsed < 6
        return self.wall_milliseconds(step, out, 100) if is_quick else (elapsed, out)

    def strew(self, w: Workload, *inputs: Any) -> Step:
        return _jitted(lambda out, *inputs: strew_step(w, *inputs)(out), *inputs)

    def peers(self, w: Workload, *inputs: Any) -> Iterator[tuple[str, Step]]:
        def at(out: Any, src: Any, index: Any, sources: Any, weights: Any) -> Any:
            if sources is not None:
                src = src[sources] * weights[:, None].astype(src.dtype)
            where = out.at[index, jnp.arange(w.width)] if w.by_element else out.at[index]
            update = where.max if w.op == "scatter_max" else where.add
            return update(src, indices_are_sorted=w.law == "sorted")

        if w.op not in ("histogram", "scatter_softmax"):
            yield ".at[]", _jitted(at, *inputs)
