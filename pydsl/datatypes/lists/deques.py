"""The methods of deques, in the DSL. The items lie as a list's do, with room at both ends."""

from __future__ import annotations

import operator
from collections import deque
from typing import Any

from pydsl.datatypes.lists import CHANGES, ITEM, MAXLEN, methods
from pydsl.frontend.boxes import primitives as box


def make(iterable: Any = (), maxlen: Any = None) -> Any:
    queue = box.new(deque)
    limit = None if maxlen is None else operator.index(maxlen)
    if limit is not None and limit < 0:
        raise ValueError("maxlen must be non-negative")
    box.init(queue, MAXLEN, limit)
    for item in iterable:
        append(queue, item)
    return queue


def _count_change(queue: Any) -> None:
    box.put(queue, CHANGES, box.get(queue, CHANGES) + 1)


def _spare_room(queue: Any) -> Any:
    limit = box.get(queue, MAXLEN)
    return 1 if limit is None else limit - box.length(queue)


def check_unchanged(queue: Any, changes: Any, position: Any) -> None:
    """A loop that runs backwards has ended once it has taken the first item."""
    if box.get(queue, CHANGES) != changes and position >= 0:
        raise RuntimeError("deque mutated during iteration")


def append(queue: Any, item: Any, /) -> None:
    _count_change(queue)
    methods.append(queue, item)
    if _spare_room(queue) < 0:
        box.splice(queue, 0, 1, 0)


def appendleft(queue: Any, item: Any, /) -> None:
    _count_change(queue)
    methods.insert(queue, 0, item)
    if _spare_room(queue) < 0:
        methods.pop(queue)


def pop(queue: Any) -> Any:
    if not box.length(queue):
        raise IndexError("pop from an empty deque")
    _count_change(queue)
    return methods.pop(queue)


def popleft(queue: Any) -> Any:
    if not box.length(queue):
        raise IndexError("pop from an empty deque")
    _count_change(queue)
    item = box.get(queue, ITEM, 0)
    box.splice(queue, 0, 1, 0)
    return item


def extend(queue: Any, others: Any, /) -> None:
    for item in list(others) if isinstance(others, deque) else others:
        append(queue, item)


def extended(queue: Any, others: Any) -> Any:
    extend(queue, others)
    return queue


def extendleft(queue: Any, others: Any, /) -> None:
    for item in list(others) if isinstance(others, deque) else others:
        appendleft(queue, item)


def insert(queue: Any, index: Any, item: Any, /) -> None:
    if _spare_room(queue) == 0:
        raise IndexError("deque already at its maximum size")
    _count_change(queue)
    methods.insert(queue, index, item)


def remove(queue: Any, wanted: Any, /) -> None:
    methods.remove(queue, wanted)
    _count_change(queue)


def delete_item(queue: Any, key: Any) -> None:
    box.splice(queue, methods.position_of(queue, key, "deque index out of range"), 1, 0)
    _count_change(queue)


def clear(queue: Any) -> None:
    if box.length(queue):
        _count_change(queue)
        methods.clear(queue)


def rotate(queue: Any, n: Any = 1, /) -> None:
    count, wanted = box.length(queue), operator.index(n)
    if count > 1:
        _count_change(queue)
        turns = wanted % count
        for _ in range(turns if 2 * turns <= count else 0):
            methods.insert(queue, 0, methods.pop(queue))
        for _ in range(count - turns if 2 * turns > count else 0):
            methods.append(queue, methods.pop(queue, 0))


def copy(queue: Any) -> Any:
    return make(queue, box.get(queue, MAXLEN))


def concatenate(first: Any, second: Any) -> Any:
    return extended(copy(first), second)


def repeat_in_place(queue: Any, times: Any) -> Any:
    """Turns beyond the limit of its length would change nothing."""
    count, limit = operator.index(times), box.get(queue, MAXLEN)
    if count <= 0:
        clear(queue)
    return extended(queue, list(queue) * (count - 1 if limit is None else min(count - 1, limit)))


def repeat(queue: Any, times: Any) -> Any:
    return repeat_in_place(copy(queue), times)


METHODS: tuple[Any, ...] = (
    append,
    appendleft,
    pop,
    popleft,
    extend,
    extendleft,
    insert,
    remove,
    clear,
    methods.reverse,
    rotate,
    copy,
)
