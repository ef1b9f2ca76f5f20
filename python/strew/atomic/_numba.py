"""Numba's entry point, which it calls by itself before it first compiles anything."""

from strew.atomic import _numba_fetch, _numba_loops


def register() -> None:
    _numba_fetch.register()
    _numba_loops.register()
