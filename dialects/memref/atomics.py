"""Atomic read-modify-write ops."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from dialects.arith import ATOMIC_RMW_KIND
from dialects.shaped.shapes import verify_indices
from ir import traits
from ir.analysis.effects import has_no_effects
from ir.constraints import AnyFloat, AnyInt, Derived, RankedMemRef, Same, container
from ir.core import Op, Region, Value
from ir.fields import operand, operands, prop, region, result
from ir.interfaces import Access, Effect, MemoryEffects
from ir.types import FloatType, element_type, index

Buffer = Same(container(RankedMemRef, AnyInt | AnyFloat))
Element = Derived(Buffer, element_type)


class AtomicRMW(Op, MemoryEffects, name="memref.atomic_rmw"):
    """Combine a value into an element, and give the element's old value."""

    kind: str = prop(ATOMIC_RMW_KIND)
    value: Value = operand(Element)
    memref: Value = operand(Buffer)
    indices: Sequence[Value] = operands(index, default=())
    out: Value = result(Element)
    format = (
        "$kind $value `,` $memref `[` $indices `]` "
        "attr-dict `:` `(` type($value) `,` type($memref) `)` `->` type($out)"
    )

    def verify(self) -> None:
        verify_indices(self, self.memref, self.indices)
        is_float = isinstance(self.value.type, FloatType)
        if self.kind != "assign" and self.kind.endswith("f") != is_float:
            raise self.error(f"with kind '{self.kind}' cannot work on {self.value.type}")

    def effects(self) -> Iterable[Effect]:
        return Effect(Access.READ, self.memref), Effect(Access.WRITE, self.memref)


class AtomicYield(
    Op, name="memref.atomic_yield", traits=traits.PURE | traits.TERMINATOR | traits.RETURN_LIKE
):
    """Give the new value of the element."""

    value: Value = operand()
    parents = ("memref.generic_atomic_rmw",)
    format = "$value attr-dict `:` type($value)"


class GenericAtomicRMW(
    Op, MemoryEffects, name="memref.generic_atomic_rmw", traits=traits.SINGLE_BLOCK
):
    """Replace an element with what a region, which may run more than once, computes from it."""

    memref: Value = operand(Buffer)
    indices: Sequence[Value] = operands(index, default=())
    body: Region = region(default=None)
    out: Value = result(Element)
    format = "$memref `[` $indices `]` `:` type($memref) $body attr-dict"

    def populate(self) -> None:
        if not self.body.blocks:
            self.body.add_block([self.out.type])

    def verify_regions(self) -> None:
        type = self.out.type
        if not self.body.blocks or [value.type for value in self.body.entry.arguments] != [type]:
            raise self.error(f"expects its region to take one argument of type {type}")
        end = self.body.entry.last
        if not isinstance(end, AtomicYield) or end.value.type is not type:
            raise (end or self).error(f"must be a 'memref.atomic_yield' of a {type}")
        for op in self.children():
            if not has_no_effects(op):
                raise op.error("has side effects, so it cannot be in 'memref.generic_atomic_rmw'")

    def effects(self) -> Iterable[Effect]:
        return Effect(Access.READ, self.memref), Effect(Access.WRITE, self.memref)
