"""Proofs that an integer expression is not negative, outright or given a test before a loop.

The expression is a polynomial. Its last-defined atom is replaced by the bound that makes it
smallest, again and again, until it is plainly non-negative or nothing in it varies in the loop.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from typing_extensions import override

from dialects import arith, py, scf
from dialects.analysis.conditions import MAX_FACTS, conjuncts, passed_as
from dialects.analysis.intervals import Intervals
from dialects.analysis.linear_forms import Form, LinearForms
from dialects.arith.elementwise import width_of
from dialects.arith.intervals import Interval
from ir.core import Block, Op, Value
from ir.support.deep import deep

MAX_STEPS = 200
"""Bounds the search for one proof."""


class Disjunction(NamedTuple):
    """Holds if one of the proofs does."""

    proofs: tuple[Proof, ...]


Proof = tuple[Form | Disjunction, ...]
"""What must all hold before the loop; a polynomial stands for its being at least 0."""


class Bounds(NamedTuple):
    """Bounds on an atom. Each of them holds or, if `worst_of`, at least one does."""

    limits: list[Form]
    worst_of: bool = False


def all_of(proofs: Iterable[Proof | None]) -> Proof | None:
    needs: Proof = ()
    for proof in proofs:
        if proof is None:
            return None
        needs += proof
    return needs


def _any_of(proofs: Iterable[Proof | None]) -> Proof | None:
    found: list[Proof] = []
    for proof in proofs:
        if proof == ():
            return ()
        if proof is not None and proof not in found:
            found.append(proof)
    return (Disjunction(tuple(found)),) if found[1:] else next(iter(found), None)


class Prover(LinearForms):
    """Its forms are exact: it expands only the arithmetic that `intervals` shows not to wrap."""

    def __init__(self, intervals: Intervals, order: dict[Value, int]) -> None:
        """`order` numbers the values so that each comes after those that it depends on."""
        super().__init__()
        self.intervals = intervals
        self.order = order
        self._assumptions: dict[Value, dict[Value, int]] = {}
        self._guards: dict[Block | None, list[tuple[Value, bool]]] = {None: []}
        self._facts: list[Form] = []
        self._nonzero: list[Form] = []
        self._steps = 0

    @override
    def cached(self, value: Value) -> Form:
        """Also notes in `intervals.used` on which assumptions the form rests."""
        outer, self.intervals.used = self.intervals.used, {}
        form = super().cached(value)
        needed = {} if value in form.atoms else self.intervals.used
        self.intervals.used = outer | self._assumptions.setdefault(value, needed)
        return form

    @override
    def can_expand(self, op: Op) -> bool:
        may_wrap = isinstance(op, arith.IntegerBinary)
        return super().can_expand(op) and (
            not may_wrap or self.intervals.is_exact(type(op), *op.operands)
        )

    def inequalities(self, condition: Value, holds: bool) -> tuple[list[Form], bool]:
        """What is at least 0 when the condition has that truth, and whether that says it all."""
        op = condition.owner
        if isinstance(op, arith.CmpI) and width_of(op.operands[0].type) == 64:
            left, right = map(self.form, op.operands)
            slack = {"slt": right - left - 1, "sle": right - left}
            slack |= {"sgt": left - right - 1, "sge": left - right}
            if op.predicate in slack:
                return [slack[op.predicate] if holds else -slack[op.predicate] - 1], True
            if op.predicate == ("eq" if holds else "ne"):
                return [left - right, right - left], True
        return [], False

    def at(self, op: Op) -> None:
        """Let the next proofs use the conditions under which `op` runs."""
        guards = self._guards_of(op.parent)
        self._facts = [fact for guard in guards for fact in self.inequalities(*guard)[0]]
        opposites = (self.inequalities(condition, not holds)[0] for condition, holds in guards)
        self._nonzero = [form for forms in opposites if len(forms) == 2 for form in forms]

    @deep
    def _guards_of(self, block: Block | None) -> list[tuple[Value, bool]]:
        if block not in self._guards:
            assert block is not None
            holder = block.parent_op
            guards = self._guards_of(holder.parent if holder else None)[-MAX_FACTS:]
            if isinstance(holder, scf.If):
                guards += conjuncts(holder.condition, block.parent is holder.then_region)
            elif isinstance(holder, scf.While) and block.parent is holder.after:
                guards += conjuncts(holder.test.condition, True)
            self._guards[block] = guards
        return self._guards[block]

    def prove(self, goal: Form) -> Proof | None:
        self._steps = MAX_STEPS
        return self._prove(goal, may_test=self.intervals.loop is not None)

    @deep
    def _prove(self, goal: Form, may_test: bool) -> Proof | None:
        if goal.constant is not None:
            return () if goal.offset >= 0 else None
        self._steps -= 1
        span = self.intervals.of_polynomial(goal)
        if span.low >= 0:
            return ()
        if span.high < 0 or self._steps < 0:
            return None
        atom = max(goal.atoms, key=self.order.__getitem__)
        if may_test and not any(map(self.intervals.varies, goal.atoms)):
            if self._prove(goal, may_test=False) == ():
                return ()
            return (goal,) if span.within(Interval.full()) else None
        if may_test:
            atom = max(filter(self.intervals.varies, goal.atoms), key=self.order.__getitem__)
        if (line := goal.split(atom)) is None:
            return None
        slope, rest = line

        def within(bounds: Bounds) -> Proof | None:
            proofs = (self._prove(slope * limit + rest, may_test) for limit in bounds.limits)
            return all_of(proofs) if bounds.worst_of else _any_of(proofs)

        # A line is lowest at one of its ends.
        rise = self.intervals.of_polynomial(slope)
        ends = [False] * (rise.high > 0) + [True] * (rise.low < 0)
        return all_of(_any_of(map(within, self._bounds(atom, is_upper))) for is_upper in ends)

    def _bounds(self, atom: Value, is_upper: bool) -> Iterator[Bounds]:
        for fact in self._facts:
            line = fact.split(atom)
            if line is None or line[0].constant != (-1 if is_upper else 1):
                continue
            if all(self.order[other] < self.order[atom] for other in line[1].atoms):
                yield Bounds([line[1] if is_upper else -line[1]])
        op = atom.owner
        loop = op.parent_op if isinstance(op, Block) else None
        if isinstance(loop, scf.For) and atom is loop.variable and not loop.unsigned:
            end = self.form(loop.upper) - 1 if is_upper else self.form(loop.lower)
            is_excluded = end - Form.of(atom) in self._nonzero
            yield Bounds([end - is_excluded if is_upper else end + is_excluded])
        elif (passed := passed_as(atom)) is not None:
            if self.intervals.follows(atom):
                yield Bounds([self.form(passed)])
        elif isinstance(loop, scf.While):
            if (drift := self.intervals.drift(atom)) is not None and not drift[is_upper]:
                yield Bounds([self.form(loop.inits[atom.index])])
        elif isinstance(op, arith.MinSI | arith.MaxSI):
            yield Bounds([*map(self.form, op.operands)], isinstance(op, arith.MaxSI) == is_upper)
        elif isinstance(op, arith.Select):
            yield Bounds([*map(self.form, op.operands[1:])], worst_of=True)
        elif isinstance(op, py.WrapIndex) and self.intervals.is_exact(arith.AddI, *op.operands):
            given, extent = map(self.form, op.operands)
            yield Bounds([given + extent, given], worst_of=True)
        elif isinstance(op, arith.RemUI) and is_upper and self.intervals.of(op.rhs).low >= 0:
            yield Bounds([self.form(op.rhs) - 1])
        elif isinstance(op, arith.RemSI) and not is_upper and self._is_natural(op.lhs):
            yield Bounds([Form.of(0)])
        elif isinstance(op, arith.AndI) and is_upper:
            yield Bounds([self.form(v) for v in op.operands if self.intervals.of(v).low >= 0])
        if not is_upper and self.intervals.of(atom).low == 0:
            yield Bounds([Form.of(0)])

    def _is_natural(self, value: Value) -> bool:
        return self._prove(self.form(value), may_test=False) == ()
