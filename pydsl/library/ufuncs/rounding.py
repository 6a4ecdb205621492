"""`np.round` of one element, which scales, rounds and scales back."""

from __future__ import annotations

from typing import Any

from dialects import math as math_
from dialects import scf
from pydsl.frontend.raising import fail
from pydsl.frontend.values import Number
from pydsl.library.ufuncs.floats import in_single
from pydsl.library.ufuncs.loops import term
from pydsl.library.ufuncs.terms import F16, F64, I64, Term, branch, clamp, make_complex, select

_BEYOND_FLOATS = 400
"""A number of decimals whose power of ten is infinite."""


def around(number: Any, decimals: Any = 0) -> Number:
    x, places = term(number), clamp(term(decimals, I64), -_BEYOND_FLOATS, _BEYOND_FLOATS)
    if x.kind == "b":
        if places.known != 0:
            fail(TypeError, "cannot round a bool to a number of decimals")
        return x.to(F16).number()
    if x.kind == "c":
        return make_complex(_round(x.real, places), _round(x.imag, places)).number()
    if x.kind == "f":
        return _round(x, places).number()
    return branch(places < 0, lambda: _round(x.to(F64), places).to(x.dtype), lambda: x).number()


def _round(x: Term, places: Term) -> Term:
    def nearest(y: Term) -> Term:
        return in_single(lambda single: single.apply(math_.RoundEven), y)

    scale = power_of_ten(abs(places)).to(x.dtype)
    return select(places < 0, nearest(x / scale) * scale, nearest(x * scale) / scale)


def power_of_ten(exponent: Term) -> Term:
    """By repeated products, as NumPy does. It is exact up to 10**22."""
    if exponent.known is not None:
        power = 1.0
        for _ in range(exponent.known):
            power *= 10
        return Term(power, F64)
    start = [Term(1, F64), exponent]
    return scf.while_loop(start, lambda _, n: n > 0, lambda power, n: [power * 10, n - 1])[0]
