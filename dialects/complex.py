"""The complex dialect: arithmetic on complex numbers."""

from __future__ import annotations

from collections.abc import Sequence

from dialects.arith.flags import FASTMATH, FASTMATH_FORMAT, NO_FLAGS
from ir import kinds, traits
from ir.attributes import Attribute, FloatAttr
from ir.constraints import AnyComplex, AnyInt, Constraint, Derived, Same
from ir.core import Op, Value
from ir.fields import operand, prop, result, result_type
from ir.types import ComplexType, FloatType, Type, i1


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
        return [ComplexType(self.real.type)]


class _Unary(Op, traits=SCALAR):
    input: Value = operand(T)
    fastmath: frozenset[str] = prop(FASTMATH, default=NO_FLAGS)
    out: Value = result(T)
    format = f"$input {FASTMATH_FORMAT} attr-dict `:` type($input)"


class _ToReal(_Unary):
    out: Value = result(Part)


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


class Re(_ToReal, name="complex.re"):
    """The real part."""


class Im(_ToReal, name="complex.im"):
    """The imaginary part."""


class Abs(_ToReal, name="complex.abs"):
    """The magnitude."""


class Angle(_ToReal, name="complex.angle"):
    """The argument, from -pi to pi."""


class Neg(_Unary, name="complex.neg"):
    """The negation."""


class Conj(_Unary, name="complex.conj"):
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
