"""The methods of dicts, in the DSL. Each is given a box."""

from __future__ import annotations

from collections import Counter, OrderedDict, defaultdict
from typing import Any

from pydsl.datatypes import comparing
from pydsl.datatypes.dicts import FACTORY, FIRST, KEY, VALUE, table
from pydsl.datatypes.dicts.factories import produce, stored
from pydsl.datatypes.dicts.keys import raise_missing
from pydsl.frontend.boxes import primitives as box
from pydsl.frontend.values import class_of


def make(cls: Any, source: Any = (), /, **more: Any) -> Any:
    if isinstance(source, dict) and box.is_boxed(source):
        made = table.copy_into(box.new(cls, len(source)), source)
        update(made, **more)
    else:
        made = box.new(cls)
        update(made, source, **more)
    return made


def make_with_default(factory: Any = None, /, *sources: Any, **more: Any) -> Any:
    if factory is not None and not callable(factory):
        raise TypeError("first argument must be callable or None")
    made = make(defaultdict, *sources, **more)
    box.init(made, FACTORY, stored(factory))
    return made


def fromkeys(cls: Any, keys: Any, value: Any = None, /) -> Any:
    if cls is Counter:
        raise NotImplementedError("Counter.fromkeys() is undefined.")
    made = box.boxed(cls())
    for key in keys:
        made[key] = value
    return made


def copy(mapping: Any) -> Any:
    made = make(type(mapping), mapping)
    if type(mapping) is defaultdict:
        box.init(made, FACTORY, box.get(mapping, FACTORY))
    return made


def get_item(mapping: Any, key: Any) -> Any:
    position = table.search(mapping, key)[0]
    if position >= 0:
        return box.get(mapping, VALUE, position)
    if type(mapping) is Counter:
        return 0
    if type(mapping) is not defaultdict or box.get(mapping, FACTORY) is None:
        raise_missing(key)
    value = produce(box.get(mapping, FACTORY))
    set_item(mapping, key, value)
    return value


def set_item(mapping: Any, key: Any, value: Any) -> None:
    box.admit(mapping, VALUE, value)
    table.add(mapping, key, (value,))


def delete_item(mapping: Any, key: Any) -> None:
    if not table.discard(mapping, key) and type(mapping) is not Counter:
        raise_missing(key)


def get(mapping: Any, key: Any, default: Any = None, /) -> Any:
    position = table.search(mapping, key)[0]
    return box.get(mapping, VALUE, position) if position >= 0 else default


def setdefault(mapping: Any, key: Any, default: Any = None) -> Any:
    position, code = table.search(mapping, key)
    if position >= 0:
        return box.get(mapping, VALUE, position)
    box.admit(mapping, KEY, key)
    box.admit(mapping, VALUE, default)
    table.append(mapping, key, code, (default,))
    return default


def pop(mapping: Any, key: Any, /, *default: Any) -> Any:
    position = table.search(mapping, key)[0]
    if position < 0:
        if not len(default):
            raise_missing(key)
        return default[0]
    value = box.get(mapping, VALUE, position)
    table.remove(mapping, position)
    return value


def popitem(mapping: Any) -> Any:
    if not mapping:
        raise KeyError("popitem(): dictionary is empty")
    return pop_either_end(mapping)


def pop_either_end(mapping: Any, last: Any = True) -> Any:
    if not mapping:
        raise KeyError("dictionary is empty")
    table.need_index(mapping)
    position = box.length(mapping) - 1 if last else box.get(mapping, FIRST)
    item = box.get(mapping, KEY, position), box.get(mapping, VALUE, position)
    table.remove(mapping, position)
    return item


def move_to_end(mapping: Any, key: Any, last: Any = True) -> None:
    position = table.search(mapping, key)[0]
    if position < 0:
        raise_missing(key)
    table.move(mapping, position, bool(last))


@box.step
def _has_keys(source: Any) -> bool:
    return hasattr(class_of(source), "keys")


def _pairs_in(source: Any) -> Any:
    if isinstance(source, dict):
        return source.items()
    return ((key, source[key]) for key in source.keys()) if _has_keys(source) else source  # noqa: SIM118


def update(mapping: Any, source: Any = (), /, **more: Any) -> None:
    for key, value in _pairs_in(source):
        set_item(mapping, key, value)
    for key, value in more.items():
        set_item(mapping, key, value)


def updated(mapping: Any, source: Any) -> Any:
    update(mapping, source)
    return mapping


def merge(first: Any, second: Any) -> Any:
    """`|`. A plain dict leaves the class of the result to a `defaultdict` or an `OrderedDict`."""
    if type(first) is dict and type(second) is defaultdict:
        made = make(defaultdict, first)
        box.init(made, FACTORY, box.get(second, FACTORY))
    elif type(first) is dict or type(first) is Counter:
        made = make(OrderedDict if type(second) is OrderedDict else dict, first)
    else:
        made = copy(first)
    return updated(made, second)


def has_item(mapping: Any, item: Any) -> Any:
    """`item in mapping.items()`."""
    if not isinstance(item, tuple) or len(item) != 2:
        return False
    position = table.search(mapping, item[0])[0]
    return position >= 0 and comparing.is_equal(box.get(mapping, VALUE, position), item[1])


def has_value(mapping: Any, wanted: Any) -> Any:
    return comparing.contains(mapping.values(), wanted)


def are_equal(first: Any, second: Any) -> Any:
    if len(first) != len(second):
        return False
    if type(first) is OrderedDict and type(second) is OrderedDict:
        return list(first.items()) == list(second.items())
    return all(has_item(second, item) for item in first.items())
