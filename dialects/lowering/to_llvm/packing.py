"""The three forms of a lowered value: separate parts, a function's arguments, and one struct."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from dialects import llvm
from dialects.lowering.to_llvm.emitter import Emitter
from dialects.lowering.to_llvm.values import (
    Index,
    Lowered,
    MemRef,
    Pair,
    Unranked,
    alignment_of,
    convert_type,
    static_numbers,
    stored_type,
)
from ir.attributes import FALSE
from ir.core import Value
from ir.types import ComplexType, MemRefType, Type, UnrankedMemRefType, i64


class Packer(Emitter):
    # Between blocks, only the dynamic fields are passed.

    def to_parts(self, value: Lowered, type: Type) -> list[Value]:
        match value, type:
            case MemRef(), MemRefType():
                pairs = zip(value.numbers, static_numbers(type), strict=True)
                dynamic = [self.index(number) for number, static in pairs if static is None]
                return [value.allocated, value.aligned, *dynamic]
        return self.fields(value)

    def from_parts(self, type: Type, parts: Iterator[Value]) -> Lowered:
        match type:
            case MemRefType():
                allocated, aligned = next(parts), next(parts)
                numbers = [next(parts) if n is None else n for n in static_numbers(type)]
                return MemRef.of(allocated, aligned, numbers)
            case UnrankedMemRefType():
                return Unranked(next(parts), next(parts))
            case ComplexType():
                return Pair(next(parts), next(parts))
        return next(parts)

    def fields(self, value: Lowered) -> list[Value]:
        """All that a value consists of, static or not."""
        match value:
            case MemRef():
                return [value.allocated, value.aligned, *map(self.index, value.numbers)]
            case Unranked():
                return [value.rank, value.descriptor]
            case Pair():
                return [value.real, value.imag]
        return [value]

    # As arguments, a memref is all of its fields and a complex number is a struct.

    def argument_types(self, types: Sequence[Type]) -> list[Type]:
        found: list[Type] = []
        for type in types:
            if isinstance(type, MemRefType) and type.is_strided:
                found += [llvm.ptr, llvm.ptr, *[i64] * (1 + 2 * type.rank)]
            elif isinstance(type, UnrankedMemRefType):
                found += [i64, llvm.ptr]
            else:
                found.append(convert_type(type))
        return found

    def to_arguments(self, values: Sequence[Lowered], types: Sequence[Type]) -> list[Value]:
        found = []
        for value, type in zip(values, types, strict=True):
            found += (
                [self.to_struct(value, type)] if isinstance(value, Pair) else self.fields(value)
            )
        return found

    def from_arguments(self, types: Sequence[Type], arguments: Iterator[Value]) -> list[Lowered]:
        found: list[Lowered] = []
        for type in types:
            if isinstance(type, MemRefType):
                allocated, aligned = next(arguments), next(arguments)
                given = [(next(arguments), static) for static in static_numbers(type)]
                numbers = [value if static is None else static for value, static in given]
                found.append(MemRef.of(allocated, aligned, numbers))
            elif isinstance(type, ComplexType):
                found.append(self.from_struct(next(arguments), type))
            else:
                found.append(self.from_parts(type, arguments))
        return found

    # As one value, of the type that `convert_type` gives.

    def to_struct(self, value: Lowered, type: Type) -> Value:
        if isinstance(value, Value):
            return value
        whole: Value = llvm.Poison(convert_type(type)).result
        for part, position in zip(self.fields(value), _positions(type), strict=True):
            whole = llvm.InsertValue(whole, part, position).result
        return whole

    def from_struct(self, whole: Value, type: Type) -> Lowered:
        if not isinstance(type, MemRefType | UnrankedMemRefType | ComplexType):
            return whole
        positions = _positions(type)
        if isinstance(type, MemRefType):
            pairs = zip(positions, (None, None, *static_numbers(type)), strict=True)
            positions = [position for position, static in pairs if static is None]
        return self.from_parts(type, (llvm.ExtractValue(whole, p).result for p in positions))

    # As a function's results, of which LLVM allows one.

    def packed_type(self, types: Sequence[Type]) -> Type:
        if len(types) == 1:
            return convert_type(types[0])
        return llvm.StructType([convert_type(type) for type in types]) if types else llvm.void

    def pack(self, values: Sequence[Lowered], types: Sequence[Type]) -> Value | None:
        """An unranked memref's descriptor moves to the heap, where `unpack` frees it."""
        kept = [self._to_heap(value) if isinstance(value, Unranked) else value for value in values]
        members = [self.to_struct(value, type) for value, type in zip(kept, types, strict=True)]
        if len(members) <= 1:
            return members[0] if members else None
        whole: Value = llvm.Poison(self.packed_type(types)).result
        for position, member in enumerate(members):
            whole = llvm.InsertValue(whole, member, (position,)).result
        return whole

    def unpack(self, whole: Value | None, types: Sequence[Type]) -> list[Lowered]:
        if whole is None:
            return []
        members = [whole]
        if len(types) > 1:
            members = [llvm.ExtractValue(whole, (i,)).result for i in range(len(types))]
        values = [self.from_struct(m, type) for m, type in zip(members, types, strict=True)]
        return [
            self._from_heap(value) if isinstance(value, Unranked) else value for value in values
        ]

    def descriptor_bytes(self, rank: Index) -> Value:
        return self.index(self.add(self.multiply(rank, 16), 24))

    def _to_heap(self, memref: Unranked) -> Unranked:
        size = self.descriptor_bytes(memref.rank)
        copy = self.call_external("malloc", [size], llvm.ptr).result
        self.copy_bytes(copy, memref.descriptor, size)
        return Unranked(memref.rank, copy)

    def _from_heap(self, memref: Unranked) -> Unranked:
        size = self.descriptor_bytes(memref.rank)
        copy = llvm.Alloca(self.index(self.add(self.multiply(memref.rank, 2), 3)), i64, llvm.ptr)
        self.copy_bytes(copy.result, memref.descriptor, size)
        self.call_external("free", [memref.descriptor])
        return Unranked(memref.rank, copy.result)

    # In memory

    def copy_bytes(self, target: Value, source: Value, size: Index) -> None:
        llvm.intrinsic("memmove", [target, source, self.index(size)], isVolatile=FALSE)

    def address(
        self, memref: MemRef, indices: Sequence[Index], element: Type, *, inbounds: bool = True
    ) -> Value:
        """One step for each axis, so that the steps of outer loops can leave the inner ones."""
        type = stored_type(element)
        pointer = self.advance(memref.aligned, memref.offset, type, inbounds=inbounds)
        for index, stride in zip(indices, memref.strides, strict=False):
            count = self.multiply(index, stride, fits=inbounds)
            pointer = self.advance(pointer, count, type, inbounds=inbounds)
        return pointer

    def to_stored(self, value: Value, type: Type) -> Value:
        stored = stored_type(type)
        return value if value.type is stored else llvm.ZExt(value, stored).result

    def from_stored(self, value: Value, type: Type) -> Value:
        """A byte that holds an `i1` is true unless it is zero."""
        if value.type is convert_type(type):
            return value
        return llvm.ICmp("ne", value, self.zero(value.type)).result

    def load(
        self, address: Value, type: Type, alignment: int | None = None, nontemporal: bool = False
    ) -> Lowered:
        """Read a value of a source type."""
        if isinstance(type, ComplexType):
            # Two accesses, since LLVM's vectoriser gives up on a loop that moves structs.
            part, alignment = convert_type(type.element), alignment_of(type)
            real = llvm.Load(address, part, alignment=alignment).result
            imag = llvm.Load(self.advance(address, 1, part), part, alignment=alignment).result
            return Pair(real, imag)
        alignment = alignment or alignment_of(type)
        raw = llvm.Load(address, stored_type(type), alignment=alignment, nontemporal=nontemporal)
        return self.from_struct(self.from_stored(raw.result, type), type)

    def store(
        self,
        value: Lowered,
        address: Value,
        type: Type,
        alignment: int | None = None,
        nontemporal: bool = False,
    ) -> None:
        """Write a value of a source type."""
        if isinstance(value, Pair):
            second = self.advance(address, 1, value.real.type)
            llvm.Store(value.real, address, alignment=alignment_of(type))
            llvm.Store(value.imag, second, alignment=alignment_of(type))
            return
        raw = self.to_stored(self.to_struct(value, type), type)
        llvm.Store(raw, address, alignment=alignment or alignment_of(type), nontemporal=nontemporal)


def _positions(type: Type) -> list[tuple[int, ...]]:
    """Where each field lies in the struct."""
    if not isinstance(type, MemRefType):
        return [(0,), (1,)]
    return [(0,), (1,), (2,), *[(array, axis) for array in (3, 4) for axis in range(type.rank)]]
