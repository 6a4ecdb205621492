"""Loop distribution: the statements between the loops of a band get nests of their own.

What lies before the innermost loop runs first, for all iterations; then the band, which is now
perfectly nested; then what lies after.
"""

from __future__ import annotations

import enum
import itertools
from collections.abc import Iterator, Sequence

from dialects import scf
from dialects.analysis.aliasing import Aliases
from dialects.analysis.dependences import UNTILED, Dependences, Tiles
from dialects.analysis.order import ancestor_in
from dialects.transforms.loops.interchange import sinkable_loads
from dialects.transforms.loops.legality import carried_obstacles, leading, violation
from ir import builder
from ir.analysis.effects import is_dead, is_speculatable
from ir.core import Op, Value
from ir.errors import IRError


class Part(enum.IntEnum):
    BEFORE = 0
    BAND = 1
    AFTER = 2


def part_of(op: Op, band: Sequence[scf.For]) -> Part:
    for outer, inner in itertools.pairwise(band):
        holder = ancestor_in(outer.body.entry, op)
        if holder is not None and holder is not inner:
            return Part.BEFORE if holder.is_before(inner) else Part.AFTER
    return Part.BAND


def statements_between(band: Sequence[scf.For], aliases: Aliases) -> list[Op]:
    """The ops between the loops that cannot be repeated wherever their results are needed."""
    sunk, found = sinkable_loads(band, aliases), dict[object, Op]()
    for outer, inner in itertools.pairwise(band):
        for op in list(outer.body.entry)[:-1]:
            is_free = op in sunk or (not op.regions and is_speculatable(op))
            if op is not inner and (not is_free or any(v.owner in found for v in op.operands)):
                found[op] = op
    return list(found.values())


def crossing_uses(band: Sequence[scf.For], aliases: Aliases) -> list[tuple[Value, Op]]:
    """The results of statements that a later part needs, each with its user."""
    return [
        (value, user)
        for op in statements_between(band, aliases)
        for value in op.results
        for user in dict.fromkeys(value.users)
        if part_of(user, band) != part_of(op, band)
    ]


def distribution_obstacles(
    band: Sequence[scf.For], aliases: Aliases, tiles: Tiles = UNTILED
) -> Iterator[IRError]:
    """Why a band may not be made perfect. Checks are not kept in order with other statements."""
    yield from carried_obstacles(*band)
    if not statements_between(band, aliases):
        return
    for value, _ in crossing_uses(band, aliases):
        assert isinstance(value.owner, Op)
        advice = "move it into the innermost, or into a loop of its own"
        yield IRError(f"this statement lies between the loops: {advice}", value.owner.location)
    for dependence in Dependences(band[0], band[0], aliases):
        first, second = dependence.first.op, dependence.second.op
        if part_of(first, band) > part_of(second, band):
            around = [loop for loop in band if loop.contains(first) and loop.contains(second)]
            directions = dependence.directions(around, tiles)
            if any(leading(map(signs.get, around)) < 0 for signs in directions):
                yield violation(dependence, "moving what lies between the loops would swap")


def distribute(band: Sequence[scf.For], aliases: Aliases) -> dict[Op, Op]:
    """Make a band perfect. Maps the ops that leave it to those that take their places."""
    moved: dict[Op, Op] = {}
    parts = {op: part_of(op, band) for op in statements_between(band, aliases)}
    for part in sorted(set(parts.values())):
        with (builder.before if part is Part.BEFORE else builder.after)(band[0]):
            builder.insert(nest := band[0].clone())
        twins = dict(zip(band[0].walk(), nest.walk(), strict=True))
        for loop in band:
            twins[loop].attributes = {}
        kept = [op for op in parts if parts[op] is part]
        unused = next(loop for loop in band if not any(map(loop.contains, kept)))
        others = [op for op in parts if op not in kept and not unused.contains(op)]
        moved |= {op: twins[op] for statement in kept for op in statement.walk()}
        _prune(nest, [twins[op] for op in (unused, *others)])
    _prune(band[0], list(parts))
    return moved


def _prune(nest: scf.For, unwanted: Sequence[Op]) -> None:
    """Erase some ops, and all that only they needed: a load may have lost its check."""
    for op in unwanted:
        op.discard()
    erase_dead(nest)


def erase_dead(nest: scf.For) -> None:
    """Unlike `canonicalize`, this leaves each loop the op that it is."""
    for op in reversed(list(nest.body.walk())):
        if not op.regions and is_dead(op):
            op.erase()
