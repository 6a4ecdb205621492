"""The methods of `Counter`, in the DSL. A missing key counts as 0."""

from __future__ import annotations

import operator
from collections import Counter
from collections.abc import Mapping
from typing import Any

from pydsl.datatypes.dicts import KEY, VALUE, methods, table
from pydsl.frontend.boxes import primitives as box


def make(source: Any = None, /, **more: Any) -> Any:
    made = box.new(Counter)
    update(made, source, **more)
    return made


def _change(counts: Any, key: Any, function: Any, amount: Any) -> None:
    position, code = table.search(counts, key)
    if position >= 0:
        box.put(counts, VALUE, function(box.get(counts, VALUE, position), amount), position)
        return
    first = function(0, amount)
    box.admit(counts, KEY, key)
    box.admit(counts, VALUE, first)
    table.append(counts, key, code, (first,))


def _count(counts: Any, source: Any, function: Any) -> None:
    if isinstance(source, Mapping):
        for key, amount in source.items():
            counts[key] = function(counts[key], amount)
    elif source is not None:
        for key in source:
            _change(counts, key, function, 1)


def update(counts: Any, source: Any = None, /, **more: Any) -> None:
    if isinstance(source, dict) and not counts:
        methods.update(counts, source)
    else:
        _count(counts, source, operator.add)
    _count(counts, more, operator.add)


def subtract(counts: Any, source: Any = None, /, **more: Any) -> None:
    _count(counts, source, operator.sub)
    _count(counts, more, operator.sub)


def total(counts: Any) -> Any:
    return sum(counts.values())


def elements(counts: Any) -> Any:
    return (key for key, count in counts.items() for _ in range(count))


def _count_in(item: Any) -> Any:
    return item[1]


def most_common(counts: Any, n: Any = None) -> Any:
    if n is None:
        return sorted(counts.items(), key=_count_in, reverse=True)
    if n == 1 and counts:
        return [max(counts.items(), key=_count_in)]
    return most_common(counts)[: max(n, 0)]


def _keep_positive(counts: Any) -> Any:
    for key in [key for key, count in counts.items() if not count > 0]:
        del counts[key]
    return counts


def add_in_place(counts: Any, other: Any) -> Any:
    _count(counts, other, operator.add)
    return _keep_positive(counts)


def subtract_in_place(counts: Any, other: Any) -> Any:
    _count(counts, other, operator.sub)
    return _keep_positive(counts)


def unite_in_place(counts: Any, other: Any) -> Any:
    for key, count in other.items():
        if count > counts[key]:
            counts[key] = count
    return _keep_positive(counts)


def intersect_in_place(counts: Any, other: Any) -> Any:
    for key, count in counts.items():
        if other[key] < count:
            counts[key] = other[key]
    return _keep_positive(counts)


def _least(count: Any, other: Any) -> Any:
    return count if count < other else other


def _combined(function: Any, counts: Any, other: Any) -> Any:
    made = box.new(Counter)
    for key, count in counts.items():
        if (result := function(count, other[key])) > 0:
            made[key] = result
    for key, count in other.items():
        if key not in counts and (result := function(0, count)) > 0:
            made[key] = result
    return made


def add(counts: Any, other: Any) -> Any:
    return _combined(operator.add, counts, other)


def difference(counts: Any, other: Any) -> Any:
    return _combined(operator.sub, counts, other)


def unite(counts: Any, other: Any) -> Any:
    return _combined(max, counts, other)


def intersect(counts: Any, other: Any) -> Any:
    return _combined(_least, counts, other)


def positive(counts: Any) -> Any:
    return _keep_positive(methods.copy(counts))


def negative(counts: Any) -> Any:
    return difference(box.new(Counter), counts)


def _all_are(compare: Any, counts: Any, other: Any) -> Any:
    return all(compare(count, other[key]) for key, count in counts.items()) and all(
        compare(counts[key], count) for key, count in other.items()
    )


def are_equal(counts: Any, other: Any) -> Any:
    return _all_are(operator.eq, counts, other)


def is_within(counts: Any, other: Any) -> Any:
    return _all_are(operator.le, counts, other)


METHODS: tuple[Any, ...] = (update, subtract, total, elements, most_common)
BINARY = {
    operator.add: add,
    operator.sub: difference,
    operator.or_: unite,
    operator.and_: intersect,
    operator.iadd: add_in_place,
    operator.isub: subtract_in_place,
    operator.ior: unite_in_place,
    operator.iand: intersect_in_place,
}
