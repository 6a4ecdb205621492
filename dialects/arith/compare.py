"""Comparisons and selection."""

from __future__ import annotations

from dialects.arith.elementwise import Elementwise
from dialects.arith.flags import (
    FASTMATH,
    FASTMATH_FORMAT,
    FLOAT_PREDICATE,
    INTEGER_PREDICATE,
    NO_FLAGS,
)
from ir.constraints import AnyType, BoolLike, Derived, FloatLike, IntLike, Same, bool_like
from ir.core import Value
from ir.fields import operand, prop, result
from ir.traits import SPECULATABLE

Integers = Same(IntLike)
Floats = Same(FloatLike)
T = Same(AnyType)


class CmpI(Elementwise, name="arith.cmpi", traits=SPECULATABLE):
    predicate: str = prop(INTEGER_PREDICATE)
    lhs: Value = operand(Integers)
    rhs: Value = operand(Integers)
    out: Value = result(Derived(Integers, bool_like))
    format = "$predicate `,` $lhs `,` $rhs attr-dict `:` type($lhs)"


class CmpF(Elementwise, name="arith.cmpf", traits=SPECULATABLE):
    predicate: str = prop(FLOAT_PREDICATE)
    lhs: Value = operand(Floats)
    rhs: Value = operand(Floats)
    fastmath: frozenset[str] = prop(FASTMATH, default=NO_FLAGS)
    out: Value = result(Derived(Floats, bool_like))
    format = f"$predicate `,` $lhs `,` $rhs {FASTMATH_FORMAT} attr-dict `:` type($lhs)"


class Select(Elementwise, name="arith.select", traits=SPECULATABLE):
    condition: Value = operand(BoolLike)
    true_value: Value = operand(T)
    false_value: Value = operand(T)
    out: Value = result(T)
