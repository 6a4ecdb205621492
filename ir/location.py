"""Source locations."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from ir.support.interning import Interned

if TYPE_CHECKING:
    from ir.attributes import Attribute


class Location:
    """A source location. `file`, `line` and `column` are those of `find_file()`."""

    __slots__ = ()

    @property
    def children(self) -> tuple[Location, ...]:
        """The locations directly inside this one, the most specific first."""
        return ()

    def find_file(self) -> FileLocation | None:
        """The first file location inside this one: for a call site, that of the callee."""
        pending: list[Location] = [self]
        seen: set[Location] = set()
        while pending:
            location = pending.pop()
            if isinstance(location, FileLocation):
                return location
            if location not in seen:
                seen.add(location)
                pending.extend(reversed(location.children))
        return None

    @property
    def file(self) -> str:
        return (self.find_file() or FileLocation()).file

    @property
    def line(self) -> int:
        return (self.find_file() or FileLocation()).line

    @property
    def column(self) -> int:
        return (self.find_file() or FileLocation()).column

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}" if self.find_file() else "<unknown>"


class UnknownLocation(Location):
    """No place at all. `UNKNOWN` is the only instance."""

    __slots__ = ()

    def __reduce__(self) -> str:
        return "UNKNOWN"

    def __repr__(self) -> str:
        return "UNKNOWN"


UNKNOWN = UnknownLocation()


@dataclass(slots=True, unsafe_hash=True)
class FileLocation(Location):
    """A point or a range in a file. Lines and columns count from 1."""

    file: str = ""
    line: int = 0
    column: int = 0
    end_line: int | None = None
    end_column: int | None = None


class NameLocation(Location, Interned):
    """A name for another location."""

    name: str
    child: Location = UNKNOWN

    @property
    def children(self) -> tuple[Location, ...]:
        return (self.child,)


class CallSiteLocation(Location, Interned):
    """A place in a function, and the call through which it was reached."""

    callee: Location
    caller: Location

    @property
    def children(self) -> tuple[Location, ...]:
        return (self.callee, self.caller)


class FusedLocation(Location, Interned):
    """Several places at once, with an optional attribute that says why."""

    locations: tuple[Location, ...]
    metadata: Attribute | None = None

    @property
    def children(self) -> tuple[Location, ...]:
        return self.locations


def fuse(*locations: Location, metadata: Attribute | None = None) -> Location:
    """The simplest location that stands for all of `locations`."""
    parts: dict[Location, None] = {}
    for location in locations:
        if isinstance(location, FusedLocation) and location.metadata is metadata:
            parts.update(dict.fromkeys(location.locations))
        elif location is not UNKNOWN:
            parts[location] = None
    if metadata is None and len(parts) <= 1:
        return next(iter(parts), UNKNOWN)
    return FusedLocation(tuple(parts) or (UNKNOWN,), metadata)
