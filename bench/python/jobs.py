"""Times users' whole jobs from PyTorch, beside the best way to do each without Strew."""

import argparse
import json
import statistics
from fnmatch import fnmatch
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import histogram_jobs
import key_jobs
import random_jobs
import scatter_jobs
import torch
from job import Data, Job, agrees, bytes_of, milliseconds

JOBS = scatter_jobs.JOBS | key_jobs.JOBS | histogram_jobs.JOBS


def bytes_per_millisecond(data: Data, runs: int) -> float:
    """The higher of the bandwidths of reading and copying."""
    source, target = data.normal(2, data.scaled(256 << 20))
    times = milliseconds(
        {"read": source.sum, "copy": lambda: target.copy_(source)}, data.on_gpu, runs
    )
    return bytes_of(source) * max(1 / times["read"], 2 / times["copy"])


def measure(name: str, job: Job, data: Data, runs: int, bandwidth: float) -> dict[str, Any]:
    reference, *others = (peer() for peer in job.peers.values())
    is_same = all(agrees(result, reference, job.tolerance) for result in (job.strew(), *others))
    del reference, others
    peers = milliseconds({"Strew": job.strew, **job.peers}, data.on_gpu, runs)
    own = peers.pop("Strew")
    floor, lead = job.bytes_moved / bandwidth, min(peers.values()) / own
    return {
        "name": name,
        "floor_ms": floor,
        "ms": own,
        "peers_ms": peers,
        "lead": lead,
        "agrees": is_same,
        "promises_more": job.promises_more,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", metavar="JOB", help="such as 'pooling-*'")
    parser.add_argument("--sweep", type=int, metavar="N", help="time N seeded jobs instead")
    parser.add_argument("--cpu", action="store_true", help="use the CPU even if there is a GPU")
    parser.add_argument("--no-compile", action="store_true", help="leave out torch.compile")
    parser.add_argument("--runs", type=int, default=5, choices=range(1, 100), metavar="N")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--json", type=Path, metavar="FILE", help="where the results go")
    args = parser.parse_args()
    for pattern in args.patterns:
        if not any(fnmatch(name, pattern) for name in JOBS):
            parser.error(f"no job matches {pattern!r}. The jobs are: {' '.join(JOBS)}")
    names = [name for name in JOBS if any(fnmatch(name, p) for p in args.patterns or ["*"])]
    device = "cuda" if torch.cuda.is_available() and not args.cpu else "cpu"
    bandwidth = bytes_per_millisecond(Data(device, args.seed, compiles=False), args.runs)

    print(f"{device}, {torch.get_num_threads()} threads, {bandwidth / 1e6:.0f} GB/s; milliseconds")
    optional = ["triton"] if device == "cuda" else ["pandas", "boost_histogram"]
    if missing := [name for name in optional if find_spec(name) is None]:
        print(f"These peers are not installed, so some leads are too high: {', '.join(missing)}")
    print(f"{'floor':>9}{'Strew':>9}{'peer':>9}{'lead':>7}  {'best peer':17}job")
    results = []
    for number in range(args.sweep or len(names)):
        torch.compiler.reset()
        data = Data(device, args.seed, compiles=not args.no_compile)
        if args.sweep:
            name, job = random_jobs.draw_job(data, args.seed * args.sweep + number)
        else:
            name, job = names[number], JOBS[names[number]](data)
        row = measure(name, job, data, args.runs, bandwidth)
        del job  # The next one needs its memory.
        peer, best = min(row["peers_ms"].items(), key=lambda item: item[1])
        figures = f"{row['floor_ms']:9.3f}{row['ms']:9.3f}{best:9.3f}{row['lead']:7.2f}"
        print(f"{figures}  {peer:17}{name}", flush=True)
        results.append(row)
    leads = [row["lead"] for row in results]
    print(
        f"The lead has a median of {statistics.median(leads):.2f} and a geometric mean of "
        f"{statistics.geometric_mean(leads):.2f}. It is under 1 on {sum(x < 1 for x in leads)}."
    )
    for promises_more, kind in ((False, "the same guarantee"), (True, "a stronger guarantee")):
        rows = [x for x in results if x["ms"] >= 0.2 and x["promises_more"] == promises_more]
        slower = sum(1.1 * row["lead"] < 1 for row in rows)
        print(
            f"Of {len(rows)} that take 0.2 ms or more and give {kind}, "
            f"{slower} take over 1.1x their peer."
        )
    if args.json:
        args.json.write_text(json.dumps({"device": device, "jobs": results}, indent=1))
    if wrong := [row["name"] for row in results if not row["agrees"]]:
        raise SystemExit(
            f"Strew and its peers do not all give the same result on: {'; '.join(wrong)}"
        )


if __name__ == "__main__":
    main()
