"""The math dialect: elementary functions, rounding, classification and bit counts.

Only functions with one right answer fold, so that a constant never differs from what the same
op would give at run time.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import ClassVar

from dialects.arith.constants import materialize
from dialects.arith.elementwise import Constants, Elementwise, require_same_shape, width_of
from dialects.arith.flags import FASTMATH, FASTMATH_FORMAT, NO_FLAGS
from dialects.arith.floating import FloatBinary, FloatUnary
from dialects.arith.integer import IntegerBinary
from ir import registry
from ir.attributes import Attribute, FloatAttr, IntegerAttr
from ir.constraints import Derived, FloatLike, IntLike, Same, bool_like
from ir.core import Value
from ir.fields import operand, prop, result
from ir.interfaces import Inliner
from ir.traits import SPECULATABLE
from ir.types import FloatType, i1

Floats = Same(FloatLike)
Integers = Same(IntLike)


def _rounding(to_integer: Callable[[float], int]) -> Callable[[float], float]:
    return lambda x: math.copysign(to_integer(x), x) if math.isfinite(x) else x


def _round_away(x: float) -> int:
    fraction, whole = math.modf(x)
    return int(whole) + int(2 * fraction)


class _IntegerUnary(Elementwise, traits=SPECULATABLE):
    input: Value = operand(Integers)
    out: Value = result(Integers)
    format = "$input attr-dict `:` type($out)"

    def compute(self, x: IntegerAttr) -> int:
        raise NotImplementedError

    def evaluate(self, *scalars: IntegerAttr) -> Attribute | None:
        return IntegerAttr(self.compute(*scalars), scalars[0].type)


class _Classification(Elementwise, traits=SPECULATABLE):
    input: Value = operand(Floats)
    fastmath: frozenset[str] = prop(FASTMATH, default=NO_FLAGS)
    out: Value = result(Derived(Floats, bool_like))
    format = "$input attr-dict `:` type($input)"

    compute: ClassVar[Callable[[float], bool]]

    def evaluate(self, *scalars: FloatAttr) -> Attribute | None:
        (x,) = scalars
        return IntegerAttr(type(self).compute(x.value), i1) if width_of(x.type) <= 64 else None


class Fma(Elementwise, name="math.fma", traits=SPECULATABLE):
    """`a * b + c`, rounded once."""

    a: Value = operand(Floats)
    b: Value = operand(Floats)
    c: Value = operand(Floats)
    fastmath: frozenset[str] = prop(FASTMATH, default=NO_FLAGS)
    out: Value = result(Floats)
    format = f"$a `,` $b `,` $c {FASTMATH_FORMAT} attr-dict `:` type($out)"


class FPowI(Elementwise, name="math.fpowi", traits=SPECULATABLE):
    """A float to an integer power."""

    lhs: Value = operand(Floats)
    rhs: Value = operand(IntLike)
    fastmath: frozenset[str] = prop(FASTMATH, default=NO_FLAGS)
    out: Value = result(Floats)
    format = f"$lhs `,` $rhs {FASTMATH_FORMAT} attr-dict `:` type($lhs) `,` type($rhs)"

    def verify(self) -> None:
        require_same_shape(self, self.lhs.type, self.rhs.type)


class ClampF(Elementwise, name="math.clampf", traits=SPECULATABLE):
    """Limit a float to a range."""

    input: Value = operand(Floats)
    least: Value = operand(Floats)
    greatest: Value = operand(Floats)
    fastmath: frozenset[str] = prop(FASTMATH, default=NO_FLAGS)
    out: Value = result(Floats)
    format = (
        f"$input `to` ` ` `[` $least `,` $greatest `]` {FASTMATH_FORMAT} attr-dict `:` type($out)"
    )


class Sincos(Elementwise, name="math.sincos", traits=SPECULATABLE):
    """The sine and the cosine."""

    input: Value = operand(Floats)
    fastmath: frozenset[str] = prop(FASTMATH, default=NO_FLAGS)
    sin: Value = result(Floats)
    cos: Value = result(Floats)
    format = f"$input {FASTMATH_FORMAT} attr-dict `:` type($input)"

    def fold(self, constants: Constants) -> None:
        return None

    def result_names(self) -> Sequence[str]:
        return ["sin", "cos"]


class AbsI(_IntegerUnary, name="math.absi"):
    """The magnitude of a signed integer."""

    def compute(self, x: IntegerAttr) -> int:
        return abs(x.signed)


class CountLeadingZeros(_IntegerUnary, name="math.ctlz"):
    """The number of zero bits above the highest one."""

    def compute(self, x: IntegerAttr) -> int:
        return x.width - x.unsigned.bit_length()


class CountTrailingZeros(_IntegerUnary, name="math.cttz"):
    """The number of zero bits below the lowest one."""

    def compute(self, x: IntegerAttr) -> int:
        return (x.unsigned & -x.unsigned).bit_length() - 1 if x.value else x.width


class CtPop(_IntegerUnary, name="math.ctpop"):
    """The number of one bits."""

    def compute(self, x: IntegerAttr) -> int:
        return x.unsigned.bit_count()


class IPowI(IntegerBinary, name="math.ipowi"):
    """A signed integer to a signed integer power."""

    neutral = 1

    def evaluate(self, *scalars: IntegerAttr) -> Attribute | None:
        base, exponent = scalars
        if exponent.signed < 0:
            return None
        return IntegerAttr(pow(base.unsigned, exponent.signed, 1 << base.width), base.type)


class IsFinite(_Classification, name="math.isfinite"):
    """Whether a float is neither infinite nor NaN."""

    compute = math.isfinite


class IsInf(_Classification, name="math.isinf"):
    """Whether a float is infinite."""

    compute = math.isinf


class IsNaN(_Classification, name="math.isnan"):
    """Whether a float is NaN."""

    compute = math.isnan


class IsNormal(_Classification, name="math.isnormal"):
    """Whether a float is finite, and neither zero nor subnormal."""

    def evaluate(self, *scalars: FloatAttr) -> Attribute | None:
        (x,) = scalars
        if not isinstance(x.type, FloatType):
            return None
        finite = x.type.format.exact(x.bits)
        return IntegerAttr(finite is not None and finite[1] >> x.type.format.fraction_bits > 0, i1)


class AbsF(FloatUnary, name="math.absf"):
    """The magnitude."""

    compute = abs


class CopySign(FloatBinary, name="math.copysign"):
    """The first operand's magnitude with the second's sign."""

    compute = math.copysign


class Ceil(FloatUnary, name="math.ceil"):
    """Round up."""

    compute = _rounding(math.ceil)


class Floor(FloatUnary, name="math.floor"):
    """Round down."""

    compute = _rounding(math.floor)


class Trunc(FloatUnary, name="math.trunc"):
    """Round toward zero."""

    compute = _rounding(math.trunc)


class Round(FloatUnary, name="math.round"):
    """Round to the nearest integer, ties away from zero."""

    compute = _rounding(_round_away)


class RoundEven(FloatUnary, name="math.roundeven"):
    """Round to the nearest integer, ties to even."""

    compute = _rounding(round)


class Sqrt(FloatUnary, name="math.sqrt"):
    """The square root."""

    compute = math.sqrt


class Rsqrt(FloatUnary, name="math.rsqrt"):
    """One over the square root."""


class Cbrt(FloatUnary, name="math.cbrt"):
    """The cube root."""


class PowF(FloatBinary, name="math.powf"):
    """The first operand to the power of the second."""


class Exp(FloatUnary, name="math.exp"):
    """`e ** x`."""


class Exp2(FloatUnary, name="math.exp2"):
    """`2 ** x`."""


class ExpM1(FloatUnary, name="math.expm1"):
    """`e ** x - 1`, accurate near zero."""


class Log(FloatUnary, name="math.log"):
    """The natural logarithm."""


class Log2(FloatUnary, name="math.log2"):
    """The logarithm to base 2."""


class Log10(FloatUnary, name="math.log10"):
    """The logarithm to base 10."""


class Log1p(FloatUnary, name="math.log1p"):
    """`log(1 + x)`, accurate near zero."""


class Sin(FloatUnary, name="math.sin"):
    """The sine."""


class Cos(FloatUnary, name="math.cos"):
    """The cosine."""


class Tan(FloatUnary, name="math.tan"):
    """The tangent."""


class Asin(FloatUnary, name="math.asin"):
    """The inverse sine."""


class Acos(FloatUnary, name="math.acos"):
    """The inverse cosine."""


class Atan(FloatUnary, name="math.atan"):
    """The inverse tangent."""


class Atan2(FloatBinary, name="math.atan2"):
    """The angle of the point `(rhs, lhs)`."""


class Sinh(FloatUnary, name="math.sinh"):
    """The hyperbolic sine."""


class Cosh(FloatUnary, name="math.cosh"):
    """The hyperbolic cosine."""


class Tanh(FloatUnary, name="math.tanh"):
    """The hyperbolic tangent."""


class Asinh(FloatUnary, name="math.asinh"):
    """The inverse hyperbolic sine."""


class Acosh(FloatUnary, name="math.acosh"):
    """The inverse hyperbolic cosine."""


class Atanh(FloatUnary, name="math.atanh"):
    """The inverse hyperbolic tangent."""


class Erf(FloatUnary, name="math.erf"):
    """The error function."""


class Erfc(FloatUnary, name="math.erfc"):
    """`1 - erf(x)`, accurate for large `x`."""


registry.dialect("math").materialize = materialize
Inliner.attach("math")(Inliner)
