"""Rolling, repeating, turning and windowing."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np
from numpy.lib import stride_tricks

from dialects import memref
from dialects.py.broadcast import SUMS
from ir.affine import AffineDim, AffineMap
from pydsl.frontend import facts
from pydsl.frontend.context import current
from pydsl.frontend.numbers import as_index
from pydsl.frontend.registry import implements, primitive
from pydsl.frontend.values import ArrayValue
from pydsl.library.arrays import extents, storage
from pydsl.library.arrays.arguments import methods
from pydsl.library.routines.tools import (
    check,
    corner,
    index_array,
    integers_of,
    on_axes,
    on_axis,
    one_of,
    part,
    placed,
    replaced,
)


def _rolled(a: Any, shift: Any, axis: Any) -> Any:
    def roll_along(axis: Any) -> Any:
        length = a.shape[axis]
        moved = int(shift) % max(length, 1)
        result = placed(np.empty_like(a), (0,) * a.ndim, part(a, length - moved, moved, axis))
        return placed(result, corner(axis, moved, a.ndim), part(a, 0, length - moved, axis))

    return on_axis(axis, a.ndim, roll_along)


@implements(np.roll)
def roll(a: Any, shift: Any, axis: Any = None) -> Any:
    a = np.asarray(a)
    if axis is None:
        return np.roll(a.reshape(-1), shift, 0).reshape(a.shape)
    shifts, axes = tuple(integers_of(shift)), tuple(integers_of(axis))
    shifts = shifts * len(axes) if len(shifts) == 1 else shifts
    axes = axes * len(shifts) if len(axes) == 1 else axes
    check(len(shifts) == len(axes), ValueError, "`shift` and `axis` cannot be broadcast together")
    for each_shift, each_axis in zip(shifts, axes, strict=True):
        a = _rolled(a, each_shift, each_axis)
    return a if axes else a.copy()


try:
    _MAY_REPEAT_NOTHING = np.repeat(np.empty(0), -1).size == 0
except ValueError:  # Newer releases of NumPy refuse a negative count even then.
    _MAY_REPEAT_NOTHING = False


def _repeated(a: Any, repeats: Any, axis: Any) -> Any:
    length = a.shape[axis]
    if np.ndim(repeats) == 0:
        count = operator.index(repeats)
        is_allowed = count >= 0 or (_MAY_REPEAT_NOTHING and length == 0)
        check(is_allowed, ValueError, "negative dimensions are not allowed")
        count = max(count, 0)
        shape = (*a.shape[: axis + 1], count, *a.shape[axis + 1 :])
        copies = np.broadcast_to(np.expand_dims(a, axis + 1), shape)
        return copies.copy().reshape(replaced(a.shape, axis, length * count))
    counts = np.broadcast_to(index_array(repeats), length)
    check(np.all(counts >= 0), ValueError, "repeats may not contain negative values.")
    total = np.sum(counts, dtype=np.float64)
    check(total < 2.0**53, ValueError, "array is too big")
    # A vector's elements are repeated themselves, and otherwise their indices.
    copies, filled = np.empty(int(total), a.dtype if a.ndim == 1 else np.intp), 0
    for source, count in enumerate(counts):
        item = a[source] if a.ndim == 1 else source
        for place in range(filled, filled + int(count)):
            copies[place] = item
        filled += int(count)
    return copies if a.ndim == 1 else np.take(a, copies, axis)


@implements(np.repeat)
def repeat(a: Any, repeats: Any, axis: Any = None) -> Any:
    a = np.reshape(a, -1) if axis is None else np.atleast_1d(a)
    return on_axis(0 if axis is None else axis, a.ndim, lambda axis: _repeated(a, repeats, axis))


@implements(np.tile)
def tile(A: Any, reps: Any) -> Any:
    counts = tuple(integers_of(reps))
    a = np.array(A, copy=None, ndmin=len(counts))
    pairs = list(zip((1,) * (a.ndim - len(counts)) + counts, a.shape, strict=True))
    spread = np.expand_dims(a, tuple(range(0, 2 * a.ndim, 2)))
    copies = np.broadcast_to(spread, [n for pair in pairs for n in pair])
    return copies.copy().reshape([count * length for count, length in pairs])


@implements(np.flipud)
def flipud(m: Any) -> Any:
    check(np.ndim(m) >= 1, ValueError, "Input must be >= 1-d.")
    return np.flip(m, 0)


@implements(np.fliplr)
def fliplr(m: Any) -> Any:
    check(np.ndim(m) >= 2, ValueError, "Input must be >= 2-d.")
    return np.flip(m, 1)


@implements(np.rot90)
def rot90(m: Any, k: Any = 1, axes: Any = (0, 1)) -> Any:
    check(len(axes) == 2, ValueError, "len(axes) must be 2.")

    def turn(axes: Any) -> Any:
        if k % 2 == 0:
            return np.flip(m, axes) if k % 4 else np.asarray(m)
        flipped = np.flip(m, axes[1]) if k % 4 == 1 else np.flip(m, axes[0])
        return np.swapaxes(flipped, *axes)

    return on_axes(axes, np.ndim(m), turn)


@primitive
def _windows(a: ArrayValue, length: Any, axis: int) -> ArrayValue:
    """The view with a last axis that runs through a window at each place along another."""
    width = extents.maximum(as_index(length), 0)
    places = extents.maximum(extents.subtract(extents.add(a.shape[axis], 1), width), 0)
    shape = (*replaced(a.shape, axis, places), width)
    if current().on_tensors:
        *indices, within = map(AffineDim, range(len(shape)))
        sums = AffineMap(len(shape), 0, replaced(indices, axis, indices[axis] + within))
        value = storage.rearranged(a, SUMS, shape, map=sums).value
    else:
        _, offset, _, strides = memref.metadata(a.value)
        value = memref.reinterpret(a.value, offset, shape, [*strides, strides[axis]])
    return ArrayValue(value, a.dtype, tuple(map(facts.canonical, shape)), False, a.is_tensor)


def _windowed(a: Any, length: Any, axis: Any, ndim: Any) -> Any:
    def slide(axis: Any) -> Any:
        check(length >= 0, ValueError, "`window_shape` cannot contain negative values")
        message = "window shape cannot be larger than input array shape"
        check(length <= a.shape[axis], ValueError, message)
        return _windows(a, length, axis)

    return on_axis(axis, ndim, slide)


@implements(stride_tricks.sliding_window_view)
def sliding_window_view(
    x: Any, window_shape: Any, axis: Any = None, *, writeable: Any = False
) -> Any:
    one_of(writeable, "writeable", False)
    view, ndim, lengths = np.asarray(x), np.ndim(x), integers_of(window_shape)
    axes = tuple(range(ndim)) if axis is None else integers_of(axis)
    check(len(lengths) == len(axes), ValueError, "`window_shape` needs one length for each axis")
    for length, each_axis in zip(lengths, axes, strict=True):
        view = _windowed(view, length, each_axis, ndim)
    return view


methods(np.repeat)
