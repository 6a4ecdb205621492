"""Weighted means, quantiles and covariances."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from pydsl.frontend.registry import implements
from pydsl.library.arrays.statistics import reduction
from pydsl.library.routines.products import conjugated
from pydsl.library.routines.sorting import ranked
from pydsl.library.routines.tools import (
    as_dtype,
    check,
    check_equal,
    in_numpy,
    into,
    is_constant,
    known,
    on_axes,
    operand,
    unwrapped,
)

METHODS = ("linear", "lower", "higher", "nearest", "midpoint")
"""The kinds of quantile that are compiled."""


def _spread(weights: Any, a: Any, axes: Any) -> Any:
    """Weights for some of an array's axes, as a view that broadcasts against it."""
    message = "Shape of weights must be consistent with shape of a along specified axis."
    if weights.ndim == a.ndim:
        check_equal(weights.shape, a.shape, message)
        return weights
    check_equal(weights.shape, [a.shape[axis] for axis in axes], message)
    return np.moveaxis(np.array(weights, copy=None, ndmin=a.ndim), range(-len(axes), 0), axes)


@implements(np.average)
def average(
    a: Any, axis: Any = None, weights: Any = None, returned: Any = False, *, keepdims: Any = False
) -> Any:
    a = np.asarray(a)
    if weights is None:
        mean = a.mean(axis, keepdims=keepdims)
        total = mean.dtype.type(a.size / mean.size)
    else:
        given = np.asarray(weights)
        dtype = np.result_type(a, given, a.dtype if a.dtype.kind in "fc" else np.float64)
        if axis is None:
            message = "Axis must be specified when shapes of a and weights differ."
            check_equal(given.shape, a.shape, message, TypeError)
        weights = given if axis is None else on_axes(axis, a.ndim, lambda n: _spread(given, a, n))
        total = np.sum(weights, axis, dtype, keepdims=keepdims)
        if np.any(total == 0):
            raise ZeroDivisionError("Weights sum to zero, can't be normalized")
        mean = np.multiply(a, weights, dtype=dtype).sum(axis, keepdims=keepdims) / total
    if known(returned, "returned"):
        return mean, unwrapped(np.broadcast_to(total, mean.shape).copy())
    return mean


def rows_of(a: Any, axes: Any, keepdims: Any) -> Any:
    """An array with some axes merged into a last one."""
    moved = np.moveaxis(a, axes, range(-len(axes), 0))
    kept = [1 if n in axes else a.shape[n] for n in range(a.ndim) if keepdims or n not in axes]
    return moved.reshape(*kept, math.prod([a.shape[axis] for axis in axes]))


def _or_nan(result: Any, rows: Any) -> Any:
    """A result for each row, or NaN where the row has one."""
    if rows.dtype.kind in "fc":
        return np.where(np.isnan(rows).any(-1), np.nan, result)
    return result


@reduction(np.median)
def median(
    a: Any, axis: Any = None, out: Any = None, overwrite_input: Any = False, keepdims: Any = False
) -> Any:
    rows = rows_of(a, axis, known(keepdims, "keepdims"))
    first, last = max(rows.shape[-1] - 1, 0) // 2, rows.shape[-1] // 2
    middle = ranked(rows, np.array([first, last]))[..., first : last + 1]
    return into(_or_nan(middle.mean(-1), rows), out)


def _interpolated(low: Any, high: Any, share: Any) -> Any:
    """NumPy measures from the nearer end, so that the result is monotonic."""
    distance = high - low
    return np.where(share >= 0.5, high - distance * (1 - share), low + distance * share)


def _quantiles(rows: Any, q: Any, method: Any) -> Any:
    length = rows.shape[-1]
    check(length > 0, IndexError, "cannot take a quantile of no elements")
    place = np.multiply(length - 1, q, dtype=np.result_type(q, 1.0))
    below = np.minimum(np.floor(place).astype(np.intp), length - 1)
    above = np.minimum(below + 1, length - 1)
    rows_sorted = ranked(rows, np.append(below, above))
    columns = np.moveaxis(rows_sorted, -1, 0)
    if method == "lower" or (method == "linear" and np.result_type(q).kind in "biu"):
        return np.take(columns, below, 0)
    if method in ("higher", "nearest"):
        rounded = np.ceil(place) if method == "higher" else np.rint(place)
        return np.take(columns, np.minimum(rounded.astype(np.intp), length - 1), 0)
    share = place - np.floor(place)
    if method == "midpoint":
        share = np.ceil(share) / 2
    if type(q) in (int, float):
        share = float(share)
    else:
        share = np.reshape(share, np.shape(share) + (1,) * (rows.ndim - 1))
    return _interpolated(np.take(columns, below, 0), np.take(columns, above, 0), share)


@implements(np.quantile)
def quantile(
    a: Any,
    q: Any,
    axis: Any = None,
    out: Any = None,
    overwrite_input: Any = False,
    method: Any = "linear",
    keepdims: Any = False,
    *,
    weights: Any = None,
) -> Any:
    if weights is not None or known(method, "method") not in METHODS:
        return in_numpy(np.quantile, a, q, axis, out, False, method, keepdims, weights=weights)
    a, q = np.asarray(a), operand(q)
    check(a.dtype.kind != "c", TypeError, "a must be an array of real numbers")
    check(np.all((q >= 0) & (q <= 1)), ValueError, "Quantiles must be in the range [0, 1]")

    def over(axes: Any) -> Any:
        rows = rows_of(a, axes, known(keepdims, "keepdims"))
        return into(_or_nan(_quantiles(rows, q, method), rows), out)

    return on_axes(range(a.ndim) if axis is None else axis, a.ndim, over)


@implements(np.percentile)
def percentile(
    a: Any,
    q: Any,
    axis: Any = None,
    out: Any = None,
    overwrite_input: Any = False,
    method: Any = "linear",
    keepdims: Any = False,
    *,
    weights: Any = None,
) -> Any:
    q = operand(q)
    check(np.all((q >= 0) & (q <= 100)), ValueError, "Percentiles must be in the range [0, 100]")
    return np.quantile(a, q / 100, axis, out, overwrite_input, method, keepdims, weights=weights)


def _variables(m: Any, rowvar: Any, dtype: Any) -> Any:
    """A matrix with a row for each variable."""
    check(m.ndim <= 2, ValueError, "the data has more than 2 dimensions")
    return np.array(m if known(rowvar, "rowvar") else m.T, dtype, copy=None, ndmin=2)


@implements(np.cov)
def cov(
    m: Any,
    y: Any = None,
    rowvar: Any = True,
    bias: Any = False,
    ddof: Any = None,
    fweights: Any = None,
    aweights: Any = None,
    *,
    dtype: Any = None,
) -> Any:
    if fweights is not None or aweights is not None:
        return in_numpy(np.cov, m, y, rowvar, bias, ddof, fweights, aweights, dtype=dtype)
    given = [np.asarray(x) for x in (m, y) if x is not None]
    dtype = as_dtype(dtype, np.result_type(np.float64, *given))
    data = _variables(given[0], rowvar, dtype)
    if y is not None:
        is_row = given[1].ndim == 2 and is_constant(len(given[1])) and len(given[1]) == 1
        data = np.concatenate((data, _variables(given[1], rowvar or is_row, dtype)))
    ddof = (0 if bias else 1) if ddof is None else ddof
    check(ddof == int(ddof), ValueError, "ddof must be integer")
    deviations = data - data.mean(1, keepdims=True)
    scale = np.divide(1, max(data.shape[1] - ddof, 0))
    covariance = (deviations @ conjugated(deviations).T * scale).astype(dtype, copy=False)
    if is_constant(len(covariance)):
        return covariance.squeeze()
    if len(covariance) == 1:
        raise ValueError("the covariance of one variable has no axes: pass it as a vector")
    return covariance


@implements(np.corrcoef)
def corrcoef(x: Any, y: Any = None, rowvar: Any = True, *, dtype: Any = None) -> Any:
    covariance = np.cov(x, y, rowvar, dtype=dtype)
    if covariance.ndim == 0:
        return covariance / covariance
    deviations = np.sqrt(np.diagonal(covariance).real)
    ratios = covariance / deviations[:, None] / deviations
    if ratios.dtype.kind == "c":
        return np.clip(ratios.real, -1, 1) + 1j * np.clip(ratios.imag, -1, 1)
    return np.clip(ratios, -1, 1)
