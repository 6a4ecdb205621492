"""Rules for the vector ops that read and write memory."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from dialects import llvm, vector
from dialects.arith.elementwise import width_of
from dialects.lowering.to_llvm.arithmetic import resize
from dialects.lowering.to_llvm.buffers import kept_whole
from dialects.lowering.to_llvm.lanes import concatenate, lane_count
from dialects.lowering.to_llvm.rules import rule
from dialects.lowering.to_llvm.values import (
    Index,
    MemRef,
    alignment_of,
    convert_type,
    size_of,
    static_numbers,
    stored_type,
)
from dialects.vector.common import positions, shape_of
from ir.constraints import with_element
from ir.core import Op, Value
from ir.types import IntegerType, Type, VectorType, element_type, i1, i64

if TYPE_CHECKING:
    from dialects.lowering.to_llvm.lowering import Lowering


def _row_type(op: Op, base: Value, value: Value) -> Type:
    """The type of the part of a vector that is contiguous in memory."""
    convert_type(value.type)
    element = element_type(base.type)
    if isinstance(element, VectorType):
        return element
    is_integer = isinstance(element, IntegerType) and element is not i1
    if is_integer and width_of(element) != 8 * size_of(element):
        raise op.error(f"has no lowering to LLVM for {element}, which a vector packs as bits")
    return VectorType(shape_of(value)[-1:], element)


def _rows(
    to: Lowering, base: Value, indices: Sequence[Value], value: Value, row: Type
) -> Iterator[tuple[range, Value]]:
    """The lanes of each row of a vector, and its address, which a mask may keep out of bounds."""
    buffer, starts, element = to.memref(base), to.indices(indices), element_type(base.type)
    outer = () if row is element else shape_of(value)[:-1]
    length = lane_count(value) if row is element or not outer else shape_of(value)[-1]
    for number, position in enumerate(positions(outer)):
        shifts = [0] * (len(starts) - len(outer) - 1) + [*position, 0]
        place = [to.add(start, shift) for start, shift in zip(starts, shifts, strict=False)]
        address = to.address(buffer, place, element, inbounds=False)
        yield range(number * length, (number + 1) * length), address


def _alignment(given: int | None, lanes: range, row: Type) -> int:
    """An op's `alignment` holds for its first row only."""
    return given if given and lanes.start == 0 else alignment_of(row)


@rule
def load(op: vector.Load, to: Lowering) -> Value:
    row, rows = _row_type(op, op.base, op.result), []
    for lanes, address in _rows(to, op.base, op.indices, op.result, row):
        value = to.load(address, row, _alignment(op.alignment, lanes, row), op.nontemporal)
        assert isinstance(value, Value)
        rows.append(value)
    return concatenate(to, rows)


@rule
def store(op: vector.Store, to: Lowering) -> None:
    row = _row_type(op, op.base, op.value)
    for lanes, address in _rows(to, op.base, op.indices, op.value, row):
        value = to.shuffle(to.value(op.value), lanes)
        value = kept_whole(op.value, value, vector.Load)
        to.store(value, address, row, _alignment(op.alignment, lanes, row), op.nontemporal)


def _require_one_row(op: Op, value: Value) -> None:
    if len(shape_of(value)) > 1:
        raise op.error("has a lowering to LLVM only for 1-D vectors")


@rule
def masked_load(op: vector.MaskedLoad | vector.ExpandLoad, to: Lowering) -> Value:
    if isinstance(op, vector.ExpandLoad):
        _require_one_row(op, op.out)
    row, rows = _row_type(op, op.base, op.out), []
    for lanes, address in _rows(to, op.base, op.indices, op.out, row):
        mask = to.shuffle(to.value(op.mask), lanes)
        rest = to.to_stored(to.shuffle(to.value(op.pass_thru), lanes), row)
        if isinstance(op, vector.ExpandLoad):
            read = llvm.intrinsic("masked.expandload", [address, mask, rest], rest.type)
        else:
            alignment = _alignment(op.alignment, lanes, row)
            read = llvm.MaskedLoad(address, mask, rest, rest.type, alignment=alignment)
        rows.append(to.from_stored(read.result, row))
    return concatenate(to, rows)


@rule
def masked_store(op: vector.MaskedStore | vector.CompressStore, to: Lowering) -> None:
    if isinstance(op, vector.CompressStore):
        _require_one_row(op, op.value)
    row = _row_type(op, op.base, op.value)
    for lanes, address in _rows(to, op.base, op.indices, op.value, row):
        mask = to.shuffle(to.value(op.mask), lanes)
        value = to.to_stored(to.shuffle(to.value(op.value), lanes), row)
        if isinstance(op, vector.CompressStore):
            llvm.intrinsic("masked.compressstore", [value, address, mask])
        else:
            llvm.MaskedStore(value, address, mask, alignment=_alignment(op.alignment, lanes, row))


def _pointers(op: vector.Gather | vector.Scatter, to: Lowering) -> Value:
    buffer, element = to.memref(op.base), element_type(op.base.type)
    start = to.address(buffer, to.indices(op.offsets), element, inbounds=False)
    indices = to.value(op.indices)
    stride: Index = buffer.strides[-1] if buffer.strides else 1
    if stride != 1:
        wide = resize(indices, with_element(indices.type, i64))
        indices = llvm.Mul(wide, to.splat(to.index(stride), lane_count(wide))).result
    return llvm.GetElementPtr.of(start, [indices], stored_type(element), inbounds=False).result


@rule
def gather(op: vector.Gather, to: Lowering) -> Value:
    type = op.out.type
    rest, alignment = to.to_stored(to.value(op.pass_thru), type), alignment_of(type)
    read = llvm.Gather(_pointers(op, to), to.value(op.mask), rest, rest.type, alignment=alignment)
    return to.from_stored(read.result, type)


@rule
def scatter(op: vector.Scatter, to: Lowering) -> None:
    type = op.value.type
    value = to.to_stored(to.value(op.value), type)
    llvm.Scatter(value, _pointers(op, to), to.value(op.mask), alignment=alignment_of(type))


@rule
def type_cast(op: vector.TypeCast, to: Lowering) -> MemRef:
    source, element = to.memref(op.source), op.type.element
    for part in (element_type(op.source.type), *[element] * op.type.rank):
        if isinstance(part, VectorType) and size_of(part) != size_of(part.element) * (
            part.size or 0
        ):
            raise op.error(f"has no lowering to LLVM, which pads each {part} in memory")
    start = to.address(source, (), element_type(op.source.type))
    return MemRef.of(source.allocated, start, [n or 0 for n in static_numbers(op.type)])
