"""Lowers the primitive to foreign calls, for XLA to compile."""

from typing import Any

import jax
import jax.experimental
from jax.interpreters import mlir

from strew._framework import Array
from strew.jax._export import without_fan_in
from strew.jax._ffi import Calls
from strew.jax._narrowing import narrowed, narrowed_edges
from strew.jax._partitioning import can_partition, lower_partitioned
from strew.jax._primitive import PRIMITIVE, Call

enable_x64 = vars(jax if hasattr(jax, "enable_x64") else jax.experimental)["enable_x64"]


def _lower(context: Any, *values: Any, call: Call) -> Any:
    """Counts, positions and edges are 64 bits wide in the kernels, whatever JAX's are."""

    # The scope names the op in profiles.
    @jax.named_scope(f"strew_{call.op}")
    def run(*operands: Array) -> list[Array]:
        on = Calls(call.reports_earlier)
        plain, arrays = without_fan_in(on, call, operands)
        results = plain.results(on, arrays)
        if call.op == "edges" and call.spec.automatic:
            return [narrowed_edges(results[0], context.avals_out[0].dtype)]
        return [
            narrowed(on, call.op, operands, x, aval.dtype)
            for x, aval in zip(results, context.avals_out, strict=True)
        ]

    with enable_x64(True):
        if can_partition(context, call):
            return lower_partitioned(context, values, call, run)
        return mlir.lower_fun(run, multiple_results=True)(context, *values)


def register() -> None:
    for platform in ("cpu", "cuda", "rocm"):
        mlir.register_lowering(PRIMITIVE, _lower, platform=platform)
