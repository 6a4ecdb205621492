"""What is known of integer values: their bounds, and which extents are equal or cannot be 1."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Self

from typing_extensions import override

from dialects import arith
from dialects.arith.expr import Expr, ExprLike
from dialects.arith.intervals import Interval, transfer
from dialects.shaped.extents import MAX_EXTENT
from ir.core import Op, Value
from ir.types import i64, index
from pydsl.frontend.context import constant, current, pure
from pydsl.frontend.values import Extent, Number
from pydsl.language.types import INT

INT_MIN, INT_MAX = _ANY_INT = Interval.full(64)


def bounds(value: int | Value) -> Interval:
    """The least and greatest that an i64 or index value can be, read as signed."""
    known = value if isinstance(value, int) else arith.constant_value(value)
    if isinstance(known, int):
        return Interval(known, known)
    return current().bounds.get(value, _ANY_INT)  # type: ignore[arg-type]


def set_bounds(value: Value, least: int, greatest: int) -> Value:
    """Narrow a value's bounds. They must follow from its definition, not from a later check."""
    current().bounds[value] = bounds(value).intersection(Interval(least, greatest))
    return value


class Bounded(Expr):
    """The front end's `Expr`: equal ops are shared, and 64-bit integers have tracked bounds."""

    __slots__ = ()

    @override
    def build(self, op: Any) -> Value:
        return pure(op)

    @property
    def _is_tracked(self) -> bool:
        return self.known is None and (self.type is i64 or self.type is index)

    @property
    @override
    def bounds(self) -> Interval:
        if self._is_tracked and ((found := bounds(self.value)).low >= 0 or not self.unsigned):
            return found
        return super().bounds

    def within(self, least: int, greatest: int) -> Self:
        """Record the bounds of an exact result. They say nothing if it may have wrapped."""
        lowest = 0 if self.unsigned else INT_MIN
        if self._is_tracked and lowest <= least and greatest <= INT_MAX:
            set_bounds(self.value, least, greatest)
        return self

    @override
    def apply(self, op: Callable[..., Op], *others: ExprLike, **properties: Any) -> Self:
        result = super().apply(op, *others, **properties)
        if result._is_tracked and isinstance(op, type) and issubclass(op, arith.IntegerBinary):
            found = transfer(op, self.bounds, self.like(others[0]).bounds)
            return result if found is None else result.within(*found)
        return result

    @override
    def select(self, then: ExprLike, otherwise: ExprLike) -> Self:
        chosen = super().select(then, otherwise)
        if chosen._is_tracked and self.known is None:
            chosen.within(*chosen.like(then).bounds.union(chosen.like(otherwise).bounds))
        return chosen


def new_extent(value: Value, may_be_one: bool = True) -> Extent:
    """Take an index value that cannot be negative as an extent."""
    if isinstance(known := arith.constant_value(value), int):
        return known
    if not may_be_one:
        current().not_one.add(value)
    return set_bounds(value, 0, MAX_EXTENT)


def canonical(extent: Extent) -> Extent:
    """The one representative of all the extents known here to equal this one."""
    known = current().known
    while isinstance(extent, Value) and ("equals", extent) in known:
        extent = known["equals", extent]
    return extent


def same_extent(first: Extent, second: Extent) -> bool:
    """Whether two extents are known here to be equal."""
    return canonical(first) == canonical(second)


def may_be_one(extent: Extent) -> bool:
    extent = canonical(extent)
    if isinstance(extent, int):
        return extent == 1
    least, greatest = bounds(extent)
    return least <= 1 <= greatest and extent not in current().not_one


def assume_equal(first: Extent, second: Extent) -> None:
    """Record, after checking it, that two extents are equal for the rest of this block."""
    first, second = canonical(first), canonical(second)
    if isinstance(second, int) or (may_be_one(first) and not may_be_one(second)):
        first, second = second, first
    if isinstance(second, Value) and second is not first:
        current().learn(("equals", second), first)


def index_value(extent: Extent) -> Value:
    return constant(extent, index) if isinstance(extent, int) else extent


def recast(value: Value) -> Value:
    """An i64 as an index, or the reverse, with its bounds. A round trip gives the value back."""
    owner, other = value.owner, index if value.type is i64 else i64
    if isinstance(owner, arith.IndexCast) and owner.operands[0].type in (i64, index):
        return owner.operands[0]
    if (known := arith.constant_int(value)) is not None:
        return constant(known, other)
    return set_bounds(pure(arith.IndexCast(value, other)), *bounds(value))


def as_int(extent: Extent) -> int | Number:
    """An extent or other index, as the Python int that the user sees."""
    return extent if isinstance(extent, int) else Number(recast(extent), INT)
