"""The ub dialect: values and places that a correct program never depends on."""

from __future__ import annotations

from collections.abc import Sequence

from ir import kinds, registry, traits
from ir.attributes import Attribute
from ir.core import Op
from ir.fields import prop, result_type
from ir.interfaces import Inliner
from ir.types import Type


class PoisonAttr(Attribute, name="ub.poison"):
    """Stands for any value at all."""


POISON = PoisonAttr()


class Poison(Op, name="ub.poison", traits=traits.PURE | traits.CONSTANT):
    """A value that must not affect what the program does."""

    type: Type = result_type()
    value: Attribute = prop(kinds.instance_of(PoisonAttr), default=POISON)
    format = "attr-dict (`<` qualified($value)^ `>`)? `:` type($type)"

    def fold(self, constants: Sequence[Attribute | None]) -> Attribute:
        return self.value


class Unreachable(Op, name="ub.unreachable", traits=traits.TERMINATOR):
    """Ends a block that never runs to its end."""

    format = "attr-dict"


def _materialize(attribute: Attribute, type: Type) -> Op | None:
    return Poison(type) if attribute is POISON else None


registry.dialect("ub").materialize = _materialize
Inliner.attach("ub")(Inliner)
