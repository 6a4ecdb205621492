"""Arithmetic on Python's floats and complex numbers, which raises where NumPy's does not."""

from __future__ import annotations

import functools
import operator

from dialects import arith, scf
from dialects import math as math_
from pydsl.library.scalars import annex_g
from pydsl.library.ufuncs import complexes, floats
from pydsl.library.ufuncs.terms import (
    BOOL,
    I64,
    Term,
    branch,
    check,
    isfinite,
    isinf,
    libm,
    make_complex,
    relaxed,
    select,
)


def check_range(result: Term, *operands: Term, message: str = "math range error") -> Term:
    """Raise `OverflowError` if finite operands gave an infinity."""
    are_finite = functools.reduce(operator.and_, map(isfinite, operands))
    check(~(isinf(result) & are_finite), OverflowError, message)
    return result


def divide(x: Term, y: Term) -> Term:
    check(y != 0, ZeroDivisionError, "float division by zero")
    return relaxed(arith.DivF, x, y)


def floor_divide(x: Term, y: Term) -> Term:
    check(y != 0, ZeroDivisionError, "float floor division by zero")
    return floats.floored_quotient(x, y)


def remainder(x: Term, y: Term) -> Term:
    check(y != 0, ZeroDivisionError, "float modulo by zero")
    return floats.remainder(x, y)


def is_fraction(x: Term) -> Term:
    if x.known is not None:
        return Term(x.known % 1 > 0, BOOL)
    if isinstance(x.value.owner, arith.SIToFP | arith.UIToFP):
        return Term(False, BOOL)
    return x.apply(math_.Floor) < x


def is_pole(base: Term, exponent: Term) -> Term:
    return (base == 0) & (exponent < 0) & isfinite(exponent)


def is_complex_power(base: Term, exponent: Term) -> Term:
    return (base < 0) & isfinite(base) & is_fraction(exponent)


def finite_power(base: Term, exponent: Term) -> Term:
    result = floats.pow(base, exponent)
    if exponent.known is not None and -0.5 <= exponent.known <= 1:
        return result
    return check_range(result, base, exponent, message="numerical result out of range")


def power(base: Term, exponent: Term) -> Term:
    check(~is_pole(base, exponent), ZeroDivisionError, "0.0 cannot be raised to a negative power")
    check(
        ~is_complex_power(base, exponent),
        ValueError,
        "a negative number to a fractional power would be complex: make the base complex",
    )
    return finite_power(base, exponent)


def complex_absolute(z: Term) -> Term:
    return check_range(abs(z), z, message="absolute value too large")


def complex_divide(z: Term, w: Term, message: str = "complex division by zero") -> Term:
    if z.kind != w.kind:
        return annex_g.mixed_quotient(z, w)
    check(w != 0, ZeroDivisionError, message)
    # Not `complex.div`: CPython divides by the denominator where NumPy multiplies by its inverse.
    is_wide, ratio, denominator = complexes.smith_divisor(w)
    real = select(is_wide, z.real + z.imag * ratio, z.real * ratio + z.imag)
    imaginary = select(is_wide, z.imag - z.real * ratio, z.imag * ratio - z.real)
    plain = make_complex(real / denominator, imaginary / denominator)
    return annex_g.recovered_quotient(plain, z, w)


def _natural_power(z: Term, count: Term) -> Term:
    """With the products in CPython's order, which starts from 1."""
    times = annex_g.multiply if annex_g.APPLIES else operator.mul
    if count.known is not None:
        result = z.like(1)
        for bit in reversed(f"{count.known:b}"):
            result = times(result, z) if bit == "1" else result
            z = times(z, z)
        return result
    return scf.while_loop(
        [z.like(1), z, count],
        lambda _result, _square, rest: rest > 0,
        lambda result, square, rest: [
            select((rest & 1) == 1, times(result, square), result),
            times(square, square),
            rest >> 1,
        ],
    )[0]


def complex_power(z: Term, exponent: Term) -> Term:
    of_zero = "0.0 to a negative or complex power"

    def by_products() -> Term:
        n = exponent.real.to(I64)
        product = _natural_power(z, abs(n))
        return branch(n < 0, lambda: complex_divide(z.like(1), product, of_zero), lambda: product)

    def in_polar_form() -> Term:
        a, b = exponent.real, exponent.imag
        radius, angle = libm("hypot", z.real, z.imag), libm("atan2", z.imag, z.real)
        length, phase = libm("pow", radius, a), angle * a
        length = select(b == 0, length, length / libm("exp", angle * b))
        phase = select(b == 0, phase, phase + b * libm("log", radius))
        check(~select(z == 0, (b != 0) | (a < 0), isinf(phase)), ZeroDivisionError, of_zero)
        general = make_complex(length * libm("cos", phase), length * libm("sin", phase))
        return select(z == 0, 0, general)

    is_small = (exponent.imag == 0) & ~is_fraction(exponent.real) & (abs(exponent.real) <= 100)
    result = branch(is_small, by_products, in_polar_form)
    check(~isinf(result), OverflowError, "complex exponentiation")
    return result
