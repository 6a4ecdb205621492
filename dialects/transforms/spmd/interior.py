"""Index-set splitting: the range of a loop in which no test of a border can fail.

A stencil clamps its indices, wraps them round or tests them. Away from the borders each of these
has one outcome, so the interior needs no mask and no gather. The borders are left to scalar code.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from typing_extensions import override

from dialects import arith, memref, py, scf
from dialects.analysis.accesses import accesses_of
from dialects.analysis.intervals import Intervals
from dialects.analysis.linear_forms import Form, LinearForms, build_form
from dialects.analysis.order import DefinitionOrder
from dialects.analysis.prover import Disjunction, Proof, Prover, all_of
from dialects.arith.elementwise import width_of
from dialects.arith.expr import Expr
from dialects.arith.intervals import Interval
from dialects.transforms.spmd.divergence import Divergence
from ir import builder
from ir.core import Op, Value

LIMIT = 1 << 40
"""The proofs assume that values from outside the loop, and its variable, are no larger."""

_TYPICAL_EXTENT, _TYPICAL_RADIUS = 1000, 2
_EXTREMA = arith.MinSI | arith.MaxSI
_DECIDABLE = (
    arith.CmpI
    | _EXTREMA
    | arith.RemSI
    | arith.RemUI
    | py.WrapIndex
    | py.CheckIndex
    | py.CheckOverflow
    | scf.For
)


class Interior:
    """The iterations for which a loop's body has been simplified."""

    def __init__(self, loop: scf.For) -> None:
        self.loop = loop
        self.needs: dict[Form, None] = {}
        """What must not be negative. Each is linear in the loop's variable."""
        self.has_lower_border = False

    def simplify(self) -> bool:
        """Decide what can be decided in the body, and say whether anything was."""
        ops = [op for op in self.loop.body.walk() if isinstance(op, _DECIDABLE)]
        if not ops:
            return False
        decider, changed = None, False
        for op in ops:
            decider = decider or _Decider(self)
            if decider.decide(op):
                changed = True
                # What was known of a loop's variable and its users no longer holds.
                decider = None if op.regions else decider
        return changed

    def build_range(self) -> tuple[Expr, Expr]:
        """Build its start, and its end. If it is empty, it starts where the loop does."""
        loop = self.loop
        start, stop, holds = Expr(loop.lower), Expr(loop.upper), Expr(True)
        for need in self.needs:
            slope = need.coefficient(loop.variable)
            rest = build_form(need - Form.of(loop.variable) * slope)
            if slope > 0:
                start = start.max(-(rest // slope))
            elif slope < 0:
                stop = stop.min(rest // -slope + 1)
            else:
                holds &= rest >= 0
        if not self.needs:
            return start, stop
        holds &= start < stop if self.has_lower_border else start == loop.lower
        return holds.select(start, loop.lower), holds.select(stop, loop.lower)


class _OfOneIteration(Intervals):
    """Takes the loop's variable for a value from outside, so that proofs end in terms of it."""

    @override
    def varies(self, value: Value) -> bool:
        assert isinstance(self.loop, scf.For)
        return value is not self.loop.variable and super().varies(value)


class _Outcome(NamedTuple):
    """An op gives `result` where none of the `goals` is negative."""

    goals: list[Form]
    result: Form | bool | None = None


class _Decider:
    def __init__(self, interior: Interior) -> None:
        self.interior, self.loop = interior, interior.loop
        self.divergence = Divergence(self.loop)
        self.intervals = _OfOneIteration(self.loop, LIMIT)
        *_, root = self.loop.ancestors()
        self.prover = Prover(self.intervals, DefinitionOrder(root))
        form = LinearForms().form
        upper = form(self.loop.upper)
        if isinstance(end := self.loop.upper.owner, arith.MinSI):  # that of a chunk
            upper = form(end.rhs)
        inner = [op for op in self.loop.body.walk() if isinstance(op, scf.For)]
        bounds = [self.loop.lower, *(bound for op in inner for bound in op.operands[:2])]
        self.radii = {*upper.atoms, *(a for b in bounds for a in form(b).atoms)}
        self.extents = {atom for atom in upper.atoms if upper.coefficient(atom) > 0}
        """The values that are about as large as the loop is long."""
        self.axes = {
            (access.buffer, axis)
            for op in self.loop.body.walk()
            for access in accesses_of(op)
            for axis, index in enumerate(access.indices)
            if not self.divergence.is_uniform(index)
        }
        self.length = _TYPICAL_EXTENT if upper.constant is None else upper.constant

    def decide(self, op: Op) -> bool:
        operands = op.operands[:2]
        if width_of(operands[0].type) != 64 or all(map(self._is_uniform, operands)):
            return False
        self.intervals.used = {}
        if isinstance(op, scf.For):
            return self._count_from_zero(op)
        if isinstance(op, arith.CmpI) and self._compare_difference(op):
            return True
        self.prover.at(op)
        for outcome in self._outcomes(op):
            needs = _conjunction(all_of(map(self.prover.prove, outcome.goals)))
            if needs is None or not all(self._leaves_most(need, op) for need in needs):
                continue
            # A condition that is the same for all iterations may well be false.
            if not needs or any(self.loop.variable in need.atoms for need in needs):
                self._assume(needs)
                self._replace(op, outcome.result)
                return True
        return False

    def _is_uniform(self, value: Value) -> bool:
        """Of the values that were built here, the analysis knows only the atoms."""
        return self.divergence.is_uniform(*LinearForms().form(value).atoms)

    def _outcomes(self, op: Op) -> Iterator[_Outcome]:
        if isinstance(op, py.CheckOverflow):
            if self.intervals.is_exact(op.operation, *op.operands):
                yield _Outcome([])
            return
        left, right = map(self.prover.form, op.operands)
        within = [left, right - left - 1]
        if isinstance(op, py.CheckIndex):
            yield _Outcome(within)
        elif isinstance(op, py.WrapIndex):
            yield _Outcome([left], left)
        elif isinstance(op, _EXTREMA):
            index, limit = (right, left) if self._is_uniform(op.lhs) else (left, right)
            yield _Outcome([index - limit if isinstance(op, arith.MaxSI) else limit - index], index)
        elif not isinstance(op, arith.CmpI):
            yield _Outcome(within, left)
            yield _Outcome([left - right, right * 2 - left - 1], left - right)
        elif op.predicate == "ult":
            yield _Outcome(within, True)
        elif op.predicate in ("eq", "ne"):
            for gap in (left - right, right - left):
                yield _Outcome([gap - 1], op.predicate == "ne")
        else:
            for truth in (True, False):
                goals, is_complete = self.prover.inequalities(op.result, truth)
                if is_complete:
                    yield _Outcome(goals, truth)

    def _replace(self, op: Op, result: Form | bool | None) -> None:
        """An op with a result stays for now, since the prover's forms may still name it."""
        if result is None:
            op.erase()
            return
        with builder.before(op):
            new = Expr(result) if isinstance(result, bool) else build_form(result, op.result.type)
            op.result.replace_uses(new.value)

    def _uniform_difference(self, left: Value, right: Value) -> Form | None:
        difference = self.prover.form(left) - self.prover.form(right)
        if not self.divergence.is_uniform(*difference.atoms):
            return None
        if not self.intervals.of_polynomial(difference).within(Interval.full()):
            return None
        self._assume([])
        return difference

    def _compare_difference(self, op: arith.CmpI) -> bool:
        """`i - r < i + r` is the same in all lanes."""
        difference = None if op.predicate[0] == "u" else self._uniform_difference(*op.operands)
        if difference is not None:
            with builder.before(op):
                op.result.replace_uses(build_form(difference).compare(op.predicate, 0).value)
        return difference is not None

    def _count_from_zero(self, inner: scf.For) -> bool:
        """Let a window that slides with the iteration, `range(i - r, i + r)`, be a uniform loop."""
        length = None if inner.unsigned else self._uniform_difference(inner.upper, inner.lower)
        if length is None:
            return False
        lower, variable = inner.lower, inner.variable
        with builder.before(inner):
            inner.set_operand(1, build_form(length, variable.type).value)
            inner.set_operand(0, arith.constant(0, variable.type))
        with builder.at_start(inner.body.entry, inner.location):
            shifted = arith.AddI(lower, variable)
        variable.replace_uses(shifted.result, lambda user: user is not shifted)
        return True

    def _assume(self, needs: list[Form]) -> None:
        variable = self.loop.variable
        self.interior.has_lower_border |= any(need.coefficient(variable) > 0 for need in needs)
        for value, limit in self.intervals.used.items():
            needs += [Form.of(value) + limit, -Form.of(value) + limit]
        self.interior.needs.update(dict.fromkeys(needs))

    def _leaves_most(self, need: Form, op: Op) -> bool:
        """Whether a condition is likely to hold for most iterations. Only speed depends on it."""
        line = need.split(self.loop.variable)
        if line is None or (slope := line[0].constant) is None:
            return False
        rest = line[1].offset
        for atom in line[1].atoms if slope else ():
            factor, size = line[1].coefficient(atom), self._typical(atom)
            if size is None and not isinstance(op, arith.CmpI):
                # Nobody clamps or wraps an index that is mostly out of range.
                size = self.length if factor > 0 else _TYPICAL_RADIUS
            if size is None or not factor:
                return False
            rest += factor * size
        return not slope or all(slope * self.length * share + rest >= 0 for share in (0.25, 0.75))

    def _typical(self, atom: Value, depth: int = 3) -> int | None:
        """A guess at a value from outside the loop, or None if it may be anything."""
        op = atom.owner
        if atom in self.extents:
            return self.length
        if isinstance(op, memref.Dim):
            return self.length if (op.source, op.axis) in self.axes else _TYPICAL_RADIUS
        if not isinstance(op, Op):
            is_counter = isinstance(op.parent_op, scf.For | scf.While)
            return _TYPICAL_RADIUS if atom in self.radii and not is_counter else None
        if not depth or op.dialect != "arith":
            return _TYPICAL_RADIUS if atom in self.radii else None
        parts = {self._typical(operand, depth - 1) for operand in op.operands}
        if self.length in parts:
            return self.length if isinstance(op, arith.MaxSI | arith.IndexCast) else None
        return _TYPICAL_RADIUS if atom in self.radii or None not in parts else None


def _conjunction(proof: Proof | None) -> list[Form] | None:
    """Conditions that suffice for a proof: of several ways, the first."""
    if proof is None:
        return None
    ways = [_conjunction(n.proofs[0]) or [] if isinstance(n, Disjunction) else [n] for n in proof]
    return [need for way in ways for need in way]
