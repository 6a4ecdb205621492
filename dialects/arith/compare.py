"""Comparisons and selection."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from dialects import ub
from dialects.arith.constants import scalar_int, scalar_of
from dialects.arith.elementwise import Constants, Elementwise, integer_range, width_of
from dialects.arith.flags import (
    FASTMATH,
    FASTMATH_FORMAT,
    FLOAT_PREDICATE,
    INTEGER_PREDICATE,
    NO_FLAGS,
)
from dialects.arith.integer import filled
from ir.attributes import Attribute, FloatAttr, IntegerAttr
from ir.constraints import AnyType, BoolLike, Derived, FloatLike, IntLike, Same, bool_like
from ir.core import Folded, Op, Value
from ir.fields import operand, prop, result
from ir.traits import SPECULATABLE
from ir.types import i1

if TYPE_CHECKING:
    from ir.text.parser import Parser
    from ir.text.printer import Printer

Integers = Same(IntLike)
Floats = Same(FloatLike)
T = Same(AnyType)

# A predicate is the set of outcomes for which it holds; `?` is "unordered".
_RELATIONS = {"eq": "=", "ne": "<>", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_INTEGER_OUTCOMES = {name: set(_RELATIONS[name[-2:]]) for name in INTEGER_PREDICATE.numbers}
_FLOAT_OUTCOMES = {
    **{f"o{name}": set(outcomes) for name, outcomes in _RELATIONS.items()},
    **{f"u{name}": {*outcomes, "?"} for name, outcomes in _RELATIONS.items()},
    "false": set(),
    "ord": set("<=>"),
    "uno": set("?"),
    "true": set("<=>?"),
}
_MIRROR = {"lt": "gt", "le": "ge", "gt": "lt", "ge": "le"}
_INVERSE = {"eq": "ne", "ne": "eq", "lt": "ge", "le": "gt", "gt": "le", "ge": "lt"}


def _outcome(a: float, b: float) -> str:
    return "<" if a < b else ">" if a > b else "=" if a == b else "?"


def _decide(holds_for: set[str], possible: set[str], out: Value) -> Attribute | None:
    """The result, if it is the same for every outcome that is possible."""
    if possible <= holds_for:
        return filled(1, out)
    return None if possible & holds_for else filled(0, out)


def mirrored(predicate: str) -> str:
    """The predicate that means the same with the operands swapped."""
    return predicate[:-2] + _MIRROR.get(predicate[-2:], predicate[-2:])


def inverted(op: CmpI | CmpF) -> str:
    """The predicate that holds exactly when the op's does not."""
    if isinstance(op, CmpI):
        return op.predicate[:-2] + _INVERSE[op.predicate[-2:]]
    wanted = _FLOAT_OUTCOMES["true"] - _FLOAT_OUTCOMES[op.predicate]
    return next(name for name, outcomes in _FLOAT_OUTCOMES.items() if outcomes == wanted)


def compared(predicate: str, *scalars: IntegerAttr) -> IntegerAttr:
    """Whether a predicate of `cmpi` holds for two integers."""
    a, b = (each.unsigned if predicate.startswith("u") else each.signed for each in scalars)
    return IntegerAttr(_outcome(a, b) in _INTEGER_OUTCOMES[predicate], i1)


class CmpI(Elementwise, name="arith.cmpi", traits=SPECULATABLE):
    """Compare two integers: `eq`, `ne`, or `s` or `u` before `lt`, `le`, `gt` or `ge`."""

    predicate: str = prop(INTEGER_PREDICATE)
    lhs: Value = operand(Integers)
    rhs: Value = operand(Integers)
    out: Value = result(Derived(Integers, bool_like))
    format = "$predicate `,` $lhs `,` $rhs attr-dict `:` type($lhs)"

    @property
    def signed(self) -> bool:
        return not self.predicate.startswith("u")

    def evaluate(self, *scalars: IntegerAttr) -> Attribute | None:
        return compared(self.predicate, *scalars)

    def simplify(self, constants: Constants) -> Folded:
        if self.lhs is self.rhs:
            return _decide(_INTEGER_OUTCOMES[self.predicate], {"="}, self.out)
        if (right := scalar_int(constants[1])) is None:
            return None
        ends = integer_range(width_of(self.lhs.type), self.signed)
        right = right if self.signed else right & ends[1]
        possible = {"=", *(_outcome(end, right) for end in ends)}
        return _decide(_INTEGER_OUTCOMES[self.predicate], possible, self.out)


class CmpF(Elementwise, name="arith.cmpf", traits=SPECULATABLE):
    """Compare two floats. With a NaN, predicates that start with `o` fail and with `u` hold."""

    predicate: str = prop(FLOAT_PREDICATE)
    lhs: Value = operand(Floats)
    rhs: Value = operand(Floats)
    fastmath: frozenset[str] = prop(FASTMATH, default=NO_FLAGS)
    out: Value = result(Derived(Floats, bool_like))
    format = f"$predicate `,` $lhs `,` $rhs {FASTMATH_FORMAT} attr-dict `:` type($lhs)"

    def evaluate(self, *scalars: FloatAttr) -> Attribute | None:
        a, b = scalars
        if width_of(a.type) > 64:
            return None
        return IntegerAttr(_outcome(a.value, b.value) in _FLOAT_OUTCOMES[self.predicate], i1)

    def simplify(self, constants: Constants) -> Folded:
        possible = "=?" if self.lhs is self.rhs else "<=>?"
        if any(each is not None and math.isnan(each.value) for each in map(scalar_of, constants)):
            possible = "?"
        return _decide(_FLOAT_OUTCOMES[self.predicate], set(possible), self.out)


class Select(Elementwise, name="arith.select", traits=SPECULATABLE):
    """One of two values, chosen whole by an `i1` or element by element by a mask."""

    condition: Value = operand(BoolLike)
    true_value: Value = operand(T)
    false_value: Value = operand(T)
    out: Value = result(T)

    def verify(self) -> None:
        mask = self.condition.type
        if mask is not i1 and mask is not bool_like(self.out.type):
            raise self.error(
                f"needs a condition that is i1 or has the shape of {self.out.type}, not {mask}"
            )

    def evaluate(self, *scalars: IntegerAttr) -> Attribute | None:
        return scalars[1] if scalars[0].value else scalars[2]

    def simplify(self, constants: Constants) -> Folded:
        condition, when_true, when_false = self.operands
        if (known := scalar_int(constants[0])) is not None:
            return when_true if known else when_false
        if when_true is when_false or ub.POISON in (constants[0], constants[2]):
            return when_true
        if constants[1] is ub.POISON or constants[1] is constants[2] is not None:
            return when_false
        test = condition.owner
        if isinstance(test, CmpI) and {*test.operands} == {when_true, when_false}:
            return {"eq": when_false, "ne": when_true}.get(test.predicate)
        return None

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        uses = parser.operands()
        attributes = parser.attr_dict()
        first = parser.colon_type()
        mask, type = (first, parser.type()) if parser.accept(",") else (i1, first)
        return parser.create(cls, parser.resolve_all(uses, [mask, type, type]), [type], attributes)

    def print(self, printer: Printer) -> None:
        printer.write(" ", self.operands)
        printer.attr_dict(self)
        mask = [] if self.condition.type is i1 else [self.condition.type]
        printer.write(" : ", [*mask, self.out.type])
