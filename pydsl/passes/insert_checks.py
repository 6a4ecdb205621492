"""`pydsl-insert-checks`: turn the front end's marks into calls that no fold can remove."""

from __future__ import annotations

from collections.abc import Iterable

from dialects import arith, cf, memref
from dialects.py.conventions import (
    CHECK_INDEX,
    CHECK_OVERFLOW,
    CHECKED,
    MAX_EXTENT,
    declare_stand_ins,
    tagged_call,
)
from dialects.shaped import mixed
from dialects.shaped.mixed import Index
from ir import builder
from ir.attributes import ArrayAttr, DenseArrayAttr, IntegerAttr
from ir.builtin import Module
from ir.core import Op, Value
from ir.passes.manager import register_pass
from ir.types import MemRefType, ShapedType, f64, i64


@register_pass("pydsl-insert-checks")
def insert_checks(module: Module) -> None:
    """Put a check of overflow, size or bounds before each op that is marked `pydsl.checked`."""
    for op in module.walk():
        if CHECKED not in op.attributes:
            continue
        with builder.before(op):
            if op.name in CHECK_OVERFLOW:
                tagged_call(CHECK_OVERFLOW[op.name], op.operands)
            elif op.name in ("memref.alloc", "tensor.empty"):
                _check_size(op)
            else:
                _check_indices(op)
        op.set_attribute(CHECKED, None)
    declare_stand_ins(module)


def _check_size(op: Op) -> None:
    """Multiplied as floats, which cannot wrap. As in NumPy, an extent of 0 excuses no other."""
    size = arith.constant(1.0, f64)
    for extent in mixed.as_values(op.mixed_sizes):  # type: ignore[attr-defined]
        factor = arith.MaxSI(arith.IndexCast(extent, i64).result, arith.constant(1, i64)).result
        size = arith.MulF(size, arith.SIToFP(factor, f64).result).result
    fits = arith.CmpF("ole", size, arith.constant(float(MAX_EXTENT), f64)).result
    cf.Assert(fits, "ValueError: array is too big")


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
