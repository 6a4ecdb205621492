"""Reading affine expressions, maps and sets."""

from __future__ import annotations

from collections.abc import Callable

from ir.affine import (
    OPERATORS,
    AffineConstant,
    AffineDim,
    AffineExpr,
    AffineMap,
    AffineSymbol,
    BinaryKind,
    IntegerSet,
)
from ir.text.scanner import Scanner

#: The most operators on a path from the root of an affine expression.
MAX_AFFINE_DEPTH = 250

Variable = Callable[[], AffineExpr | None]
_TIGHT_OPERATORS: tuple[BinaryKind, ...] = ("*", "floordiv", "ceildiv", "mod")


def parse_expression(scanner: Scanner, variable: Variable) -> AffineExpr:
    """`variable` reads a dimension or symbol if one comes next."""
    total = _product(scanner, variable)
    while (adding := scanner.accept("+")) or scanner.accept("-"):
        term = _product(scanner, variable)
        total = _within_limit(scanner, total + term if adding else total - term)
    return total


def _product(scanner: Scanner, variable: Variable) -> AffineExpr:
    product = _operand(scanner, variable)
    while True:
        start = scanner.position
        kind = next((kind for kind in _TIGHT_OPERATORS if scanner.accept(kind)), None)
        if kind is None:
            return product
        factor = _operand(scanner, variable)
        if not factor.is_symbolic and not (kind == "*" and product.is_symbolic):
            which = (
                "at least one of the multiply operands"
                if kind == "*"
                else f"right operand of {kind}"
            )
            raise scanner.error(
                f"non-affine expression: {which} has to be either a constant or symbolic", start
            )
        product = _within_limit(scanner, OPERATORS[kind](product, factor))


def _operand(scanner: Scanner, variable: Variable) -> AffineExpr:
    start = scanner.position
    if scanner.accept("("):
        inner = scanner.nested(parse_expression, scanner, variable)
        scanner.expect(")")
        return inner
    if (value := scanner.optional_integer()) is not None:
        if not -(1 << 63) <= value < 1 << 63:
            raise scanner.error("constant too large for index", start)
        return AffineConstant(value)
    if scanner.accept("-"):
        return -scanner.nested(_operand, scanner, variable)
    found = variable()
    if found is None:
        raise scanner.error("expected affine expression")
    return found


def _within_limit(scanner: Scanner, expr: AffineExpr) -> AffineExpr:
    if expr.depth > MAX_AFFINE_DEPTH:
        raise scanner.error(f"affine expressions may nest at most {MAX_AFFINE_DEPTH} deep")
    return expr


def parse_map_or_set(scanner: Scanner) -> AffineMap | IntegerSet:
    """`(d0)[s0] -> (d0 + s0)` or `(d0)[s0] : (d0 - s0 >= 0)`."""
    names: dict[str, AffineExpr] = {}

    def declare(kind: type[AffineDim | AffineSymbol], first: int) -> None:
        start = scanner.position
        name = scanner.keyword()
        if name in names:
            raise scanner.error(f"redefinition of identifier '{name}'", start)
        names[name] = kind(len(names) - first)

    def variable() -> AffineExpr | None:
        start = scanner.position
        name = scanner.optional_keyword()
        if name is not None and name not in names:
            raise scanner.error("use of undeclared identifier", start)
        return names[name] if name else None

    dim_count = len(scanner.delimited("(", lambda: declare(AffineDim, 0), ")"))
    if scanner.at("["):
        scanner.delimited("[", lambda: declare(AffineSymbol, dim_count), "]")
    symbol_count = len(names) - dim_count
    if scanner.accept("->"):
        results = scanner.delimited("(", lambda: parse_expression(scanner, variable), ")")
        return AffineMap(dim_count, symbol_count, results)
    if not scanner.accept(":"):
        raise scanner.expected("'->' or ':'")
    constraints = scanner.delimited("(", lambda: _constraint(scanner, variable), ")")
    exprs, equalities = zip(*constraints or [(AffineConstant(0), True)], strict=True)
    return IntegerSet(dim_count, symbol_count, exprs, equalities)


def _constraint(scanner: Scanner, variable: Variable) -> tuple[AffineExpr, bool]:
    left = parse_expression(scanner, variable)
    relation = next((sign for sign in "><=" if scanner.accept(sign)), None)
    if relation is None or not scanner.accept("="):
        raise scanner.error(
            "expected '== affine-expr' or '>= affine-expr' at end of affine constraint"
        )
    right = parse_expression(scanner, variable)
    return right - left if relation == "<" else left - right, relation == "="
