"""Loop interchange: the loops of a nest in another order.

A *band* is a run of loops, each directly inside the last. Between them may lie only arithmetic
and loads of what the band does not write, which are sunk into the innermost loop, and
loop-invariant checks, which are hoisted out of the band. `distribute` takes out all else.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence

from dialects import memref, py, scf
from dialects.analysis.aliasing import Aliases
from dialects.analysis.dependences import UNTILED, Dependences, Tiles
from dialects.analysis.effects import summarize
from dialects.analysis.invariance import backward_slice, hoist_before, ops_to_hoist
from dialects.arith.expr import Expr
from dialects.scf.builders import when
from dialects.transforms.loops.legality import carried_obstacles, leading, violation
from ir import builder
from ir.analysis.effects import is_speculatable
from ir.core import Op, Value, used_from_above
from ir.errors import IRError

MAX_BAND = 10
"""The direction vectors of a band are enumerated, and there are up to 3 to the power of this."""


def interchange_obstacles(
    order: Sequence[scf.For], aliases: Aliases, tiles: Tiles = UNTILED
) -> Iterator[IRError]:
    """Why loops may not be put in this order, outermost first."""
    old, new = band_of(order)
    if not set(order) <= set(old):
        yield IRError("these loops are not directly inside one another", old[-1].location)
        return
    if len(old) > MAX_BAND:
        yield IRError(f"at most {MAX_BAND} loops can be reordered at once", old[0].location)
        return
    yield from carried_obstacles(*old)
    # The values that each check needs outside the loop at hand, by the op to blame for them.
    needs: dict[Op, Sequence[Value]] = {}
    hoisted: list[Op] = []
    sunk = sinkable_loads(old, aliases)
    for outer, inner in reversed(list(itertools.pairwise(old))):
        statements = [op for op in _statements(outer, inner) if op not in sunk]
        earlier = {op: _inputs(op) for op in statements if op.is_before(inner)}
        later = {op: () for op in statements if op not in earlier}
        needs, hoisted = earlier | needs, []
        for op, values in (needs | later).items():
            ops = ops_to_hoist(values, outer)
            if ops is None or op in later or (op in earlier and not _only_checks(op)):
                advice = "move it into the innermost, or into a loop of its own"
                yield IRError(f"this statement lies between the loops: {advice}", op.location)
            hoisted += ops or ()
        if needs and outer not in tiles.values():
            needs = {outer: [outer.lower, outer.upper, *itertools.chain(*needs.values())]}
    for dependence in Dependences(old[0], old[0], aliases, hoisted):
        directions = dependence.directions(old, tiles)
        if any(leading(map(d.get, old)) != leading(map(d.get, new)) for d in directions):
            yield violation(dependence, "the new order would swap")
    for depth, loop in enumerate(new):
        inside = {other.variable for other in new[depth:]}
        for value in filter(inside.__contains__, backward_slice(loop.operands, old[0])):
            problem = f"the range of this loop depends on `{value.name}`"
            yield IRError(f"{problem}, which must stay outside it", loop.location)


def interchange(order: Sequence[scf.For], tiles: Tiles = UNTILED) -> dict[scf.For, scf.For]:
    """Put loops in this order; others of their band keep their places. Maps old loops to new."""
    old, new = band_of(order)
    for outer, inner in reversed(list(itertools.pairwise(old))):
        for check in _statements(outer, inner):
            if not isinstance(check, memref.Load):
                _hoist_check(check, outer, always_runs=outer in tiles.values())
    mapping: dict[Value, Value] = {}

    def rebuilt(values: Sequence[Value]) -> list[Value]:
        for value in backward_slice(values, old[0]):
            if value not in mapping and isinstance(value.owner, Op):
                builder.insert(value.owner.clone(mapping))
        return [mapping.get(value, value) for value in values]

    built: dict[scf.For, scf.For] = {}
    anchor: Op = old[0]
    for loop in new:
        with builder.before(anchor, loop.location if built else None):
            lower, upper, step = rebuilt(loop.operands)
            built[loop] = copy = scf.For(lower, upper, step)
        copy.attributes, copy.variable.name = loop.attributes, loop.variable.name
        mapping[loop.variable] = copy.variable
        with copy.body:
            anchor = scf.Yield()
    with builder.before(anchor):
        rebuilt(used_from_above(old[-1]))
    for op in list(old[-1].body.entry)[:-1]:
        op.move_before(anchor)
        for user in op.walk():
            user.set_operands(mapping.get(value, value) for value in user.operands)
    old[0].discard()
    return built


def band_of(order: Sequence[scf.For]) -> tuple[list[scf.For], list[scf.For]]:
    """The band that ends in the innermost of these loops, in its old order and in its new one."""
    old = [max(order, key=lambda loop: len([*loop.ancestors()]))]
    while not set(order) <= set(old) and isinstance(outer := old[0].parent_op, scf.For):
        old.insert(0, outer)
    replacements = iter(order)
    return old, [next(replacements) if loop in order else loop for loop in old]


def sinkable_loads(band: Sequence[scf.For], aliases: Aliases) -> set[Op]:
    """The loads between the loops of a band that may as well be made later, and more often."""
    loads = [op for loop in band[:-1] for op in loop.body.entry if isinstance(op, memref.Load)]
    if not loads or (effects := summarize([band[0]], aliases)).is_unknown:
        return set()
    bounds = backward_slice([value for loop in band for value in loop.operands[:3]], band[0])
    return {
        load
        for load in loads
        if load.result not in bounds
        and not any(aliases.may_conflict(load.memref, other) for other in effects.writes)
    }


def _statements(outer: scf.For, inner: scf.For) -> list[Op]:
    """What keeps two loops from being perfectly nested."""
    return [op for op in list(outer.body.entry)[:-1] if op is not inner and not is_speculatable(op)]


def _inputs(op: Op) -> list[Value]:
    return [*op.operands, *used_from_above(op)]


def _only_checks(root: Op) -> bool:
    return not root.results and all(
        isinstance(op, scf.If | scf.Yield) or py.Check.of(op) or is_speculatable(op)
        for op in root.walk()
    )


def _hoist_check(check: Op, loop: scf.For, always_runs: bool) -> None:
    """Make a loop-invariant check once, before the loop, if the loop has an iteration."""
    hoist_before(loop, _inputs(check))
    if always_runs:
        check.move_before(loop)
        return
    with builder.before(loop), when(Expr(loop.lower) < loop.upper):
        builder.insert(check.detach())
