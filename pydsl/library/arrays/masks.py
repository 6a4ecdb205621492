"""Boolean masks: counting, and then visiting the places where one is true."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from dialects.py.attributes import FIND, MASKED, PACK, UNPACK
from ir.attributes import StringAttr
from ir.core import Value
from pydsl.frontend import facts
from pydsl.frontend.context import call
from pydsl.frontend.raising import fail
from pydsl.frontend.registry import rule
from pydsl.frontend.values import ArrayValue, Extent
from pydsl.library.arrays import extents, storage
from pydsl.library.arrays.arguments import as_array, converted, methods
from pydsl.library.arrays.assignment import fitted, may_overlap
from pydsl.library.arrays.control import State, loop_nest, when
from pydsl.library.arrays.storage import BOOLEAN, INTP

Update = Callable[..., State]


def count_true(mask: ArrayValue) -> Extent:
    return facts.new_extent(facts.recast(call(np.sum, mask).value))


def each_true(
    mask: ArrayValue, arrays: Sequence[ArrayValue], step: Update, role: str
) -> Sequence[ArrayValue]:
    """Update arrays by `step(indices, rank, *arrays)`, where `rank` counts the true elements."""

    def visit(indices: Sequence[Value], rank: Value, *current: ArrayValue) -> State:
        def take() -> State:
            updated = step(indices, rank, *current)
            return [extents.add(rank, 1), *updated]

        return when(storage.load(mask, indices).value, [rank, *current], take)

    start: State = [facts.index_value(0), *arrays]
    count, *updated = loop_nest(mask.shape, start, visit)
    storage.owner_of(count).set_attribute(MASKED, StringAttr(role))
    return updated


def compress(array: ArrayValue, mask: ArrayValue) -> ArrayValue:
    """`array[mask]`, for a mask of the array's shape."""

    def keep(indices: Sequence[Value], rank: Value, kept: ArrayValue) -> State:
        return [storage.store(kept, [rank], storage.load(array, indices).value)]

    return each_true(mask, [storage.allocate([count_true(mask)], array.dtype)], keep, PACK)[0]


def expand(array: ArrayValue, mask: ArrayValue, values: ArrayValue) -> ArrayValue:
    """`array[mask] = values`, for a mask of the array's shape and values along one axis."""
    values = converted(fitted(values, (count_true(mask),), array.dtype), array.dtype)
    mask, values = (storage.copy(x) if may_overlap(x, array) else x for x in (mask, values))
    is_repeated = extents.equal(values.shape[0], 1)

    def put(indices: Sequence[Value], rank: Value, target: ArrayValue) -> State:
        element = storage.load(values, [extents.select(is_repeated, 0, rank)])
        return [storage.store(target, indices, element.value)]

    return each_true(mask, [array], put, UNPACK)[0]


@rule(np.nonzero)
def nonzero(a: Any) -> tuple[ArrayValue, ...]:
    mask = as_array(a, BOOLEAN)
    if mask.ndim == 0:
        fail(ValueError, "Calling nonzero on 0d arrays is not allowed")

    def note(indices: Sequence[Value], rank: Value, *columns: ArrayValue) -> State:
        pairs = zip(columns, indices, strict=True)
        return [storage.store(column, [rank], facts.recast(index)) for column, index in pairs]

    count = count_true(mask)
    return tuple(each_true(mask, [storage.allocate([count], INTP) for _ in mask.shape], note, FIND))


methods(np.nonzero)
