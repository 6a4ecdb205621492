"""Integer arithmetic."""

from __future__ import annotations

from dialects.arith.elementwise import Elementwise
from dialects.arith.flags import NO_FLAGS, OVERFLOW, OVERFLOW_FORMAT
from ir.constraints import Derived, IntLike, Same, bool_like
from ir.core import Value
from ir.fields import flag, operand, prop, result
from ir.traits import COMMUTATIVE, SPECULATABLE

T = Same(IntLike)


class IntegerBinary(Elementwise):
    lhs: Value = operand(T)
    rhs: Value = operand(T)
    out: Value = result(T)
    format = "$lhs `,` $rhs attr-dict `:` type($out)"


class _Total(IntegerBinary, traits=SPECULATABLE):
    pass


class _Wrapping(_Total):
    overflow: frozenset[str] = prop(OVERFLOW, default=NO_FLAGS, name="overflowFlags")
    format = f"$lhs `,` $rhs {OVERFLOW_FORMAT} attr-dict `:` type($out)"


class _Exact(IntegerBinary):
    exact: bool = flag(default=False, name="isExact")
    format = "$lhs `,` $rhs (`exact` $exact^)? attr-dict `:` type($out)"


class _WideProduct(Elementwise, traits=SPECULATABLE | COMMUTATIVE):
    lhs: Value = operand(T)
    rhs: Value = operand(T)
    low: Value = result(T)
    high: Value = result(T)
    format = "$lhs `,` $rhs attr-dict `:` type($lhs)"


class AddUIExtended(Elementwise, name="arith.addui_extended", traits=SPECULATABLE | COMMUTATIVE):
    lhs: Value = operand(T)
    rhs: Value = operand(T)
    sum: Value = result(T)
    overflow: Value = result(Derived(T, bool_like))
    format = "$lhs `,` $rhs attr-dict `:` type($sum) `,` type($overflow)"


class AddI(_Wrapping, name="arith.addi", traits=COMMUTATIVE):
    pass


class SubI(_Wrapping, name="arith.subi"):
    pass


class MulI(_Wrapping, name="arith.muli", traits=COMMUTATIVE):
    pass


class ShLI(_Wrapping, name="arith.shli"):
    pass


class ShRSI(_Exact, name="arith.shrsi"):
    pass


class ShRUI(_Exact, name="arith.shrui"):
    pass


class DivSI(_Exact, name="arith.divsi"):
    pass


class DivUI(_Exact, name="arith.divui"):
    pass


class CeilDivSI(IntegerBinary, name="arith.ceildivsi"):
    pass


class CeilDivUI(IntegerBinary, name="arith.ceildivui"):
    pass


class FloorDivSI(IntegerBinary, name="arith.floordivsi"):
    pass


class RemSI(IntegerBinary, name="arith.remsi"):
    pass


class RemUI(IntegerBinary, name="arith.remui"):
    pass


class AndI(_Total, name="arith.andi", traits=COMMUTATIVE):
    pass


class OrI(_Total, name="arith.ori", traits=COMMUTATIVE):
    pass


class XOrI(_Total, name="arith.xori", traits=COMMUTATIVE):
    pass


class MaxSI(_Total, name="arith.maxsi", traits=COMMUTATIVE):
    pass


class MaxUI(_Total, name="arith.maxui", traits=COMMUTATIVE):
    pass


class MinSI(_Total, name="arith.minsi", traits=COMMUTATIVE):
    pass


class MinUI(_Total, name="arith.minui", traits=COMMUTATIVE):
    pass


class MulSIExtended(_WideProduct, name="arith.mulsi_extended"):
    pass


class MulUIExtended(_WideProduct, name="arith.mului_extended"):
    pass
