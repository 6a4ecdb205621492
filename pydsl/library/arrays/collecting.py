"""Arrays from ranges and list comprehensions whose length is known only at run time."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ir.core import Block, Value
from ir.types import index
from pydsl.errors import CompileError
from pydsl.frontend import facts
from pydsl.frontend.context import call, inside
from pydsl.frontend.iterables import Counted, Generated, LazyList, iterate
from pydsl.frontend.lattice import collapse
from pydsl.frontend.numbers import DType
from pydsl.frontend.registry import implements, primitive
from pydsl.frontend.values import ArrayValue, Extent, Record, is_number
from pydsl.library.arrays import extents, storage, windows
from pydsl.library.arrays.arguments import RAGGED, as_array, dtype_of, plain_number
from pydsl.library.arrays.broadcasting import insist, require_equal
from pydsl.library.arrays.control import State, loop_nest
from pydsl.library.iteration import example_of, is_assigned
from pydsl.library.scalars import stored

_FIRST_CAPACITY = 16
_EMPTY = "an array made from an empty list would have another dtype or rank than from a full one"


def collect(value: Any, dtype: DType | None) -> ArrayValue:
    """Like `as_array`, but it also takes ranges and lists of run-time length."""
    if isinstance(value, Generated) and value.cls is list:
        gathered: ArrayValue = call(_gather, value, dtype)
        return gathered
    is_range = isinstance(value, Record) and value.cls is range
    items = iterate(value) if is_range or isinstance(value, LazyList) else None
    if not isinstance(items, Counted):
        return as_array(value, dtype)
    with inside(Block([index])) as draft:
        sample = _item(items, draft.arguments[0], dtype)
    own = dtype_of(sample) if dtype is None else dtype
    if not is_number(sample) or (dtype is None and own != np.float64):
        insist(extents.less(0, items.length()), ValueError, _EMPTY)
    return (_numbers if is_number(sample) else _rows)(items, own)


def _item(items: Counted, position: Extent, dtype: DType | None) -> Any:
    item = plain_number(items.nth(facts.index_value(position)))
    return collapse(item) if is_number(item) else collect(item, dtype)


def _numbers(items: Counted, dtype: DType) -> ArrayValue:
    def step(indices: Sequence[Value], array: ArrayValue) -> State:
        return [storage.store(array, indices, stored(_item(items, indices[0], dtype), dtype))]

    shape = [items.length()]
    return loop_nest(shape, [storage.allocate(shape, dtype)], step)[0]


def _rows(items: Counted, dtype: DType) -> ArrayValue:
    """The first item gives the shape that the others must have."""
    count, first = items.length(), _item(items, 0, dtype)

    def put(array: ArrayValue, position: Extent, row: ArrayValue) -> ArrayValue:
        require_equal(first.shape, row.shape, ValueError, RAGGED)
        spans = windows.along(array, 0, windows.AxisSlice(position, 1, dropped=True))
        return windows.insert_window(array, spans, row)

    def step(indices: Sequence[Value], array: ArrayValue) -> State:
        position = extents.add(indices[0], 1)
        return [put(array, position, _item(items, position, dtype))]

    array = put(storage.allocate([count, *first.shape], dtype), 0, first)
    return loop_nest([extents.shortened(count, 1)], [array], step)[0]


def _with_room(buffer: Any, count: Any) -> Any:
    return buffer if count < len(buffer) else np.concatenate((buffer, np.empty_like(buffer)))


@implements(np.fromiter)
def fromiter(iter: Any, dtype: Any, count: Any = -1) -> Any:
    buffer, filled = np.empty(_FIRST_CAPACITY, dtype), 0
    if count > 0 or count == -1:
        for item in iter:
            buffer = _with_room(buffer, filled)
            buffer[filled] = item
            filled += 1
            if filled == count:
                break
    if filled < count:
        raise ValueError("iterator too short")
    return buffer[:filled].copy()


@primitive
def _require_alike(buffer: ArrayValue, row: ArrayValue) -> None:
    if row.dtype != buffer.dtype:
        raise CompileError(
            "the items of this list have different dtypes", help="give the array a `dtype=`"
        )
    require_equal(buffer.shape[1:], row.shape, ValueError, RAGGED)


def _gather(items: Any, dtype: Any) -> Any:
    """The first item gives the dtype and the shape that the others must have."""
    filled = 0
    for item in items:
        row = np.asarray(item, dtype)
        if not is_assigned("buffer"):
            buffer = np.empty((_FIRST_CAPACITY, *row.shape), row.dtype)
        _require_alike(buffer, row)
        buffer = _with_room(buffer, filled)
        buffer[filled] = row
        filled += 1
    example = example_of("buffer")
    if example is None:
        return np.empty(0, dtype)
    if is_assigned("buffer"):
        return buffer[:filled].copy()
    if example.ndim > 1 or (dtype is None and example.dtype != np.float64):
        raise ValueError(_EMPTY)
    return np.empty(0, dtype)
