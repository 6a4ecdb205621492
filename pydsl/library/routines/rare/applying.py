"""Functions that take a function, which is compiled in place."""

from __future__ import annotations

from typing import Any

import numpy as np

from pydsl.frontend.registry import implements
from pydsl.library.routines.tools import check, integers_of, on_axis


@implements(np.apply_along_axis)
def apply_along_axis(func1d: Any, axis: Any, arr: Any, *args: Any, **kwargs: Any) -> Any:
    def apply(axis: Any) -> Any:
        rows = np.moveaxis(arr, axis, -1)
        outer = rows.shape[:-1]
        check(0 not in outer, ValueError, "Cannot apply_along_axis when any dimensions are 0")
        first = np.asarray(func1d(rows[(0,) * len(outer)], *args, **kwargs))
        results = np.empty((*outer, *first.shape), first.dtype)
        results[(0,) * len(outer)] = first
        for index in np.ndindex(outer):
            if any(index):
                results[index] = func1d(rows[index], *args, **kwargs)
        return np.moveaxis(results, range(len(outer), results.ndim), range(axis, axis + first.ndim))

    return on_axis(axis, np.ndim(arr), apply)


@implements(np.apply_over_axes)
def apply_over_axes(func: Any, a: Any, axes: Any) -> Any:
    value = np.asarray(a)
    for given in integers_of(axes):
        axis = given + value.ndim if given < 0 else given
        result = func(value, axis)
        result = result if result.ndim == value.ndim else np.expand_dims(result, axis)
        message = "function is not returning an array of the correct shape"
        check(result.ndim == value.ndim, ValueError, message)
        value = result
    return value


@implements(np.piecewise)
def piecewise(x: Any, condlist: Any, funclist: Any, *args: Any, **kw: Any) -> Any:
    x = np.asarray(x)
    is_empty = not np.isscalar(condlist) and len(condlist) == 0
    check(not is_empty, IndexError, "index 0 is out of bounds for `condlist`, which is empty")
    is_one = not isinstance(condlist, tuple | list) and np.ndim(condlist) <= min(x.ndim, 1)
    masks = [np.asarray(mask, bool) for mask in ([condlist] if is_one else condlist)]
    if len(funclist) == len(masks) + 1:
        masks = [*masks, ~np.any(np.stack(masks), 0)]
    message = "with {} condition(s), as many functions or one more are expected"
    check(len(funclist) == len(masks), ValueError, message, len(masks))
    y = np.zeros_like(x)
    for mask, function in zip(masks, funclist, strict=True):
        if not callable(function):
            y[mask] = function
        elif (chosen := x[mask]).size:
            y[mask] = function(chosen, *args, **kw)
    return y


@implements(np.mask_indices)
def mask_indices(n: Any, mask_func: Any, k: Any = 0) -> Any:
    return np.nonzero(mask_func(np.ones((n, n), int), k) != 0)
