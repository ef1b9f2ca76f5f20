"""The collectives of jax.shard_map, whose ranks all trace one program."""

import inspect
from collections.abc import Callable
from importlib import import_module
from typing import Any

import jax.numpy as jnp
from jax import lax

from strew._framework import Array
from strew._gather import gather
from strew.distributed._communicator import Communicator, Prepared
from strew.jax._framework import JAX


class JaxCommunicator(Communicator):
    on = JAX

    def __init__(self, axis: Any) -> None:
        try:
            self.count = int(lax.axis_size(axis))
        except NameError:
            raise ValueError(f"group is {axis!r}, but must name an axis of shard_map") from None
        self.axis = axis
        self._zero: Array = 0  # It is computed from the checks so far.

    @property
    def rank(self) -> Array:
        return lax.axis_index(self.axis)

    def own_rows(self, size: int) -> int:
        return self.share(size)

    def check_arguments(self, prepare: Callable[[], tuple[Prepared, dict[str, Any]]]) -> Prepared:
        return prepare()[0]

    def check_index(self, name: str, index: Array, is_bad: Array, size: int) -> Array:
        """Every device looks up any bad entry, since one that failed alone would hang the rest."""
        if index.size == 0:
            return index
        # No device may start this check's collectives while another is failing an earlier one.
        first = jnp.argmax(is_bad) + self._zero
        entries, are_bad = self.all_gather(index[first]), self.all_gather(is_bad[first])
        suspect = jnp.where(are_bad.any(), entries[jnp.argmax(are_bad)], 0)
        self._zero = gather(jnp.zeros(size, jnp.int8), suspect[None])[0]
        return index + self._zero.astype(index.dtype)

    def after_check(self, array: Array, slots: Array) -> Array:
        """A device that began to send any sooner could wait for one that had failed."""
        # This is always true, but XLA cannot tell, so it has to compute the slots first.
        is_checked = (slots[:1] >= -1).all()
        return jnp.where(is_checked, array, jnp.zeros_like(array))

    def describe_derivatives(self, name: str, array: Array) -> dict[str, Any]:
        return {}

    def all_gather(self, array: Array) -> Array:
        return lax.all_gather(array, self.axis)

    def all_gather_result(self, array: Array) -> Array:
        if "to" in inspect.signature(lax.all_gather).parameters:
            return lax.all_gather(array, self.axis, to="invarying")
        # Older releases have it under this name only.
        return import_module("jax._src.lax.parallel").all_gather_invariant(array, self.axis)

    def all_gather_present(self, array: Array, is_present: bool) -> Array:
        return self.all_gather_result(array)[: self.count * is_present]

    def describe_edges(self, edges: Array) -> object:
        return None

    def all_to_all(self, parts: Array) -> Array:
        return lax.all_to_all(parts, self.axis, 0, 0) if parts.size else parts

    def join_shards(self, rows: Array, size: int) -> Array:
        # Unlike this, a tiled all-gather cannot take an empty shard.
        return _joined(self.all_gather(rows))[:size]

    def replicate(self, rows: Array, size: int, exact: bool) -> Array:
        return _joined(self.all_gather_result(rows))[:size]


def _joined(shards: Array) -> Array:
    return shards.reshape((shards.shape[0] * shards.shape[1], *shards.shape[2:]))
