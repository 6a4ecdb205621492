"""Carrying locations through LLVM, which keeps only a line and a column.

Each op's location is replaced by the number of an *origin*, written as a line. That has the real
location, with the calls through which it was reached, and the loop around the op.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from dialects import scf
from dialects.py.attributes import COLD, LANES
from ir.core import Op
from ir.location import UNKNOWN, CallSiteLocation, FileLocation, Location, NameLocation
from ir.types import VectorType

SourceLine = tuple[str, int]
"""A file and a line."""


class ScalarLoop(NamedTuple):
    location: Location
    size: int
    """In ops. Where one place gives rise to several loops, the largest does the work."""
    is_counted: bool


class Origin(NamedTuple):
    location: Location
    loop: ScalarLoop | None = None
    """The nearest loop, if LLVM might vectorise it: it is scalar, and no fallback version."""


def places_of(location: Location) -> Iterator[SourceLine]:
    """Every source line behind a location, the innermost first."""
    pending = [location]
    while pending:
        part = pending.pop()
        if isinstance(part, FileLocation):
            yield part.file, part.line
        pending += reversed(part.children)


def loops_around(op: Op) -> list[Op]:
    """Innermost first."""
    return [outer for outer in op.ancestors() if isinstance(outer, scf.For | scf.While)]


def is_cold(op: Op) -> bool:
    return any(COLD in outer.attributes for outer in (op, *op.ancestors()))


class Origins:
    def __init__(self) -> None:
        self._origins = [Origin(UNKNOWN)]  # line 0 is LLVM's "nowhere"
        self._loops: dict[Location, ScalarLoop] = {}

    def __getitem__(self, number: int) -> Origin:
        return self._origins[number]

    @property
    def has_loops(self) -> bool:
        return bool(self._loops)

    def mark_loops(self, module: Op) -> None:
        """Note each op's loop in its location, while the loops are still structured.

        The mark is a caller without a line, which the tracebacks that are compiled in leave out.
        """
        marks: dict[Op | None, Location | None] = {}
        for op in module.walk():
            if not isinstance(op, scf.For | scf.While):
                marks[op] = marks.get(op.parent_op)
            elif (loop := _scalar_loop(op)) is not None:
                marks[op] = name = NameLocation(f"loop {len(self._loops)}")
                self._loops[name] = loop
            if mark := marks.get(op):
                op.location = CallSiteLocation(op.location, mark)

    def number(self, module: Op) -> None:
        """Replace the locations, once no pass is left to read them."""
        numbers: dict[Location, int] = {}
        for op in module.walk():
            location = op.location
            if location not in numbers:
                numbers[location] = len(self._origins)
                is_call = isinstance(location, CallSiteLocation)
                loop = self._loops.get(location.children[1]) if is_call else None
                self._origins.append(Origin(location, loop))
            op.location = FileLocation("<origin>", numbers[location], 1)


def _scalar_loop(loop: Op) -> ScalarLoop | None:
    inside = list(loop.walk())
    has_vectors = any(isinstance(x.type, VectorType) for op in inside for x in op.operands)
    is_remainder = any(LANES in outer.attributes for outer in (loop, *loop.ancestors()))
    if has_vectors or is_remainder or is_cold(loop):
        return None
    return ScalarLoop(loop.location, len(inside), isinstance(loop, scf.For))
