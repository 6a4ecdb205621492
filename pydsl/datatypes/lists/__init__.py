"""Lists and deques, as boxes and at the call boundary."""

from __future__ import annotations

from pydsl.language.boxes import Converters, Family

ITEM = "item"


class Lists(Family, of=[list]):
    columns = {ITEM: None}

    def converters(self, cls: type, fields: tuple[str, ...]) -> Converters:
        return Converters(None, list, None)
