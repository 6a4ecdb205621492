"""Integer values as polynomials over other values, and back again."""

from __future__ import annotations

from math import prod

from typing_extensions import override

from dialects import arith, py
from dialects.arith.elementwise import width_of
from dialects.arith.expr import Expr
from dialects.shaped.mixed import Index
from ir.analysis.polynomials import Polynomial
from ir.core import Op, Value
from ir.support.deep import deep
from ir.types import Type, index

Form = Polynomial[Value]


class LinearForms:
    """Expands values through 64-bit additions, subtractions, multiplications and index casts.

    It assumes that none of these wraps, which holds of a subscript that is used without raising.
    `Prover` is the subclass that assumes nothing.
    """

    max_terms: float = 16
    """A value with a longer form stays an atom."""

    def __init__(self) -> None:
        self.equal: dict[Value, Value] = {}
        """Substitutions, which the caller must add before it asks for a form that needs them."""
        self._known: dict[Value, Form] = {}

    @deep
    def form(self, value: Index) -> Form:
        if isinstance(value, int):
            return Form.of(value)
        return self.form(self.equal[value]) if value in self.equal else self.cached(value)

    def cached(self, value: Value) -> Form:
        if value not in self._known:
            self._known[value] = self.expand(value)
        return self._known[value]

    def can_expand(self, op: Op) -> bool:
        """Whether an op is to be read as exact arithmetic, if it is arithmetic at all."""
        return all(width_of(value.type) == 64 for value in (op.result, *op.operands))

    def expand(self, value: Value) -> Form:
        op, form = value.owner, Form.of(value)
        if isinstance(known := arith.constant_value(value), int):
            return Form.of(known) if isinstance(op, Op) and self.can_expand(op) else form
        if isinstance(op, arith.IndexCast) and self.can_expand(op):
            return self.form(op.operands[0])
        if not isinstance(op, arith.AddI | arith.SubI | arith.MulI) or not self.can_expand(op):
            return form
        expanded: Form = op.compute(*map(self.form, op.operands))
        return expanded if len(expanded.terms) <= self.max_terms else form


class LikelyForms(LinearForms):
    """Takes indices not to be negative, and constant bounds of slices not to be clipped.

    So `u[n - 1]` is the neighbour of `u[n - 2]`. It is a guess, which only a test can confirm.
    """

    @override
    def expand(self, value: Value) -> Form:
        op = value.owner
        if isinstance(op, py.WrapIndex):
            return self.form(op.position)
        if isinstance(op, arith.MinSI) and (bound := arith.constant_int(op.rhs)) is not None:
            return Form.of(bound)
        return super().expand(value)

    def guess(self, form: Form) -> Form:
        terms = form.terms.items()
        return sum(
            (prod(map(self.form, atoms), start=Form.of(n)) for atoms, n in terms), Form.of(0)
        )


def build_form(form: Form, type: Type = index) -> Expr:
    """Build a form's value. Its atoms are converted to `type`, as signed."""
    cast = {atom: arith.resize(atom, type) for atom in form.atoms}
    terms = [Expr.product([*(cast[a] for a in term), n]) for term, n in form.terms.items() if term]
    return Expr.sum([*terms, Expr(form.offset, type)])
