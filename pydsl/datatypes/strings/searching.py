"""The methods that look for one string in another."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from pydsl.datatypes.strings.sequence import appended, is_short, matches, window
from pydsl.datatypes.strings.views import between, blank, code, like, set_code, view
from pydsl.frontend.registry import large_routine

MAX_NAIVE = 32
"""A longer part is tried naively only until that has wasted time."""


def _wanted(text: Any, part: Any) -> Any:
    """Bytes can also be searched for an int."""
    if type(text) is bytes and isinstance(part, (int, np.integer)):
        if not 0 <= part < 256:
            raise ValueError("byte must be in range(0, 256)")
        made = blank(bytes, 1)
        set_code(made, 0, int(part))
        return made
    return like(text, part)


@large_routine
def search(text: Any, part: Any, low: int, high: int, step: int) -> int:
    """The first place of a part between two positions or, with a step of -1, the last. Or -1."""
    count = high - low - len(part) + 1
    if count <= 0:
        return -1
    at = low if step > 0 else high - len(part)
    if not part:
        return at
    first, wasted = code(part, 0), 0
    for tried in range(count):
        if code(text, at) == first:
            same = 1
            while same < len(part) and code(text, at + same) == code(part, same):
                same += 1
            if same == len(part):
                return at
            wasted += same
            if wasted > MAX_NAIVE * tried + 4 * len(part):
                return _knuth_morris_pratt(text, part, low, high, step)
        at += step
    return -1


@large_routine
def _knuth_morris_pratt(text: Any, part: Any, low: int, high: int, step: int) -> int:
    head = 0 if step > 0 else len(part) - 1
    borders = np.empty(len(part) + 1, np.int64)
    borders[0] = same = -1
    for k in range(len(part)):
        while same >= 0 and code(part, head + same * step) != code(part, head + k * step):
            same = int(borders[same])
        same += 1
        borders[k + 1] = same
    at, same = low if step > 0 else high - 1, 0
    for _ in range(high - low):
        while same >= 0 and code(part, head + same * step) != code(text, at):
            same = int(borders[same])
        same += 1
        if same == len(part):
            return at - len(part) + 1 if step > 0 else at
        at += step
    return -1


def contains(text: Any, part: Any) -> Any:
    wanted = _wanted(text, part)
    if is_short(text, 16) and is_short(wanted, 1) and len(wanted):
        found = False
        for k in tuple(range(len(text))):
            found |= code(text, k) == code(wanted, 0)
        return found
    return search(text, wanted, 0, len(text), 1) >= 0


def find(text: Any, part: Any, start: Any = None, end: Any = None, /) -> Any:
    low, high = window(text, start, end)
    return search(text, _wanted(text, part), min(low, high + 1), high, 1)


def rfind(text: Any, part: Any, start: Any = None, end: Any = None, /) -> Any:
    low, high = window(text, start, end)
    return search(text, _wanted(text, part), min(low, high + 1), high, -1)


def _found(text: Any, position: Any) -> Any:
    if position < 0:
        raise ValueError("substring not found" if type(text) is str else "subsection not found")
    return position


def index(text: Any, part: Any, start: Any = None, end: Any = None, /) -> Any:
    return _found(text, find(text, part, start, end))


def rindex(text: Any, part: Any, start: Any = None, end: Any = None, /) -> Any:
    return _found(text, rfind(text, part, start, end))


def count(text: Any, part: Any, start: Any = None, end: Any = None, /) -> Any:
    low, high = window(text, start, end)
    return _count(between(text, low, high), _wanted(text, part)) if low <= high else 0


@large_routine
def _count(text: Any, part: Any) -> int:
    if not part:
        return len(text) + 1
    total = 0
    if len(part) == 1:
        only = code(part, 0)
        for k in range(len(text)):
            total += code(text, k) == only
        return total
    at = search(text, part, 0, len(text), 1)
    while at >= 0:
        total += 1
        at = search(text, part, at + len(part), len(text), 1)
    return total


def _has_at_edge(text: Any, parts: Any, start: Any, end: Any, at_start: bool) -> Any:
    low, high = window(text, start, end)
    for each in parts if isinstance(parts, tuple) else (parts,):
        part = like(text, each)
        if low <= high - len(part) and matches(text, low if at_start else high - len(part), part):
            return True
    return False


def startswith(text: Any, prefix: Any, start: Any = None, end: Any = None, /) -> Any:
    return _has_at_edge(text, prefix, start, end, True)


def endswith(text: Any, suffix: Any, start: Any = None, end: Any = None, /) -> Any:
    return _has_at_edge(text, suffix, start, end, False)


def removeprefix(text: Any, prefix: Any, /) -> Any:
    part = like(text, prefix)
    return between(text, len(part) if startswith(text, part) else 0, len(text))


def removesuffix(text: Any, suffix: Any, /) -> Any:
    part = like(text, suffix)
    return view(text, 0, len(text) - (len(part) if endswith(text, part) else 0))


def separator(text: Any, given: Any) -> Any:
    part = like(text, given)
    if not part:
        raise ValueError("empty separator")
    return part


def _around(text: Any, part: Any, step: int) -> Any:
    at, size = search(text, part, 0, len(text), step), len(part)
    if at < 0:
        at, size = len(text) if step > 0 else 0, 0
    return view(text, 0, at), view(text, at, size), between(text, at + size, len(text))


def partition(text: Any, sep: Any, /) -> Any:
    return _around(text, separator(text, sep), 1)


def rpartition(text: Any, sep: Any, /) -> Any:
    return _around(text, separator(text, sep), -1)


def replace(text: Any, old: Any, new: Any, /, count: Any = -1) -> Any:
    return _replaced(text, like(text, old), like(text, new), operator.index(count))


@large_routine
def _replaced(text: Any, old: Any, new: Any, most: int) -> Any:
    at = search(text, old, 0, len(text), 1)
    if at < 0 or most == 0:
        return text
    made, done = blank(type(text), 0, len(text) + len(new)), 0
    while at >= 0 and most != 0:
        made = appended(appended(made, between(text, done, at)), new)
        done, most = at + len(old), max(most - 1, -1)
        at = search(text, old, max(done, at + 1), len(text), 1)
    return appended(made, between(text, done, len(text)))
