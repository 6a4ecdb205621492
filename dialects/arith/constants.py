"""`arith.constant`, and the ways between Python numbers and constants."""

from __future__ import annotations

from collections.abc import Sequence

from dialects import ub
from ir import kinds, registry, traits
from ir.attributes import Attribute, FloatAttr, IntegerAttr, TypedAttribute
from ir.constraints import AnyType, Same
from ir.core import Op, Value
from ir.elements import DenseElementsAttr, ElementsAttr
from ir.fields import prop, result
from ir.types import (
    ComplexType,
    ContainerType,
    FloatType,
    IntegerType,
    ShapedType,
    Type,
    VectorType,
    element_type,
    i1,
    index,
)

T = Same(AnyType)


class Constant(Op, name="arith.constant", traits=traits.PURE | traits.CONSTANT):
    """An integer, a float, or a vector or tensor of them."""

    value: TypedAttribute = prop(kinds.TYPED, typed=T)
    out: Value = result(T)
    format = "attr-dict $value"

    def verify(self) -> None:
        value, type = self.value, self.value.type
        if isinstance(type, IntegerType) and type.signedness != "signless":
            raise self.error("integer return type must be signless")
        if not isinstance(value, IntegerAttr | FloatAttr | ElementsAttr):
            raise self.error("value must be an integer, float, or elements attribute")
        if isinstance(type, VectorType) and any(type.scalable) and not _is_splat(value):
            raise self.error("can only fill a scalable vector with a splat")

    def fold(self, constants: Sequence[Attribute | None]) -> Attribute:
        return self.properties["value"]

    def result_names(self) -> Sequence[str]:
        value = self.value
        if not isinstance(value, IntegerAttr):
            return ["cst"]
        if value.type is i1:
            return ["true" if value.value else "false"]
        return [f"c{value.signed}" if value.type is index else f"c{value.signed}_{value.type}"]


def _is_splat(attribute: Attribute | None) -> bool:
    return isinstance(attribute, DenseElementsAttr) and attribute.is_splat


def has_constants(type: Type) -> bool:
    """A tensor whose shape is not fully known has none."""
    return type.is_static if isinstance(type, ShapedType) else not isinstance(type, ContainerType)


def number_attribute(number: float, type: Type) -> TypedAttribute:
    """A number as a constant of `type`, repeated if that is a vector or tensor."""
    if isinstance(type, ShapedType):
        return DenseElementsAttr.splat(type, number)
    if isinstance(type, FloatType):
        return FloatAttr(number, type)
    if isinstance(number, float) and not number.is_integer():
        raise TypeError(f"{number!r} is not a value of type {type}")
    return IntegerAttr(int(number), type)


def constant(number: float, type: Type) -> Value:
    """Build a constant. For a vector or tensor, every element is `number`."""
    return Constant(number_attribute(number, type)).result


def scalar_of(attribute: Attribute | None) -> IntegerAttr | FloatAttr | None:
    """The one number that a scalar or a splat holds."""
    if isinstance(attribute, DenseElementsAttr):
        if not attribute.is_splat or isinstance(attribute.type.element, ComplexType):
            return None
        attribute = attribute.item()
    return attribute if isinstance(attribute, IntegerAttr | FloatAttr) else None


def constant_value(value: Value) -> int | float | None:
    """The number that a scalar or a splat is known to be. Integers but `i1` are signed."""
    scalar = scalar_of(value.constant)
    return None if scalar is None else scalar.value


def constant_int(value: Value) -> int | None:
    """Like `constant_value`, for integers only."""
    scalar = scalar_of(value.constant)
    return scalar.value if isinstance(scalar, IntegerAttr) else None


def scalar_int(attribute: Attribute | None) -> int | None:
    """The integer that a scalar or a splat holds, as a signed number: `true` is -1."""
    scalar = scalar_of(attribute)
    return scalar.signed if isinstance(scalar, IntegerAttr) else None


def materialize(attribute: Attribute, type: Type) -> Op | None:
    """The op for a constant that something folded to."""
    if attribute is ub.POISON:
        return ub.Poison(type)
    if not isinstance(attribute, IntegerAttr | FloatAttr | ElementsAttr):
        return None
    signless = getattr(element_type(type), "signedness", "signless") == "signless"
    return Constant(attribute) if attribute.type is type and signless else None


registry.dialect("arith").materialize = materialize
