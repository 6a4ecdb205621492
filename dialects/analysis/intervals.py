"""Integer range analysis: the least and greatest that each value can be, read as signed."""

from __future__ import annotations

import copy
import functools
import math

from dialects import arith, cf, py, scf
from dialects import math as math_
from dialects.analysis.conditions import conjuncts, sources_in_use
from dialects.analysis.linear_forms import Form
from dialects.analysis.trips import MAX_HALVINGS, is_halving
from dialects.arith.elementwise import width_of
from dialects.arith.intervals import ZERO, Interval, transfer
from dialects.shaped.extents import MAX_EXTENT, DimOp
from ir.core import Block, Op, Value
from ir.support.deep import deep

MAX_TRIPS = 1 << 60
"""No `while` loop gets this far, which would take the fastest processor years."""
_ARITHMETIC = (arith.AddI, arith.SubI, arith.MulI)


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
        self._looks_back = True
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

    def cannot_fail(self, check: Op) -> bool:
        """Whether this is a check of overflow, or of a condition, that the intervals decide."""
        if isinstance(check, py.CheckOverflow):
            return self.is_exact(check.operation, *check.operands)
        return isinstance(check, cf.Assertion) and self._truth(check.operands[0]) is True

    def _truth(self, condition: Value, depth: int = 4) -> bool | None:
        op = condition.owner
        if isinstance(op, arith.CmpI) and op.predicate[0] != "u" and width_of(op.lhs.type) > 1:
            return self.of(op.lhs).compare(op.predicate[-2:], self.of(op.rhs))
        if depth and (negated := arith.complemented(condition)) is not None:
            return None if (truth := self._truth(negated, depth - 1)) is None else not truth
        if depth and isinstance(op, arith.AndI | arith.OrI):
            truths = {self._truth(operand, depth - 1) for operand in op.operands}
            decisive = isinstance(op, arith.OrI)
            return decisive if decisive in truths else None if None in truths else not decisive
        return None

    def follows(self, value: Value) -> bool:
        """Whether to look into a region: a test before the loop cannot use values from others."""
        return not self.limit or self.varies(value)

    def drift(self, carried: Value) -> Interval | None:
        """How far a value that an `scf.while` carries can get from where it starts."""
        loop = carried.block and carried.block.parent_op
        if not isinstance(loop, scf.While) or not self.follows(carried):
            return None
        return self._drift(loop, carried.index)

    def _derive(self, value: Value) -> Interval | None:
        owner = value.owner
        if isinstance(known := arith.constant_value(value), int):
            return Interval(known, known) if width_of(value.type) > 1 else None
        if isinstance(owner, Op) and not owner.regions:
            return self._of_op(owner, value)
        if not self.follows(value):
            return None
        if sources := sources_in_use(value):
            return functools.reduce(Interval.union, map(self.of, sources))
        loop = owner.parent_op if isinstance(owner, Block) else owner
        if isinstance(loop, scf.While):
            return self._carried(loop, value.index)
        if not isinstance(loop, scf.For) or loop.unsigned:
            return None
        if value is loop.variable:
            low, high = self.of(loop.lower).low, self.of(loop.upper).high - 1
            return Interval(low, max(low, high))
        return self._carried(loop, value.index - (loop is not owner))

    def _of_op(self, op: Op, value: Value) -> Interval | None:
        if isinstance(op, DimOp):
            return Interval(0, MAX_EXTENT)
        if isinstance(op, arith.IndexCast | arith.ExtSI | arith.TruncI):
            return self.of(op.operands[0])
        if isinstance(op, arith.ExtUI):
            source = op.operands[0]
            found = self.of(source)
            return found if found.low >= 0 else Interval(0, (1 << width_of(source.type)) - 1)
        if isinstance(op, arith.Select):
            return self.of(op.true_value).union(self.of(op.false_value))
        if isinstance(op, math_.AbsI):
            low, high = self.of(op.operands[0])
            return Interval(max(low, -high, 0), max(-low, high))
        if isinstance(op, py.WrapIndex):
            low, high = given = self.of(op.position)
            if low >= 0:
                return given
            return Interval(0, max(high, 0)).union(Interval(low, -1).plus(self.of(op.extent)))
        if not isinstance(op, arith.IntegerBinary):
            return None
        return transfer(type(op), self.of(op.lhs), self.of(op.rhs), width_of(value.type))

    def _carried(self, loop: scf.For | scf.While, position: int) -> Interval | None:
        """A value that each iteration changes by a bounded amount, or sets to a bounded one."""
        if not self._looks_back:
            return None
        if (growth := self._total_growth(loop, position)) is not None:
            return self.of(loop.inits[position]).plus(growth)
        self._memoryless.used = {}
        later = self._memoryless.of(loop.yielded[position])
        self.used = dict(self._memoryless.used)
        is_bounded = later != Interval.full(width_of(loop.inits[position].type))
        return later.union(self.of(loop.inits[position])) if is_bounded else None

    @functools.cached_property
    def _memoryless(self) -> Intervals:
        """Knows nothing of carried values, so it bounds what a loop yields without a cycle."""
        other = copy.copy(self)
        other._known, other._looks_back = {}, False
        return other

    def _drift(self, loop: scf.While, position: int) -> Interval | None:
        growth, start = self._total_growth(loop, position), loop.inits[position]
        whole = Interval.full(width_of(start.type))
        return growth if growth and self.of(start).plus(growth).within(whole) else None

    def _total_growth(self, loop: scf.For | scf.While, position: int) -> Interval | None:
        step = self.step(loop, position)
        return step and step.times(Interval(0, max(self._trips(loop), 0)))

    def step(self, loop: scf.For | scf.While, position: int) -> Interval | None:
        """What one iteration can add to a carried value."""
        if isinstance(loop, scf.While):
            return self._growth(loop.yielded[position], loop.before.entry.arguments[position])
        return (
            None if loop.unsigned else self._growth(loop.yielded[position], loop.carried[position])
        )

    def _trips(self, loop: scf.For | scf.While) -> int:
        """The most times that a loop goes round."""
        if isinstance(loop, scf.For):
            return self.of(loop.upper).high - self.of(loop.lower).low
        if is_halving(loop):
            return MAX_HALVINGS
        for condition, holds in conjuncts(loop.test.condition, True):
            test = condition.owner
            if not holds or not isinstance(test, arith.CmpI) or test.predicate[0] != "s":
                continue
            counter, bound = test.operands
            if counter.owner is loop.before.entry and (step := self.step(loop, counter.index)):
                start, end = self.of(loop.inits[counter.index]), self.of(bound)
                counts_up = test.predicate[1] == "l"
                is_strict = step.low > 0 if counts_up else step.high < 0
                if is_strict and end.plus(step).within(Interval.full(width_of(counter.type))):
                    gap = end.minus(start) if counts_up else start.minus(end)
                    return min(gap.high + 1, MAX_TRIPS)
        return MAX_TRIPS

    @deep
    def _growth(self, value: Value, start: Value, budget: float = 16) -> Interval | None:
        """By how much `value` can exceed `start`."""
        op = value.owner
        if value is start:
            return ZERO
        if budget < 1:
            return None
        if isinstance(op, arith.AddI | arith.SubI):
            for base, change in (op.operands, op.operands[::-1])[: 1 + isinstance(op, arith.AddI)]:
                if (growth := self._growth(base, start, budget - 1)) is not None:
                    return transfer(type(op), growth, self.of(change))
        elif sources := sources_in_use(value):
            share = min(budget - 1, budget / math.sqrt(len(sources)))
            first, *others = (self._growth(source, start, share) for source in sources)
            return first and others[0] and first.union(others[0]) if others else first
        elif isinstance(loop := op.parent_op if isinstance(op, Block) else None, scf.While):
            return None if loop.contains(start) else self._through(loop, value, start, budget)
        elif isinstance(op, scf.For):
            return self._through(op, value, start, budget)
        return None

    def _through(
        self, loop: scf.For | scf.While, value: Value, start: Value, budget: float
    ) -> Interval | None:
        """The growth of a value that an inner loop carries."""
        if not self.follows(value):
            return None
        before = self._growth(loop.inits[value.index], start, budget - 1)
        within = before and self._total_growth(loop, value.index)
        return before and within and before.plus(within)


def _is_carried(value: Value) -> bool:
    owner = value.owner
    loop = owner.parent_op if isinstance(owner, Block) else owner
    return isinstance(loop, scf.For) and value is not loop.variable
