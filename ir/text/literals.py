"""Printing strings, numbers and affine structures, which need no context."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence

from ir.affine import (
    AffineBinary,
    AffineConstant,
    AffineDim,
    AffineExpr,
    AffineMap,
    AffineSymbol,
    IntegerSet,
)
from ir.support.floats import FloatFormat

_is_bare = re.compile(r"[a-zA-Z_][a-zA-Z0-9_$.]*").fullmatch
_needs_escape = re.compile(r"[^ !#-\[\]-~]")

#: Upstream tries this many digits first, then as many as the type can need.
_SHORT_DIGITS = 6
#: The most zeros that upstream writes in order to avoid an exponent.
_MAX_PADDING = 3


def quoted(text: str) -> str:
    return f'"{_needs_escape.sub(_escape, text)}"'


def _escape(found: re.Match[str]) -> str:
    if found[0] == "\\":
        return "\\\\"
    # Most surrogates stand for no byte, but a Python string may hold them all the same.
    errors = "surrogateescape" if "\udc80" <= found[0] <= "\udcff" else "surrogatepass"
    return "".join(f"\\{byte:02X}" for byte in found[0].encode("utf-8", errors))


def bare_or_quoted(text: str) -> str:
    return text if _is_bare(text) else quoted(text)


def float_literal(bits: int, format: FloatFormat) -> str:
    """Upstream's decimal form where that reads back exactly; otherwise the bits in hexadecimal."""
    if finite := format.exact(bits):
        negative, significand, exponent = finite
        sign = "-" if negative else ""
        digits, power = _decimal(significand, exponent, _SHORT_DIGITS)
        short = f"{sign}{digits[0]}.{digits[1:]:0<{_SHORT_DIGITS}}e{power + len(digits) - 1:+03}"
        if format.encode(float(short)) == bits:
            return short
        precision = 2 + format.precision * 59 // 196
        full = sign + _place_point(*_decimal(significand, exponent, precision), precision)
        if "." in full and format.encode(float(full)) == bits:
            return full
    return f"0x{bits:X}"


def _decimal(significand: int, exponent: int, precision: int) -> tuple[str, int]:
    """At most `precision` digits, and the power of ten of the last.

    Upstream cuts the number down before it rounds, so its last digit is not always the nearest.
    """
    if significand == 0:
        return "0", 0
    zeros = (significand & -significand).bit_length() - 1
    significand, exponent = significand >> zeros, exponent + zeros
    number = significand << exponent if exponent >= 0 else significand * 5**-exponent
    spare_bits = number.bit_length() - (precision * 196 + 58) // 59  # 196/59 is about log2(10)
    cut = max(spare_bits, 0) * 59 // 196
    digits = str(number // 10**cut)
    power = min(exponent, 0) + cut
    if len(digits) > precision:
        power += len(digits) - precision
        digits = str(int(digits[:precision]) + (digits[precision] >= "5"))
    trimmed = digits.rstrip("0")
    return trimmed, power + len(digits) - len(trimmed)


def _place_point(digits: str, power: int, precision: int) -> str:
    leading = power + len(digits) - 1
    if 0 <= power <= _MAX_PADDING and leading < precision:
        return digits + "0" * power
    if power < 0 <= leading:
        return f"{digits[:power]}.{digits[power:]}"
    if -_MAX_PADDING <= leading < 0:
        return "0." + "0" * (-leading - 1) + digits
    return f"{digits[0]}.{digits[1:] or 0}E{leading:+}"


def _variable(expr: AffineDim | AffineSymbol) -> str:
    return f"{'s' if expr.is_symbolic else 'd'}{expr.position}"


def affine_expression(
    expr: AffineExpr,
    variable: Callable[[AffineDim | AffineSymbol], str] = _variable,
    tight: bool = False,
) -> str:
    """`tight` says that an operation needs brackets here."""
    if isinstance(expr, AffineConstant):
        return str(expr.value)
    if isinstance(expr, (AffineDim, AffineSymbol)):
        return variable(expr)
    assert isinstance(expr, AffineBinary)
    left = affine_expression(expr.lhs, variable, expr.kind != "+")
    match expr.kind, expr.rhs:
        case "*", AffineConstant(-1):
            text = f"-{left}"
        case "+", AffineBinary("*", term, AffineConstant(-1)):
            is_sum = isinstance(term, AffineBinary) and term.kind == "+"
            text = f"{left} - {affine_expression(term, variable, is_sum)}"
        case "+", AffineBinary("*", term, AffineConstant(factor)) if -(1 << 63) < factor < 0:
            text = f"{left} - {affine_expression(term, variable, True)} * {-factor}"
        case "+", AffineConstant(value) if -(1 << 63) < value < 0:
            text = f"{left} - {-value}"
        case kind, right:
            text = f"{left} {kind} {affine_expression(right, variable, kind != '+')}"
    return f"({text})" if tight else text


def _variables(owner: AffineMap | IntegerSet) -> str:
    dims = ", ".join(f"d{position}" for position in range(owner.dim_count))
    symbols = ", ".join(f"s{position}" for position in range(owner.symbol_count))
    return f"({dims})[{symbols}]" if symbols else f"({dims})"


def affine_map(map: AffineMap) -> str:
    return f"{_variables(map)} -> ({', '.join(affine_expression(e) for e in map.results)})"


def integer_set(set: IntegerSet) -> str:
    constraints = (
        f"{affine_expression(expr)} {'==' if is_equality else '>='} 0"
        for expr, is_equality in zip(set.constraints, set.equalities, strict=True)
    )
    return f"{_variables(set)} : ({', '.join(constraints)})"


def nested_list(items: list[str], shape: Sequence[int | None]) -> str:
    """Row-major `items` in one pair of square brackets for each dimension."""
    for extent in reversed(shape):
        step = extent or 1
        items = [f"[{', '.join(items[i : i + step])}]" for i in range(0, len(items), step)]
    return "".join(items)
