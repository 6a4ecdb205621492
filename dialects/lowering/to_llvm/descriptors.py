"""The descriptor in memory behind an unranked memref: two pointers, offset, sizes and strides."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from dialects import llvm
from dialects.lowering.to_llvm.stack import stack_buffer
from dialects.lowering.to_llvm.values import Index, Lowered, MemRef, Unranked, static_numbers
from ir.core import Op, Value
from ir.types import MemRefType, Type, i64

if TYPE_CHECKING:
    from dialects.lowering.to_llvm.lowering import Lowering

_OFFSET = 2
SIZES = 3


def row_major(to: Lowering, sizes: Sequence[Index]) -> list[Index]:
    """The strides of a contiguous buffer."""
    strides: list[Index] = [1] * len(sizes)
    for axis in reversed(range(1, len(sizes))):
        strides[axis - 1] = to.multiply(strides[axis], sizes[axis])
    return strides


def word(to: Lowering, memref: Unranked, position: Index) -> Value:
    """The address of one field."""
    return to.advance(memref.descriptor, position, i64)


def _read(to: Lowering, memref: Unranked, position: Index, type: Type = i64) -> Value:
    return llvm.Load(word(to, memref, position), type).result


def pointers(to: Lowering, memref: Lowered) -> tuple[Value, Value]:
    """The allocated and the aligned pointer of a memref of either kind."""
    if isinstance(memref, Unranked):
        return _read(to, memref, 0, llvm.ptr), _read(to, memref, 1, llvm.ptr)
    assert isinstance(memref, MemRef)
    return memref.allocated, memref.aligned


def offset(to: Lowering, memref: Unranked) -> Value:
    return _read(to, memref, _OFFSET)


def size(to: Lowering, memref: Unranked, axis: Index) -> Value:
    return _read(to, memref, to.add(axis, SIZES))


def stride(to: Lowering, memref: Unranked, axis: Index) -> Value:
    return size(to, memref, to.add(memref.rank, axis))


def new(to: Lowering, op: Op, rank: Index, fields: Sequence[Value]) -> Unranked:
    """A descriptor on the stack that starts with `fields`."""
    words = to.add(to.multiply(rank, 2), SIZES)
    made = Unranked(to.index(rank), stack_buffer(to, op, i64, words, None))
    for position, field in enumerate(fields):
        llvm.Store(field, word(to, made, position))
    return made


def unranked(to: Lowering, op: Op, memref: Lowered) -> Unranked:
    if isinstance(memref, MemRef):
        return new(to, op, len(memref.sizes), to.fields(memref))
    assert isinstance(memref, Unranked)
    return memref


def ranked(to: Lowering, memref: Unranked, type: MemRefType) -> MemRef:
    known = enumerate(static_numbers(type), _OFFSET)
    numbers = [_read(to, memref, place) if number is None else number for place, number in known]
    return MemRef.of(*pointers(to, memref), numbers)
