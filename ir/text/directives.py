"""Pieces of syntax that several dialects share. Importing them does not load the parser."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from ir.affine import AffineDim, AffineExpr, AffineMap, AffineSymbol
from ir.attributes import ArrayAttr, DictAttr
from ir.core import Op, Region, Value
from ir.definition import Properties
from ir.text.custom import register_directive as register_directive
from ir.text.literals import affine_expression
from ir.types import FunctionType, Type

if TYPE_CHECKING:
    from ir.text.parser import Argument, Parser, Use
    from ir.text.printer import Printer

#: In a list of static sizes or offsets, this stands for one that an operand gives.
DYNAMIC = -(1 << 63)


def parse_index_list(parser: Parser, brackets: str = "[]") -> tuple[list[Use], list[int]]:
    """`[%a, 4]`, as the operands and a list with `DYNAMIC` in their places."""
    uses: list[Use] = []

    def item() -> int:
        if use := parser.optional_operand():
            uses.append(use)
            return DYNAMIC
        start = parser.position
        if (value := parser.integer()) == DYNAMIC:
            raise parser.error("integer value too large", start)
        return value

    return uses, parser.delimited(brackets[0], item, brackets[1])


def print_index_list(
    printer: Printer, dynamic: Sequence[Value], static: Sequence[int], brackets: str = "[]"
) -> None:
    values = iter(dynamic)
    printer.write(brackets[0], [next(values) if n == DYNAMIC else n for n in static], brackets[1])


def ignoring_op(print: Callable[..., None]) -> Callable[..., None]:
    """A directive's printer, from a function of the printer and the directive's arguments."""
    return lambda printer, op, *arguments: print(printer, *arguments)


register_directive("DynamicIndexList", parse_index_list, ignoring_op(print_index_list))


def parse_affine_operands(parser: Parser, brackets: str = "[]") -> tuple[AffineMap, list[Use]]:
    """`[%i + 1, symbol(%n)]`, as a map and its operands. Without `brackets`, one expression."""
    dims: list[Use] = []
    symbols: list[Use] = []
    known: dict[tuple[str, str], AffineExpr] = {}

    def variable() -> AffineExpr | None:
        is_symbol = parser.accept("symbol")
        if is_symbol:
            parser.expect("(")
        elif not parser.at("%"):
            return None
        use = parser.operand()
        if is_symbol:
            parser.expect(")")
        if (key := (use[1], use[2])) not in known:
            known[key] = AffineSymbol(len(symbols)) if is_symbol else AffineDim(len(dims))
            (symbols if is_symbol else dims).append(use)
        return known[key]

    def expression() -> AffineExpr:
        return parser.affine_expression(variable)

    results = parser.delimited(brackets[0], expression, brackets[1]) if brackets else [expression()]
    return AffineMap(len(dims), len(symbols), results), dims + symbols


def print_affine_operands(
    printer: Printer, map: AffineMap, operands: Sequence[Value], brackets: str = "[]"
) -> None:
    def variable(expr: AffineDim | AffineSymbol) -> str:
        if expr.is_symbolic:
            return f"symbol({printer.show(operands[map.dim_count + expr.position])})"
        return printer.show(operands[expr.position])

    results = [affine_expression(expr, variable) for expr in map.results]
    printer.write(brackets[:1], results, brackets[1:])


class FunctionSignature(NamedTuple):
    """A function's signature. `arguments` is empty if they have no names, as in a declaration."""

    type: FunctionType
    arguments: list[Argument]
    arg_attrs: ArrayAttr | None
    res_attrs: ArrayAttr | None
    is_variadic: bool


def parse_signature(parser: Parser, allow_variadic: bool = False) -> FunctionSignature:
    """`(%a: i32 {attributes}, ...) -> (f32 {attributes})`."""
    arguments: list[Argument] = []
    inputs: list[tuple[Type, Properties]] = []
    is_variadic = False

    def parameter() -> None:
        nonlocal is_variadic
        if is_variadic:
            raise parser.error("variadic arguments must be in the end of the argument list")
        if allow_variadic and parser.accept("..."):
            is_variadic = True
        elif inputs and parser.at("%") != bool(arguments):
            raise parser.error(
                "expected SSA identifier"
                if arguments
                else "expected type instead of SSA identifier"
            )
        elif parser.at("%"):
            arguments.append(parser.argument(with_attributes=True))
            inputs.append((arguments[-1].type, arguments[-1].attributes))
        else:
            inputs.append(described_type())
            parser.trailing_location()

    def described_type() -> tuple[Type, Properties]:
        return parser.type(), parser.attr_dict()

    parser.delimited("(", parameter, ")")
    results: list[tuple[Type, Properties]] = []
    if parser.accept("->"):
        in_brackets = parser.at("(")
        results = (
            parser.delimited("(", described_type, ")") if in_brackets else [(parser.type(), {})]
        )
    type = FunctionType([type for type, _ in inputs], [type for type, _ in results])
    return FunctionSignature(
        type, arguments, _dictionaries(inputs), _dictionaries(results), is_variadic
    )


def _dictionaries(described: Sequence[tuple[Type, Properties]]) -> ArrayAttr | None:
    if not any(attributes for _, attributes in described):
        return None
    return ArrayAttr([DictAttr(attributes) for _, attributes in described])


def print_signature(
    printer: Printer, op: Op, type: FunctionType, body: Region, is_variadic: bool = False
) -> None:
    """The attributes of arguments and results are the op's `arg_attrs` and `res_attrs`."""

    def attributes(key: str, position: int) -> Properties:
        array: Any = op.properties.get(key)
        return dict(array.items[position].entries) if array else {}

    def described(key: str, position: int, type: Type) -> str:
        text, entries = printer.spell(type), attributes(key, position)
        return f"{text} {printer.dictionary(entries)}" if entries else text

    if body.blocks:
        inputs = [
            printer.argument(a, attributes("arg_attrs", a.index)) for a in body.entry.arguments
        ]
    else:
        inputs = [described("arg_attrs", *numbered) for numbered in enumerate(type.inputs)]
    printer.write("(", inputs + ["..."] * is_variadic, ")")
    if len(type.results) == 1 and not attributes("res_attrs", 0):
        printer.arrow_types(type.results)
    elif type.results:
        results = [described("res_attrs", *numbered) for numbered in enumerate(type.results)]
        printer.write(" -> (", results, ")")
