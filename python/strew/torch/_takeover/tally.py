"""Counts the calls that Strew took, and those that it left to PyTorch."""

import ctypes
from collections import Counter, defaultdict
from typing import NamedTuple

from strew.torch._takeover.policy import NOT_ACCUMULATING, NOT_DETERMINISTIC, NOT_WHOLE_ROWS, SLOWER

TAKEN = ""
# The reasons for which screen.cc leaves a call.
SCREENED = (SLOWER, NOT_ACCUMULATING, NOT_WHOLE_ROWS, NOT_DETERMINISTIC)


class Tally:
    """An op's calls, by the reason why they were left."""

    def __init__(self) -> None:
        self.counts: defaultdict[str, int] = defaultdict(int)
        self.screened = (ctypes.c_int64 * len(SCREENED))()

    def read(self, reset: bool) -> Counter[str]:
        total = Counter(self.counts) + Counter(dict(zip(SCREENED, self.screened, strict=True)))
        if reset:
            self.counts.clear()
            self.screened[:] = [0] * len(SCREENED)
        return total


TALLIES: defaultdict[str, Tally] = defaultdict(Tally)


class Calls(NamedTuple):
    taken: int
    left: dict[str, int]  # By reason.


class Report(dict[str, Calls]):
    """The calls of each op that has had any. Printed, it is a table."""

    def __str__(self) -> str:
        lines = [f"{'op':28}{'taken':>8}{'left':>8}  why"]
        for op, (taken, left) in self.items():
            reasons = "; ".join(f"{count} {why}" for why, count in left.items())
            lines.append(f"{op:28}{taken:8}{sum(left.values()):8}  {reasons}".rstrip())
        return "\n".join(lines)


def report(*, reset: bool = False) -> Report:
    """For each op that `enable` replaced: the calls that Strew took, those that it left, and why.

    An op's variants count under one name, such as "scatter_add". `reset` clears the counts.
    """
    found = Report()
    for op, tally in sorted(TALLIES.items()):
        if left := dict(tally.read(reset)):
            found[op] = Calls(left.pop(TAKEN, 0), left)
    return found
