"""The math dialect: elementary functions, rounding, classification and bit counts."""

from __future__ import annotations

from dialects.arith.elementwise import Elementwise
from dialects.arith.flags import FASTMATH, FASTMATH_FORMAT, NO_FLAGS
from dialects.arith.floating import FloatBinary, FloatUnary
from dialects.arith.integer import IntegerBinary
from ir.constraints import Derived, FloatLike, IntLike, Same, bool_like
from ir.core import Value
from ir.fields import operand, prop, result
from ir.traits import SPECULATABLE

Floats = Same(FloatLike)
Integers = Same(IntLike)


class _IntegerUnary(Elementwise, traits=SPECULATABLE):
    input: Value = operand(Integers)
    out: Value = result(Integers)
    format = "$input attr-dict `:` type($out)"


class _Classification(Elementwise, traits=SPECULATABLE):
    input: Value = operand(Floats)
    fastmath: frozenset[str] = prop(FASTMATH, default=NO_FLAGS)
    out: Value = result(Derived(Floats, bool_like))
    format = "$input attr-dict `:` type($input)"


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


class AbsI(_IntegerUnary, name="math.absi"):
    """The magnitude of a signed integer."""


class CountLeadingZeros(_IntegerUnary, name="math.ctlz"):
    """The number of zero bits above the highest one."""


class CountTrailingZeros(_IntegerUnary, name="math.cttz"):
    """The number of zero bits below the lowest one."""


class CtPop(_IntegerUnary, name="math.ctpop"):
    """The number of one bits."""


class IPowI(IntegerBinary, name="math.ipowi"):
    """A signed integer to a signed integer power."""


class IsFinite(_Classification, name="math.isfinite"):
    """Whether a float is neither infinite nor NaN."""


class IsInf(_Classification, name="math.isinf"):
    """Whether a float is infinite."""


class IsNaN(_Classification, name="math.isnan"):
    """Whether a float is NaN."""


class IsNormal(_Classification, name="math.isnormal"):
    """Whether a float is finite, and neither zero nor subnormal."""


class AbsF(FloatUnary, name="math.absf"):
    """The magnitude."""


class CopySign(FloatBinary, name="math.copysign"):
    """The first operand's magnitude with the second's sign."""


class Ceil(FloatUnary, name="math.ceil"):
    """Round up."""


class Floor(FloatUnary, name="math.floor"):
    """Round down."""


class Trunc(FloatUnary, name="math.trunc"):
    """Round toward zero."""


class Round(FloatUnary, name="math.round"):
    """Round to the nearest integer, ties away from zero."""


class RoundEven(FloatUnary, name="math.roundeven"):
    """Round to the nearest integer, ties to even."""


class Sqrt(FloatUnary, name="math.sqrt"):
    """The square root."""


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
