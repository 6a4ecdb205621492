"""Products of vectors, matrices and tensors."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from pydsl.frontend.registry import implements, routine
from pydsl.library.routines.tools import (
    check,
    check_equal,
    integers_of,
    known,
    on_axes,
    one_of,
    part,
)

_BLOCK = 1024
"""The tile size of a convolution's output, which stays in the L1 cache for all the weights."""
_FEW = 16


def conjugated(a: Any) -> Any:
    return np.conj(a) if np.iscomplexobj(a) else a


@implements(np.outer)
def outer(a: Any, b: Any, out: Any = None) -> Any:
    return np.multiply(np.reshape(a, -1)[:, None], np.reshape(b, -1), out)


@implements(np.vdot)
def vdot(a: Any, b: Any, /) -> Any:
    return np.dot(conjugated(np.reshape(a, -1)), np.reshape(b, -1))


@implements(np.vecdot)
def vecdot(x1: Any, x2: Any, /, *, axis: Any = -1) -> Any:
    a, b = np.moveaxis(x1, axis, -1), np.moveaxis(x2, axis, -1)
    check_equal(a.shape[-1:], b.shape[-1:], "vecdot: the vectors differ in length")
    return np.einsum("...i,...i->...", conjugated(a), b)


@implements(np.inner)
def inner(a: Any, b: Any, /) -> Any:
    return np.dot(a, b if np.ndim(b) < 2 or np.ndim(a) == 0 else np.swapaxes(b, -1, -2))


def _as_matrix(a: Any, summed: Any) -> Any:
    """An array with the axes to sum over as its columns, and the shape that its rows stand for."""
    kept = [axis for axis in range(a.ndim) if axis not in summed]
    rows, columns = [a.shape[axis] for axis in kept], [a.shape[axis] for axis in summed]
    return a.transpose((*kept, *summed)).reshape(math.prod(rows), math.prod(columns)), rows


@implements(np.tensordot)
def tensordot(a: Any, b: Any, axes: Any = 2) -> Any:
    a, b = np.asarray(a), np.asarray(b)
    if np.isscalar(known(axes, "axes")):
        axes = range(-axes, 0), range(axes)
    own, others = [
        [range(x.ndim)[axis] for axis in integers_of(given)]
        for x, given in zip((a, b), axes, strict=True)
    ]
    check_equal([a.shape[n] for n in own], [b.shape[n] for n in others], "shape-mismatch for sum")
    left, rows = on_axes(own, a.ndim, lambda summed: _as_matrix(a, summed))
    right, columns = on_axes(others, b.ndim, lambda summed: _as_matrix(b, summed))
    return (left @ right.T).reshape(rows + columns)


@implements(np.kron)
def kron(a: Any, b: Any) -> Any:
    ndim = max(np.ndim(a), np.ndim(b))
    a, b = np.array(a, copy=None, ndmin=ndim), np.array(b, copy=None, ndmin=ndim)
    if ndim == 0:
        return a * b
    odd, even = tuple(range(1, 2 * ndim, 2)), tuple(range(0, 2 * ndim, 2))
    blocks = np.expand_dims(a, odd) * np.expand_dims(b, even)
    return blocks.reshape([m * n for m, n in zip(a.shape, b.shape, strict=True)])


def _components(vectors: Any, dtype: Any) -> Any:
    message = "np.cross takes vectors of 3 components here, not of {}"
    check(vectors.shape[-1] == 3, ValueError, message, vectors.shape[-1])
    return [np.asarray(vectors[..., k], dtype) for k in range(3)]


@implements(np.cross)
def cross(
    a: Any, b: Any, axisa: Any = -1, axisb: Any = -1, axisc: Any = -1, axis: Any = None
) -> Any:
    a = np.moveaxis(a, axisa if axis is None else axis, -1)
    b = np.moveaxis(b, axisb if axis is None else axis, -1)
    dtype = np.promote_types(a.dtype, b.dtype)
    (ax, ay, az), (bx, by, bz) = _components(a, dtype), _components(b, dtype)
    products = ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx
    return np.stack(products, axisc if axis is None else axis)


@routine
def _correlation(signal: Any, weights: Any, first: Any, count: Any) -> Any:
    """Item `i` is the sum of `signal[first + i + k] * weights[k]` over the `k` that are in both."""
    result = np.zeros(count, signal.dtype)
    if count < _FEW:
        for i in range(count):
            low, high = max(-first - i, 0), min(len(signal) - first - i, len(weights))
            length = high - low
            result[i] = part(signal, first + i + low, length) @ part(weights, low, length)
        return result
    for start in range(0, count, _BLOCK):
        stop = min(start + _BLOCK, count)
        for k, weight in enumerate(weights):
            shift = first + k
            for i in range(max(start, -shift), min(stop, len(signal) - shift)):
                result[i] += signal[i + shift] * weight
    return result


def _convolution(a: Any, v: Any, mode: Any, leans_right: Any) -> Any:
    """`leans_right` says which way an even overlap is centred, if `v` is the longer."""
    one_of(mode, "mode", "full", "same", "valid")
    check(a.ndim == 1 and v.ndim == 1, ValueError, "expected arrays of one dimension")
    check(len(a) > 0 and len(v) > 0, ValueError, "neither array can be empty")
    dtype = np.promote_types(a.dtype, v.dtype)
    wide = np.float32 if dtype == np.float16 else dtype
    a, v = np.asarray(a, wide), np.asarray(v, wide)
    signal, weights = (a, v) if len(a) >= len(v) else (v, a)
    overhang = len(weights) - 1
    if mode == "same":
        first = (overhang + (leans_right and len(v) > len(a))) // 2 - overhang
        count = len(signal)
    else:
        first = -overhang if mode == "full" else 0
        count = len(signal) + (overhang if mode == "full" else -overhang)
    signal, weights = np.ascontiguousarray(signal), weights[::-1].copy()
    return np.asarray(_correlation(signal, weights, first, count), dtype)


@implements(np.convolve)
def convolve(a: Any, v: Any, mode: Any = "full") -> Any:
    return _convolution(np.atleast_1d(a), np.atleast_1d(v), mode, leans_right=False)


@implements(np.correlate)
def correlate(a: Any, v: Any, mode: Any = "valid") -> Any:
    return _convolution(np.asarray(a), conjugated(np.flip(v)), mode, leans_right=True)
