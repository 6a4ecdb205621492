"""Tests on subscripts that need the bounds of loops: the range test, and delinearisation."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from typing_extensions import override

from dialects import scf
from dialects.analysis.intervals import Intervals
from dialects.analysis.linear_forms import Form, LinearForms
from dialects.analysis.order import DefinitionOrder
from dialects.analysis.prover import Prover
from ir.core import Block, Op, Value


class SubscriptProver(Prover):
    """Like `LinearForms`, it assumes that the arithmetic of a subscript does not wrap."""

    def __init__(self, inner: Op) -> None:
        *_, root = inner, *inner.ancestors()
        super().__init__(Intervals(), DefinitionOrder(root))
        self._proved: dict[tuple[Block | None, Form], bool] = {}
        self._conditions: dict[tuple[Value, bool], tuple[list[Form], bool]] = {}

    @override
    def inequalities(self, condition: Value, holds: bool) -> tuple[list[Form], bool]:
        if (condition, holds) not in self._conditions:
            self._conditions[condition, holds] = super().inequalities(condition, holds)
        return self._conditions[condition, holds]

    @override
    def can_expand(self, op: Op) -> bool:
        return LinearForms.can_expand(self, op)

    def holds(self, op: Op, *goals: Form) -> bool:
        """Whether none of these is negative whenever an op runs."""
        for goal in goals:
            if (key := (op.parent, goal)) not in self._proved:
                self.at(op)
                self._proved[key] = self.prove(goal) == ()
            if not self._proved[key]:
                return False
        return True

    def avoids(self, op: Op, subscript: Form, fixed: Form) -> bool:
        """Whether an op's subscript is always above a fixed one, or always below it."""
        gap = subscript - fixed
        return self.holds(op, gap - 1) or self.holds(op, -gap - 1)

    def is_above(self, high: Form, op: Op, low: Form, varies: Callable[[Value], bool]) -> bool:
        """Whether the least value that one subscript takes is above all that an op's takes."""
        while moving := [atom for atom in high.atoms if varies(atom)]:
            atom = max(moving, key=self.order.__getitem__)
            loop, line = atom.block and atom.block.parent_op, high.split(atom)
            if not isinstance(loop, scf.For) or atom is not loop.variable or loop.unsigned:
                return False
            if line is None or (slope := line[0].constant) is None:
                return False
            end = self.form(loop.lower) if slope > 0 else self.form(loop.upper) - 1
            high = end * slope + line[1]
        return self.holds(op, high - low - 1)

    def delinearize(
        self, first: tuple[Op, Form], second: tuple[Op, Form], varies: Callable[[Value], bool]
    ) -> list[tuple[Form, Form]] | None:
        """Read two subscripts such as `i * m + j` as a pair of rows and a pair of columns."""
        for length in dict.fromkeys(_row_lengths(first[1] + second[1], varies)):
            rows, columns = zip(*(_divide(f, length) for _, f in (first, second)), strict=True)
            if not any(varies(atom) for row in rows for atom in row.atoms):
                continue
            pairs = zip((first[0], second[0]), columns, strict=True)
            if all(self.holds(op, column, length - column - 1) for op, column in pairs):
                return [(rows[0], rows[1]), (columns[0], columns[1])]
        return None


def _row_lengths(subscripts: Form, varies: Callable[[Value], bool]) -> Iterator[Form]:
    """What the varying atoms are multiplied by. `subscripts` is the sum of two."""
    for monomial, factor in subscripts.terms.items():
        fixed = [atom for atom in monomial if not varies(atom)]
        if len(fixed) < len(monomial):
            yield from map(Form.of, fixed)
            if abs(factor) >= 4:
                yield Form.of(abs(factor) // 2)


def _divide(form: Form, length: Form) -> tuple[Form, Form]:
    """The terms that are multiples of an atom or a number, divided by it, and the other terms."""
    if (number := length.constant) is None:
        return form.split(length.atoms[0]) or (Form.of(0), form)
    terms = form.terms.items()
    quotient = Form((term, n // number) for term, n in terms if not term or n % number == 0)
    return quotient, form - quotient * number
