"""Replaces ATen's kernels, and puts them back."""

import threading
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import torch

from strew import _native
from strew.torch._eager import why_not_on_gpu
from strew.torch._state import is_deterministic
from strew.torch._takeover import (
    embeddings,
    gathers,
    histograms,
    images,
    sampling,
    scatters,
    segments,
)
from strew.torch._takeover.policy import NARROW_FLOATS, SCREENS, SLOWER
from strew.torch._takeover.tally import TAKEN, TALLIES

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
_library: torch.library.Library | None = None


class Screen(NamedTuple):
    """Which calls reach a kernel. native/screen.cc reads the fields by position."""

    kernel: Callable[..., Any]
    original: Callable[..., Any]  # It takes the rest.
    position: int  # Of the argument that is measured.
    limit: int  # On its elements.
    # If given, a call of any size passes while this is true, or if `self` has one of `dtypes`.
    is_wanted: Callable[[], bool] | None
    dtypes: frozenset[torch.dtype]
    tally: dict[str, int]  # It counts the rest, under `reason`.
    reason: str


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
        return "<Strew is enabled>" if _library is not None else "<Strew is disabled>"


def enable() -> Enabled:
    """Runs PyTorch's own scatters, index sums, embedding gradients and histograms on Strew.

    Results, shapes, dtypes and errors stay PyTorch's, but for rounding. After
    `torch.use_deterministic_algorithms(True)`, those ops are exact, and none raises, nor do the
    gradients of `grid_sample`, bicubic `interpolate` and the poolings. `report` says which calls
    Strew took.

    It holds for every thread, until `disable` or the end of a `with` block. Call either only while
    no other thread is running PyTorch.
    """
    global _library
    if not hasattr(torch.library, "get_kernel"):
        raise RuntimeError(
            f"strew.torch.enable() needs PyTorch 2.9 or later, and this is {torch.__version__}. "
            "Upgrade it, or call Strew's own functions, which work with this one"
        )
    with _lock:
        was_enabled = _library is not None
        if not was_enabled:
            _library = _replace_kernels()
    return Enabled(was_enabled)


def disable() -> None:
    """Gives PyTorch its own kernels back. It does nothing unless Strew is enabled."""
    global _library
    with _lock:
        if _library is not None:
            _library._destroy()
        _library = None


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


def _replace_kernels() -> torch.library.Library:
    devices = _devices()
    library = torch.library.Library("aten", "IMPL")
    with warnings.catch_warnings():
        # PyTorch warns that a kernel is replaced, which is what the caller asked for.
        warnings.filterwarnings("ignore", "(?s).*Overriding a previously registered kernel")
        for device in devices:
            stand_ins = _STAND_INS | _ONLY_ON_CUDA if device == "CUDA" else _STAND_INS
            # A device's kernel is the last, so it needs none of a call's other keys. Leaving them
            # out saves each call a Python object.
            keys = torch.DispatchKeySet(getattr(torch.DispatchKey, device))
            for name, stand_in in stand_ins.items():
                original = partial(
                    torch.library.get_kernel(f"aten::{name}", device).call_boxed, keys
                )
                library.impl(
                    name, _kernel(name, device, stand_in, original), device, allow_override=True
                )
    if "CUDA" in devices:
        for name, stand_in in histograms.MISSING_ON_CUDA.items():
            kernel = _kernel(name, "CUDA", stand_in, None)
            library.impl(name, kernel, "CUDA", allow_override=True)
    return library


def _kernel(name: str, device: str, stand_in: StandIn, original: Any) -> Callable[..., Any]:
    """There is no `original` for a stand-in that takes every call."""
    op = name.partition(".")[0].strip("_").removesuffix("_impl")
    tally = TALLIES[op]

    def kernel(*arguments: Any, **options: Any) -> Any:
        # Autocast has seen the op itself, and must not change those that the stand-in calls.
        with torch._C._DisableAutocast():
            result = stand_in(*arguments, **options)
        if type(result) is not str:
            tally[TAKEN] += 1
            return result
        tally[result] += 1
        return original(*arguments, **options)

    if op not in SCREENS:
        return kernel
    position, least, adds = SCREENS[op]
    limit = 1 << min(least.on_cpu if device == "CPU" else least.on_gpu)
    is_wanted = is_deterministic if adds else None
    return _native.screen(
        Screen(kernel, original, position, limit, is_wanted, NARROW_FLOATS, tally, SLOWER)
    )
