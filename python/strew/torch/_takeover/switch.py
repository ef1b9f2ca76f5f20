"""Replaces ATen's kernels, and puts them back."""

import atexit
import threading
import warnings
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Any

import torch

from strew.torch._eager import why_not_on_gpu
from strew.torch._takeover import (
    embeddings,
    gathers,
    histograms,
    images,
    sampling,
    scatters,
    segments,
)
from strew.torch._takeover.policy import IMAGE_SCREEN, SCREENS
from strew.torch._takeover.screens import screening
from strew.torch._takeover.tally import TAKEN, TALLIES, Tally

StandIn = Callable[..., Any]

_STAND_INS: dict[str, StandIn] = {
    **scatters.STAND_INS,
    **embeddings.STAND_INS,
    **segments.STAND_INS,
    **histograms.STAND_INS,
    **gathers.STAND_INS,
}
# PyTorch's own kernels for these are deterministic on the CPU.
_ONLY_ON_CUDA: dict[str, StandIn] = {**images.STAND_INS, **sampling.STAND_INS}

_lock = threading.Lock()
_replaced: ExitStack | None = None  # Closing it puts the kernels back.


class Enabled:
    """What `enable` returns. Leaving its `with` block disables Strew, unless it was already on."""

    def __init__(self, was_enabled: bool) -> None:
        self._was_enabled = was_enabled

    def __enter__(self) -> None:
        pass

    def __exit__(self, *_: object) -> None:
        if not self._was_enabled:
            disable()

    def __repr__(self) -> str:
        return "<Strew is enabled>" if _replaced is not None else "<Strew is disabled>"


def enable() -> Enabled:
    """Runs PyTorch's own scatters, index sums, embedding gradients and histograms on Strew.

    Results, shapes, dtypes and errors stay PyTorch's, but for rounding. After
    `torch.use_deterministic_algorithms(True)`, those ops are exact, and none raises, nor do the
    gradients of `grid_sample`, bicubic `interpolate` and the poolings. `report` says which calls
    Strew took.

    It holds for every thread, until `disable` or the end of a `with` block. Call either only while
    no other thread is running PyTorch. The first call on a machine compiles a small file, which
    takes some seconds.
    """
    global _replaced
    if not hasattr(torch.library, "get_kernel"):
        raise RuntimeError(
            f"strew.torch.enable() needs PyTorch 2.9 or later, and this is {torch.__version__}. "
            "Upgrade it, or call Strew's own functions, which work with this one"
        )
    with _lock:
        was_enabled = _replaced is not None
        if not was_enabled:
            _replaced = _replace_kernels()
    return Enabled(was_enabled)


def disable() -> None:
    """Gives PyTorch its own kernels back. It does nothing unless Strew is enabled."""
    global _replaced
    with _lock:
        if _replaced is not None:
            _replaced.close()
        _replaced = None


def _devices() -> list[str]:
    """The dispatch keys whose kernels are replaced. AMD's GPUs have the key "CUDA" too."""
    if not (torch.version.cuda or torch.version.hip):
        return ["CPU"]
    refusal = why_not_on_gpu()
    if refusal is None:
        return ["CPU", "CUDA"]
    if torch.cuda.device_count() > 0:
        warnings.warn(f"PyTorch keeps its own GPU kernels: {refusal}", stacklevel=4)
    return ["CPU"]


def _replace_kernels() -> ExitStack:
    devices = _devices()
    with ExitStack() as undo, warnings.catch_warnings():
        library = torch.library.Library("aten", "IMPL")
        undo.callback(library._destroy)
        # PyTorch removes the library's kernels at exit, and the screens must go before them.
        atexit.register(disable)
        undo.callback(atexit.unregister, disable)
        # PyTorch warns that a kernel is replaced, which is what the caller asked for.
        warnings.filterwarnings("ignore", "(?s).*Overriding a previously registered kernel")
        for device in devices:
            stand_ins = _STAND_INS | _ONLY_ON_CUDA if device == "CUDA" else _STAND_INS
            # A device's kernel is the last, so it needs none of a call's other keys. Leaving them
            # out saves each call a Python object.
            keys = torch.DispatchKeySet(getattr(torch.DispatchKey, device))
            for name, stand_in in stand_ins.items():
                op = _op_of(name)
                original = torch.library.get_kernel(f"aten::{name}", device)
                kernel = _kernel(stand_in, partial(original.call_boxed, keys), TALLIES[op])
                screen = IMAGE_SCREEN if name in _ONLY_ON_CUDA else SCREENS.get(op)
                with screening(name, device, screen, TALLIES[op], undo):
                    library.impl(name, kernel, device, allow_override=True)
        if "CUDA" in devices:
            for name, stand_in in histograms.MISSING_ON_CUDA.items():
                kernel = _kernel(stand_in, None, TALLIES[_op_of(name)])
                library.impl(name, kernel, "CUDA", allow_override=True)
        return undo.pop_all()


def _op_of(name: str) -> str:
    """The name that an op's variants share. A scatter that only assigns keeps its own."""
    if name == "scatter.value":
        return name
    return name.partition(".")[0].strip("_").removesuffix("_impl")


def _kernel(stand_in: StandIn, original: Any, tally: Tally) -> Callable[..., Any]:
    """There is no `original` for a stand-in that takes every call."""
    counts = tally.counts

    def kernel(*arguments: Any, **options: Any) -> Any:
        # Autocast has seen the op itself, and must not change those that the stand-in calls.
        with torch._C._DisableAutocast():
            result = stand_in(*arguments, **options)
        if type(result) is not str:
            counts[TAKEN] += 1
            return result
        counts[result] += 1
        return original(*arguments, **options)

    return kernel
