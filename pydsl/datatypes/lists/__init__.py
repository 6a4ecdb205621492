"""Lists, deques, and tuples whose length varies, as boxes and at the call boundary."""

from __future__ import annotations

from collections import deque

from pydsl.language.boxes import Converters, Family
from pydsl.language.types import INT

ITEM = "item"
MAXLEN, CHANGES = "maxlen", "_changes"


class Lists(Family, of=[list]):
    columns = {ITEM: None}

    def converters(self, cls: type, fields: tuple[str, ...]) -> Converters:
        return Converters(None, list, None)


class Tuples(Family, of=[tuple]):
    columns = {ITEM: None}

    def converters(self, cls: type, fields: tuple[str, ...]) -> Converters:
        return Converters(None, None, tuple)


class Deques(Family, of=[deque]):
    """A count of its changes lets a loop notice them."""

    fields = {MAXLEN: None, CHANGES: INT}
    columns = {ITEM: None}
    is_always_copied = True

    def converters(self, cls: type, fields: tuple[str, ...]) -> Converters:
        return Converters(
            lambda queue: (queue.maxlen, queue),
            deque,
            lambda queue, maxlen, items: deque.__init__(queue, items, maxlen),
        )
