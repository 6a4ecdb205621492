"""Arrays of items whose number only running a generator can tell."""

from __future__ import annotations

from typing import Any

import numpy as np

from pydsl.frontend.iterables import Generated
from pydsl.frontend.registry import implements
from pydsl.library.arrays.arguments import RAGGED
from pydsl.library.arrays.collecting import EMPTY
from pydsl.library.iteration import example_of, is_assigned
from pydsl.library.routines.tools import as_dtype, check, check_equal, refuse

_FIRST_CAPACITY = 16


def _with_room(buffer: Any, count: Any) -> Any:
    return buffer if count < len(buffer) else np.concatenate((buffer, np.empty_like(buffer)))


@implements(np.fromiter)
def fromiter(iter: Any, dtype: Any, count: Any = -1) -> Any:
    buffer, filled = np.empty(_FIRST_CAPACITY, dtype), 0
    if count != 0:
        for item in iter:
            buffer = _with_room(buffer, filled)
            buffer[filled] = item
            filled += 1
            if filled == count:
                break
    check(filled >= count, ValueError, "iterator too short")
    return buffer[:filled].copy()


def _is_listed(items: Any, *_: Any) -> bool:
    return isinstance(items, Generated) and items.cls is list


@implements(np.array, np.asarray, when=_is_listed)
def gather(items: Any, dtype: Any = None) -> Any:
    """The first item gives the dtype and the shape that the others must have."""
    filled = 0
    for item in items:
        row = np.asarray(item, dtype)
        if not is_assigned("buffer"):
            buffer = np.empty((_FIRST_CAPACITY, *row.shape), row.dtype)
        if row.dtype != buffer.dtype:
            refuse("the items of this list have different dtypes", "give the array a `dtype=`")
        check_equal(buffer.shape[1:], row.shape, RAGGED)
        buffer = _with_room(buffer, filled)
        buffer[filled] = row
        filled += 1
    if example_of("buffer") is None:
        return np.empty(0, dtype)
    if not is_assigned("buffer"):
        is_alike = example_of("buffer").ndim == 1 and example_of("buffer").dtype == as_dtype(dtype)
        check(is_alike, ValueError, EMPTY)
        return np.empty((0,) * example_of("buffer").ndim, example_of("buffer").dtype)
    return buffer[:filled].copy()
