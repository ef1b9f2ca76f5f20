"""The interface between the ops and an array library.

Throughout the package, `on` is the `Framework` that a call runs on, and `beside` is an array whose
device a new array should share.
"""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from strew._dtypes import FLOAT, FORMATS, INTEGER, Format
from strew._specs import Shape

Array = Any

# An array for the native module: its address, shape, strides in elements, `Format.dlpack`, and the
# number of its GPU or -1.
Operand = tuple[int, Shape, Shape, int, int]
# Where a call runs: the GPU or -1, the stream, the number of threads, the address of an
# OpenMpRuntime or 0, a function allocate(bytes) -> (address, owner), and the address of a
# RawAllocator or 0.
Runtime = tuple[int, int, int, int, Callable[[int], tuple[int, object]] | None, int]

# This is the process that imported Strew. A process with another id is a fork of it.
FIRST_PROCESS = os.getpid()


class ShapeDtype(NamedTuple):
    """The shape and dtype of an array that need not exist."""

    shape: Shape
    dtype: Any


class Framework(ABC):
    xp: Any  # It is the library's module, for the functions that have one name in them all.
    formats: dict[Any, Format]
    has_times = False  # It says whether the library has datetime64 and timedelta64.

    @abstractmethod
    def array(self, name: str, value: object, beside: Array = None) -> Array:
        """Checks an argument. A list becomes an array on the device of `beside`."""

    def output(self, name: str, value: object) -> Array:
        """Checks an argument that will be written."""
        return self.array(name, value)

    @abstractmethod
    def apply(self, op: str, spec: Any, *arrays: Array) -> Any:
        """Runs an op of _kernels.py, within whatever the library is tracing or differentiating."""

    def scatter_fast_path(
        self,
        src: Array,
        index: Any,
        dim: Any,
        dim_size: Any,
        reduce: Any,
        out: Array,
        options: Mapping[str, Any],
    ) -> Array:
        """Runs a simple scatter with fewer checks, or returns None if it needs the general path."""
        return None

    def gather_fast_path(self, src: Array, index: Any, dim: Any, bounds: Any, exact: Any) -> Array:
        """The same for a simple `gather`."""
        return None

    def messages_fast_path(
        self,
        src: Array,
        src_index: Any,
        index: Any,
        slots: Any,
        reduce: Any,
        weights: Any,
        dim: Any,
        options: Mapping[str, Any],
    ) -> Array:
        """The same for a simple `gather_scatter`."""
        return None

    def bags_fast_path(
        self,
        src: Array,
        index: Any,
        reduce: Any,
        weights: Any,
        offsets: Any,
        options: Mapping[str, Any],
    ) -> Array:
        """The same for a simple `gather_reduce`."""
        return None

    @abstractmethod
    def allocate(self, like: ShapeDtype, beside: Array, zeroed: bool = False) -> Array:
        """Returns an output for `launch`."""

    @abstractmethod
    def launch(
        self, call: str, spec: Any, outputs: Sequence[Array], inputs: Sequence[Array]
    ) -> Sequence[Array]:
        """Makes one native call, and returns its outputs. Any array but the first may be None."""

    def launch_in_place(
        self, call: str, spec: Any, outputs: Sequence[Array], inputs: Sequence[Array]
    ) -> None:
        """Like `launch`, but writes the arrays' own memory now, and is never traced."""
        self.launch(call, spec, outputs, inputs)

    def can_launch_in_place(self, out: Array, inputs: Sequence[Array]) -> bool:
        """Whether nothing traces or differentiates these arrays, and `out` can be written."""
        return False

    def fetch_element(
        self, array: Array, position: Sequence[int], op: int, values: tuple[Any, Any]
    ) -> Any:
        """Runs an atomic on one element directly, or returns None if the library cannot."""
        return None

    @abstractmethod
    def full(self, shape: Shape, value: float, dtype: Any, beside: Array) -> Array: ...

    @abstractmethod
    def arange(self, count: int, beside: Array) -> Array: ...

    def is_free_to_read(self, array: Array) -> bool:
        """Whether Python can branch on its values: with no wait, and no trace to mislead."""
        return False

    def bag_numbers(self, updates: int, bags: int, beside: Array) -> Array:
        """The index that a fan-in stands for."""
        return self.arange(updates, beside) // max(updates // max(bags, 1), 1)

    @abstractmethod
    def read_integer(self, compute: Callable[[], Array], beside: Array, instead: str) -> int:
        """Reads a size from the device. If it cannot, the error asks for the argument `instead`."""

    def to_numpy(self, array: Array, instead: str) -> Array:
        """Reads an array on the host. If it cannot, the error asks for the argument `instead`."""
        return array

    @abstractmethod
    def to_device(self, array: Array, device: Any) -> Array:
        """Moves an array. One that is on the device already may be returned as it is."""

    def needs_host_bins(self, samples: object, bins: object = None, limits: object = None) -> bool:
        """Whether a histogram's edges have one of the dtypes of _host_bins.py."""
        return False

    def dtype(self, name: str) -> Any:
        """The library's dtype of that name, or the nearest that it has."""
        return self.xp.dtype(name)

    def as_dtype(self, dtype: object) -> Any:
        try:
            return self.xp.dtype(dtype)
        except TypeError:
            raise TypeError(f"dtype is {dtype!r}, which is not a dtype for these arrays") from None

    def cast(self, array: Array, dtype: Any) -> Array:
        return array if array.dtype == dtype else array.astype(dtype)

    def assign(self, out: Array, values: Array) -> Array:
        out[...] = values
        return out

    def is_contiguous(self, array: Array) -> bool:
        """Whether writing to a reshaped array writes to the array."""
        return bool(array.flags.c_contiguous)

    def detach(self, array: Array) -> Array:
        return array

    def is_deterministic(self) -> bool:
        return False

    def wants_float32(self, array: Array) -> bool:
        """Whether autocast is on, so that products and statistics should give float32."""
        return False

    def format_of(self, name: str, dtype: Any) -> Format:
        known = self.formats.get(dtype)
        if known is None:
            # Dtypes that another package adds, as ml_dtypes does, are known only by name.
            known = FORMATS.get(str(dtype))
            if known is None:
                raise TypeError(f"{name} has dtype {dtype}, which Strew does not take")
            self.formats[dtype] = known
        return known

    def wide_dtype(self, dtype: Any) -> Any:
        """Returns float32 for a narrower float, and any other dtype as it is."""
        fmt = self.format_of("array", dtype)
        return self.dtype("float32") if fmt.kind == FLOAT and fmt.bits < 32 else dtype

    def widened(self, array: Array) -> Array:
        return self.cast(array, self.wide_dtype(array.dtype))

    def index(self, name: str, value: object, beside: Array) -> Array:
        """Checks an index, and converts it if it is not int32 or int64."""
        index = self.array(name, value, beside)
        fmt = self.format_of(name, index.dtype)
        if fmt.kind == INTEGER and fmt.signed and fmt.bits >= 32:
            return index
        is_empty_list = isinstance(value, (list, tuple)) and 0 in index.shape
        if (fmt.kind != INTEGER or fmt.name == "bool") and not is_empty_list:
            raise TypeError(f"{name} has dtype {index.dtype}, but must hold integers")
        signed = self.cast(index, self.dtype("int32" if fmt.bits < 32 else "int64"))
        largest = self.xp.iinfo(signed.dtype).max
        # A large unsigned entry is now negative. It must stay out of range, and not count from the
        # end.
        is_wide = fmt.bits == self.format_of(name, signed.dtype).bits
        return self.xp.where(signed < 0, largest, signed) if is_wide else signed
