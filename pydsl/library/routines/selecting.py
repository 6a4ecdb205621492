"""Taking elements by index or by condition."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from pydsl.frontend.registry import implements
from pydsl.library.arrays.arguments import methods
from pydsl.library.routines.tools import (
    along,
    axis_shaped,
    check,
    check_equal,
    index_array,
    integers_of,
    into,
    on_axis,
    one_of,
    operand,
)


def bounded(indices: Any, length: Any, mode: Any) -> Any:
    """Indices after NumPy's `mode`. Under "raise" they are left for their use to check."""
    if mode == "wrap":
        return indices % max(length, 1)
    return np.clip(indices, 0, max(length - 1, 0)) if mode == "clip" else indices


def _taken(a: Any, indices: Any, axis: Any, mode: Any) -> Any:
    return a[along(axis, np.asarray(bounded(indices, a.shape[axis], mode)))]


@implements(np.take)
def take(a: Any, indices: Any, axis: Any = None, out: Any = None, mode: Any = "raise") -> Any:
    one_of(mode, "mode", "raise", "wrap", "clip")
    a, indices = np.reshape(a, -1) if axis is None else np.atleast_1d(a), index_array(indices)
    taken = on_axis(0 if axis is None else axis, a.ndim, lambda n: _taken(a, indices, n, mode))
    return into(taken, out, "same_kind")


def key_along(a: Any, indices: Any, axis: Any) -> Any:
    """The key that takes `indices` along one axis, and each place in turn along the others."""
    check(indices.dtype.kind in "iu", IndexError, "`indices` must be an integer array")
    message = "`indices` and `arr` must have the same number of dimensions"
    check(indices.ndim == a.ndim, ValueError, message)
    others = [axis_shaped(np.arange(n), k, a.ndim) for k, n in enumerate(a.shape)]
    return (*others[:axis], indices, *others[axis + 1 :])


@implements(np.take_along_axis)
def take_along_axis(arr: Any, indices: Any, axis: Any = -1) -> Any:
    a = arr.reshape(-1) if axis is None else arr
    return on_axis(0 if axis is None else axis, a.ndim, lambda n: a[key_along(a, indices, n)])


def _without(a: Any, obj: Any, axis: Any) -> Any:
    is_kept = np.ones(a.shape[axis], bool)
    if not isinstance(obj, slice) and np.asarray(obj).dtype == np.bool:
        check_equal(np.shape(obj), is_kept.shape, "a boolean `obj` must match the axis in length")
    is_kept[obj if isinstance(obj, slice) else np.asarray(obj)] = False
    return a[along(axis, is_kept)]


@implements(np.delete)
def delete(arr: Any, obj: Any, axis: Any = None) -> Any:
    a = np.reshape(arr, -1) if axis is None else np.asarray(arr)
    return on_axis(0 if axis is None else axis, a.ndim, lambda axis: _without(a, obj, axis))


@implements(np.flatnonzero)
def flatnonzero(a: Any) -> Any:
    return np.nonzero(np.reshape(a, -1))[0]


@implements(np.argwhere)
def argwhere(a: Any) -> Any:
    if np.ndim(a) == 0:
        return np.empty((int(bool(a)), 0), np.intp)
    return np.stack(np.nonzero(a), 1)


@implements(np.unravel_index)
def unravel_index(indices: Any, shape: Any, order: Any = "C") -> Any:
    if one_of(order, "order", "C", "F") == "F":
        return np.unravel_index(indices, tuple(integers_of(shape))[::-1])[::-1]
    rest, lengths = index_array(indices), integers_of(shape)
    is_inside = np.all((rest >= 0) & (rest < math.prod(lengths)))
    check(is_inside, ValueError, "index is out of bounds for an array of this shape")
    coordinates: tuple[Any, ...] = ()
    for length in lengths[::-1]:
        rest, coordinate = np.divmod(rest, length)
        coordinates = (coordinate, *coordinates)
    return coordinates


@implements(np.select)
def select(condlist: Any, choicelist: Any, default: Any = 0) -> Any:
    message = "list of cases must be same length as list of conditions"
    check(len(condlist) == len(choicelist), ValueError, message)
    check(len(condlist) > 0, ValueError, "select with an empty condition list is not possible")
    dtype = np.result_type(operand(default), *[operand(choice) for choice in choicelist])
    result = np.asarray(default).astype(dtype)
    for condition, choice in list(zip(condlist, choicelist, strict=True))[::-1]:
        is_mask = np.asarray(condition).dtype == np.bool
        check(is_mask, TypeError, "invalid entry in condlist: should be boolean ndarray")
        result = np.where(condition, np.asarray(choice).astype(dtype), result)
    return result


methods(np.take)
