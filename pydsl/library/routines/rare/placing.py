"""Writing elements by index or by condition, and filling a shape by repetition."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from pydsl.frontend.registry import implements
from pydsl.library.arrays.arguments import methods
from pydsl.library.routines.selecting import bounded, key_along
from pydsl.library.routines.tools import check, index_array, integers_of, on_axis, one_of, refuse


@implements(np.resize)
def resize(a: Any, new_shape: Any) -> Any:
    flat, shape = np.ravel(a), tuple(integers_of(new_shape))
    for length in shape:
        check(length >= 0, ValueError, "all elements of `new_shape` must be non-negative")
    if len(flat) == 0:
        return np.zeros(shape, flat.dtype)
    return flat[np.arange(math.prod(shape)) % len(flat)].reshape(shape)


def _check_target(a: Any) -> None:
    check(isinstance(a, np.ndarray), TypeError, "argument 1 must be numpy.ndarray")
    check(a.flags.writeable, ValueError, "output array is read-only")


@implements(np.put)
def put(a: Any, ind: Any, v: Any, mode: Any = "raise") -> None:
    one_of(mode, "mode", "raise", "wrap", "clip")
    _check_target(a)
    places, values = bounded(index_array(ind).flatten(), a.size, mode), np.array(v, a.dtype).ravel()
    check(a.size > 0 or len(places) == 0, IndexError, "cannot replace elements of an empty array")
    if len(values) == 0:
        return
    if not a.flags.c_contiguous:  # NumPy writes to a copy, which a bad index has it discard.
        is_inside = np.all((places >= -a.size) & (places < a.size))
        check(is_inside, IndexError, "index is out of bounds for size {}", a.size)
    for k, place in enumerate(places):
        a.flat[place] = values[k % len(values)]


def _mask_and_values(a: Any, mask: Any, values: Any) -> Any:
    _check_target(a)
    check(np.size(mask) == a.size, ValueError, "mask and data must be the same size")
    is_safe = not isinstance(values, np.ndarray) or np.can_cast(values.dtype, a.dtype)
    check(is_safe, TypeError, "Cannot cast array data according to the rule 'safe'")
    return np.array(mask, bool).reshape(a.shape), np.asarray(values, a.dtype)


@implements(np.putmask)
def putmask(a: Any, /, mask: Any, values: Any) -> None:
    mask, values = _mask_and_values(a, mask, values)
    if values.size:
        np.copyto(a, np.resize(values, a.shape) if values.ndim else values, where=mask)


@implements(np.place)
def place(arr: Any, mask: Any, vals: Any) -> None:
    mask, values = _mask_and_values(arr, mask, vals)
    check(values.size > 0 or not mask.any(), ValueError, "Cannot insert from an empty array!")
    # NumPy reads values that overlap a contiguous target only as it goes.
    values = values.ravel() if arr.flags.c_contiguous else values.flatten()
    for k, position in enumerate(np.flatnonzero(mask)):
        arr.flat[position] = values[k % len(values)]


@implements(np.put_along_axis)
def put_along_axis(arr: Any, indices: Any, values: Any, axis: Any) -> None:
    if axis is None:
        refuse("`np.put_along_axis` is not supported with `axis=None`", help="use `np.put`")

    def put_along(axis: Any) -> None:
        arr[key_along(arr, indices, axis)] = values

    on_axis(axis, arr.ndim, put_along)


methods(np.put)
