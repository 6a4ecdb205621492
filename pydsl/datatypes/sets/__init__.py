"""Sets and frozensets, as boxes and at the call boundary. They are the tables of dicts."""

from __future__ import annotations

from typing import Any

from pydsl.datatypes.dicts import Tables
from pydsl.language.boxes import Converters


class Sets(Tables, of=[set, frozenset]):
    def converters(self, cls: type, fields: tuple[str, ...]) -> Converters:
        return Converters(None, None, cls) if cls is frozenset else Converters(None, cls, self.fill)

    def fill(self, items: set[Any], keys: tuple[Any, ...]) -> None:
        self.drop_other_keys(items, keys)
        items.update(keys)

    def spell_item(self, thing: Any, column: str, position: int) -> str:
        return "{...}"
