"""Searching sorted arrays: bins, histograms and interpolation."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from pydsl.frontend.registry import implements, routine
from pydsl.library.arrays.arguments import methods
from pydsl.library.routines.tools import (
    check,
    check_equal,
    in_numpy,
    index_array,
    known,
    one_of,
    part,
    unwrapped,
)

_BATCH = 256
_FEW = 12
"""So many items are sooner compared one by one than searched."""
_TABLE_SHARE = 6
"""The bytes that a table of integers may take for each element, as in NumPy."""


def precedes(x: Any, y: Any) -> Any:
    """`<` in the order of `np.sort`."""
    if x.dtype.kind != "c" and y.dtype.kind != "c":
        return (x < y) | (np.isnan(y) & ~np.isnan(x))
    first, second = (np.isnan(x.real), np.isnan(x.imag)), (np.isnan(y.real), np.isnan(y.imag))
    if first != second:
        return np.bool(first < second)
    return precedes(x.real, y.real) | (~precedes(y.real, x.real) & precedes(x.imag, y.imag))


def _is_before(item: Any, x: Any, with_equals: Any) -> Any:
    return ~precedes(x, item) if with_equals else precedes(item, x)


def _count_before(items: Any, x: Any, with_equals: Any) -> Any:
    """How many of the sorted items precede a number."""
    low, high = 0, len(items)
    while low < high:
        middle = (low + high) >> 1
        low, high = (
            (middle + 1, high) if _is_before(items[middle], x, with_equals) else (low, middle)
        )
    return low


@routine
def _counts_before(items: Any, values: Any, side: Any) -> Any:
    """Likewise for many numbers. A batch takes each step together, with no branch to mispredict."""
    counts, with_equals = np.empty(len(values), np.intp), side == "right"
    for start in range(0, len(values), _BATCH):
        batch = range(start, min(start + _BATCH, len(values)))
        # Numbers that come in order need only a short run of the items.
        least = greatest = values[start]
        for i in batch:
            least = values[i] if precedes(values[i], least) else least
            greatest = values[i] if precedes(greatest, values[i]) else greatest
        low = _count_before(items, least, with_equals)
        candidates = _count_before(items, greatest, with_equals) - low + 1
        for i in batch:
            counts[i] = low
        while candidates > 1:
            half = candidates >> 1
            for i in batch:
                counts[i] += half * _is_before(items[counts[i] + half - 1], values[i], with_equals)
            candidates -= half
    return counts


@implements(np.searchsorted)
def searchsorted(a: Any, v: Any, side: Any = "left", sorter: Any = None) -> Any:
    items, values = np.asarray(a), np.asarray(v)
    with_equals = one_of(side, "side", "left", "right") == "right"
    check(items.ndim == 1, ValueError, "searchsorted takes an array of one dimension")
    if sorter is not None:
        order = index_array(sorter)
        check_equal(order.shape, items.shape, "sorter.size must equal a.size")
        check(np.all((order >= 0) & (order < len(items))), ValueError, "Sorter index out of range.")
        items = items[order]
    values = np.asarray(values, np.promote_types(items.dtype, values.dtype))
    if values.ndim == 0:
        return np.intp(_count_before(items, values[()], with_equals))
    return _counts_before(items, values.reshape(-1), side).reshape(values.shape)


@implements(np.digitize)
def digitize(x: Any, bins: Any, right: Any = False) -> Any:
    bins = np.asarray(bins)
    side: Any = "left" if known(right, "right") else "right"
    check(not np.iscomplexobj(x) and bins.dtype.kind != "c", TypeError, "x may not be complex")
    check(bins.ndim == 1, ValueError, "bins must have one dimension")
    if not np.any(bins[1:] < bins[:-1]):
        return np.searchsorted(bins, x, side)
    message = "bins must be monotonically increasing or decreasing"
    check(not np.any(bins[1:] > bins[:-1]), ValueError, message)
    return len(bins) - np.searchsorted(bins[::-1], x, side)


@routine
def _look_up(values: Any, items: Any, least: Any, span: Any) -> Any:
    """Which integers are among some items, by a table of the `span` numbers from the least."""
    table, is_found = np.zeros(span + 1, bool), np.empty(len(values), bool)
    first = least.astype(np.uint64)
    for item in items:
        table[min(item.astype(np.uint64) - first, np.uint64(span))] = True
    for i, x in enumerate(values):
        is_found[i] = table[min(x.astype(np.uint64) - first, np.uint64(span))]
    return is_found


def _among(values: Any, items: Any) -> Any:
    if len(items) <= _FEW:
        is_found = np.zeros(len(values), bool)
        for item in items:
            is_found |= values == item
        return is_found
    if values.dtype.kind in "iu" and items.dtype == values.dtype:
        least = items.min()
        spread = items.max().astype(np.uint64) - least.astype(np.uint64)
        if spread < _TABLE_SHARE * (float(len(values)) + len(items)):
            return _look_up(values, items, least, int(spread) + 1)
    items = np.sort(items)
    return np.take(items, np.searchsorted(items, values), mode="clip") == values


@implements(np.isin)
def isin(element: Any, test_elements: Any, assume_unique: Any = False, invert: Any = False) -> Any:
    values, items = np.reshape(element, -1), np.reshape(test_elements, -1)
    if values.dtype.kind in "iu" and items.dtype.kind in "iu" and items.dtype != values.dtype:
        # Signed and unsigned integers would otherwise meet as floats.
        limits = np.iinfo(values.dtype)
        items = items[(items >= limits.min) & (items <= limits.max)].astype(values.dtype)
    return (_among(values, items) != bool(invert)).reshape(np.shape(element))


@implements(np.bincount)
def bincount(x: Any, /, weights: Any = None, minlength: Any = 0) -> Any:
    x = index_array(x)
    check(x.ndim == 1, ValueError, "bincount takes an array of one dimension")
    check(operator.index(minlength) >= 0, ValueError, "'minlength' must not be negative")
    check(np.min(x, initial=0) >= 0, ValueError, "'list' argument must have no negative elements")
    if weights is not None:
        weights = np.asarray(weights).astype(np.float64, casting="safe", copy=False)
        check_equal(weights.shape, x.shape, "The weights and list don't have the same length.")
    length = max(int(np.max(x, initial=-1)) + 1, operator.index(minlength))
    counts = np.zeros(length, np.intp if weights is None else np.float64)
    for i in range(len(x)):
        counts[x[i]] += 1 if weights is None else weights[i]
    return counts


def _outer_edges(a: Any, range: Any) -> Any:
    if range is not None:
        first, last = range
        check(not first > last, ValueError, "max must be larger than min in range parameter.")
    elif a.size:
        first, last = a.min(), a.max()
    else:
        first, last = a.dtype.type(0), a.dtype.type(1)
    message = "range of [{}, {}] is not finite"
    check(np.isfinite(first) and np.isfinite(last), ValueError, message, first, last)
    margin = 0.5 if first == last else 0.0
    return first - margin, last + margin


def _edges(a: Any, bins: Any, range: Any) -> Any:
    if np.ndim(bins):
        edges = np.asarray(bins)
        check(edges.ndim == 1, ValueError, "`bins` must be 1d, when an array")
        message = "`bins` must increase monotonically, when an array"
        check(not np.any(edges[:-1] > edges[1:]), ValueError, message)
        return edges
    count = operator.index(bins)
    check(count >= 1, ValueError, "`bins` must be positive, when an integer")
    first, last = _outer_edges(a, range)
    edges = np.linspace(first, last, count + 1, dtype=np.result_type(first, last, a))
    message = "Too many bins for data range. Cannot create {} finite-sized bins."
    check(not np.any(edges[:-1] >= edges[1:]), ValueError, message, count)
    return edges


@routine
def _fill_bins(counts: Any, a: Any, weights: Any, edges: Any, spacing: Any) -> None:
    """Add to the bin that each number is in. Only the last bin includes its right edge."""
    last = len(counts) - 1
    low, high = edges[0], edges[last + 1]
    scale = np.float64(last + 1) / (np.float64(high) - np.float64(low))
    for start in range(0, len(a), _BATCH):
        batch = part(a, start, min(len(a) - start, _BATCH))
        found: Any = None if spacing == "even" else _counts_before(edges, batch, "right")
        for i, x in enumerate(batch):
            if not low <= x <= high:
                continue
            if found is None:
                estimate = (np.float64(x) - np.float64(low)) * scale
                number = int(estimate) if estimate < last else last
            else:
                number = min(max(int(found[i]) - 1, 0), last)
            if not edges[number] <= x < edges[number + 1]:
                number = min(max(_count_before(edges, x, True) - 1, 0), last)
            counts[number] += 1 if weights is None else weights[start + i]


@implements(np.histogram)
def histogram(
    a: Any, bins: Any = 10, range: Any = None, density: Any = None, weights: Any = None
) -> Any:
    if isinstance(bins, str) or np.iscomplexobj(a):
        return in_numpy(np.histogram, a, bins, range, density, weights)
    dtype = np.dtype(np.intp)
    if weights is not None:
        check_equal(np.shape(weights), np.shape(a), "weights should have the same shape as a.")
        weights = np.reshape(weights, -1)
        dtype = weights.dtype
    a = np.reshape(a, -1)
    edges = _edges(a, bins, range)
    wide = np.promote_types(dtype, np.float64) if dtype.kind in "fc" else dtype
    counts = np.zeros(max(len(edges) - 1, 0), wide)
    if len(counts):
        _fill_bins(counts, a, weights, edges, "any" if np.ndim(bins) else "even")
    counts = np.asarray(counts, dtype)
    if known(density, "density"):
        return counts / np.diff(edges).astype(np.float64) / counts.sum(), edges
    return counts, edges


def _between(x: Any, x0: Any, x1: Any, y0: Any, y1: Any) -> Any:
    """A point on a line. Where one end is infinite, the other may still give an answer."""
    slope = (y1 - y0) / (x1 - x0)
    y = slope * (x - x0) + y0
    if np.isnan(y):
        y = slope * (x - x1) + y1
    return y0 if np.isnan(y) and y0 == y1 else y


@routine
def _interpolate(points: Any, xp: Any, fp: Any, left: Any, right: Any) -> Any:
    values, last = np.empty(len(points)), len(xp) - 1
    counts = _counts_before(xp, points, "right")
    for i, x in enumerate(points):
        j = max(counts[i] - 1, 0)
        if x < xp[0] or x > xp[last]:
            values[i] = right if x > xp[last] else left
        elif np.isnan(x) and last > 0:
            values[i] = x
        elif j == last or x == xp[j]:
            values[i] = fp[j]
        else:
            values[i] = _between(x, xp[j], xp[j + 1], fp[j], fp[j + 1])
    return values


def _doubles(a: Any) -> Any:
    return np.asarray(a).astype(np.float64, casting="safe", copy=False)


@implements(np.interp)
def interp(
    x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None, period: Any = None
) -> Any:
    if period is not None:
        return in_numpy(np.interp, x, xp, fp, period=period)
    points, xp, fp = _doubles(x), _doubles(xp), np.asarray(fp)
    check(xp.ndim == 1 and fp.ndim == 1, ValueError, "xp and fp must have one dimension")
    check(len(xp) > 0, ValueError, "array of sample points is empty")
    check_equal(xp.shape, fp.shape, "fp and xp are not of the same length.")
    left, right = fp[0] if left is None else left, fp[-1] if right is None else right

    def interpolate(fp: Any, left: Any, right: Any) -> Any:
        values = _interpolate(points.reshape(-1), xp, _doubles(fp), float(left), float(right))
        return values.reshape(points.shape)

    if fp.dtype.kind != "c":
        return unwrapped(interpolate(fp, left, right))
    values = np.empty(points.shape, np.complex128)
    values.real[...] = interpolate(fp.real, left.real, right.real)
    values.imag[...] = interpolate(fp.imag, left.imag, right.imag)
    return unwrapped(values)


methods(np.searchsorted)
