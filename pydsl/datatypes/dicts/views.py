"""`keys()`, `values()` and `items()`, and what they share with dicts and sets: size and iteration.

A view is a `Record` of Python's own class, whose one field is the mapping.
"""

from __future__ import annotations

import functools
import operator
from collections import OrderedDict
from typing import Any

import numpy as np

from pydsl.datatypes.dicts import CHANGES, FIRST, KEY, MAPPINGS, VALUE, methods, table
from pydsl.datatypes.dicts.operands import is_a, is_fixed_dict, ordering
from pydsl.frontend import facts, registry
from pydsl.frontend.boxes import primitives as box
from pydsl.frontend.boxes.cursors import Cursor
from pydsl.frontend.boxes.heap import MAX_FIXED
from pydsl.frontend.context import call
from pydsl.frontend.facts import Bounded
from pydsl.frontend.iterables import Listed
from pydsl.frontend.numbers import as_index
from pydsl.frontend.raising import fail
from pydsl.frontend.registry import rule
from pydsl.frontend.values import Record, class_of

_CLASSES = {
    (cls is OrderedDict, name): type(getattr(cls(), name)())
    for cls in (dict, OrderedDict)
    for name in ("keys", "values", "items")
}
_NAMES = {cls: name for (_, name), cls in _CLASSES.items()}
SET_LIKE = tuple(cls for cls, name in _NAMES.items() if name != "values")
_is_view, _is_collection = is_a(*_NAMES), is_a(*_NAMES, *MAPPINGS, set, frozenset)


def _view(name: str, mapping: Any) -> Record:
    mapping = mapping if is_fixed_dict(mapping) else box.boxed(mapping)
    return Record(_CLASSES[class_of(mapping) is OrderedDict, name], {"_mapping": mapping})


for _name in ("keys", "values", "items"):
    registry.method(dict, _name, registry.primitive(functools.partial(_view, _name)))


def _parts(collection: Any) -> tuple[Any, str]:
    """Its table, and what it shows of each entry."""
    if _is_view(collection):
        return collection.fields["_mapping"], _NAMES[collection.cls]
    return collection, "keys"


@rule(len, when=_is_collection)
def _length(collection: Any) -> Any:
    mapping, _ = _parts(collection)
    return len(mapping.fields) if is_fixed_dict(mapping) else call(table.size, box.boxed(mapping))


rule(operator.truth, bool, when=_is_collection)(lambda it: call(operator.ne, _length(it), 0))


def _iterate(step: int, collection: Any) -> Any:
    mapping, name = _parts(collection)
    if is_fixed_dict(mapping) and len(mapping.fields) <= MAX_FIXED:
        return Listed(tuple(getattr(mapping.fields, name)())[::step])
    mapping = box.boxed(mapping)
    at_start = box.get(mapping, CHANGES), _length(mapping)

    def take(position: Any) -> tuple[Any, Any]:
        key = None if name == "values" else box.get(mapping, KEY, position)
        value = None if name == "keys" else box.get(mapping, VALUE, position)
        item = {"keys": key, "values": value, "items": (key, value)}[name]
        return item, facts.as_int((Bounded(as_index(position)) + step).folded)

    start = box.get(mapping, FIRST) if step > 0 else call(operator.sub, box.length(mapping), 1)
    return Cursor(start, lambda at: call(table.seek, mapping, at, step, *at_start), take)


rule(iter, when=_is_collection)(functools.partial(_iterate, 1))
rule(reversed, when=is_a(*_NAMES, *MAPPINGS))(functools.partial(_iterate, -1))


@rule(reversed, when=is_a(set, frozenset))
def _irreversible(items: Any) -> None:
    fail(TypeError, f"'{class_of(items).__name__}' object is not reversible")


@rule(operator.contains, when=_is_view)
def _contains(view: Any, wanted: Any) -> Any:
    mapping, name = _parts(view)
    if name == "keys":
        return call(operator.contains, mapping, wanted)
    return call(
        methods.has_item if name == "items" else methods.has_value, box.boxed(mapping), wanted
    )


@rule(operator.is_, when=lambda a, b: is_a(*MAPPINGS, set)(a) and class_of(a) is class_of(b))
def _is_same(first: Any, second: Any) -> Any:
    return first is second or call(operator.eq, box.address(first), box.address(second))


@registry.implements(repr, when=_is_view)
def _spelled(view: Any) -> Any:
    return f"{type(view).__name__}({list(view)!r})"


def _are_unlike(first: Any, second: Any) -> bool:
    """Whether `==` finds no method that takes both. Later rules are for those that are alike."""
    pair = first, second
    is_elementwise = any(issubclass(class_of(each), np.ndarray | np.generic) for each in pair)
    are_views = all(map(_is_view, pair))
    return any(map(_is_collection, pair)) and not (is_elementwise or are_views)


ordering(_are_unlike, lambda first, second: False)
