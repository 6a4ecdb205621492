"""A normal form for affine expressions: a constant plus a multiple of each of some terms."""

from __future__ import annotations

from ir.affine import AffineConstant, AffineExpr
from ir.analysis.polynomials import from_affine, to_affine


def simplify(expr: AffineExpr) -> AffineExpr:
    """An equal expression in which like terms are collected and common factors cancelled."""
    try:
        return to_affine(from_affine(expr))
    except OverflowError:
        return expr


def difference(first: AffineExpr, second: AffineExpr) -> int | None:
    """`first - second`, if that is a constant."""
    gap = simplify(first - second)
    return gap.value if isinstance(gap, AffineConstant) else None
