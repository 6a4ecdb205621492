"""Short ways to build tensor ops, from lists that mix numbers and values."""

from __future__ import annotations

from collections.abc import Callable, Container, Sequence

from dialects.shaped.extents import extent_with
from dialects.shaped.mixed import Index, dynamic_part, shape_of, static_part
from dialects.shaped.reshapes import Groups, collapsed_shape
from dialects.shaped.shapes import ranked
from dialects.shaped.slices import Window, without
from dialects.tensor.access import ExtractSlice, InsertSlice, ParallelInsertSlice
from dialects.tensor.creation import (
    Concat,
    Empty,
    Generate,
    Pad,
    Splat,
    Yield,
    joined_shape,
    padded_shape,
)
from dialects.tensor.shapes import Cast, CollapseShape, Dim, ExpandShape
from ir.core import Value
from ir.types import TensorType, Type


def type_of(tensor: Value) -> TensorType:
    """The type of a value that must be a ranked tensor."""
    if not isinstance(tensor.type, TensorType):
        raise TypeError(f"expected a ranked tensor, got a value of type {tensor.type}")
    return tensor.type


def empty(sizes: Sequence[Index], element: Type) -> Value:
    return Empty(TensorType(shape_of(sizes), element), dynamic_part(sizes)).result


def splat(value: Value, sizes: Sequence[Index]) -> Value:
    return Splat(value, TensorType(shape_of(sizes), value.type), dynamic_part(sizes)).result


def generate(sizes: Sequence[Index], element: Type, compute: Callable[..., Value]) -> Value:
    """A tensor in which `compute(*indices)` builds each element."""
    op = Generate(TensorType(shape_of(sizes), element), dynamic_part(sizes))
    with op.body as block:
        Yield(compute(*block.arguments))
    return op.result


def cast(tensor: Value, type: Type) -> Value:
    """The tensor as that type, with a `tensor.cast` only if it has another."""
    return tensor if tensor.type is type else Cast(tensor, type).result


def extent(tensor: Value, axis: int) -> Index:
    """One extent: from the type, from the op that made the tensor, or else a new `tensor.dim`."""
    return extent_with(Dim, tensor, axis)


def extents(tensor: Value) -> list[Index]:
    return [extent(tensor, axis) for axis in range(ranked(tensor).rank)]


def extract_slice(
    source: Value,
    offsets: Sequence[Index],
    sizes: Sequence[Index],
    strides: Sequence[Index] | None = None,
    drop: Container[int] = (),
) -> Value:
    """A slice, without the axes in `drop`, whose sizes must be 1. Strides are 1 by default."""
    window = Window.of(ranked(source).rank, offsets, sizes, strides)
    type = type_of(source).with_shape(without(shape_of(sizes), drop))
    return ExtractSlice(source, type, **window.fields()).result


def insert_slice(
    source: Value,
    dest: Value,
    offsets: Sequence[Index],
    sizes: Sequence[Index],
    strides: Sequence[Index] | None = None,
) -> Value:
    window = Window.of(ranked(dest).rank, offsets, sizes, strides)
    return InsertSlice(source, dest, **window.fields()).result


def parallel_insert_slice(
    source: Value,
    dest: Value,
    offsets: Sequence[Index],
    sizes: Sequence[Index],
    strides: Sequence[Index] | None = None,
) -> ParallelInsertSlice:
    window = Window.of(ranked(dest).rank, offsets, sizes, strides)
    return ParallelInsertSlice(source, dest, **window.fields())


def expand(source: Value, groups: Groups, sizes: Sequence[Index]) -> Value:
    """A tensor with extents `sizes`, in which each axis of the source becomes a group of axes."""
    type = type_of(source).with_shape(shape_of(sizes))
    return ExpandShape(source, type, groups, dynamic_part(sizes), static_part(sizes)).result


def collapse(source: Value, groups: Groups) -> Value:
    """A tensor in which each group of axes becomes one."""
    type = type_of(source)
    return CollapseShape(
        source, type.with_shape(collapsed_shape(type.shape, groups)), groups
    ).result


def concat(inputs: Sequence[Value], axis: int) -> Value:
    shape = joined_shape([ranked(value).shape for value in inputs], axis)
    return Concat(inputs, axis, type_of(inputs[0]).with_shape(shape)).result


def pad(source: Value, low: Sequence[Index], high: Sequence[Index], value: Value) -> Value:
    """A tensor with `low` copies of `value` before each axis, and `high` after."""
    type = type_of(source).with_shape(padded_shape(ranked(source).shape, low, high))
    op = Pad(
        source, type, dynamic_part(low), dynamic_part(high), static_part(low), static_part(high)
    )
    with op.body:
        Yield(value)
    return op.result
