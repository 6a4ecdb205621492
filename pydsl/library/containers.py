"""Tuples, and the lists and dicts that are as fixed as they are."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from dialects import arith, func, py
from ir.core import Op
from pydsl.datatypes import comparing
from pydsl.errors import CompileError
from pydsl.frontend import facts, lattice
from pydsl.frontend.context import call, current, is_defined_after
from pydsl.frontend.iterables import MAX_UNROLL, OneShot, checked_position, unrolled
from pydsl.frontend.numbers import (
    Condition,
    as_bool,
    as_hashed,
    as_index,
    every,
    opposite,
    some,
    truth,
)
from pydsl.frontend.outside import capture
from pydsl.frontend.raising import NAN_IDENTITY, fail, require
from pydsl.frontend.registry import (
    attributes,
    foldable,
    hands_on,
    method,
    primitive,
    rule,
    takes_as_given,
)
from pydsl.frontend.special_methods import may_run_code
from pydsl.frontend.text import is_plain
from pydsl.frontend.values import (
    InMemory,
    Number,
    Record,
    UnionValue,
    active_heap,
    class_of,
    describe,
    is_known,
    is_number,
    parts,
)
from pydsl.language.captures import MISSING

Items = tuple[Any, ...] | list[Any]
_INEXACT = (float, complex, np.inexact)

foldable(len, slice, sorted, operator.getitem, operator.contains, operator.truth, operator.not_)


def _is_sequence(value: Any = None, *_: Any) -> bool:
    return isinstance(value, tuple | list)


def _are_alike(first: Any, second: Any) -> bool:
    return any(isinstance(first, cls) and isinstance(second, cls) for cls in (tuple, list))


def _is_dict(value: Any, *_: Any) -> bool:
    return type(value) is dict or (isinstance(value, Record) and value.cls is dict)


@rule(len, when=_is_dict)
def _count_keys(mapping: Any) -> int:
    return len(mapping.fields if isinstance(mapping, Record) else capture("contents", mapping))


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
    if any(isinstance(part, OneShot) for part in parts(items)):
        raise CompileError("an iterator cannot be repeated here", help="put it in a variable first")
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


def _equal(first: Any, second: Any) -> Condition:
    """Equality of items, which Python takes for granted of an object and itself."""
    if any(isinstance(part, InMemory) for part in parts((first, second))):
        raise CompileError(
            "tuples that hold arrays cannot be compared", help="use `np.array_equal` on each"
        )
    return first is second or truth(call(operator.eq, first, second))


def _is_new(number: Any) -> bool:
    """Whether a number is an object made by the op that gives it, rather than one handed on."""
    op = number.value.owner if isinstance(number, Number) else None
    hands_on = arith.Constant | arith.Select | func.Call | py.BoxLoad
    return isinstance(op, Op) and not op.regions and not isinstance(op, hands_on)


def _may_be_one_nan(first: Any, second: Any) -> Condition:
    """Whether both are NaN, for numbers that may or may not be one object."""
    pair = first, second
    is_inexact = is_number(first) and issubclass(class_of(first), _INEXACT)
    may_be_alike = class_of(first) is class_of(second) or UnionValue in map(type, pair)
    if not (is_inexact and may_be_alike and is_number(second)) or first is second:
        return False
    if is_known(pair) or any(is_known(number) and number == number for number in pair):
        return False
    for new, old in (pair, pair[::-1]):
        if _is_new(new) and (is_known(old) or is_defined_after(new.value, old.value)):
            return False
    return every(truth(call(operator.ne, number, number)) for number in pair)


def _from_equalities(pairs: Iterable[Items], answer: Callable[[list[Condition]], Any]) -> Any:
    """The answer that follows from which pairs of items are equal.

    A NaN is equal to itself only as the same object, and numbers have no identity at run time. So
    the answer is worked out both ways, and it is an error if they differ.
    """
    pairs = list(pairs)
    equal = [_equal(*pair) for pair in pairs]
    doubts = [_may_be_one_nan(*pair) for pair in pairs]
    found = answer(equal)
    if any(doubt is not False for doubt in doubts):
        other = answer([some(either) for either in zip(equal, doubts, strict=True)])
        require(truth(call(operator.eq, found, other)), ValueError, NAN_IDENTITY)
    return found


@rule(operator.eq, when=_are_alike)
def _all_equal(first: Items, second: Items) -> Any:
    if len(first) != len(second):
        return False
    if len(first) > 1 and may_run_code((first, second)):
        return call(comparing.are_equal, first, second)
    return _from_equalities(zip(first, second, strict=True), lambda equal: as_bool(every(equal)))


@rule(operator.ne, when=_are_alike)
def _any_different(first: Items, second: Items) -> Any:
    return as_bool(opposite(truth(_all_equal(first, second))))


def _is_real(value: Any) -> bool:
    return is_number(value) and not issubclass(class_of(value), complex | np.complexfloating)


def _lexicographic(compare: Callable[[Any, Any], Any]) -> Callable[[Items, Items], Any]:
    def ordered(first: Items, second: Items) -> Any:
        pairs = list(zip(first, second, strict=False))
        if not all(map(_is_real, parts(pairs, lambda part: type(part) not in (tuple, list)))):
            return call(comparing.compare, first, second, compare)

        def by_first_difference(equal: list[Condition]) -> Any:
            answer = compare(len(first), len(second))
            for pair, is_equal in zip(pairs[::-1], equal[::-1], strict=True):
                answer = lattice.select(is_equal, answer, call(compare, *pair))
            return answer

        return _from_equalities(pairs, by_first_difference)

    return ordered


for _compare in (operator.lt, operator.le, operator.gt, operator.ge):
    rule(_compare, when=_are_alike)(_lexicographic(_compare))


@rule(operator.contains, when=lambda items, _: isinstance(items, tuple | list | set | frozenset))
def _contains(items: Any, wanted: Any) -> Any:
    if isinstance(items, set):
        raise CompileError("a set could change unnoticed", help="use a frozenset or a tuple")
    if isinstance(items, frozenset):
        items, wanted = [*map(as_hashed, items)], as_hashed(wanted)
    if len(items) > 1 and may_run_code((items, wanted)):
        return call(comparing.contains, items, wanted)
    return _from_equalities([(item, wanted) for item in items], lambda equal: as_bool(some(equal)))


@rule(operator.contains, when=lambda data, n: isinstance(data, bytes) and is_number(n))
def _has_byte(data: bytes, number: Any) -> Any:
    byte = call(operator.index, number)
    is_byte = every(truth(call(f, byte, n)) for f, n in ((operator.ge, 0), (operator.lt, 256)))
    require(is_byte, ValueError, "byte must be in range(0, 256)")
    return _contains(sorted(set(data)), byte)


@rule(operator.getitem, when=lambda data, key: isinstance(data, bytes) and is_number(key))
def _byte(data: bytes, key: Any) -> Any:
    return _item(tuple(data), key) if len(data) <= MAX_UNROLL else NotImplemented


def _matches(item: Any, wanted: Any) -> Any:
    if item is None or wanted is None:
        return bool(item == wanted)
    if isinstance(item, _INEXACT) and isinstance(wanted, _INEXACT):
        return wanted in (item,)
    return bool(item == wanted)


def tuple_count(items: Any, wanted: Any) -> int:
    return sum(1 for item in items if _matches(item, wanted))


def tuple_index(items: Any, wanted: Any) -> int:
    for position, item in enumerate(items):
        if _matches(item, wanted):
            return position
    raise ValueError("tuple.index(x): x not in tuple")


@primitive
def replace_fields(record: Any, /, **changes: Any) -> Any:
    """A NamedTuple's `_replace`."""
    if unknown := [name for name in changes if name not in record._fields]:
        raise CompileError(f"{describe(record)} has no field `{unknown[0]}`")
    pairs = zip(record._fields, record, strict=True)
    return tuple.__new__(type(record), [changes.get(name, value) for name, value in pairs])


@primitive
def fields_by_name(record: Any, /) -> Any:
    """A NamedTuple's `_asdict`."""
    return call(dict, **dict(zip(record._fields, record, strict=True)))


def _entry(mapping: Any, key: Any) -> Any:
    if hasattr(mapping, "__missing__"):
        raise CompileError(f"a {describe(mapping)} cannot be read in place", help="use a dict")
    if not is_plain(key) or isinstance(key, list | slice):
        raise CompileError("a dict needs a constant key in the tensor form", help="use an array")
    if isinstance(mapping, Record):
        return mapping.fields.get(key, MISSING)
    if (heap := active_heap.get()) and current().numbers.string_varies(mapping, key):
        return call(operator.getitem, heap.listed(mapping, key), 0)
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


hands_on(slice, dict_get, replace_fields)
takes_as_given(fields_by_name)
method(dict, "get", dict_get)
method(tuple, "_replace", replace_fields)
method(tuple, "_asdict", fields_by_name)
for _cls in (tuple, list):
    method(_cls, "count", tuple_count)
    method(_cls, "index", tuple_index)
