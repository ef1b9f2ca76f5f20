"""Checks that each library reaches a build for ROCm. test_rocm.py runs this in its own process.

The fake build works on host memory, so the arrays here only claim to be on a GPU.
"""

import ctypes
import shutil
import sys
from contextlib import nullcontext
from types import SimpleNamespace

import numpy as np
import pytest

import strew
from strew import _abi as abi
from strew import _native
from strew import _specs as specs

FAKE = ctypes.CDLL(_native.__file__)
SRC, INDEX, SUMS = np.array([1, 10, 100], "f"), np.array([1, 0, 1], "i"), [10, 101]
NOT_FOR_NVIDIA = "is for AMD's GPUs, so to use an NVIDIA GPU, .* STREW_GPU_VENDOR=cuda$"


def variable(name, kind=ctypes.c_void_p):
    return kind.in_dll(FAKE, name)


def last_stream():
    return variable("fake_last_stream").value


@pytest.fixture
def cupy(monkeypatch):
    """Its `blocks` are those that Strew has allocated."""

    class Device(nullcontext):
        id = 0

        def __enter__(self):
            return self

    class Array(np.ndarray):
        device = Device()
        data = property(lambda self: SimpleNamespace(ptr=self.ctypes.data))

    def alloc(size):
        memory = np.empty(size + 256, "b")
        fake.blocks.append(memory)
        return SimpleNamespace(ptr=memory.ctypes.data + -memory.ctypes.data % 256)

    fake = SimpleNamespace(**vars(np) | {"ndarray": Array}, blocks=[])
    fake.empty = lambda *like: np.empty(*like).view(Array)
    fake.stream = SimpleNamespace(ptr=0x1230, is_capturing=lambda: False)
    fake.cuda = SimpleNamespace(
        alloc=alloc, get_current_stream=lambda: fake.stream, runtime=SimpleNamespace(is_hip=True)
    )
    fake.add = lambda *size: strew.scatter_add(
        SRC.view(Array), INDEX.view(Array), 0, *size, strategy="grouped"
    ).tolist()
    monkeypatch.setitem(sys.modules, "cupy", fake)
    monkeypatch.delitem(sys.modules, "strew._cupy", raising=False)
    return fake


def test_cupy_lends_its_stream_and_allocator(cupy):
    assert cupy.add(2) == SUMS
    assert last_stream() == 0x1230 and len(cupy.blocks) == 1


def test_cupy_lends_no_memory_to_a_graph(cupy):
    cupy.stream.is_capturing = lambda: True
    assert cupy.add(2) == SUMS and not cupy.blocks


def test_a_cupy_that_cannot_capture_on_rocm_works_but_other_errors_are_raised(cupy):
    def is_capturing():
        raise RuntimeError(message)

    cupy.stream.is_capturing = is_capturing
    message = "streamIsCapturing is not supported in ROCm"
    assert cupy.add() == SUMS and len(cupy.blocks) == 1
    message = "an error has invalidated the capture sequence"
    with pytest.raises(RuntimeError, match=message):
        cupy.add(2)


def test_cupy_for_cuda_is_refused_each_time(cupy):
    cupy.cuda.runtime.is_hip = False
    for _ in range(2):
        with pytest.raises(ValueError, match=NOT_FOR_NVIDIA):
            cupy.add(2)


@pytest.fixture
def torch(monkeypatch):
    torch = pytest.importorskip("torch")
    from strew.torch import _eager

    monkeypatch.setattr(torch.version, "hip", "6.4.43482")
    monkeypatch.setattr(torch.version, "cuda", None)
    monkeypatch.setattr(torch._C, "__file__", _native.__file__)  # They share a runtime.
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(_eager, "_HAS_EXCHANGE", False)
    monkeypatch.setattr(_eager, "_RAW_ALLOCATOR", 0)
    monkeypatch.setattr(_eager, "current_gpu", lambda: 0)
    monkeypatch.setattr(_eager, "current_stream", lambda gpu: 0x4560)
    _eager._allocator_for.cache_clear()
    return torch


def add_tensors(torch, entry=_native.run):
    from strew.torch import _eager

    class OnGpu(torch.Tensor):
        def get_device(self):
            return 0

    out, src, index = (torch.tensor(x).as_subclass(OnGpu) for x in (SRC[:2], SRC, INDEX))
    spec = specs.plain_scatter(specs.Gather(0, abi.INDEX_TENSOR, 0, False, ()), (2,), out.dtype)
    refusal = _eager.run(
        "scatter", spec._replace(strategy=abi.GROUPED), [out, None, src, index], entry
    )
    return refusal or out.tolist()


@pytest.mark.parametrize("entry", [_native.run, _native.stand_in])
def test_pytorch_lends_its_stream_and_allocator(torch, monkeypatch, entry):
    devices, on_host = [], torch.UntypedStorage

    def storage(size, device):
        devices.append(device)
        return on_host(size)

    monkeypatch.setattr(torch, "UntypedStorage", storage)
    assert add_tensors(torch, entry) == SUMS
    assert last_stream() == 0x4560 and devices == [torch.device("cuda", 0)]


def test_enable_replaces_the_gpus_kernels(torch):
    from strew.torch._takeover.switch import _devices

    assert _devices() == ["CPU", "CUDA"]


def test_pytorch_for_cuda_is_refused(torch):
    torch.version.hip, torch.version.cuda = None, "13.0"
    with pytest.raises(ValueError, match=NOT_FOR_NVIDIA):
        add_tensors(torch)
    if hasattr(torch.library, "get_kernel"):
        with pytest.warns(match=NOT_FOR_NVIDIA) as warned, strew.torch.enable():
            pass
        assert warned[0].filename == __file__


def test_pytorch_with_another_copy_of_the_runtime_is_refused(torch, tmp_path):
    torch._C.__file__ = shutil.copy(_native.__file__, str(tmp_path))
    with pytest.raises(ValueError, match="different copies of HIP's runtime"):
        add_tensors(torch)


def add_with_xlas_handlers(platform, monkeypatch):
    """XLA's CPU client calls the handlers that Strew has for that platform."""
    jax = pytest.importorskip("jax")
    from strew.jax import _ffi

    address = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
        ("PyCapsule_GetPointer", ctypes.pythonapi)
    )
    for stage, capsule in _native.xla_handlers(True)[platform].items():
        variable(f"fake_xla_{stage}").value = address(capsule, None)
    variable("fake_xla_stream").value = 0x7890
    jax.ffi.register_ffi_target(platform, jax.ffi.pycapsule(FAKE.fake_xla_handler), platform="cpu")
    monkeypatch.setitem(_ffi._TARGETS, True, platform)
    jax.clear_caches()
    return jax.jit(lambda x, i: strew.scatter_add(x, i, 0, 2, strategy="grouped"))(
        SRC, INDEX
    ).tolist()


def test_xla_lends_its_stream_and_allocator(monkeypatch):
    assert add_with_xlas_handlers("ROCM", monkeypatch) == SUMS
    assert last_stream() == 0x7890 and variable("fake_xla_allocations", ctypes.c_int).value == 1


def test_xla_for_cuda_is_refused(monkeypatch):
    with pytest.raises((RuntimeError, ValueError), match=f"(?m){NOT_FOR_NVIDIA}"):
        add_with_xlas_handlers("CUDA", monkeypatch)
