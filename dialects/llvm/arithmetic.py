"""LLVM's constants, arithmetic, comparisons and casts. An op's name is its instruction's."""

from __future__ import annotations

from collections.abc import Sequence

from dialects.llvm import types
from dialects.llvm.attributes import (
    FASTMATH,
    FLOAT_PREDICATE,
    INTEGER_PREDICATE,
    NO_FLAGS,
    OVERFLOW,
)
from ir import kinds
from ir.attributes import Attribute, FloatAttr, IntegerAttr
from ir.constraints import Derived, Same, bool_like
from ir.core import Op, Value
from ir.fields import flag, operand, prop, result, result_type
from ir.traits import NO_EFFECTS, PURE, SPECULATABLE
from ir.types import FloatType, IntegerType, Type, VectorType

T = Same(types.Compatible)
Integers = Same(types.Integers)
Floats = Same(types.Floats)
Comparable = Same(types.Integers | types.Pointers)

_OVERFLOW = "(`overflow` `` $overflow^)?"
_BINARY = "$lhs `,` $rhs {} attr-dict `:` type($out)"
_CAST = "$input {} attr-dict `:` type($input) `to` type($to)"


class Constant(Op, name="llvm.mlir.constant", traits=PURE):
    """A number, a vector, an array or a string."""

    value: Attribute = prop(kinds.ANY)
    type: Type = result_type(types.Compatible)
    format = "`(` $value `)` attr-dict `:` type($type)"

    def verify(self) -> None:
        if isinstance(self.value, IntegerAttr) and not isinstance(self.type, IntegerType):
            raise self.error("expected integer type")
        if isinstance(self.value, FloatAttr) and not isinstance(self.type, FloatType | IntegerType):
            raise self.error("expected float type")


class Placeholder(Op, traits=PURE):
    type: Type = result_type(types.Compatible)
    format = "attr-dict `:` type($type)"


class Undef(Placeholder, name="llvm.mlir.undef"):
    """Any bit pattern."""


class Poison(Placeholder, name="llvm.mlir.poison"):
    """A value that must not affect what the program does."""


class Zero(Placeholder, name="llvm.mlir.zero"):
    """All bits clear; for a pointer, null."""


class Binary(Op, traits=NO_EFFECTS):
    lhs: Value = operand(Integers)
    rhs: Value = operand(Integers)
    out: Value = result(Integers)
    format = _BINARY.format("")


class _Wrapping(Binary, traits=SPECULATABLE):
    overflow: frozenset[str] = prop(OVERFLOW, default=NO_FLAGS, name="overflowFlags")
    format = _BINARY.format(_OVERFLOW)


class _Exact(Binary):
    exact: bool = flag(default=False, name="isExact")
    format = "(`exact` $exact^)? " + _BINARY.format("")


class _FloatBinary(Binary, traits=SPECULATABLE):
    lhs: Value = operand(Floats)
    rhs: Value = operand(Floats)
    fastmath: frozenset[str] = prop(FASTMATH, default=NO_FLAGS, name="fastmathFlags")
    out: Value = result(Floats)


class Add(_Wrapping, name="llvm.add"):
    """The sum of integers."""


class Sub(_Wrapping, name="llvm.sub"):
    """The difference of integers."""


class Mul(_Wrapping, name="llvm.mul"):
    """The product of integers."""


class Shl(_Wrapping, name="llvm.shl"):
    """Shift left."""


class LShr(_Exact, name="llvm.lshr", traits=SPECULATABLE):
    """Shift right, filling with zeros."""


class AShr(_Exact, name="llvm.ashr", traits=SPECULATABLE):
    """Shift right, filling with the sign."""


class SDiv(_Exact, name="llvm.sdiv"):
    """The signed quotient, rounded toward zero."""


class UDiv(_Exact, name="llvm.udiv"):
    """The unsigned quotient."""


class SRem(Binary, name="llvm.srem"):
    """The signed remainder, with the sign of the dividend."""


class URem(Binary, name="llvm.urem"):
    """The unsigned remainder."""


class And(Binary, name="llvm.and", traits=SPECULATABLE):
    """Bitwise and."""


class Or(Binary, name="llvm.or", traits=SPECULATABLE):
    """Bitwise or."""

    disjoint: bool = flag(default=False, name="isDisjoint")
    format = "(`disjoint` $disjoint^)? " + _BINARY.format("")


class XOr(Binary, name="llvm.xor", traits=SPECULATABLE):
    """Bitwise exclusive or."""


class FAdd(_FloatBinary, name="llvm.fadd"):
    """The sum of floats."""


class FSub(_FloatBinary, name="llvm.fsub"):
    """The difference of floats."""


class FMul(_FloatBinary, name="llvm.fmul"):
    """The product of floats."""


class FDiv(_FloatBinary, name="llvm.fdiv"):
    """The quotient of floats."""


class FRem(_FloatBinary, name="llvm.frem"):
    """The remainder of floats, as C's `fmod`."""


class Unary(Op, traits=PURE):
    input: Value = operand(T)
    out: Value = result(T)
    format = "$input attr-dict `:` type($out)"


class Freeze(Unary, name="llvm.freeze"):
    """The operand, or some fixed value if that is poison."""


class FNeg(Unary, name="llvm.fneg"):
    """The float with its sign flipped."""

    input: Value = operand(Floats)
    fastmath: frozenset[str] = prop(FASTMATH, default=NO_FLAGS, name="fastmathFlags")
    out: Value = result(Floats)


class Comparison(Op, traits=PURE):
    predicate: str = prop(INTEGER_PREDICATE)
    lhs: Value = operand(Comparable)
    rhs: Value = operand(Comparable)
    out: Value = result(Derived(Comparable, bool_like))
    format = "$predicate $lhs `,` $rhs attr-dict `:` type($lhs)"


class ICmp(Comparison, name="llvm.icmp"):
    """Compare integers or pointers."""


class FCmp(Comparison, name="llvm.fcmp"):
    """Compare floats."""

    predicate: str = prop(FLOAT_PREDICATE)
    lhs: Value = operand(Floats)
    rhs: Value = operand(Floats)
    fastmath: frozenset[str] = prop(FASTMATH, default=NO_FLAGS, name="fastmathFlags")
    out: Value = result(Derived(Floats, bool_like))


class Select(Op, name="llvm.select", traits=PURE):
    """One of two values, or for a vector of conditions one of two in each lane."""

    condition: Value = operand(types.Bools)
    true_value: Value = operand(T)
    false_value: Value = operand(T)
    fastmath: frozenset[str] = prop(FASTMATH, default=NO_FLAGS, name="fastmathFlags")
    out: Value = result(T)
    format = (
        "$condition `,` $true_value `,` $false_value attr-dict `:` type($condition) `,` type($out)"
    )


class Cast(Op, traits=PURE):
    input: Value = operand(types.Compatible)
    to: Type = result_type(types.Compatible)
    format = _CAST.format("")

    def verify(self) -> None:
        if not isinstance(self, Bitcast) and _lanes(self.input.type) != _lanes(self.to):
            raise self.error("cannot change the number of elements")


def _lanes(type: Type) -> Sequence[int]:
    return type.shape if isinstance(type, VectorType) else ()


class _FromUnsigned(Cast):
    input: Value = operand(types.Integers)
    non_negative: bool = flag(default=False, name="nonNeg")
    format = "(`nneg` $non_negative^)? " + _CAST.format("")


class Trunc(Cast, name="llvm.trunc"):
    """Drop an integer's high bits."""

    overflow: frozenset[str] = prop(OVERFLOW, default=NO_FLAGS, name="overflowFlags")
    format = _CAST.format(_OVERFLOW)


class ZExt(_FromUnsigned, name="llvm.zext"):
    """Widen an unsigned integer."""


class UIToFP(_FromUnsigned, name="llvm.uitofp"):
    """An unsigned integer as the nearest float."""


class SExt(Cast, name="llvm.sext"):
    """Widen a signed integer."""


class SIToFP(Cast, name="llvm.sitofp"):
    """A signed integer as the nearest float."""


class FPToSI(Cast, name="llvm.fptosi"):
    """A float as a signed integer, rounded toward zero."""


class FPToUI(Cast, name="llvm.fptoui"):
    """A float as an unsigned integer, rounded toward zero."""


class FPExt(Cast, name="llvm.fpext"):
    """Widen a float."""


class FPTrunc(Cast, name="llvm.fptrunc"):
    """Round a float to a narrower type."""


class Bitcast(Cast, name="llvm.bitcast"):
    """The same bits as another type."""


class PtrToInt(Cast, name="llvm.ptrtoint"):
    """A pointer's address."""


class IntToPtr(Cast, name="llvm.inttoptr"):
    """A pointer to an address."""
