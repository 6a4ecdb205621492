"""The pieces of custom syntax that structured ops share."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from dialects import arith
from dialects.linalg.structured import Structured, Yield, element_of
from ir import kinds, registry
from ir.attributes import ArrayAttr, Attribute
from ir.core import Block, Op, Region, UnregisteredOp, Value
from ir.definition import Properties
from ir.traits import CONSTANT
from ir.types import TensorType, Type

if TYPE_CHECKING:
    from ir.text.parser import Parser
    from ir.text.printer import Printer

MEMOIZED_MAPS = "linalg.memoized_indexing_maps"
"""A cache that upstream leaves on named ops, and shows only in the generic form."""


class InsAndOuts(NamedTuple):
    """What `{attributes} ins(...) outs(...)` says."""

    attributes: dict[str, Attribute]
    inputs: list[Value]
    outputs: list[Value]

    @property
    def all(self) -> list[Value]:
        return self.inputs + self.outputs

    @property
    def result_types(self) -> list[Type]:
        return [value.type for value in self.outputs if isinstance(value.type, TensorType)]


def parse_operands(parser: Parser) -> InsAndOuts:
    def group(keyword: str) -> list[Value]:
        if not parser.accept(keyword):
            return []
        parser.expect("(")
        values = parser.typed_operands()
        parser.expect(")")
        return values

    attributes = {**parser.properties(), **parser.attr_dict()}
    attributes.pop("operandSegmentSizes", None)
    return InsAndOuts(attributes, group("ins"), group("outs"))


def print_operands(printer: Printer, op: Structured) -> None:
    for keyword, values in (("ins", op.inputs), ("outs", op.outputs)):
        if values:
            printer.write(f" {keyword}(")
            printer.typed_operands(values)
            printer.write(")")


def parse_maps(parser: Parser) -> dict[str, Attribute]:
    """`indexing_maps = [...]` or nothing, as attributes."""
    if not parser.accept("indexing_maps"):
        return {}
    parser.expect("=")
    maps = parser.attribute()
    if not isinstance(maps, ArrayAttr) or not all(map(kinds.AFFINE_MAP.accepts, maps.items)):
        raise parser.error("expected a list of affine maps")
    return {"indexing_maps": maps}


def parse_axes(parser: Parser, name: str) -> dict[str, Attribute]:
    """`name = [0, 1] {attributes}`, as attributes."""
    parser.expect(name)
    parser.expect("=")
    return {name: kinds.I64_ARRAY.parse(parser), **parser.attr_dict()}


def print_axes(printer: Printer, op: Op, name: str) -> None:
    printer.write(f" {name} = [", kinds.I64_ARRAY.unwrap(op.properties[name]), "] ")
    printer.attr_dict(op, [name])


def outline(body: Region) -> list[Hashable]:
    """A key that is equal for equivalent bodies, wherever their constants are defined."""
    numbers: dict[Value, int] = {}
    rows: list[Hashable] = []
    for block in body.blocks:
        numbers.update((argument, argument.index) for argument in block.arguments)
        for op in block:
            if op.has(CONSTANT):
                continue
            operands = [numbers.get(value, value.constant or value) for value in op.operands]
            details = frozenset({**op.properties, **op.attributes}.items())
            rows.append((op.name, details, *operands, *[value.type for value in op.results]))
            for value in op.results:
                numbers[value] = len(numbers)
    return rows


class ShortBody(NamedTuple):
    """`{ arith.addf }`: a body that applies one op to its arguments."""

    op_class: type[Op]
    attributes: Properties

    def build(self, parser: Parser, values: Sequence[Value], order: Sequence[int]) -> Region:
        """`order` says which of the body's arguments the op takes."""
        if not values:
            raise parser.error("expected 'outs'")
        block = Block(map(element_of, values))
        arguments = [block.arguments[position] for position in order]
        op = parser.create(self.op_class, arguments, [element_of(values[-1])], self.attributes)
        block.append(op)
        block.append(parser.create(Yield, op.results))
        return Region([block])


def parse_short_body(parser: Parser) -> ShortBody | None:
    if not parser.accept("{"):
        return None
    name = parser.keyword()
    op_class = registry.lookup_op(name)
    if op_class is None and not parser.allow_unregistered:
        raise parser.error(f"custom op '{name}' is unknown")
    body = ShortBody(op_class or UnregisteredOp.named(name), parser.attr_dict())
    parser.expect("}")
    return body


def print_short_body(printer: Printer, op: Structured, order: Sequence[int]) -> bool:
    """Write the short form if the body has one, and say whether it has."""
    only = op.body.first
    if only is None or only.next is not op.body.last or only.regions or not order:
        return False
    arguments = tuple(op.body.arguments[position] for position in order)
    if only.operands != arguments or len(only.results) != 1 or only.results != op.yielded:
        return False
    printer.write(" { ", only.name)
    plain = arith.FASTMATH.wrap(frozenset())
    entries = {**only.properties, **only.attributes}
    if shown := {key: value for key, value in entries.items() if value is not plain}:
        printer.write(" ", printer.dictionary(shown))
    printer.write(" }")
    return True


def parse_long_body(parser: Parser) -> Region:
    arguments = parser.delimited("(", parser.argument, ")") if parser.at("(") else []
    return parser.region(arguments)


def print_long_body(printer: Printer, op: Structured) -> None:
    printer.indent += 2
    printer.newline()
    printer.write("(", map(printer.argument, op.body.arguments), ") ")
    printer.region(op.regions[0], arguments=False)
    printer.indent -= 2
