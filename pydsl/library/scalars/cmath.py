"""The `cmath` module, whose values are C99's."""

from __future__ import annotations

import cmath
import functools
import math
from typing import Any

from dialects import complex as complex_
from dialects import math as math_
from pydsl.frontend.context import call
from pydsl.frontend.registry import foldable, rule
from pydsl.frontend.values import Number
from pydsl.library.scalars import inexact
from pydsl.library.scalars.math import Predicate, check_domain, define, is_close
from pydsl.library.scalars.operators import are_numbers
from pydsl.library.ufuncs import complexes
from pydsl.library.ufuncs.complexes import from_libm
from pydsl.library.ufuncs.floats import copysign
from pydsl.library.ufuncs.loops import term
from pydsl.library.ufuncs.terms import C128, Term, isfinite, isinf, isnan, make_complex, select


def _complex(number: Any) -> Term:
    return term(number, C128)


def _infinite_angle(matters: Predicate, turned: bool = False) -> Predicate:
    """The domain error for an infinite angle: the imaginary part, or if `turned` the real."""

    def is_outside(z: Term) -> Term:
        angle, growth = (z.real, z.imag) if turned else (z.imag, z.real)
        return isinf(angle) & matters(growth)

    return is_outside


def _is_number(x: Term) -> Term:
    return ~isnan(x)


def _phase(z: Term) -> Term:
    return z.imag.apply(math_.Atan2, z.real)


def _rect(radius: Term, angle: Term) -> Term:
    check_domain(isinf(angle) & (radius != 0) & ~isnan(radius))
    real, imaginary = radius * angle.apply(math_.Cos), radius * angle.apply(math_.Sin)
    on_axis = select(isnan(radius), 0, copysign(1, radius) * angle)
    general = make_complex(real, select(angle == 0, on_axis, imaginary))
    unknown_angle = select(isinf(radius), radius.like(math.inf), math.nan)
    special = select(radius == 0, 0, make_complex(unknown_angle, math.nan))
    return select(isfinite(angle), general, special)


_define = functools.partial(define, convert=_complex)

_define(cmath.sqrt, complex_.Sqrt)
_define(cmath.exp, complex_.Exp, _infinite_angle(lambda x: x > -math.inf), overflows=True)
_define(cmath.log, complex_.Log, lambda z: z == 0)
_define(cmath.log10, lambda z: complexes.log_to_base(z, 10), lambda z: z == 0)
_define(cmath.sinh, from_libm("csinh"), _infinite_angle(_is_number), overflows=True)
_define(cmath.cosh, from_libm("ccosh"), _infinite_angle(_is_number), overflows=True)
_define(cmath.tanh, complex_.Tanh, _infinite_angle(isfinite))
_define(cmath.sin, complex_.Sin, _infinite_angle(_is_number, turned=True), overflows=True)
_define(cmath.cos, complex_.Cos, _infinite_angle(_is_number, turned=True), overflows=True)
_define(cmath.tan, complex_.Tan, _infinite_angle(isfinite, turned=True))
_define(cmath.asin, from_libm("casin"))
_define(cmath.acos, from_libm("cacos"))
_define(cmath.atan, from_libm("catan"), lambda z: (z.real == 0) & (abs(z.imag) == 1))
_define(cmath.asinh, from_libm("casinh"))
_define(cmath.acosh, from_libm("cacosh"))
_define(cmath.atanh, from_libm("catanh"), lambda z: (abs(z.real) == 1) & (z.imag == 0))
_define(cmath.phase, _phase)
_define(cmath.polar, lambda z: (inexact.complex_absolute(z), _phase(z)))
_define(cmath.isnan, isnan)
_define(cmath.isinf, isinf)
_define(cmath.isfinite, isfinite)
define(cmath.rect, _rect)
foldable(cmath.isclose)


@rule(cmath.log, when=lambda *arguments: len(arguments) == 2 and are_numbers(*arguments))
def log_to_base(number: Any, base: Any, /) -> Number:
    divisor = term(call(cmath.log, base))
    check_domain(divisor == 0)
    dividend = _complex(number).apply(complex_.Log)
    return inexact.complex_divide(dividend, divisor).number(python=True)


@rule(cmath.isclose, when=are_numbers)
def isclose(a: Any, b: Any, *, rel_tol: Any = 1e-9, abs_tol: Any = 0.0) -> Number:
    return is_close(_complex(a), _complex(b), rel_tol, abs_tol)
