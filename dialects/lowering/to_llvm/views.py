"""Rules for the memref ops that touch no element: views, casts and queries."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from dialects import llvm, memref
from dialects.lowering.to_llvm import descriptors
from dialects.lowering.to_llvm.arithmetic import resize
from dialects.lowering.to_llvm.rules import rule
from dialects.lowering.to_llvm.values import (
    Index,
    Lowered,
    MemRef,
    Unranked,
    convert_type,
    static_numbers,
)
from dialects.shaped import mixed
from ir.core import Value
from ir.types import MemRefType, Type, element_type, i8, i64

if TYPE_CHECKING:
    from dialects.lowering.to_llvm.lowering import Lowering


def _as_type(view: MemRef, type: Type) -> MemRef:
    """The view with the numbers that its type gives in place of computed ones."""
    assert isinstance(type, MemRefType)
    convert_type(type)
    pairs = zip(view.numbers, static_numbers(type), strict=True)
    numbers = [computed if static is None else static for computed, static in pairs]
    return MemRef.of(view.allocated, view.aligned, numbers)


@rule
def cast(op: memref.Cast | memref.MemorySpaceCast, to: Lowering) -> Lowered:
    source = to.get(op.source)
    if not isinstance(op.type, MemRefType):
        return descriptors.unranked(to, op, source)
    if isinstance(source, Unranked):
        return descriptors.ranked(to, source, op.type)
    return _as_type(to.memref(op.source), op.type)


@rule
def promise(op: memref.AssumeAlignment | memref.DistinctObjects, to: Lowering) -> Sequence[Lowered]:
    return to.values(op.operands)


@rule
def subview(op: memref.SubView, to: Lowering) -> MemRef:
    source = to.memref(op.source)
    offset = source.offset
    for start, stride in zip(to.indices(op.mixed_offsets), source.strides, strict=True):
        offset = to.add(offset, to.multiply(start, stride))
    dropped = op.dropped
    kept = [axis for axis in range(len(source.sizes)) if axis not in dropped]
    sizes, steps = to.indices(op.mixed_sizes), to.indices(op.mixed_strides)
    strides = [to.multiply(source.strides[axis], steps[axis]) for axis in kept]
    return _as_type(source.view(offset, [sizes[axis] for axis in kept], strides), op.type)


@rule
def reinterpret(op: memref.ReinterpretCast, to: Lowering) -> MemRef:
    numbers = to.indices([op.mixed_offset, *op.mixed_sizes, *op.mixed_strides])
    return _as_type(MemRef.of(*descriptors.pointers(to, to.get(op.source)), numbers), op.type)


@rule
def transpose(op: memref.Transpose, to: Lowering) -> MemRef:
    source, axes = to.memref(op.source), op.axes
    sizes, strides = [source.sizes[a] for a in axes], [source.strides[a] for a in axes]
    return source.view(source.offset, sizes, strides)


@rule
def expand(op: memref.ExpandShape, to: Lowering) -> MemRef:
    source, sizes = to.memref(op.source), to.indices(op.mixed_sizes)
    strides: list[Index] = [1] * len(sizes)
    for group, stride in zip(op.reassociation, source.strides, strict=True):
        for axis in reversed(group):
            strides[axis] = stride
            stride = stride if axis == group[0] else to.multiply(stride, sizes[axis])
    return _as_type(source.view(source.offset, sizes, strides), op.type)


@rule
def collapse(op: memref.CollapseShape, to: Lowering) -> MemRef:
    source = to.memref(op.source)
    is_contiguous = memref.type_of(op.source).layout is None
    sizes = [to.product([source.sizes[axis] for axis in group]) for group in op.reassociation]
    strides = [
        source.strides[group[-1]] if is_contiguous else _merged_stride(to, source, group)
        for group in op.reassociation
    ]
    return _as_type(source.view(source.offset, sizes, strides), op.type)


def _merged_stride(to: Lowering, source: MemRef, group: Sequence[int]) -> Index:
    """The stride of the last axis whose size is not 1. An axis of size 1 may have any stride."""
    axes = [axis for axis in group if source.sizes[axis] != 1] or [group[-1]]
    stride = source.strides[axes[0]]
    for axis in axes[1:]:
        size, inner = source.sizes[axis], source.strides[axis]
        if isinstance(size, int):
            stride = inner
        else:
            is_unit = llvm.ICmp("eq", size, to.index(1)).result
            stride = llvm.Select(is_unit, to.index(stride), to.index(inner)).result
    return stride


@rule
def reshape(op: memref.Reshape, to: Lowering) -> Lowered:
    pointers = descriptors.pointers(to, to.get(op.source))
    shape, number = to.memref(op.shape), element_type(op.shape.type)

    def size(axis: Index) -> Value:
        value = to.load(to.address(shape, [axis], number), number)
        assert isinstance(value, Value)
        return resize(value, i64)

    if isinstance(op.type, MemRefType):
        sizes = [size(axis) if n is None else n for axis, n in enumerate(op.type.shape)]
        return MemRef(*pointers, 0, sizes, descriptors.row_major(to, sizes))
    rank = shape.sizes[0]
    made = descriptors.new(to, op, rank, [*pointers, to.index(0)])

    def fill(count: Value, stride: Value) -> Sequence[Value]:
        axis = llvm.Sub(to.index(to.add(rank, -1)), count).result
        extent, place = size(axis), to.add(axis, descriptors.SIZES)
        llvm.Store(extent, descriptors.word(to, made, place))
        llvm.Store(stride, descriptors.word(to, made, to.add(place, rank)))
        return [llvm.Mul(stride, extent).result]

    to.loop(rank, fill, [to.index(1)])
    return made


@rule
def view(op: memref.View, to: Lowering) -> MemRef:
    source = to.memref(op.source)
    shift, *sizes = to.indices([op.byte_shift, *mixed.join(op.type.shape, op.sizes)])
    start = to.advance(source.aligned, shift, i8, inbounds=False)
    return MemRef(source.allocated, start, 0, sizes, descriptors.row_major(to, sizes))


@rule
def dimension(op: memref.Dim, to: Lowering) -> Value:
    source, (axis,) = to.get(op.source), to.indices([op.index])
    if isinstance(source, Unranked):
        return descriptors.size(to, source, axis)
    sizes = to.memref(op.source).sizes
    if isinstance(axis, int):
        return to.index(sizes[axis] if 0 <= axis < len(sizes) else 0)
    chosen = to.index(0)
    for position, size in enumerate(sizes):
        is_here = llvm.ICmp("eq", axis, to.index(position)).result
        chosen = llvm.Select(is_here, to.index(size), chosen).result
    return chosen


@rule
def rank(op: memref.Rank, to: Lowering) -> Value:
    source = to.get(op.source)
    return (
        source.rank if isinstance(source, Unranked) else to.index(len(to.memref(op.source).sizes))
    )


@rule
def aligned_pointer(op: memref.ExtractAlignedPointerAsIndex, to: Lowering) -> Value:
    return llvm.PtrToInt(descriptors.pointers(to, to.get(op.source))[1], i64).result


@rule
def metadata(op: memref.ExtractStridedMetadata, to: Lowering) -> Sequence[Lowered]:
    source = to.memref(op.source)
    return [source.view(0, (), ()), *map(to.index, source.numbers)]
