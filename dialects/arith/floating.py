"""Floating-point arithmetic. Folds give what the hardware would, signed zeros and NaN included."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import ClassVar

from dialects.arith.constants import scalar_of
from dialects.arith.elementwise import Constants, Elementwise
from dialects.arith.flags import FASTMATH, FASTMATH_FORMAT, NO_FLAGS
from ir.attributes import Attribute, FloatAttr
from ir.constraints import FloatLike, Same
from ir.core import Folded, Value
from ir.fields import operand, prop, result
from ir.traits import COMMUTATIVE, SPECULATABLE
from ir.types import FloatType, Type, f64

T = Same(FloatLike)


def fits_python(type: Type) -> bool:
    """Whether a Python float holds every value of a type, and the type every kind of result."""
    return isinstance(type, FloatType) and type.width <= 64 and type.format.special == "ieee"


class FloatFunction(Elementwise, traits=SPECULATABLE):
    """A function of floats of one type. With a `compute`, it folds."""

    compute: ClassVar[Callable[..., float] | None] = None

    def evaluate(self, *scalars: FloatAttr) -> Attribute | None:
        compute = type(self).compute
        if compute is None or not fits_python(scalars[0].type):
            return None
        try:
            # A double has over twice the digits of the narrower types, so rounding twice is exact.
            return FloatAttr(compute(*[each.value for each in scalars]), scalars[0].type)
        except (ArithmeticError, ValueError):
            return None


class FloatUnary(FloatFunction):
    """A function of one float."""

    input: Value = operand(T)
    fastmath: frozenset[str] = prop(FASTMATH, default=NO_FLAGS)
    out: Value = result(T)
    format = f"$input {FASTMATH_FORMAT} attr-dict `:` type($out)"


class FloatBinary(FloatFunction):
    """A function of two floats."""

    lhs: Value = operand(T)
    rhs: Value = operand(T)
    fastmath: frozenset[str] = prop(FASTMATH, default=NO_FLAGS)
    out: Value = result(T)
    format = f"$lhs `,` $rhs {FASTMATH_FORMAT} attr-dict `:` type($out)"

    neutral: ClassVar[float | None] = None
    """The right operand that gives the left one."""

    def simplify(self, constants: Constants) -> Folded:
        right = scalar_of(constants[1])
        if right is None or self.neutral is None or not fits_python(right.type):
            return None
        return self.lhs if FloatAttr(right.value, f64) is FloatAttr(self.neutral, f64) else None


class NegF(FloatUnary, name="arith.negf"):
    """The operand with its sign flipped."""

    compute = operator.neg

    def simplify(self, constants: Constants) -> Folded:
        inner = self.input.owner
        return inner.input if isinstance(inner, NegF) else None


class AddF(FloatBinary, name="arith.addf", traits=COMMUTATIVE):
    """The sum."""

    compute = operator.add
    neutral = -0.0


class SubF(FloatBinary, name="arith.subf"):
    """The difference."""

    compute = operator.sub
    neutral = 0.0


class MulF(FloatBinary, name="arith.mulf", traits=COMMUTATIVE):
    """The product."""

    compute = operator.mul
    neutral = 1.0


class DivF(FloatBinary, name="arith.divf"):
    """The quotient."""

    compute = operator.truediv
    neutral = 1.0


class RemF(FloatBinary, name="arith.remf"):
    """The remainder, with the dividend's sign."""

    compute = math.fmod


def _extremum(choose: Callable[..., float], keep_nan: bool) -> Callable[[float, float], float]:
    def compute(a: float, b: float) -> float:
        if math.isnan(a) or math.isnan(b):
            return a if math.isnan(a) == keep_nan else b
        return choose(a, b, key=lambda x: (x, math.copysign(1.0, x)))

    return compute


class _Extremum(FloatBinary, traits=COMMUTATIVE):
    def simplify(self, constants: Constants) -> Folded:
        return self.lhs if self.lhs is self.rhs else super().simplify(constants)


class MaximumF(_Extremum, name="arith.maximumf"):
    """The greater operand; NaN if either is."""

    compute = _extremum(max, keep_nan=True)
    neutral = -math.inf


class MinimumF(_Extremum, name="arith.minimumf"):
    """The lesser operand; NaN if either is."""

    compute = _extremum(min, keep_nan=True)
    neutral = math.inf


class MaxNumF(_Extremum, name="arith.maxnumf"):
    """The greater operand, ignoring a NaN."""

    compute = _extremum(max, keep_nan=False)
    neutral = math.nan


class MinNumF(_Extremum, name="arith.minnumf"):
    """The lesser operand, ignoring a NaN."""

    compute = _extremum(min, keep_nan=False)
    neutral = math.nan
