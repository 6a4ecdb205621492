"""The cube root and the remainder, each from an estimate corrected by an exact residual."""

from __future__ import annotations

from math import inf

from dialects import math
from dialects.arith.expr import Expr, select
from dialects.lowering.elementary.exponentials import exp
from dialects.lowering.elementary.floats import copysign, exact_product, fabs, fma, format_of
from dialects.lowering.elementary.logarithms import log


def cbrt(x: Expr) -> Expr:
    format = format_of(x)
    lift = 2.0 ** (format.precision // 2)
    # The residual of a small number would be subnormal, and so not exact.
    is_small = fabs(x) < 2.0 ** (format.precision - format.bias)
    size = select(is_small, fabs(x) * lift**3, fabs(x))
    rough = exp(log(size) * (1 / 3))
    square, lost = exact_product(rough, rough)
    root = rough - fma(lost, rough, fma(square, rough, -size)) / (3 * square)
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
