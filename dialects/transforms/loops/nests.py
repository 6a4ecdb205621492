"""Rebuilding a nest of loops in another order."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Sequence

from dialects import arith, py, scf
from ir import builder
from ir.analysis.effects import is_speculatable
from ir.core import Op, Value, used_from_above
from ir.errors import IRError
from ir.support.deep import deep


def band(loops: Sequence[scf.For]) -> list[scf.For]:
    """The loops from the outermost of these to the innermost, each directly inside the last."""
    innermost = max(loops, key=lambda loop: len([*loop.ancestors()]))
    found, outer = [innermost], innermost.parent_op
    while not set(loops) <= set(found):
        if not isinstance(outer, scf.For):
            raise IRError("these loops are not directly inside one another", innermost.location)
        found.insert(0, outer)
        outer = outer.parent_op
    return found


def make_perfect(loops: Sequence[scf.For], never_empty: Collection[scf.For]) -> None:
    """Leave nothing between the loops of a band but arithmetic, which can be done anywhere."""
    for outer, inner in reversed(list(itertools.pairwise(loops))):
        for op in outer.body.entry:
            if op is inner or op.next is None or is_speculatable(op):
                continue
            if not (
                _only_checks(op) and op.is_before(inner) and _hoist(op, outer, outer in never_empty)
            ):
                raise IRError(
                    "this statement lies between the loops: move it into the innermost, "
                    "or into a loop of its own",
                    op.location,
                )


def _only_checks(root: Op) -> bool:
    return not root.results and all(
        isinstance(op, scf.If | scf.Yield) or py.Check.of(op) or is_speculatable(op)
        for op in root.walk()
    )


def _hoist(check: Op, loop: scf.For, always_runs: bool) -> bool:
    """Make a check that is the same in every iteration once, if there is an iteration."""
    used = [v for op in check.walk() for v in op.operands if not check.contains(v)]
    if not all(_hoist_value(value, loop) for value in used):
        return False
    if always_runs:
        check.move_before(loop)
        return True
    with builder.before(loop):
        guard = scf.If(arith.CmpI("slt", loop.lower, loop.upper).result)
    guard.else_region.set_blocks([])
    with guard.then_region:
        builder.insert(check.detach())
        scf.Yield()
    return True


@deep
def _hoist_value(value: Value, loop: scf.For) -> bool:
    op = value.owner
    if not loop.contains(value):
        return True
    if not isinstance(op, Op) or op.regions or not is_speculatable(op):
        return False
    if not all(_hoist_value(operand, loop) for operand in op.operands):
        return False
    op.move_before(loop)
    return True


def reorder(old: Sequence[scf.For], new: Sequence[scf.For]) -> list[scf.For]:
    """Rebuild a perfect band in the order of `new`, and give its new loops in that order."""
    body = old[-1].body.entry
    mapping: dict[Value, Value] = {}

    @deep
    def available(value: Value, user: scf.For) -> Value:
        if value not in mapping and old[0].contains(value):
            op = value.owner
            if not isinstance(op, Op):
                raise IRError(
                    f"the range of this loop depends on `{value.name}`, which must stay outside it",
                    user.location,
                )
            for operand in (*op.operands, *used_from_above(op)):
                available(operand, user)
            builder.insert(op.clone(mapping))
        return mapping.get(value, value)

    built: list[scf.For] = []
    for loop in new:
        point = (
            builder.at_start(built[-1].body.entry, loop.location)
            if built
            else builder.before(old[0])
        )
        with point:
            lower, upper, step = (available(bound, loop) for bound in loop.operands)
            built.append(scf.For(lower, upper, step))
        built[-1].attributes, built[-1].variable.name = loop.attributes, loop.variable.name
        mapping[loop.variable] = built[-1].variable
        with built[-1].body:
            scf.Yield()
    with built[-1].body:
        outer = {value: available(value, old[-1]) for value in used_from_above(old[-1])}
        outer[old[-1].variable] = mapping[old[-1].variable]
        for op in list(body)[:-1]:
            for inner in builder.insert(op.detach()).walk():
                inner.set_operands(outer.get(value, value) for value in inner.operands)
    old[0].discard()
    return built
