"""Comparing shapes, and checking an op's operands against one."""

from __future__ import annotations

from collections.abc import Sequence

from ir.core import Op, Value
from ir.types import MemRefType, Shape, ShapedType, Type, element_type


def ranked(value: Value) -> ShapedType:
    """The type of a value that must be a ranked tensor or memref."""
    if not isinstance(value.type, ShapedType):
        raise TypeError(f"expected a ranked tensor or memref, got a value of type {value.type}")
    return value.type


def may_be_equal(first: Shape, second: Shape) -> bool:
    """Whether the numbers agree wherever both are known."""
    return len(first) == len(second) and all(
        a is None or b is None or a == b for a, b in zip(first, second, strict=True)
    )


def shapes_agree(first: Type, second: Type) -> bool:
    """Whether two types, ranked or not, can have one shape at run time."""
    if isinstance(first, ShapedType) and isinstance(second, ShapedType):
        return may_be_equal(first.shape, second.shape)
    return True


def static_facts(type: ShapedType) -> Shape:
    """The extents of a type, followed by a strided memref's strides and offset."""
    if isinstance(type, MemRefType) and type.is_strided:
        strides, offset = type.strides_and_offset()
        return (*type.shape, *strides, offset)
    return type.shape


def says_as_much(first: Type, second: Type) -> bool:
    """Whether both types are ranked, and all that is static in `second` is so in `first`."""
    if not (isinstance(first, ShapedType) and isinstance(second, ShapedType)):
        return False
    if isinstance(first, MemRefType) and isinstance(second, MemRefType):
        if not (first.is_strided and second.is_strided) and first.layout is not second.layout:
            return False
        # Without a layout, even dynamic strides are known to leave no gaps.
        if first.layout and not second.layout and None in second.strides_and_offset()[0]:
            return False
    ours, theirs = static_facts(first), static_facts(second)
    return (
        getattr(first, "encoding", None) is getattr(second, "encoding", None)
        and len(ours) == len(theirs)
        and all(b is None or a == b for a, b in zip(ours, theirs, strict=True))
    )


def verify_indices(op: Op, container: Value, indices: Sequence[Value]) -> None:
    rank = ranked(container).rank
    if len(indices) != rank:
        raise op.error(f"expected {rank} indices for {container.type}, got {len(indices)}")


def verify_dynamic_sizes(op: Op, type: ShapedType, sizes: Sequence[Value]) -> None:
    if len(sizes) != type.dynamic_count:
        raise op.error(f"expected {type.dynamic_count} dynamic sizes for {type}, got {len(sizes)}")


def verify_same_element(op: Op, first: Type, second: Type) -> None:
    if element_type(first) is not element_type(second):
        raise op.error(f"requires the same element type in {first} and {second}")
