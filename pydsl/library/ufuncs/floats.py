"""NumPy's floating-point kernels that are more than one op. None of them branches."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable

import numpy as np

from dialects import arith
from dialects import math as math_
from dialects.arith.expr import ExprLike
from pydsl.frontend.context import current
from pydsl.library.ufuncs.terms import (
    F16,
    F32,
    F64,
    I32,
    Term,
    clamp,
    isfinite,
    isinf,
    isnan,
    libm,
    maximum,
    power_by_squaring,
    relaxed,
    select,
)


def bits(x: Term) -> Term:
    return x.bitcast(np.dtype(f"i{x.dtype.itemsize}"))


def signbit(x: Term) -> Term:
    return bits(x) < 0


def copysign(magnitude: ExprLike, sign: Term) -> Term:
    return sign.like(magnitude).apply(math_.CopySign, sign)


def sign(x: Term) -> Term:
    return select(x > 0, 1, select(x < 0, -1, abs(x)))


def heaviside(x: Term, at_zero: Term) -> Term:
    return select(x > 0, 1, select(x < 0, 0, select(x == 0, at_zero, x)))


def _truncated_remainder(x: Term, y: Term) -> tuple[Term, Term]:
    """C's `fmod`, and whether flooring the quotient changes it."""
    rest = x.apply(arith.RemF, y)
    return rest, (rest != 0) & ((y < 0) ^ (rest < 0))


def remainder(x: Term, y: Term) -> Term:
    if y.known is not None and 1 <= y.known <= 2**64 and math.frexp(y.known)[0] == 0.5:
        # Scaling by a power of two is exact, so this rounds once, as the general way does.
        quotient = select((x < 0) & (x > -y), -1, (x / y).apply(math_.Floor))
        return abs(x - quotient * y)
    rest, has_wrong_sign = _truncated_remainder(x, y)
    return select(rest == 0, copysign(0, y), select(has_wrong_sign, rest + y, rest))


def floored_quotient(x: Term, y: Term) -> Term:
    """`x // y`, where `y` is not zero."""
    rest, has_wrong_sign = _truncated_remainder(x, y)
    nearly_whole = (x - rest) / y
    nearly_whole = select(has_wrong_sign, nearly_whole - 1, nearly_whole)
    below = nearly_whole.apply(math_.Floor)
    whole = select(nearly_whole - below > 0.5, below + 1, below)
    return select(nearly_whole == 0, copysign(0, x / y), whole)


def floor_divide(x: Term, y: Term) -> Term:
    return select(y == 0, x / y, floored_quotient(x, y))


def divmod(x: Term, y: Term) -> tuple[Term, Term]:
    return floor_divide(x, y), remainder(x, y)


def multiply(x: Term, y: Term) -> Term:
    return relaxed(arith.MulF, x, y)


def reciprocal(x: Term) -> Term:
    return relaxed(arith.DivF, x.like(1), x)


def sqrt(x: Term) -> Term:
    return relaxed(math_.Sqrt, x)


_HALF_POWERS: dict[float, Callable[[Term], Term]] = {
    0.5: sqrt,
    -0.5: lambda x: reciprocal(sqrt(x)),
    1.5: lambda x: x * sqrt(x),
    -1.5: lambda x: reciprocal(x) / sqrt(x),
}


def pow(x: Term, exponent: Term) -> Term:
    """C's `pow`. The constant exponents that are expanded stay within 3 ulp."""
    known = exponent.known
    if known in (0, 1, 2, 3, 4):
        return power_by_squaring(x, int(known), multiply)
    if known == -1:
        return reciprocal(x)
    if known in _HALF_POWERS:
        # Unlike `sqrt`, `pow` ignores the sign of a zero or an infinity.
        return _HALF_POWERS[known](select(x == -math.inf, math.inf, x + 0.0))
    return relaxed(math_.PowF, x, exponent)


def power(x: Term, exponent: Term) -> Term:
    """For a few scalar exponents NumPy rounds just once. Its root differs at -0.0 and -inf."""
    if exponent.known == 0.5:
        return sqrt(x)
    if exponent.known is not None or exponent.value.block in current().payloads:
        return pow(x, exponent)
    raised = pow(x, exponent)
    for value, exact in ((0.5, sqrt(x)), (2, multiply(x, x)), (1, x), (-1, reciprocal(x))):
        raised = select(exponent == value, exact, raised)
    return raised


def hypot(*sides: Term) -> Term:
    """The root of the sum of squares, scaled so that they neither overflow nor vanish."""

    def length(terms: list[Term]) -> Term:
        return functools.reduce(operator.add, [x * x for x in terms]).apply(math_.Sqrt)

    if sides[0].dtype == F64:
        longest = functools.reduce(maximum, map(abs, sides))
        one, is_long, is_short = longest.like(1), longest > 2.0**500, longest < 2.0**-450
        scale = select(is_long, 2.0**-600, select(is_short, 2.0**600, one))
        inverse = select(is_long, 2.0**600, select(is_short, 2.0**-600, one))
        result = length([x * scale for x in sides]) * inverse
    else:
        result = length([x.to(F64) for x in sides]).to(sides[0].dtype)
    return select(functools.reduce(operator.or_, map(isinf, sides)), math.inf, result)


def logaddexp(x: Term, y: Term) -> Term:
    excess = (-abs(x - y)).apply(math_.Exp).apply(math_.Log1p)
    return select(x == y, x + math.log(2), maximum(x, y) + excess)


def logaddexp2(x: Term, y: Term) -> Term:
    excess = (-abs(x - y)).apply(math_.Exp2).apply(math_.Log1p) * math.log2(math.e)
    return select(x == y, x + 1, maximum(x, y) + excess)


def radians(x: Term) -> Term:
    return x * (x.like(math.pi) / 180)


def degrees(x: Term) -> Term:
    return x * (180 / x.like(math.pi))


def modf(x: Term) -> tuple[Term, Term]:
    whole = x.apply(math_.Trunc)
    return copysign(select(isinf(x), 0, x - whole), x), whole


def frexp(x: Term) -> tuple[Term, Term]:
    info = np.finfo(x.dtype)
    digits, field = info.nmant, (1 << info.nexp) - 1
    is_subnormal = abs(x) < float(info.smallest_normal)
    normal = bits(select(is_subnormal, x * 2.0**digits, x))
    bias = field // 2 - 1
    exponent = ((normal >> digits) & field) - bias
    exponent = select(is_subnormal, exponent - digits, exponent).to(I32)
    fraction = ((normal & ~(field << digits)) | bias << digits).bitcast(x.dtype)
    is_regular = isfinite(x) & (x != 0)
    return select(is_regular, fraction, x), select(is_regular, exponent, 0)


def ldexp(x: Term, exponent: Term) -> Term:
    return libm("ldexp", x, clamp(exponent, -(1 << 16), 1 << 16).to(I32))


def nextafter(x: Term, toward: Term) -> Term:
    pattern = bits(x)
    neighbour = select((x < toward) ^ (x < 0), pattern + 1, pattern - 1).bitcast(x.dtype)
    smallest = copysign(float(np.finfo(x.dtype).smallest_subnormal), toward)
    # Between the two zeros, NumPy before 2.5 keeps a float16 as it is.
    keeps = not np.signbit(np.nextafter(x.dtype.type(0.0), x.dtype.type(-0.0)))
    moved = select(x == toward, x if keeps else toward, select(x == 0, smallest, neighbour))
    return select(isnan(x) | isnan(toward), math.nan, moved)


def spacing(x: Term) -> Term:
    # NumPy steps away from zero, but for float16 it steps up.
    infinity = x.like(math.inf)
    toward = infinity if x.dtype == F16 else select(x < 0, -infinity, infinity)
    return select(isinf(x), math.nan, nextafter(x, toward) - x)


def in_single(kernel: Callable[..., Term], *operands: Term) -> Term:
    """A kernel of floats, computed in float32 if they are float16."""
    if operands[0].dtype != F16:
        return kernel(*operands)
    return kernel(*[x.to(F32) for x in operands]).to(F16)
