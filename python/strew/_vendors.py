"""Whether this build can use a library's GPUs, which are NVIDIA's or AMD's."""

import ctypes

from strew import _native


def gpu_refusal(on_rocm: bool, library_file: str | None = None) -> str | None:
    """Why it cannot, or None. `library_file` is a loaded module that links the GPU's runtime."""
    refusal = _native.gpu_refusal(on_rocm)
    if refusal is None and on_rocm and library_file is not None:
        return _runtime_refusal(library_file)
    return refusal


def _runtime_refusal(library_file: str) -> str | None:
    """PyTorch's wheels hold a copy of HIP's runtime, whose streams mean nothing to another copy."""
    theirs = _hip_runtime_of(library_file)
    if theirs is None or theirs == _hip_runtime_of(_native.__file__):
        return None
    return (
        "Strew and PyTorch have loaded different copies of HIP's runtime, so import torch before "
        "Strew's first call, and build Strew with the major version of ROCm in torch.version.hip"
    )


def _hip_runtime_of(file: str) -> int | None:
    """An address in the runtime. A library's handle finds the symbols of those that it links."""
    function = getattr(ctypes.CDLL(file), "hipGetDevice", None)
    return None if function is None else ctypes.cast(function, ctypes.c_void_p).value
