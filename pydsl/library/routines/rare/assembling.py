"""Arrays put together from blocks, powers or differences, and views of several at once."""

from __future__ import annotations

from typing import Any

import numpy as np

from pydsl.frontend.registry import implements
from pydsl.library.errstate import tested_by_steps
from pydsl.library.routines.tools import check, on_axis


def _depth(blocks: Any) -> Any:
    """How deeply lists nest, and the greatest rank of an array in them."""
    message = "Only lists can be used to arrange blocks, and no tuple becomes an array"
    check(not isinstance(blocks, tuple), TypeError, message)
    if not isinstance(blocks, list):
        return 0, np.ndim(blocks)
    check(len(blocks) > 0, ValueError, "List at arrays cannot be empty")
    found = [_depth(each) for each in blocks]
    for depth, _ in found:
        check(depth == found[0][0], ValueError, "List depths are mismatched")
    return found[0][0] + 1, max([rank for _, rank in found])


def _assembled(blocks: Any, depth: Any, ndim: Any) -> Any:
    if depth == 0:
        return np.array(blocks, copy=None, ndmin=ndim)
    return np.concatenate([_assembled(each, depth - 1, ndim) for each in blocks], -depth)


@implements(np.block)
def block(arrays: Any) -> Any:
    depth, rank = _depth(arrays)
    return _assembled(arrays, depth, max(depth, rank)) if depth else np.array(arrays)


@implements(np.vander)
def vander(x: Any, N: Any = None, increasing: Any = False) -> Any:
    x = np.asarray(x)
    check(x.ndim == 1, ValueError, "x must be a one-dimensional array or sequence.")
    count = len(x) if N is None else N
    matrix = np.empty((len(x), count), np.promote_types(x.dtype, int))
    for row, number in enumerate(x):
        power = matrix.dtype.type(1)
        for k in range(count):
            if k:
                power = power * matrix.dtype.type(number) if k > 1 else matrix.dtype.type(number)
            matrix[row, k if increasing else count - 1 - k] = power
    return matrix


def _end(values: Any, dtype: Any) -> Any:
    if values is None:
        return []
    message = "dtype of `to_begin` and `to_end` must be compatible with input `ary`"
    check(np.can_cast(np.asarray(values).dtype, dtype, "same_kind"), TypeError, message)
    return [np.ravel(values).astype(dtype)]


@implements(np.ediff1d)
def ediff1d(ary: Any, to_end: Any = None, to_begin: Any = None) -> Any:
    flat = np.ravel(ary)
    before, after = _end(to_begin, flat.dtype), _end(to_end, flat.dtype)
    steps = flat[1:] - flat[:-1]
    return np.concatenate([*before, steps, *after]) if before or after else steps


@implements(np.dsplit)
def dsplit(ary: Any, indices_or_sections: Any) -> Any:
    check(np.ndim(ary) > 2, ValueError, "dsplit only works on arrays of 3 or more dimensions")
    return np.split(ary, indices_or_sections, 2)


@implements(np.rollaxis)
def rollaxis(a: Any, axis: Any, start: Any = 0) -> Any:
    def roll(axis: Any) -> Any:
        place = start + a.ndim if start < 0 else start
        check(0 <= place <= a.ndim, np.exceptions.AxisError, "`start` is out of bounds")
        return np.moveaxis(a, axis, place - 1 if axis < place else place)

    return on_axis(axis, a.ndim, roll)


def _broadcast(a: Any, shape: Any) -> Any:
    return a if a.ndim == len(shape) and a.shape == shape else np.broadcast_to(a, shape)


@implements(np.broadcast_arrays)
def broadcast_arrays(*args: Any) -> Any:
    arrays = [np.asarray(a) for a in args]
    shape = np.broadcast_shapes(*[a.shape for a in arrays])
    return tuple([_broadcast(a, shape) for a in arrays])


tested_by_steps(np.vander, np.ediff1d)
