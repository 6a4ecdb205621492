"""`sort` and `sorted`, in the DSL: a stable merge sort, or NumPy's sorts for plain numbers."""

from __future__ import annotations

import functools
import operator
from typing import Any

import numpy as np

from pydsl.datatypes.lists import ITEM, methods
from pydsl.errors import CompileError
from pydsl.frontend.boxes import primitives as box
from pydsl.frontend.registry import rule
from pydsl.frontend.values import Bound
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
def _real_dtype(items: Any) -> Any:
    """The dtype of the items, if they are all real numbers of one class."""
    type = items.shape.held_in(ITEM)
    return type.dtype if isinstance(type, Scalar) and type.kind in "iuf" else None


@box.step
def _compared(comparison: Any, item: Any) -> None:
    raise CompileError("`cmp_to_key` works only as the `key` of `sort` and `sorted`")


rule(functools.cmp_to_key)(lambda comparison: Bound(_compared, comparison))


@box.step
def _comparison_in(key: Any) -> Any:
    return key.receiver if isinstance(key, Bound) and key.function is _compared else None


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


def _picked(items: Any, positions: Any) -> Any:
    picked = box.new(list, len(positions))
    for place, position in enumerate(positions):
        box.init(picked, ITEM, box.get(items, ITEM, position), place)
    box.set_length(picked, len(positions))
    return picked


def _ascending(items: Any, keys: Any, has_key: Any) -> Any:
    dtype = _real_dtype(keys)
    if dtype is not None and not has_key and dtype.kind != "f":
        # Equal integers cannot be told apart, so this sort need not be stable.
        for place, number in enumerate(np.sort(np.array(items, dtype))):
            box.put(items, ITEM, type(box.get(items, ITEM, place))(number), place)
        return items
    if dtype is not None:
        return _picked(items, np.argsort(np.array(keys, dtype), kind="stable"))
    if not has_key:
        return _merge_sorted(items, operator.lt)
    entries = methods.extended(box.new(list, len(keys)), enumerate(keys))
    return _picked(items, [entry[0] for entry in _merge_sorted(entries, lambda a, b: a[1] < b[1])])


def _in_order(items: Any, key: Any, reverse: Any) -> Any:
    """The items of a list that nobody else has, in a list that may be the same one."""
    comparison = _comparison_in(key)
    if comparison is not None:
        if reverse:
            methods.reverse(items)
        items = _merge_sorted(items, lambda a, b: comparison(a, b) < 0)
        if reverse:
            methods.reverse(items)
        return items
    keys = items if key is None else methods.extended(box.new(list, len(items)), map(key, items))
    if len(keys) > 1 and any(_has_nan(each) for each in keys):
        raise ValueError(_UNORDERED)
    # Turned round before and after, equal items keep their order.
    if reverse:
        methods.reverse(items)
        if key is not None:
            methods.reverse(keys)
    ordered = _ascending(items, keys, key is not None)
    if reverse:
        methods.reverse(ordered)
    return ordered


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
