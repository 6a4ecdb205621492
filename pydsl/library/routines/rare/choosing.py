"""Picking elements and their places, and questions about them."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from pydsl.frontend.registry import implements, method
from pydsl.frontend.values import ArrayValue
from pydsl.library.arrays.arguments import methods
from pydsl.library.routines.selecting import bounded
from pydsl.library.routines.tools import (
    check,
    in_numpy,
    index_array,
    integers_of,
    into,
    one_of,
    operand,
    refuse,
    unwrapped,
)


def _checked(indices: Any, length: Any, mode: Any, message: Any) -> Any:
    """Indices under a `mode` whose "raise" admits no negative one."""
    indices = bounded(index_array(indices), length, one_of(mode, "mode", "raise", "wrap", "clip"))
    check(np.all((indices >= 0) & (indices < length)), ValueError, message)
    return np.asarray(indices)


@implements(np.choose)
def choose(a: Any, choices: Any, out: Any = None, mode: Any = "raise") -> Any:
    check(len(choices) > 0, ValueError, "0-length sequence.")
    is_array = isinstance(choices, np.ndarray)
    shapes = [choices.shape[1:]] if is_array else [np.shape(choice) for choice in choices]
    spread = np.broadcast_to(a, np.broadcast_shapes(np.shape(a), *shapes))
    indices = _checked(spread, len(choices), mode, "invalid entry in choice array")
    if is_array:
        return into(choices[(indices, *np.indices(choices.shape[1:], sparse=True))], out)
    dtype = np.result_type(*[operand(choice) for choice in choices])
    result = np.where(indices == 0, np.asarray(choices[0], dtype), dtype.type(0))
    for number, choice in list(enumerate(choices))[1:]:
        result = np.where(indices == number, np.asarray(choice, dtype), result)
    return into(result, out)


@implements(np.compress)
def compress(condition: Any, a: Any, axis: Any = None, out: Any = None) -> Any:
    check(np.ndim(condition) == 1, ValueError, "condition must be a 1-d array")
    return np.take(a, np.flatnonzero(condition), axis, out)


def compress_method(a: Any, condition: Any, axis: Any = None, out: Any = None) -> Any:
    return np.compress(condition, a, axis, out)


@implements(np.extract)
def extract(condition: Any, arr: Any) -> Any:
    return np.take(arr, np.flatnonzero(condition))


@implements(np.trim_zeros)
def trim_zeros(filt: Any, trim: Any = "fb", axis: Any = None) -> Any:
    if not isinstance(filt, np.ndarray):
        refuse("`np.trim_zeros` is supported only for an array", help="pass `np.array(...)`")
    if filt.ndim != 1 or axis is not None:
        return in_numpy(np.trim_zeros, filt, trim, axis)
    sides = one_of(trim.lower(), "trim", "fb", "bf", "f", "b")
    start, stop = 0, len(filt)
    while "b" in sides and start < stop and filt[stop - 1] == 0:
        stop -= 1
    while "f" in sides and start < stop and filt[start] == 0:
        start += 1
    return filt[start:stop]


@implements(np.ravel_multi_index)
def ravel_multi_index(multi_index: Any, dims: Any, mode: Any = "raise", order: Any = "C") -> Any:
    lengths = tuple(integers_of(dims))
    message = "parameter multi_index must be a sequence of length {}"
    check(len(multi_index) == len(lengths), ValueError, message, len(lengths))
    check(math.prod([float(n) for n in lengths]) < 2.0**63, ValueError, "invalid dims")
    modes = (mode,) * len(lengths) if isinstance(mode, str) else mode
    axes = tuple(range(len(lengths)))
    place: Any = np.intp(0)
    for k in axes if one_of(order, "order", "C", "F") == "C" else axes[::-1]:
        index = _checked(multi_index[k], lengths[k], modes[k], "invalid entry in coordinates array")
        place = place * int(lengths[k]) + index
    return place


@implements(np.iscomplex)
def iscomplex(x: Any) -> Any:
    a = np.asarray(x)
    return a.imag != 0 if a.dtype.kind == "c" else unwrapped(np.zeros(a.shape, bool))


@implements(np.isreal)
def isreal(x: Any) -> Any:
    return np.imag(x) == 0


@implements(np.isfortran)
def isfortran(a: Any) -> Any:
    return a.flags.f_contiguous and not a.flags.c_contiguous


@implements(np.array_equiv)
def array_equiv(a1: Any, a2: Any) -> Any:
    x, y = np.asarray(a1), np.asarray(a2)
    pairs = list(zip(x.shape[::-1], y.shape[::-1], strict=False))
    return all(m == n or 1 in (m, n) for m, n in pairs) and bool(np.all(x == y))


@implements(np.asarray_chkfinite)
def asarray_chkfinite(a: Any, dtype: Any = None) -> Any:
    a = np.asarray(a, dtype)
    if not np.all(np.isfinite(a)):
        raise ValueError("array must not contain infs or NaNs")
    return a


methods(np.choose)
method(ArrayValue, "compress", compress_method)
