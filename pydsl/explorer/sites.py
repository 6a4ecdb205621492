"""Carrying locations through LLVM, which keeps only a line and a column.

Each op's location is replaced by the number of a *site*, written as a line. The site knows the real
location, with the calls through which it was reached, and the loop around the op.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from dialects import scf
from ir.core import Op
from ir.location import UNKNOWN, FileLocation, Location
from ir.types import VectorType
from pydsl.conventions import COLD

_FILE = "<site>"

Place = tuple[str, int]
"""A file and a line."""


class Loop(NamedTuple):
    location: Location
    size: int
    """In ops. Where one place gives rise to several loops, the largest does the work."""
    is_counted: bool


class Site(NamedTuple):
    location: Location
    loop: Loop | None = None
    """The nearest loop, if it is on scalars and no fallback: one that LLVM might vectorise."""


def loops_around(op: Op) -> list[Op]:
    """Innermost first."""
    return [outer for outer in op.ancestors() if isinstance(outer, scf.For | scf.While)]


def is_cold(op: Op) -> bool:
    return any(COLD in outer.attributes for outer in (op, *op.ancestors()))


class Sites:
    def __init__(self) -> None:
        self._sites = [Site(UNKNOWN)]  # line 0 is LLVM's "nowhere"

    def __getitem__(self, number: int) -> Site:
        return self._sites[number]

    @property
    def has_loops(self) -> bool:
        return any(site.loop for site in self._sites)

    def number(self, module: Op) -> None:
        """Give every op a site, while the module's loops are still structured."""
        nearest: dict[Op | None, Loop | None] = {}
        numbers: dict[Site, int] = {}
        for op in module.walk():
            is_loop = isinstance(op, scf.For | scf.While)
            nearest[op] = _scalar_loop(op) if is_loop else nearest.get(op.parent_op)
            site = Site(op.location, nearest[op])
            if site not in numbers:
                numbers[site] = len(self._sites)
                self._sites.append(site)
            op.location = FileLocation(_FILE, numbers[site], 1)

    def places(self, location: Location) -> Iterator[Place]:
        """Every source line behind a location, whether or not it has been numbered."""
        pending = [location]
        while pending:
            match pending.pop():
                case FileLocation(file, line) if file == _FILE:
                    pending.append(self[line].location)
                case FileLocation(file, line):
                    yield file, line
                case other:
                    pending += reversed(other.children)


def _scalar_loop(loop: Op) -> Loop | None:
    inside = list(loop.walk())
    has_vectors = any(isinstance(x.type, VectorType) for op in inside for x in op.operands)
    if has_vectors or is_cold(loop):
        return None
    return Loop(loop.location, len(inside), isinstance(loop, scf.For))
