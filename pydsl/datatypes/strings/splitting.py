"""The methods that take strings apart, trim them, pad them and join them."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from pydsl.datatypes.strings.characters import ASCII, in_ascii_class, in_class
from pydsl.datatypes.strings.searching import search, separator
from pydsl.datatypes.strings.sequence import appended, concatenated, copy
from pydsl.datatypes.strings.views import between, blank, code, like, set_code, spelled_as, view
from pydsl.frontend.registry import large_routine, outlined, routine

_BLOCK = 32


def _run_end(text: Any, at: Any, stop: Any, step: int, of_space: bool) -> Any:
    """Where a run of white space, or of anything else, ends on the way to `stop`."""
    while at != stop and in_class("isspace", text, at if step > 0 else at - 1) == of_space:
        at += step
    return at


@routine
@outlined
def _word_bits(text: Any, at: int) -> Any:
    """Which of the next `_BLOCK` items are in words. No branch depends on ASCII text."""
    count = min(_BLOCK, len(text) - at)
    bits = highest = np.uint32(0)
    for k in range(count):
        number = code(text, at + k)
        bits |= np.uint32(not in_ascii_class(type(text), "isspace", number)) << np.uint32(k)
        highest |= np.uint32(number)
    for k in range(count if highest >= ASCII else 0):
        bits &= ~(np.uint32(in_class("isspace", text, at + k)) << np.uint32(k))
    return bits


@routine
@outlined
def _previous_word(text: Any, at: int) -> tuple[int, int]:
    end = _run_end(text, at, 0, -1, True)
    return _run_end(text, end, 0, -1, False), end


def split(text: Any, /, sep: Any = None, maxsplit: Any = -1) -> Any:
    parts: list[Any] = []
    most, at = operator.index(maxsplit), 0
    if sep is None:
        start = -1
        for at in range(0, len(text) + 1, _BLOCK):
            bits = _word_bits(text, at)
            edges = bits ^ (bits << np.uint32(1) | np.uint32(start >= 0))
            while edges:
                rest = edges & edges - np.uint32(1)
                edge, edges = at + int(edges ^ rest).bit_length() - 1, rest
                if start >= 0:
                    parts.append(between(text, start, edge))
                elif len(parts) == most:
                    parts.append(between(text, edge, len(text)))
                    return parts
                start = edge if start < 0 else -1
        return parts
    mark = separator(text, sep)
    while at >= 0:
        found = -1 if len(parts) == most else search(text, mark, at, len(text), 1)
        parts.append(between(text, at, len(text) if found < 0 else found))
        at = -1 if found < 0 else found + len(mark)
    return parts


def rsplit(text: Any, /, sep: Any = None, maxsplit: Any = -1) -> Any:
    parts: list[Any] = []
    most, at = operator.index(maxsplit), len(text)
    if sep is None:
        while True:
            at, end = _previous_word(text, at)
            if at == end:
                break
            if len(parts) == most:
                at = 0
            parts.append(between(text, at, end))
    else:
        mark = separator(text, sep)
        while at >= 0:
            found = -1 if len(parts) == most else search(text, mark, 0, at, -1)
            parts.append(between(text, 0 if found < 0 else found + len(mark), at))
            at = found
    parts.reverse()
    return parts


@routine
def _line_end(text: Any, at: int) -> tuple[int, int]:
    """Where a line ends, without and with its break."""
    while at < len(text) and not in_class("splitlines", text, at):
        at += 1
    is_pair = at + 1 < len(text) and code(text, at) == ord("\r") and code(text, at + 1) == ord("\n")
    return at, min(at + 1 + is_pair, len(text))


def splitlines(text: Any, /, keepends: Any = False) -> Any:
    lines, at = [], 0
    while at < len(text):
        end, following = _line_end(text, at)
        lines.append(between(text, at, following if keepends else end))
        at = following
    return lines


def _is_stripped(text: Any, position: Any, characters: Any) -> Any:
    if characters is None:
        return in_class("isspace", text, position)
    found = False
    for k in range(len(characters)):
        found |= code(characters, k) == code(text, position)
    return found


@routine
def _kept(text: Any, characters: Any, left: bool, right: bool) -> tuple[int, int]:
    low, high = 0, len(text)
    while left and low < high and _is_stripped(text, low, characters):
        low += 1
    while right and low < high and _is_stripped(text, high - 1, characters):
        high -= 1
    return low, high


def _stripped(text: Any, characters: Any, left: bool, right: bool) -> Any:
    low, high = _kept(text, None if characters is None else like(text, characters), left, right)
    return between(text, low, high)


def strip(text: Any, characters: Any = None, /) -> Any:
    return _stripped(text, characters, True, True)


def lstrip(text: Any, characters: Any = None, /) -> Any:
    return _stripped(text, characters, True, False)


def rstrip(text: Any, characters: Any = None, /) -> Any:
    return _stripped(text, characters, False, True)


def join(text: Any, parts: Any, /) -> Any:
    made, is_first = blank(type(text), 0, 16), True
    for part in parts:
        if text and not is_first:
            made = concatenated(made, text)
        made, is_first = concatenated(made, like(text, part)), False
    return made


@large_routine
def padded(text: Any, before: int, after: int, fill: int) -> Any:
    if before + after == 0:
        return text
    made = blank(type(text), before + len(text) + after)
    for k in range(len(made)):
        set_code(made, k, fill)
    copy(text, made, before)
    return made


def _margin(text: Any, width: Any) -> Any:
    return max(operator.index(width), len(text)) - len(text)


def _fill(text: Any, given: Any) -> Any:
    if given is ...:
        return ord(" ")
    if len(fill := like(text, given)) != 1:
        raise TypeError("The fill character must be exactly one character long")
    return code(fill, 0)


def ljust(text: Any, width: Any, fill: Any = ..., /) -> Any:
    return padded(text, 0, _margin(text, width), _fill(text, fill))


def rjust(text: Any, width: Any, fill: Any = ..., /) -> Any:
    return padded(text, _margin(text, width), 0, _fill(text, fill))


def center(text: Any, width: Any, fill: Any = ..., /) -> Any:
    margin = _margin(text, width)
    before = margin // 2 + (margin & operator.index(width) & 1)
    return padded(text, before, margin - before, _fill(text, fill))


def zfill(text: Any, width: Any, /) -> Any:
    sign = int(len(text) > 0 and view(text, 0, 1) in spelled_as(text, "+-"))
    digits = padded(between(text, sign, len(text)), _margin(text, width), 0, ord("0"))
    return appended(view(text, 0, sign), digits)
