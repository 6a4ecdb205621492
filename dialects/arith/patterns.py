"""Canonical patterns of the arith dialect.

None turns a `select` into logic on its arms: the arm that is not chosen may be poison.
"""

from __future__ import annotations

from typing import NamedTuple

from dialects.arith.casts import Bitcast, ExtSI, ExtUI, IntegerCast, resize
from dialects.arith.compare import CmpF, CmpI, Select, inverted, mirrored
from dialects.arith.constants import constant, constant_int, scalar_int
from dialects.arith.elementwise import integer_range, width_of
from dialects.arith.flags import NO_FLAGS
from dialects.arith.integer import (
    ALL_ONES,
    AddI,
    AndI,
    Extended,
    Extremum,
    MulI,
    OrI,
    SubI,
    XOrI,
    complemented,
)
from ir.constraints import bool_like
from ir.core import Op, Value
from ir.rewrite import Replacement, build_folded, canonical
from ir.types import ContainerType, IntegerType, element_type, i1


class _Linear(NamedTuple):
    """`sign * variable + offset`."""

    variable: Value
    sign: int
    offset: int


def _linear(op: AddI | SubI) -> _Linear | None:
    sign = 1 if isinstance(op, AddI) else -1
    if (right := scalar_int(op.rhs.constant)) is not None:
        return _Linear(op.lhs, 1, sign * right)
    if (left := scalar_int(op.lhs.constant)) is not None:
        return _Linear(op.rhs, sign, left)
    return None


def _merged_flags(
    outer: AddI | SubI | MulI, inner: AddI | SubI | MulI, number: int
) -> frozenset[str]:
    """Two ops that cannot overflow merge into one that cannot, if its exact constant fits."""
    least, greatest = integer_range(width_of(outer.out.type), signed=True)
    return outer.overflow & inner.overflow & {"nsw"} if least <= number <= greatest else NO_FLAGS


@canonical
def merge_offsets(op: AddI | SubI) -> Replacement:
    """`(x + 1) - 3` is `x + -2`, and so on for each placing of the constants."""
    outer = _linear(op)
    source = None if outer is None else outer.variable.owner
    if outer is None or not isinstance(source, AddI | SubI) or (inner := _linear(source)) is None:
        return None
    offset = outer.sign * inner.offset + outer.offset
    number, flags = constant(offset, op.out.type), _merged_flags(op, source, offset)
    if outer.sign == inner.sign:
        return AddI(inner.variable, number, flags)
    return SubI(number, inner.variable, flags)


@canonical
def merge_factors(op: MulI) -> Replacement:
    """`x * 2 * 3` is `x * 6`."""
    inner, second = op.lhs.owner, scalar_int(op.rhs.constant)
    if second is None or not isinstance(inner, MulI):
        return None
    if (first := scalar_int(inner.rhs.constant)) is None:
        return None
    factor = first * second
    return MulI(inner.lhs, constant(factor, op.out.type), _merged_flags(op, inner, factor))


@canonical
def merge_constant_operands(op: AndI | OrI | XOrI | Extremum) -> Replacement:
    """`x & 6 & 3` is `x & 2`."""
    cls, inner = type(op), op.lhs.owner
    if not isinstance(inner, cls) or None in (constant_int(op.rhs), constant_int(inner.rhs)):
        return None
    return cls(inner.lhs, build_folded(cls(inner.rhs, op.rhs)))


@canonical
def add_negated(op: AddI) -> Replacement:
    """`x + y * -1` and `x + (0 - y)` are `x - y`."""
    for kept, negated in (op.operands, op.operands[::-1]):
        match negated.owner:
            case MulI(lhs=value, rhs=factor) if scalar_int(factor.constant) == -1:
                return SubI(kept, value)
            case SubI(lhs=zero, rhs=value) if constant_int(zero) == 0:
                return SubI(kept, value)
    return None


@canonical
def drop_unused_half(op: Extended) -> Replacement:
    """Without its second result, an extended op is a plain one."""
    low, high = op.results
    if high.is_used or not low.is_used:
        return None
    low.replace_uses(op.narrow(op.lhs, op.rhs).result)
    return op


@canonical
def merge_integer_casts(op: IntegerCast) -> Replacement:
    """Two casts are one where the first loses nothing that the second keeps."""
    inner = op.input.owner
    if not isinstance(inner, IntegerCast) or isinstance(op.to, ContainerType):
        return None
    source, middle, target = (width_of(type) for type in (inner.input.type, inner.to, op.to))
    if target <= middle:
        return resize(inner.input, op.to, signed=inner.signed)
    if source == middle:
        return resize(inner.input, op.to, signed=op.signed)
    if source < middle and (op.signed or not inner.signed):
        return resize(inner.input, op.to, signed=inner.signed)
    return None


@canonical
def merge_bitcasts(op: Bitcast) -> Replacement:
    """Only the last of two bitcasts matters."""
    inner = op.input.owner
    return Bitcast(inner.input, op.to) if isinstance(inner, Bitcast) else None


@canonical
def invert_comparison(op: XOrI) -> Replacement:
    """`not a < b` is `a >= b`, unordered for floats."""
    negated = complemented(op.out)
    match None if negated is None else negated.owner:
        case CmpI() as inner:
            return CmpI(inverted(inner), inner.lhs, inner.rhs)
        # LLVM cannot tell that two comparisons of floats are opposites, and would branch on both.
        case CmpF() as inner if inner.result.only_user is op:
            return CmpF(inverted(inner), inner.lhs, inner.rhs, inner.fastmath)
    return None


@canonical
def constant_on_the_right(op: CmpI | CmpF) -> Replacement:
    """`1 < x` is `x > 1`."""
    if op.lhs.constant is None or op.rhs.constant is not None:
        return None
    op.predicate = mirrored(op.predicate)
    op.set_operands(op.operands[::-1])
    return op


def _negation(value: Value) -> Value:
    return XOrI(value, constant(ALL_ONES, value.type)).result


@canonical
def compare_boolean(op: CmpI) -> Replacement:
    """Comparing a boolean, perhaps widened, with a constant gives it or its negation."""
    right, truth, when_true = constant_int(op.rhs), op.lhs, 1
    if isinstance(widened := truth.owner, ExtSI | ExtUI):
        truth, when_true = widened.input, -1 if widened.signed else 1
    if op.predicate not in ("eq", "ne") or element_type(truth.type) is not i1:
        return None
    if right not in (0, when_true):
        return None
    return truth if (op.predicate == "eq") == (right != 0) else _negation(truth)


@canonical
def compare_before_widening(op: CmpI) -> Replacement:
    """Two integers widened alike compare as they did before."""
    left, right = op.lhs.owner, op.rhs.owner
    if not isinstance(left, ExtSI | ExtUI) or not isinstance(right, type(left)):
        return None
    if left.input.type is not right.input.type:
        return None
    predicate = op.predicate if left.signed else op.predicate.replace("s", "u")
    return CmpI(predicate, left.input, right.input)


@canonical
def select_on_negation(op: Select) -> Replacement:
    """Negating the condition swaps the arms."""
    condition = complemented(op.condition)
    return None if condition is None else Select(condition, op.false_value, op.true_value)


@canonical
def select_twice(op: Select) -> Replacement:
    """A `select` within an arm, on the same condition, is already decided."""
    for position in (1, 2):
        inner = op.operands[position].owner
        if isinstance(inner, Select) and inner.condition is op.condition:
            op.set_operand(position, inner.operands[position])
            return op
    return None


@canonical
def select_zero_or_one(op: Select) -> Value | Op | None:
    """A choice between 1 and 0 is the condition or its negation, widened."""
    type, condition = op.out.type, op.condition
    if not isinstance(element_type(type), IntegerType) or condition.type is not bool_like(type):
        return None
    match constant_int(op.true_value), constant_int(op.false_value):
        case 1, 0:
            return resize(condition, type, signed=False)
        case 0, 1:
            return resize(_negation(condition), type, signed=False)
    return None
