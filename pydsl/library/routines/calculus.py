"""Differences, integrals and polynomials."""

from __future__ import annotations

from typing import Any

import numpy as np

from pydsl.frontend.registry import implements
from pydsl.library.routines.tools import (
    along,
    axis_shaped,
    check,
    check_equal,
    corner,
    in_numpy,
    inexact,
    is_constant,
    on_axes,
    on_axis,
    placed,
    replaced,
    unwrapped,
)


def _cut(a: Any, axis: Any, start: Any, stop: Any) -> Any:
    return a[along(axis, slice(start, stop))]


def _difference(a: Any, axis: Any) -> Any:
    later, earlier = _cut(a, axis, 1, None), _cut(a, axis, None, -1)
    return later != earlier if a.dtype == np.bool else later - earlier


def _layer(value: Any, a: Any, axis: Any) -> Any:
    """What is joined to an array along an axis. A number stands for a layer of it."""
    return value if np.ndim(value) else np.broadcast_to(value, replaced(a.shape, axis, 1))


@implements(np.diff)
def diff(a: Any, n: Any = 1, axis: Any = -1, prepend: Any = None, append: Any = None) -> Any:
    check(n >= 0, ValueError, "order must be non-negative but got {}", n)
    a = np.asarray(a)

    def differentiate(axis: Any) -> Any:
        pieces = [_layer(x, a, axis) for x in (prepend, a, append) if x is not None]
        result = _difference(np.concatenate(pieces, axis) if len(pieces) > 1 else a, axis)
        if n > 1:
            for _ in range(n - 1):
                result = _difference(result, axis)
        return result

    return a if n == 0 else on_axis(axis, a.ndim, differentiate)


def _inner_slopes(f: Any, steps: Any, axis: Any) -> Any:
    """Central differences, of the second order even where the steps are uneven."""
    before, at, after = _cut(f, axis, None, -2), _cut(f, axis, 1, -1), _cut(f, axis, 2, None)
    if np.ndim(steps) == 0:
        return (after - before) / (2.0 * steps)
    left, right = _cut(steps, axis, None, -1), _cut(steps, axis, 1, None)
    first, last = -right / (left * (left + right)), left / (right * (left + right))
    return first * before + (right - left) / (left * right) * at + last * after


def _slopes(f: Any, spacing: Any, axis: Any) -> Any:
    length = f.shape[axis]
    check(length >= 2, ValueError, "Shape of array too small to calculate a numerical gradient")
    steps = first_step = last_step = spacing
    if np.ndim(spacing):
        message = "when 1d, distances must match the length of the corresponding dimension"
        check_equal(np.shape(spacing), [length], message)
        distances = np.diff(inexact(spacing))
        steps = axis_shaped(distances, axis, f.ndim)
        first_step, last_step = distances[0], distances[-1]
    first = _difference(_cut(f, axis, None, 2), axis) / first_step
    last = _difference(_cut(f, axis, -2, None), axis) / last_step
    slopes = np.empty_like(f)
    for start, piece in ((0, first), (1, _inner_slopes(f, steps, axis)), (length - 1, last)):
        slopes = placed(slopes, corner(axis, start, f.ndim), np.asarray(piece, f.dtype))
    return slopes


@implements(np.gradient)
def gradient(f: Any, *varargs: Any, axis: Any = None, edge_order: Any = 1) -> Any:
    if not (is_constant(edge_order) and edge_order == 1):
        return in_numpy(np.gradient, f, *varargs, axis=axis, edge_order=edge_order)
    check(np.asarray(f).dtype != np.bool, TypeError, "bools cannot be subtracted")
    f = inexact(f)

    def differentiate(axes: Any) -> Any:
        spacings = varargs or (1.0,)
        if len(spacings) == 1 and np.ndim(spacings[0]) == 0:
            spacings *= len(axes)
        check(len(spacings) == len(axes), TypeError, "invalid number of arguments")
        slopes = [_slopes(f, *pair) for pair in zip(spacings, axes, strict=True)]
        return slopes[0] if len(axes) == 1 else tuple(slopes)

    return on_axes(range(f.ndim) if axis is None else axis, f.ndim, differentiate)


@implements(np.trapezoid)
def trapezoid(y: Any, x: Any = None, dx: Any = 1.0, axis: Any = -1) -> Any:
    y = np.asarray(y)

    def integrate(known_axis: Any) -> Any:
        if x is None:
            widths = dx
        elif np.ndim(x) == 1:
            widths = axis_shaped(np.diff(x), known_axis, y.ndim)
        else:
            widths = np.diff(x, axis=axis)
        heights = _cut(y, known_axis, 1, None) + _cut(y, known_axis, None, -1)
        return np.sum(widths * heights / 2.0, axis)

    return on_axis(axis, y.ndim, integrate)


@implements(np.polyval)
def polyval(p: Any, x: Any) -> Any:
    coefficients, x = np.asarray(p), np.asarray(x)
    if coefficients.ndim != 1:
        return in_numpy(np.polyval, coefficients, x)
    values = unwrapped(np.zeros(x.shape, np.result_type(x, coefficients)))
    for coefficient in coefficients:
        values *= x
        values += coefficient
    return values
