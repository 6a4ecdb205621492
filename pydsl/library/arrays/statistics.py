"""Means, variances and the reductions that skip NaN, written in the DSL."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from pydsl.frontend import facts
from pydsl.frontend.context import call
from pydsl.frontend.numbers import DType, convert
from pydsl.frontend.registry import implements, primitive, rule
from pydsl.frontend.values import ArrayValue, Number
from pydsl.language.types import Scalar
from pydsl.library.arrays.arguments import as_array, as_dtype, converted, methods
from pydsl.library.arrays.assignment import deliver
from pydsl.library.arrays.extents import size_of
from pydsl.library.arrays.reductions import over_axes

Function = Callable[..., Any]


def reduction(*targets: Any) -> Callable[[Function], Function]:
    """Like `implements`, for a function that is given an array and a tuple of known axes."""

    def register(function: Function) -> Function:
        @rule(*targets)
        @functools.wraps(function)
        def resolve(a: Any, axis: Any = None, *others: Any, **options: Any) -> Any:
            array = as_array(a)
            return over_axes(array, axis, lambda n: call(function, array, n, *others, **options))

        return function

    return register


@primitive
def _count(a: ArrayValue, axes: tuple[int, ...], where: Any, keepdims: Any) -> Any:
    if where is not True:
        mask = call(np.broadcast_to, where, call(np.shape, a))
        return call(np.sum, mask, axes, keepdims=keepdims)
    return facts.as_int(size_of(a.shape[axis] for axis in axes))


@primitive
def _mean_dtype(a: Any, dtype: Any) -> DType:
    return as_dtype(dtype, a.dtype if a.dtype.kind in "fc" else np.float64)


@primitive
def _wide(dtype: DType) -> DType:
    return np.dtype(np.float32) if dtype == np.float16 else dtype


@primitive
def cast_result(value: Any, dtype: DType, out: Any = None) -> Any:
    if isinstance(value, ArrayValue):
        return deliver(converted(value, dtype), out)
    return deliver(Number(convert(value, dtype), Scalar(dtype)), out)


@reduction(np.mean)
def mean(
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    out: Any = None,
    keepdims: Any = False,
    *,
    where: Any = True,
) -> Any:
    dtype = _mean_dtype(a, dtype)
    total = np.sum(a, axis, _wide(dtype), keepdims=keepdims, where=where)
    return cast_result(total / _count(a, axis, where, keepdims), dtype, out)


def _at_least_zero(x: Any) -> Any:
    if np.ndim(x) == 0:
        return max(x, 0)
    return np.maximum(x, 0)


def _squared_magnitude(x: Any) -> Any:
    if np.iscomplexobj(x):
        return (x * np.conj(x)).real
    return x * x


@reduction(np.var)
def var(
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    out: Any = None,
    ddof: Any = 0,
    keepdims: Any = False,
    *,
    where: Any = True,
) -> Any:
    centre = np.mean(a, axis, dtype, keepdims=len(axis) < a.ndim, where=where)
    squares = _squared_magnitude(a - centre)
    dtype = _mean_dtype(np.asarray(squares), dtype)
    total = np.sum(squares, axis, _wide(dtype), keepdims=keepdims, where=where)
    freedom = _count(a, axis, where, keepdims) - ddof
    return cast_result(total / _at_least_zero(freedom), dtype, out)


@reduction(np.std)
def std(
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    out: Any = None,
    ddof: Any = 0,
    keepdims: Any = False,
    *,
    where: Any = True,
) -> Any:
    variance = np.var(a, axis, dtype, None, ddof, keepdims, where=where)
    return cast_result(np.sqrt(variance), variance.dtype, out)


@reduction(np.ptp)
def ptp(a: Any, axis: Any = None, out: Any = None, keepdims: Any = False) -> Any:
    spread = np.max(a, axis, None, keepdims) - np.min(a, axis, None, keepdims)
    return cast_result(spread, a.dtype, out)


@reduction(np.count_nonzero)
def count_nonzero(a: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
    return np.sum(np.asarray(a, np.bool), axis, keepdims=keepdims)


def _without_nan(a: Any, replacement: Any) -> Any:
    a = np.asarray(a)
    if np.issubdtype(a.dtype, np.inexact):
        return np.where(np.isnan(a), replacement, a)
    return a


@implements(np.nansum)
def nansum(
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    out: Any = None,
    keepdims: Any = False,
    initial: Any = None,
    where: Any = True,
) -> Any:
    return np.sum(_without_nan(a, 0), axis, dtype, out, keepdims, initial, where)


@implements(np.nanprod)
def nanprod(
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    out: Any = None,
    keepdims: Any = False,
    initial: Any = None,
    where: Any = True,
) -> Any:
    return np.prod(_without_nan(a, 1), axis, dtype, out, keepdims, initial, where)


@implements(np.nancumsum)
def nancumsum(a: Any, axis: Any = None, dtype: Any = None, out: Any = None) -> Any:
    return np.cumsum(_without_nan(a, 0), axis, dtype, out)


@implements(np.nancumprod)
def nancumprod(a: Any, axis: Any = None, dtype: Any = None, out: Any = None) -> Any:
    return np.cumprod(_without_nan(a, 1), axis, dtype, out)


def _refuse_all_nan(a: Any, axis: Any) -> None:
    if np.any(np.all(np.isnan(a), axis)):
        raise ValueError("All-NaN slice encountered")


@implements(np.nanargmax)
def nanargmax(a: Any, axis: Any = None, out: Any = None, *, keepdims: Any = False) -> Any:
    _refuse_all_nan(a, axis)
    return np.argmax(_without_nan(a, -np.inf), axis, out, keepdims=keepdims)


@implements(np.nanargmin)
def nanargmin(a: Any, axis: Any = None, out: Any = None, *, keepdims: Any = False) -> Any:
    _refuse_all_nan(a, axis)
    return np.argmin(_without_nan(a, np.inf), axis, out, keepdims=keepdims)


@reduction(np.nanmean)
def nanmean(
    a: Any, axis: Any = None, dtype: Any = None, out: Any = None, keepdims: Any = False
) -> Any:
    dtype = _mean_dtype(a, dtype)
    total = np.nansum(a, axis, _wide(dtype), keepdims=keepdims)
    with np.errstate(divide="ignore", invalid="ignore"):
        return cast_result(total / np.sum(~np.isnan(a), axis, keepdims=keepdims), dtype, out)


@reduction(np.nanvar)
def nanvar(
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    out: Any = None,
    ddof: Any = 0,
    keepdims: Any = False,
) -> Any:
    if not np.issubdtype(a.dtype, np.inexact):
        return np.var(a, axis, dtype, out, ddof, keepdims)
    is_number = ~np.isnan(a)
    deviations = a - np.nanmean(a, axis, dtype, keepdims=len(axis) < a.ndim)
    squares = np.where(is_number, _squared_magnitude(deviations), 0)
    dtype = _mean_dtype(squares, dtype)
    total = np.sum(squares, axis, _wide(dtype), keepdims=keepdims)
    freedom = np.sum(is_number, axis, keepdims=keepdims) - ddof
    with np.errstate(divide="ignore", invalid="ignore"):
        return cast_result(np.where(freedom > 0, total / freedom, np.nan), dtype, out)


@reduction(np.nanstd)
def nanstd(
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    out: Any = None,
    ddof: Any = 0,
    keepdims: Any = False,
) -> Any:
    variance = np.nanvar(a, axis, dtype, None, ddof, keepdims)
    return cast_result(np.sqrt(variance), variance.dtype, out)


methods(np.mean, np.var, np.std)
