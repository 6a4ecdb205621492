"""Where new ops go, and which location they get.

An op's constructor inserts it at the current insertion point, if there is one:

    with at_end(block):
        total = arith.AddI(a, b).result
"""

from __future__ import annotations

import sys
from contextvars import ContextVar
from typing import TYPE_CHECKING

from ir.location import FileLocation, Location

if TYPE_CHECKING:
    from ir.core import Block, Op


class InsertionPoint:
    """A place in a block: before `anchor`, or else at the end. Enter it with `with`.

    Without a location, ops keep that of the enclosing insertion point, and failing that they
    get the line of Python that made them. `created`, if set, collects the new ops.
    """

    __slots__ = ("_outer", "anchor", "block", "created", "location")

    def __init__(
        self, block: Block | None, anchor: Op | None = None, location: Location | None = None
    ) -> None:
        self.block = block
        self.anchor = anchor
        self.location = location
        self.created: list[Op] | None = None

    def __enter__(self) -> InsertionPoint:
        outer = self._outer = current.get()
        if outer is not None:
            if self.location is None:
                self.location = outer.location
            if self.created is None:
                self.created = outer.created
        current.set(self)
        return self

    def __exit__(self, *_: object) -> None:
        current.set(self._outer)

    def insert(self, op: Op) -> None:
        if self.block is not None:
            self.block.insert(op, self.anchor)
        if self.created is not None:
            self.created.append(op)


current: ContextVar[InsertionPoint | None] = ContextVar("insertion_point", default=None)


def at_end(block: Block, location: Location | None = None) -> InsertionPoint:
    return InsertionPoint(block, None, location)


def at_start(block: Block, location: Location | None = None) -> InsertionPoint:
    return InsertionPoint(block, block.first, location)


def before(op: Op, location: Location | None = None) -> InsertionPoint:
    """Insert before `op`, by default with its location."""
    return InsertionPoint(op.parent, op, location or op.location)


def after(op: Op, location: Location | None = None) -> InsertionPoint:
    """Insert after `op`, by default with its location."""
    return InsertionPoint(op.parent, op.next, location or op.location)


def detached(location: Location | None = None) -> InsertionPoint:
    """Build ops without inserting them anywhere."""
    return InsertionPoint(None, None, location)


def located(location: Location) -> InsertionPoint:
    """Keep inserting at the same place, with another location."""
    point = current.get()
    if point is None:
        return InsertionPoint(None, None, location)
    return InsertionPoint(point.block, point.anchor, location)


def insert(op: Op) -> Op:
    """Put a detached op, such as a clone, at the current insertion point."""
    point = current.get()
    if point is not None:
        point.insert(op)
    return op


def caller_location() -> Location:
    """The line that called into `ir` or `dialects`."""
    frame = sys._getframe(1)
    while frame.f_back is not None:
        if frame.f_globals.get("__name__", "").partition(".")[0] not in ("ir", "dialects"):
            break
        frame = frame.f_back
    return FileLocation(frame.f_code.co_filename, frame.f_lineno, 1)
