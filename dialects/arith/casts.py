"""Conversions between number types."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import ClassVar

from dialects.arith.elementwise import (
    Constants,
    Elementwise,
    bits_of,
    integer_range,
    require_same_shape,
    width_of,
)
from dialects.arith.flags import (
    FASTMATH,
    FASTMATH_FORMAT,
    NO_FLAGS,
    OVERFLOW,
    OVERFLOW_FORMAT,
    ROUNDING_FORMAT,
    ROUNDING_MODE,
)
from dialects.arith.floating import fits_python
from ir.attributes import Attribute, FloatAttr, IntegerAttr
from ir.constraints import (
    AnyFloat,
    AnyIndex,
    AnyInt,
    FloatLike,
    IntLike,
    RankedMemRef,
    container,
    like,
)
from ir.core import Folded, Value
from ir.fields import operand, prop, result_type
from ir.traits import SPECULATABLE
from ir.types import ContainerType, FloatType, TensorType, Type, element_type, index

FixedIntLike = like(AnyInt)
IndexCastable = IntLike | container(RankedMemRef, AnyInt | AnyIndex)
Bitcastable = like(AnyInt | AnyFloat) | container(RankedMemRef, AnyInt | AnyFloat)

TYPES_FORMAT = "attr-dict `:` type($input) `to` type($to)"
SCALED_TYPES_FORMAT = "attr-dict `:` type($input) `,` type($scale) `to` type($to)"
WIDTH_RULES: dict[str, Callable[[int, int], bool]] = {
    "wider than": operator.gt,
    "narrower than": operator.lt,
    "as wide as": operator.eq,
}


class Cast(Elementwise, traits=SPECULATABLE):
    """Converts `input` to the type `to`, which has the same shape."""

    input: Value = operand()
    to: Type = result_type()
    format = f"$input {TYPES_FORMAT}"

    signed: ClassVar[bool] = True
    """How the integer side, if there is one, is read."""
    width_rule: ClassVar[str | None] = None

    def verify(self) -> None:
        source, target = self.input.type, self.to
        require_same_shape(self, source, target)
        if isinstance(source, TensorType) and source.with_element(element_type(target)) != target:
            raise self.error(f"cannot change a tensor's shape or encoding: {source} to {target}")
        rule = self.width_rule
        if rule is not None and not WIDTH_RULES[rule](width_of(target), width_of(source)):
            raise self.error(f"result type {target} must be {rule} operand type {source}")


class IntegerCast(Cast):
    """Converts between integer types, dropping high bits or adding them."""

    input: Value = operand(FixedIntLike)
    to: Type = result_type(FixedIntLike)

    def evaluate(self, *scalars: IntegerAttr) -> Attribute | None:
        (x,) = scalars
        return IntegerAttr(x.signed if self.signed else x.unsigned, element_type(self.to))

    def simplify(self, constants: Constants) -> Folded:
        inner = self.input.owner
        if isinstance(inner, IntegerCast) and inner.input.type is self.to:
            return inner.input if width_of(inner.to) >= width_of(self.to) else None
        return None


class ExtSI(IntegerCast, name="arith.extsi"):
    """Widen an integer, repeating its sign bit."""

    width_rule = "wider than"


class ExtUI(IntegerCast, name="arith.extui"):
    """Widen an integer with zeros."""

    width_rule = "wider than"
    signed = False


class TruncI(IntegerCast, name="arith.trunci"):
    """Keep an integer's low bits."""

    overflow: frozenset[str] = prop(OVERFLOW, default=NO_FLAGS, name="overflowFlags")
    format = f"$input {OVERFLOW_FORMAT} {TYPES_FORMAT}"
    width_rule = "narrower than"


class _IndexCast(IntegerCast):
    input: Value = operand(IndexCastable)
    to: Type = result_type(IndexCastable)

    def verify(self) -> None:
        super().verify()
        if (element_type(self.input.type) is index) == (element_type(self.to) is index):
            raise self.error(f"casts to or from index, not {self.input.type} to {self.to}")


class IndexCast(_IndexCast, name="arith.index_cast"):
    """Convert between `index` and a signed integer."""


class IndexCastUI(_IndexCast, name="arith.index_castui"):
    """Convert between `index` and an unsigned integer."""

    signed = False


def resize(value: Value, to: Type, *, signed: bool = True) -> Value:
    """Build the cast, if one is needed, from one integer or index type to another."""
    if value.type is to:
        return value
    if index in (element_type(value.type), element_type(to)):
        return (IndexCast if signed else IndexCastUI)(value, to).result
    if width_of(to) < width_of(value.type):
        return TruncI(value, to).result
    return (ExtSI if signed else ExtUI)(value, to).result


class _IntegerToFloat(Cast):
    input: Value = operand(FixedIntLike)
    to: Type = result_type(FloatLike)

    def evaluate(self, *scalars: IntegerAttr) -> Attribute | None:
        (x,), target = scalars, element_type(self.to)
        number = x.signed if self.signed else x.unsigned
        return FloatAttr(number, target) if fits_python(target) else None


class SIToFP(_IntegerToFloat, name="arith.sitofp"):
    """The float nearest to a signed integer."""


class UIToFP(_IntegerToFloat, name="arith.uitofp"):
    """The float nearest to an unsigned integer."""

    signed = False


class _FloatToInteger(Cast):
    input: Value = operand(FloatLike)
    to: Type = result_type(FixedIntLike)

    def evaluate(self, *scalars: FloatAttr) -> Attribute | None:
        (x,) = scalars
        least, greatest = integer_range(width_of(self.to), self.signed)
        if fits_python(x.type) and math.isfinite(x.value) and least <= int(x.value) <= greatest:
            return IntegerAttr(int(x.value), element_type(self.to))
        return None


class FPToSI(_FloatToInteger, name="arith.fptosi"):
    """Round toward zero to a signed integer; poison if that does not fit."""


class FPToUI(_FloatToInteger, name="arith.fptoui"):
    """Round toward zero to an unsigned integer; poison if that does not fit."""

    signed = False


class _FloatCast(Cast):
    input: Value = operand(FloatLike)
    to: Type = result_type(FloatLike)

    def evaluate(self, *scalars: FloatAttr) -> Attribute | None:
        (x,), target = scalars, element_type(self.to)
        if width_of(x.type) > 64:
            return None
        nearest = FloatAttr(x.value, target)
        return nearest if nearest.value == x.value or self.rounds_to_nearest() else None

    def rounds_to_nearest(self) -> bool:
        return fits_python(element_type(self.to))


class ExtF(_FloatCast, name="arith.extf"):
    """Widen a float."""

    fastmath: frozenset[str] | None = prop(FASTMATH, default=None)
    format = f"$input {FASTMATH_FORMAT} {TYPES_FORMAT}"
    width_rule = "wider than"


class TruncF(_FloatCast, name="arith.truncf"):
    """Narrow a float, by default to the nearest value."""

    rounding: str | None = prop(ROUNDING_MODE, default=None, name="roundingmode")
    fastmath: frozenset[str] | None = prop(FASTMATH, default=None)
    format = f"$input {ROUNDING_FORMAT} {FASTMATH_FORMAT} {TYPES_FORMAT}"
    width_rule = "narrower than"

    def rounds_to_nearest(self) -> bool:
        return self.rounding in (None, "to_nearest_even") and super().rounds_to_nearest()

    def simplify(self, constants: Constants) -> Folded:
        inner = self.input.owner
        if isinstance(inner, ExtF) and inner.input.type is self.to and width_of(inner.to) >= 32:
            return inner.input
        return None


class _ScalingCast(Cast):
    input: Value = operand(FloatLike)
    to: Type = result_type(FloatLike)
    scale: Value = operand(FloatLike)

    def verify(self) -> None:
        super().verify()
        if isinstance(self.scale.type, ContainerType):
            require_same_shape(self, self.scale.type, self.to)


class ScalingExtF(_ScalingCast, name="arith.scaling_extf"):
    """Widen a float and multiply it by a power of two."""

    fastmath: frozenset[str] | None = prop(FASTMATH, default=None)
    format = f"$input `,` $scale {FASTMATH_FORMAT} {SCALED_TYPES_FORMAT}"
    width_rule = "wider than"


class ScalingTruncF(_ScalingCast, name="arith.scaling_truncf"):
    """Divide a float by a power of two and narrow it."""

    rounding: str | None = prop(ROUNDING_MODE, default=None, name="roundingmode")
    fastmath: frozenset[str] | None = prop(FASTMATH, default=None)
    format = f"$input `,` $scale {ROUNDING_FORMAT} {FASTMATH_FORMAT} {SCALED_TYPES_FORMAT}"
    width_rule = "narrower than"


class Bitcast(Cast, name="arith.bitcast"):
    """The same bits as another type."""

    input: Value = operand(Bitcastable)
    to: Type = result_type(Bitcastable)
    width_rule = "as wide as"

    def evaluate(self, *scalars: IntegerAttr | FloatAttr) -> Attribute | None:
        bits, target = bits_of(scalars[0]), element_type(self.to)
        if isinstance(target, FloatType):
            return FloatAttr.from_bits(bits, target)
        return IntegerAttr(bits, target)

    def simplify(self, constants: Constants) -> Folded:
        inner = self.input.owner
        if isinstance(inner, Bitcast) and inner.input.type is self.to:
            return inner.input
        return self.input if self.input.type is self.to else None
