"""`arith-expand`: ops that few targets have, in terms of those that all have."""

from __future__ import annotations

from dialects.arith.casts import Bitcast, ExtF, ExtUI, TruncF, TruncI
from dialects.arith.compare import CmpI, Select
from dialects.arith.constants import has_constants
from dialects.arith.expr import Expr
from dialects.arith.floating import MaximumF, MaxNumF, MinimumF, MinNumF
from dialects.arith.integer import (
    CeilDivSI,
    CeilDivUI,
    DivSI,
    DivUI,
    Extremum,
    FloorDivSI,
    MaxSI,
    MaxUI,
)
from ir.conversion import Converter, Rules, Target, convert
from ir.core import Op
from ir.passes.manager import register_pass
from ir.rewrite import Replacement
from ir.types import IntegerType, bf16, element_type, f32, i16, i32

RULES = Rules()
BF16_RULES = Rules(RULES)


@register_pass("arith-expand")
def arith_expand(root: Op, *, include_bf16: bool = False) -> None:
    """Expand rounding divisions, minima and maxima; on request, also casts of `bf16`."""
    convert(root, BF16_RULES if include_bf16 else RULES, Target())


@RULES.add
def rounding_division(op: CeilDivSI | CeilDivUI | FloorDivSI, _: Converter) -> Replacement:
    """The truncated quotient, moved by one where truncation rounded it the wrong way."""
    a, b = map(Expr, op.operands)
    if not has_constants(a.type):
        return None
    quotient = a.apply(DivSI if op.signed else DivUI, b)
    is_wrong, rounds_down = quotient * b != a, isinstance(op, FloorDivSI)
    if op.signed:
        is_wrong &= (a ^ b).compare("slt" if rounds_down else "sge", 0)
    return is_wrong.select(quotient + (-1 if rounds_down else 1), quotient).value


@RULES.add
def integer_extremum(op: Extremum, _: Converter) -> Replacement:
    predicate = ("s" if op.signed else "u") + ("gt" if isinstance(op, MaxSI | MaxUI) else "lt")
    return Select(CmpI(predicate, op.lhs, op.rhs).result, op.lhs, op.rhs)


@RULES.add
def extremum_ignoring_nan(op: MaxNumF | MinNumF, _: Converter) -> Replacement:
    a, b = map(Expr, op.operands)
    best = a.compare("ugt" if isinstance(op, MaxNumF) else "ult", b).select(a, b)
    return a.compare("uno", a).select(b, best).value


@RULES.add
def extremum_keeping_nan(op: MaximumF | MinimumF, _: Converter) -> Replacement:
    """Of two equal operands the sign bit decides, so that -0.0 is less than 0.0."""
    a, b = map(Expr, op.operands)
    if not has_constants(a.type):
        return None
    greater, sign = ("ugt", "sge") if isinstance(op, MaximumF) else ("ult", "slt")
    wins_tie = a.cast(Bitcast, IntegerType(a.element.width)).compare(sign, 0)
    wins = (a == b).select(wins_tie, a.compare(greater, b))
    return b.compare("uno", b).select(b, wins.select(a, b)).value


@BF16_RULES.add
def widen_bf16(op: ExtF, _: Converter) -> Replacement:
    """A `bf16` is the high half of an `f32`."""
    types = element_type(op.input.type), element_type(op.to)
    if types != (bf16, f32) or not has_constants(op.input.type):
        return None
    bits = Expr(op.input).cast(Bitcast, i16).cast(ExtUI, i32)
    return (bits << 16).cast(Bitcast, f32).value


@BF16_RULES.add
def narrow_to_bf16(op: TruncF, _: Converter) -> Replacement:
    """Add just under half of the last place kept, and one more if that place is odd."""
    types = element_type(op.input.type), element_type(op.to)
    if types != (f32, bf16) or op.rounding is not None or not has_constants(op.input.type):
        return None
    x = Expr(op.input)
    bits = Expr(x.cast(Bitcast, i32), unsigned=True)
    high = ((bits + (((bits >> 16) & 1) + 0x7FFF)) >> 16).cast(TruncI, i16)
    return x.compare("uno", x).select(0x7FC0, high).cast(Bitcast, bf16).value
