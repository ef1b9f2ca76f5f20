"""The collectives that the distributed ops need, from torch.distributed or JAX."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, TypeVar

from strew._framework import Array, Framework

Prepared = TypeVar("Prepared")


class Communicator(ABC):
    """A group of ranks. It only moves bits, so the arithmetic is the same in every library."""

    on: Framework
    count: int

    @property
    @abstractmethod
    def rank(self) -> Any:
        """In JAX it is a traced value."""

    def share(self, size: int) -> int:
        """Of `size` slots, rank `r` owns this many, starting from `r` times this many."""
        return -(-size // self.count)

    @abstractmethod
    def own_rows(self, size: int) -> int:
        """The length of this rank's shard. It ends at the last slot, if the library allows it."""

    @abstractmethod
    def check_arguments(self, prepare: Callable[[], tuple[Prepared, dict[str, Any]]]) -> Prepared:
        """Checks the arguments. If that raises on one rank it does on all.

        `prepare` also returns, by name, what must be the same on every rank.
        """

    @abstractmethod
    def check_index(self, name: str, index: Array, is_bad: Array, size: int) -> Array:
        """Returns the index, or fails on every rank if any has a bad entry.

        Call it within `check_arguments`.
        """

    @abstractmethod
    def describe_derivatives(self, name: str, array: Array) -> dict[str, Any]:
        """Returns terms to compare, since a rank that differentiated alone would hang."""

    @abstractmethod
    def describe_edges(self, edges: Array) -> object:
        """Returns a summary for `check_arguments` to compare, or raises for invalid edges."""

    @abstractmethod
    def all_gather(self, array: Array) -> Array:
        """Every rank's array, along a new first axis."""

    @abstractmethod
    def all_gather_present(self, array: Array, is_present: bool) -> Array:
        """Gives every rank the arrays of those ranks for which `is_present` is true."""

    @abstractmethod
    def all_to_all(self, parts: Array) -> Array:
        """Sends part `r` to rank `r`, and returns the part from each rank."""

    @abstractmethod
    def join_shards(self, rows: Array, size: int) -> Array:
        """Gives every rank the `size` rows of all the shards."""

    @abstractmethod
    def replicate(self, rows: Array, size: int, exact: bool) -> Array:
        """Like `join_shards`, for a result, which has derivatives."""

    def after_check(self, array: Array, slots: Array) -> Array:
        """Returns the same values, but only once the index behind `slots` has passed its check."""
        return array

    def all_gather_result(self, array: Array) -> Array:
        """Like `all_gather`, but also tells the library that every rank has the same result."""
        return self.all_gather(array)
