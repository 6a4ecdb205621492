"""The `math` module's functions of floats."""

from __future__ import annotations

import functools
import math
import operator
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from dialects import arith
from dialects import math as math_
from pydsl.frontend.context import call
from pydsl.frontend.registry import foldable, hands_on, implements, keeps_classes, primitive, rule
from pydsl.frontend.values import Number
from pydsl.library.scalars import inexact
from pydsl.library.scalars.conversions import integer, real, to_int, whole
from pydsl.library.scalars.inexact import check_range
from pydsl.library.scalars.operators import are_numbers, check_types
from pydsl.library.ufuncs import floats
from pydsl.library.ufuncs.loops import type_of
from pydsl.library.ufuncs.terms import (
    I64,
    Term,
    check,
    isfinite,
    isinf,
    isnan,
    libm,
    relaxed,
    select,
)

Predicate = Callable[..., Term]


def check_domain(is_outside: Term) -> None:
    check(~is_outside, ValueError, "math domain error")


def define(
    function: Callable[..., Any],
    kernel: Any,
    outside: Predicate | None = None,
    overflows: bool = False,
    convert: Callable[[Any], Term] = real,
) -> None:
    """Compile a function of numbers to an op or a kernel, with its domain and range errors."""
    compute = functools.partial(relaxed, kernel) if isinstance(kernel, type) else kernel

    def build(*numbers: Any) -> Any:
        check_types(function, *numbers)
        operands = [convert(number) for number in numbers]
        if outside is not None:
            check_domain(outside(*operands))
        result = compute(*operands)
        if isinstance(result, tuple):
            return tuple(part.number(python=True) for part in result)
        return (check_range(result, *operands) if overflows else result).number(python=True)

    rule(function, when=are_numbers)(build)
    foldable(function)


def _from_libm(name: str) -> Callable[..., Term]:
    return functools.partial(libm, name)


def _is_not_positive(x: Term) -> Term:
    return x <= 0


def _is_gamma_pole(x: Term) -> Term:
    return (x <= 0) & ~inexact.is_fraction(x)


def _has_no_remainder(x: Term, y: Term) -> Term:
    return (isinf(x) & ~isnan(y)) | ((y == 0) & ~isnan(x))


def _has_no_real_power(x: Term, y: Term) -> Term:
    return inexact.is_pole(x, y) | inexact.is_complex_power(x, y)


def _frexp(x: Term) -> tuple[Term, Term]:
    fraction, exponent = floats.frexp(x)
    return fraction, exponent.to(I64)


def _ulp(x: Term) -> Term:
    size = abs(x)
    above = floats.nextafter(size, x.like(math.inf))
    return select(isinf(x), size, select(isinf(above), math.ulp(np.finfo(float).max), above - size))


define(math.sqrt, math_.Sqrt, lambda x: x < 0)
define(math.cbrt, math_.Cbrt)
define(math.pow, inexact.finite_power, _has_no_real_power)
define(math.hypot, floats.hypot)
define(math.exp, math_.Exp, overflows=True)
define(math.exp2, math_.Exp2, overflows=True)
define(math.expm1, math_.ExpM1, overflows=True)
define(math.log, math_.Log, _is_not_positive)
define(math.log2, math_.Log2, _is_not_positive)
define(math.log10, math_.Log10, _is_not_positive)
define(math.log1p, math_.Log1p, lambda x: x <= -1)
define(math.sin, math_.Sin, isinf)
define(math.cos, math_.Cos, isinf)
define(math.tan, math_.Tan, isinf)
define(math.asin, math_.Asin, lambda x: abs(x) > 1)
define(math.acos, math_.Acos, lambda x: abs(x) > 1)
define(math.atan, math_.Atan)
define(math.atan2, math_.Atan2)
define(math.sinh, math_.Sinh, overflows=True)
define(math.cosh, math_.Cosh, overflows=True)
define(math.tanh, math_.Tanh)
define(math.asinh, math_.Asinh)
define(math.acosh, math_.Acosh, lambda x: x < 1)
define(math.atanh, math_.Atanh, lambda x: abs(x) >= 1)
define(math.radians, floats.radians)
define(math.degrees, floats.degrees)
define(math.erf, math_.Erf)
define(math.erfc, math_.Erfc)
define(math.gamma, _from_libm("tgamma"), _is_gamma_pole, overflows=True)
define(math.lgamma, _from_libm("lgamma"), lambda x: _is_gamma_pole(x) & isfinite(x), overflows=True)
define(math.fabs, abs)
define(math.copysign, floats.copysign)
define(math.fmod, arith.RemF, _has_no_remainder)
define(math.remainder, _from_libm("remainder"), _has_no_remainder)
define(math.modf, floats.modf)
define(math.frexp, _frexp)
define(math.nextafter, floats.nextafter)
define(math.ulp, _ulp)
define(math.isnan, isnan)
define(math.isinf, isinf)
define(math.isfinite, isfinite)
foldable(math.floor, math.ceil, math.trunc, math.ldexp, math.isclose, math.dist)


@rule(math.log, when=lambda *arguments: len(arguments) == 2 and are_numbers(*arguments))
def log_to_base(x: Any, base: Any, /) -> Any:
    return call(operator.truediv, call(math.log, x), call(math.log, base))


def _to_integer(function: Any, op: Any, number: Any, /) -> Number:
    check_types(function, number)
    type = type_of(number)
    if type.kind in "biu" and hasattr(type.cls, f"__{function.__name__}__"):
        return to_int(number)
    return whole(real(number).apply(op)).number(python=True)


for _function, _op in (
    (math.floor, math_.Floor),
    (math.ceil, math_.Ceil),
    (math.trunc, math_.Trunc),
):
    rule(_function, when=are_numbers)(functools.partial(_to_integer, _function, _op))


@rule(math.ldexp, when=are_numbers)
def ldexp(x: Any, exponent: Any, /) -> Number:
    check_types(math.ldexp, x, exponent)
    return check_range(floats.ldexp(real(x), integer(exponent)), real(x)).number(python=True)


if sys.version_info >= (3, 13):

    def _fma(a: Term, b: Term, c: Term) -> Term:
        result = a.apply(math_.Fma, b, c)
        check_domain(isnan(result) & ~(isnan(a) | isnan(b) | isnan(c)))
        return result

    define(math.fma, _fma, overflows=True)


def is_close(a: Term, b: Term, relative: Any, absolute: Any) -> Number:
    rel_tol, abs_tol = real(relative), real(absolute)
    check(~((rel_tol < 0) | (abs_tol < 0)), ValueError, "tolerances must be non-negative")
    gap = abs(a - b)
    is_near = (gap <= rel_tol * abs(a)) | (gap <= rel_tol * abs(b)) | (gap <= abs_tol)
    return ((a == b) | (is_near & ~isinf(a) & ~isinf(b))).number(python=True)


@rule(math.isclose, when=are_numbers)
def isclose(a: Any, b: Any, *, rel_tol: Any = 1e-9, abs_tol: Any = 0.0) -> Number:
    return is_close(real(a), real(b), rel_tol, abs_tol)


@implements(math.dist)
def dist(p: Sequence[float], q: Sequence[float], /) -> float:
    if len(p) != len(q):
        raise ValueError("both points must have the same number of dimensions")
    longest = 0.0
    for a, b in zip(p, q):  # noqa: B905
        longest = max(longest, abs(float(a) - float(b)))
    if longest == math.inf:
        return longest
    scale = 2.0**-600 if longest > 2.0**450 else 2.0**600 if longest < 2.0**-450 else 1.0
    total = error = 0.0
    for a, b in zip(p, q):  # noqa: B905
        side = (float(a) - float(b)) * scale
        total, lost = two_sum(total, side * side)
        error += lost
    return math.sqrt(total + error) / scale


@primitive
def two_sum(a: Any, b: Any) -> tuple[Any, Any]:
    """The rounded sum and its error, which `fastmath=True` would take to be zero."""
    x, y = real(a), real(b)
    is_first_larger = abs(x) >= abs(y)
    large, small = select(is_first_larger, x, y), select(is_first_larger, y, x)
    total = large + small
    return total.number(python=True), (small - (total - large)).number(python=True)


@implements(math.fsum)
@keeps_classes
def fsum(numbers: Iterable[float], /) -> float:
    """Shewchuk's exact sum, as floats of rising size whose bits do not overlap."""
    partials = np.empty(_FLOAT_BIT_POSITIONS)
    count, special, infinities = 0, 0.0, 0.0
    for number in numbers:
        x = float(number)
        if not math.isfinite(x):
            special += x
            infinities += x if math.isinf(x) else 0.0
            count = 0
            continue
        kept = 0
        for i in range(count):
            x, error = two_sum(x, partials[i])
            if math.isinf(x):
                raise OverflowError("intermediate overflow in fsum")
            if error:
                partials[kept] = error
                kept += 1
        partials[kept] = x
        count = kept + (x != 0)
    if math.isnan(infinities):
        raise ValueError("-inf + inf in fsum")
    return special or _round_partials(partials, count)


_FLOAT_BIT_POSITIONS = 2100


def _round_partials(partials: Any, count: int) -> float:
    total = error = 0.0
    while count and not error:
        count -= 1
        total, error = two_sum(total, partials[count])
    if count and (error < 0) == (partials[count - 1] < 0):
        # If the sum so far was a tie, the smaller partials break it.
        beyond, lost = two_sum(total, 2 * error)
        if not lost:
            return float(beyond)
    return total


hands_on(math.prod)


@implements(math.prod)
@keeps_classes
def prod(numbers: Iterable[Any], /, *, start: Any = 1) -> Any:
    product = start
    for number in numbers:
        product = product * number
    return product
