"""Sorting and selection in place, on rows of real numbers that follow each other in a vector.

Sorts are NumPy's own, which use vectors. Its C API has no selection that runs without the GIL, so
that is a quickselect with sampled pivots, as in Floyd and Rivest's algorithm.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from pydsl.frontend.registry import foreign, routine
from pydsl.library.routines.radix import key_of, number_of, sort_rows
from pydsl.library.routines.searching import precedes
from pydsl.library.routines.tools import bits_below, elementwise, lowest_bit, part

_BLOCK = 64
"""The elements that a partition compares at once."""
_SHORT = 128
"""The longest run that a selection simply sorts."""
_MAX_SAMPLES = 1024
_MAX_PLACES = 12
"""A sort is quicker than selecting more places than this."""
_MAX_ROUNDS = 16
"""After so many pivots the rest is sorted, which bounds the time on any input."""


@foreign(lambda run, *_: f"numpy.sort.{run.dtype.name}")
def _sort(run: Any, length: Any, unused: Any) -> None:
    keys = elementwise(key_of, run, np.uint64)
    sort_rows(keys, None, length, 0, length)
    for i in range(length):
        run[i] = number_of(keys[i], run.dtype)


def _sort_run(a: Any, start: Any, stop: Any) -> None:
    _sort(part(a, start, stop - start), stop - start, 0)


@routine
def sort_each(a: Any, length: Any) -> None:
    for row in range(0, len(a), max(length, 1)):
        ordered = 1
        while length > _SHORT and ordered < length and a[row + ordered - 1] <= a[row + ordered]:
            ordered += 1
        if ordered < length:
            _sort_run(a, row, row + length)


@routine
def count_each(a: Any, length: Any) -> None:
    """A counting sort, for integers of one or two bytes."""
    least = np.iinfo(a.dtype).min
    counts = np.empty(1 << 8 * a.itemsize, np.intp)
    for row in range(0, len(a), max(length, 1)):
        counts[:] = 0
        for i in range(row, row + length):
            counts[int(a[i]) - least] += 1
        start = row
        for number in range(len(counts)):
            count = counts[number].item()
            part(a, start, count)[:] = np.intp(number + least).astype(a.dtype)
            start += count


def _partition(a: Any, left: Any, right: Any, bound: Any) -> Any:
    """Move the elements that are at most a bound to the left, and give where they end.

    A block at each end has a bit for each misplaced element, so no branch depends on one element.
    """

    def below(start: Any) -> Any:
        return bits_below(a, start, _BLOCK, bound, or_equal=True)

    on_left = on_right = np.uint64(0)
    while right - left >= 2 * _BLOCK:
        on_left, on_right = on_left or ~below(left), on_right or below(right - _BLOCK)
        for _ in range(min(np.bitwise_count(on_left), np.bitwise_count(on_right))):
            i, j = left + lowest_bit(on_left), right - _BLOCK + lowest_bit(on_right)
            a[i], a[j] = a[j], a[i]
            on_left, on_right = on_left & (on_left - 1), on_right & (on_right - 1)
        left, right = left + _BLOCK * int(not on_left), right - _BLOCK * int(not on_right)
    for i in range(left, right):
        x = a[i]
        a[i], a[left] = a[left], x
        left += int(x <= bound)
    return left


def _pivot(a: Any, start: Any, stop: Any, place: Any, samples: Any) -> Any:
    """An element that should belong just beyond a place, seen from the nearer end of the run."""
    length = stop - start
    count = min(int(math.sqrt(length)) // 2, _MAX_SAMPLES)
    step = length // count
    for i in range(count):
        samples[i] = a[start + i * step + step // 2]
    _sort_run(samples, 0, count)
    share = (place - start) / length
    margin = math.sqrt(count * share * (1 - share))
    rank = share * count + (margin if share < 0.5 else -margin)
    return samples[min(max(int(rank), 0), count - 1)]


def _ends(dtype: Any) -> Any:
    if dtype.kind == "f":
        return dtype.type(-np.inf), dtype.type(np.inf)
    return dtype.type(np.iinfo(dtype).min), dtype.type(np.iinfo(dtype).max)


def _predecessor(x: Any) -> Any:
    return np.nextafter(x, -np.inf) if x.dtype.kind == "f" else x - 1


def _select(a: Any, start: Any, stop: Any, place: Any, samples: Any, rounds: Any) -> Any:
    """Put the right element at a place. Gives the end of the sorted run that it is then in."""
    pivot, is_least = a[start], False
    for _ in range(rounds):
        if stop - start <= _SHORT:
            break
        pivot = pivot if is_least else _pivot(a, start, stop, place, samples)
        is_nan, is_least = bool(np.isnan(pivot)), is_least or bool(pivot == _ends(a.dtype)[0])
        bound = pivot if is_least else _ends(a.dtype)[1] if is_nan else _predecessor(pivot)
        middle = _partition(a, start, stop, bound)
        # The equals of the least element are a sorted run, and so are the NaNs.
        if is_least and place < middle:
            return middle
        if is_nan and place >= middle:
            return stop
        is_least = middle == start
        start, stop = (start, middle) if place < middle else (middle, stop)
    _sort_run(a, start, stop)
    return stop


@routine
def select_each(a: Any, length: Any, places: Any) -> None:
    """Partition each row at some places, which may come in any order."""
    rounds = _MAX_ROUNDS if len(places) <= _MAX_PLACES else 0
    samples = np.empty(_MAX_SAMPLES, a.dtype)
    for row in range(0, len(a), max(length, 1)):
        done = 0
        while done < length:
            first = length
            for place in places:
                first = int(place) if done <= place < first else first
            if first == length:
                break
            done = _select(a, row + done, row + length, row + first, samples, rounds) - row


@routine
def indices_around(a: Any, parted: Any, length: Any, place: Any) -> Any:
    """The indices that partition each row at a place, given a copy that is partitioned there."""
    order = np.empty(len(a), np.intp)
    for row in range(0, len(a), max(length, 1)):
        bound, low, high = parted[row + place], row, row + length - 1
        # Each index goes to both ends, and is overwritten at the one where it does not belong.
        for i in range(length):
            order[low] = order[high] = i
            low += int(precedes(a[row + i], bound))
            high -= int(precedes(bound, a[row + i]))
        for i in range(length):
            if low > high:
                break
            if not (precedes(a[row + i], bound) | precedes(bound, a[row + i])):
                order[low] = i
                low += 1
    return order
