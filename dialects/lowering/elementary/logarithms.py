"""The logarithms, and what is built on them. Each writes `x` as `2 ** e * (1 + f)`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import inf, nan, sqrt

from dialects import math
from dialects.arith.expr import Expr, select
from dialects.lowering.elementary import coefficients
from dialects.lowering.elementary.exponentials import LN_2, exp_of_sum, normal_exp_of_sum
from dialects.lowering.elementary.floats import (
    copysign,
    exact_product,
    exact_sum,
    fabs,
    float_type,
    fma,
    format_of,
    from_bits,
    from_exponent,
    lookup,
    polynomial,
    shift_down,
    to_bits,
)


def _split_normal(x: Expr, scaling: Expr | float = 0) -> tuple[Expr, Expr, Expr]:
    """`e - scaling`, `f`, and the biased `e` as an integer."""
    format = format_of(x)
    one, least = format.encode(1.0), format.encode(sqrt(0.5))
    moved = to_bits(x) + (one - least)
    biased = shift_down(moved, format.fraction_bits)
    mantissa = from_bits((moved & (1 << format.fraction_bits) - 1) + least)
    # The exponent becomes the low bits of a float, as AVX2 cannot convert a 64-bit integer.
    holder = 2.0**format.fraction_bits
    e = from_bits(biased | format.encode(holder)) - (holder + format.bias + scaling)
    return e, mantissa - 1, biased


def _split(x: Expr) -> tuple[Expr, Expr]:
    format = format_of(x)
    is_subnormal = x < 2.0 ** (1 - format.bias)
    normal = select(is_subnormal, x * 2.0**format.precision, x)
    return _split_normal(normal, select(is_subnormal, x.like(format.precision), 0))[:2]


def _beyond_linear(f: Expr) -> Expr:
    """`log(1 + f) - f`."""
    if float_type(f) in coefficients.LOG:
        return f * f * polynomial(f, coefficients.LOG)
    # For doubles, a division is cheaper than the fifteen further terms that it saves.
    s = f / (f + 2)
    square = s * s
    return s * fma(polynomial(square, coefficients.ATANH), square, -f)


def _with_edges(x: Expr, value: Expr) -> Expr:
    """The logarithm of `x`, given what it is for an `x` that is positive and finite."""
    return select(x <= 0, select(x == 0, x.like(-inf), nan), select(x < inf, value, x))


def _natural(e: Expr, f: Expr) -> Expr:
    high, low = lookup(coefficients.LN_2, f)
    return fma(e, high, f + fma(e, low, _beyond_linear(f)))


def log(x: Expr) -> Expr:
    return _with_edges(x, _natural(*_split(x)))


def log1p(x: Expr) -> Expr:
    format, whole = format_of(x), x + 1
    e, rounded, biased = _split_normal(whole)
    # `f` is taken from `x` itself, since adding 1 drops its low bits.
    scale = from_exponent(2 * format.bias - biased)
    f = select(x < 2.0**format.fraction_bits, fma(x, scale, scale - 1), rounded)
    return select(x == 0, x, _with_edges(whole, _natural(e, f)))


def _log1p_or_doubled(size: Expr, usual: Expr) -> Expr:
    """`log1p(usual)`, or `log(2 size)` for a size whose square might overflow."""
    is_large = size > 2.0 ** format_of(size).precision
    return log1p(select(is_large, size, usual)) + select(is_large, size.like(LN_2), 0)


def asinh(x: Expr) -> Expr:
    size = fabs(x)
    usual = fma(size, size / (1 + fma(size, size, 1).apply(math.Sqrt)), size)
    return copysign(_log1p_or_doubled(size, usual), x)


def acosh(x: Expr) -> Expr:
    excess = x - 1
    usual = excess + fma(excess, excess, excess + excess).apply(math.Sqrt)
    return select(x < 1, nan, _log1p_or_doubled(x, usual))


def atanh(x: Expr) -> Expr:
    size = fabs(x)
    return copysign(0.5 * log1p((size + size) / (1 - size)), x)


def _in_base(x: Expr, log_of_two: Sequence[float], log_of_e: Sequence[float]) -> Expr:
    """The logarithm to another base, exact at the powers of that base."""
    e, f = _split(x)
    linear, lost = exact_product(f, log_of_e[0])
    rest = fma(_beyond_linear(f), log_of_e[0], fma(f, log_of_e[1], lost))
    if log_of_two[1]:
        rest = fma(e, log_of_two[1], rest)
    total, lost = exact_sum(e * log_of_two[0], linear)
    return _with_edges(x, total + (lost + rest))


def log2(x: Expr) -> Expr:
    return _in_base(x, (1, 0), lookup(coefficients.LOG2_E, x))


def log10(x: Expr) -> Expr:
    return _in_base(x, lookup(coefficients.LOG10_2, x), lookup(coefficients.LOG10_E, x))


def _fine_log(e: Expr, f: Expr) -> tuple[Expr, Expr]:
    """The logarithm as a sum of two floats, from `log(1 + f) = 2 atanh(f / (2 + f))`."""
    divisor, divisor_low = exact_sum(f.like(2), f)
    inverse = 1 / divisor
    s = f * inverse
    s_low = fma(-s, divisor_low, fma(-s, divisor, f)) * inverse

    square, square_low = exact_product(s, s)
    cube, cube_low = exact_product(square, s)
    two_thirds, two_thirds_low = lookup(coefficients.TWO_THIRDS, f)
    cubic, low = exact_product(cube, two_thirds)
    low = fma(fma(square_low, s, cube_low), two_thirds, low)
    low = fma(s_low, fma(fma(square, square, square), 2, 2), low)
    low = fma(cube, fma(polynomial(square, coefficients.ATANH_FINE), square, two_thirds_low), low)

    ln2, ln2_low = lookup(coefficients.LN_2, f)
    series, first_loss = exact_sum(s + s, cubic)
    high, second_loss = exact_sum(e * ln2, series)
    return exact_sum(high, fma(e, ln2_low, first_loss + second_loss + low))


def power(x: Expr, y: Expr) -> Expr:
    size = fabs(x)
    high, low = _fine_log(*_split(size))
    high = select(size == 0, -inf, select(size < inf, high, size))
    product, lost = exact_product(y, high)
    value = exp_of_sum(product, fma(y, low, lost))

    is_whole = y.apply(math.Trunc) == y
    half = y * 0.5
    is_odd = is_whole & half.apply(math.Trunc).compare("une", half)
    value = select(is_odd, copysign(value, x), value)
    value = select((x < 0) & (x > -inf) & ~is_whole, nan, value)
    return select((y == 0) | (x == 1) | ((size == 1) & (fabs(y) == inf)), 1, value)


def usual_power(x: Expr, y: Expr) -> tuple[Expr, Expr]:
    """The fast path of `power`, and where it fails: it needs a positive, normal base and result."""
    high, low = _fine_log(*_split_normal(x)[:2])
    product, lost = exact_product(y, high)
    value, is_out_of_range = normal_exp_of_sum(product, fma(y, low, lost))
    least = 1 << format_of(x).fraction_bits
    is_special = (to_bits(x) - least).compare("uge", format_of(x).encode(inf) - least)
    return value, is_special | is_out_of_range


def _for_roots(x: Expr) -> Expr:
    """Under a power that is not whole, minus zero and minus infinity lose their sign."""
    return select(x == -inf, inf, x + 0.0)


def _root(x: Expr) -> Expr:
    return _for_roots(x).apply(math.Sqrt)


def _square(x: Expr) -> Expr:
    return x * x


#: The constant exponents that need only a few correctly rounded operations.
SIMPLE_POWERS: dict[float, Callable[[Expr], Expr]] = {
    -2: lambda x: 1 / x / x,
    -1.5: lambda x: 1 / _for_roots(x) / _root(x),
    -1: lambda x: 1 / x,
    -0.5: lambda x: 1 / _root(x),
    0.5: _root,
    1: lambda x: x,
    1.5: lambda x: _for_roots(x) * _root(x),
    2: _square,
    3: lambda x: _square(x) * x,
    4: lambda x: _square(_square(x)),
}
