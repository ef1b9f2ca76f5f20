"""Finds the library that an array belongs to, and imports Strew's side of it only then."""

from strew._framework import Framework
from strew._loaded import loaded


def framework_of(array: object) -> Framework:
    # Nothing is cached here, because torch.compile traces this and would guard on the cache.
    torch = loaded.torch
    if torch is not None and isinstance(array, torch.Tensor):
        from strew.torch._framework import TORCH

        return TORCH
    cupy = loaded.cupy
    if cupy is not None and isinstance(array, cupy.ndarray):
        from strew._cupy import CUPY

        return CUPY
    jax = loaded.jax
    if jax is not None and isinstance(array, jax.Array):
        from strew.jax._framework import JAX

        return JAX
    from strew._numpy import NUMPY

    return NUMPY
