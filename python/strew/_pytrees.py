"""Strew's classes that hold arrays, for the libraries to register as pytrees.

A class adds itself here when `strew` is imported, and each library's side of Strew reads the list
when it is loaded. So neither has to import the other.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from strew._framework import Array


class Node(NamedTuple):
    cls: type
    flatten: Callable[[Any], tuple[list[Array], Any]]  # It returns the arrays and the static data.
    unflatten: Callable[[Any, Any], Any]
    attributes: tuple[str, ...]  # They hold the arrays, in the same order.


NODES: list[Node] = []
