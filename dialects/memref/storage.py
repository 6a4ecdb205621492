"""Ops that make and free buffers."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from dialects.cf import ReturnLike
from dialects.memref.layouts import FlatMemRef, type_of, verify_contiguous
from dialects.shaped.extents import KnownExtents, Sized
from dialects.shaped.mixed import Index
from dialects.shaped.shapes import verify_dynamic_sizes, verify_same_element
from ir import kinds, traits
from ir.attributes import AffineMapAttr, Attribute, StridedLayout
from ir.constraints import AnyMemRef, RankedMemRef
from ir.core import Op, OpResult, Region, UnregisteredOp, Value
from ir.fields import operand, operands, optional_operand, prop, region, result_type, result_types
from ir.interfaces import Access, CallableOp, Effect, Flow, MemoryEffects, RegionBranch
from ir.types import MemRefType, Type, index

if TYPE_CHECKING:
    from ir.text.parser import Parser
    from ir.text.printer import Printer


class _Alignment(kinds.NumberKind):
    def accepts(self, attr: Attribute) -> bool:
        return (
            super().accepts(attr) and self.unwrap(attr) > 0 and self.unwrap(attr).bit_count() == 1
        )


ALIGNMENT = _Alignment("a positive power of two of type i64", kinds.I64.type)


class Allocation(Sized, MemoryEffects):
    """The base of `Alloc` and `Alloca`."""

    type: MemRefType = result_type(RankedMemRef)
    sizes: Sequence[Value] = operands(index, default=())
    symbols: Sequence[Value] = operands(index, default=())
    alignment: int | None = prop(ALIGNMENT, default=None)
    format = "`(` $sizes `)` (`` `[` $symbols^ `]`)? attr-dict `:` type($type)"

    def verify(self) -> None:
        super().verify()
        match self.type.layout:
            case AffineMapAttr(map):
                count = map.symbol_count
            case StridedLayout(strides, offset):
                count = (*strides, offset).count(None)
            case _:
                count = 0
        if len(self.symbols) != count:
            raise self.error(f"expected {count} symbols for {self.type}, got {len(self.symbols)}")

    def effects(self) -> Iterable[Effect]:
        return (Effect(Access.ALLOCATE, self.result),)


class Alloc(Allocation, name="memref.alloc"):
    """A new buffer on the heap."""

    result_name = "alloc"


class Alloca(Allocation, name="memref.alloca"):
    """A new buffer on the stack, which lasts until the function or `alloca_scope` ends."""

    result_name = "alloca"

    def verify(self) -> None:
        super().verify()
        scopes = [
            op.has(traits.ALLOCATION_SCOPE) or isinstance(op, UnregisteredOp)
            for op in self.ancestors()
        ]
        if scopes and not any(scopes):
            raise self.error("requires an ancestor that is an allocation scope, such as a function")


class Realloc(Op, MemoryEffects, KnownExtents, name="memref.realloc"):
    """Free a buffer, and give one of another length that starts with the same elements."""

    source: Value = operand(FlatMemRef)
    type: MemRefType = result_type(FlatMemRef)
    size: Value | None = optional_operand(index, default=None)
    alignment: int | None = prop(ALIGNMENT, default=None)
    format = "$source (`(` $size^ `)`)? attr-dict `:` type($source) `to` type($type)"

    def verify(self) -> None:
        source = type_of(self.source)
        verify_contiguous(self)
        if source.memory_space is not self.type.memory_space:
            raise self.error("cannot change the memory space")
        verify_same_element(self, source, self.type)
        verify_dynamic_sizes(self, self.type, self.operands[1:])

    def effects(self) -> Iterable[Effect]:
        yield Effect(Access.READ, self.source)
        yield Effect(Access.FREE, self.source)
        yield Effect(Access.ALLOCATE, self.result)

    def known_extent(self, result: OpResult, axis: int) -> Index | None:
        return self.size


class Dealloc(Op, MemoryEffects, name="memref.dealloc"):
    """Free a buffer that `alloc` made."""

    memref: Value = operand(AnyMemRef)
    format = "$memref attr-dict `:` type($memref)"

    def effects(self) -> Iterable[Effect]:
        return (Effect(Access.FREE, self.memref),)


class AllocaScopeReturn(ReturnLike, name="memref.alloca_scope.return"):
    """End an `alloca_scope`, giving its results."""

    parents = ("memref.alloca_scope",)


class AllocaScope(
    Op,
    RegionBranch,
    name="memref.alloca_scope",
    traits=traits.ALLOCATION_SCOPE
    | traits.SINGLE_BLOCK
    | traits.NO_REGION_ARGUMENTS
    | traits.RECURSIVE_EFFECTS,
):
    """Run a region, and then release what `alloca` made in it."""

    types: Sequence[Type] = result_types(default=())
    body: Region = region(default=None)

    def populate(self) -> None:
        if not self.body.blocks:
            block = self.body.add_block()
            if not self.results:
                block.append(AllocaScopeReturn.create(location=self.location))

    def verify(self) -> None:
        end = self.body.entry.last if self.body.blocks else None
        if not isinstance(end, AllocaScopeReturn):
            raise self.error("expects its region to end with 'memref.alloca_scope.return'")
        if tuple(value.type for value in end.values) != self.types:
            raise self.error("has results whose types differ from those that its region returns")

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        types = parser.arrow_types()
        body = parser.region(terminator=AllocaScopeReturn)
        return parser.build(cls, parser.attr_dict(), types=types, body=body)

    def print(self, printer: Printer) -> None:
        printer.write(" ")
        if self.results:
            printer.write(" -> (", self.types, ")")
        printer.write(" ")
        printer.region(self.body, terminator=bool(self.results))
        printer.attr_dict(self)

    def flows(self) -> Iterable[Flow]:
        yield Flow(None, self.body, (), ())
        if (end := self.body.entry.last) is not None:
            yield Flow(self.body, None, end.operands, self.results)


def runs_once(region: Region) -> bool:
    """Whether no op of a region can run twice before the stack is next unwound."""
    while len(region.blocks) == 1 and (op := region.parent) is not None:
        if isinstance(op, AllocaScope) or CallableOp.of(op):
            return True
        branching = RegionBranch.of(op)
        if branching is None or any(flow.source and flow.target for flow in branching.flows()):
            return False
        if op.parent is None or op.parent.parent is None:
            return False
        region = op.parent.parent
    return False
