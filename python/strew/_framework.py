"""What the ops need from an array library."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from strew._dtypes import FLOAT, FORMATS, INTEGER, Format
from strew._specs import Shape

Array = Any

# Address, shape, strides in elements, DLPack's dtype, and the GPU's number or -1.
Operand = tuple[int, Shape, Shape, int, int]
# Device, stream, threads, the address of GOMP_parallel, and allocate(bytes) -> (address, owner).
Runtime = tuple[int, int, int, int, Callable[[int], tuple[int, object]] | None]

# The one that imported Strew. Any other is a fork.
FIRST_PROCESS = os.getpid()


class Like(NamedTuple):
    """The shape and dtype of an array that need not exist."""

    shape: Shape
    dtype: Any


class Framework(ABC):
    xp: Any  # The library's module, for the functions that they all name alike.
    formats: dict[Any, Format]

    @abstractmethod
    def array(self, name: str, value: object, beside: Array = None) -> Array:
        """Checks an argument. A list becomes an array on the device of `beside`."""

    def output(self, name: str, value: object) -> Array:
        """Checks an argument that will be written."""
        return self.array(name, value)

    @abstractmethod
    def apply(self, op: str, spec: Any, *arrays: Array) -> Any:
        """Runs an op of _kernels.py, within whatever the library is tracing or differentiating."""

    def scatter_plainly(
        self,
        src: Array,
        index: Any,
        dim: Any,
        dim_size: Any,
        reduce: Any,
        out: Array,
        options: Mapping[str, Any],
    ) -> Array:
        """A short cut for a scatter with no options, or None if this call must go the long way."""
        return None

    @abstractmethod
    def fresh(self, like: Like, beside: Array, zeroed: bool = False) -> Array:
        """An output for `launch`."""

    @abstractmethod
    def launch(
        self, call: str, spec: Any, outputs: Sequence[Array], inputs: Sequence[Array]
    ) -> Sequence[Array]:
        """Makes one native call, and returns its outputs. Any array but the first may be None."""

    def launch_in_place(
        self, call: str, spec: Any, outputs: Sequence[Array], inputs: Sequence[Array]
    ) -> None:
        """`launch` on the arrays' own memory, now, with nothing traced or differentiated."""
        self.launch(call, spec, outputs, inputs)

    def fetch_element(
        self, array: Array, position: Sequence[int], op: int, values: tuple[Any, Any]
    ) -> Any:
        """A short cut for an atomic on one element, or None if the library has none."""
        return None

    @abstractmethod
    def full(self, shape: Shape, value: float, dtype: Any, beside: Array) -> Array: ...

    @abstractmethod
    def arange(self, count: int, beside: Array) -> Array: ...

    @abstractmethod
    def read_integer(self, compute: Callable[[], Array], beside: Array, instead: str) -> int:
        """Brings a size to the host, or where it cannot, asks for the argument `instead`."""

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

    def is_packed(self, array: Array) -> bool:
        """Whether writing to a reshaped array writes to the array."""
        return bool(array.flags.c_contiguous)

    def detach(self, array: Array) -> Array:
        return array

    def is_deterministic(self) -> bool:
        return False

    def wants_float32(self, array: Array) -> bool:
        """Whether the library now runs its ops that need range in float32."""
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
        """float32 for the narrower floats."""
        held = self.format_of("array", dtype)
        return self.dtype("float32") if held.kind == FLOAT and held.bits < 32 else dtype

    def widened(self, array: Array) -> Array:
        return self.cast(array, self.wide_dtype(array.dtype))

    def index(self, name: str, value: object, beside: Array) -> Array:
        """Checks an index, and converts it if it is not int32 or int64."""
        index = self.array(name, value, beside)
        held = self.format_of(name, index.dtype)
        if held.kind == INTEGER and held.signed and held.bits >= 32:
            return index
        is_empty_list = isinstance(value, (list, tuple)) and 0 in index.shape
        if (held.kind != INTEGER or held.name == "bool") and not is_empty_list:
            raise TypeError(f"{name} has dtype {index.dtype}, but must hold integers")
        signed = self.cast(index, self.dtype("int32" if held.bits < 32 else "int64"))
        largest = self.xp.iinfo(signed.dtype).max
        # An entry that has wrapped must stay out of range, and not count from the end.
        is_wide = held.bits == self.format_of(name, signed.dtype).bits
        return self.xp.where(signed < 0, largest, signed) if is_wide else signed
