"""Times whole training steps: stock, compiled, with `enable`, and with `accelerate` too."""

import argparse
import copy
import os
import random
import statistics
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from fnmatch import fnmatch
from typing import Any

import torch
from job import Data
from models import TASKS, Task

import strew

WAYS = ("stock", "compiled", "enable", "accelerate")
# A host's speed wanders over tenths of a second, so the ways take many short turns.
ROW_MILLISECONDS, RUN_MILLISECONDS = 20, 120


@contextmanager
def running(way: str, is_deterministic: bool) -> Iterator[None]:
    torch.use_deterministic_algorithms(is_deterministic)
    with strew.torch.enable() if way in ("enable", "accelerate") else nullcontext():
        yield


def prepared(task: Task, way: str, device: str) -> Any:
    model: Any = copy.deepcopy(task.model).to(device)
    if way == "accelerate":
        return strew.compat.torch_geometric.accelerate(model)
    return torch.compile(model) if way == "compiled" else model


def forward_and_backward(model: Any, task: Task) -> None:
    model.zero_grad()
    torch.autograd.backward(torch.nn.functional.cross_entropy(model(*task.inputs), task.labels))


def time_steps(model: Any, task: Task, steps: int) -> tuple[float, float]:
    """The milliseconds of each step in a row of them, and the peak gigabytes on a GPU."""
    on_gpu = task.labels.is_cuda
    forward_and_backward(model, task)
    if on_gpu:
        torch.cuda.synchronize()
        torch.cuda.reset_peak_memory_stats()
    start = time.perf_counter()
    for _ in range(steps):
        forward_and_backward(model, task)
    if on_gpu:
        torch.cuda.synchronize()
    elapsed = time.perf_counter() - start
    model.zero_grad()
    return 1e3 * elapsed / steps, torch.cuda.max_memory_allocated() / 1e9 if on_gpu else 0


def beside(times: list[float], stock: list[float]) -> float:
    """Stock's median time, scaled by the median ratio to it within a turn, which cancels drift."""
    ratios = [ours / theirs for ours, theirs in zip(times, stock, strict=True)]
    return statistics.median(stock) * statistics.median(ratios)


def compare(name: str, task: Task, ways: list[str], runs: int) -> None:
    """The ways take turns in a shuffled order, so that drift affects them all."""
    # The code that PyTorch 2.11 compiles for GAT stops the GPU with a misaligned address.
    failing = "compiled" if name == "GAT" and task.labels.is_cuda else None
    models = {way: prepared(task, way, task.labels.device.type) for way in ways if way != failing}
    settings = [(way, False) for way in models] + [(x, True) for x in models if x != "compiled"]
    times: dict[tuple[str, bool], list[float]] = {setting: [] for setting in settings}
    peaks: dict[str, float] = {}
    for way, is_deterministic in settings:
        with running(way, is_deterministic):
            time_steps(models[way], task, 1)
    with running("stock", is_deterministic=False):
        usual = time_steps(models["stock"], task, 1)[0]
    # A GPU idles while a row's first step is enqueued, so a row needs several.
    steps = max(int(ROW_MILLISECONDS / usual), 8 if task.labels.is_cuda else 1)
    rows = runs * (1 + int(RUN_MILLISECONDS / (steps * usual)))
    shuffler = random.Random(0)
    for _ in range(rows):
        for way, is_deterministic in shuffler.sample(settings, len(settings)):
            with running(way, is_deterministic):
                each, peak = time_steps(models[way], task, steps)
            peaks[way] = max(peak, peaks.get(way, 0))
            times[way, is_deterministic].append(each)
    cells, stock = [], times["stock", False]
    for way in ways:
        medians = [f"{beside(x, stock):.2f}" for key, x in times.items() if key[0] == way]
        cells.append(" / ".join(medians) + (f" ({peaks[way]:.1f} GB)" if peaks.get(way) else ""))
    print(f"{name:13}" + "".join(f"{cell:28}" for cell in cells).rstrip(), flush=True)


def trained(task: Task, way: str, steps: int) -> list[torch.Tensor]:
    """The parameters after that many deterministic steps of Adam."""
    model = prepared(task, way, task.labels.device.type)
    optimizer = torch.optim.Adam(model.parameters())
    with running(way, is_deterministic=True):
        for _ in range(steps):
            forward_and_backward(model, task)
            optimizer.step()
    return [parameter.detach() for parameter in model.parameters()]


def has_same_bits(task: Task, way: str, steps: int) -> bool:
    return all(map(torch.equal, trained(task, way, steps), trained(task, way, steps)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", metavar="MODEL", help=f"of {', '.join(TASKS)}")
    parser.add_argument("--cpu", action="store_true", help="use the CPU even if there is a GPU")
    parser.add_argument("--no-compile", action="store_true", help="leave out torch.compile")
    parser.add_argument("--runs", type=int, default=5, choices=range(1, 100), metavar="N")
    parser.add_argument("--same-bits", type=int, metavar="STEPS", help="train twice, and compare")
    args = parser.parse_args()
    names = [name for name in TASKS if any(fnmatch(name, p) for p in args.patterns or ["*"])]
    if not names:
        parser.error(f"no model matches. The models are: {' '.join(TASKS)}")
    # PyTorch 2.9 refuses matrix products in deterministic mode without this.
    if torch.__version__ < "2.10":
        os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    device = "cuda" if torch.cuda.is_available() and not args.cpu else "cpu"
    warnings.filterwarnings("ignore", module="torch_geometric")
    torch.backends.cuda.matmul.allow_tf32 = True
    ways = [way for way in WAYS if way != "compiled" or not args.no_compile]
    print(f"{device}, {torch.get_num_threads()} threads")
    if not args.same_bits:
        print("Milliseconds for forward and backward, default / deterministic")
        print(f"{'':13}" + "".join(f"{way:28}" for way in ways).rstrip())
    differing = []
    for name in names:
        torch.manual_seed(0)
        torch.compiler.reset()
        task = TASKS[name](Data(device, 0, compiles=False), 1 if device == "cuda" else 16)
        if not args.same_bits:
            compare(name, task, ways, args.runs)
            continue
        for way in WAYS[2:]:
            is_same = has_same_bits(task, way, args.same_bits)
            print(f"{name:13}{way:12}{'the same bits' if is_same else 'DIFFERENT'}", flush=True)
            differing += [] if is_same else [name]
    if differing:
        raise SystemExit(f"Two runs ended with different parameters: {' '.join(differing)}")


if __name__ == "__main__":
    main()
