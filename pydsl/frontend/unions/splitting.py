"""Compiling a call once for each member of an argument."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from ir.core import Value
from pydsl.frontend import flow
from pydsl.frontend.context import call
from pydsl.frontend.frames import innermost
from pydsl.frontend.numbers import truth
from pydsl.frontend.unions.model import has_tag
from pydsl.frontend.values import Number, parts
from pydsl.language.types import BOOL

Arguments = tuple[Any, ...]
Keywords = dict[str, Any]
T = TypeVar("T")


def found_in(value: Any, cls: type[T]) -> list[T]:
    """The instances of a class in nested tuples, lists and slices, without repeats."""
    found = parts(value, lambda part: not isinstance(part, tuple | list | slice))
    return list(dict.fromkeys(part for part in found if isinstance(part, cls)))


def with_each(change: Callable[[Any], Any], function: Any, args: Any, kwargs: Keywords) -> Any:
    """Compile a call with `change` applied to all that `found_in` could find in its arguments."""
    keywords = {name: _replaced(value, change) for name, value in kwargs.items()}
    return call(function, *_replaced(args, change), **keywords)


def _replaced(value: Any, change: Callable[[Any], Any]) -> Any:
    if isinstance(value, slice):
        return slice(*_replaced((value.start, value.stop, value.step), change))
    if not isinstance(value, tuple | list):
        return change(value)
    items = [_replaced(item, change) for item in value]
    if all(new is old for new, old in zip(items, value, strict=True)):
        return value
    return items if isinstance(value, list) else tuple.__new__(type(value), items)


def by_tag(tag: Value, count: int, on: Callable[[int], Any], first: int = 0) -> Any:
    """Branch on a tag below `count`, and join what `on` gives for each position."""
    if first == count - 1:
        return on(first)
    sides = partial(on, first), partial(by_tag, tag, count, on, first + 1)
    return flow.choose(innermost.get(), truth(Number(has_tag(tag, first), BOOL)), *sides)
