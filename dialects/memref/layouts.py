"""The types of views, worked out exactly as upstream's verifiers expect them."""

from __future__ import annotations

import itertools
from collections.abc import Container, Sequence

from dialects.shaped.mixed import product, shape_of, total
from dialects.shaped.reshapes import Groups, collapsed_shape
from dialects.shaped.shapes import may_be_equal, static_facts
from dialects.shaped.slices import Window, without
from ir.attributes import StridedLayout
from ir.constraints import Constraint
from ir.core import Op, Value
from ir.types import MemRefType, Shape, Type, UnrankedMemRefType

StridedMemRef = Constraint(
    "a strided memref", lambda type: isinstance(type, MemRefType) and type.is_strided
)
FlatMemRef = Constraint(
    "a memref of rank 1", lambda type: isinstance(type, MemRefType) and type.rank == 1
)


def type_of(buffer: Value) -> MemRefType:
    """The type of a value that must be a ranked memref."""
    if not isinstance(buffer.type, MemRefType):
        raise TypeError(f"expected a ranked memref, got a value of type {buffer.type}")
    return buffer.type


def any_type_of(buffer: Value) -> MemRefType | UnrankedMemRefType:
    return buffer.type if isinstance(buffer.type, UnrankedMemRefType) else type_of(buffer)


def is_contiguous(type: MemRefType) -> bool:
    """Whether the layout is the identity, as `strided<[1]>` also is to upstream."""
    return type.layout is None or type.layout is StridedLayout((1,), 0)


def verify_contiguous(op: Op) -> None:
    """Check the layouts of an op's first operand and its result."""
    for type in (op.operands[0].type, op.result.type):
        if isinstance(type, MemRefType) and not is_contiguous(type):
            raise op.error(f"requires the identity layout, which {type} lacks")


def strided(
    like: MemRefType | UnrankedMemRefType,
    shape: Sequence[int | None],
    strides: Sequence[int | None],
    offset: int | None,
) -> MemRefType:
    """A strided type with the elements and memory space of another."""
    layout = StridedLayout(tuple(strides), offset)
    return MemRefType(tuple(shape), like.element, layout, like.memory_space)


def with_dynamic_layout(type: MemRefType) -> MemRefType:
    """The type to which any strided memref of this shape can be cast."""
    return strided(type, type.shape, (None,) * type.rank, None)


def common_type(first: MemRefType, second: MemRefType) -> MemRefType:
    """The most static type to which two strided types of one rank can both be cast."""
    if first is second:
        return first
    pairs = zip(static_facts(first), static_facts(second), strict=True)
    *facts, offset = (a if a == b else None for a, b in pairs)
    shape, strides = facts[: first.rank], facts[first.rank :]
    if first.layout is None and second.layout is None:
        return first.with_shape(shape)
    return strided(first, shape, strides, offset)


def can_cast(source: Type, target: Type) -> bool:
    """Whether `memref.cast` verifies between two types."""
    memrefs = (MemRefType, UnrankedMemRefType)
    if not (isinstance(source, memrefs) and isinstance(target, memrefs)):
        return False
    if source.element is not target.element or source.memory_space is not target.memory_space:
        return False
    if not (isinstance(source, MemRefType) and isinstance(target, MemRefType)):
        return type(source) is not type(target)
    if not may_be_equal(source.shape, target.shape):
        return False
    if source.layout is target.layout:
        return True
    both_strided = source.is_strided and target.is_strided
    return both_strided and may_be_equal(static_facts(source), static_facts(target))


def subview_type(source: MemRefType, window: Window, drop: Container[int] = ()) -> MemRefType:
    source_strides, offset = source.strides_and_offset()
    for start, stride in zip(shape_of(window.offsets), source_strides, strict=True):
        offset = total(offset, product(start, stride))
    strides = map(product, shape_of(window.strides), source_strides)
    return strided(source, without(shape_of(window.sizes), drop), without(strides, drop), offset)


def transposed_type(source: MemRefType, permutation: Sequence[int]) -> MemRefType:
    strides, offset = source.strides_and_offset()
    shape = [source.shape[axis] for axis in permutation]
    return strided(source, shape, [strides[axis] for axis in permutation], offset)


def expanded_type(source: MemRefType, groups: Groups, shape: Shape) -> MemRefType:
    if is_contiguous(source):
        return source.replace(shape=shape, layout=None)
    source_strides, offset = source.strides_and_offset()
    strides: list[int | None] = [1] * len(shape)
    for group, stride in zip(groups, source_strides, strict=True):
        for axis in reversed(group):
            strides[axis] = stride
            stride = product(stride, shape[axis])
    return strided(source, shape, strides, offset)


def collapsed_type(source: MemRefType, groups: Groups) -> MemRefType | None:
    """None if some group is sure not to be contiguous."""
    shape = collapsed_shape(source.shape, groups)
    if is_contiguous(source):
        return source.replace(shape=shape, layout=None)
    source_strides, offset = source.strides_and_offset()
    strides = []
    for group in groups:
        last = next((axis for axis in reversed(group) if source.shape[axis] != 1), group[0])
        # A dynamic extent may turn out to be 1, and then its stride means nothing.
        is_known = source.shape[last] is not None or last == group[0]
        strides.append(source_strides[last] if is_known else None)
        span = strides[-1]
        for inner, outer in itertools.pairwise(reversed(group)):
            span = product(span, source.shape[inner])
            if source.shape[outer] != 1 and not may_be_equal((span,), (source_strides[outer],)):
                return None
    return strided(source, shape, strides, offset)
