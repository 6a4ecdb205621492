"""The ways in which affine ops write a map together with its operands."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from ir.affine import AffineConstant, AffineExpr, AffineMap, AffineSymbol, dims, symbols
from ir.attributes import AffineMapAttr, IntegerSetAttr
from ir.core import Value
from ir.text.directives import (
    ignoring_op,
    parse_affine_operands,
    print_affine_operands,
    register_directive,
)
from ir.types import index

if TYPE_CHECKING:
    from ir.text.parser import Parser, Use
    from ir.text.printer import Printer

IDENTITY_SYMBOL = AffineMap(0, 1, [AffineSymbol(0)])


def parse_application(parser: Parser, cls: type[Any] = AffineMapAttr) -> tuple[Any, list[Use]]:
    """`#map(%dimension)[%symbol]`, as the map (or set) and its operands."""
    start = parser.position
    attribute = parser.attribute()
    if not isinstance(attribute, cls):
        noun = "an affine map" if cls is AffineMapAttr else "an integer set"
        raise parser.error(f"expected {noun}", start)
    map = attribute.value
    dim_uses = parser.operands("()")
    symbol_uses = parser.operands("[]") if parser.at("[") else []
    if (len(dim_uses), len(symbol_uses)) != (map.dim_count, map.symbol_count):
        message = f"expected {map.dim_count} dimension and {map.symbol_count} symbol operands"
        raise parser.error(message, start)
    return map, dim_uses + symbol_uses


def print_application(printer: Printer, map: Any, values: Sequence[Value]) -> None:
    attribute = AffineMapAttr(map) if isinstance(map, AffineMap) else IntegerSetAttr(map)
    printer.write(attribute, "(", values[: map.dim_count], ")")
    if map.symbol_count:
        printer.write("[", values[map.dim_count :], "]")


_parse_condition = partial(parse_application, cls=IntegerSetAttr)
register_directive("AffineApplication", parse_application, ignoring_op(print_application))
register_directive("AffineCondition", _parse_condition, ignoring_op(print_application))
register_directive("AffineSubscripts", parse_affine_operands, ignoring_op(print_affine_operands))
register_directive(
    "ArrowTypes",
    lambda parser: parser.arrow_types(),
    lambda printer, op, types: printer.arrow_types(types),
)

APPLICATION = "custom<AffineApplication>($map, $inputs)"
SUBSCRIPTS = "$memref `` custom<AffineSubscripts>($map, $indices)"


def parse_bound(parser: Parser, keyword: str) -> tuple[AffineMap, list[Value]]:
    """A bound of `affine.for`: a number, a symbol, or a map after `keyword` (`min` or `max`)."""
    start = parser.position
    has_keyword = parser.accept(keyword)
    if parser.at("%"):
        return IDENTITY_SYMBOL, [parser.resolve(parser.operand(), index)]
    if parser.at("-") or parser.text[parser.position : parser.position + 1].isdigit():
        number = parser.integer()
        if parser.accept(":"):
            parser.type()
        return AffineMap.constant(number), []
    map, uses = parse_application(parser)
    if len(map.results) > 1 and not has_keyword:
        raise parser.error(f"a loop bound with several results requires '{keyword}' first", start)
    return map, parser.resolve_all(uses, index)


def print_bound(printer: Printer, keyword: str, map: AffineMap, values: Sequence[Value]) -> None:
    match map.results:
        case [AffineConstant(number)] if not values:
            printer.write(number)
        case [_] if map is IDENTITY_SYMBOL:
            printer.write(values[0])
        case results:
            printer.write("" if len(results) == 1 else f"{keyword} ")
            print_application(printer, map, values)


def parse_groups(parser: Parser, keyword: str) -> tuple[AffineMap, list[int], list[Value]]:
    """The bounds of `affine.parallel`, `(%a, min(%b, 4))`, as one map and each group's length."""
    dim_values: list[Value] = []
    symbol_values: list[Value] = []
    results: list[AffineExpr] = []

    def positions(values: Sequence[Value], known: list[Value]) -> list[int]:
        known += [value for value in values if value not in known]
        return [known.index(value) for value in values]

    def group() -> int:
        map, uses = parse_affine_operands(parser, "()" if parser.accept(keyword) else "")
        values = parser.resolve_all(uses, index)
        own_dims = positions(values[: map.dim_count], dim_values)
        own_symbols = positions(values[map.dim_count :], symbol_values)
        new_dims = [dims(len(dim_values))[n] for n in own_dims]
        new_symbols = [symbols(len(symbol_values))[n] for n in own_symbols]
        results.extend(expr.substitute(new_dims, new_symbols) for expr in map.results)
        return len(map.results)

    lengths = parser.delimited("(", group, ")")
    map = AffineMap(len(dim_values), len(symbol_values), results)
    return map, lengths, dim_values + symbol_values


def print_groups(
    printer: Printer, keyword: str, groups: Sequence[AffineMap], values: Sequence[Value]
) -> None:
    printer.write("(")
    for position, map in enumerate(groups):
        is_plain = len(map.results) == 1
        printer.write(", " if position else "", "" if is_plain else keyword)
        print_affine_operands(printer, map, values, "" if is_plain else "()")
    printer.write(")")
