"""An innermost loop with those directly around it, and how its accesses move along each."""

from __future__ import annotations

import functools
from collections.abc import Sequence

from dialects import memref, py, scf
from dialects.analysis.aliasing import Aliases
from dialects.analysis.cost import total_cost
from dialects.analysis.dependences import Dependences
from dialects.analysis.effects import summarize
from dialects.analysis.invariance import backward_slice, ops_to_hoist
from dialects.analysis.order import follows
from dialects.analysis.trips import counts_in_ones
from dialects.arith.expr import Expr
from dialects.hints import LOOP_HINTS
from dialects.py.attributes import GENERATED, LANES, PARALLEL, SCHEDULED
from dialects.transforms.loops.distribute import Part, distribution_obstacles, part_of
from dialects.transforms.machine import Machine
from dialects.transforms.spmd.divergence import Divergence
from dialects.transforms.spmd.memory import Layout, layout_of
from ir.core import Value

MAX_DEPTH = 4
MAX_LIGHT_BODY = 20
"""A body that costs more than this is bound by its arithmetic, in whatever order it runs."""

_SETTLED = {GENERATED, LANES, LOOP_HINTS, PARALLEL, SCHEDULED}
Access = memref.Load | memref.Store


class LoopNest:
    def __init__(self, loops: list[scf.For], aliases: Aliases, machine: Machine) -> None:
        self.loops, self.aliases, self.machine = loops, aliases, machine
        self.outer, self.inner = loops[-2:]
        self.accesses = [op for op in self.inner.body.walk() if isinstance(op, Access)]
        self.stores = [op for op in self.accesses if isinstance(op, memref.Store)]
        self._divergence = functools.cache(Divergence)

    @staticmethod
    def around(inner: scf.For) -> list[scf.For]:
        """The loops that may be reordered, outermost first, if this one is innermost."""
        if any(op.regions and not isinstance(op, scf.If) for op in inner.body.walk()):
            return []
        found: list[scf.For] = []
        for op in (inner, *inner.ancestors())[:MAX_DEPTH]:
            if not isinstance(op, scf.For) or not counts_in_ones(op):
                break
            if not _SETTLED.isdisjoint(op.attributes):
                break
            found.insert(0, op)
        return found

    @functools.cached_property
    def is_light(self) -> bool:
        """Whether the body is a little arithmetic on the elements of some arrays."""
        indices = backward_slice([at for op in self.accesses for at in op.indices], self.inner)
        free = {value.owner for value in indices if not isinstance(value.owner, memref.Load)}
        ops = [op for op in self.inner.body.walk() if not op.regions and op not in free]
        is_plain = not any(self.outer.contains(op.memref) for op in self.accesses)
        return is_plain and total_cost(ops) <= MAX_LIGHT_BODY

    def layout(self, access: Access, loop: scf.For) -> Layout:
        """Where the elements of successive iterations of a loop lie."""
        return layout_of(access, self._divergence(loop))

    def stays(self, accesses: Sequence[Access], loop: scf.For) -> bool:
        """Whether there are some, and none moves along a loop."""
        return {self.layout(op, loop) for op in accesses} == {Layout.UNIFORM}

    def is_along_rows(self, loop: scf.For) -> bool:
        """Whether each access that moves along a loop is contiguous."""
        layouts = {self.layout(op, loop) for op in self.accesses}
        return layouts - {Layout.UNIFORM} == {Layout.CONTIGUOUS}

    def is_quiet(self, band: Sequence[scf.For], may_end_in_checks: bool = False) -> bool:
        """Whether a band only loads, computes and stores.

        Checks after the innermost loop may pass too, if it cannot show which iteration fails first.
        """
        if any(op.dialect in ("linalg", "func") for op in band[0].walk()):
            return False
        effects = summarize([band[0]], self.aliases)
        if effects.is_unknown or not effects.events or not may_end_in_checks:
            return not effects.is_unknown and not effects.events
        errors = set()
        for op in (op for op in band[0].walk() if not op.regions and summarize([op]).events):
            if not isinstance(op, py.RaiseUnless) or op.values or not follows(op, self.inner):
                return False
            errors.add((op.location, op.exception, op.capture, *op.arguments))
        # Lanes can give up a block only if its stores need not be held back.
        conflict = self.aliases.may_conflict
        is_reread = any(conflict(a, b) for a in effects.writes for b in effects.reads)
        is_unseen = all(map(self.aliases.is_local, effects.writes))
        return len(errors) == 1 and is_unseen and not is_reread and not band[0].find(scf.While)

    def is_permutable(self, band: Sequence[scf.For], free: Sequence[scf.For]) -> bool:
        """Whether a band can be made perfect, and then has no dependence along the `free` loops."""
        return not any(distribution_obstacles(band, self.aliases)) and not any(
            each.is_carried_by(loop)
            for each in Dependences(band[0], band[0], self.aliases)
            if all(part_of(access.op, band) is Part.BAND for access in each[:2])
            for loop in free
        )


def is_rectangular(band: Sequence[scf.For]) -> bool:
    return ops_to_hoist([v for loop in band for v in loop.operands[:3]], band[0]) is not None


def has_trips(lower: Value, upper: Value, least: int) -> Expr:
    """Build whether a range is at least so long."""
    return (Expr(lower) < upper) & (Expr(upper) - lower >= least)


def may_have_trips(loop: scf.For, least: int) -> bool:
    return loop.trip_count is None or loop.trip_count >= least
