"""Dicts and their kin in `collections`, as boxes and at the call boundary."""

from __future__ import annotations

from collections import Counter, OrderedDict, defaultdict
from itertools import chain
from typing import Any

import numpy as np

from pydsl.language.boxes import Converters, Family
from pydsl.language.types import INT, Scalar

KEY, VALUE, FACTORY = "key", "value", "default_factory"
HASH, NEXT, DELETED = "_hash", "_next", "_deleted"
INDEX, BITS, TURN = "_index", "_bits", "_turn"
HOLES, FIRST, CHANGES = "_holes", "_first", "_changes"
_LINK = Scalar(np.dtype(np.int32))
MAPPINGS = (dict, defaultdict, Counter, OrderedDict)


class Buckets:
    """The class of a table's index, which Python never sees."""


class Indices(Family, of=[Buckets]):
    columns = {NEXT: _LINK}

    def converters(self, cls: type, fields: tuple[str, ...]) -> Converters:
        return Converters(None, cls, None)


class Tables(Family):
    """What dicts and sets have in common. `table.py` says what the parts mean."""

    fields = {INDEX: None, **dict.fromkeys((BITS, TURN, HOLES, FIRST, CHANGES), INT)}
    columns = {KEY: None, HASH: None, NEXT: _LINK, DELETED: None}
    deleted = DELETED
    is_hashed = shares_code = True

    @staticmethod
    def drop_other_keys(table: Any, keys: tuple[Any, ...]) -> None:
        """A table whose keys are as they were stays in place, since its caller may be in a loop."""
        if not _are_same(tuple(table), keys):
            table.clear()


def _are_same(old: tuple[Any, ...], new: tuple[Any, ...]) -> bool:
    """Equal keys may yet differ, as `(1,)` and `(1.0,)` do, or two instances."""
    classes = [*map(type, old)]
    if classes != [*map(type, new)]:
        return False
    if {int, str, bytes, bool}.issuperset(classes):
        return old == new
    if all(issubclass(cls, tuple | frozenset) for cls in set(classes)):
        parts = (tuple(chain.from_iterable(keys)) for keys in (old, new))
        return [*map(len, old)] == [*map(len, new)] and _are_same(*parts)
    return all(map(_is_same, old, new))


def _is_same(old: Any, new: Any) -> bool:
    if isinstance(old, tuple | frozenset):
        return _are_same(tuple(old), tuple(new))
    return old is new or (np.isscalar(old) and repr(old) == repr(new))


class Dicts(Tables, of=[dict, Counter, OrderedDict]):
    columns = {**Tables.columns, VALUE: None}

    def converters(self, cls: type, fields: tuple[str, ...]) -> Converters:
        return Converters(lambda mapping: (mapping, mapping.values()), cls, self.fill)

    def fill(self, mapping: Any, keys: tuple[Any, ...], values: tuple[Any, ...]) -> None:
        self.drop_other_keys(mapping, keys)
        update = OrderedDict.update if type(mapping) is OrderedDict else dict.update
        update(mapping, zip(keys, values, strict=True))

    def is_record(self, thing: Any) -> bool:
        return type(thing) is dict and any(type(value) is not str for value in thing.values())

    def spell_item(self, thing: Any, column: str, position: int) -> str:
        return f"[{list(thing)[position]!r}]" if column == VALUE else f".keys()[{position}]"


class DefaultDicts(Dicts, of=[defaultdict]):
    fields = {**Tables.fields, FACTORY: None}

    def converters(self, cls: type, fields: tuple[str, ...]) -> Converters:
        def fill(mapping: Any, factory: Any, *columns: tuple[Any, ...]) -> None:
            """A factory that a kernel defined is its definition, and the values of its cells."""
            is_nested = type(factory) is tuple
            mapping.default_factory = factory[0].function(*factory[1:]) if is_nested else factory
            self.fill(mapping, *columns)

        return Converters(lambda it: (it.default_factory, it, it.values()), cls, fill)
