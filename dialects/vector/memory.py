"""Ops that move vectors to and from memory without permuting them, and `vector.print`."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from dialects.memref.storage import ALIGNMENT
from dialects.shaped.shapes import ranked, verify_indices
from dialects.vector.common import (
    FixedMask,
    Maskable,
    MaskWithAxes,
    VectorWithAxes,
    type_of,
    verify_same_element,
)
from ir import kinds
from ir.constraints import (
    AnyVector,
    RankedMemRef,
    RankedTensor,
    Same,
    container,
    instance,
)
from ir.core import Op, Value
from ir.fields import operand, operands, optional_operand, prop, result, result_type, results
from ir.interfaces import Access, Effect, MemoryEffects, ViewLike
from ir.traits import CONTEXTUAL, PURE
from ir.types import (
    FloatType,
    IndexType,
    IntegerType,
    MemRefType,
    Shape,
    TensorType,
    Type,
    VectorType,
    element_type,
    i1,
    index,
    row_major_strides,
)

PUNCTUATION = kinds.enum("vector.punctuation", "no_punctuation newline comma open close")
Loaded = Same(VectorWithAxes)
IndexVector = container(VectorWithAxes, instance("integers", IntegerType, IndexType))
Printable = instance("a number or a vector", VectorType, IntegerType, IndexType, FloatType)


class MemoryAccess(Op, MemoryEffects):
    """An op that reads, or else writes, `base`. On a tensor it has no memory effect."""

    access = Access.READ

    if TYPE_CHECKING:

        @property
        def base(self) -> Value: ...

    def effects(self) -> Iterable[Effect]:
        return (Effect(self.access, self.base),) if isinstance(self.base.type, MemRefType) else ()


class MemoryWrite(MemoryAccess):
    """An op that writes a vector to `base`. If that is a tensor, the result is a new one."""

    access = Access.WRITE

    def infer_types(self) -> Sequence[Type]:
        return [self.base.type] if isinstance(self.base.type, TensorType) else []


def _verify_masked(
    op: MemoryAccess, indices: Sequence[Value], data: Value, *per_lane: Value
) -> None:
    """`data` is the vector read or written, and `per_lane` are its mask and any offsets."""
    base, type = ranked(op.base), type_of(data)
    verify_indices(op, op.base, indices)
    verify_same_element(op, base, type)
    for value in per_lane:
        if type_of(value).shape != type.shape:
            raise op.error(f"needs {value.type} and {type} to have one shape")


def _verify_contiguous(op: Load | Store, type: VectorType) -> None:
    buffer = ranked(op.base)
    verify_indices(op, op.base, op.indices)
    if buffer.element not in (type, type.element):
        raise op.error(f"needs one element type in {buffer} and {type}")
    if buffer.rank < type.rank:
        raise op.error(f"needs {buffer} to have at least the rank of {type}")
    if (type.size != 1 or any(type.scalable)) and not has_unit_stride(buffer):
        raise op.error(f"needs the last axis of {buffer} to have stride 1")


def has_unit_stride(buffer: Type) -> bool:
    """Whether neighbours along the last axis of a memref are sure to be neighbours in memory."""
    if not isinstance(buffer, MemRefType) or not buffer.is_strided:
        return False
    return buffer.strides_and_offset()[0][-1:] in ((), (1,))


class Load(MemoryAccess, name="vector.load"):
    """Read the elements that start at `indices`."""

    base: Value = operand(RankedMemRef)
    indices: Sequence[Value] = operands(index)
    type: VectorType = result_type(AnyVector)
    nontemporal: bool = prop(kinds.BOOL, default=False, stored=False)
    alignment: int | None = prop(ALIGNMENT, default=None)
    format = "$base `[` $indices `]` attr-dict `:` type($base) `,` type($type)"

    def verify(self) -> None:
        _verify_contiguous(self, self.type)


class Store(MemoryWrite, name="vector.store"):
    """Write the elements that start at `indices`."""

    value: Value = operand(AnyVector)
    base: Value = operand(RankedMemRef)
    indices: Sequence[Value] = operands(index)
    nontemporal: bool = prop(kinds.BOOL, default=False, stored=False)
    alignment: int | None = prop(ALIGNMENT, default=None)
    format = "$value `,` $base `[` $indices `]` attr-dict `:` type($base) `,` type($value)"

    def verify(self) -> None:
        _verify_contiguous(self, type_of(self.value))


class _LoadWithMask(MemoryAccess):
    base: Value = operand(RankedMemRef)
    indices: Sequence[Value] = operands(index)
    mask: Value = operand(MaskWithAxes)
    pass_thru: Value = operand(Loaded)
    alignment: int | None = prop(ALIGNMENT, default=None)
    out: Value = result(Loaded)
    format = (
        "$base `[` $indices `]` `,` $mask `,` $pass_thru attr-dict `:` "
        "type($base) `,` type($mask) `,` type($pass_thru) `into` type($out)"
    )

    def verify(self) -> None:
        _verify_masked(self, self.indices, self.out, self.mask)


class _StoreWithMask(MemoryWrite):
    base: Value = operand(RankedMemRef)
    indices: Sequence[Value] = operands(index)
    mask: Value = operand(MaskWithAxes)
    value: Value = operand(VectorWithAxes)
    alignment: int | None = prop(ALIGNMENT, default=None)
    format = (
        "$base `[` $indices `]` `,` $mask `,` $value attr-dict `:` "
        "type($base) `,` type($mask) `,` type($value)"
    )

    def verify(self) -> None:
        _verify_masked(self, self.indices, self.value, self.mask)


class MaskedLoad(_LoadWithMask, name="vector.maskedload"):
    """Read the lanes that `mask` selects, and take the others from `pass_thru`."""


class MaskedStore(_StoreWithMask, name="vector.maskedstore"):
    """Write the lanes that `mask` selects."""


class ExpandLoad(_LoadWithMask, name="vector.expandload"):
    """Read consecutive elements into the lanes that `mask` selects."""

    mask: Value = operand(FixedMask)


class CompressStore(_StoreWithMask, name="vector.compressstore"):
    """Write the lanes that `mask` selects as consecutive elements."""

    mask: Value = operand(FixedMask)


class Gather(MemoryAccess, Maskable, name="vector.gather", traits=CONTEXTUAL):
    """Read each selected lane from `indices` elements beyond the one at `offsets`."""

    base: Value = operand(RankedMemRef | RankedTensor)
    offsets: Sequence[Value] = operands(index)
    indices: Value = operand(IndexVector)
    mask: Value = operand(MaskWithAxes)
    pass_thru: Value = operand(Loaded)
    alignment: int | None = prop(ALIGNMENT, default=None)
    out: Value = result(Loaded)
    format = (
        "$base `[` $offsets `]` `[` $indices `]` `,` $mask `,` $pass_thru attr-dict `:` "
        "type($base) `,` type($indices) `,` type($mask) `,` type($pass_thru) `into` type($out)"
    )

    def verify(self) -> None:
        _verify_masked(self, self.offsets, self.out, self.indices, self.mask)

    def mask_type(self) -> VectorType:
        return type_of(self.indices).with_element(i1)


class Scatter(MemoryWrite, name="vector.scatter"):
    """Write each selected lane `indices` elements beyond the one at `offsets`."""

    base: Value = operand(RankedMemRef | RankedTensor)
    offsets: Sequence[Value] = operands(index)
    indices: Value = operand(IndexVector)
    mask: Value = operand(MaskWithAxes)
    value: Value = operand(VectorWithAxes)
    alignment: int | None = prop(ALIGNMENT, default=None)
    written: Sequence[Value] = results(RankedTensor)
    format = (
        "$base `[` $offsets `]` `[` $indices `]` `,` $mask `,` $value attr-dict `:` type($base) "
        "`,` type($indices) `,` type($mask) `,` type($value) (`->` type($written)^)?"
    )

    def verify(self) -> None:
        _verify_masked(self, self.offsets, self.value, self.indices, self.mask)
        if len(self.written) > 1:
            raise self.error("has at most one result")


def _scalar_shape(buffer: MemRefType) -> Shape:
    element = buffer.element
    return buffer.shape + (element.shape if isinstance(element, VectorType) else ())


class TypeCast(Op, ViewLike, name="vector.type_cast", traits=PURE):
    """A view of a contiguous memref in which trailing axes have become a vector."""

    source: Value = operand(RankedMemRef)
    type: MemRefType = result_type(RankedMemRef)
    format = "$source attr-dict `:` type($source) `to` type($type)"

    def view_source(self) -> Value:
        return self.source

    def verify(self) -> None:
        source, target = self.source.type, self.type
        if not isinstance(source, MemRefType) or not source.is_static:
            raise self.error("needs a source of static shape")
        packed = (row_major_strides(source.shape), 0)
        if target.layout or not source.is_strided or source.strides_and_offset() != packed:
            raise self.error("needs contiguous memrefs")
        if source.memory_space is not target.memory_space:
            raise self.error("cannot change the memory space")
        same_scalars = element_type(source.element) is element_type(target.element)
        if not same_scalars or _scalar_shape(source) != _scalar_shape(target):
            raise self.error(f"cannot view {source} as {target}")


class Print(Op, MemoryEffects, name="vector.print"):
    """Write a value and then its `punctuation`, or else a `text`, to standard output."""

    source: Value | None = optional_operand(Printable, default=None)
    punctuation: str = prop(PUNCTUATION, default="newline")
    text: str | None = prop(kinds.STRING, default=None, name="stringLiteral")
    format = (
        "($source^ `:` type($source))? oilist(`str` $text | `punctuation` $punctuation) attr-dict"
    )

    def verify(self) -> None:
        if self.text is not None and (self.source is not None or self.punctuation != "newline"):
            raise self.error("takes neither a value nor punctuation beside a string")

    def effects(self) -> Iterable[Effect]:
        return (Effect(Access.WRITE),)
