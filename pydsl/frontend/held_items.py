"""The arrays that a list comprehension holds, where computing later items may write to them.

A consumer usually takes each item as it is computed, so that the list never exists. That is wrong
if an item changes afterwards. Then the list is kept as a table of its views' offsets, extents and
strides, and the consumer starts when the table is complete.
"""

from __future__ import annotations

import operator
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from typing_extensions import override

from dialects import memref, py
from dialects.analysis.accesses import origin
from dialects.analysis.aliasing import Aliases
from dialects.analysis.effects import summarize
from dialects.shaped.slices import Window
from ir.builtin import Module
from ir.core import Block, Op, Value
from ir.support.records import frozen_record
from ir.types import MemRefType
from pydsl.frontend import facts, loops, models
from pydsl.frontend.context import call, is_defined_after, is_visible
from pydsl.frontend.iterables import Generated, LazyList
from pydsl.frontend.mlir_types import array_type, element_type
from pydsl.frontend.numbers import as_index
from pydsl.frontend.values import ArrayValue, InMemory, parts
from pydsl.language.types import ANY, ArrayType


class _DraftAliases(Aliases):
    """Alias analysis of a block that is in no function. Each value from outside it is a root."""

    def __init__(self) -> None:
        super().__init__(Module().detach())

    @override
    def _sources(self, value: Value, found: set[Any]) -> Iterable[Value]:
        if is_visible(value):
            found.add(value)
            return ()
        return super()._sources(value, found)


def _may_be_shared(first: Any, second: Any) -> bool:
    """For roots of which the second outlives an item. An op allocates anew for each item."""
    if isinstance(first, Op) or first is None or second is None:
        return not isinstance(first, Op)
    pair = origin(first), origin(second)
    return not any(
        isinstance(new.owner, memref.Allocation) and is_defined_after(new, old)
        for new, old in (pair, pair[::-1])
    )


def may_change(draft: Block, items: Sequence[Any]) -> bool:
    """Whether the loop in a draft may write to an array that is part of one of its items."""
    arrays = [part for part in parts(items) if isinstance(part, InMemory)]
    if not arrays:
        return False
    aliases = _DraftAliases()
    held = {root for array in arrays for root in aliases.roots(array.value)}
    for written in map(aliases.roots, summarize(draft).writes):
        lasting = [root for root in written if not isinstance(root, Op)]
        if any(held & written or _may_be_shared(a, b) for a in held for b in lasting):
            return True
    return False


def has_effects(draft: Block) -> bool:
    """Whether the code in a draft may change something that other code can see."""
    aliases, found = _DraftAliases(), summarize(draft)
    roots = (root for written in found.writes for root in aliases.roots(written))
    is_seen = any(isinstance(event, py.Print | py.BoxOp) for event in found.events)
    return is_seen or found.is_unknown or not all(isinstance(root, Op) for root in roots)


@frozen_record
class _Layouts(Generated):
    """The offset, extents and strides of each of some arrays, one int after another."""

    arrays: Generated

    @override
    def run(self, frame: Any, loop: Any, body: loops.Body) -> Any:
        def each(array: ArrayValue) -> Any:
            layout = memref.ExtractStridedMetadata(array.value)
            numbers = map(facts.as_int, [layout.offset, *layout.sizes, *layout.strides])
            return loops.for_each(frame, loop, tuple(numbers), body)

        return self.arrays.run(frame, loop, each)


def as_views(generator: Generated, samples: Sequence[Any]) -> LazyList | None:
    """Compute all items now, if the samples show them to be alike views of one outer array."""
    if not samples or not all(isinstance(sample, ArrayValue) for sample in samples):
        return None
    aliases = _DraftAliases()
    roots: set[Any] = {root for sample in samples for root in aliases.roots(sample.value)}
    kinds = {(sample.dtype, sample.ndim, sample.writable) for sample in samples}
    if len(roots) > 1 or len(kinds) > 1:
        return None
    (base,), ((dtype, rank, writable),) = roots, kinds
    if not isinstance(base, Value) or not isinstance(writable, bool):
        return None
    if memref.type_of(base).element != element_type(dtype):
        return None
    type, width = ArrayType(dtype, (ANY,) * rank, "A", writable), 1 + 2 * rank
    strided = array_type(type)
    assert isinstance(strided, MemRefType)
    table = call(np.reshape, call(np.fromiter, _Layouts(generator), np.int64), (-1, width))

    def item(position: Value) -> Any:
        row = facts.as_int(position)
        layout = [as_index(call(operator.getitem, table, (row, k))) for k in range(width)]
        window = Window(layout[:1], layout[1 : 1 + rank], layout[1 + rank :])
        view = memref.ReinterpretCast(base, strided, **window.fields()).result
        return models.unflatten(type, iter([view]))

    return LazyList(0, table.shape[0], item)
