"""torch.ops.strew: each op's arrays and then its spec, with no mutation.

Exported and scripted models hold these schemas, so they can only gain arguments with defaults.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch

from strew import _specs as specs
from strew._framework import Array
from strew._kernels import ACCUMULATING
from strew.torch import _loaded_plans
from strew.torch._tensors import EAGER, SHAPES, Tensors

_ROUTE = "int dim, int form, int bounds, bool exact"
_RESULT = "SymInt[] shape, ScalarType dtype"
_SCATTER = (
    f"{_ROUTE}, int reduce, bool sorted, int strategy, bool include_self, bool skip_nan, "
    f"bool saturate, int fill_kind, Scalar fill, int src_form, SymInt updates, {_RESULT}"
)
_SPEC_SCHEMAS: dict[type, str] = {
    specs.Scatter: _SCATTER,
    specs.Gather: f"{_ROUTE}, SymInt[] shape",
    specs.Contract: f"{_ROUTE}, int side, int src_form, SymInt updates, SymInt slots, "
    f"SymInt sources, {_RESULT}",
    specs.Statistic: f"{_ROUTE}, int kind, bool sorted, float fill, float correction, "
    f"SymInt slots, {_RESULT}",
    specs.Grouping: "int form, int bounds, SymInt updates, SymInt slots",
    specs.Bincount: "int bounds, SymInt length",
    specs.EvenBins: "float low, float high, SymInt bins, bool automatic, "
    "int arithmetic=64, int precision=0",
    specs.Places: "bool flow, int axis, SymInt slots, SymInt[] sizes, float[] ranges, "
    "int[] bits=[]",
    specs.Partial: f"int terms, int reduce, {_RESULT}",
}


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
        return f"{self.name}({', '.join(arrays)}, {_SPEC_SCHEMAS[self.spec]}) -> {self.returns}"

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
    Op("bincount", "old? index", specs.Bincount),
    Op("histogram", "old? samples", specs.EvenBins),
    Op("edges", "samples", specs.EvenBins),
    Op("places", "samples" + "".join(f" edges{k}?" for k in range(specs.MOST_AXES)), specs.Places),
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
            _loaded_plans.trust(result)
        return result

    return run


for _op in OPS:
    LIBRARY.define(_op.schema(), tags=(torch.Tag.pt2_compliant_tag,))
    LIBRARY.impl(_op.name, _kernel(_op, EAGER), "CompositeExplicitAutograd")
    torch.library.register_fake(f"strew::{_op.name}", _kernel(_op, SHAPES), lib=LIBRARY)
