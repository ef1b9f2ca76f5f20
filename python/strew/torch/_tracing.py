"""Calls an op under torch.jit.trace.

In a trace, a size is a tensor, so that it can differ between runs. But an op takes integers, which
the trace would record as constants. So the op is called from a small script that converts the
tensors to integers, and the trace records that script.
"""

from functools import cache
from typing import Any

import torch

# For each type of size in a schema, the type of the script's parameter and how it is converted.
_SIZES = {
    "SymInt": ("Tensor", "int({0})"),
    "SymInt?": ("Optional[Tensor]", "None if {0} is None else int({0})"),
    "SymInt[]": ("List[Tensor]", "[int(size) for size in {0}]"),
}


def record(op: Any, *arguments: Any) -> Any:
    """Runs an overload of an op, and adds it to the trace."""
    script, are_sizes = _script_for(op)
    # The arguments that are left out have defaults.
    arguments += tuple(x.default_value for x in op._schema.arguments[len(arguments) :])
    pairs = zip(arguments, are_sizes, strict=True)
    return script(*[_as_tensors(x) if is_size else x for x, is_size in pairs])


def _as_tensors(sizes: Any) -> Any:
    if isinstance(sizes, (tuple, list)):
        return [_as_tensors(size) for size in sizes]
    if sizes is None or isinstance(sizes, torch.Tensor):
        return sizes
    return torch.full((), sizes, dtype=torch.long, device="cpu")


@cache
def _script_for(op: Any) -> tuple[Any, list[bool]]:
    schema = op._schema
    parameters, passed, are_sizes = [], [], []
    for argument in schema.arguments:
        size = _SIZES.get(_type_name(argument))
        annotation, value = size or (argument.type.annotation_str, "{0}")
        parameters.append(f"{argument.name}: {annotation}")
        passed.append(value.format(argument.name))
        are_sizes.append(size is not None)
    name = schema.name.replace("::", ".")
    source = f"def run({', '.join(parameters)}):\n  return torch.ops.{name}({', '.join(passed)})\n"
    graph = torch.jit.CompilationUnit(source).run.graph
    # A saved trace can call only a function that has a qualified name.
    return torch._C._create_function_from_graph(f"__torch__.traced.{name}", graph), are_sizes


def _type_name(argument: Any) -> str:
    fmt = argument.real_type
    suffix = {"OptionalType": "?", "ListType": "[]"}.get(fmt.kind(), "")
    return f"{(fmt.getElementType() if suffix else fmt).kind().removesuffix('Type')}{suffix}"
