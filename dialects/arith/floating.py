"""Floating-point arithmetic."""

from __future__ import annotations

from dialects.arith.elementwise import Elementwise
from dialects.arith.flags import FASTMATH, FASTMATH_FORMAT, NO_FLAGS
from ir.constraints import FloatLike, Same
from ir.core import Value
from ir.fields import operand, prop, result
from ir.traits import COMMUTATIVE, SPECULATABLE

T = Same(FloatLike)


class FloatUnary(Elementwise, traits=SPECULATABLE):
    input: Value = operand(T)
    fastmath: frozenset[str] = prop(FASTMATH, default=NO_FLAGS)
    out: Value = result(T)
    format = f"$input {FASTMATH_FORMAT} attr-dict `:` type($out)"


class FloatBinary(Elementwise, traits=SPECULATABLE):
    lhs: Value = operand(T)
    rhs: Value = operand(T)
    fastmath: frozenset[str] = prop(FASTMATH, default=NO_FLAGS)
    out: Value = result(T)
    format = f"$lhs `,` $rhs {FASTMATH_FORMAT} attr-dict `:` type($out)"


class NegF(FloatUnary, name="arith.negf"):
    """The operand with its sign flipped."""


class AddF(FloatBinary, name="arith.addf", traits=COMMUTATIVE):
    """The sum."""


class SubF(FloatBinary, name="arith.subf"):
    """The difference."""


class MulF(FloatBinary, name="arith.mulf", traits=COMMUTATIVE):
    """The product."""


class DivF(FloatBinary, name="arith.divf"):
    """The quotient."""


class RemF(FloatBinary, name="arith.remf"):
    """The remainder, with the dividend's sign."""


class MaximumF(FloatBinary, name="arith.maximumf", traits=COMMUTATIVE):
    """The greater operand; NaN if either is."""


class MinimumF(FloatBinary, name="arith.minimumf", traits=COMMUTATIVE):
    """The lesser operand; NaN if either is."""


class MaxNumF(FloatBinary, name="arith.maxnumf", traits=COMMUTATIVE):
    """The greater operand, ignoring a NaN."""


class MinNumF(FloatBinary, name="arith.minnumf", traits=COMMUTATIVE):
    """The lesser operand, ignoring a NaN."""
