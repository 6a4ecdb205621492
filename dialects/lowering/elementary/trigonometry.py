"""The circular functions, which write `x` as `k pi/2 + r`, and their inverses."""

from __future__ import annotations

from math import pi

from dialects import math
from dialects.arith.expr import Expr, select
from dialects.lowering.elementary import coefficients
from dialects.lowering.elementary.floats import (
    copysign,
    exact_product,
    exact_sum,
    fabs,
    float_type,
    fma,
    from_bits,
    lookup,
    nearest_integer,
    polynomial,
    to_bits,
)
from ir.types import f32, f64

#: Up to this magnitude, three parts of pi/2 leave `r` accurate. Beyond it, libm must answer.
_LARGEST_ANGLE = {f32: 2.0**17, f64: 2.0**36}


def is_huge(x: Expr) -> Expr:
    return fabs(x) > _LARGEST_ANGLE[float_type(x)]


def _sign_from(bits: Expr, position: int) -> Expr:
    """One bit of an integer, moved to the place of a float's sign."""
    return (bits & 1 << position) << bits.element.width - 1 - position


def _sine_ahead(x: Expr, quarter_turns: int) -> Expr:
    k, quadrant = nearest_integer(x, 2 / pi, quarter_turns)
    r = x
    for part in lookup(coefficients.HALF_PI, x):
        r = fma(k, -part, r)
    square = r * r
    sine = fma(r * square, polynomial(square, coefficients.SIN), r)
    cosine = fma(square, polynomial(square, coefficients.COS), 1)
    value = select((quadrant & 1) == 0, sine, cosine)
    return from_bits(to_bits(value) ^ _sign_from(quadrant, 1))


def sin(x: Expr) -> Expr:
    return select(x == 0, x, _sine_ahead(x, 0))


def cos(x: Expr) -> Expr:
    return _sine_ahead(x, 1)


def tan(x: Expr) -> Expr:
    k, quadrant = nearest_integer(x, 2 / pi)
    first, second, third = lookup(coefficients.HALF_PI, x)
    product, product_low = exact_product(k, -second)
    r, low = exact_sum(fma(k, -first, x), product)
    r, low = exact_sum(r, fma(k, -third, low + product_low))
    square = r * r
    value = r + fma(r * square, polynomial(square, coefficients.TAN), fma(low, square, low))
    return select(x == 0, x, select((quadrant & 1) == 0, value, -1 / value))


def _angle(quarter_turns: Expr, ratio: Expr) -> Expr:
    """`quarter_turns * pi/2 + atan(ratio)`, for a ratio from -1 to 1."""
    high, low, _ = lookup(coefficients.HALF_PI, ratio)
    square = ratio * ratio
    rest = fma(ratio * square, polynomial(square, coefficients.ATAN), quarter_turns * low)
    return fma(quarter_turns, high, ratio + rest)


def atan(x: Expr) -> Expr:
    size = fabs(x)
    is_steep = size > 1
    return copysign(_angle(select(is_steep, x.like(1), 0), select(is_steep, -1 / size, size)), x)


def atan2(y: Expr, x: Expr) -> Expr:
    across, up = fabs(x), fabs(y)
    is_steep, is_behind = up > across, to_bits(x) < 0
    ratio = select(is_steep, across, up) / select(is_steep, up, across)
    ratio = select(up == across, select(up == 0, up, 1), ratio)
    quarter_turns = select(is_steep, 1, select(is_behind, x.like(2), 0))
    return copysign(_angle(quarter_turns, select(is_steep ^ is_behind, -ratio, ratio)), y)


def _other_side(x: Expr) -> Expr:
    return fma(-x, x, 1).apply(math.Sqrt)


def asin(x: Expr) -> Expr:
    return atan2(x, _other_side(x))


def acos(x: Expr) -> Expr:
    return atan2(_other_side(x), x)
