"""Arithmetic on Python ints, which raises `OverflowError` rather than wrap."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable
from typing import Any

from dialects import arith, py, scf
from dialects import math as math_
from ir.core import Op
from ir.types import IntegerType, i64
from pydsl.errors import CompileError
from pydsl.frontend.context import current, pure
from pydsl.frontend.facts import INT_MAX, INT_MIN, Bounded
from pydsl.library.ufuncs import integers
from pydsl.library.ufuncs.floats import copysign
from pydsl.library.ufuncs.loops import term
from pydsl.library.ufuncs.terms import (
    BOOL,
    F64,
    I64,
    U64,
    Term,
    branch,
    check,
    clamp,
    maximum,
    minimum,
    power_by_squaring,
    select,
)

EXACT_AS_FLOAT = 2**53
"""A float holds every int up to this."""

_OPS: dict[Any, type[arith.IntegerBinary]] = {
    operator.add: arith.AddI,
    operator.sub: arith.SubI,
    operator.mul: arith.MulI,
    operator.and_: arith.AndI,
    operator.or_: arith.OrI,
    operator.xor: arith.XOrI,
}


def check_fits(fits: Term) -> None:
    check(fits, OverflowError, "int too large for 64 bits")


def _checked(function: Callable[[Any, Any], Any], x: Term, y: Term) -> Term:
    least, greatest = x.bounds.map(function, y.bounds)
    if least >= INT_MIN and greatest <= INT_MAX:
        return function(x, y)  # type: ignore[no-any-return]
    op, context = _OPS[function], current()
    if context.options.checks and (key := ("fits", op, x.value, y.value)) not in context.known:
        py.CheckOverflow.of_operation(op.name, x.value, y.value, implicit=True)
        context.learn(key, True)
    return _assuming_no_overflow(op(x.value, y.value), least, greatest)


def _assuming_no_overflow(op: Op, least: int, greatest: int) -> Term:
    result = Term(pure(op), I64)
    if result.value.owner is not op:
        # The value is shared with an earlier NumPy op, which may wrap, so it gets no bounds.
        return result
    return result.within(*(min(max(end, INT_MIN), INT_MAX) for end in (least, greatest)))


add = functools.partial(_checked, operator.add)
subtract = functools.partial(_checked, operator.sub)
multiply = functools.partial(_checked, operator.mul)


def negative(x: Term) -> Term:
    return subtract(x.like(0), x)


def absolute(x: Term) -> Term:
    if x.bounds[0] > INT_MIN:
        return abs(x)
    check_fits(x != INT_MIN)
    return _assuming_no_overflow(math_.AbsI(x.value), 0, INT_MAX)


def _cannot_trap(divisor: Term, message: str) -> bool:
    """Check a divisor, and say whether what follows may count on the check."""
    check(divisor != 0, ZeroDivisionError, message)
    return current().options.checks and divisor.known != 0


def floor_divide(x: Term, y: Term) -> Term:
    is_guarded = _cannot_trap(y, "integer division or modulo by zero")
    check_fits(~integers.quotient_overflows(x, y))
    return integers.floored_quotient(x, y) if is_guarded else integers.floor_divide(x, y)


def remainder(x: Term, y: Term) -> Term:
    is_guarded = _cannot_trap(y, "integer modulo by zero")
    return integers.floored_remainder(x, y) if is_guarded else integers.remainder(x, y)


def true_divide(x: Term, y: Term) -> Term:
    check(y != 0, ZeroDivisionError, "division by zero")
    quotient = x.to(F64) / y.to(F64)
    if y.known is not None and y.known.bit_count() <= 1:
        return quotient
    dividend, divisor = integers.unsigned(abs(x)), integers.unsigned(abs(y))
    return branch(
        maximum(dividend, divisor) <= EXACT_AS_FLOAT,
        lambda: quotient,
        lambda: copysign(_long_division(dividend, maximum(divisor, 1)), quotient),
    )


def _long_division(dividend: Term, divisor: Term) -> Term:
    """The quotient rounded once, where converting the operands would round them first."""

    def next_bit(quotient: Term, rest: Term, scale: Term) -> list[Term]:
        bit = (rest << 1) >= divisor
        return [quotient << 1 | bit.to(U64), (rest << 1) - select(bit, divisor, 0), scale * 0.5]

    quotient, rest, scale = scf.while_loop(
        [
            dividend.udiv(divisor),
            dividend.urem(divisor),
            Term(1, F64),
        ],
        lambda quotient, rest, _: (quotient < 4 * EXACT_AS_FLOAT) & (rest != 0),
        next_bit,
    )
    return (quotient | minimum(rest, 1)).to(F64) * scale


def left_shift(x: Term, count: Term) -> Term:
    check(count >= 0, ValueError, "negative shift count")
    places = clamp(count, 0, 63)
    least, greatest = x.bounds.map(operator.lshift, places.bounds)
    if least >= INT_MIN and greatest <= INT_MAX and count.bounds[1] < 64:
        return x << places
    if places.known is not None and places.known < 63:
        return multiply(x, x.like(1 << places.known))
    shifted = x << places
    check_fits(((shifted >> places) == x) & ((count < 64) | (x == 0)))
    return shifted


def right_shift(x: Term, count: Term) -> Term:
    check(count >= 0, ValueError, "negative shift count")
    return x >> clamp(count, 0, 63)


def power(x: Term, exponent: Term) -> Term:
    """`x ** exponent`, unless the exponent is a negative constant, which gives a float."""
    check((x != 0) | (exponent >= 0), ZeroDivisionError, "0.0 cannot be raised to a negative power")
    check(
        exponent >= 0,
        ValueError,
        "an int to a negative power would be a float: make the base a float",
    )
    if exponent.known is not None:
        return power_by_squaring(x, max(exponent.known, 0), multiply)
    if x.known == -1:
        return 1 - (exponent & 1) * 2
    if x.known == 2:
        check_fits(exponent < 63)
        return x.like(1) << clamp(exponent, 0, 62)
    return scf.while_loop(
        [x.like(1), x, exponent],
        lambda _result, _square, rest: rest > 0,
        lambda result, square, rest: [
            multiply(result, select((rest & 1) == 1, square, 1)),
            multiply(square, select(rest > 1, square, 1)),
            rest >> 1,
        ],
    )[0]


def round_to_digits(x: Term, digits: Term) -> Term:
    """`round(x, digits)`: the nearest multiple of a power of ten, and of two the even one."""

    def rounded() -> Term:
        places = -clamp(digits, -20, -1)
        magnitude = integers.unsigned(abs(x))
        unit = integers.power(magnitude.like(10), integers.unsigned(minimum(places, 19)))
        count, rest = integers.divmod(magnitude, unit)
        half = unit >> 1
        goes_up = (rest > half) | ((rest == half) & ((count & 1) == 1))
        nearest = select(places < 20, select(goes_up, count + 1, count) * unit, 0)
        check_fits(nearest <= INT_MAX)
        return select(x < 0, -nearest, nearest).to(I64)

    return branch(digits < 0, rounded, lambda: x)


def is_big(number: Any) -> bool:
    """Whether this is a constant that does not fit 64 bits."""
    return type(number) is int and not INT_MIN <= number <= INT_MAX


def with_big_constant(function: Any, left: Any, right: Any) -> Term:
    """An operator of an int and a constant beyond 64 bits, whose result may well fit."""
    if function in _OPS:
        return _in_wider_type(_OPS[function], left, right)
    if is_big(right) and function in (operator.floordiv, operator.mod):
        x = term(left, I64)
        is_below = x < 0 if right > 0 else x > 0
        quotient = select(is_below, x.like(-1), 0)
        if function is operator.floordiv:
            return quotient
        return _in_wider_type(arith.AddI, left, right, only_if=is_below)
    is_float_power_of_two = is_big(right) and right.bit_count() == 1 and right.bit_length() < 1000
    if function is operator.truediv and is_float_power_of_two:
        return term(left, F64) / float(right)
    raise CompileError(
        f"{left if is_big(left) else right} does not fit the 64 bits that an int has here",
        help="make it a float, or compute in np.uint64",
    )


def _in_wider_type(op: Any, left: Any, right: Any, only_if: Term | None = None) -> Term:
    wide = IntegerType((left if is_big(left) else right).bit_length() // 64 * 64 + 128)
    x, y = (
        Bounded(each, wide) if is_big(each) else Bounded(term(each, I64)).cast(arith.ExtSI, wide)
        for each in (left, right)
    )
    exact = Bounded(True if only_if is None else only_if).select(x.apply(op, y), x)
    narrow = exact.cast(arith.TruncI, i64)
    check_fits(Term((exact == narrow.cast(arith.ExtSI, wide)).value, BOOL))
    return Term(narrow.value, I64)
