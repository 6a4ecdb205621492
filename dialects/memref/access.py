"""Ops that read and write buffers."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from dialects.memref.storage import ALIGNMENT
from dialects.shaped.shapes import shapes_agree, verify_indices, verify_same_element
from ir import kinds
from ir.constraints import AnyMemRef, Derived, RankedMemRef, Same
from ir.core import Op, Value
from ir.fields import operand, operands, prop, result
from ir.interfaces import Access, Effect, MemoryEffects
from ir.types import element_type, index

Buffer = Same(RankedMemRef)
Element = Derived(Buffer, element_type)


class Load(Op, MemoryEffects, name="memref.load"):
    """Read one element."""

    memref: Value = operand(Buffer)
    indices: Sequence[Value] = operands(index, default=())
    nontemporal: bool = prop(kinds.BOOL, default=False, stored=False)
    alignment: int | None = prop(ALIGNMENT, default=None)
    out: Value = result(Element)
    format = "$memref `[` $indices `]` attr-dict `:` type($memref)"

    def verify(self) -> None:
        verify_indices(self, self.memref, self.indices)

    def effects(self) -> Iterable[Effect]:
        return (Effect(Access.READ, self.memref),)


class Store(Op, MemoryEffects, name="memref.store"):
    """Write one element."""

    value: Value = operand(Element)
    memref: Value = operand(Buffer)
    indices: Sequence[Value] = operands(index, default=())
    nontemporal: bool = prop(kinds.BOOL, default=False, stored=False)
    alignment: int | None = prop(ALIGNMENT, default=None)
    format = "$value `,` $memref `[` $indices `]` attr-dict `:` type($memref)"

    def verify(self) -> None:
        verify_indices(self, self.memref, self.indices)

    def effects(self) -> Iterable[Effect]:
        return (Effect(Access.WRITE, self.memref),)


class Copy(Op, MemoryEffects, name="memref.copy"):
    """Copy all elements to a buffer of the same shape, whose layout may differ."""

    source: Value = operand(AnyMemRef)
    target: Value = operand(AnyMemRef)
    format = "$source `,` $target attr-dict `:` type($source) `to` type($target)"

    def verify(self) -> None:
        verify_same_element(self, self.source.type, self.target.type)
        if not shapes_agree(self.source.type, self.target.type):
            raise self.error("requires the same shape for all operands")

    def effects(self) -> Iterable[Effect]:
        return Effect(Access.READ, self.source), Effect(Access.WRITE, self.target)
