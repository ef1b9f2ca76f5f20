"""Ranks along an axis of the mesh in jax.shard_map. They all trace one program."""

import inspect
from collections.abc import Callable
from importlib import import_module
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax

from strew._framework import Array
from strew._gather import gather
from strew.distributed._communicator import Communicator, Prepared
from strew.jax._framework import JAX


@jax.custom_jvp
def _with_scaled_tangent(array: Array, factors: Array) -> Array:
    return array


@_with_scaled_tangent.defjvp
def _scale_tangent(primals: tuple[Array, ...], tangents: tuple[Array, ...]) -> tuple[Array, Array]:
    array, factors = primals
    scaled = (JAX.widened(tangents[0]) * factors).astype(array.dtype)
    return _with_scaled_tangent(array, factors), scaled


class JaxCommunicator(Communicator):
    on = JAX

    def __init__(self, axis: Any) -> None:
        try:
            self.count = int(lax.axis_size(axis))
        except NameError:
            raise ValueError(f"group is {axis!r}, but must name an axis of shard_map") from None
        self._axis = axis
        self.rank = lax.axis_index(axis)

    def check_arguments(self, prepare: Callable[[], tuple[Prepared, dict[str, Any]]]) -> Prepared:
        return prepare()[0]

    def check_index(self, index: Array, is_bad: Array, slots: int) -> Array:
        """Every device looks up any bad entry, since one that failed alone would hang the rest."""
        if index.size == 0:
            return index
        first = jnp.argmax(is_bad)
        entries, are_bad = self.all_gather(index[first]), self.all_gather(is_bad[first])
        suspect = jnp.where(are_bad.any(), entries[jnp.argmax(are_bad)], 0)
        zero = gather(jnp.zeros(slots, jnp.int8), suspect[None])
        return index + zero.astype(index.dtype)

    def scale_derivative(self, array: Array, factors: Callable[[], Array]) -> Array:
        """Where nothing is differentiated, XLA removes the work for the factors."""
        return _with_scaled_tangent(array, factors())

    def all_max(self, number: int) -> int:
        return number

    def all_gather(self, array: Array) -> Array:
        return lax.all_gather(array, self._axis)

    def all_gather_result(self, array: Array) -> Array:
        if "to" in inspect.signature(lax.all_gather).parameters:
            return lax.all_gather(array, self._axis, to="invarying")
        # Older releases have it under this name only.
        return import_module("jax._src.lax.parallel").all_gather_invariant(array, self._axis)

    def all_gather_present(self, array: Array, is_present: bool) -> Array:
        return self.all_gather_result(array)[: self.count * is_present]

    def describe_edges(self, edges: Array) -> object:
        return None

    def all_to_all(self, parts: Array) -> Array:
        return lax.all_to_all(parts, self._axis, 0, 0)

    def send_to_owners(self, src: Array, slots: Array, share: int) -> tuple[Array, Array]:
        """Shapes are static, so every rank gets every update."""
        return tuple(lax.all_gather(x, self._axis, tiled=True) for x in (src, slots))

    def copies_sent(self) -> float:
        return self.count - 1

    def own_rows(self, rows: Array, slots: int) -> Array:
        return rows
