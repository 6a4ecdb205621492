"""Strings as sequences: items, slices, comparison and concatenation."""

from __future__ import annotations

import operator
import sys
from typing import Any

import numpy as np

from pydsl.datatypes.hashing import GOLDEN, finished
from pydsl.datatypes.lists.methods import slice_range
from pydsl.datatypes.strings.views import (
    blank,
    code,
    grown,
    set_code,
    spare,
    string,
    view,
)
from pydsl.frontend.context import call
from pydsl.frontend.facts import Bounded, as_int
from pydsl.frontend.numbers import as_bool, as_index, every, truth
from pydsl.frontend.registry import large_routine, primitive, routine
from pydsl.frontend.values import StringValue

LATIN_1 = "".join(map(chr, range(256)))
"""Any of these characters is a view of this."""
MAX_UNROLLED = 8


@primitive
def is_short(text: StringValue, most: int = MAX_UNROLLED) -> bool:
    """Whether its length is known at compile time, and is small."""
    return isinstance(text.length, int) and text.length <= most


@primitive
def window(text: StringValue, start: Any, stop: Any) -> tuple[Any, Any]:
    """The bounds of a slice, as positions. The first may lie past the second, and past the end."""

    def position(bound: Any) -> Bounded:
        if isinstance(bound, int):
            bound = max(-sys.maxsize, min(bound, sys.maxsize))
        at = Bounded(as_index(bound))
        return at if at.bounds.low >= 0 else (at < 0).select(at + text.length, at).max(0)

    low = 0 if start is None else position(start).folded
    high = text.length if stop is None else position(stop).min(text.length).folded
    return as_int(low), as_int(high)


def item(text: StringValue, position: Any) -> Any:
    return view(text, position, 1) if text.cls is str else code(text, position)


def sliced(text: Any, key: Any) -> Any:
    if key.step is None:
        low, high = window(text, key.start, key.stop)
        low = min(low, high)
        return view(text, low, max(high - low, 0))
    return _strided(text, *slice_range(key, len(text)))


@large_routine
def _strided(text: Any, start: int, step: int, count: int) -> Any:
    made = blank(type(text), count)
    for k in range(count):
        set_code(made, k, code(text, start + k * step))
    return made


def from_code(number: Any) -> Any:
    if number < len(LATIN_1):
        return view(string(LATIN_1), number, 1)
    made = blank(str, 1)
    set_code(made, 0, number)
    return made


@primitive
def matches(text: StringValue, position: Any, part: StringValue) -> Any:
    """Whether a part, for which there is room, lies at a position."""
    here = view(text, position, as_int(part.length))
    if not is_short(part):
        return call(_has_same_codes, here, part)
    assert isinstance(part.length, int)
    pairs = ((code(here, k), code(part, k)) for k in range(part.length))
    return as_bool(every(truth(call(operator.eq, *pair)) for pair in pairs))


@routine
def _has_same_codes(first: Any, second: Any) -> bool:
    for k in range(len(second)):  # noqa: SIM110
        if code(first, k) != code(second, k):
            return False
    return True


def equal(first: Any, second: Any) -> Any:
    if is_short(first):
        return len(first) == len(second) and matches(second, 0, first)
    return len(first) == len(second) and matches(first, 0, second)


def difference(first: Any, second: Any) -> Any:
    """An int with the sign of the comparison."""
    if is_short(first, 1) and is_short(second, 1) and len(first) and len(second):
        return code(first, 0) - code(second, 0)
    return _difference(first, second)


@routine
def _difference(first: Any, second: Any) -> Any:
    for k in range(min(len(first), len(second))):
        if code(first, k) != code(second, k):
            return code(first, k) - code(second, k)
    return len(first) - len(second)


def hashed(text: Any) -> Any:
    return _hash(text) if is_short(text, 1) else _outlined_hash(text)


def _hash(text: Any) -> Any:
    state = GOLDEN
    for k in range(len(text)):
        state = ((state << 5 | state >> 59) ^ np.uint64(code(text, k))) * GOLDEN
    return finished(state)


@routine
def _outlined_hash(text: Any) -> Any:
    return _hash(text)


def copy(source: Any, target: Any, position: Any) -> None:
    place = view(target, position, len(source))
    for k in range(len(source)):
        set_code(place, k, code(source, k))


def concatenated(first: Any, second: Any) -> Any:
    if is_short(second, 1) and len(second) and spare(first) > 0:
        return _extended(first, second)
    return appended(first, second)


def _extended(first: Any, second: Any) -> Any:
    made = grown(first, len(second))
    copy(second, made, len(first))
    return made


@large_routine
def appended(first: Any, second: Any) -> Any:
    """The result has room to grow, so a loop of these takes linear time."""
    if not second:
        return first
    if len(second) <= spare(first):
        return _extended(first, second)
    if not first:
        return second
    total = len(first) + len(second)
    made = blank(type(first), total, total + len(first) // 2 + 2)
    copy(first, made, 0)
    copy(second, made, len(first))
    return made


def repeated(text: Any, count: Any) -> Any:
    times = max(operator.index(count), 0) if text else 0
    if times > sys.maxsize // max(len(text), 1):
        raise OverflowError("repeated string is too long")
    return _repeated(text, times)


@large_routine
def _repeated(text: Any, times: int) -> Any:
    made = blank(type(text), len(text) * times)
    if len(text) == 1:
        only = code(text, 0)
        for k in range(times):
            set_code(made, k, only)
    else:
        for k in range(times):
            copy(text, made, k * len(text))
    return made
