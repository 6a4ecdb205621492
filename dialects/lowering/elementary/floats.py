"""What the inline functions share: polynomials, exact steps, and the bits of a float."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from dialects import arith, math
from dialects.arith.expr import Expr, ExprLike, select
from ir.support.floats import FloatFormat
from ir.types import FloatType, IntegerType, f32, f64

Table = Mapping[FloatType, Sequence[float]]

#: A longer polynomial is evaluated as two chains, which the processor runs side by side.
_LONGEST_CHAIN = 7
#: The leading terms decide the rounding error, so they are always added last, one by one.
_LEADING_TERMS = 2


def float_type(x: Expr) -> FloatType:
    return f64 if x.element.width == 64 else f32


def format_of(x: Expr) -> FloatFormat:
    return float_type(x).format


def lookup(table: Table, x: Expr) -> Sequence[float]:
    return table[float_type(x)]


def fabs(x: Expr) -> Expr:
    return x.apply(math.AbsF)


def fma(a: Expr, b: ExprLike, c: ExprLike) -> Expr:
    return a.apply(math.Fma, b, c)


def _horner(x: Expr, coefficients: Sequence[ExprLike]) -> Expr:
    total = x.like(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        total = fma(total, x, coefficient)
    return total


def polynomial(x: Expr, table: Table) -> Expr:
    coefficients = lookup(table, x)
    if len(coefficients) <= _LONGEST_CHAIN:
        return _horner(x, coefficients)
    leading, rest = coefficients[:_LEADING_TERMS], coefficients[_LEADING_TERMS:]
    square = x * x
    tail = fma(_horner(square, rest[1::2]), x, _horner(square, rest[::2]))
    return _horner(x, [*leading, tail])


def exact_product(a: Expr, b: ExprLike) -> tuple[Expr, Expr]:
    """The rounded product and its rounding error (TwoProduct)."""
    product = a * b
    return product, fma(a, b, -product)


def exact_sum(larger: Expr, smaller: Expr) -> tuple[Expr, Expr]:
    """The rounded sum and its rounding error (Fast2Sum)."""
    total = larger + smaller
    return total, (larger - total) + smaller


def at_least(x: Expr, bound: float) -> Expr:
    """NaN is kept."""
    return select(x < bound, bound, x)


def at_most(x: Expr, bound: float) -> Expr:
    """NaN is kept."""
    return select(x > bound, bound, x)


def copysign(magnitude: Expr, sign: Expr) -> Expr:
    return magnitude.apply(math.CopySign, sign)


def to_bits(x: Expr) -> Expr:
    return x.cast(arith.Bitcast, IntegerType(x.element.width))


def from_bits(bits: Expr) -> Expr:
    return bits.cast(arith.Bitcast, float_type(bits))


def shift_down(bits: Expr, count: int) -> Expr:
    """A logical shift, since AVX2 has no other shift of 64-bit lanes."""
    return bits.apply(arith.ShRUI, count)


def from_exponent(biased: Expr) -> Expr:
    """The power of two whose exponent field is the low bits of an integer."""
    return from_bits(biased << format_of(biased).fraction_bits)


def nearest_integer(x: Expr, factor: float, offset: int = 0) -> tuple[Expr, Expr]:
    """`x * factor` rounded: as a float, and with `offset` added as the low bits of an integer."""
    shifter = 1.5 * 2 ** format_of(x).fraction_bits + offset
    shifted = fma(x, factor, shifter)
    return shifted - shifter, to_bits(shifted)
