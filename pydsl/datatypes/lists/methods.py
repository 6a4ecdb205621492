"""The methods of lists, in the DSL."""

from __future__ import annotations

import operator
from typing import Any

from pydsl.datatypes.lists import ITEM
from pydsl.frontend.boxes import primitives as box


def position_of(items: Any, key: Any, complaint: str) -> Any:
    position, count = operator.index(key), box.length(items)
    if position < 0:
        position += count
    if not 0 <= position < count:
        raise IndexError(complaint)
    return position


def get_item(items: Any, key: Any) -> Any:
    return box.get(items, ITEM, position_of(items, key, "list index out of range"))


def set_item(items: Any, key: Any, item: Any) -> None:
    box.put(items, ITEM, item, position_of(items, key, "list assignment index out of range"))


def append(items: Any, item: Any, /) -> None:
    count = box.length(items)
    if count < box.capacity(items):
        box.set_length(items, count + 1)
    else:
        box.splice(items, count, 0, 1)
    box.init(items, ITEM, item, count)


def extended(items: Any, others: Any) -> Any:
    for item in others:
        append(items, item)
    return items


def pop(items: Any, index: Any = -1, /) -> Any:
    count = box.length(items)
    if not count:
        raise IndexError("pop from empty list")
    position = position_of(items, index, "pop index out of range")
    item = box.get(items, ITEM, position)
    if position == count - 1:
        box.clear(items, ITEM, position)
        box.set_length(items, position)
    else:
        box.splice(items, position, 1, 0)
    return item


def fill(items: Any, start: Any, stop: Any, item: Any) -> None:
    for position in range(start, stop):
        box.init(items, ITEM, item, position)
