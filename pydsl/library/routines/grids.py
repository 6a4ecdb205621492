"""Evenly spaced numbers, and grids of coordinates."""

from __future__ import annotations

import math
import operator
from typing import Any

import numpy as np

from pydsl.frontend import facts
from pydsl.frontend.registry import implements, rule
from pydsl.library.arrays import broadcasting
from pydsl.library.arrays.arguments import as_shape
from pydsl.library.routines.tools import (
    as_dtype,
    axis_shaped,
    check,
    integers_of,
    known,
    one_of,
    operand,
    tabulate,
)


@implements(np.linspace)
def linspace(
    start: Any,
    stop: Any,
    num: Any = 50,
    endpoint: Any = True,
    retstep: Any = False,
    dtype: Any = None,
    axis: Any = 0,
) -> Any:
    num = operator.index(num)
    check(num >= 0, ValueError, "Number of samples, {}, must be non-negative.", num)
    working = np.result_type(operand(start), operand(stop), 1.0)
    first, last = working.type(operand(start)), working.type(operand(stop))
    distance = last - first
    intervals = num - 1 if endpoint else num
    step = distance / max(intervals, 1)
    places = axis_shaped(np.arange(num), 0, distance.ndim + 1)
    # A step that underflows to zero would lose the distance.
    divisor, factor = (max(intervals, 1), distance) if np.any(step == 0) else (1, step)
    samples = places.astype(working) / divisor * factor + first
    samples = np.where(places == (intervals if num > 1 else -1), last, samples)
    samples = np.moveaxis(samples, 0, axis)
    dtype = as_dtype(dtype, working)
    samples = np.asarray(np.floor(samples) if dtype.kind in "iu" else samples, dtype)
    if known(retstep, "retstep"):
        return samples, step * (1.0 if intervals > 0 else np.nan)
    return samples


@implements(np.logspace)
def logspace(
    start: Any, stop: Any, num: Any = 50, endpoint: Any = True, base: Any = 10.0, dtype: Any = None
) -> Any:
    one_of(np.ndim(base), "np.ndim(base)", 0)
    return np.asarray(np.power(base, np.linspace(start, stop, num, endpoint)), dtype)


@implements(np.meshgrid)
def meshgrid(*xi: Any, copy: Any = True, sparse: Any = False, indexing: Any = "xy") -> Any:
    axes = tuple(range(len(xi)))
    if one_of(indexing, "indexing", "xy", "ij") == "xy" and len(xi) > 1:
        axes = (1, 0, *axes[2:])
    vectors = [np.asarray(x).reshape(-1) for x in xi]
    grids = [axis_shaped(x, axis, len(xi)) for x, axis in zip(vectors, axes, strict=True)]
    if not known(sparse, "sparse"):
        one_of(copy, "copy", True)
        grids = [np.broadcast_to(grid, [len(vectors[axis]) for axis in axes]) for grid in grids]
    return tuple([grid.copy() if known(copy, "copy") else grid for grid in grids])


@rule(np.broadcast_shapes)
def broadcast_shapes(*shapes: Any) -> tuple[Any, ...]:
    return tuple(map(facts.as_int, broadcasting.broadcast_shapes([*map(as_shape, shapes)])))


def _open_grid(vectors: Any) -> Any:
    return tuple([axis_shaped(x, axis, len(vectors)) for axis, x in enumerate(vectors)])


def _dense_grid(vectors: Any) -> Any:
    shape = [len(x) for x in vectors]
    return np.stack([np.broadcast_to(x, shape) for x in _open_grid(vectors)])


@implements(np.indices)
def indices(dimensions: Any, dtype: Any = int, sparse: Any = False) -> Any:
    vectors = [tabulate(n, dtype, lambda i: i) for n in integers_of(dimensions)]
    return _open_grid(vectors) if known(sparse, "sparse") else _dense_grid(vectors)


@implements(np.fromfunction)
def fromfunction(function: Any, shape: Any, *, dtype: Any = float, **kwargs: Any) -> Any:
    grids = [np.broadcast_to(x, shape).copy() for x in np.indices(shape, dtype, sparse=True)]
    return function(*grids, **kwargs)


@implements(np.ix_)
def ix_(*args: Any) -> Any:
    vectors = [np.asarray(x) for x in args]
    for x in vectors:
        check(x.ndim == 1, ValueError, "Cross index must be 1 dimensional")
    return _open_grid([np.nonzero(x)[0] if x.dtype == np.bool else x for x in vectors])


def _bounds(key: Any) -> Any:
    """A slice's start, stop and step. An imaginary step stands for a number of points."""
    return 0 if key.start is None else key.start, key.stop, 1 if key.step is None else key.step


def _points(key: Any, dtype: Any) -> Any:
    start, stop, step = _bounds(key)
    if np.iscomplexobj(step):
        count = int(abs(step))
        step = (stop - start) / float(count - 1) if count != 1 else 1.0
    else:
        count = math.ceil((stop - start) / step)
    return (tabulate(count, dtype, lambda i: i) * step + start).astype(dtype)


@implements(operator.getitem, when=lambda grid, _: grid is np.mgrid or grid is np.ogrid)
def grid_item(grid: Any, key: Any) -> Any:
    if isinstance(key, slice) and not np.iscomplexobj(_bounds(key)[2]):
        return np.arange(*_bounds(key))
    keys = (key,) if isinstance(key, slice) else key
    dtype = np.result_type(0, *[np.real(number) for each in keys for number in _bounds(each)])
    vectors = [_points(each, dtype) for each in keys]
    if isinstance(key, slice):
        return vectors[0]
    return _open_grid(vectors) if grid is np.ogrid else _dense_grid(vectors)


def _piece(item: Any) -> Any:
    return np.mgrid[item] if isinstance(item, slice) else operand(item)


@implements(operator.getitem, when=lambda joiner, _: joiner is np.r_ or joiner is np.c_)
def joined_items(joiner: Any, key: Any) -> Any:
    pieces = [_piece(item) for item in (key if isinstance(key, tuple) else (key,))]
    dtype = np.result_type(*pieces)
    arrays = [np.array(piece, dtype, copy=None, ndmin=1) for piece in pieces]
    if joiner is np.r_:
        return np.concatenate(arrays)
    return np.concatenate([a[:, None] if a.ndim == 1 else a for a in arrays], -1)
