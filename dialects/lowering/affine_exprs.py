"""Affine expressions as arith ops."""

from __future__ import annotations

from collections.abc import Sequence

from dialects import arith
from dialects.arith.expr import Expr
from ir.affine import AffineBinary, AffineConstant, AffineDim, AffineExpr, AffineMap, AffineSymbol
from ir.core import Value
from ir.support.deep import deep
from ir.types import index

_OPS = {"+": arith.AddI, "*": arith.MulI, "floordiv": arith.FloorDivSI, "ceildiv": arith.CeilDivSI}


def expand_map(affine_map: AffineMap, inputs: Sequence[Value]) -> list[Value]:
    """Build each result of a map, for its dimensions followed by its symbols."""
    dims, symbols = inputs[: affine_map.dim_count], inputs[affine_map.dim_count :]
    return [expand(expr, dims, symbols) for expr in affine_map.results]


@deep
def expand(expr: AffineExpr, dims: Sequence[Value], symbols: Sequence[Value] = ()) -> Value:
    match expr:
        case AffineDim(position):
            return dims[position]
        case AffineSymbol(position):
            return symbols[position]
        case AffineConstant(value):
            return arith.constant(value, index)
        case AffineBinary(kind, lhs, rhs):
            left, right = Expr(expand(lhs, dims, symbols)), expand(rhs, dims, symbols)
            if kind != "mod":
                return left.apply(_OPS[kind], right).value
            remainder = left.apply(arith.RemSI, right)
            return (remainder < 0).select(remainder + right, remainder).value
    raise TypeError(f"not an affine expression: {expr!r}")
