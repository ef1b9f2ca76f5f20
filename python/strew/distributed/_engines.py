"""Finds the engine for an array's library, and imports Strew's side of it only then."""

from typing import Any

from strew._frameworks import framework_of
from strew.distributed._ranks import Ranks


def ranks_of(name: str, array: object, group: Any) -> Ranks:
    library = type(framework_of(array)).__name__
    if library == "Torch":
        from strew.distributed._torch import TorchRanks

        return TorchRanks(group, array)
    if library == "Jax":
        from strew.distributed._jax import JaxRanks

        return JaxRanks(group)
    raise TypeError(f"{name} is a {type(array).__name__}, but must be a tensor or a JAX array")
