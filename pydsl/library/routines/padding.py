"""`np.pad`."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from pydsl.frontend.registry import implements
from pydsl.library.routines.tools import (
    check,
    corner,
    in_numpy,
    integers_of,
    known,
    placed,
    replaced,
    tabulate,
)

_MODES = ("constant", "edge", "reflect", "symmetric", "wrap", "empty")


def _pairs(given: Any, ndim: Any) -> Any:
    """A value for before and after each axis, from one number, one pair, or one for each axis."""
    rank = np.ndim(given)
    rows = [integers_of(row) for row in (integers_of(given) if rank > 1 else [given])]
    fits = rank <= 2 and len(rows) in (1, ndim) and len(rows[0]) in (1, 2)
    check(fits, ValueError, "expected a number, a pair, or a pair for each axis")
    return [(row[0], row[-1]) for row in rows] * (ndim // len(rows))


def _source(position: Any, length: Any, mode: Any) -> Any:
    """Which of an axis's items is repeated at a position outside it."""
    if mode == "edge":
        return min(max(position, 0), length - 1)
    if mode == "wrap":
        return position % max(length, 1)
    period = max(2 * length - 2 if mode == "reflect" else 2 * length, 1)
    phase = position % period
    return min(phase, period - phase if mode == "reflect" else period - 1 - phase)


def _margin(
    padded: Any, axis: Any, start: Any, width: Any, before: Any, length: Any, mode: Any, value: Any
) -> Any:
    """What goes in a range of places along one axis."""
    if mode == "constant":
        margin = np.empty(replaced(padded.shape, axis, width), padded.dtype)
        margin[...] = value
        return margin
    message = "can't extend empty axis {} using modes other than 'constant' or 'empty'"
    check(length > 0 or width == 0, ValueError, message, axis)
    sources = tabulate(width, np.intp, lambda i: before + _source(start + i - before, length, mode))
    return np.take(padded, sources, axis)


@implements(np.pad)
def pad(
    array: Any,
    pad_width: Any,
    mode: Any = "constant",
    *,
    constant_values: Any = None,
    **kwargs: Any,
) -> Any:
    is_used = constant_values is None or mode == "constant"
    check(is_used, ValueError, "unsupported keyword arguments for this mode: constant_values")
    if len(kwargs) or known(mode, "mode") not in _MODES:
        return in_numpy(np.pad, array, pad_width, mode, **kwargs)
    a = np.asarray(array)
    widths = [(operator.index(m), operator.index(n)) for m, n in _pairs(pad_width, a.ndim)]
    for before, after in widths:
        check(before >= 0 and after >= 0, ValueError, "index can't contain negative values")
    shape = [n + sum(pair) for n, pair in zip(a.shape, widths, strict=True)]
    padded = placed(np.empty(shape, a.dtype), [before for before, _ in widths], a)
    if mode == "empty":
        return padded
    values = _pairs(0 if constant_values is None else constant_values, a.ndim)
    # Each axis fills its margins across the whole array, so the last one decides the corners.
    for axis, (before, after) in enumerate(widths):
        length = a.shape[axis]
        for start, width, side in ((0, before, 0), (before + length, after, 1)):
            margin = _margin(padded, axis, start, width, before, length, mode, values[axis][side])
            padded = placed(padded, corner(axis, start, a.ndim), margin)
    return padded
