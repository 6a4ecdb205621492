"""The cube root and the remainder, which a rough answer and an exact residual settle."""

from __future__ import annotations

from math import inf

from dialects import math
from dialects.lowering.elementary.exponentials import exp
from dialects.lowering.elementary.floats import copysign, exact_product, fma, format_of
from dialects.lowering.elementary.logarithms import log
from dialects.lowering.formula import Term, where


def cbrt(x: Term) -> Term:
    format = format_of(x)
    lift = 2.0 ** (format.precision // 2)
    # The residual of a small number would be subnormal, and so not exact.
    is_small = abs(x) < 2.0 ** (format.precision - format.bias)
    size = where(is_small, abs(x) * lift**3, abs(x))
    rough = exp(log(size) * (1 / 3))
    square, lost = exact_product(rough, rough)
    root = rough - fma(lost, rough, fma(square, rough, -size)) / (3 * square)
    root = copysign(where(is_small, root * (1 / lift), root), x)
    return where((size > 0) & (size < inf), root, x)


def usual_remainder(x: Term, y: Term) -> tuple[Term, Term]:
    """C's `fmod`, exactly, where a float can hold the whole quotient, and where it cannot."""
    size, period = abs(x), abs(y)
    quotient = size / period
    rest = fma(-quotient.apply(math.Trunc), period, size)
    # The quotient may have been rounded up to the next whole number.
    rest = where(rest < 0, rest + period, rest)
    is_rare = quotient.compare("uge", 2.0 ** format_of(x).fraction_bits) | period.equals(inf)
    return copysign(rest, x), is_rare
