"""Other libraries' APIs on Strew's kernels, each with its own defaults.

The modules here import their library, so each is imported when it is first named.
"""

import sys
import warnings
from importlib import import_module
from types import ModuleType

_MODULES = ("jax", "torch_geometric", "torch_scatter")
_TORCH_SCATTER_PARTS = ("composite", "scatter", "segment_coo", "segment_csr", "utils")


def __getattr__(name: str) -> ModuleType:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return import_module(f"{__name__}.{name}")


def install() -> None:
    """Makes `import torch_scatter` give `strew.compat.torch_scatter`.

    Call it before importing anything that looks for that package. It warns if PyTorch Geometric or
    the real torch_scatter is already imported, since what they have bound does not change.
    """
    module = import_module(f"{__name__}.torch_scatter")
    present = sys.modules.get("torch_scatter")
    if present is module:
        return
    if "torch_geometric" in sys.modules or present is not None:
        early = "torch_geometric" if "torch_geometric" in sys.modules else "torch_scatter"
        warnings.warn(
            f"{early} was imported before strew.compat.install(), so it will not use Strew",
            RuntimeWarning,
            stacklevel=2,
        )
    sys.modules["torch_scatter"] = module
    for part in _TORCH_SCATTER_PARTS:
        sys.modules[f"torch_scatter.{part}"] = import_module(f"{module.__name__}.{part}")
