"""Stable sorting of 64-bit keys, in linear time, and keys that order as NumPy orders numbers."""

from __future__ import annotations

from typing import Any

import numpy as np

from pydsl.frontend.registry import routine
from pydsl.library.routines.tools import bits_below, lowest_bit

_DIGIT_BITS = 12
_SHORT = 16
"""The longest run that is left to insertion sort."""
_MAX_COUNTED = 64
"""The longest row that is sorted by counting the keys below each."""
_TOP = np.uint64(1 << 63)


def key_of(x: Any) -> Any:
    """An invertible sort key. NaN comes last, and -0.0 before 0.0."""
    if x.dtype.kind in "bu":
        return np.uint64(x)
    if x.dtype.kind == "i":
        return np.int64(x).view(np.uint64) ^ _TOP
    bits = np.float64(abs(x) if np.isnan(x) else x).view(np.uint64)
    return ~bits if bits >= _TOP else bits | _TOP


def number_of(key: Any, dtype: Any) -> Any:
    if dtype.kind in "bu":
        return key.astype(dtype)
    if dtype.kind == "i":
        return (key ^ _TOP).view(np.int64).astype(dtype)
    return (key ^ _TOP if key >= _TOP else ~key).view(np.float64).astype(dtype)


def rank_of(x: Any) -> Any:
    """A key that is the same for both zeros, and for every NaN."""
    if x.dtype.kind == "f":
        return key_of(np.float64(np.nan if np.isnan(x) else 0.0 if x == 0 else x))
    return key_of(x)


def _insert_each(keys: Any, tags: Any, start: Any, stop: Any) -> None:
    for end in range(start + 1, stop):
        key, place = keys[end], end
        if keys[end - 1] <= key:
            continue
        tag = None if tags is None else tags[end]
        while place > start and keys[place - 1] > key:
            keys[place] = keys[place - 1]
            if tags is not None:
                tags[place] = tags[place - 1]
            place -= 1
        keys[place] = key
        if tags is not None:
            tags[place] = tag


def _count_ranks(keys: Any, tags: Any, length: Any) -> None:
    """Move each tag to the rank of its key. That takes quadratic time, but has no branches."""
    # Vectors compare signed numbers sooner. The padding is below no key.
    own_keys, own_tags = np.full(_MAX_COUNTED, (1 << 63) - 1), np.empty(_MAX_COUNTED, np.intp)

    def count_below(key: Any) -> Any:
        for count in (_MAX_COUNTED // 4, _MAX_COUNTED // 2):
            if length <= count:
                return np.bitwise_count(bits_below(own_keys, 0, count, key))
        return np.bitwise_count(bits_below(own_keys, 0, _MAX_COUNTED, key))

    for row in range(0, len(keys), max(length, 1)):
        for i in range(length):
            own_keys[i], own_tags[i] = (keys[row + i] ^ _TOP).view(np.int64), tags[row + i]
        taken = np.uint64(0)
        for i in range(length):
            rank = count_below(own_keys[i])
            # Equal keys have one rank, and take the free places from there on in turn.
            free = ~taken & (~np.uint64(0) << np.uint64(rank & 63))
            taken |= free & ~(free - 1)
            tags[row + lowest_bit(free)] = own_tags[i]


def _distribute(
    keys: Any, tags: Any, start: Any, stop: Any, spare_keys: Any, spare_tags: Any, ends: Any
) -> Any:
    """Order a run by the leading bits in which its keys differ.

    Gives the number of buckets that may still be out of order, and leaves where each ends.
    """
    least, greatest, descents = keys[start], keys[start], 0
    for i in range(start + 1, stop):
        least, greatest = min(least, keys[i]), max(greatest, keys[i])
        descents += keys[i] < keys[i - 1]
    if descents == 0:
        return 0
    bits = min((stop - start).bit_length(), _DIGIT_BITS)
    shift = max(int((greatest - least) >> 1).bit_length() + 1 - bits, 0)

    def bucket_of(key: Any) -> Any:
        return int((key - least) >> np.uint64(shift & 63))

    count = bucket_of(greatest) + 1
    for bucket in range(count):
        ends[bucket] = 0
    for i in range(stop - start):
        spare_keys[i] = key = keys[start + i]
        ends[bucket_of(key)] += 1
        if tags is not None:
            spare_tags[i] = tags[start + i]
    place = start
    for bucket in range(count):
        ends[bucket], place = place, place + ends[bucket]
    for i in range(stop - start):
        key = spare_keys[i]
        place = ends[bucket_of(key)]
        ends[bucket_of(key)] = place + 1
        keys[place] = key
        if tags is not None:
            tags[place] = spare_tags[i]
    return count if shift else 0


@routine
def sort_rows(keys: Any, tags: Any, length: Any, first: Any, last: Any) -> None:
    """Sort each row of `length` tags by their keys, or the keys themselves if `tags` is None.

    Only the places from `first` to `last` of a row are sure to get their items. The others get
    items that belong on the same side of them.
    """
    if tags is not None and length <= _MAX_COUNTED:
        _count_ranks(keys, tags, length)
        return
    spare_keys = np.empty(length, np.uint64)
    spare_tags = None if tags is None else np.empty(length, np.intp)
    ends = np.empty(min(2 * length, 1 << _DIGIT_BITS), np.intp)
    # The pending runs are disjoint and have a minimum length, which bounds their number.
    waiting = np.empty((length // _SHORT + 1, 2), np.intp)
    for row in range(0, len(keys), max(length, 1)):
        waiting[0, 0], waiting[0, 1] = row, row + length
        height = int(length > _SHORT)
        while height:
            height -= 1
            start, stop = waiting[height, 0].item(), waiting[height, 1].item()
            for bucket in range(_distribute(keys, tags, start, stop, spare_keys, spare_tags, ends)):
                stop = ends[bucket].item()
                if stop - start > _SHORT and start <= row + last and stop > row + first:
                    waiting[height, 0], waiting[height, 1] = start, stop
                    height += 1
                start = stop
        _insert_each(keys, tags, row + max(first - _SHORT, 0), row + min(last + _SHORT, length))
