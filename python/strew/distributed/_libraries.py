"""Finds the classes for an array's library, which is imported only then."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

from strew._framework import Array
from strew._frameworks import framework_of
from strew.distributed._across import Across
from strew.distributed._communicator import Communicator
from strew.distributed._edges import Edges
from strew.distributed._routes import Routes


class Library(NamedTuple):
    communicator: Callable[[Any, Array], Communicator]  # It takes the group, and any array.
    routes: Callable[[Any, Array, int], Routes]
    kept_routes: Callable[[Any, Array, int], Routes] | None
    across: Callable[[Routes, Edges | None, int], Across]


def library_of(name: str, array: object) -> Library:
    library = type(framework_of(array)).__name__
    if library == "Torch":
        return _torch()
    if library == "Jax":
        return _jax()
    raise TypeError(f"{name} is a {type(array).__name__}, but must be a tensor or a JAX array")


@cache
def _torch() -> Library:
    from strew.distributed._on_torch.across import TorchAcross
    from strew.distributed._on_torch.communicator import TorchCommunicator
    from strew.distributed._on_torch.kept import KeptRoutes
    from strew.distributed._on_torch.routes import TorchRoutes

    return Library(TorchCommunicator, TorchRoutes, KeptRoutes, TorchAcross)


@cache
def _jax() -> Library:
    from strew.distributed._on_jax.across import JaxAcross
    from strew.distributed._on_jax.communicator import JaxCommunicator
    from strew.distributed._on_jax.routes import JaxRoutes

    return Library(lambda group, _: JaxCommunicator(group), JaxRoutes, None, JaxAcross)
