"""`round(x, digits)` of a float, which rounds its exact value to a decimal, and that to a float.

A power of ten is a power of two, which scales exactly, times a power of five. That is held as the
sum of two floats, as is each product with it: exactly up to 22 digits, and to 95 bits beyond.
"""

from __future__ import annotations

import sys
from collections.abc import Callable

from dialects import math as math_
from dialects import scf
from pydsl.library.scalars.inexact import check_range
from pydsl.library.ufuncs.floats import copysign
from pydsl.library.ufuncs.terms import F64, Term, branch, clamp, select

Pair = tuple[Term, Term]
"""A double-double: a float and its rounding error."""
Scaling = Callable[[Term, Pair], Pair]

_FEWEST_DIGITS, _MOST_DIGITS = -309, 324
"""Every float rounds to zero at the fewest digits, and to itself at the most."""


def _fma(a: Term, b: Term, c: Term) -> Term:
    return a.apply(math_.Fma, b, c)


def _sum(large: Term, small: Term) -> Pair:
    total = large + small
    return total, small - (total - large)


def _times(x: Term, factor: Pair) -> Pair:
    high, low = factor
    product = x * high
    return _sum(product, _fma(x, low, _fma(x, high, -product)))


def _over(x: Term, divisor: Pair) -> Pair:
    high, low = divisor
    quotient = x / high
    return _sum(quotient, _fma(-quotient, low, _fma(-quotient, high, x)) / high)


def _powers(n: Term) -> tuple[Term, Pair]:
    """`2 ** n` and `5 ** n`."""
    if n.known is not None:
        high = float(5**n.known)
        return Term(2**n.known, F64), (Term(high, F64), Term(5**n.known - int(high), F64))
    one = Term(1, F64)
    _, two, *five = scf.while_loop(
        [n, one, one, one.like(0)],
        lambda rest, *_: rest > 0,
        lambda rest, two, high, low: [rest - 1, two * 2, *_times(one.like(5), (high, low))],
    )
    return two, (five[0], five[1])


def _round(x: Term, two: Term, five: Pair, forth: Scaling, back: Scaling) -> Term:
    scaled, excess = forth(x * two, five)
    whole = scaled.apply(math_.RoundEven)
    only_seems_a_tie = (abs(scaled - whole) == 0.5) & (excess != 0)
    whole = select(only_seems_a_tie, scaled + copysign(0.5, excess), whole)
    high, low = back(whole, five)
    result = high / two
    # A subnormal result has just been rounded a second time.
    mended = result + ((high - result * two) + low) / two
    result = select(abs(result) < sys.float_info.min, mended, result)
    return select(abs(scaled) < 2.0**53, copysign(result, x), x)


def round_to_digits(x: Term, digits: Term) -> Term:
    two, five = _powers(abs(clamp(digits, _FEWEST_DIGITS, _MOST_DIGITS)))
    return branch(
        digits >= 0,
        lambda: _round(x, two, five, _times, _over),
        lambda: check_range(
            _round(x, 1 / two, five, _over, _times),
            x,
            message="rounded value too large to represent",
        ),
    )
