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
    rank: Any  # In JAX it is a traced value.

    @abstractmethod
    def check_arguments(self, prepare: Callable[[], tuple[Prepared, dict[str, Any]]]) -> Prepared:
        """Checks the arguments. If that raises on one rank it does on all.

        `prepare` also returns, by name, what must be the same on every rank.
        """

    @abstractmethod
    def check_index(self, index: Array, is_bad: Array, slots: int) -> Array:
        """Returns the index, or fails on every rank if any has a bad entry.

        Call it within `check_arguments`.
        """

    @abstractmethod
    def all_max(self, number: int) -> int:
        """The largest over the ranks."""

    @abstractmethod
    def all_gather(self, array: Array) -> Array:
        """Every rank's array, along a new first axis."""

    @abstractmethod
    def all_gather_present(self, array: Array, is_present: bool) -> Array:
        """Gives every rank the arrays of those ranks for which `is_present` is true."""

    @abstractmethod
    def describe_edges(self, edges: Array) -> object:
        """Returns a summary for `check_arguments` to compare, or raises for invalid edges."""

    @abstractmethod
    def all_to_all(self, parts: Array) -> Array:
        """Sends part `r` to rank `r`, and returns the part from each rank."""

    @abstractmethod
    def send_to_owners(self, src: Array, slots: Array, share: int) -> tuple[Array, Array]:
        """Returns the updates for this rank's slots, and perhaps others. Slot -1 is dropped."""

    @abstractmethod
    def copies_sent(self) -> float:
        """How many times `send_to_owners` sends each update, if slots are spread evenly."""

    @abstractmethod
    def own_rows(self, rows: Array, slots: int) -> Array:
        """Removes the rows past the last slot from this rank's share, if the library allows it."""

    def check_differentiable(self, name: str, array: Array) -> None:
        """Raises if the array has a derivative that the collectives would lose."""
        return

    def scale_derivative(self, array: Array, factors: Callable[[], Array]) -> Array:
        """Returns the same values, with their derivative, if any, multiplied by the factors."""
        return array

    def all_gather_result(self, array: Array) -> Array:
        """Like `all_gather`, but also tells the library that every rank has the same result."""
        return self.all_gather(array)
