"""`pydsl-insert-checks`: turn the front end's marks into calls that no fold can remove."""

from __future__ import annotations

from collections.abc import Iterable

from dialects import memref
from dialects.shaped import mixed
from dialects.shaped.mixed import Index
from ir import builder
from ir.attributes import ArrayAttr, DenseArrayAttr, IntegerAttr
from ir.builtin import Module
from ir.core import Op, Value
from ir.passes.manager import register_pass
from ir.types import MemRefType, ShapedType, i64
from pydsl.conventions import CHECK_INDEX, CHECK_OVERFLOW, CHECKED, declare_stand_ins, tagged_call


@register_pass("pydsl-insert-checks")
def insert_checks(module: Module) -> None:
    """Put a check of overflow or of bounds before each op that is marked `pydsl.checked`."""
    for op in module.walk():
        if CHECKED not in op.attributes:
            continue
        with builder.before(op):
            if op.name in CHECK_OVERFLOW:
                tagged_call(CHECK_OVERFLOW[op.name], op.operands)
            else:
                _check_indices(op)
        op.set_attribute(CHECKED, None)
    declare_stand_ins(module)


def _check_indices(op: Op) -> None:
    # Of an insert_slice's two tensors, the destination is the later.
    array = next(value for value in reversed(op.operands) if isinstance(value.type, ShapedType))
    for axis, index in _checked_indices(op):
        extent = _extent(array, axis)
        position, size = mixed.known(index), mixed.known(extent)
        if position is None or size is None or not 0 <= position < size:
            tagged_call(CHECK_INDEX, mixed.as_values([index, extent]), axis=IntegerAttr(axis, i64))


def _checked_indices(op: Op) -> Iterable[tuple[int, Index]]:
    indices = op.mixed_offsets if hasattr(op, "mixed_offsets") else op.indices  # type: ignore[attr-defined]
    match op.attributes[CHECKED]:
        case DenseArrayAttr() as listed:
            return [(int(axis), indices[axis]) for axis in listed.values]
        case ArrayAttr(items):
            return [(a.value, indices[a.value]) for a in items if isinstance(a, IntegerAttr)]
    return enumerate(indices)


def _extent(array: Value, axis: int) -> Index:
    if isinstance(array.type, MemRefType):
        return memref.extent(array, axis)
    from dialects import tensor

    return tensor.extent(array, axis)
