"""What the distributed ops need from an engine."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, TypeVar

from strew._framework import Array, Framework

Prepared = TypeVar("Prepared")


class Ranks(ABC):
    """The engine only moves bits. All arithmetic is Strew's, so it is the same on every engine."""

    on: Framework
    count: int
    rank: Any  # It may be traced.

    @abstractmethod
    def agree(self, prepare: Callable[[], tuple[Prepared, dict[str, Any]]]) -> Prepared:
        """Checks the arguments. If that raises on one rank it does on all.

        `prepare` also returns, by name, what must be the same on every rank.
        """

    @abstractmethod
    def checked(self, index: Array, is_bad: Array, slots: int) -> Array:
        """Returns the index, and fails on every rank if one has a bad entry. Call it in `agree`."""

    @abstractmethod
    def most(self, number: int) -> int:
        """The largest over the ranks."""

    @abstractmethod
    def gather(self, array: Array) -> Array:
        """Every rank's array, along a new first axis."""

    @abstractmethod
    def gather_present(self, array: Array, is_present: bool) -> Array:
        """The same on every rank: the arrays of those ranks where it is present."""

    @abstractmethod
    def describe_edges(self, edges: Array) -> object:
        """For `agree` to compare. It raises if they cannot be edges."""

    @abstractmethod
    def exchange(self, parts: Array) -> Array:
        """Sends part `r` to rank `r`, and returns the part from each rank."""

    @abstractmethod
    def deliver(self, src: Array, slots: Array, share: int) -> tuple[Array, Array]:
        """The updates for this rank's slots, and perhaps others. A slot of -1 is for no rank."""

    @abstractmethod
    def delivery_copies(self) -> float:
        """How many times `deliver` sends each update, if slots are spread evenly."""

    @abstractmethod
    def own_rows(self, rows: Array, slots: int) -> Array:
        """The sharded result, from one that has a whole share of rows."""

    def check_differentiable(self, name: str, array: Array) -> None:
        """Raises if the array has a derivative that the engine would lose."""
        return

    def scale_derivative(self, array: Array, factors: Callable[[], Array]) -> Array:
        """The same values, whose derivative, if the engine has one, is multiplied."""
        return array

    def gather_result(self, array: Array) -> Array:
        """`gather`, where the engine has to be told that all ranks get the same."""
        return self.gather(array)
