"""What operators and builtins compile to for instances, where their classes do not say."""

from __future__ import annotations

import contextlib
import math
import operator
from collections.abc import Iterator
from types import FunctionType, SimpleNamespace
from typing import Any, Generic

import numpy as np

from pydsl.datatypes import comparing, hashing
from pydsl.datatypes.objects import copying, spelling  # noqa: F401 (they register rules)
from pydsl.datatypes.objects.attributes import is_generated, special_method
from pydsl.datatypes.objects.creation import instantiate
from pydsl.datatypes.objects.generated import call_generated
from pydsl.datatypes.objects.values import is_object, is_object_class
from pydsl.errors import CompileError
from pydsl.frontend import optionals, registry, syntax
from pydsl.frontend.boxes import primitives as box
from pydsl.frontend.boxes.cursors import fetching
from pydsl.frontend.boxes.heap import the_heap
from pydsl.frontend.context import call, current
from pydsl.frontend.iterables import iterate
from pydsl.frontend.raising import fail
from pydsl.frontend.registry import implements, rule
from pydsl.frontend.text import is_plain
from pydsl.frontend.values import Bound, InMemory, Symbolic, class_of, describe

_FORWARDED: dict[Any, str] = {
    **{f: f.__name__ for f in (next, reversed, round, complex, divmod, pow)},
    **{f: f.__name__ for f in (operator.delitem, math.floor, math.ceil, math.trunc)},
}
"""Builtins that only call a special method, besides those of `frontend/special_methods.py`."""
_COMPARISONS = (operator.eq, operator.lt, operator.le, operator.gt, operator.ge)


def _adapt(callee: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    if is_object_class(callee) and not registry.lookup(callee):
        return instantiate(callee, args, kwargs)
    if is_generated(callee) and args and is_object(args[0]):
        return call_generated(callee, *args, **kwargs)
    if the_heap().has_gaps and not is_plain(args) and optionals.rejects_none(callee, args):
        fail(TypeError, f"{syntax.SPELLINGS.get(callee) or callee.__name__} does not take None")
    return NotImplemented


registry.adapters.append(_adapt)


def _forward(function: Any, name: str) -> None:
    @rule(function, when=lambda value=None, *_: special_method(value, name) is not None)
    def forwarded(value: Any, /, *args: Any, **kwargs: Any) -> Any:
        if function is next and args:
            return call(_next_or, value, *args)
        with _inlining(function is reversed):
            return call(special_method(value, name), value, *args, **kwargs)


for _function, _name in _FORWARDED.items():
    _forward(_function, _name)


@contextlib.contextmanager
def _inlining(is_needed: bool = True) -> Iterator[None]:
    """An iterator cannot be the result of a `func.call`."""
    context = current()
    before, context.inlines_calls = context.inlines_calls, context.inlines_calls or is_needed
    try:
        yield
    finally:
        context.inlines_calls = before


rule(operator.truth, bool, when=lambda value: is_object(value))(lambda value: True)


@rule(operator.is_, when=lambda a, b: is_object(a) and is_object(b) and class_of(a) is class_of(b))
def _is_same(first: Any, second: Any) -> Any:
    if first is second or not (isinstance(first, Symbolic) or isinstance(second, Symbolic)):
        return first is second
    return call(operator.eq, box.address(first), box.address(second))


def _has_object(first: Any, second: Any) -> bool:
    is_numpys = any(isinstance(x, InMemory | np.ndarray) for x in (first, second))
    return (is_object(first) or is_object(second)) and not is_numpys


def _comparison(relation: Any) -> None:
    """The methods that the user wrote have been tried, and have given `NotImplemented`."""

    @rule(relation, when=_has_object)
    def compare(first: Any, second: Any) -> Any:
        method = special_method(first, relation.__name__)
        if is_generated(method) and class_of(first) is class_of(second):
            return call(method, first, second)
        if relation is not operator.eq:
            names = " and ".join(f"'{class_of(each).__name__}'" for each in (first, second))
            fail(
                TypeError,
                f"{syntax.SPELLINGS[relation]} not supported between instances of {names}".replace(
                    "`", "'"
                ),
            )
        if all(issubclass(class_of(each), SimpleNamespace) for each in (first, second)):
            raise CompileError("namespaces cannot be compared", help="compare their attributes")
        return call(operator.is_, first, second)


for _relation in _COMPARISONS:
    _comparison(_relation)
implements(operator.ne, when=_has_object)(lambda first, second: not first == second)  # noqa: SIM201


@rule(operator.getitem, when=lambda cls, _: is_object_class(cls) and Generic in cls.__mro__)
def _parameterized(cls: type, arguments: Any) -> type:
    """`Stack[int]` makes what `Stack` does."""
    return cls


@rule(hashing.key_hash, when=is_object)
def _key_hash(key: Any) -> Any:
    if isinstance(method := special_method(key, "hash"), FunctionType):
        return hashing.by_method(method, key)
    return NotImplemented if class_of(key).__hash__ is None else box.address(key)


# Iteration


def _next_or(iterator: Any, default: Any) -> Any:
    try:
        return next(iterator)
    except StopIteration:
        return default


def _following(iterator: Any) -> Any:
    try:
        return next(iterator), True
    except StopIteration:
        return None


def _item_at(sequence: Any, position: Any) -> Any:
    try:
        return sequence[position], position + 1
    except IndexError:
        return None


@rule(iter, when=lambda value: is_object(value))
def _iterate(value: Any) -> Any:
    if (method := special_method(value, "iter")) is not None:
        with _inlining():
            items = call(method, value)
        if special_method(items, "next") is None:
            return iterate(items)
        return fetching(lambda _: call(_following, items), True, advances=items)
    if special_method(value, "getitem") is None:
        raise CompileError(f"{describe(value)} is not iterable", help="give it an `__iter__`")
    return fetching(lambda position: call(_item_at, value, position), 0)


def _is_only_subscripted(value: Any) -> bool:
    found = [special_method(value, name) is not None for name in ("getitem", "len", "reversed")]
    return is_object(value) and found == [True, True, False]


@rule(reversed, when=_is_only_subscripted)
def _reversed(sequence: Any) -> Any:
    positions = call(reversed, call(range, call(len, sequence)))
    return call(map, Bound(special_method(sequence, "getitem"), sequence), positions)


implements(operator.contains, when=is_object)(comparing.contains)
