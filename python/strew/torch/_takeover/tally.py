"""Counts the calls that Strew took, and those that it left to PyTorch."""

from collections import defaultdict
from typing import NamedTuple

TAKEN = ""

# For each op, its calls by the reason why they were left.
TALLIES: defaultdict[str, defaultdict[str, int]] = defaultdict(lambda: defaultdict(int))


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
        if left := dict(tally):
            found[op] = Calls(left.pop(TAKEN, 0), left)
        if reset:
            tally.clear()
    return found
