"""Prints the closing line of a CI run from the tests' XML reports and the other steps' logs."""

import argparse
import re
import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree


def outcome_of(case: ElementTree.Element) -> str:
    if case.find("failure") is not None or case.find("error") is not None:
        return "failed"
    if case.find("skipped") is not None or case.get("status") == "notrun":
        return "skipped"
    return "passed"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reports", type=Path, help="a folder of test.xml files")
    parser.add_argument("log", type=Path, help="has lines such as 'lint passed: NAME'")
    arguments = parser.parse_args()

    counts = Counter(
        outcome_of(case)
        for report in arguments.reports.rglob("test.xml")
        for case in ElementTree.parse(report).iter("testcase")
    )
    counts.update(
        re.findall(r"^(?:lint|step) (passed|failed|skipped):", arguments.log.read_text(), re.M)
    )
    print(f"{counts['passed']} passed, {counts['failed']} failed, {counts['skipped']} skipped")
    return 1 if counts["failed"] else 0


if __name__ == "__main__":
    sys.exit(main())
