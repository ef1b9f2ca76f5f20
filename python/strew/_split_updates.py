"""Ops that can run when each device has some of the updates, for JAX's partitioning.

`strew.distributed` adds them here when `strew` is imported. It is built on JAX's side of Strew, so
that side cannot import it.
"""

from collections.abc import Callable
from typing import Any

from strew._framework import Array

# Each takes the spec, src, the index, and the mesh's axes along which the updates are split.
OPS: dict[str, Callable[[Any, Array, Array, Any], Array]] = {}
