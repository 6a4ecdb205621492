"""The hash table behind dicts and sets, in the DSL.

Its items are the *entries*, in the order of insertion. A removed one stays as a *hole* until the
table next grows, but `FIRST` and the end always skip holes. The `INDEX` has `2 ** BITS` buckets,
each of which heads a chain of entries. A link is a position plus 1, and 0 ends a chain. While
`BITS` is 0, as it is in a copy, there is no index and no hole. `CHANGES` counts changes of keys.

Only keys that are slow to hash have their `HASH` stored, and only tables from which keys are
ever removed have the column `DELETED`.
"""

from __future__ import annotations

from collections import OrderedDict
from typing import Any

import numpy as np

from pydsl.datatypes.dicts import (
    BITS,
    CHANGES,
    DELETED,
    FIRST,
    HASH,
    HOLES,
    INDEX,
    KEY,
    NEXT,
    TURN,
    VALUE,
)
from pydsl.datatypes.dicts.keys import is_same_key, is_simple, keeps_hashes
from pydsl.datatypes.dicts.sharing import index_shape, shared
from pydsl.datatypes.hashing import bits_of, key_hash, mixed
from pydsl.frontend.boxes import primitives as box
from pydsl.frontend.registry import primitive, wrapping

MIN_BITS, MAX_BITS = 3, 31
SAMPLES = 32
_MEDDLED = "a `__hash__` or an `__eq__` has changed the dict or set that called it"

wrapping.add(__name__)


@primitive
def _new_index(count: Any) -> Any:
    index = box.allocate(index_shape(), count)
    box.set_length(index, count)
    return index


@primitive
def _may_have_holes(table: Any) -> bool:
    return box.boxed(table).shape.held_in(DELETED) is not None


def _is_hole(table: Any, position: Any) -> Any:
    return _may_have_holes(table) and box.get(table, DELETED, position)


def _add(table: Any, field: str, amount: Any) -> None:
    box.init(table, field, int(np.int64(box.get(table, field)) + amount))


def size(table: Any) -> Any:
    return int(np.int64(box.length(table)) - box.get(table, HOLES))


def _bucket(table: Any, code: Any) -> Any:
    """Hashes that differ only in their low bits lie side by side, and the others anywhere.

    They are first rotated by `TURN`, past the lowest bits in which they all seem to agree.
    """
    bits, turn = np.uint64(box.get(table, BITS) & 63), np.uint64(box.get(table, TURN) & 63)
    word = np.int64(code).astype(np.uint64)
    word = word >> turn | word << (-turn & 63)
    return bits_of((word + (mixed(bits_of(word >> bits)) >> 32)) & ((1 << bits) - 1))


def _hash_at(table: Any, position: Any) -> Any:
    if keeps_hashes(table):
        return box.get(table, HASH, position)
    return key_hash(box.get(table, KEY, position))


def _link(table: Any, position: Any, code: Any) -> None:
    index, bucket = box.get(table, INDEX), _bucket(table, code)
    box.init(table, NEXT, box.get(index, NEXT, bucket), position)
    box.init(index, NEXT, np.int64(position).astype(np.int32) + 1, bucket)


def _link_all(table: Any) -> None:
    index = box.get(table, INDEX)
    for bucket in range(box.length(index)):
        box.init(index, NEXT, np.int32(0), bucket)
    for position in range(box.get(table, FIRST), box.length(table)):
        _link(table, position, _hash_at(table, position))


@shared(is_cold=True)
def _build_index(table: Any) -> None:
    """It has at least three buckets for each entry, and serves until it has only two."""
    bits = max((3 * box.length(table)).bit_length(), MIN_BITS)
    if bits > MAX_BITS:
        raise MemoryError
    box.replace(table, INDEX, _new_index(1 << bits))
    box.init(table, BITS, bits)
    differences = np.uint64(0)
    for position in range(1, min(box.length(table), SAMPLES)):
        differences |= np.int64(_hash_at(table, position) ^ _hash_at(table, 0)).astype(np.uint64)
    box.init(table, TURN, int(np.bitwise_count(~differences & differences - 1)))
    _link_all(table)


@shared(is_cold=True)
def _store_hashes(table: Any) -> None:
    changes = box.get(table, CHANGES)
    for position in range(box.length(table)):
        code = key_hash(box.get(table, KEY, position))
        if box.get(table, CHANGES) != changes:
            raise RuntimeError(_MEDDLED)
        box.init(table, HASH, code, position)


def need_index(table: Any) -> None:
    """A copy has only its keys and values."""
    if not box.get(table, BITS):
        if keeps_hashes(table):
            _store_hashes(table)
        _build_index(table)


def _has_key_at(table: Any, position: Any, key: Any, code: Any) -> Any:
    if is_simple(key) and not keeps_hashes(table):
        return is_same_key(box.get(table, KEY, position), key)
    if _hash_at(table, position) != code:
        return False
    changes = box.get(table, CHANGES)
    is_same = is_same_key(box.get(table, KEY, position), key)
    if box.get(table, CHANGES) != changes:
        raise RuntimeError(_MEDDLED)
    return is_same


@shared()
def search(table: Any, key: Any) -> Any:
    """The position of a key, or -1, and its hash."""
    code = key_hash(key)
    need_index(table)
    position = int(box.get(box.get(table, INDEX), NEXT, _bucket(table, code))) - 1
    while position >= 0 and not _has_key_at(table, position, key, code):
        position = int(box.get(table, NEXT, position)) - 1
    return position, code


def _set_entry(table: Any, position: Any, key: Any, value: Any) -> None:
    """`value` is a tuple: that of a set is empty."""
    box.init(table, KEY, key, position)
    if _may_have_holes(table):
        box.init(table, DELETED, False, position)
    if len(value):
        box.init(table, VALUE, value[0], position)


def _value_at(table: Any, position: Any) -> Any:
    return (box.get(table, VALUE, position),) if isinstance(table, dict) else ()


def _clear_entry(table: Any, position: Any) -> None:
    box.clear(table, KEY, position)
    box.init(table, DELETED, True, position)
    if isinstance(table, dict):
        box.clear(table, VALUE, position)


@shared(is_cold=True, changes=True)
def _compact(table: Any) -> None:
    """The index is stale afterwards."""
    kept = 0
    for position in range(box.length(table)):
        if not _is_hole(table, position):
            if position != kept:
                _set_entry(table, kept, box.get(table, KEY, position), _value_at(table, position))
                if keeps_hashes(table):
                    box.init(table, HASH, box.get(table, HASH, position), kept)
                _clear_entry(table, position)
            kept += 1
    box.set_length(table, kept)
    box.init(table, HOLES, 0)
    box.init(table, FIRST, 0)


def _rebuild(table: Any) -> None:
    """If there is no memory for the index, the table is left like a copy."""
    _add(table, CHANGES, 1)
    box.init(table, BITS, 0)
    if _may_have_holes(table) and box.get(table, HOLES):
        _compact(table)
    _build_index(table)


def _fill_entry(table: Any, position: Any, key: Any, code: Any, value: Any) -> None:
    _set_entry(table, position, key, value)
    if keeps_hashes(table):
        box.init(table, HASH, code, position)
    _link(table, position, code)
    _add(table, CHANGES, 1)


@shared(changes=True)
def append(table: Any, key: Any, code: Any, value: Any) -> None:
    """Add a key for which `search` has just found nothing."""
    if box.length(table) >> (box.get(table, BITS) - 1 & 63):
        _rebuild(table)
    position = box.length(table)
    if position < box.capacity(table):
        box.set_length(table, position + 1)
    else:
        box.splice(table, position, 0, 1)
    _fill_entry(table, position, key, code, value)


def add(table: Any, key: Any, value: Any = ()) -> None:
    box.admit(table, KEY, key)
    _insert(table, key, value)


@shared(changes=True)
def _insert(table: Any, key: Any, value: Any) -> None:
    position, code = search(table, key)
    if position < 0:
        append(table, key, code, value)
    elif len(value):
        box.put(table, VALUE, value[0], position)


def remove(table: Any, position: Any) -> Any:
    """Remove the entry at a position, from a table with an index. Gives the hash of its key."""
    box.admit(table, DELETED, True)
    return _remove(table, position)


@shared(changes=True)
def _remove(table: Any, position: Any) -> Any:
    code = _hash_at(table, position)
    index, bucket = box.get(table, INDEX), _bucket(table, code)
    before, following = int(box.get(index, NEXT, bucket)) - 1, box.get(table, NEXT, position)
    if before == position:
        box.init(index, NEXT, following, bucket)
    else:
        while box.get(table, NEXT, before) != position + 1:
            before = int(box.get(table, NEXT, before)) - 1
        box.init(table, NEXT, following, before)
    _clear_entry(table, position)
    _add(table, CHANGES, 1)
    _add(table, HOLES, 1)
    if position + 1 == box.length(table):
        end = skip_holes(table, position, -1) + 1
        _add(table, HOLES, end - position - 1)
        box.set_length(table, end)
        box.init(table, FIRST, min(box.get(table, FIRST), end))
    elif position == box.get(table, FIRST):
        box.init(table, FIRST, skip_holes(table, position, 1))
    return code


def discard(table: Any, key: Any) -> Any:
    """Whether the key was there."""
    position = search(table, key)[0]
    if position >= 0:
        remove(table, position)
    return position >= 0


def has_key(table: Any, key: Any) -> Any:
    return search(table, key)[0] >= 0


def clear(table: Any) -> None:
    if box.length(table):
        box.splice(table, 0, box.length(table), 0)
        for field in (BITS, HOLES, FIRST):
            box.init(table, field, 0)
        _add(table, CHANGES, 1)


@shared(is_cold=True, changes=True)
def _make_gap(table: Any) -> None:
    """Put holes before the first entry."""
    _rebuild(table)
    gap = box.length(table) // 2 + 1
    box.splice(table, 0, 0, gap)
    for hole in range(gap):
        box.init(table, DELETED, True, hole)
    box.init(table, HOLES, gap)
    box.init(table, FIRST, gap)
    _link_all(table)


@shared(changes=True)
def move(table: Any, position: Any, to_end: Any) -> None:
    """Make an entry the last, or else the first."""
    if position == (box.length(table) - 1 if to_end else box.get(table, FIRST)):
        return
    key, value = box.get(table, KEY, position), _value_at(table, position)
    code = remove(table, position)
    if to_end:
        append(table, key, code, value)
        return
    if not box.get(table, FIRST):
        _make_gap(table)
    _add(table, HOLES, -1)
    _add(table, FIRST, -1)
    _fill_entry(table, box.get(table, FIRST), key, code, value)


def copy_into(made: Any, table: Any) -> Any:
    """Fill a new table, which has room for them, with the entries of another."""
    for position in range(box.get(table, FIRST), box.length(table)):
        if not _is_hole(table, position):
            count = box.length(made)
            value = _value_at(table, position) if isinstance(made, dict) else ()
            _set_entry(made, count, box.get(table, KEY, position), value)
            box.set_length(made, count + 1)
    return made


@shared()
def skip_holes(table: Any, position: Any, step: Any) -> Any:
    """The nearest position in one direction that is no hole's. It may be past either end."""
    while 0 <= position < box.length(table) and _is_hole(table, position):
        position += step
    return position


def seek(table: Any, position: Any, step: Any, changes: Any, count: Any) -> Any:
    """For a `Cursor`, which began when the table had these `CHANGES` and this size."""
    if box.get(table, CHANGES) != changes:
        _complain(table, count)
    if _may_have_holes(table) and box.get(table, HOLES):
        position = skip_holes(table, position, step)
    return (position < box.length(table) if step > 0 else position >= 0), position


def _complain(table: Any, count: Any) -> None:
    if type(table) is OrderedDict:
        raise RuntimeError("OrderedDict mutated during iteration")
    if not isinstance(table, dict):
        raise RuntimeError("Set changed size during iteration")
    if size(table) != count:
        raise RuntimeError("dictionary changed size during iteration")
    raise RuntimeError("dictionary keys changed during iteration")
