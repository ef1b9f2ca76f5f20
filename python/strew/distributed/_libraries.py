"""Makes the communicator for an array's library, which is imported only then."""

from typing import Any

from strew._frameworks import framework_of
from strew.distributed._communicator import Communicator


def communicator_for(name: str, array: object, group: Any) -> Communicator:
    library = type(framework_of(array)).__name__
    if library == "Torch":
        from strew.distributed._torch import TorchCommunicator

        return TorchCommunicator(group, array)
    if library == "Jax":
        from strew.distributed._jax import JaxCommunicator

        return JaxCommunicator(group)
    raise TypeError(f"{name} is a {type(array).__name__}, but must be a tensor or a JAX array")
