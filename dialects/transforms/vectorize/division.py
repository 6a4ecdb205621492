"""Integer division on vectors, for which processors have no instruction.

Small integers are divided as floats: the quotient is never rounded onto or past a whole number, so
it is exact. A constant 64-bit divisor becomes a multiplication, which serves numbers of any size.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from dialects import arith, math, scf, vector
from dialects.arith.expr import Expr
from dialects.lowering.elementary.floats import from_bits, shift_down, to_bits
from ir.core import Op, Value
from ir.types import element_type, f32, f64, i64, index


class Division(NamedTuple):
    rounding: Callable[[Value], Op]
    is_signed: bool
    gives_remainder: bool = False


DIVISIONS = {
    "arith.divsi": Division(math.Trunc, True),
    "arith.divui": Division(math.Trunc, False),
    "arith.remsi": Division(math.Trunc, True, gives_remainder=True),
    "arith.remui": Division(math.Trunc, False, gives_remainder=True),
    "arith.floordivsi": Division(math.Floor, True),
    "arith.ceildivsi": Division(math.Ceil, True),
    "arith.ceildivui": Division(math.Ceil, False),
}

_SMALL = 1 << 50
_SHIFTER = 1.5 * 2**52
"""Its low bits hold a small integer as it is, which spares conversions that AVX2 lacks."""


def divide(kind: Division, left: Value, right: Value, by_lanes: Callable[[], Value]) -> Value:
    """`by_lanes` builds the slow way, for vectors in which a number is too large for a float."""
    element = element_type(left.type)
    if element not in (i64, index):
        floats = f32 if Expr(left).element.width <= 16 else f64
        there = arith.SIToFP if kind.is_signed else arith.UIToFP
        back = arith.FPToSI if kind.is_signed else arith.FPToUI
        x, y = (Expr(value).cast(there, floats) for value in (left, right))
        return _in_floats(kind, x, y).cast(back, element).value
    x, y = Expr(left), Expr(right)
    if element is index:
        x, y = x.cast(arith.IndexCast, i64), y.cast(arith.IndexCast, i64)

    def restored(found: Expr) -> Value:
        return (found if element is i64 else found.cast(arith.IndexCast, index)).value

    def quickly() -> Value:
        return restored(_to_integer(_in_floats(kind, _to_float(x), _to_float(y))))

    divisor = arith.constant_value(right)
    if isinstance(divisor, int) and divisor > 1 and kind.rounding is not math.Ceil:
        return restored(_by_constant(kind, x, divisor))
    both = (x + _SMALL) | (y + _SMALL) if kind.is_signed else x | y
    is_large = vector.Reduction("or", both.compare("uge", 2 * _SMALL).value).result
    return scf.if_else(is_large, by_lanes, quickly)[0]


def _in_floats(kind: Division, x: Expr, y: Expr) -> Expr:
    quotient = (x / y).apply(kind.rounding)
    return x - quotient * y if kind.gives_remainder else quotient


def _by_constant(kind: Division, x: Expr, divisor: int) -> Expr:
    if not kind.is_signed:
        quotient = _unsigned_quotient(x, divisor)
    elif kind.rounding is math.Floor:
        sign = x >> 63
        quotient = _unsigned_quotient(x ^ sign, divisor) ^ sign
    else:
        sign = x >> 63
        quotient = (_unsigned_quotient((x ^ sign) - sign, divisor) ^ sign) - sign
    return x - quotient * divisor if kind.gives_remainder else quotient


def _unsigned_quotient(x: Expr, divisor: int) -> Expr:
    """Granlund and Montgomery's product with a reciprocal of 65 bits, whose top bit is implied."""
    bits = (divisor - 1).bit_length()
    part = _upper_half(x, (((1 << bits) - divisor) << 64) // divisor + 1)
    return shift_down(part + shift_down(x - part, 1), bits - 1)


def _upper_half(x: Expr, factor: int) -> Expr:
    """Of a product of 128 bits. Vectors multiply only halves of 32 bits without loss."""
    mask = (1 << 32) - 1
    high, low = shift_down(x, 32), x & mask
    middle = high * (factor & mask) + shift_down(low * (factor & mask), 32)
    crossed = low * (factor >> 32) + (middle & mask)
    return high * (factor >> 32) + shift_down(middle, 32) + shift_down(crossed, 32)


def _to_float(x: Expr) -> Expr:
    return from_bits(x + f64.format.encode(_SHIFTER)) - _SHIFTER


def _to_integer(x: Expr) -> Expr:
    return to_bits(x + _SHIFTER) - f64.format.encode(_SHIFTER)
