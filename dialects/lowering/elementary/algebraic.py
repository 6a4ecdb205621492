"""The cube root and the remainder, each from an estimate corrected by an exact residual."""

from __future__ import annotations

from math import inf

from dialects import math
from dialects.arith.expr import Expr, select
from dialects.lowering.elementary import floats
from dialects.lowering.elementary.floats import copysign, exact_product, fabs, fma, format_of
from ir.types import f32, f64

_SERIES = dict.fromkeys((f32, f64), (1 / 3, 2 / 9, 14 / 81, 35 / 243))
"""The Taylor series of `((1 - e) ** (-1 / 3) - 1) / e`."""
_LOG_OFFSET = 0.0497
"""By how much `log2(1 + f)` is taken to exceed `f`, which evens out the error of the estimate."""


def _inverse_cbrt(x: Expr) -> Expr:
    """Good to a little over half the precision, for a normal number. It takes no division."""
    format, half = format_of(x), x.element.width // 2
    # The bits of a float are nearly a multiple of its logarithm, so this is right to 4%.
    third = floats.shift_down(floats.to_bits(x), half) * ((1 << half) // 3)
    y = floats.from_bits(int(4 / 3 * (format.bias - _LOG_OFFSET) * 2**format.fraction_bits) - third)
    error = fma(x * y, -(y * y), 1)
    y = fma(y * error, floats.polynomial(error, _SERIES), y)
    return fma(y * (1 / 3), fma(x * y, -(y * y), 1), y) if half > 16 else y


def cbrt(x: Expr) -> Expr:
    format = format_of(x)
    lift = 2.0 ** (format.precision // 2)
    # The residual of a small number would be subnormal, and so not exact.
    is_small = fabs(x) < 2.0 ** (format.precision - format.bias)
    size = select(is_small, fabs(x) * lift**3, fabs(x))
    inverse = _inverse_cbrt(size)
    slope = inverse * inverse
    rough = size * slope
    square, lost = exact_product(rough, rough)
    root = fma(fma(lost, rough, fma(square, rough, -size)), slope * (-1 / 3), rough)
    root = copysign(select(is_small, root * (1 / lift), root), x)
    return select((size > 0) & (size < inf), root, x)


def usual_remainder(x: Expr, y: Expr) -> tuple[Expr, Expr]:
    """The fast path of C's `fmod`, and where it fails: a float must hold the whole quotient."""
    size, period = fabs(x), fabs(y)
    quotient = size / period
    rest = fma(-quotient.apply(math.Trunc), period, size)
    # The quotient may have been rounded up to the next whole number.
    rest = select(rest < 0, rest + period, rest)
    is_rare = quotient.compare("uge", 2.0 ** format_of(x).fraction_bits) | (period == inf)
    return copysign(rest, x), is_rare
