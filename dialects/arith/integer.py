"""Integer arithmetic. Integers have no sign: each op says how it reads their bits."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import ClassVar

from dialects.arith.constants import constant_int, has_constants, number_attribute, scalar_int
from dialects.arith.elementwise import (
    Constants,
    Elementwise,
    fold_elements,
    integer_range,
    width_of,
)
from dialects.arith.flags import NO_FLAGS, OVERFLOW, OVERFLOW_FORMAT
from ir.attributes import Attribute, IntegerAttr
from ir.constraints import Derived, IntLike, Same, bool_like
from ir.core import Folded, Op, Value
from ir.fields import flag, operand, prop, result
from ir.interfaces import Speculatable
from ir.traits import COMMUTATIVE, SPECULATABLE
from ir.types import element_type

T = Same(IntLike)
ALL_ONES = -1


class IntegerBinary(Elementwise):
    """An op on two integers of one type. The class variables say how it folds."""

    lhs: Value = operand(T)
    rhs: Value = operand(T)
    out: Value = result(T)
    format = "$lhs `,` $rhs attr-dict `:` type($out)"

    compute: ClassVar[Callable[..., int]]
    signed: ClassVar[bool] = True
    neutral: ClassVar[int | None] = None
    """The right operand that gives the left one."""
    absorbing: ClassVar[int | None] = None
    """The right operand that gives itself."""

    @staticmethod
    def is_defined(a: int, b: int, width: int) -> bool:
        return True

    def evaluate(self, *scalars: IntegerAttr) -> Attribute | None:
        a, b = (each.signed if self.signed else each.unsigned for each in scalars)
        if not self.is_defined(a, b, width_of(self.out.type)):
            return None
        return IntegerAttr(type(self).compute(a, b), scalars[0].type)

    def simplify(self, constants: Constants) -> Folded:
        right = scalar_int(constants[1])
        if right is not None:
            if right == self.neutral:
                return self.lhs
            if right == self.absorbing:
                return constants[1]
        return self.cancel()

    def cancel(self) -> Folded:
        """What the result equals because of how the operands were computed."""
        return None


def filled(number: int, like: Value) -> Attribute | None:
    """A constant of a value's type, unless that is a tensor of unknown shape."""
    return number_attribute(number, like.type) if has_constants(like.type) else None


def _other_operand(op: object, cls: type[IntegerBinary], value: Value) -> Value | None:
    """If `op` is a `cls` of `value` and another operand, in either order, that operand."""
    if isinstance(op, cls) and value in op.operands:
        return op.rhs if op.lhs is value else op.lhs
    return None


def complemented(value: Value) -> Value | None:
    """The `x` of which a value is `~x`."""
    owner = value.owner
    if isinstance(owner, XOrI) and scalar_int(owner.rhs.constant) == ALL_ONES:
        return owner.lhs
    return None


class _Wrapping(IntegerBinary, traits=SPECULATABLE):
    overflow: frozenset[str] = prop(OVERFLOW, default=NO_FLAGS, name="overflowFlags")
    format = f"$lhs `,` $rhs {OVERFLOW_FORMAT} attr-dict `:` type($out)"


class _Exact(IntegerBinary):
    exact: bool = flag(default=False, name="isExact")
    format = "$lhs `,` $rhs (`exact` $exact^)? attr-dict `:` type($out)"


class AddI(_Wrapping, name="arith.addi", traits=COMMUTATIVE):
    """The sum, wrapping on overflow."""

    compute = operator.add
    neutral = 0

    def cancel(self) -> Folded:
        for difference, other in (self.operands, self.operands[::-1]):
            if isinstance(difference.owner, SubI) and difference.owner.rhs is other:
                return difference.owner.lhs
        return None


class SubI(_Wrapping, name="arith.subi"):
    """The difference, wrapping on overflow."""

    compute = operator.sub
    neutral = 0

    def cancel(self) -> Folded:
        lhs, rhs = self.operands
        if lhs is rhs:
            return filled(0, self.out)
        if isinstance(rhs.owner, SubI) and rhs.owner.lhs is lhs:
            return rhs.owner.rhs
        return _other_operand(lhs.owner, AddI, rhs)


class MulI(_Wrapping, name="arith.muli", traits=COMMUTATIVE):
    """The product, wrapping on overflow."""

    compute = operator.mul
    neutral = 1
    absorbing = 0

    def result_names(self) -> Sequence[str]:
        for count, scale in (self.operands, self.operands[::-1]):
            is_scale = isinstance(scale.owner, Op) and scale.owner.name == "vector.vscale"
            if is_scale and (number := constant_int(count)) is not None:
                return [f"c{number}_vscale"]
        return ()


class _Shift(IntegerBinary, traits=SPECULATABLE):
    neutral = 0

    @staticmethod
    def is_defined(a: int, b: int, width: int) -> bool:
        return 0 <= b < width


class ShLI(_Wrapping, _Shift, name="arith.shli"):
    """Shift left. Shifting by the width or more gives poison."""

    compute = operator.lshift
    signed = False


class ShRSI(_Exact, _Shift, name="arith.shrsi"):
    """Shift right, repeating the sign bit."""

    compute = operator.rshift


class ShRUI(_Exact, _Shift, name="arith.shrui"):
    """Shift right, filling with zeros."""

    compute = operator.rshift
    signed = False


def _toward_zero(a: int, b: int) -> int:
    return a // b if (a < 0) == (b < 0) else -(-a // b)


def _upward(a: int, b: int) -> int:
    return -(-a // b)


def _truncated_remainder(a: int, b: int) -> int:
    return a - b * _toward_zero(a, b)


class _Division(IntegerBinary, Speculatable):
    neutral = 1

    @staticmethod
    def is_defined(a: int, b: int, width: int) -> bool:
        least, _ = integer_range(width, signed=True)
        return b != 0 and (a, b) != (least, -1)

    def is_speculatable(self) -> bool:
        divisor = scalar_int(self.rhs.constant)
        return divisor not in (None, 0) and not (self.signed and divisor == -1)

    def cancel(self) -> Folded:
        product = self.lhs.owner
        if isinstance(product, MulI) and ("nsw" if self.signed else "nuw") in product.overflow:
            return _other_operand(product, MulI, self.rhs) if constant_int(self.rhs) else None
        return None


class _Remainder(_Division):
    def simplify(self, constants: Constants) -> Folded:
        return filled(0, self.out) if scalar_int(constants[1]) == 1 else None


class DivSI(_Exact, _Division, name="arith.divsi"):
    """The signed quotient, rounded toward zero."""

    compute = _toward_zero


class DivUI(_Exact, _Division, name="arith.divui"):
    """The unsigned quotient, rounded down."""

    compute = operator.floordiv
    signed = False


class FloorDivSI(_Division, name="arith.floordivsi"):
    """The signed quotient, rounded down."""

    compute = operator.floordiv


class CeilDivSI(_Division, name="arith.ceildivsi"):
    """The signed quotient, rounded up."""

    compute = _upward


class CeilDivUI(_Division, name="arith.ceildivui"):
    """The unsigned quotient, rounded up."""

    compute = _upward
    signed = False


class RemSI(_Remainder, name="arith.remsi"):
    """The signed remainder, with the dividend's sign."""

    compute = _truncated_remainder


class RemUI(_Remainder, name="arith.remui"):
    """The unsigned remainder."""

    compute = operator.mod
    signed = False


class _Idempotent(IntegerBinary, traits=SPECULATABLE | COMMUTATIVE):
    def cancel(self) -> Folded:
        for whole, part in (self.operands, self.operands[::-1]):
            if whole is part or _other_operand(whole.owner, type(self), part):
                return whole
        return None


class _Logical(_Idempotent):
    def cancel(self) -> Folded:
        dual = OrI if isinstance(self, AndI) else AndI
        for whole, part in (self.operands, self.operands[::-1]):
            if complemented(whole) is part and self.absorbing is not None:
                return filled(self.absorbing, self.out)
            if _other_operand(whole.owner, dual, part):
                return part
        return super().cancel()


class AndI(_Logical, name="arith.andi"):
    """Bitwise and."""

    compute = operator.and_
    neutral = ALL_ONES
    absorbing = 0


class OrI(_Logical, name="arith.ori"):
    """Bitwise or."""

    compute = operator.or_
    neutral = 0
    absorbing = ALL_ONES


class XOrI(IntegerBinary, name="arith.xori", traits=SPECULATABLE | COMMUTATIVE):
    """Bitwise exclusive or."""

    compute = operator.xor
    neutral = 0

    def cancel(self) -> Folded:
        lhs, rhs = self.operands
        if lhs is rhs:
            return filled(0, self.out)
        return _other_operand(lhs.owner, XOrI, rhs) or _other_operand(rhs.owner, XOrI, lhs)


class Extremum(_Idempotent):
    """The greater or the lesser of two integers."""

    def simplify(self, constants: Constants) -> Folded:
        right = scalar_int(constants[1])
        if right is not None:
            ends = integer_range(width_of(self.out.type), self.signed)
            right = right if self.signed else right & ends[1]
            if right in ends:
                return constants[1] if right == type(self).compute(*ends) else self.lhs
        return self.cancel()


class MaxSI(Extremum, name="arith.maxsi"):
    """The greater of two signed integers."""

    compute = staticmethod(max)


class MinSI(Extremum, name="arith.minsi"):
    """The lesser of two signed integers."""

    compute = staticmethod(min)


class MaxUI(Extremum, name="arith.maxui"):
    """The greater of two unsigned integers."""

    compute = staticmethod(max)
    signed = False


class MinUI(Extremum, name="arith.minui"):
    """The lesser of two unsigned integers."""

    compute = staticmethod(min)
    signed = False


class Extended(Elementwise, traits=SPECULATABLE | COMMUTATIVE):
    """An op whose second result holds the bits that do not fit in its first."""

    lhs: Value = operand(T)
    rhs: Value = operand(T)

    narrow: ClassVar[type[IntegerBinary]]
    """The op that gives the first result alone."""
    signed: ClassVar[bool] = False

    def fold(self, constants: Constants) -> Folded:
        halves = [self._half(constants, position) for position in (0, 1)]
        if scalar_int(constants[1]) == 0:
            low = self.lhs if self.narrow is AddI else constants[1]
            halves = [low, filled(0, self.results[1])]
        known = [half for half in halves if half is not None]
        return known if len(known) == 2 else None

    def _half(self, constants: Constants, position: int) -> Attribute | Value | None:
        type = self.results[position].type

        def evaluate(*scalars: IntegerAttr) -> Attribute:
            a, b = (each.signed if self.signed else each.unsigned for each in scalars)
            whole = self.narrow.compute(a, b)
            return IntegerAttr(whole >> position * scalars[0].width, element_type(type))

        return fold_elements(constants, type, evaluate)


class AddUIExtended(Extended, name="arith.addui_extended"):
    """The unsigned sum, and whether it overflowed."""

    sum: Value = result(T)
    overflow: Value = result(Derived(T, bool_like))
    format = "$lhs `,` $rhs attr-dict `:` type($sum) `,` type($overflow)"
    narrow = AddI

    def result_names(self) -> Sequence[str]:
        return ["sum", "overflow"]


class _ExtendedProduct(Extended):
    low: Value = result(T)
    high: Value = result(T)
    format = "$lhs `,` $rhs attr-dict `:` type($lhs)"
    narrow = MulI

    def result_names(self) -> Sequence[str]:
        return ["low", "high"]


class MulSIExtended(_ExtendedProduct, name="arith.mulsi_extended"):
    """Both halves of the signed product."""

    signed = True


class MulUIExtended(_ExtendedProduct, name="arith.mului_extended"):
    """Both halves of the unsigned product."""
