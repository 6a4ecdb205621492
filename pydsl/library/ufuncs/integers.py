"""NumPy's integer kernels, which are defined for every input."""

from __future__ import annotations

import operator

import numpy as np

from dialects import arith, py, scf
from dialects import math as math_
from dialects.arith.intervals import Interval
from pydsl.frontend.numbers import limits
from pydsl.library.ufuncs.terms import Term, check, maximum, minimum, power_by_squaring, select


def unsigned(x: Term) -> Term:
    return Term(x.value, np.dtype(f"u{x.dtype.itemsize}"))


def _log2(x: Term) -> int | None:
    """The exponent of a constant power of two."""
    known: int | None = x.known
    return known.bit_length() - 1 if known and known > 0 and known.bit_count() == 1 else None


def quotient_overflows(x: Term, y: Term) -> Term:
    return (x == limits(x.dtype)[0]) & (y == -1)


def _safe_divisor(x: Term, y: Term) -> Term:
    """`y`, or 1 where the processor would trap."""
    return select((y == 0) | quotient_overflows(x, y) if x.kind == "i" else y == 0, 1, y)


def floored_quotient(x: Term, y: Term) -> Term:
    """`x // y`, where `y` is not zero and the quotient fits."""
    if (shift := _log2(y)) is not None:
        return x >> shift
    (x_least, x_greatest), (y_least, y_greatest) = x.bounds, y.bounds
    is_natural = x_least >= 0 and y_least >= 0
    quotient = x.apply(arith.DivUI if is_natural else arith.FloorDivSI, y)
    if y_least >= 0:
        divisors = Interval(max(y_least, 1), max(y_greatest, 1))
        return quotient.within(*x.bounds.map(operator.floordiv, divisors))
    largest = max(-x_least, x_greatest)
    return quotient.within(-largest, largest)


def floored_remainder(x: Term, y: Term) -> Term:
    """`x % y`, where `y` is not zero."""
    if _log2(y) is not None:
        return x & y - 1
    (x_least, x_greatest), (y_least, y_greatest) = x.bounds, y.bounds
    if x_least >= 0 and y_least >= 0:
        return x.urem(y).within(0, min(x_greatest, max(y_greatest - 1, 0)))
    rest = x.apply(arith.RemSI, select(quotient_overflows(x, y), 1, y))
    if y_least >= 0:
        floored = rest.apply(py.WrapIndex, y)
    else:
        floored = select((rest != 0) & ((rest ^ y) < 0), rest + y, rest)
    return floored.within(min(y_least + 1, 0), max(y_greatest - 1, 0))


def floor_divide(x: Term, y: Term) -> Term:
    return select(y == 0, 0, floored_quotient(x, _safe_divisor(x, y)))


def remainder(x: Term, y: Term) -> Term:
    return floored_remainder(x, select(y == 0, 1, y))


def divmod(x: Term, y: Term) -> tuple[Term, Term]:
    return floor_divide(x, y), remainder(x, y)


def fmod(x: Term, y: Term) -> Term:
    return x.apply(arith.RemSI if x.kind == "i" else arith.RemUI, _safe_divisor(x, y))


def reciprocal(x: Term) -> Term:
    return select(abs(x) == 1, x, 0)


def sign(x: Term) -> Term:
    return maximum(minimum(x, 1), -1) if x.kind == "i" else minimum(x, 1)


def _shift_count(count: Term) -> Term:
    """A count that the processor accepts. NumPy reads a negative one as too large."""
    return Term(minimum(unsigned(count), count.width - 1).value, count.dtype)


def left_shift(x: Term, count: Term) -> Term:
    return select(unsigned(count) < x.width, x << _shift_count(count), 0)


def right_shift(x: Term, count: Term) -> Term:
    shifted = x >> _shift_count(count)
    return shifted if x.kind == "i" else select(count < x.width, shifted, 0)


def power(x: Term, exponent: Term) -> Term:
    check(exponent >= 0, ValueError, "Integers to negative integer powers are not allowed.")
    if exponent.known is not None:
        return power_by_squaring(x, max(exponent.known, 0), operator.mul)
    if x.kind == "i":
        return x.apply(math_.IPowI, maximum(exponent, 0))
    # The op reads its exponent as signed. Powers repeat with a period that divides `top // 2`.
    top = 1 << x.width - 1
    congruent = (exponent & top - 1) | top // 2
    return x.apply(math_.IPowI, select(exponent < top, exponent, congruent))


def gcd(x: Term, y: Term) -> Term:
    divisor, _ = scf.while_loop(
        [unsigned(abs(x)), unsigned(abs(y))],
        lambda _, b: b != 0,
        lambda a, b: [b, a.urem(b)],
    )
    return Term(divisor.value, x.dtype)


def lcm(x: Term, y: Term) -> Term:
    multiple = floor_divide(unsigned(abs(x)), unsigned(gcd(x, y))) * unsigned(abs(y))
    return Term(multiple.value, x.dtype)


def bit_count(x: Term) -> Term:
    return abs(x).apply(math_.CtPop).within(0, x.width)


def bit_length(x: Term) -> Term:
    return x.width - abs(x).apply(math_.CountLeadingZeros).within(0, x.width)
