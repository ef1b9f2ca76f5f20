"""Defines torch.ops.strew. Each op takes its arrays and then its spec's fields, and mutates none.

Exported and scripted models hold these schemas, so they can only gain arguments with defaults.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, get_type_hints

import torch

from strew import _abi as abi
from strew import _specs as specs
from strew._framework import Array
from strew._kernels import ACCUMULATING
from strew.torch import _loaded_plans
from strew.torch._eager import EAGER
from strew.torch._tensors import SHAPES, Tensors

_SCHEMA_TYPES: dict[object, str] = {
    bool: "bool",
    int: "int",
    float: "float",
    tuple[int, ...]: "int[]",
    tuple[float, ...]: "float[]",
    specs.Size: "SymInt",
    specs.Shape: "SymInt[]",
    specs.Number: "Scalar",
    specs.DType: "ScalarType",
}


def _schema_arguments(spec: Any) -> list[str]:
    arguments = []
    for name, hint in get_type_hints(spec, include_extras=True).items():
        argument = f"{_SCHEMA_TYPES[hint]} {name}"
        if name in spec._field_defaults:
            default = spec._field_defaults[name]
            argument += f"={list(default) if isinstance(default, tuple) else default}"
        arguments.append(argument)
    return arguments


class Op(NamedTuple):
    name: str
    arrays: str  # Their names, with a ? after each that may be None.
    spec: Any
    returns: str = "Tensor"

    def schema(self) -> str:
        arrays = [
            f"Tensor? {name[:-1]}" if name.endswith("?") else f"Tensor {name}"
            for name in self.arrays.split()
        ]
        return f"{self.name}({', '.join(arrays + _schema_arguments(self.spec))}) -> {self.returns}"

    def split(self, arguments: Sequence[Any]) -> tuple[Any, Sequence[Array]]:
        """The spec and the arrays. PyTorch leaves out last arguments that have their defaults."""
        count = self.arrays.count(" ") + 1
        fields = [tuple(x) if isinstance(x, list) else x for x in arguments[count:]]
        return self.spec(*fields), arguments[:count]


OPS = (
    Op("scatter", "old? src index", specs.Scatter),
    Op("scatter_arg", "old? src index", specs.Scatter, "(Tensor, Tensor)"),
    Op("gather", "src index", specs.Gather),
    Op("gather_scatter", "old? src index src_index? weights?", specs.Scatter),
    Op(
        "contract",
        "by_slot? by_source? by_update? index src_index best? src? weights?",
        specs.Contract,
    ),
    Op("statistic", "src index", specs.Statistic),
    Op("plan", "index", specs.Grouping),
    Op("unique", "keys", specs.Unique, "(Tensor, Tensor, Tensor)"),
    Op("bincount", "old? index", specs.Bincount),
    Op("histogram", "old? samples", specs.EvenBins),
    Op("edges", "samples", specs.EvenBins),
    Op("places", "samples" + "".join(f" edges{k}?" for k in range(abi.MAX_RANK)), specs.Places),
    Op("partial_add", "src index", specs.Partial),
    Op("partial_merge", "old other", specs.Partial),
    Op("partial_round", "sums", specs.Partial),
)

LIBRARY = torch.library.Library("strew", "DEF")


def _check_all_or_none_are_meta(op: Op, arrays: Sequence[Array]) -> None:
    """One meta tensor sends a call to the kernel that runs nothing, even if the rest are real."""
    names = op.arrays.replace("?", "").split()
    given = [(name, array) for name, array in zip(names, arrays, strict=True) if array is not None]
    if len({array.device.type == "meta" for _, array in given}) > 1:
        places = ", ".join(f"{name} is on {array.device}" for name, array in given)
        raise ValueError(f"{op.name}: the tensors must be on one device, but {places}")


def _kernel(op: Op, on: Tensors) -> Callable[..., Any]:
    def run(*arguments: Any) -> Any:
        spec, (first, *rest) = op.split(arguments)
        if on is SHAPES:
            _check_all_or_none_are_meta(op, (first, *rest))
        else:
            _loaded_plans.check(spec, op.arrays, (first, *rest))
        if op.name in ACCUMULATING and first is not None:
            first = first.clone(memory_format=torch.contiguous_format)
        result = on.apply(op.name, spec, first, *rest)
        if op.name == "plan" and on is EAGER:
            _loaded_plans.mark_valid(result)
        return result

    return run


for _op in OPS:
    LIBRARY.define(_op.schema(), tags=(torch.Tag.pt2_compliant_tag,))
    LIBRARY.impl(_op.name, _kernel(_op, EAGER), "CompositeExplicitAutograd")
    torch.library.register_fake(f"strew::{_op.name}", _kernel(_op, SHAPES), lib=LIBRARY)
