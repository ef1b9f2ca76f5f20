"""Times each op that `strew.torch.enable()` replaces, over a range of sizes.

Each cell is PyTorch's default time over Strew's, so above 1 is a gain. With --always, Strew takes
every call. Where the cells then pass 1 gives the limits in strew/torch/_takeover/policy.py.
"""

import argparse
from collections.abc import Callable
from contextlib import nullcontext
from fnmatch import fnmatch
from typing import Any

import torch
from job import Call, Data, milliseconds

import strew
from strew.torch._takeover import policy

aten = torch.ops.aten


def calls_of(data: Data, elements: int, width: int, is_skewed: bool) -> dict[str, Call]:
    updates = elements // width
    slots = max(updates // 12, 1)
    index = data.skewed(slots, updates) if is_skewed else data.uniform(slots, updates)
    src, out = data.normal(updates, width), data.normal(slots, width)
    wide, flat = index[:, None].expand(updates, width), src.view(-1)
    lengths = torch.bincount(index, minlength=slots)
    calls: dict[str, Call] = {
        "scatter_add": lambda: out.scatter_add_(0, wide, src),
        "index_add": lambda: out.index_add_(0, index, src),
        "amax": lambda: out.scatter_reduce_(0, wide, src, "amax", include_self=False),
        "mean": lambda: out.scatter_reduce_(0, wide, src, "mean", include_self=False),
        "prod": lambda: out.scatter_reduce_(0, wide, src, "prod", include_self=False),
        "fill": lambda: out.scatter(0, wide, 0),
        "index_reduce": lambda: out.index_reduce_(0, index, src, "amax"),
        "index_put": lambda: out.index_put_((index,), src, accumulate=True),
        "embedding": lambda: aten.embedding_dense_backward(src, index, slots, -1, False),
        "segment_reduce": lambda: torch.segment_reduce(src, "sum", lengths=lengths, unsafe=True),
        "index_select": lambda: out.index_select(0, index),
        "x[i]": lambda: out[index],
        "gather": lambda: out.gather(0, wide),
    }
    if width == 1:
        calls["put"] = lambda: out.put_(index, flat, accumulate=True)
        calls["bincount"] = lambda: torch.bincount(index)
        calls["bincount-weighted"] = lambda: torch.bincount(index, flat)
        calls["histc"] = lambda: torch.histc(flat, 256, -4, 4)
    return calls


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", metavar="OP")
    parser.add_argument("--cpu", action="store_true", help="use the CPU even if there is a GPU")
    parser.add_argument("--always", action="store_true", help="Strew takes every call")
    parser.add_argument("--deterministic", action="store_true", help="for Strew's calls alone")
    parser.add_argument("--skewed", action="store_true", help="the index is not uniform")
    parser.add_argument("--widths", type=int, nargs="+", default=[1, 4, 32, 128])
    args = parser.parse_args()
    data = Data("cuda" if torch.cuda.is_available() and not args.cpu else "cpu", 0, compiles=False)
    if args.always:
        policy.Least.is_met = lambda *_: True  # type: ignore[method-assign]
        policy.SCREENS.clear()

    def timed(call: Call, context: Callable[[], Any], is_deterministic: bool = False) -> float:
        torch.use_deterministic_algorithms(is_deterministic)
        with context():
            time = milliseconds({"": call}, data.on_gpu, runs=3, row_milliseconds=2)[""]
        torch.use_deterministic_algorithms(False)
        return time

    powers = range(16, 29, 2) if data.on_gpu else range(12, 25, 2)
    print(f"{data.device}, {torch.get_num_threads()} threads; PyTorch's milliseconds in brackets")
    print(f"{'elements':24}" + "".join(f"{f'2^{power}':16}" for power in powers).rstrip())
    for width in args.widths:
        rows: dict[str, str] = {}
        for power in powers:
            for name, call in calls_of(data, 1 << power, width, args.skewed).items():
                if any(fnmatch(name, pattern) for pattern in args.patterns or ["*"]):
                    stock = timed(call, nullcontext)
                    gain = stock / timed(call, strew.torch.enable, args.deterministic)
                    rows[name] = rows.get(name, "") + f"{f'{gain:.2f} ({stock:.3f})':16}"
        for name, row in rows.items():
            print(f"{f'{name} x{width}':24}{row}".rstrip(), flush=True)


if __name__ == "__main__":
    main()
