"""Finds the library that an array belongs to, and imports Strew's side of it only then."""

import sys

from strew._framework import Framework


def framework_of(array: object) -> Framework:
    # Nothing is cached here, because torch.compile traces this and would guard on the cache.
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(array, torch.Tensor):
        from strew.torch._framework import TORCH

        return TORCH
    cupy = sys.modules.get("cupy")
    if cupy is not None and isinstance(array, cupy.ndarray):
        from strew._cupy import CUPY

        return CUPY
    jax = sys.modules.get("jax")
    if jax is not None and isinstance(array, jax.Array):
        from strew.jax._framework import JAX

        return JAX
    from strew._numpy import NUMPY

    return NUMPY
