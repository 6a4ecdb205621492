"""Comparisons, and elementwise functions that are not ufuncs."""

from __future__ import annotations

from typing import Any

import numpy as np

from pydsl.frontend.registry import implements
from pydsl.library.routines.tools import check, known, operand, unwrapped


@implements(np.isclose)
def isclose(a: Any, b: Any, rtol: Any = 1e-05, atol: Any = 1e-08, equal_nan: Any = False) -> Any:
    x, y = operand(a), operand(b)
    if type(y) in (bool, int):
        y = float(y)
    elif np.result_type(y).kind in "biu":
        y = y.astype(np.float64)
    with np.errstate(invalid="ignore"):
        is_near = np.less_equal(abs(x - y), operand(atol) + operand(rtol) * abs(y)) & np.isfinite(y)
    return is_near | (x == y) | (np.isnan(x) & np.isnan(y) & bool(equal_nan))


@implements(np.allclose)
def allclose(a: Any, b: Any, rtol: Any = 1e-05, atol: Any = 1e-08, equal_nan: Any = False) -> Any:
    return bool(np.all(np.isclose(a, b, rtol, atol, equal_nan)))


@implements(np.array_equal)
def array_equal(a1: Any, a2: Any, equal_nan: Any = False) -> Any:
    x, y = np.asarray(a1), np.asarray(a2)
    if x.shape != y.shape:
        return False
    return bool(np.all((x == y) | (np.isnan(x) & np.isnan(y) & bool(equal_nan))))


@implements(np.isposinf)
def isposinf(x: Any) -> Any:
    check(not np.iscomplexobj(x), TypeError, "the sign of a complex infinity is ambiguous")
    return np.equal(x, np.inf)


@implements(np.isneginf)
def isneginf(x: Any) -> Any:
    check(not np.iscomplexobj(x), TypeError, "the sign of a complex infinity is ambiguous")
    return np.equal(x, -np.inf)


def _finite(x: Any, nan: Any, posinf: Any, neginf: Any) -> Any:
    limits, own = np.finfo(x.dtype), x.dtype.type
    high, low = limits.max if posinf is None else posinf, limits.min if neginf is None else neginf
    bounded = np.where(x == np.inf, own(high), np.where(x == -np.inf, own(low), x))
    return np.where(np.isnan(x), own(nan), bounded)


@implements(np.nan_to_num)
def nan_to_num(
    x: Any, copy: Any = True, nan: Any = 0.0, posinf: Any = None, neginf: Any = None
) -> Any:
    result = np.array(x, copy=known(copy, "copy"))
    if result.dtype.kind == "f":
        result[...] = _finite(result, nan, posinf, neginf)
    elif result.dtype.kind == "c":
        for component in (result.real, result.imag):
            component[...] = _finite(component, nan, posinf, neginf)
    return unwrapped(result)


@implements(np.angle)
def angle(z: Any, deg: Any = False) -> Any:
    z = np.asarray(z)
    radians = np.arctan2(z.imag if z.dtype.kind == "c" else 0, z.real)
    return radians * (180 / np.pi) if deg else radians


@implements(np.sinc)
def sinc(x: Any) -> Any:
    angle = np.pi * np.asarray(x)
    sine = np.sin(angle)
    with np.errstate(invalid="ignore"):
        return unwrapped(np.where(angle == 0, 1, sine / angle))
