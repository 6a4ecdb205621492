"""`arith-expand`: ops that few targets have, in terms of those that all have."""

from __future__ import annotations

from dialects.arith.casts import Bitcast, ExtF, ExtUI, TruncF, TruncI
from dialects.arith.compare import CmpF, CmpI, Select
from dialects.arith.constants import constant, has_constants
from dialects.arith.elementwise import width_of
from dialects.arith.floating import MaximumF, MaxNumF, MinimumF, MinNumF
from dialects.arith.integer import (
    AddI,
    AndI,
    CeilDivSI,
    CeilDivUI,
    DivSI,
    DivUI,
    Extremum,
    FloorDivSI,
    MaxSI,
    MaxUI,
    MulI,
    ShLI,
    ShRUI,
    XOrI,
)
from ir.constraints import with_element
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
    a, b = op.operands
    if not has_constants(a.type):
        return None
    quotient = (DivSI if op.signed else DivUI)(a, b).result
    is_wrong = CmpI("ne", MulI(quotient, b).result, a).result
    rounds_down = isinstance(op, FloorDivSI)
    if op.signed:
        same_way = CmpI("slt" if rounds_down else "sge", XOrI(a, b).result, constant(0, a.type))
        is_wrong = AndI(is_wrong, same_way.result).result
    moved = AddI(quotient, constant(-1 if rounds_down else 1, a.type))
    return Select(is_wrong, moved.result, quotient)


@RULES.add
def integer_extremum(op: Extremum, _: Converter) -> Replacement:
    predicate = ("s" if op.signed else "u") + ("gt" if isinstance(op, MaxSI | MaxUI) else "lt")
    return Select(CmpI(predicate, op.lhs, op.rhs).result, op.lhs, op.rhs)


@RULES.add
def extremum_ignoring_nan(op: MaxNumF | MinNumF, _: Converter) -> Replacement:
    a, b = op.operands
    best = Select(CmpF("ugt" if isinstance(op, MaxNumF) else "ult", a, b).result, a, b)
    return Select(CmpF("uno", a, a).result, b, best.result)


@RULES.add
def extremum_keeping_nan(op: MaximumF | MinimumF, _: Converter) -> Replacement:
    """Of two equal operands the sign bit decides, so that -0.0 is less than 0.0."""
    a, b = op.operands
    if not has_constants(a.type):
        return None
    bits = Bitcast(a, with_element(a.type, IntegerType(width_of(a.type)))).result
    greater, sign = ("ugt", "sge") if isinstance(op, MaximumF) else ("ult", "slt")
    wins_tie = CmpI(sign, bits, constant(0, bits.type)).result
    wins = Select(CmpF("oeq", a, b).result, wins_tie, CmpF(greater, a, b).result).result
    return Select(CmpF("uno", b, b).result, b, Select(wins, a, b).result)


@BF16_RULES.add
def widen_bf16(op: ExtF, _: Converter) -> Replacement:
    """A `bf16` is the high half of an `f32`."""
    types = element_type(op.input.type), element_type(op.to)
    if types != (bf16, f32) or not has_constants(op.input.type):
        return None
    words = with_element(op.to, i32)
    bits = ExtUI(Bitcast(op.input, with_element(op.to, i16)).result, words).result
    return Bitcast(ShLI(bits, constant(16, words)).result, op.to)


@BF16_RULES.add
def narrow_to_bf16(op: TruncF, _: Converter) -> Replacement:
    """Add just under half of the last place kept, and one more if that place is odd."""
    types = element_type(op.input.type), element_type(op.to)
    if types != (f32, bf16) or op.rounding is not None or not has_constants(op.input.type):
        return None
    words, halves = with_element(op.to, i32), with_element(op.to, i16)
    bits, shift = Bitcast(op.input, words).result, constant(16, words)
    odd = AndI(ShRUI(bits, shift).result, constant(1, words)).result
    rounded = AddI(bits, AddI(odd, constant(0x7FFF, words)).result).result
    high = TruncI(ShRUI(rounded, shift).result, halves).result
    is_nan = CmpF("uno", op.input, op.input).result
    return Bitcast(Select(is_nan, constant(0x7FC0, halves), high).result, op.to)
