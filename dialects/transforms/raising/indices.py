"""`pydsl-simplify-indices`: decide the comparisons that Python's indexing and slicing leave."""

from __future__ import annotations

from typing_extensions import override

from dialects import arith, func, py
from dialects.analysis.intervals import Intervals
from dialects.analysis.linear_forms import Form, LinearForms
from dialects.analysis.order import DefinitionOrder
from dialects.analysis.prover import Prover
from dialects.py.from_upstream import register_pass
from dialects.shaped.extents import MAX_EXTENT
from ir import builder
from ir.core import Op, Value
from ir.types import i64, index


class _SubscriptProver(Prover):
    """Assumes, as `LinearForms` does, that the arithmetic of a subscript does not wrap."""

    @override
    def can_expand(self, op: Op) -> bool:
        return LinearForms.can_expand(self, op)


@register_pass("pydsl-simplify-indices")
def simplify_indices(root: Op) -> None:
    """Replace wraps, clamps, comparisons and differences by what they are proven to give."""
    for function in root.find(func.Func):
        simplifier = _Simplifier(function)
        found = [(op, simplifier.outcome(op)) for op in function.walk()]
        for op, outcome in reversed(found):
            if isinstance(outcome, Value):
                op.replace([outcome])
            elif outcome is not None:
                with builder.before(op):
                    op.replace([arith.constant(outcome, op.result.type)])


class _Simplifier:
    def __init__(self, function: func.Func) -> None:
        intervals, order = Intervals(), DefinitionOrder(function)
        self.exact, self.subscripts = Prover(intervals, order), _SubscriptProver(intervals, order)
        self.modular = LinearForms()
        self.modular.equal = self.subscripts.equal = self.exact.equal

    def outcome(self, op: Op) -> Value | int | None:
        if not op.operands or op.operands[0].type not in (index, i64):
            return None
        if isinstance(op, arith.CmpI):
            return self._truth(op)
        if isinstance(op, arith.AddI | arith.SubI):
            known = self.modular.form(op.result).constant
            return known if known is not None and abs(known) <= MAX_EXTENT else None
        if (chosen := self._choice(op)) is not None:
            self.exact.equal[op.result] = chosen
        return chosen

    def _choice(self, op: Op) -> Value | None:
        if isinstance(op, py.WrapIndex):
            is_natural = _holds(self.subscripts, op, self.subscripts.form(op.position))
            return op.position if is_natural else None
        if isinstance(op, arith.MinSI | arith.MaxSI):
            for low, high in (op.operands, op.operands[::-1]):
                if _holds(self.exact, op, self.exact.form(high) - self.exact.form(low)):
                    return low if isinstance(op, arith.MinSI) else high
        return None

    def _truth(self, op: arith.CmpI) -> bool | None:
        for truth in (True, False):
            goals, is_complete = self.exact.inequalities(op.result, truth)
            if is_complete and all(_holds(self.exact, op, goal) for goal in goals):
                return truth
        return None


def _holds(prover: Prover, op: Op, goal: Form) -> bool:
    prover.at(op)
    return prover.prove(goal) == ()
