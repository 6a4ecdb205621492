"""Medians and quantiles that leave NaNs out."""

from __future__ import annotations

from typing import Any

import numpy as np

from pydsl.frontend.registry import implements
from pydsl.library.arrays.statistics import reduction
from pydsl.library.errstate import tested_by_steps
from pydsl.library.routines.averages import METHODS, rows_of
from pydsl.library.routines.tools import check, in_numpy, into, known, operand, unwrapped


@reduction(np.nanmedian)
def nanmedian(
    a: Any, axis: Any = None, out: Any = None, overwrite_input: Any = False, keepdims: Any = False
) -> Any:
    if a.dtype.kind not in "fc":
        return np.median(a, axis, out, keepdims=keepdims)
    rows = rows_of(a, axis, known(keepdims, "keepdims"))
    medians = np.empty(rows.shape[:-1], a.dtype)
    for index in np.ndindex(medians.shape):
        numbers = rows[index][~np.isnan(rows[index])]
        medians[index] = np.median(numbers) if len(numbers) else a.dtype.type(np.nan)
    return into(medians, out)


@implements(np.nanquantile)
def nanquantile(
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
    a, q = np.asarray(a), operand(q)
    check(np.all((q >= 0) & (q <= 1)), ValueError, "Quantiles must be in the range [0, 1]")
    message = "quantiles of an empty array would lose the axes of `q`"
    check(a.size > 0 or np.ndim(q) == 0, ValueError, message)
    is_plain = axis is None and out is None and weights is None and not known(keepdims, "keepdims")
    if not (is_plain and a.dtype == np.float64 and known(method, "method") in METHODS):
        arguments = a, q, axis, out, False, method, keepdims
        return in_numpy(np.nanquantile, *arguments, weights=weights, by_value=1)
    numbers = a[~np.isnan(a)]
    if len(numbers) == 0:
        return unwrapped(np.full(np.shape(q), np.nan))
    return np.quantile(numbers, q, method=method)


@implements(np.nanpercentile)
def nanpercentile(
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
    return np.nanquantile(a, q / 100, axis, out, False, method, keepdims, weights=weights)


tested_by_steps(np.nanmedian, np.nanquantile, np.nanpercentile)
