"""Ops that move data between levels of the memory hierarchy."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from dialects.shaped.shapes import verify_indices
from ir import kinds
from ir.attributes import Attribute
from ir.constraints import RankedMemRef
from ir.core import Op, Value
from ir.fields import operand, operands, prop
from ir.interfaces import Access, Effect, MemoryEffects
from ir.types import MemRefType, i1, index

if TYPE_CHECKING:
    from ir.text.parser import Parser, Use
    from ir.text.printer import Printer


class _Either(kinds.NumberKind):
    """A boolean that is written as one of two keywords."""

    def __init__(self, if_false: str, if_true: str) -> None:
        super().__init__("bool attribute", i1)
        self.words = (if_false, if_true)

    def parse(self, parser: Parser) -> Attribute:
        return self.wrap(self.words.index(parser.keyword(*self.words)))

    def print(self, printer: Printer, attr: Any) -> None:
        printer.write(self.words[attr.value])


class Prefetching(Op, MemoryEffects):
    """The base of `memref.prefetch` and `affine.prefetch`. `locality` runs from 0 to 3."""

    memref: Value = operand(RankedMemRef)
    indices: Sequence[Value] = operands(index)
    is_write: bool = prop(_Either("read", "write"), name="isWrite", kw_only=True)
    locality: int = prop(kinds.I32, name="localityHint", kw_only=True)
    is_data: bool = prop(_Either("instr", "data"), name="isDataCache", kw_only=True)

    def verify_hints(self) -> None:
        if not 0 <= self.locality <= 3:
            raise self.error("requires a locality from 0 to 3")

    def effects(self) -> Iterable[Effect]:
        # Declared as a write, since a read without a result would be erased as dead.
        return (Effect(Access.WRITE, self.memref),)


HINTS = "`,` $is_write `,` `locality` `<` $locality `>` `,` $is_data attr-dict `:` type($memref)"


class Prefetch(Prefetching, name="memref.prefetch"):
    """Hint that an element is about to be used."""

    format = f"$memref `[` $indices `]` {HINTS}"

    def verify(self) -> None:
        verify_indices(self, self.memref, self.indices)
        self.verify_hints()

    def has_custom_syntax(self) -> bool:
        # Upstream cannot read attributes back in the custom form.
        return not self.attributes


class ElementRef(NamedTuple):
    """An element of a buffer."""

    memref: Value
    indices: Sequence[Value]


def take_ref(op: Op, values: list[Value], count: int | None = None) -> ElementRef:
    """Remove a memref and its indices, one for each axis by default, from the front of a list."""
    if not values or not isinstance(values[0].type, MemRefType):
        raise op.error(f"expected operand #{len(op.operands) - len(values)} to be a memref")
    rank = values[0].type.rank
    memref = values.pop(0)
    return ElementRef(memref, take_indices(op, values, rank if count is None else count))


def take_indices(op: Op, values: list[Value], count: int) -> list[Value]:
    taken = values[:count]
    if len(taken) != count or any(value.type is not index for value in taken):
        first = len(op.operands) - len(values)
        raise op.error(f"expected {count} operands of type index, starting with #{first}")
    del values[:count]
    return taken


class DmaOperands(NamedTuple):
    """The operands of a `dma_start`. `stride` is empty, or the stride and the run's length."""

    source: ElementRef
    target: ElementRef
    length: Value
    tag: ElementRef
    stride: Sequence[Value]


def parse_stride(parser: Parser) -> list[Use]:
    """`, %stride, %count` or nothing. Upstream also reads a comma alone."""
    return parser.operands() if parser.accept(",") else []


def take_stride(op: Op, values: list[Value]) -> list[Value]:
    if len(values) not in (0, 2):
        raise op.error("expected either no stride operands, or two")
    return take_indices(op, values, len(values))


class DmaStart(Op, name="memref.dma_start"):
    """Start to copy elements between buffers. An element of a tag buffer tracks the copy."""

    arguments: Sequence[Value] = operands()

    @property
    def transfer(self) -> DmaOperands:
        rest = list(self.operands)
        source, target = take_ref(self, rest), take_ref(self, rest)
        (length,) = take_indices(self, rest, 1)
        return DmaOperands(source, target, length, take_ref(self, rest), take_stride(self, rest))

    def verify(self) -> None:
        _ = self.transfer

    def has_custom_syntax(self) -> bool:
        return not self.attributes

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        def indexed() -> list[Any]:
            return [parser.operand(), *parser.operands("[]")]

        source = indexed()
        parser.expect(",")
        target = indexed()
        parser.expect(",")
        target.append(parser.operand())
        parser.expect(",")
        tag = indexed() + parse_stride(parser)
        parser.expect(":")
        memrefs = parser.resolve_all([source[0], target[0], tag[0]], parser.types())
        arguments: list[Value] = []
        for memref, uses in zip(memrefs, (source, target, tag), strict=True):
            arguments += [memref, *parser.resolve_all(uses[1:], index)]
        return parser.build(cls, arguments=arguments)

    def print(self, printer: Printer) -> None:
        source, target, length, tag, stride = self.transfer
        elements = [f"{printer.show(m)}[{printer.show(i)}]" for m, i in (source, target, tag)]
        printer.write(" ", [*elements[:2], length, elements[2], *stride])
        printer.write(" : ", [element.memref.type for element in (source, target, tag)])


class DmaWait(Op, name="memref.dma_wait"):
    """Wait for the end of the copy that an element of a tag buffer tracks."""

    tag: Value = operand(RankedMemRef)
    indices: Sequence[Value] = operands(index)
    length: Value = operand(index)
    format = "$tag `[` $indices `]` `,` $length attr-dict `:` type($tag)"

    def verify(self) -> None:
        verify_indices(self, self.tag, self.indices)
