"""Python's operators on SSA values, so that code which emits arithmetic reads as a formula.

    end = (Expr(start) + step * 4).min(stop).value

An integer op whose result is known, such as `2 * 3`, `x + 0` or `x & 0`, is not built.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Iterable
from typing import Any, Self, TypeAlias

from dialects.arith import floating, integer
from dialects.arith.compare import CmpF, CmpI, Select
from dialects.arith.constants import constant, constant_value
from dialects.arith.elementwise import width_of
from dialects.arith.intervals import Interval
from ir.constraints import bool_like, with_element
from ir.core import Op, Value
from ir.traits import COMMUTATIVE
from ir.types import FloatType, IntegerType, Type, element_type, i1, index

ExprLike: TypeAlias = "Expr | Value | float"
"""A Python number takes the type of the other operand."""


class Expr:
    """An index, an integer or a float, or a vector of them.

    Operators never convert or check, and integers wrap. Comparisons of floats are ordered, but
    for `!=`. Integers are signed unless they are `unsigned` or `i1`; the left operand decides.
    A subclass may share ops through `build`, and know more through `bounds`.
    """

    __slots__ = ("_item", "is_float", "known", "type", "unsigned")
    _item: Value | float
    is_float: bool
    known: Any
    """The number that this is, if that is known at compile time."""
    type: Type
    unsigned: bool

    def __init__(self, item: ExprLike | Op, type: Type = index, unsigned: bool = False) -> None:
        """`type` is that of a Python number, except that a bool is no index but an `i1`."""
        # Most expressions are indices, which need no look at their type.
        plain: Any = item
        is_number = type is index and plain.__class__ is int and 0 <= plain < 1 << 63
        if is_number or (isinstance(item, Value) and item.type is index and item.constant is None):
            self.type, self.is_float, self.unsigned = index, False, unsigned
            self._item, self.known = plain, plain if is_number else None
            return
        if isinstance(item, Expr):
            type, item = item.type, item._item
        elif isinstance(item, Op):
            item = item.result
        if isinstance(item, Value):
            type = item.type
        elif isinstance(item, bool) and type is index:
            type = i1
        element = element_type(type)
        self.type = type
        self.is_float = isinstance(element, FloatType)
        self.unsigned = unsigned or element is i1
        known: Any = constant_value(item) if isinstance(item, Value) else item
        if known is not None and not self.is_float:
            known = _wrapped(known, width_of(type), not self.unsigned)
        elif not isinstance(item, Value):
            item = self.build(constant(item, type).owner)
        self.known = known
        self._item = item if isinstance(item, Value) else known

    @property
    def value(self) -> Value:
        """The SSA value. A known integer becomes a constant only now, at the insertion point."""
        item = self._item
        return item if isinstance(item, Value) else self.build(constant(item, self.type).owner)

    @property
    def folded(self) -> Value | Any:
        """The int or bool that this is known to be, or else the SSA value."""
        if self.known is None or self.is_float:
            return self._item
        return bool(self.known) if self.type is i1 else self.known

    @property
    def element(self) -> FloatType | IntegerType:
        element = element_type(self.type)
        assert isinstance(element, FloatType | IntegerType)
        return element

    # What a subclass may refine

    def build(self, op: Any) -> Value:
        """The value to use for an op just built."""
        result: Value = op.result
        return result

    def derive(self, item: Value | float, type: Type) -> Self:
        """A result computed from this operand."""
        return self.__class__(item, type, self.unsigned and type is self.type)

    @property
    def bounds(self) -> Interval:
        """The values that an integer can have."""
        if self.known is not None:
            return Interval(self.known, self.known)
        return Interval.full(width_of(self.type), not self.unsigned)

    # Any op

    def like(self, other: ExprLike) -> Self:
        """Another operand for an op on this one."""
        if isinstance(other, self.__class__):
            return other
        if isinstance(other, Expr):
            return self.derive(other._item, other.type)
        return self.derive(other, other.type if isinstance(other, Value) else self.type)

    def apply(self, op: Callable[..., Op], *others: ExprLike, **properties: Any) -> Self:
        """An op with this as its first operand, such as `x.apply(arith.MinUI, 8)`."""
        operands = [self.like(other) for other in others]
        is_binary = isinstance(op, type) and issubclass(op, integer.IntegerBinary)
        if is_binary and (folded := self._fold(op, operands[0])) is not None:
            return folded
        value = self.build(op(self.value, *[each.value for each in operands], **properties))
        return self.derive(value, value.type)

    def _fold(self, op: Any, other: Self) -> Self | None:
        if self.known is None and other.known is None:
            return None
        width = width_of(self.type)
        if self.known is not None and other.known is not None:
            a, b = (_wrapped(each.known, width, op.signed) for each in (self, other))
            if hasattr(op, "compute") and op.is_defined(a, b, width):
                return self.derive(op.compute(a, b), self.type)
        for left, right in ((self, other), (other, self))[: 2 if op.traits & COMMUTATIVE else 1]:
            number = None if right.known is None else _wrapped(right.known, width, True)
            if number is not None and number == op.absorbing:
                return self.derive(number, self.type)
            if number is not None and number == op.neutral:
                is_remainder = op in (integer.RemSI, integer.RemUI)
                return self.derive(0 if is_remainder else left._item, self.type)
        return None

    def cast(self, op: Callable[[Value, Type], Op], element: Type) -> Self:
        """A cast to another type of element, such as `x.cast(arith.SIToFP, f64)`."""
        type = with_element(self.type, element)
        return self.derive(self.build(op(self.value, type)), type)

    # Arithmetic

    def __add__(self, other: ExprLike) -> Self:
        return self.apply(floating.AddF if self.is_float else integer.AddI, other)

    def __sub__(self, other: ExprLike) -> Self:
        return self.apply(floating.SubF if self.is_float else integer.SubI, other)

    def __mul__(self, other: ExprLike) -> Self:
        return self.apply(floating.MulF if self.is_float else integer.MulI, other)

    def __truediv__(self, other: ExprLike) -> Self:
        return self.apply(floating.DivF, other)

    def __floordiv__(self, other: ExprLike) -> Self:
        return self.apply(integer.DivUI if self.unsigned else integer.FloorDivSI, other)

    def __radd__(self, other: Value | float) -> Self:
        return self + other

    def __rsub__(self, other: Value | float) -> Self:
        return self.like(other) - self

    def __rmul__(self, other: Value | float) -> Self:
        return self * other

    def __rtruediv__(self, other: Value | float) -> Self:
        return self.like(other) / self

    def __neg__(self) -> Self:
        return self.apply(floating.NegF) if self.is_float else 0 - self

    def udiv(self, other: ExprLike, round_up: bool = False) -> Self:
        """The quotient of integers that are not negative, which is cheaper than `//`."""
        return self.apply(integer.CeilDivUI if round_up else integer.DivUI, other)

    def urem(self, other: ExprLike) -> Self:
        """The remainder of integers that are not negative."""
        return self.apply(integer.RemUI, other)

    def min(self, other: ExprLike) -> Self:
        """The lesser. Of floats, NaN if either is."""
        op = integer.MinUI if self.unsigned else integer.MinSI
        return self.apply(floating.MinimumF if self.is_float else op, other)

    def max(self, other: ExprLike) -> Self:
        """The greater. Of floats, NaN if either is."""
        op = integer.MaxUI if self.unsigned else integer.MaxSI
        return self.apply(floating.MaximumF if self.is_float else op, other)

    # Bits. A shift by the width or more is poison.

    def __and__(self, other: ExprLike) -> Self:
        return self.apply(integer.AndI, other)

    def __or__(self, other: ExprLike) -> Self:
        return self.apply(integer.OrI, other)

    def __xor__(self, other: ExprLike) -> Self:
        return self.apply(integer.XOrI, other)

    def __invert__(self) -> Self:
        return self ^ -1

    def __lshift__(self, count: ExprLike) -> Self:
        return self.apply(integer.ShLI, count)

    def __rshift__(self, count: ExprLike) -> Self:
        return self.apply(integer.ShRUI if self.unsigned else integer.ShRSI, count)

    # Conditions

    def compare(self, predicate: str, other: ExprLike) -> Self:
        """A comparison by a predicate of `arith.cmpi` or `arith.cmpf`, such as "ult"."""
        other, type = self.like(other), bool_like(self.type)
        if self.is_float:
            return self.derive(self.build(CmpF(predicate, self.value, other.value)), type)
        # Bounds say nothing of a predicate that reads the bits the other way.
        reads_alike = predicate[0] != ("s" if self.unsigned else "u")
        if reads_alike and self.unsigned == other.unsigned:
            answer = self.bounds.compare(predicate[-2:], other.bounds)
            if answer is not None:
                return self.derive(answer, type)
        return self.derive(self.build(CmpI(predicate, self.value, other.value)), type)

    def _order(self, relation: str, other: ExprLike) -> Self:
        reading = "o" if self.is_float else "u" if self.unsigned else "s"
        return self.compare(reading + relation, other)

    def __eq__(self, other: ExprLike) -> Self:  # type: ignore[override]
        return self.compare("oeq" if self.is_float else "eq", other)

    def __ne__(self, other: ExprLike) -> Self:  # type: ignore[override]
        return self.compare("une" if self.is_float else "ne", other)

    def __lt__(self, other: ExprLike) -> Self:
        return self._order("lt", other)

    def __le__(self, other: ExprLike) -> Self:
        return self._order("le", other)

    def __gt__(self, other: ExprLike) -> Self:
        return self._order("gt", other)

    def __ge__(self, other: ExprLike) -> Self:
        return self._order("ge", other)

    def __bool__(self) -> bool:
        raise TypeError("an expression has no truth at compile time; use `select` or `known`")

    def select(self, then: ExprLike, otherwise: ExprLike) -> Self:
        """`then if self else otherwise`. Two Python ints are indices."""
        typed = [side for side in (then, otherwise) if isinstance(side, Expr | Value)]
        model = self.like(typed[0]) if typed else self.__class__(then)
        then, otherwise = model.like(then), model.like(otherwise)
        if self.known is not None:
            return then if self.known else otherwise
        if then._item == otherwise._item:
            return then
        return model.derive(self.build(Select(self.value, then.value, otherwise.value)), model.type)

    # Reductions

    @classmethod
    def all(cls, conditions: Iterable[ExprLike]) -> Self:
        return cls._reduce(operator.and_, conditions, True)

    @classmethod
    def any(cls, conditions: Iterable[ExprLike]) -> Self:
        return cls._reduce(operator.or_, conditions, False)

    @classmethod
    def sum(cls, terms: Iterable[ExprLike]) -> Self:
        return cls._reduce(operator.add, terms, 0)

    @classmethod
    def product(cls, factors: Iterable[ExprLike]) -> Self:
        return cls._reduce(operator.mul, factors, 1)

    @classmethod
    def _reduce(cls, combine: Callable[..., Self], items: Iterable[ExprLike], empty: int) -> Self:
        rest = iter(items)
        first = next(rest, empty)
        return functools.reduce(combine, rest, first if isinstance(first, cls) else cls(first))


select = Expr.select


def _wrapped(number: float, width: int, signed: bool) -> int:
    if number != int(number):
        raise TypeError(f"{number!r} is not an integer")
    half = (1 << width >> 1) * signed
    return (int(number) + half) % (1 << width) - half
