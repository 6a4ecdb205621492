"""`sort` and `sorted`, in the DSL: a stable merge sort."""

from __future__ import annotations

from typing import Any

import numpy as np

from pydsl.datatypes.lists import ITEM, methods
from pydsl.errors import CompileError
from pydsl.frontend.boxes import primitives as box
from pydsl.language.types import Scalar

_RUN = 8
"""So many items at a time are sorted by insertion."""
_UNORDERED = "the order of a sorted list would depend on where its NaNs are: leave them out"


@box.step
def _refuse_sets() -> None:
    raise CompileError(
        "sets have only a partial order, so they cannot be sorted", help="give a `key`"
    )


@box.step
def _integer_class(items: Any) -> Any:
    """The class of the items, if they are all integers of one. Equal ones cannot be told apart."""
    type = items.shape.held_in(ITEM)
    return type.cls if isinstance(type, Scalar) and type.kind in "iu" else None


def _has_nan(key: Any) -> Any:
    if isinstance(key, (set, frozenset)):
        _refuse_sets()
    if isinstance(key, (tuple, list)):
        return any(_has_nan(part) for part in key)
    return isinstance(key, (float, np.floating)) and key != key


def _sort_runs(entries: Any, is_less: Any) -> None:
    for position in range(1, box.length(entries)):
        entry, hole = box.get(entries, ITEM, position), position
        while hole % _RUN:
            earlier = box.get(entries, ITEM, hole - 1)
            if not is_less(entry, earlier):
                break
            box.put(entries, ITEM, earlier, hole)
            hole -= 1
        box.put(entries, ITEM, entry, hole)


def _merge(source: Any, target: Any, start: Any, middle: Any, stop: Any, is_less: Any) -> None:
    left, right, out = start, middle, start
    while left < middle and right < stop:
        takes_right = 1 if is_less(box.get(source, ITEM, right), box.get(source, ITEM, left)) else 0
        box.put(target, ITEM, box.get(source, ITEM, right if takes_right else left), out)
        left, right, out = left + 1 - takes_right, right + takes_right, out + 1
    rest = left if left < middle else right
    for offset in range(stop - out):
        box.put(target, ITEM, box.get(source, ITEM, rest + offset), out + offset)


def _merge_sorted(entries: Any, is_less: Any) -> Any:
    """Nobody else has the list, which this uses up."""
    _sort_runs(entries, is_less)
    count, width = box.length(entries), _RUN
    if count > width:
        spare = methods.copy_as(list, entries)
        while width < count:
            for start in range(0, count, 2 * width):
                ends = min(start + width, count), min(start + 2 * width, count)
                _merge(entries, spare, start, ends[0], ends[1], is_less)
            entries, spare, width = spare, entries, 2 * width
    return entries


def _in_order(items: Any, key: Any, reverse: Any) -> Any:
    """The items of a list that nobody else has, in a list that may be the same one."""
    cls = _integer_class(items) if key is None else None
    if cls is not None:
        numbers = np.array(items, cls)
        numbers.sort()
        for position in range(len(numbers)):
            box.put(items, ITEM, cls(numbers[position]), position)
        entries = items
    else:
        entries = items
        if key is not None:
            entries = methods.extended(box.new(list, len(items)), ((key(x), x) for x in items))
        if len(entries) > 1 and any(_has_nan(x if key is None else x[0]) for x in entries):
            raise ValueError(_UNORDERED)
        # Turned round before and after, equal items keep their order.
        if reverse:
            methods.reverse(entries)
        entries = _merge_sorted(entries, lambda a, b: a < b if key is None else a[0] < b[0])
    if reverse:
        methods.reverse(entries)
    if key is None:
        return entries
    return methods.extended(box.new(list, len(entries)), (entry[1] for entry in entries))


def sorted_items(iterable: Any, /, *, key: Any = None, reverse: Any = False) -> Any:
    return _in_order(methods.extended(box.new(list), iterable), key, reverse)


def sort(items: Any, *, key: Any = None, reverse: Any = False) -> None:
    if key is None:
        result = _in_order(methods.copy_as(list, items), None, reverse)
        methods.set_slice(items, slice(None), result)
        return
    # As in CPython, the list is empty for any code that looks at it meanwhile.
    result = methods.copy_as(list, items)
    methods.clear(items)
    try:
        result = _in_order(result, key, reverse)
    finally:
        is_changed = box.length(items) > 0
        methods.set_slice(items, slice(None), result)
    if is_changed:
        raise ValueError("list modified during sort")
