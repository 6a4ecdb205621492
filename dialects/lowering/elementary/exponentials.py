"""The exponentials, the hyperbolic functions and erf. Each writes `x` as `k ln(2) + r`."""

from __future__ import annotations

from math import log

from dialects.arith.expr import Expr, select
from dialects.lowering.elementary import coefficients
from dialects.lowering.elementary.floats import (
    at_least,
    at_most,
    copysign,
    exact_sum,
    fabs,
    fma,
    format_of,
    from_bits,
    from_exponent,
    lookup,
    nearest_integer,
    polynomial,
    shift_down,
    to_bits,
)

LN_2 = log(2)


def _exponent_range(x: Expr) -> tuple[int, int]:
    """Powers of two that round to zero and to infinity."""
    format = format_of(x)
    return -format.bias - format.precision - 1, format.bias + 2


def _clamped(x: Expr, unit: float) -> Expr:
    least, greatest = _exponent_range(x)
    return at_most(at_least(x, least * unit), greatest * unit)


def _scaled(value: Expr, doubly_biased: Expr) -> Expr:
    """Multiply by a power of two, in two steps so that the result can be subnormal or infinite."""
    half = shift_down(doubly_biased, 1)
    return value * from_exponent(half) * from_exponent(doubly_biased - half)


def _reduced(x: Expr, offset: int) -> tuple[Expr, Expr, Expr]:
    """`k`, an exact `r` that still lacks the low part of ln(2), and the bits of `k + offset`."""
    k, bits = nearest_integer(x, 1 / LN_2, offset)
    return k, fma(k, -lookup(coefficients.LN_2, x)[0], x), bits


def _exp_near_zero(k: Expr, rough: Expr) -> Expr:
    r = fma(k, -lookup(coefficients.LN_2, k)[1], rough)
    return fma(fma(polynomial(r, coefficients.EXP), r, 1), r, 1)


def _beyond_linear(k: Expr, rough: Expr, extra: Expr | None = None) -> Expr:
    """`expm1(r) - rough`, where `r` is `rough` with its low part, and `extra`, added."""
    ln2_low = lookup(coefficients.LN_2, k)[1]
    low = k * -ln2_low if extra is None else fma(k, -ln2_low, extra)
    r = rough + low
    return fma(r * r, polynomial(r, coefficients.EXPM1), low)


def exp(x: Expr) -> Expr:
    k, rough, bits = _reduced(_clamped(x, LN_2), 2 * format_of(x).bias)
    return _scaled(_exp_near_zero(k, rough), bits)


def _exp_of_sum(high: Expr, low: Expr, offset: int) -> tuple[Expr, Expr]:
    """`exp(high + low)` unscaled, within half an ulp before its last rounding, and its scale."""
    k, rough, bits = _reduced(high, offset)
    leading, lost = exact_sum(high.like(1), rough)
    return leading + (lost + _beyond_linear(k, rough, low)), bits


def exp_of_sum(high: Expr, low: Expr) -> Expr:
    clamped = _clamped(high, LN_2)
    low = select(clamped == high, low, 0)
    return _scaled(*_exp_of_sum(clamped, low, 2 * format_of(high).bias))


def normal_exp_of_sum(high: Expr, low: Expr) -> tuple[Expr, Expr]:
    """A faster `exp_of_sum` for normal results, and whether the result is out of that range."""
    value, bits = _exp_of_sum(high, low, 0)
    format = format_of(high)
    is_out_of_range = fabs(high).compare("uge", (format.bias - 3) * LN_2)
    return from_bits(to_bits(value) + (bits << format.fraction_bits)), is_out_of_range


def exp2(x: Expr) -> Expr:
    x = _clamped(x, 1)
    k, bits = nearest_integer(x, 1, 2 * format_of(x).bias)
    r = x - k
    return _scaled(fma(polynomial(r, coefficients.EXP2), r, 1), bits)


def _expm1_over(x: Expr, halvings: int) -> Expr:
    """`expm1(x) / 2 ** halvings`, for an `x` at which that is in range."""
    k, rough, bits = _reduced(x, format_of(x).bias - halvings)
    scale = from_exponent(bits)
    return fma(scale, _beyond_linear(k, rough), fma(scale, rough, scale - 0.5**halvings))


def _unless_tiny(x: Expr, value: Expr) -> Expr:
    """`x` itself if it is tiny, for a function that is `x` near 0. This keeps signed zeros."""
    return select(fabs(x) < 0.5 ** (format_of(x).precision + 1), x, value)


def expm1(x: Expr) -> Expr:
    format = format_of(x)
    clamped = at_most(at_least(x, -(format.precision + 2) * LN_2), (format.bias + 1.25) * LN_2)
    return _unless_tiny(x, 2 * _expm1_over(clamped, 1))


def tanh(x: Expr) -> Expr:
    size = at_most(fabs(x), (format_of(x).precision + 4) * LN_2 / 2)
    grown = _expm1_over(size + size, 0)
    return copysign(grown / (grown + 2), x)


def _quarter_expm1(x: Expr) -> Expr:
    """`expm1(|x|) / 4`, which is still finite where sinh and cosh first overflow."""
    return _expm1_over(at_most(fabs(x), (format_of(x).bias + 2.25) * LN_2), 2)


def sinh(x: Expr) -> Expr:
    quarter = _quarter_expm1(x)
    return _unless_tiny(x, copysign(fma(quarter, 2, 0.5 * (quarter / (quarter + 0.25))), x))


def cosh(x: Expr) -> Expr:
    quarter = _quarter_expm1(x) + 0.25
    return fma(quarter, 2, 0.125 / quarter)


def erf(x: Expr) -> Expr:
    size = at_most(fabs(x), 6 if x.element.width == 64 else 4)
    near = fma(polynomial(size * size, coefficients.ERF_NEAR), size, size)
    exponent = polynomial(at_least(size, 1) - 1, coefficients.ERF_FAR)
    k, rough, bits = _reduced(exponent, format_of(x).bias)
    far = fma(-_exp_near_zero(k, rough), from_exponent(bits), 1)
    return copysign(select(size < 1, near, far), x)
