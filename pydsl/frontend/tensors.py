"""Where tensors meet the front end, which itself works on memrefs.

`pydsl-tensorize` then removes the memrefs, and with them the conversions that are made here.
"""

from __future__ import annotations

from collections.abc import Sequence

from dialects import bufferization, func, tensor
from dialects.analysis.calls import CallGraph
from dialects.lowering.tensorize import as_tensor
from ir import builder
from ir.builtin import Module
from ir.core import Value
from ir.types import FunctionType, MemRefType, Type


def to_tensor(buffer: Value) -> Value:
    return bufferization.ToTensor(buffer, as_tensor(buffer.type)).result


def to_buffer(value: Value, type: Type | None = None) -> Value:
    """Without a type, a contiguous memref that may be written."""
    own = tensor.type_of(value)
    wanted = type or MemRefType(own.shape, own.element)
    return bufferization.ToBuffer(value, wanted, read_only=type is not None).result


def convert_boundary(
    module: Module, name: str, arguments: Sequence[bool], results: Sequence[bool]
) -> None:
    """Make the flagged arguments and results of an entry function tensors."""
    graph = CallGraph(module)
    entry = graph.functions[name]
    if graph.calls[name]:
        for call in graph.calls[name]:
            call.callee = f"{name}.recursive"
        inner = entry.clone()
        inner.sym_name, inner.sym_visibility = f"{name}.recursive", "private"
        module.body.entry.append(inner)
    with builder.at_start(entry.body.entry, entry.location):
        for argument in (a for a, flag in zip(entry.arguments, arguments, strict=True) if flag):
            type, argument.type = argument.type, as_tensor(argument.type)
            users, buffer = argument.users, to_buffer(argument, type)
            argument.replace_uses(buffer, users.__contains__)
    (end,) = entry.find(func.Return)
    with builder.before(end):
        pairs = zip(end.values, results, strict=True)
        end.set_operands([to_tensor(value) if flag else value for value, flag in pairs])
    inputs, outputs = ([value.type for value in each] for each in (entry.arguments, end.values))
    entry.function_type = FunctionType(tuple(inputs), tuple(outputs))
