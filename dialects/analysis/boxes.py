"""Which places in boxes some code may write, and whether threads can share the boxes of a loop."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from typing import NamedTuple

from dialects import arith, func, py, scf, ub
from dialects.analysis.calls import CallGraph
from dialects.py.attributes import FORM
from dialects.py.boxes import ITEMS
from dialects.scf.common import ending
from ir.core import Op, Value, used_from_above
from ir.traits import NO_EFFECTS, TERMINATOR


class Place(NamedTuple):
    """A field, or a part of any item, of the boxes of one form. None stands for any."""

    form: object = None
    is_item: bool | None = None
    offset: int | None = None

    @staticmethod
    def of(op: py.BoxLoad | py.BoxStore) -> Place:
        return Place(op.attributes.get(FORM), op.position is not None, op.offset)

    def overlaps(self, other: Place) -> bool:
        return all(a is None or b is None or a == b for a, b in zip(self, other, strict=True))


class BoxWrites:
    """With `replacing`, only the writes count that may release what a place held."""

    def __init__(self, module: Op, replacing: bool = False) -> None:
        self._graph = CallGraph(module)
        self._replacing = replacing
        self._inside: dict[Op, frozenset[Place]] = {}

    def may_write(self, ops: Iterable[Op], place: Place) -> bool:
        return any(place.overlaps(written) for op in ops for written in self._of(op))

    def _of(self, op: Op) -> frozenset[Place]:
        """Those of an op, of the ops inside it and of the functions that they call."""
        if op not in self._inside:
            called = {call.callee for call in op.walk() if isinstance(call, func.Call)}
            reached = self._graph.reachable_from(called) if called else ()
            own = self._directly(op)
            self._inside[op] = own.union(*(self._functions[name] for name in reached))
        return self._inside[op]

    @functools.cached_property
    def _functions(self) -> dict[str, frozenset[Place]]:
        return {name: self._directly(op) for name, op in self._graph.functions.items()}

    def _directly(self, root: Op) -> frozenset[Place]:
        return frozenset(place for op in root.walk() for place in self._written_by(op))

    def _written_by(self, op: Op) -> list[Place]:
        form = op.attributes.get(FORM)
        if isinstance(op, py.BoxStore):
            return [] if op.fresh and self._replacing else [Place.of(op)]
        if isinstance(op, py.Splice):
            if self._replacing and arith.constant_int(op.removed) == 0:
                return []
            return [Place(form, True), *(Place(form, False, at) for at in range(0, ITEMS + 1, 8))]
        is_known = (
            isinstance(op, func.Call | py.BoxLoad | py.BoxAddress | py.Exchange) or op.regions
        )
        is_harmless = is_known or op.traits & (NO_EFFECTS | TERMINATOR)
        return [] if is_harmless or not any(map(py.is_box, op.operands)) else [Place()]


def threads_can_share(loop: Op, functions: dict[str, func.Func]) -> bool:
    """Whether a loop only reads the boxes from outside it, and counts no reference to one.

    The boxes that an iteration makes are its own, and belong to its thread.
    """
    pending = [*filter(py.is_box, (*loop.operands, *used_from_above(loop)))]
    given, seen, bodies = set(pending), set(pending), {loop}
    while pending:
        shared = pending.pop()
        for user in shared.users:
            if not any(body is user or body.contains(user) for body in bodies):
                continue
            if (derived := _derived(user, shared, functions, bodies)) is None:
                return False
            pending += [value for value in derived if py.is_box(value) and value not in seen]
            seen.update(derived)
    # A choice between a shared box and a private one would count both.
    return all(set(filter(py.is_box, _chosen_from(value))) <= seen for value in seen - given)


def _chosen_from(value: Value) -> Iterable[Value]:
    op = value.owner
    if isinstance(op, scf.If):
        choices = [ending(region).operands[value.index] for region in op.regions]
        return [choice for choice in choices if choice.constant is not ub.POISON]
    return op.operands if isinstance(op, arith.Select) else ()


def _derived(
    user: Op, shared: Value, functions: dict[str, func.Func], bodies: set[Op]
) -> list[Value] | None:
    """The values that a use gives access to, or None if it writes or counts a reference."""
    if isinstance(user, py.BoxLoad):
        return None if py.is_box(user.result) and not user.borrowed else [user.result]
    if isinstance(user, py.BoxAddress | arith.Select):
        return [user.result]
    if isinstance(user, scf.Yield) and isinstance(choice := user.parent_op, scf.If):
        return [choice.results[k] for k, operand in enumerate(user.operands) if operand is shared]
    callee = functions.get(user.callee) if isinstance(user, func.Call) else None
    if callee is None or not callee.body.blocks:
        return None
    bodies.add(callee)
    return [callee.arguments[k] for k, operand in enumerate(user.operands) if operand is shared]
