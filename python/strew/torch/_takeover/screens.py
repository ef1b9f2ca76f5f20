"""Keeps the calls that Strew would leave to PyTorch out of the interpreter.

A model whose steps are bound by the host makes dozens of them, and passing through Python would
slow it by a tenth. Only C++ can call a replaced kernel without Python, and only through an
interface that differs between PyTorch's releases. So screen.cc is compiled for the one in use.
"""

import ctypes
import hashlib
import os
import shlex
import subprocess
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path

import torch

from strew.torch._takeover.policy import Limits, Screen
from strew.torch._takeover.tally import Tally

_SOURCE = Path(__file__).with_name("screen.cc")


class _Rule(ctypes.Structure):
    _fields_ = (
        ("form", ctypes.c_uint8),
        ("adds", ctypes.c_bool),
        ("limits", ctypes.c_uint8 * len(Limits._fields)),
    )


def _sealed(code: bytes) -> bytes:
    """Loading a damaged library would crash. The loader ignores a digest at its end."""
    return code + hashlib.sha256(code).digest()


def _is_whole(stored: bytes) -> bool:
    return stored == _sealed(stored[: -hashlib.sha256().digest_size])


def _compiled() -> Path:
    """`torch.utils.cpp_extension` needs ninja, and its import starts CUDA, which spoils a fork."""
    # In a conda environment, the libraries are links, and the headers are beside their targets.
    libraries = Path(torch.__file__).with_name("lib").joinpath("libc10.so").resolve().parent
    flags = [
        *("-std=c++20", "-O2", "-shared", "-fPIC", "-w", str(_SOURCE)),
        f"-D_GLIBCXX_USE_CXX11_ABI={torch.compiled_with_cxx11_abi():d}",
        *(f"-I{libraries.parent / 'include'}", f"-L{libraries}", "-lc10", "-ltorch_cpu"),
    ]
    inputs = (flags, _SOURCE.read_bytes(), torch.__version__, torch.version.git_version)
    root = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    library = Path(root, "strew", f"screen_{hashlib.sha256(repr(inputs).encode()).hexdigest()}.so")
    if not (library.exists() and _is_whole(library.read_bytes())):
        compiler = shlex.split(os.environ.get("CXX") or "c++")
        library.parent.mkdir(parents=True, exist_ok=True)
        # The ranks of a job may all be here at once, so the file appears only when it is finished.
        with tempfile.TemporaryDirectory(dir=library.parent) as folder:
            built = Path(folder, library.name)
            command = [*compiler, *flags, "-o", str(built)]
            subprocess.run(command, check=True, capture_output=True, errors="replace")
            built.write_bytes(_sealed(built.read_bytes()))
            built.replace(library)
    return library


@cache
def _loaded() -> ctypes.CDLL | None:
    try:
        library = ctypes.PyDLL(str(_compiled()))
    except (OSError, RuntimeError, ValueError, subprocess.CalledProcessError) as error:
        cause = getattr(error, "stderr", None) or str(error)
        warnings.warn(
            "Strew is enabled, but each call that it leaves to PyTorch will take some microseconds "
            "longer. To avoid that, it needs a C++20 compiler as `c++` or in CXX, and to write to "
            f"~/.cache or XDG_CACHE_HOME. The cause: {cause.strip()[:500]}",
            stacklevel=2,
        )
        return None
    library.strew_new_screen.restype = ctypes.c_void_p
    return library


@contextmanager
def screening(
    name: str, device: str, screen: Screen | None, tally: Tally, undo: ExitStack
) -> Iterator[None]:
    """Puts the screen in front of the kernel that the block registers, until `undo` closes."""
    if screen is None or (library := _loaded()) is None:
        yield
        return
    op, _, overload = name.partition(".")
    limits = screen.least.on_cpu if device == "CPU" else screen.least.on_gpu
    names = [text.encode() for text in (f"aten::{op}", overload, device)]
    rule = ctypes.byref(_Rule(screen.form, screen.adds, limits))
    made = ctypes.c_void_p(library.strew_new_screen(*names, rule, tally.screened))
    yield
    undo.callback(library.strew_delete_screen, made)
    library.strew_install_screen(made)
