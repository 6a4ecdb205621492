"""Integer range analysis: the least and greatest that each value can be, read as signed."""

from __future__ import annotations

import math
from collections.abc import Sequence

from dialects import arith, memref, py, scf
from dialects.analysis.linear_forms import Form
from dialects.arith.elementwise import width_of
from dialects.arith.intervals import ZERO, Interval, transfer
from dialects.scf.common import ending
from dialects.shaped.extents import MAX_EXTENT
from ir.core import Block, Op, Value
from ir.support.deep import deep

_ARITHMETIC = (arith.AddI, arith.SubI, arith.MulI)


def alternatives(value: Value) -> Sequence[Value]:
    """The true and the false value of a select or an `scf.if`; none for other ops."""
    if isinstance(op := value.owner, scf.If):
        return [ending(region).operands[value.index] for region in op.regions]
    return op.operands[1:] if isinstance(op, arith.Select) else ()


class Intervals:
    """Finds intervals on demand.

    With a `limit`, values from outside `loop` are assumed to be no larger than that, and `used`
    says on which such assumptions the answers rest.
    """

    def __init__(self, loop: Op | None = None, limit: int = 0) -> None:
        self.loop = loop
        self.limit = limit
        self.used: dict[Value, int] = {}
        """The assumptions behind all answers since this was last cleared."""
        self._known: dict[Value, tuple[Interval, dict[Value, int]]] = {}
        self._inside: set[Block | None] = set()
        for op in () if loop is None else loop.walk():
            self._inside.update(block for region in op.regions for block in region.blocks)

    def varies(self, value: Value) -> bool:
        return value.block in self._inside

    @deep
    def of(self, value: Value) -> Interval:
        if value not in self._known:
            outer, self.used = self.used, {}
            whole = Interval.full(width_of(value.type))
            self._known[value] = whole, {}  # What a cycle through a loop sees.
            found = self._derive(value)
            found = found if found is not None and found.within(whole) else whole
            if self.limit and not self.varies(value):
                found = self._assume(value, found)
            self._known[value], self.used = (found, self.used), outer
        found, assumptions = self._known[value]
        self.used.update(assumptions)
        return found

    def _assume(self, value: Value, found: Interval) -> Interval:
        # A loop-carried counter may be far larger than an extent, but is seldom multiplied.
        limit = 1 << 60 if _is_carried(value) else self.limit
        is_derived = isinstance(value.owner, _ARITHMETIC)
        if found.within(Interval(-limit, limit)) or found.low == found.high:
            return found
        if is_derived and found != Interval.full():
            return found
        is_natural = found.low >= 0 and not self.used
        self.used = {value: limit}
        return Interval(0 if is_natural else -limit, limit)

    def of_polynomial(self, polynomial: Form) -> Interval:
        total = ZERO
        for monomial, factor in polynomial.terms.items():
            term = Interval(factor, factor)
            for atom in monomial:
                term = term.times(self.of(atom))
            total = total.plus(term)
        return total

    def is_exact(self, operation: type[Op], left: Value, right: Value) -> bool:
        """Whether an addition, subtraction or multiplication cannot wrap."""
        found = transfer(operation, self.of(left), self.of(right))
        return found is not None and found.within(Interval.full(width_of(left.type)))

    def _derive(self, value: Value) -> Interval | None:
        owner = value.owner
        if isinstance(owner, Block):
            loop = owner.parent_op
            if not isinstance(loop, scf.For) or loop.unsigned or not self._follows(value):
                return None
            if value is loop.variable:
                low, high = self.of(loop.lower).low, self.of(loop.upper).high - 1
                return Interval(low, max(low, high))
            return self._carried(loop, value.index - 1)
        if isinstance(known := arith.constant_value(value), int):
            return Interval(known, known) if width_of(value.type) > 1 else None
        if isinstance(owner, scf.For) and self._follows(value):
            return None if owner.unsigned else self._carried(owner, value.index)
        if isinstance(owner, arith.Select) or (isinstance(owner, scf.If) and self._follows(value)):
            return Interval.union(*map(self.of, alternatives(value)))
        return self._of_op(owner, value)

    def _follows(self, value: Value) -> bool:
        """Whether to look into a region: a test before the loop cannot use values from others."""
        return not self.limit or self.varies(value)

    def _of_op(self, op: Op, value: Value) -> Interval | None:
        if isinstance(op, memref.Dim):
            return Interval(0, MAX_EXTENT)
        if isinstance(op, arith.IndexCast | arith.ExtSI | arith.TruncI):
            return self.of(op.operands[0])
        if isinstance(op, arith.ExtUI):
            source = op.operands[0]
            found = self.of(source)
            return found if found.low >= 0 else Interval(0, (1 << width_of(source.type)) - 1)
        if isinstance(op, py.WrapIndex):
            given = self.of(op.position)
            return given.union(given.plus(self.of(op.extent)))
        if not isinstance(op, arith.IntegerBinary):
            return None
        return transfer(type(op), self.of(op.lhs), self.of(op.rhs), width_of(value.type))

    def _carried(self, loop: scf.For, position: int) -> Interval | None:
        """A value that each iteration changes by a bounded amount."""
        growth = self._total_growth(loop, position)
        return None if growth is None else self.of(loop.inits[position]).plus(growth)

    def _total_growth(self, loop: scf.For, position: int) -> Interval | None:
        step = self._growth(loop.yielded[position], loop.carried[position])
        if step is None or loop.unsigned:
            return None
        trips = self.of(loop.upper).high - self.of(loop.lower).low
        return step.times(Interval(0, max(trips, 0)))

    @deep
    def _growth(self, value: Value, start: Value, budget: float = 16) -> Interval | None:
        """By how much `value` can exceed `start`."""
        op = value.owner
        if value is start:
            return ZERO
        if not isinstance(op, Op) or budget < 1:
            return None
        if isinstance(op, arith.AddI | arith.SubI):
            for base, change in (op.operands, op.operands[::-1])[: 1 + isinstance(op, arith.AddI)]:
                if (growth := self._growth(base, start, budget - 1)) is not None:
                    return transfer(type(op), growth, self.of(change))
        elif sides := alternatives(value):
            first, second = (self._growth(side, start, budget / math.sqrt(2)) for side in sides)
            return first and second and first.union(second)
        elif isinstance(op, scf.For):
            before = self._growth(op.inits[value.index], start, budget - 1)
            within = before and self._total_growth(op, value.index)
            return before and within and before.plus(within)
        return None


def _is_carried(value: Value) -> bool:
    owner = value.owner
    if isinstance(owner, Block):
        return isinstance(owner.parent_op, scf.For) and value.index > 0
    return isinstance(owner, scf.For)
