"""The JSON that the C++ benchmark writes, and to which the Python ones add their timings."""

import argparse
import json
from pathlib import Path
from typing import Any

MATCHES = "matches_reference"


def read_report(description: str | None) -> tuple[Path, dict[str, Any]]:
    """Reads the report that the command line names."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("report", type=Path, help="the JSON that the C++ benchmark wrote")
    path = parser.parse_args().report
    try:
        report = json.loads(path.read_text())
        if missing := {"on_gpu", "runs", "workloads"} - report.keys():
            raise KeyError(min(missing))
    except (OSError, ValueError, KeyError, AttributeError) as error:
        parser.error(f"{path} is not a report of the benchmark: {error!r}")
    return path, report


def write_report(path: Path, report: dict[str, Any]) -> None:
    whole = path.with_name(f"{path.name}.new")
    whole.write_text(json.dumps(report, indent=1))
    whole.replace(path)


def best_peer(entry: dict[str, Any]) -> dict[str, Any] | None:
    """The quickest of the libraries' own ops, whether or not it rounds at every add."""
    peers = [t for t in entry.get("from_python", []) if t["name"] != "Strew"]
    peers += [t for t in entry["timings"] if t["name"] in ("CUB", "rocPRIM")]
    return min(peers, key=lambda timing: timing["ms"], default=None)


def strew_milliseconds(entry: dict[str, Any]) -> float:
    """Strew's time from where its best peer was timed: the same library, or else C++."""
    library = (best_peer(entry) or {}).get("library")
    alike = [t for t in entry.get("from_python", []) if t["library"] == library]
    own = next((t for t in alike if t["name"] == "Strew"), entry["timings"][0])
    return float(own["ms"])


def lead(entry: dict[str, Any]) -> float | None:
    """How many times as fast as the best peer Strew is."""
    peer = best_peer(entry)
    return peer["ms"] / strew_milliseconds(entry) if peer else None
