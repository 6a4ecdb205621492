"""Short ways to build memref ops, from lists that mix numbers and values."""

from __future__ import annotations

from collections.abc import Container, Sequence
from typing import NamedTuple

from dialects.arith.expr import Expr
from dialects.memref import layouts
from dialects.memref.layouts import any_type_of, type_of
from dialects.memref.queries import Dim, ExtractStridedMetadata
from dialects.memref.storage import Alloc, Alloca
from dialects.memref.views import (
    Cast,
    CollapseShape,
    ExpandShape,
    ReinterpretCast,
    SubView,
    Transpose,
)
from dialects.shaped.extents import extent_with
from dialects.shaped.mixed import Index, dynamic_part, shape_of, static_part
from dialects.shaped.reshapes import Groups
from dialects.shaped.slices import Window
from ir.affine import AffineMap
from ir.builder import caller_location
from ir.core import Value
from ir.errors import IRError
from ir.types import MemRefType, Type


def alloc(sizes: Sequence[Index], element: Type) -> Value:
    """A new contiguous buffer on the heap."""
    return Alloc(MemRefType(shape_of(sizes), element), dynamic_part(sizes)).result


def alloca(sizes: Sequence[Index], element: Type) -> Value:
    """A new contiguous buffer on the stack."""
    return Alloca(MemRefType(shape_of(sizes), element), dynamic_part(sizes)).result


def cast(buffer: Value, type: Type) -> Value:
    """The buffer as that type, with a `memref.cast` only if it has another."""
    return buffer if buffer.type is type else Cast(buffer, type).result


def extent(buffer: Value, axis: int) -> Index:
    """One extent: from the type, from the op that made the buffer, or else a new `memref.dim`."""
    return extent_with(Dim, buffer, axis)


def extents(buffer: Value) -> list[Index]:
    return [extent(buffer, axis) for axis in range(type_of(buffer).rank)]


def subview(
    source: Value,
    offsets: Sequence[Index],
    sizes: Sequence[Index],
    strides: Sequence[Index] | None = None,
    drop: Container[int] = (),
) -> Value:
    """A slice, without the axes in `drop`, whose sizes must be 1. Strides are 1 by default."""
    window = Window.of(type_of(source).rank, offsets, sizes, strides)
    type = layouts.subview_type(type_of(source), window, drop)
    return SubView(source, type, **window.fields()).result


def reinterpret(
    base: Value, offset: Index, sizes: Sequence[Index], strides: Sequence[Index]
) -> Value:
    """Any view of the memory behind `base`, whose own offset is ignored."""
    type = layouts.strided(
        any_type_of(base), shape_of(sizes), shape_of(strides), *shape_of([offset])
    )
    return ReinterpretCast(base, type, **Window([offset], sizes, strides).fields()).result


def transpose(source: Value, axes: Sequence[int]) -> Value:
    """A view whose axis `n` is the source's axis `axes[n]`."""
    type = layouts.transposed_type(type_of(source), axes)
    return Transpose(source, type, AffineMap.projection(len(axes), axes)).result


def expand(source: Value, groups: Groups, sizes: Sequence[Index]) -> Value:
    """A view with extents `sizes`, in which each axis of the source becomes a group of axes."""
    type = layouts.expanded_type(type_of(source), groups, shape_of(sizes))
    return ExpandShape(source, type, groups, dynamic_part(sizes), static_part(sizes)).result


def collapse(source: Value, groups: Groups) -> Value:
    """A view in which each group of axes, which must be contiguous, becomes one."""
    type = layouts.collapsed_type(type_of(source), groups)
    if type is None:
        raise IRError(
            f"the axes to collapse are not contiguous in {source.type}", caller_location()
        )
    return CollapseShape(source, type, groups).result


class Metadata(NamedTuple):
    """The arguments for `reinterpret` that give a memref back."""

    base: Value
    offset: Index
    sizes: list[Index]
    strides: list[Index]


def metadata(buffer: Value) -> Metadata:
    """Take a strided memref apart, with numbers for whatever its type makes static."""
    parts = ExtractStridedMetadata(buffer)
    type = type_of(buffer)
    strides, offset = type.strides_and_offset()

    def prefer(numbers: Sequence[int | None], values: Sequence[Value]) -> list[Index]:
        return [v if n is None else n for n, v in zip(numbers, values, strict=True)]

    return Metadata(
        parts.base,
        parts.offset if offset is None else offset,
        prefer(type.shape, parts.sizes),
        prefer(strides, parts.strides),
    )


def is_in_bounds(indices: Sequence[Value], extents: Sequence[Index]) -> Expr:
    """Build whether each index lies within its extent."""
    pairs = zip(indices, extents, strict=True)
    return Expr.all(Expr(position).compare("ult", extent) for position, extent in pairs)
