"""Tuples, and the lists and dicts that are as fixed as they are."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

from ir.core import Value
from pydsl.errors import CompileError
from pydsl.frontend import facts, lattice
from pydsl.frontend.context import call
from pydsl.frontend.facts import Bounded
from pydsl.frontend.iterables import MAX_UNROLL, unrolled
from pydsl.frontend.numbers import Condition, as_bool, as_index, every, opposite, some, truth
from pydsl.frontend.outside import capture
from pydsl.frontend.raising import fail, require
from pydsl.frontend.registry import attributes, foldable, method, primitive, rule
from pydsl.frontend.text import is_plain
from pydsl.frontend.values import ArrayValue, Record, describe, is_known, is_number, parts
from pydsl.language.captures import MISSING

Items = tuple[Any, ...] | list[Any]

foldable(len, slice, sorted, operator.getitem, operator.contains, operator.truth, operator.not_)


def _is_sequence(value: Any = None, *_: Any) -> bool:
    return isinstance(value, tuple | list)


def _are_alike(first: Any, second: Any) -> bool:
    return any(isinstance(first, cls) and isinstance(second, cls) for cls in (tuple, list))


def _is_dict(value: Any, *_: Any) -> bool:
    return type(value) is dict or (isinstance(value, Record) and value.cls is dict)


@rule(tuple)
def _tuple(iterable: Any = ()) -> tuple[Any, ...]:
    return tuple(unrolled(iterable))


@rule(list)
def _list(iterable: Any = ()) -> list[Any]:
    return list(unrolled(iterable))


rule(slice)(lambda *bounds: slice(*bounds))
rule(len, when=_is_sequence)(lambda items: len(items))
rule(operator.truth, bool, when=_is_sequence)(lambda items: bool(items))
rule(operator.add, when=_are_alike)(lambda first, second: first + second)
attributes.update({(slice, name): operator.attrgetter(name) for name in ("start", "stop", "step")})


@rule(
    operator.mul, when=lambda a, b: any(map(_is_sequence, (a, b))) and any(map(is_number, (a, b)))
)
def _repeat(first: Any, second: Any) -> Items:
    items, count = (first, second) if _is_sequence(first) else (second, first)
    count = as_index(count)
    if not isinstance(count, int) or count * len(items) > MAX_UNROLL:
        raise CompileError(
            f"a {type(items).__name__} needs a constant length of at most {MAX_UNROLL:,}",
            help="use an array: `np.full(n, value)`",
        )
    return items * count  # type: ignore[no-any-return]


@rule(operator.getitem, when=_is_sequence)
def _item(items: Items, key: Any) -> Any:
    kind = "tuple" if isinstance(items, tuple) else "list"
    if isinstance(key, slice):
        if not is_known(key):
            raise CompileError(f"a slice of a {kind} needs constant bounds", help="use an array")
        chosen = [items[position] for position in call(operator.getitem, range(len(items)), key)]
        return chosen if isinstance(items, list) else tuple(chosen)
    position = as_index(key)
    message = f"{kind} index out of range"
    if not items or (isinstance(position, int) and not -len(items) <= position < len(items)):
        fail(IndexError, message)
    if isinstance(position, int):
        return items[position]
    return lattice.pick(items, checked_position(position, facts.index_value(len(items)), message))


def checked_position(position: Value, length: Value, message: str) -> Value:
    """An index into a sequence, with a negative one counted from the end."""
    index = Bounded(position)
    if index.bounds.low < 0:
        index = (index < 0).select(index + length, index)
    require(index.compare("ult", length).value, IndexError, message)
    return index.value


def _equal(first: Any, second: Any) -> Condition:
    """Equality of items, which Python takes for granted of an object and itself."""
    if any(isinstance(part, ArrayValue) for part in parts((first, second))):
        raise CompileError(
            "tuples that hold arrays cannot be compared", help="use `np.array_equal` on each"
        )
    return first is second or truth(call(operator.eq, first, second))


@rule(operator.eq, when=_are_alike)
def _all_equal(first: Items, second: Items) -> Any:
    if len(first) != len(second):
        return False
    return as_bool(every(map(_equal, first, second)))


@rule(operator.ne, when=_are_alike)
def _any_different(first: Items, second: Items) -> Any:
    return as_bool(opposite(truth(_all_equal(first, second))))


def _lexicographic(compare: Callable[[Any, Any], Any]) -> Callable[[Items, Items], Any]:
    def ordered(first: Items, second: Items) -> Any:
        answer = compare(len(first), len(second))
        for a, b in reversed(list(zip(first, second, strict=False))):
            answer = lattice.select(_equal(a, b), answer, call(compare, a, b))
        return answer

    return ordered


for _compare in (operator.lt, operator.le, operator.gt, operator.ge):
    rule(_compare, when=_are_alike)(_lexicographic(_compare))


@rule(operator.contains, when=lambda items, _: isinstance(items, tuple | list | set | frozenset))
def _contains(items: Any, wanted: Any) -> Any:
    if isinstance(items, set):
        raise CompileError("a set could change unnoticed", help="use a frozenset or a tuple")
    return as_bool(some(_equal(item, wanted) for item in items))


@rule(operator.contains, when=lambda data, n: isinstance(data, bytes) and is_number(n))
def _has_byte(data: bytes, number: Any) -> Any:
    byte = call(operator.index, number)
    is_byte = every(truth(call(f, byte, n)) for f, n in ((operator.ge, 0), (operator.lt, 256)))
    require(is_byte, ValueError, "byte must be in range(0, 256)")
    return _contains(sorted(set(data)), byte)


@rule(operator.getitem, when=lambda data, key: isinstance(data, bytes) and is_number(key))
def _byte(data: bytes, key: Any) -> Any:
    return _item(tuple(data), key) if len(data) <= MAX_UNROLL else NotImplemented


def tuple_count(items: Any, wanted: Any) -> int:
    return sum(1 for item in items if item == wanted)


def tuple_index(items: Any, wanted: Any) -> int:
    for position, item in enumerate(items):
        if item == wanted:
            return position
    raise ValueError("tuple.index(x): x not in tuple")


@primitive
def replace_fields(record: Any, /, **changes: Any) -> Any:
    """A NamedTuple's `_replace`."""
    if unknown := [name for name in changes if name not in record._fields]:
        raise CompileError(f"{describe(record)} has no field `{unknown[0]}`")
    pairs = zip(record._fields, record, strict=True)
    return tuple.__new__(type(record), [changes.get(name, value) for name, value in pairs])


def _entry(mapping: Any, key: Any) -> Any:
    if not is_plain(key) or isinstance(key, list | slice):
        raise CompileError("a dict needs a constant key here", help="use an array as the table")
    if isinstance(mapping, Record):
        return mapping.fields.get(key, MISSING)
    return capture("item", mapping, key)


@rule(operator.getitem, when=_is_dict)
def _dict_item(mapping: Any, key: Any) -> Any:
    if (value := _entry(mapping, key)) is MISSING:
        fail(KeyError, str(key))
    return value


@rule(operator.contains, when=_is_dict)
def _has_key(mapping: Any, key: Any) -> bool:
    return _entry(mapping, key) is not MISSING


@primitive
def dict_get(mapping: Any, key: Any, default: Any = None) -> Any:
    return default if (value := _entry(mapping, key)) is MISSING else value


method(dict, "get", dict_get)
method(tuple, "_replace", replace_fields)
for _cls in (tuple, list):
    method(_cls, "count", tuple_count)
    method(_cls, "index", tuple_index)
