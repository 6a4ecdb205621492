"""The complex dialect: arithmetic on complex numbers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar, Self

from dialects.arith.constants import materialize
from dialects.arith.elementwise import Constants, width_of
from dialects.arith.flags import FASTMATH, FASTMATH_FORMAT, NO_FLAGS
from ir import kinds, registry, traits
from ir.attributes import ArrayAttr, Attribute, FloatAttr, TypedAttribute
from ir.constraints import AnyComplex, AnyInt, Constraint, Derived, Same
from ir.core import Folded, Op, Value
from ir.fields import operand, prop, result, result_type
from ir.interfaces import Inliner
from ir.types import ComplexType, FloatType, IntegerType, Type, i1

if TYPE_CHECKING:
    from ir.text.parser import Parser
    from ir.text.printer import Printer


class NumberAttr(TypedAttribute, name="complex.number"):
    """`#complex.number<:f64 1.0, 0.0>`: a complex number as an attribute."""

    real: FloatAttr
    imaginary: FloatAttr

    @property
    def type(self) -> Type:
        return ComplexType(self.real.type)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        parser.expect("<")
        part = parser.colon_type()
        parts = parser.separated(lambda: parser.attribute(part))
        parser.expect(">")
        if parser.accept(":"):
            parser.type()
        match parts:
            case [FloatAttr() as real, FloatAttr() as imaginary]:
                return cls(real, imaginary)
        raise parser.error("expected the two float parts of a complex number")

    def print(self, printer: Printer) -> None:
        parts = [printer.untyped(self.real), printer.untyped(self.imaginary)]
        printer.write("<:", self.real.type, " ", parts, "> : ", self.type)


def part_type(type: Type) -> Type:
    """The type of a complex number's real and imaginary parts."""
    return type.element if isinstance(type, ComplexType) else type


FloatComplex = Constraint(
    "a complex number with float parts",
    lambda type: isinstance(type, ComplexType) and isinstance(type.element, FloatType),
)
T = Same(FloatComplex)
Part = Derived(T, part_type)
SCALAR = traits.PURE | traits.ELEMENTWISE


class Constant(Op, name="complex.constant", traits=traits.PURE | traits.CONSTANT):
    """A complex number, from the attributes of its two parts."""

    value: Sequence[Attribute] = prop(kinds.array_of(kinds.ANY))
    type: Type = result_type(AnyComplex)
    format = "$value attr-dict `:` type($type)"
    result_name = "cst"

    def verify(self) -> None:
        part = part_type(self.type)
        if len(self.value) != 2 or any(
            getattr(each, "type", None) is not part for each in self.value
        ):
            raise self.error(f"requires 'value' to be an array of two numbers of type {part}")

    def fold(self, constants: Constants) -> Attribute:
        return self.properties["value"]


def constant(number: complex, type: Type) -> Value:
    """Build a constant of a complex type."""
    parts = [FloatAttr(part, part_type(type)) for part in (number.real, number.imag)]
    return Constant(parts, type).result


class Create(Op, name="complex.create", traits=traits.PURE):
    """A complex number from its two parts."""

    real: Value = operand(Part)
    imaginary: Value = operand(Part)
    out: Value = result(T)
    format = "$real `,` $imaginary attr-dict `:` type($out)"

    def infer_types(self) -> Sequence[Type]:
        if not isinstance(self.real.type, FloatType):
            raise self.error(f"takes floats, not {self.real.type}")
        return [ComplexType(self.real.type)]

    def fold(self, constants: Constants) -> Folded:
        real, imaginary = self.real.owner, self.imaginary.owner
        if isinstance(real, Re) and isinstance(imaginary, Im) and real.input is imaginary.input:
            return real.input
        parts = [part for part in constants if isinstance(part, FloatAttr)]
        return ArrayAttr(parts) if len(parts) == 2 else None


class Bitcast(Op, name="complex.bitcast", traits=traits.PURE):
    """The bits of a complex number as one integer or float, or the other way round."""

    input: Value = operand()
    to: Type = result_type()
    format = "$input attr-dict `:` type($input) `to` type($to)"

    def verify(self) -> None:
        types = [self.input.type, self.to]
        if types[0] is types[1]:
            return
        whole, pair = sorted(types, key=AnyComplex.accepts)
        if not isinstance(whole, IntegerType | FloatType) or not isinstance(pair, ComplexType):
            raise self.error("casts between a complex number and an integer or float")
        if whole.width != 2 * width_of(pair.element):
            raise self.error(f"needs types of one width, not {types[0]} and {types[1]}")

    def fold(self, constants: Constants) -> Folded:
        inner = self.input.owner
        if isinstance(inner, Bitcast) and inner.input.type is self.to:
            return inner.input
        return self.input if self.input.type is self.to else None


class _Unary(Op, traits=SCALAR):
    input: Value = operand(T)
    fastmath: frozenset[str] = prop(FASTMATH, default=NO_FLAGS)
    out: Value = result(T)
    format = f"$input {FASTMATH_FORMAT} attr-dict `:` type($input)"


class _ToReal(_Unary):
    out: Value = result(Part)


class _Part(_ToReal):
    position: ClassVar[int]

    def fold(self, constants: Constants) -> Folded:
        if isinstance(constants[0], ArrayAttr):
            return constants[0].items[self.position]
        source = self.input.owner
        return source.operands[self.position] if isinstance(source, Create) else None


class _Involution(_Unary):
    def fold(self, constants: Constants) -> Folded:
        inner = self.input.owner
        return inner.input if isinstance(inner, type(self)) else None


class _Binary(Op, traits=SCALAR):
    lhs: Value = operand(T)
    rhs: Value = operand(T)
    fastmath: frozenset[str] = prop(FASTMATH, default=NO_FLAGS)
    out: Value = result(T)
    format = f"$lhs `,` $rhs {FASTMATH_FORMAT} attr-dict `:` type($out)"


class _Comparison(Op, traits=SCALAR):
    lhs: Value = operand(T)
    rhs: Value = operand(T)
    out: Value = result(i1)
    format = "$lhs `,` $rhs attr-dict `:` type($lhs)"


class Powi(Op, name="complex.powi", traits=SCALAR):
    """A complex number to an integer power."""

    lhs: Value = operand(T)
    rhs: Value = operand(AnyInt)
    fastmath: frozenset[str] | None = prop(FASTMATH, default=None)
    out: Value = result(T)
    format = f"$lhs `,` $rhs {FASTMATH_FORMAT} attr-dict `:` type($out) `,` type($rhs)"


class Re(_Part, name="complex.re"):
    """The real part."""

    position = 0


class Im(_Part, name="complex.im"):
    """The imaginary part."""

    position = 1


class Abs(_ToReal, name="complex.abs"):
    """The magnitude."""


class Angle(_ToReal, name="complex.angle"):
    """The argument, from -pi to pi."""


class Neg(_Involution, name="complex.neg"):
    """The negation."""


class Conj(_Involution, name="complex.conj"):
    """The conjugate."""


class Sign(_Unary, name="complex.sign"):
    """The number scaled to magnitude one, or zero."""


class Sqrt(_Unary, name="complex.sqrt"):
    """The principal square root."""


class Rsqrt(_Unary, name="complex.rsqrt"):
    """One over the square root."""


class Exp(_Unary, name="complex.exp"):
    """`e ** z`."""


class Expm1(_Unary, name="complex.expm1"):
    """`e ** z - 1`, accurate near zero."""


class Log(_Unary, name="complex.log"):
    """The principal logarithm."""


class Log1p(_Unary, name="complex.log1p"):
    """`log(1 + z)`, accurate near zero."""


class Sin(_Unary, name="complex.sin"):
    """The sine."""


class Cos(_Unary, name="complex.cos"):
    """The cosine."""


class Tan(_Unary, name="complex.tan"):
    """The tangent."""


class Tanh(_Unary, name="complex.tanh"):
    """The hyperbolic tangent."""


class Add(_Binary, name="complex.add"):
    """The sum."""


class Sub(_Binary, name="complex.sub"):
    """The difference."""


class Mul(_Binary, name="complex.mul"):
    """The product."""


class Div(_Binary, name="complex.div"):
    """The quotient."""


class Pow(_Binary, name="complex.pow"):
    """The first operand to the power of the second."""


class Atan2(_Binary, name="complex.atan2"):
    """The inverse tangent of `lhs / rhs`."""


class Equal(_Comparison, name="complex.eq"):
    """Whether both parts are equal."""


class NotEqual(_Comparison, name="complex.neq"):
    """Whether either part differs."""


def _materialize(attribute: Attribute, type: Type) -> Op | None:
    if isinstance(attribute, ArrayAttr) and isinstance(type, ComplexType):
        return Constant(attribute.items, type)
    return materialize(attribute, type)


registry.dialect("complex").materialize = _materialize
Inliner.attach("complex")(Inliner)
