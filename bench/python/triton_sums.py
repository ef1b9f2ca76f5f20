"""Times the splat and the hash grid of bench/reproducible in Triton, with clearing and rounding.

Each makes 2^26 adds into 2^24 elements, with terms that span six decades.
"""

# Triton's kernels have no static types.
# mypy: allow-untyped-defs, allow-incomplete-defs, allow-untyped-calls, allow-untyped-decorators

import sys
from typing import Any

import torch
import triton
import triton.language as tl
from job import Call, milliseconds

from strew.triton import ReproducibleSums, atomic_add, find_bound

ELEMENTS = 1 << 24
BLOCK = 256


@triton.jit
def add(out, offsets, terms):
    if out.dtype.element_ty == tl.float32:
        tl.atomic_add(out + offsets, terms, sem="relaxed")
    else:
        atomic_add(out, offsets, terms)


@triton.jit
def splat(out, points, values, BLOCK: tl.constexpr):
    """Each pixel moves by up to eight pixels, and is shared among four neighbours."""
    pixel = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    x, y = 8 * tl.load(points + 3 * pixel), 8 * tl.load(points + 3 * pixel + 1)
    value, u, v = tl.load(values + pixel), x - tl.floor(x), y - tl.floor(y)
    for corner in tl.static_range(4):
        column = (pixel + x.to(tl.int32) + corner % 2) % 4096
        row = (pixel // 4096 + y.to(tl.int32) + corner // 2) % 4096
        weight = (u if corner % 2 else 1 - u) * (v if corner // 2 else 1 - v)
        add(out, row * 4096 + column, value * weight)


@triton.jit
def hash_grid(out, points, values, BLOCK: tl.constexpr):
    """A program owns BLOCK samples at one of 16 levels, each of 2^19 entries of two features."""
    sample, level = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK), tl.program_id(1)
    resolution = ((2 + level % 2) << (3 + level // 2)).to(tl.float32)
    for corner in tl.static_range(8):
        key, term = tl.zeros((BLOCK,), tl.int32), tl.load(values + sample)
        for axis in tl.static_range(3):
            position = tl.load(points + 3 * sample + axis) * resolution
            fraction = position - tl.floor(position)
            prime = 1 if axis == 0 else -1640531535 if axis == 1 else 805459861
            key ^= (position.to(tl.int32) + (corner >> axis & 1)) * prime
            term *= fraction if corner >> axis & 1 else 1 - fraction
        entry = (level << 19) + (key & ((1 << 19) - 1))
        add(out, 2 * entry, term)
        add(out, 2 * entry + 1, term * tl.load(points + 3 * sample))


def calls_of(kernel: Any, samples: int, levels: int, device: str) -> dict[str, Call]:
    points = torch.rand(samples, 3, device=device)
    values = torch.randn_like(points[:, 0]).sign() * 10 ** (-6 * torch.rand_like(points[:, 0]))

    def added_to(out: torch.Tensor) -> torch.Tensor:
        kernel[(samples // BLOCK, levels)](out, points, values, BLOCK)
        return out

    def reproducibly(bound: float | torch.Tensor) -> torch.Tensor:
        sums = ReproducibleSums(ELEMENTS, bound, device)
        added_to(sums.buffer)
        return sums.round()

    calls: dict[str, Call] = {
        "float atomics": lambda: added_to(torch.zeros(ELEMENTS, device=device)),
        "given a bound": lambda: reproducibly(1.0),
        "finding the bound": lambda: reproducibly(find_bound(values)),
    }
    expected, *ours = (call() for call in calls.values())
    torch.testing.assert_close(ours, [expected] * 2, rtol=0, atol=1e-4)
    return calls


def main() -> None:
    if not torch.cuda.is_available():
        sys.exit("This needs a CUDA GPU.")
    jobs = {"bilinear splat": (splat, 1 << 24, 1), "hash grid": (hash_grid, 1 << 18, 16)}
    for name, job in jobs.items():
        times = milliseconds(calls_of(*job, "cuda"), True, runs=5)
        for method, time in times.items():
            print(f"{name:16}{method:20}{time:8.3f} ms{time / times['float atomics']:7.2f}x")


if __name__ == "__main__":
    main()
