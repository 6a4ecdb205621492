"""Arrays from ranges and list comprehensions whose length is known only at run time."""

from __future__ import annotations

import functools
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from ir.core import Block, Value
from ir.types import i16, index
from pydsl.frontend import facts
from pydsl.frontend.context import call, constant, current, inside
from pydsl.frontend.facts import Bounded
from pydsl.frontend.iterables import Counted, Generated, LazyList, iterate
from pydsl.frontend.lattice import collapse
from pydsl.frontend.numbers import DType, as_numpy_scalar, cast, materialize
from pydsl.frontend.registry import hands_on, implements, keeps_classes, primitive
from pydsl.frontend.unions.model import by_member
from pydsl.frontend.unions.splitting import cases_of, found_in, replaced, split
from pydsl.frontend.values import (
    ArrayValue,
    Extent,
    Number,
    Record,
    UnionValue,
    Variant,
    is_number,
)
from pydsl.frontend.variables import is_assigned
from pydsl.language.types import INT, Scalar
from pydsl.language.unions import holds, scalar_of
from pydsl.library.arrays import extents, storage, windows
from pydsl.library.arrays.arguments import (
    RAGGED,
    as_array,
    converted,
    dtype_of,
    leaves_of,
    plain_number,
)
from pydsl.library.arrays.broadcasting import insist, require_equal
from pydsl.library.arrays.control import State, loop_nest
from pydsl.library.arrays.discovery import bit_of, by_dtypes_seen, dtypes_of
from pydsl.library.iteration import example_of
from pydsl.library.scalars import stored

hands_on(np.array, np.asarray, np.asanyarray)

_FIRST_CAPACITY = 16
_EMPTY = "an array made from an empty list would have another dtype or rank than from a full one"


def collect(value: Any, dtype: DType | None) -> Any:
    """Like `as_array`, but it also takes ranges and lists of run-time length.

    If the dtype depends on the classes of some numbers, the result is a variant.
    """
    if isinstance(value, Generated) and value.cls is list:
        return call(_gather, value, dtype)
    is_range = isinstance(value, Record) and value.cls is range
    items = iterate(value) if is_range or isinstance(value, LazyList) else None
    if not isinstance(items, Counted):
        return _listed(value, dtype)
    with inside(Block([index])) as draft:
        sample = _item(items, draft.arguments[0], dtype)
    if isinstance(sample, Variant):
        return call(_gather, items, dtype)
    if dtype is None and len(dtypes_of(sample)) > 1:
        return _mixed_numbers(items, sample)
    own = dtype_of(sample) if dtype is None else dtype
    if not is_number(sample) or (dtype is None and own != np.float64):
        _require_some(items)
    return (_numbers if is_number(sample) else _rows)(items, own)


def _require_some(items: Counted) -> None:
    """Only a length that is known can give an empty list its dtype and rank."""
    if isinstance(length := items.length(), Value):
        current().numbers.need_known(length)
    insist(extents.less(0, length), ValueError, _EMPTY)


def _item(items: Counted, position: Extent, dtype: DType | None) -> Any:
    item = plain_number(items.nth(facts.index_value(position)))
    if is_number(item):
        return _common_if_asked(item)
    return (
        split(item, lambda each: collect(each, dtype))
        if isinstance(item, Variant)
        else collect(item, dtype)
    )


def _common_if_asked(value: Any) -> Any:
    return replaced(value, collapse) if current().takes_common_types else value


def _listed(value: Any, dtype: DType | None) -> Any:
    """An array of nested lists. Each union costs a step here, where splitting would double."""
    if found_in(value, Variant):
        return call(np.array, value, dtype)
    value = _common_if_asked(value)
    if dtype is not None or all(len(dtypes_of(each)) == 1 for each in found_in(value, UnionValue)):
        return as_array(value, dtype)
    items = [leaf for _, leaf in leaves_of(value)]
    dtypes = list(dict.fromkeys(each for item in items for each in dtypes_of(item)))
    seen = functools.reduce(operator.or_, (bit_of(item, dtypes) for item in items))
    needed = [dtypes_of(item) for item in items]
    return by_dtypes_seen(seen, dtypes, needed, functools.partial(as_array, value))


def _mixed_numbers(items: Counted, sample: UnionValue) -> Any:
    """Fills an array of the widest dtype, and one of integers if that may round them."""
    dtypes, shape = dtypes_of(sample), [items.length()]
    widest = np.result_type(*dtypes)
    whole = [m for m in sample.union.members if scalar_of(m).kind in "iu"]
    kept = [widest] if holds(Scalar(widest), whole) else [widest, INT.dtype]

    def step(indices: Sequence[Value], seen: Value, *arrays: ArrayValue) -> State:
        item = _item(items, indices[0], None)
        elements = [stored(item, widest), *(_as_int64(item) for _ in kept[1:])]
        filled = [storage.store(a, indices, x) for a, x in zip(arrays, elements, strict=True)]
        return [(bit_of(item, dtypes) | seen).value, *filled]

    start: list[Any] = [constant(0, i16), *(storage.allocate(shape, each) for each in kept)]
    seen, *arrays = loop_nest(shape, start, step)

    def finished(dtype: DType) -> ArrayValue:
        return converted(arrays[-1 if dtype.kind in "iu" else 0], dtype)

    if widest != np.float64:
        _require_some(items)
    return by_dtypes_seen(Bounded(seen), dtypes, [dtypes], finished)


def _as_int64(number: UnionValue) -> Value:
    """The bits of a union, if it is an integer."""
    cases = [materialize(as_numpy_scalar(case)) for case in cases_of(number)]
    bits = [cast(x.value, x.type.dtype, INT.dtype) if x.type.kind in "biu" else None for x in cases]
    return by_member(number, bits)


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


@keeps_classes
def _with_room(buffer: Any, count: Any) -> Any:
    return buffer if count < len(buffer) else np.concatenate((buffer, np.empty_like(buffer)))


@implements(np.fromiter)
@keeps_classes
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
def _widened(buffer: ArrayValue, row: Any) -> ArrayValue:
    """The buffer, in a dtype that also holds this row, which must have the others' shape."""
    require_equal(buffer.shape[1:], () if is_number(row) else row.shape, ValueError, RAGGED)
    return converted(buffer, np.promote_types(buffer.dtype, dtype_of(row)))


@primitive
def _row(item: Any, dtype: Any) -> Any:
    row = plain_number(item)
    if is_number(row):
        own = dtype_of(row) if dtype is None else dtype
        return Number(stored(row, own), Scalar(own))
    return collect(row, dtype)


@keeps_classes
def _gather(items: Any, dtype: Any) -> Any:
    """The first item gives the shape that the others must have. The dtype widens as they come."""
    filled = 0
    for item in items:
        row = _row(item, dtype)
        if not is_assigned("buffer"):
            buffer = _buffer_for(row)
        buffer = _with_room(_widened(buffer, row), filled)
        buffer[filled] = row
        filled += 1
    if is_assigned("buffer"):
        return buffer[:filled].copy()
    if not _may_be_empty(dtype):
        raise ValueError(_EMPTY)
    return np.empty(0, dtype)


@primitive
def _buffer_for(row: Any) -> ArrayValue:
    return storage.allocate(
        [_FIRST_CAPACITY, *(() if is_number(row) else row.shape)], dtype_of(row)
    )


@primitive
def _may_be_empty(dtype: Any) -> bool:
    """Whether the caller's buffer may have the type of an array made from an empty list."""
    buffer = example_of("buffer")
    cases = cases_of(buffer) if isinstance(buffer, Variant) else [buffer]
    return buffer is None or any(
        each.ndim == 1 and (dtype is not None or each.dtype == np.float64) for each in cases
    )
