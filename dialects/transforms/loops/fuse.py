"""Loop fusion: one loop with the bodies of two."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

from dialects import memref, scf
from dialects.analysis.aliasing import Aliases
from dialects.analysis.dependences import UNTILED, Dependences, Tiles
from dialects.transforms.loops.legality import carried_obstacles, violation
from ir.analysis.effects import is_speculatable
from ir.core import Op
from ir.errors import IRError


def fusion_obstacles(
    first: scf.For, second: scf.For, aliases: Aliases, tiles: Tiles = UNTILED
) -> Iterator[IRError]:
    """Why two loops may not be fused. Their bounds must be the very same values."""
    yield from carried_obstacles(first, second)
    if not _is_followed_by(first, second):
        yield IRError("the second loop does not follow the first", second.location)
        return
    for op in itertools.filterfalse(_can_move_up, _between(first, second)):
        yield IRError("this statement lies between the loops", op.location)
    if first.operands != second.operands:
        yield IRError("the loops are not known to run over the same range", second.location)
    for dependence in Dependences(first, second, aliases):
        if any(signs[first] > 0 for signs in dependence.directions([first], tiles)):
            yield violation(dependence, "one loop would swap")


def make_adjacent(first: scf.For, second: scf.For) -> None:
    """Move what can be moved from between two loops to before them. This is always legal."""
    if _is_followed_by(first, second) and not first.results:
        for op in list(itertools.takewhile(_can_move_up, _between(first, second))):
            op.move_before(first)


def fuse(first: scf.For, second: scf.For) -> None:
    """Append the body of the second loop to that of the first."""
    make_adjacent(first, second)
    *_, end = first.body.entry
    second.body.entry.inline_before(end, [first.variable])
    end.erase()
    second.erase()


def _is_followed_by(first: Op, second: Op) -> bool:
    return first.parent is second.parent and first.is_before(second)


def _between(op: Op, end: Op) -> Iterator[Op]:
    while op.next is not None and op.next is not end:
        yield (op := op.next)


def _can_move_up(op: Op) -> bool:
    return is_speculatable(op) or isinstance(op, memref.Alloc)
