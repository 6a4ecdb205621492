"""What lists, tuples and deques have in common, and the methods of lists, in the DSL."""

from __future__ import annotations

import operator
import sys
from collections import deque
from typing import Any

from dialects import py
from pydsl.datatypes.comparing import is_equal
from pydsl.datatypes.lists import ITEM
from pydsl.frontend import facts
from pydsl.frontend.boxes import primitives as box
from pydsl.frontend.facts import Bounded
from pydsl.frontend.numbers import as_index
from pydsl.frontend.raising import require
from pydsl.language.ranges import static_range


@box.step
def position_of(items: Any, key: Any, complaint: str) -> Any:
    """It is checked as an array's index is, so that the same passes can hoist the check."""
    position, count = Bounded(as_index(key)), Bounded(as_index(box.length(items)))
    if position.bounds.low < 0:
        position = position.apply(py.WrapIndex, count)
    require(position.compare("ult", count).folded, IndexError, complaint)
    return facts.as_int(position.folded)


def get_item(items: Any, key: Any) -> Any:
    complaint = f"{type(items).__name__} index out of range"
    return box.get(items, ITEM, position_of(items, key, complaint))


def set_item(items: Any, key: Any, item: Any) -> None:
    box.put(items, ITEM, item, position_of(items, key, "list assignment index out of range"))


def delete_item(items: Any, key: Any) -> None:
    box.splice(items, position_of(items, key, "list assignment index out of range"), 1, 0)


def append(items: Any, item: Any, /) -> None:
    count = box.length(items)
    if count < box.capacity(items):
        box.set_length(items, count + 1)
    else:
        box.splice(items, count, 0, 1)
    box.init(items, ITEM, item, count)


def extend(items: Any, others: Any, /) -> None:
    if isinstance(others, (list, tuple, deque)) and box.is_boxed(others):
        # The count is taken first, since the two may be one.
        for position in range(box.length(others)):
            append(items, box.get(others, ITEM, position))
    else:
        for item in others:
            append(items, item)


def extended(items: Any, others: Any) -> Any:
    extend(items, others)
    return items


def insert(items: Any, index: Any, item: Any, /) -> None:
    position = clamped(operator.index(index), box.length(items), 0)
    box.splice(items, position, 0, 1)
    box.init(items, ITEM, item, position)


def pop(items: Any, index: Any = None, /) -> Any:
    count = box.length(items)
    if not count:
        raise IndexError("pop from empty list")
    if index is None:
        item = box.get(items, ITEM, count - 1)
        box.clear(items, ITEM, count - 1)
        box.set_length(items, count - 1)
        return item
    position = position_of(items, index, "pop index out of range")
    item = box.get(items, ITEM, position)
    box.splice(items, position, 1, 0)
    return item


def _find(items: Any, wanted: Any, start: Any, stop: Any) -> Any:
    position = start
    while position < min(stop, box.length(items)):
        if is_equal(box.get(items, ITEM, position), wanted):
            return position
        position += 1
    return -1


def contains(items: Any, wanted: Any) -> Any:
    return _find(items, wanted, 0, sys.maxsize) >= 0


def index(items: Any, wanted: Any, start: Any = 0, stop: Any = sys.maxsize, /) -> Any:
    first, last = (clamped(operator.index(end), box.length(items), 0) for end in (start, stop))
    position = _find(items, wanted, first, last)
    if position < 0:
        raise ValueError(f"{type(items).__name__}.index(x): x not in {type(items).__name__}")
    return position


def count(items: Any, wanted: Any, /) -> Any:
    return sum(1 for item in items if is_equal(item, wanted))


def remove(items: Any, wanted: Any, /) -> None:
    position = _find(items, wanted, 0, sys.maxsize)
    if position < 0:
        raise ValueError(f"{type(items).__name__}.remove(x): x not in {type(items).__name__}")
    if position < box.length(items):
        box.splice(items, position, 1, 0)


def clear(items: Any) -> None:
    box.splice(items, 0, box.length(items), 0)


def reverse(items: Any) -> None:
    count = box.length(items)
    for low in range(count >> 1):
        first, last = box.get(items, ITEM, low), box.get(items, ITEM, count - 1 - low)
        box.put(items, ITEM, last, low)
        box.put(items, ITEM, first, count - 1 - low)


def fill(items: Any, start: Any, stop: Any, item: Any) -> None:
    for position in range(start, stop):
        box.init(items, ITEM, item, position)


def copy_into(made: Any, at: Any, items: Any) -> None:
    """Set places that hold nothing yet."""
    for position in range(box.length(items)):
        box.init(made, ITEM, box.get(items, ITEM, position), at + position)


def copy_as(cls: Any, items: Any) -> Any:
    made = box.new(cls, box.length(items))
    copy_into(made, 0, items)
    box.set_length(made, box.length(items))
    return made


def copy(items: Any) -> Any:
    return copy_as(list, items) if box.is_boxed(items) else list(items)


def concatenate(first: Any, second: Any) -> Any:
    made = box.new(type(first), len(first) + len(second))
    return extended(extended(made, first), second)


def repeat(items: Any, times: Any) -> Any:
    count, each = max(operator.index(times), 0), len(items)
    if each and count > sys.maxsize // each:
        raise MemoryError
    made = box.new(type(items), count * each)
    for turn in range(count if each else 0):
        for position, item in enumerate(items):
            box.init(made, ITEM, item, turn * each + position)
    box.set_length(made, count * each)
    return made


def repeat_in_place(items: Any, times: Any) -> Any:
    set_slice(items, slice(None), repeat(items, times))
    return items


def clamped(position: Any, count: Any, least: Any) -> Any:
    """A bound of a slice, which lies from `least` to `count + least`."""
    return max(position + count, least) if position < 0 else min(position, count + least)


def _positions(key: Any, count: Any) -> Any:
    step = 1 if key.step is None else max(operator.index(key.step), -sys.maxsize)
    if step == 0:
        raise ValueError("slice step cannot be zero")
    least = -1 if step < 0 else 0
    ends = (count - 1, -1) if step < 0 else (0, count)
    start = ends[0] if key.start is None else clamped(operator.index(key.start), count, least)
    stop = ends[1] if key.stop is None else clamped(operator.index(key.stop), count, least)
    return range(start, stop, step)


def slice_range(key: Any, count: Any) -> Any:
    """The first position, the step and the number of positions that a slice takes."""
    taken = _positions(key, count)
    return taken.start, taken.step, len(taken)


def slice_of_range(numbers: Any, key: Any) -> Any:
    taken, start, step = _positions(key, len(numbers)), numbers.start, numbers.step
    return range(start + taken.start * step, start + taken.stop * step, taken.step * step)


def get_slice(items: Any, key: Any) -> Any:
    start, step, count = slice_range(key, box.length(items))
    made = box.new(type(items), count)
    for position in range(count):
        box.init(made, ITEM, box.get(items, ITEM, start + position * step), position)
    box.set_length(made, count)
    return made


def set_slice(items: Any, key: Any, others: Any) -> None:
    # A copy, since the new items may come from the list itself.
    new = extended(box.new(list), others)
    start, step, count = slice_range(key, box.length(items))
    if step == 1:
        box.splice(items, start, count, box.length(new))
        copy_into(items, start, new)
        return
    if box.length(new) != count:
        raise ValueError(
            f"attempt to assign sequence of size {len(new)} to extended slice of size {count}"
        )
    for position in range(count):
        box.put(items, ITEM, box.get(new, ITEM, position), start + position * step)


def delete_slice(items: Any, key: Any) -> None:
    length = box.length(items)
    start, step, count = slice_range(key, length)
    if step == 1:
        box.splice(items, start, count, 0)
    elif count:
        first, stride = min(start, start + (count - 1) * step), abs(step)
        kept = first
        for position in range(first, length):
            if (position - first) % stride or (position - first) // stride >= count:
                box.put(items, ITEM, box.get(items, ITEM, position), kept)
                kept += 1
        box.splice(items, kept, count, 0)


def split_at_star(iterable: Any, before: Any, after: Any) -> Any:
    """What `a, *rest, z = iterable` assigns."""
    items = extended(box.new(list), iterable)
    if len(items) < before + after:
        raise ValueError(
            f"not enough values to unpack (expected at least {before + after}, got {len(items)})"
        )
    first = [items[position] for position in static_range(before)]
    last = [items[position - after] for position in static_range(after)]
    return (*first, items[before : len(items) - after], *last)
