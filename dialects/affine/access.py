"""Memory accesses whose subscripts are an affine map."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, ClassVar

from dialects.affine.scope import AffineScope, verify_count, verify_inputs
from dialects.affine.syntax import SUBSCRIPTS
from dialects.memref.access import Buffer, Element
from dialects.memref.transfers import (
    HINTS,
    ElementRef,
    Prefetching,
    parse_stride,
    take_indices,
    take_ref,
    take_stride,
)
from dialects.shaped.shapes import ranked, verify_same_element
from ir import kinds
from ir.affine import AffineMap
from ir.attributes import AffineMapAttr
from ir.constraints import Constraint
from ir.core import Op, Value
from ir.fields import operand, operands, prop, result, result_type
from ir.interfaces import Access, Effect, MemoryEffects
from ir.text.directives import parse_affine_operands, print_affine_operands
from ir.types import VectorType, index

if TYPE_CHECKING:
    from ir.text.parser import Parser
    from ir.text.printer import Printer

Lanes = Constraint("a vector of rank 1 or more", lambda t: isinstance(t, VectorType) and t.rank > 0)


def _verify_rank(op: Op, memref: Value, map: AffineMap) -> None:
    if len(map.results) != ranked(memref).rank:
        raise op.error(f"has {len(map.results)} subscripts for {memref.type}")


def _verify_loosely(op: Op, element: ElementRef, map: AffineMap) -> None:
    """For hints and transfers, upstream lets a dimension stand where a symbol should."""
    verify_count(op, map, element.indices)
    if not all(AffineScope(op).is_dim(value) for value in element.indices):
        raise op.error("index must be a valid dimension or symbol identifier")


class Reading(Op, MemoryEffects):
    """The base of the loads. `indices` are the operands of `map`, not its results."""

    memref: Value = operand(Buffer)
    map: AffineMap = prop(kinds.AFFINE_MAP)
    indices: Sequence[Value] = operands(index)

    def verify(self) -> None:
        _verify_rank(self, self.memref, self.map)
        verify_inputs(self, self.map, self.indices)

    def effects(self) -> Iterable[Effect]:
        return (Effect(Access.READ, self.memref),)


class Writing(Op, MemoryEffects):
    """The base of the stores."""

    value: Value = operand(Element)
    memref: Value = operand(Buffer)
    map: AffineMap = prop(kinds.AFFINE_MAP)
    indices: Sequence[Value] = operands(index)

    def verify(self) -> None:
        _verify_rank(self, self.memref, self.map)
        verify_inputs(self, self.map, self.indices)

    def effects(self) -> Iterable[Effect]:
        return (Effect(Access.WRITE, self.memref),)


class Load(Reading, name="affine.load"):
    """Read one element."""

    out: Value = result(Element)
    format = f"{SUBSCRIPTS} attr-dict `:` type($memref)"


class Store(Writing, name="affine.store"):
    """Write one element."""

    format = f"$value `,` {SUBSCRIPTS} attr-dict `:` type($memref)"


class VectorLoad(Reading, name="affine.vector_load"):
    """Read a vector of the elements that start at one."""

    type: VectorType = result_type(Lanes)
    format = f"{SUBSCRIPTS} attr-dict `:` type($memref) `,` type($type)"

    def verify(self) -> None:
        super().verify()
        verify_same_element(self, self.memref.type, self.type)


class VectorStore(Writing, name="affine.vector_store"):
    """Write a vector to the elements that start at one."""

    value: Value = operand(Lanes)
    format = f"$value `,` {SUBSCRIPTS} attr-dict `:` type($memref) `,` type($value)"

    def verify(self) -> None:
        super().verify()
        verify_same_element(self, self.memref.type, self.value.type)


class Prefetch(Prefetching, name="affine.prefetch"):
    """Hint that an element is about to be used."""

    map: AffineMap = prop(kinds.AFFINE_MAP)
    format = f"{SUBSCRIPTS} {HINTS}"

    def verify(self) -> None:
        _verify_rank(self, self.memref, self.map)
        _verify_loosely(self, ElementRef(self.memref, self.indices), self.map)
        self.verify_hints()


class Dma(Op):
    """The operands are some buffers, each with the operands of its map, and then some lengths."""

    arguments: Sequence[Value] = operands()
    map_names: ClassVar[tuple[str, ...]] = ()

    @property
    def maps(self) -> list[AffineMap]:
        """Upstream keeps them among the discardable attributes."""
        found = [self.attributes.get(name) for name in self.map_names]
        maps = [attribute.value for attribute in found if isinstance(attribute, AffineMapAttr)]
        if len(maps) != len(found):
            raise self.error(f"requires affine maps named {', '.join(self.map_names)}")
        return maps

    def split(self) -> tuple[list[ElementRef], list[Value]]:
        """The buffers with their maps' operands, and the lengths."""
        rest = list(self.operands)
        elements = [take_ref(self, rest, map.input_count) for map in self.maps]
        return elements, take_indices(self, rest, 1) + take_stride(self, rest)

    def verify(self) -> None:
        for element, map in zip(self.split()[0], self.maps, strict=True):
            _verify_loosely(self, element, map)

    def has_custom_syntax(self) -> bool:
        return len(self.attributes) == len(self.map_names)

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        memrefs, subscripts, attributes = [], [], {}
        for name in cls.map_names:
            memrefs.append(parser.operand())
            map, uses = parse_affine_operands(parser)
            attributes[name] = AffineMapAttr(map)
            subscripts.append(parser.resolve_all(uses, index))
            parser.expect(",")
        uses = [parser.operand(), *(parse_stride(parser) if cls is DmaStart else ())]
        lengths = parser.resolve_all(uses, index)
        parser.expect(":")
        elements = zip(parser.resolve_all(memrefs, parser.types()), subscripts, strict=True)
        arguments = [value for memref, indices in elements for value in (memref, *indices)]
        return parser.build(cls, attributes, arguments=arguments + lengths)

    def print(self, printer: Printer) -> None:
        elements, lengths = self.split()
        for element, map in zip(elements, self.maps, strict=True):
            printer.write(" ", element.memref)
            print_affine_operands(printer, map, element.indices)
            printer.write(",")
        printer.write(" ", lengths, " : ", [element.memref.type for element in elements])


class DmaStart(Dma, name="affine.dma_start"):
    """Start to copy elements between buffers. An element of a tag buffer tracks the copy."""

    map_names = ("src_map", "dst_map", "tag_map")


class DmaWait(Dma, name="affine.dma_wait"):
    """Wait for the end of the copy that an element of a tag buffer tracks."""

    map_names = ("tag_map",)

    def verify(self) -> None:
        super().verify()
        if len(self.split()[1]) != 1:
            raise self.error("takes no stride")
