"""The memref types that replace tensors in function signatures."""

from __future__ import annotations

from dialects import func, memref
from dialects.lowering.bufferize.tensors import is_tensor
from ir.types import (
    FunctionType,
    MemRefLayout,
    MemRefType,
    TensorType,
    Type,
    UnrankedMemRefType,
    UnrankedTensorType,
)

LAYOUT = "bufferization.buffer_layout"
"""On a tensor argument: the layout of its buffer, whatever the pass's option says."""


def contiguous(type: Type) -> Type:
    """The type of a new buffer for a tensor. Any other type stays as it is."""
    if isinstance(type, TensorType):
        return MemRefType(type.shape, type.element)
    return UnrankedMemRefType(type.element) if isinstance(type, UnrankedTensorType) else type


def convert_signature(function: func.Func, is_contiguous: bool) -> None:
    old = function.function_type
    attributes = function.arg_attrs or [{} for _ in old.inputs]
    inputs = []
    for type, entries in zip(old.inputs, attributes, strict=True):
        buffer = contiguous(type)
        if is_tensor(type) and isinstance(buffer, MemRefType):
            layout = entries.pop(LAYOUT, None)
            if isinstance(layout, MemRefLayout):
                buffer = buffer.replace(layout=layout)
            elif layout is not None:
                raise function.error(f"has a '{LAYOUT}' that is not a layout: {layout}")
            elif not is_contiguous:
                buffer = memref.with_dynamic_layout(buffer)
        inputs.append(buffer)
    function.function_type = FunctionType(inputs, [contiguous(type) for type in old.results])
    function.arg_attrs = attributes if any(attributes) else None
    if function.body.blocks:
        for argument, type in zip(function.arguments, inputs, strict=True):
            argument.type = type
