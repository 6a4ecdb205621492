"""Python's complex arithmetic from 3.14 on, which follows Annex G of C11.

A real operand is not made complex first, so it changes no zero's sign and meets no infinity. And a
product or quotient whose parts are both NaN is computed again, in case it is an infinity or a zero.
"""

from __future__ import annotations

import math
import operator
import sys
from collections.abc import Callable
from typing import Any

from dialects import arith
from dialects import math as math_
from pydsl.frontend.context import current
from pydsl.library.ufuncs import complexes
from pydsl.library.ufuncs.terms import (
    Term,
    branch,
    check,
    isfinite,
    isinf,
    isnan,
    make_complex,
    relaxed,
    select,
)

APPLIES = sys.version_info >= (3, 14)


def _by_parts(op: Any, alone: Callable[[Term], Term]) -> Callable[[Term, Term], Term]:
    """`alone` is what happens to the second imaginary part if there is no first."""

    def kernel(z: Term, w: Term) -> Term:
        if z.kind == w.kind:
            return relaxed(op, z, w)
        return make_complex(relaxed(op, z.real, w.real), z.imag if z.kind == "c" else alone(w.imag))

    return kernel


def _with_parts(z: Term, function: Callable[[Term], Term]) -> Term:
    return make_complex(function(z.real), function(z.imag))


def _direction(z: Term) -> Term:
    """Of an infinity: each part becomes 1 if it is infinite and otherwise 0, with its sign."""
    return _with_parts(z, lambda x: select(isinf(x), x.like(1), 0).apply(math_.CopySign, x))


def _recovered(plain: Term, again: Callable[[], Term]) -> Term:
    if not APPLIES or current().options.fastmath:
        return plain
    return branch(~(isnan(plain.real) & isnan(plain.imag)), lambda: plain, again, likely=True)


def multiply(z: Term, w: Term) -> Term:
    if z.kind != w.kind:
        factor, other = (w, z) if z.kind == "c" else (z, w)
        return _with_parts(other, lambda x: relaxed(arith.MulF, x, factor))
    plain = relaxed(arith.MulF, z, w)

    def without_nan(factor: Term) -> Term:
        zeroed = _with_parts(
            factor, lambda x: select(isnan(x), x.like(0).apply(math_.CopySign, x), x)
        )
        return select(isinf(factor), _direction(factor), zeroed)

    def again() -> Term:
        is_infinite = isinf(z) | isinf(w)
        for x in (z.real, z.imag):
            is_infinite |= isinf(x * w.real) | isinf(x * w.imag)
        product = without_nan(z) * without_nan(w)
        return select(is_infinite, _with_parts(product, lambda x: x * math.inf), plain)

    return _recovered(plain, again)


def recovered_quotient(plain: Term, z: Term, w: Term) -> Term:
    def scaled(top: Term, bottom: Term, scale: float) -> Term:
        real = top.real * bottom.real + top.imag * bottom.imag
        return make_complex(real * scale, (top.imag * bottom.real - top.real * bottom.imag) * scale)

    def again() -> Term:
        small = select(isinf(w) & isfinite(z), scaled(z, _direction(w), 0), plain)
        return select(isinf(z) & isfinite(w), scaled(_direction(z), w, math.inf), small)

    return _recovered(plain, again)


def mixed_quotient(z: Term, w: Term) -> Term:
    """One of the two is real."""
    check(w != 0, ZeroDivisionError, "division by zero")
    if z.kind == "c":
        return _with_parts(z, lambda x: relaxed(arith.DivF, x, w))
    is_wide, ratio, denominator = complexes.smith_divisor(w)
    real, imaginary = select(is_wide, z, z * ratio), -select(is_wide, z * ratio, z)
    plain = make_complex(real / denominator, imaginary / denominator)

    def again() -> Term:
        way = _direction(w)
        zero = make_complex(z * way.real * 0, -z * way.imag * 0)
        return select(isfinite(z) & isinf(w), zero, plain)

    return _recovered(plain, again)


KERNELS: dict[Any, Callable[[Term, Term], Term]] = {
    operator.add: _by_parts(arith.AddF, lambda x: x),
    operator.sub: _by_parts(arith.SubF, operator.neg),
    operator.mul: multiply,
}
"""Each takes two complex numbers, or a complex and a real one."""
