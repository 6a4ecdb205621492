"""`heapq` and `bisect`, in the DSL. A heap is left in the very order that CPython leaves."""

from __future__ import annotations

import bisect
import heapq
import operator
from typing import Any

from pydsl.datatypes.lists import ITEM, methods
from pydsl.frontend.boxes import primitives as box
from pydsl.frontend.iterables import suspended
from pydsl.frontend.registry import implements, takes_as_given
from pydsl.frontend.values import class_of


def _is_list(heap: Any, *_: Any) -> bool:
    return class_of(heap) is list


def _at(heap: Any, position: Any) -> Any:
    return box.get(heap, ITEM, position)


def _is_less(heap: Any, count: Any, first: Any, second: Any) -> Any:
    answer = first < second
    if box.length(heap) != count:
        raise RuntimeError("list changed size during iteration")
    return answer


def _rise(heap: Any, count: Any, top: Any, position: Any, item: Any) -> None:
    """Move the item at a position towards `top`. Each step is a swap, so an error loses none."""
    while position > top:
        above = (position - 1) >> 1
        parent = _at(heap, above)
        if not _is_less(heap, count, item, parent):
            break
        box.put(heap, ITEM, parent, position)
        box.put(heap, ITEM, item, above)
        position = above


def _sink(heap: Any, top: Any) -> None:
    """Take an item down to a leaf along the lesser children, and then up to where it belongs."""
    count, position, item = box.length(heap), top, _at(heap, top)
    while position < count >> 1:
        child = 2 * position + 1
        if child + 1 < count:
            child += 0 if _is_less(heap, count, _at(heap, child), _at(heap, child + 1)) else 1
        box.put(heap, ITEM, _at(heap, child), position)
        box.put(heap, ITEM, item, child)
        position = child
    _rise(heap, count, top, position, item)


@implements(heapq.heappush, when=_is_list)
def heappush(heap: Any, item: Any, /) -> None:
    methods.append(heap, item)
    count = box.length(heap)
    _rise(heap, count, 0, count - 1, _at(heap, count - 1))


@implements(heapq.heapreplace, when=_is_list)
def heapreplace(heap: Any, item: Any, /) -> Any:
    if not box.length(heap):
        raise IndexError("index out of range")
    least = _at(heap, 0)
    box.put(heap, ITEM, item, 0)
    _sink(heap, 0)
    return least


@implements(heapq.heappop, when=_is_list)
def heappop(heap: Any, /) -> Any:
    if not box.length(heap):
        raise IndexError("index out of range")
    last = methods.pop(heap)
    return heapreplace(heap, last) if box.length(heap) else last


@implements(heapq.heappushpop, when=_is_list)
def heappushpop(heap: Any, item: Any, /) -> Any:
    return heapreplace(heap, item) if box.length(heap) and _at(heap, 0) < item else item


@implements(heapq.heapify, when=_is_list)
def heapify(heap: Any, /) -> None:
    for position in range((box.length(heap) >> 1) - 1, -1, -1):
        _sink(heap, position)


@implements(heapq.nsmallest)
def nsmallest(n: Any, iterable: Any, key: Any = None) -> Any:
    return sorted(iterable, key=key)[:n] if n > 0 else []


@implements(heapq.nlargest)
def nlargest(n: Any, iterable: Any, key: Any = None) -> Any:
    return sorted(iterable, key=key, reverse=True)[:n] if n > 0 else []


@implements(heapq.merge)
def merge(*iterables: Any, key: Any = None, reverse: Any = False) -> Any:
    """The heads are few, so a scan finds the least."""
    sources = [suspended((x if key is None else key(x), x) for x in each) for each in iterables]
    return _merged(sources, reverse)


def _merged(sources: Any, reverse: Any) -> Any:
    heads = []
    for source in sources:
        if (head := next(source, None)) is not None:
            heads.append((head, source))
    while heads:
        best = 0
        for k in range(1, len(heads)):
            mine, other = heads[k][0][0], heads[best][0][0]
            best = k if (other < mine if reverse else mine < other) else best
        (_, item), source = heads[best]
        yield item
        if (head := next(source, None)) is None:
            del heads[best]
        else:
            heads[best] = head, source


def _bisect(items: Any, lo: Any, hi: Any, key: Any, goes_before: Any) -> Any:
    low = operator.index(lo)
    if low < 0:
        raise ValueError("lo must be non-negative")
    high = len(items) if hi is None or hi == -1 else operator.index(hi)
    while low < high:
        middle = low + ((high - low) >> 1)
        if goes_before(items[middle] if key is None else key(items[middle])):
            high = middle
        else:
            low = middle + 1
    return low


@implements(bisect.bisect_left)
def bisect_left(a: Any, x: Any, lo: Any = 0, hi: Any = None, *, key: Any = None) -> Any:
    return _bisect(a, lo, hi, key, lambda item: not item < x)


@implements(bisect.bisect_right)
def bisect_right(a: Any, x: Any, lo: Any = 0, hi: Any = None, *, key: Any = None) -> Any:
    return _bisect(a, lo, hi, key, lambda item: x < item)


@implements(bisect.insort_left)
def insort_left(a: Any, x: Any, lo: Any = 0, hi: Any = None, *, key: Any = None) -> None:
    a.insert(bisect_left(a, x if key is None else key(x), lo, hi, key=key), x)


@implements(bisect.insort_right)
def insort_right(a: Any, x: Any, lo: Any = 0, hi: Any = None, *, key: Any = None) -> None:
    a.insert(bisect_right(a, x if key is None else key(x), lo, hi, key=key), x)


takes_as_given(heapq.heappush, heapq.heapreplace, heapq.heappushpop)
takes_as_given(bisect.bisect_left, bisect.bisect_right, bisect.insort_left, bisect.insort_right)
