"""The methods of sets, in the DSL. The receiver is a box, but for the set algebra of views."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from pydsl.datatypes.dicts import FIRST, KEY, table
from pydsl.datatypes.dicts.keys import raise_missing
from pydsl.datatypes.hashing import finished, key_hash, mixed
from pydsl.frontend.boxes import primitives as box

SETS = (set, frozenset)


def make(cls: Any, source: Any = ()) -> Any:
    if isinstance(source, (set, frozenset, dict)):
        return table.copy_into(box.new(cls, len(source)), box.boxed(source))
    made = box.new(cls)
    update(made, source)
    return made


def _like(items: Any) -> Any:
    return frozenset if type(items) is frozenset else set


def _as_key(item: Any) -> Any:
    """A set finds the frozenset that is equal to it."""
    return make(frozenset, item) if type(item) is set else item


def contains(items: Any, item: Any) -> Any:
    return table.has_key(items, _as_key(item))


def add(items: Any, item: Any, /) -> None:
    table.add(items, item)


def discard(items: Any, item: Any, /) -> None:
    table.discard(items, _as_key(item))


def remove(items: Any, item: Any, /) -> None:
    if not table.discard(items, _as_key(item)):
        raise_missing(item)


def pop(items: Any) -> Any:
    if not items:
        raise KeyError("pop from an empty set")
    table.need_index(items)
    position = box.get(items, FIRST)
    item = box.get(items, KEY, position)
    table.remove(items, position)
    return item


def copy(items: Any) -> Any:
    return items if type(items) is frozenset else make(set, items)


def update(items: Any, /, *others: Any) -> None:
    for other in others:
        for item in other:
            table.add(items, item)


def union(items: Any, /, *others: Any) -> Any:
    made = make(_like(items), items)
    update(made, *others)
    return made


def _add_common(made: Any, walked: Any, searched: Any) -> None:
    for item in walked:
        if item in searched:
            table.add(made, item)


def intersection(items: Any, /, *others: Any) -> Any:
    """Of two equal items, CPython keeps that of the smaller set."""
    if not len(others):
        return make(_like(items), items)
    made, other = box.new(_like(items)), others[0]
    if isinstance(other, SETS) and len(other) > len(items):
        _add_common(made, items, other)
    else:
        _add_common(made, other, items)
    return intersection(made, *others[1:]) if len(others) > 1 else made


def intersection_update(items: Any, /, *others: Any) -> None:
    common = intersection(items, *others)
    table.clear(items)
    update(items, common)


def difference_update(items: Any, /, *others: Any) -> None:
    for other in others:
        if type(other) is set and other is items:
            table.clear(items)
        else:
            for item in other:
                table.discard(items, item)


def difference(items: Any, /, *others: Any) -> Any:
    if len(others) and isinstance(others[0], (set, frozenset, dict)):
        made = make(_like(items), (item for item in items if item not in others[0]))
        difference_update(made, *others[1:])
    else:
        made = make(_like(items), items)
        difference_update(made, *others)
    return made


def symmetric_difference_update(items: Any, other: Any, /) -> None:
    for item in make(set, other):
        if not table.discard(items, item):
            table.add(items, item)


def symmetric_difference(items: Any, other: Any, /) -> Any:
    made = make(_like(items), items)
    symmetric_difference_update(made, other)
    return made


def with_each(method: Any, items: Any, others: Any) -> Any:
    """`items.union(*others)`, or the same for `intersection`."""
    made = make(_like(items), items)
    for other in others:
        if method is union:
            update(made, other)
        else:
            made = intersection(made, other)
    return made


def of_all(method: Any, operands: Any) -> Any:
    """`set.union(*operands)`."""
    sets = list(operands)
    if not sets or type(sets[0]) is not set:
        raise TypeError("an unbound method of `set` needs a set as its first argument")
    return with_each(method, sets[0], sets[1:])


def isdisjoint(items: Any, other: Any, /) -> Any:
    if isinstance(other, SETS) and len(other) > len(items):
        return not any(item in other for item in items)
    return not any(item in items for item in other)


def is_within(items: Any, other: Any) -> Any:
    return len(items) <= len(other) and all(item in other for item in items)


def issubset(items: Any, other: Any, /) -> Any:
    return is_within(items, other if isinstance(other, SETS) else make(set, other))


def issuperset(items: Any, other: Any, /) -> Any:
    return all(item in items for item in other)


def are_equal(items: Any, other: Any) -> Any:
    return len(items) == len(other) and all(item in other for item in items)


def hash_of(items: Any) -> Any:
    state = np.uint64(0)
    for item in items:
        state += mixed(key_hash(item)) ^ len(items)
    return finished(state)


ALGEBRA = {
    (operator.or_, operator.ior): (union, update),
    (operator.and_, operator.iand): (intersection, intersection_update),
    (operator.sub, operator.isub): (difference, difference_update),
    (operator.xor, operator.ixor): (symmetric_difference, symmetric_difference_update),
}
QUERIES: tuple[Any, ...] = (copy, isdisjoint, issubset, issuperset)
CHANGES = (add, discard, remove, pop, table.clear)
