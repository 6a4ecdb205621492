"""Joining arrays, and splitting them."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from dialects.shaped.extents import MAX_EXTENT
from dialects.shaped.slices import without
from pydsl.frontend import facts
from pydsl.frontend.numbers import DType
from pydsl.frontend.registry import implements, primitive
from pydsl.frontend.values import ArrayValue, Extent
from pydsl.library.arrays import extents, storage, windows
from pydsl.library.arrays.arguments import converted
from pydsl.library.arrays.assignment import deliver, require_cast
from pydsl.library.arrays.axes import with_axis
from pydsl.library.arrays.broadcasting import insist, require_equal
from pydsl.library.routines.tools import (
    along,
    as_dtype,
    check,
    check_equal,
    integers_of,
    known,
    on_axis,
    part,
)

_MISMATCH = "all the input array dimensions except for the concatenation axis must match exactly"


def _longer(length: Extent, more: Extent) -> Extent:
    """A checked sum of lengths, which can overflow since broadcast arrays take no memory."""
    insist(extents.less(length, extents.subtract(MAX_EXTENT, more)), ValueError, "array is too big")
    return extents.add(length, more)


@primitive
def _join(arrays: Sequence[ArrayValue], axis: Any, dtype: DType, out: Any, casting: str) -> Any:
    first = arrays[0]

    def join(axis: int) -> ArrayValue:
        for other in arrays:
            shapes = without(first.shape, [axis]), without(other.shape, [axis])
            require_equal(*shapes, ValueError, _MISMATCH)
        for other in arrays:
            require_cast(other.dtype, dtype, casting)
        lengths = [facts.canonical(array.shape[axis]) for array in arrays]
        total = functools.reduce(_longer, lengths)
        result = storage.allocate([*first.shape[:axis], total, *first.shape[axis + 1 :]], dtype)
        start: Extent = 0
        for array, length in zip(arrays, lengths, strict=True):
            spans = windows.along(result, axis, windows.AxisSlice(start, length))
            result = windows.insert_window(result, spans, converted(array, dtype))
            start = extents.add(start, length)
        return result

    return deliver(with_axis(axis, first.ndim, join), out)


def _rows_joined(rows: Any, axis: Any) -> Any:
    """One array, taken as a sequence of its rows."""
    before, length, after = rows.shape[1 : axis + 1], rows.shape[axis + 1], rows.shape[axis + 2 :]
    return np.moveaxis(rows, 0, axis).reshape((*before, len(rows) * length, *after))


@implements(np.concatenate)
def concatenate(
    arrays: Any, /, axis: Any = 0, out: Any = None, *, dtype: Any = None, casting: Any = "same_kind"
) -> Any:
    check(len(arrays) > 0, ValueError, "need at least one array to concatenate")
    if isinstance(arrays, np.ndarray):
        rows = arrays
        if axis is not None:
            check(rows.ndim > 1, ValueError, "zero-dimensional arrays cannot be concatenated")
            rows = on_axis(axis, arrays.ndim - 1, lambda axis: _rows_joined(arrays, axis))
        return np.concatenate([rows], axis, out, dtype=dtype, casting=casting)
    common = np.result_type(*[a if np.isscalar(a) else np.asarray(a) for a in arrays])
    arrays = [np.asarray(a, common if np.isscalar(a) else None) for a in arrays]
    if axis is None:
        arrays, axis = [a.ravel() for a in arrays], 0
    check(arrays[0].ndim > 0, ValueError, "zero-dimensional arrays cannot be concatenated")
    for a in arrays:
        message = "all the input arrays must have same number of dimensions"
        check(a.ndim == arrays[0].ndim, ValueError, message)
    check(out is None or dtype is None, TypeError, "only one of `out` and `dtype` may be given")
    dtype = as_dtype(dtype, common) if out is None else out.dtype
    return _join(arrays, axis, dtype, out, known(casting, "casting"))


@implements(np.stack)
def stack(
    arrays: Any, axis: Any = 0, out: Any = None, *, dtype: Any = None, casting: Any = "same_kind"
) -> Any:
    check(len(arrays) > 0, ValueError, "need at least one array to stack")
    if isinstance(arrays, np.ndarray):
        return np.concatenate([np.moveaxis(arrays, 0, axis)], 0, out, dtype=dtype, casting=casting)
    items = [np.asarray(a) for a in arrays]
    for a in items:
        check_equal(items[0].shape, a.shape, "all input arrays must have the same shape")

    def join(axis: Any) -> Any:
        layers = [np.expand_dims(a, axis) for a in items]
        return np.concatenate(layers, axis, out, dtype=dtype, casting=casting)

    return on_axis(axis, items[0].ndim + 1, join)


def _one_or_all(arrays: Any) -> Any:
    return arrays[0] if len(arrays) == 1 else tuple(arrays)


@implements(np.atleast_1d)
def atleast_1d(*arys: Any) -> Any:
    return _one_or_all([np.array(a, copy=None, ndmin=1) for a in arys])


@implements(np.atleast_2d)
def atleast_2d(*arys: Any) -> Any:
    return _one_or_all([np.array(a, copy=None, ndmin=2) for a in arys])


@implements(np.atleast_3d)
def atleast_3d(*arys: Any) -> Any:
    planes = [np.atleast_2d(a) for a in arys]
    return _one_or_all([a[:, :, None] if a.ndim == 2 else a for a in planes])


@implements(np.hstack)
def hstack(tup: Any, *, dtype: Any = None, casting: Any = "same_kind") -> Any:
    if isinstance(tup, np.ndarray):
        rows = tup[:, None] if tup.ndim == 1 else tup
        return np.concatenate(rows, 0 if rows.ndim == 2 else 1, dtype=dtype, casting=casting)
    arrays = [np.atleast_1d(a) for a in tup]
    axis = 0 if arrays and arrays[0].ndim == 1 else 1
    return np.concatenate(arrays, axis, dtype=dtype, casting=casting)


@implements(np.vstack)
def vstack(tup: Any, *, dtype: Any = None, casting: Any = "same_kind") -> Any:
    if isinstance(tup, np.ndarray):
        rows = tup[(slice(None),) + (None,) * max(3 - tup.ndim, 0)]
        return np.concatenate(rows, dtype=dtype, casting=casting)
    return np.concatenate([np.atleast_2d(a) for a in tup], dtype=dtype, casting=casting)


@implements(np.dstack)
def dstack(tup: Any) -> Any:
    return np.concatenate([np.atleast_3d(a) for a in tup], 2)


@implements(np.column_stack)
def column_stack(tup: Any) -> Any:
    return np.concatenate([np.atleast_2d(a).T if np.ndim(a) < 2 else a for a in tup], 1)


@implements(np.append)
def append(arr: Any, values: Any, axis: Any = None) -> Any:
    return np.concatenate((np.asarray(arr), np.asarray(values)), axis)


def _pieces(a: Any, cuts: Any, axis: Any) -> Any:
    if np.ndim(cuts):
        bounds = [0, *integers_of(cuts), None]
        return [a[along(axis, slice(*bounds[k : k + 2]))] for k in range(len(bounds) - 1)]
    check(cuts > 0, ValueError, "number sections must be positive")
    each, extra = divmod(a.shape[axis], cuts)
    return [part(a, k * each + min(k, extra), each + (k < extra), axis) for k in range(cuts)]


def _equal_pieces(a: Any, count: Any, axis: Any) -> Any:
    each, extra = divmod(a.shape[axis], count)
    check(extra == 0, ValueError, "array split does not result in an equal division")
    check(count > 0, ValueError, "number sections must be positive")
    return [part(a, k * each, each, axis) for k in range(count)]


@implements(np.array_split)
def array_split(ary: Any, indices_or_sections: Any, axis: Any = 0) -> Any:
    return on_axis(axis, ary.ndim, lambda axis: _pieces(ary, indices_or_sections, axis))


@implements(np.split)
def split(ary: Any, indices_or_sections: Any, axis: Any = 0) -> Any:
    cut = _pieces if np.ndim(indices_or_sections) else _equal_pieces
    return on_axis(axis, ary.ndim, lambda axis: cut(ary, indices_or_sections, axis))


@implements(np.hsplit)
def hsplit(ary: Any, indices_or_sections: Any) -> Any:
    check(ary.ndim > 0, ValueError, "hsplit only works on arrays of 1 or more dimensions")
    return np.split(ary, indices_or_sections, 1 if ary.ndim > 1 else 0)


@implements(np.vsplit)
def vsplit(ary: Any, indices_or_sections: Any) -> Any:
    check(ary.ndim > 1, ValueError, "vsplit only works on arrays of 2 or more dimensions")
    return np.split(ary, indices_or_sections)
