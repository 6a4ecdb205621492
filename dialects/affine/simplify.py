"""A normal form for affine expressions: a constant plus a multiple of each of some terms."""

from __future__ import annotations

import math
from collections import defaultdict

from ir.affine import OPERATORS, AffineBinary, AffineConstant, AffineDim, AffineExpr, AffineSymbol

Sum = dict[AffineExpr, int]
"""The coefficient of each term. That of `ONE` is the constant."""

ONE = AffineConstant(1)


def simplify(expr: AffineExpr) -> AffineExpr:
    """An equal expression in which like terms are collected and common factors cancelled."""
    try:
        return _rebuild(_flatten(expr))
    except OverflowError:
        return expr


def difference(first: AffineExpr, second: AffineExpr) -> int | None:
    """`first - second`, if that is a constant."""
    gap = simplify(first - second)
    return gap.value if isinstance(gap, AffineConstant) else None


def _flatten(expr: AffineExpr) -> Sum:
    if isinstance(expr, AffineConstant):
        return _scaled({ONE: 1}, expr.value)
    if not isinstance(expr, AffineBinary):
        return {expr: 1}
    left, right = _flatten(expr.lhs), _flatten(expr.rhs)
    if expr.kind == "+":
        return _added(left, right)
    number = right.get(ONE, 0) if right.keys() <= {ONE} else None
    if expr.kind == "*" and number is not None:
        return _scaled(left, number)
    if number is None or number <= 0:
        return _term(OPERATORS[expr.kind](_rebuild(left), _rebuild(right)))
    whole = {term: n // number for term, n in left.items() if n % number == 0}
    rest = {term: n for term, n in left.items() if term not in whole}
    if expr.kind == "mod":
        return _term(_rebuild(rest) % number)
    common = math.gcd(number, *rest.values())
    reduced = _rebuild({term: n // common for term, n in rest.items()})
    return _added(whole, _term(OPERATORS[expr.kind](reduced, AffineConstant(number // common))))


def _term(expr: AffineExpr) -> Sum:
    return _flatten(expr) if isinstance(expr, AffineConstant) else {expr: 1}


def _added(first: Sum, second: Sum) -> Sum:
    total = defaultdict(int, first)
    for term, coefficient in second.items():
        total[term] += coefficient
    return {term: coefficient for term, coefficient in total.items() if coefficient}


def _scaled(terms: Sum, factor: int) -> Sum:
    return {term: coefficient * factor for term, coefficient in terms.items() if factor}


def _rebuild(terms: Sum) -> AffineExpr:
    total: AffineExpr = AffineConstant(0)
    for term in sorted(terms, key=_rank):
        if abs(terms[term]) >= 1 << 63:
            raise OverflowError
        total += term * terms[term]
    return total


def _rank(term: AffineExpr) -> tuple[int, int]:
    """Dimensions come first, then symbols, and then the rest in the order met."""
    if isinstance(term, AffineDim | AffineSymbol):
        return term.is_symbolic, term.position
    return 2, 0
