"""What the inline functions share: polynomials, exact steps, and the bits of a float."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from dialects import arith, math
from dialects.lowering.formula import Operand, Term, where
from ir.support.floats import FloatFormat
from ir.types import FloatType, IntegerType, f32, f64

Table = Mapping[FloatType, Sequence[float]]

#: A longer polynomial is evaluated as two chains, which the processor runs side by side.
_LONGEST_CHAIN = 7
#: The leading terms decide the rounding error, so they are always added last, one by one.
_LEADING_TERMS = 2


def float_type(x: Term) -> FloatType:
    return f64 if x.element.width == 64 else f32


def format_of(x: Term) -> FloatFormat:
    return float_type(x).format


def lookup(table: Table, x: Term) -> Sequence[float]:
    return table[float_type(x)]


def fma(a: Term, b: Operand, c: Operand) -> Term:
    return a.apply(math.Fma, b, c)


def _horner(x: Term, coefficients: Sequence[Operand]) -> Term:
    total = x.like(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        total = fma(total, x, coefficient)
    return total


def polynomial(x: Term, table: Table) -> Term:
    coefficients = lookup(table, x)
    if len(coefficients) <= _LONGEST_CHAIN:
        return _horner(x, coefficients)
    leading, rest = coefficients[:_LEADING_TERMS], coefficients[_LEADING_TERMS:]
    square = x * x
    tail = fma(_horner(square, rest[1::2]), x, _horner(square, rest[::2]))
    return _horner(x, [*leading, tail])


def exact_product(a: Term, b: Operand) -> tuple[Term, Term]:
    """The rounded product, and what the rounding lost."""
    product = a * b
    return product, fma(a, b, -product)


def exact_sum(larger: Term, smaller: Term) -> tuple[Term, Term]:
    """The rounded sum, and what the rounding lost."""
    total = larger + smaller
    return total, (larger - total) + smaller


def at_least(x: Term, bound: float) -> Term:
    """A NaN stays one."""
    return where(x < bound, bound, x)


def at_most(x: Term, bound: float) -> Term:
    """A NaN stays one."""
    return where(x > bound, bound, x)


def copysign(magnitude: Term, sign: Term) -> Term:
    return magnitude.apply(math.CopySign, sign)


def to_bits(x: Term) -> Term:
    return x.cast(arith.Bitcast, IntegerType(x.element.width))


def from_bits(bits: Term) -> Term:
    return bits.cast(arith.Bitcast, float_type(bits))


def shift_down(bits: Term, count: int) -> Term:
    """Filling with zeros, since AVX2 has no other shift of 64-bit lanes."""
    return bits.apply(arith.ShRUI, count)


def from_exponent(biased: Term) -> Term:
    """The power of two whose exponent field is the low bits of an integer."""
    return from_bits(biased << format_of(biased).fraction_bits)


def nearest_integer(x: Term, factor: float, offset: int = 0) -> tuple[Term, Term]:
    """`x * factor` rounded: as a float, and with `offset` added as the low bits of an integer."""
    shifter = 1.5 * 2 ** format_of(x).fraction_bits + offset
    shifted = fma(x, factor, shifter)
    return shifted - shifter, to_bits(shifted)
