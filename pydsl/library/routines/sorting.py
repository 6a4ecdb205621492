"""Sorting, and what follows from it."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from pydsl.frontend.registry import implements, method
from pydsl.frontend.values import ArrayValue
from pydsl.library.arrays.arguments import methods
from pydsl.library.routines.quickselect import count_each, indices_around, select_each, sort_each
from pydsl.library.routines.radix import rank_of, sort_rows
from pydsl.library.routines.tools import (
    check,
    check_equal,
    elementwise,
    in_numpy,
    is_constant,
    known,
    on_axis,
    one_of,
    tabulate,
)


def _mapped(function: Any, a: Any, dtype: Any) -> Any:
    """A new vector of what a function gives for each element, in row-major order."""
    return elementwise(function, a, dtype).reshape(-1)


def _criteria(a: Any) -> Any:
    """Real arrays that together order the elements, the least significant first."""
    if a.dtype.kind == "c":
        return [a.imag, a.real, np.isnan(a.imag), np.isnan(a.real)]
    return [a]


def _order(criteria: Any, first: Any, last: Any) -> Any:
    """The indices that sort the last axis."""
    shape = criteria[0].shape
    order = tabulate(shape, np.intp, lambda *indices: indices[-1])
    for number, criterion in enumerate(criteria):
        arranged = np.take_along_axis(criterion, order, -1) if number else criterion
        ranks = (first, last) if len(criteria) == 1 else (0, shape[-1])
        sort_rows(_mapped(rank_of, arranged, np.uint64), order.reshape(-1), shape[-1], *ranks)
    return order


def _sortable(a: Any) -> Any:
    """A flat copy whose elements have at least 32 bits, since NumPy sorts those on vectors."""
    narrow = np.float32 if a.dtype.kind == "f" else np.int32
    return a.astype(narrow if a.itemsize < 4 else a.dtype).reshape(-1)


def _sorted(a: Any) -> Any:
    length = a.shape[-1]
    if a.dtype.kind == "c":
        return np.take_along_axis(a, _order(_criteria(a), 0, length), -1)
    if a.dtype.kind != "f" and a.itemsize < 4 and length >= 2 << 8 * a.itemsize:
        counted = a.astype(np.uint8 if a.dtype.kind == "b" else a.dtype).reshape(-1)
        count_each(counted, length)
        return np.asarray(counted.reshape(a.shape), a.dtype)
    work = _sortable(a)
    sort_each(work, length)
    return np.asarray(work.reshape(a.shape), a.dtype)


def _span(places: Any, length: Any) -> Any:
    return int(np.min(places, initial=length)), int(np.max(places, initial=0))


def ranked(a: Any, places: Any) -> Any:
    """A copy with each row partitioned at a vector of places."""
    if a.dtype.kind == "c":
        return np.take_along_axis(a, _order(_criteria(a), *_span(places, a.shape[-1])), -1)
    work = _sortable(a)
    select_each(work, a.shape[-1], places)
    return np.asarray(work.reshape(a.shape), a.dtype)


def _on_rows(function: Any, a: Any, axis: Any) -> Any:
    """Apply a function of the last axis to another, or with None, to all the elements."""
    if axis is None:
        return function(np.reshape(a, -1))
    return on_axis(axis, np.ndim(a), lambda n: np.swapaxes(function(np.swapaxes(a, n, -1)), n, -1))


def _wants_stable(kind: Any, stable: Any) -> Any:
    one_of(kind, "kind", None, "quicksort", "mergesort", "heapsort", "stable")
    check(kind is None or stable is None, ValueError, "`kind` and `stable` cannot both be given")
    return known(stable, "stable") or kind in ("mergesort", "stable")


@implements(np.sort)
def sort(a: Any, axis: Any = -1, kind: Any = None, *, stable: Any = None) -> Any:
    # Only zeros of the two signs can show whether a sort of real numbers was stable.
    if _wants_stable(kind, stable) and np.asarray(a).dtype.kind == "f":
        return _on_rows(lambda rows: np.take_along_axis(rows, np.argsort(rows), -1), a, axis)
    return _on_rows(_sorted, a, axis)


def sort_in_place(a: Any, axis: Any = -1, kind: Any = None, *, stable: Any = None) -> None:
    a[...] = np.sort(a, operator.index(axis), kind, stable=stable)


@implements(np.argsort)
def argsort(a: Any, axis: Any = -1, kind: Any = None, *, stable: Any = None) -> Any:
    _wants_stable(kind, stable)
    return _on_rows(lambda rows: _order(_criteria(rows), 0, rows.shape[-1]), np.atleast_1d(a), axis)


@implements(np.lexsort)
def lexsort(keys: Any, axis: Any = -1) -> Any:
    if not (is_constant(axis) and axis == -1):
        return in_numpy(np.lexsort, keys, axis)
    arrays = [np.asarray(key) for key in keys]
    check(len(arrays) > 0, TypeError, "need sequence of keys with len > 0 in lexsort")
    for a in arrays:
        check_equal(a.shape, arrays[0].shape, "all keys need to be the same shape")
    return _order([each for a in arrays for each in _criteria(a)], 0, arrays[0].shape[-1])


def _places(kth: Any, rows: Any) -> Any:
    """A vector of places in a row, counted from its start."""
    places, length = np.asarray(kth), rows.shape[-1]
    check(places.dtype.kind in "iu", TypeError, "Partition index must be integer")
    is_inside = np.all((places >= -length) & (places < length))
    check(is_inside or rows.size == 0, ValueError, "kth is out of bounds for length {}", length)
    return places.astype(np.intp).reshape(-1) % max(length, 1)


@implements(np.partition)
def partition(a: Any, kth: Any, axis: Any = -1) -> Any:
    return _on_rows(lambda rows: ranked(rows, _places(kth, rows)), a, axis)


def partition_in_place(a: Any, kth: Any, axis: Any = -1) -> None:
    a[...] = np.partition(a, kth, operator.index(axis))


@implements(np.argpartition)
def argpartition(a: Any, kth: Any, axis: Any = -1) -> Any:
    def order(rows: Any) -> Any:
        places, length = _places(kth, rows), rows.shape[-1]
        if np.ndim(kth) or rows.dtype.kind == "c":
            return _order(_criteria(rows), *_span(places, length))
        work = _sortable(rows)
        select_each(work, length, places)
        return indices_around(rows.reshape(-1), work, length, places[0]).reshape(rows.shape)

    return _on_rows(order, a, axis)


@implements(np.unique)
def unique(
    ar: Any,
    return_index: Any = False,
    return_inverse: Any = False,
    return_counts: Any = False,
    axis: Any = None,
    *,
    equal_nan: Any = True,
) -> Any:
    if axis is not None:
        flags = return_index, return_inverse, return_counts
        return in_numpy(np.unique, ar, *flags, axis, equal_nan=equal_nan)
    flat = np.reshape(ar, -1)
    needs_order = known(return_index, "return_index") | known(return_inverse, "return_inverse")
    order: Any = np.argsort(flat) if needs_order else None
    items = flat[order] if needs_order else np.sort(flat)
    is_new = np.ones(len(items), bool)
    are_nan = np.isnan(items[1:]) & np.isnan(items[:-1]) & bool(equal_nan)
    is_new[1:] = (items[1:] != items[:-1]) & ~are_nan
    starts = np.flatnonzero(is_new)
    results: tuple[Any, ...] = (items[starts],)
    if return_index:
        results += (order[starts],)
    if return_inverse:
        inverse = np.empty(len(items), np.intp)
        inverse[order] = np.cumsum(is_new) - 1
        results += (inverse.reshape(np.shape(ar)),)
    if known(return_counts, "return_counts"):
        results += (np.diff(starts, append=len(items)),)
    return results if len(results) > 1 else results[0]


methods(np.argsort, np.argpartition)
method(ArrayValue, "sort", sort_in_place)
method(ArrayValue, "partition", partition_in_place)
