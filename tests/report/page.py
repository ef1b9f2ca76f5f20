"""Writes what the steps found as a page of Markdown."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree

# One broken kernel can fail thousands of tests, and the page must stay small enough to send.
_MOST_NAMED = 300
_MOST_EXPLAINED = 20
_MOST_CHARACTERS = 1500
_LAST_LINES = 60


@dataclass
class Step:
    name: str
    status: int
    seconds: float
    output: str
    passed: int = 0
    failures: list[tuple[str, str]] = field(default_factory=list)  # Each is a name and a message.
    skips: Counter[str] = field(default_factory=Counter)  # They are counted by reason.

    def count(self, report: Path) -> None:
        """Adds the tests of a JUnit file."""
        try:
            cases = ElementTree.parse(report).iter("testcase")
        except ElementTree.ParseError as error:
            self.failures.append((str(report), f"a crash may have cut this file short: {error}"))
            return
        for case in cases:
            if problems := [*case.findall("failure"), *case.findall("error")]:
                name = ".".join(filter(None, (case.get("classname"), case.get("name"))))
                self.failures.append((name, problems[0].get("message") or problems[0].text or ""))
            elif (skipped := case.find("skipped")) is not None:
                # GoogleTest puts the file and the line first.
                reason = skipped.get("message", "").strip().rpartition("\n")[2]
                self.skips[reason or "no reason given"] += 1
            elif case.get("status") == "notrun":
                self.skips["disabled"] += 1
            else:
                self.passed += 1

    @property
    def has_failed(self) -> bool:
        return self.status != 0 or bool(self.failures)


def _block(lines: Iterable[str]) -> list[str]:
    """It is indented, since a message could hold a fence."""
    return ["", *(f"    {line}" for line in lines), ""]


def _details(step: Step) -> list[str]:
    lines = []
    # The benchmark's table starts with the device's bandwidth.
    if figures := re.search(r"^.*: reads [\d.]+ GB/s(?s:.*)", step.output, re.M):
        lines += _block(figures[0].splitlines())
    elif step.status != 0:
        lines += ["", "The output ends:", *_block(step.output.splitlines()[-_LAST_LINES:])]
    for name, message in step.failures[:_MOST_EXPLAINED]:
        lines += ["", f"`{name}` failed:", *_block(message[:_MOST_CHARACTERS].splitlines())]
    if others := [name for name, _ in step.failures[_MOST_EXPLAINED:]]:
        lines += ["", f"{len(others)} more failed, starting with:", *_block(others[:_MOST_NAMED])]
    if step.skips:
        reasons = step.skips.most_common(_MOST_EXPLAINED)
        lines += ["", "Skipped:", *_block(f"{count:6} {reason}" for reason, count in reasons)]
    return ["", f"## {step.name}", *lines] if lines else []


def render(machine: dict[str, list[str]], steps: list[Step], unfinished: list[str]) -> str:
    lines = ["# Strew's tests and benchmark", ""]
    lines += [f"- {name}: {'; '.join(facts) or 'unknown'}" for name, facts in machine.items()]
    lines += ["", "| step | outcome | passed | failed | skipped | seconds |", "| --- " * 6 + "|"]
    for step in steps:
        outcome = "failed" if step.has_failed else "passed"
        counts = step.passed, len(step.failures), step.skips.total(), round(step.seconds)
        lines.append(f"| {step.name} | {outcome} | {' | '.join(map(str, counts))} |")
    lines += [f"| {name} | not finished | | | | |" for name in unfinished]
    for step in steps:
        lines += _details(step)
    page = re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).rstrip() + "\n"
    return page.replace(f"{Path.home()}/", "~/")
