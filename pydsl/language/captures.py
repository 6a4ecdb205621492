"""The record of all that the front end read from outside a function."""

from __future__ import annotations

import builtins
from typing import Any, Literal, NamedTuple

CaptureKind = Literal["root", "global", "cell", "attribute", "member", "item", "length"]

MISSING: Any = object()
"""What a capture finds where there is nothing."""

_IMMUTABLE_TYPE = 1 << 8


class Capture(NamedTuple):
    """One read of `key` from the object that capture number `holder` found.

    A global (or failing that a builtin) and a cell, whose key is its place in `__closure__`, are
    read from a function. A member is what a class defines or inherits, without the descriptor
    protocol; those of built-in classes count as missing. A root is read from nowhere: the first
    is the compiled function, and the others are objects that came as constant arguments.
    """

    kind: CaptureKind
    holder: int
    key: Any
    value: Any


def read(kind: CaptureKind, holder: Any, key: Any) -> Any:
    """What such a read finds now."""
    try:
        if kind == "global":
            scope = holder.__globals__
            return scope[key] if key in scope else getattr(builtins, key)
        if kind == "cell":
            return holder.__closure__[key].cell_contents
        if kind == "attribute":
            return getattr(holder, key)
        if kind == "member":
            return vars(owner)[key] if is_mutable(owner := searched(holder, key)[-1]) else MISSING
        return len(holder) if kind == "length" else holder[key]
    except (AttributeError, LookupError, ValueError):
        return MISSING


def searched(cls: type, name: str) -> tuple[type, ...]:
    """The classes that Python searches for a member: the MRO, up to the first that defines it."""
    order = cls.__mro__
    return next((order[:n] for n, base in enumerate(order, 1) if name in vars(base)), order)


def is_mutable(cls: type) -> bool:
    """Whether a class can gain or lose members, as built-in classes cannot."""
    return not cls.__flags__ & _IMMUTABLE_TYPE


class Captures:
    """The reads in the order made, so that they can be replayed without the front end."""

    def __init__(self) -> None:
        self.entries: list[Capture] = []
        self._by_read: dict[tuple[CaptureKind, int, Any], int] = {}
        self._by_identity: dict[int, int] = {}

    def index(self, value: Any) -> int:
        """The first capture that found this object, which becomes a root if none did."""
        if id(value) not in self._by_identity:
            self._add(Capture("root", -1, None, value))
        return self._by_identity[id(value)]

    def read(self, kind: CaptureKind, holder: Any, key: Any = None) -> int:
        """Make and record a read, and give its index."""
        place = (kind, self.index(holder), key)
        if place not in self._by_read:
            self._by_read[place] = len(self.entries)
            self._add(Capture(*place, read(kind, holder, key)))
        return self._by_read[place]

    def _add(self, capture: Capture) -> None:
        self._by_identity.setdefault(id(capture.value), len(self.entries))
        self.entries.append(capture)
