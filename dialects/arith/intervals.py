"""Interval arithmetic: the values that an integer op can give, from those of its operands."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import NamedTuple

from dialects.arith import integer
from dialects.arith.elementwise import integer_range
from ir.core import Op


class Interval(NamedTuple):
    """The integers from `low` to `high`, both included. Its arithmetic is exact: nothing wraps."""

    low: int
    high: int

    @staticmethod
    def full(width: int = 64, signed: bool = True) -> Interval:
        """Every integer of a width."""
        return Interval(*integer_range(width, signed))

    def plus(self, other: Interval) -> Interval:
        return Interval(self.low + other.low, self.high + other.high)

    def minus(self, other: Interval) -> Interval:
        return Interval(self.low - other.high, self.high - other.low)

    def times(self, other: Interval) -> Interval:
        return self.map(operator.mul, other)

    def map(self, function: Callable[[int, int], int], other: Interval) -> Interval:
        """The results of a function that is monotonic in each argument."""
        corners = [function(a, b) for a in self for b in other]
        return Interval(min(corners), max(corners))

    def union(self, other: Interval) -> Interval:
        return Interval(min(self.low, other.low), max(self.high, other.high))

    def intersection(self, other: Interval) -> Interval:
        return Interval(max(self.low, other.low), min(self.high, other.high))

    def within(self, other: Interval) -> bool:
        return other.low <= self.low and self.high <= other.high

    def compare(self, relation: str, other: Interval) -> bool | None:
        """The answer of "eq", "ne", "lt", "le", "gt" or "ge", if it is the same throughout."""
        low, high = self.minus(other)
        holds = getattr(operator, relation)
        answers = {holds(low, 0), holds(high, 0), holds(min(max(0, low), high), 0)}
        return answers.pop() if len(answers) == 1 else None


ZERO = Interval(0, 0)


def transfer(op: type[Op], left: Interval, right: Interval, width: int = 64) -> Interval | None:
    """The results of a binary integer op, or None if nothing is known of them.

    Operands are read as signed; an unsigned op also takes them read as unsigned. The caller must
    check that the answer fits the type, since otherwise the op may wrap.
    """
    match op:
        case integer.AddI:
            return left.plus(right)
        case integer.SubI:
            return left.minus(right)
        case integer.MulI | integer.MinSI | integer.MaxSI:
            return left.map(op.compute, right)
        case integer.MinUI | integer.MaxUI if min(left.low, right.low) >= 0:
            return left.map(op.compute, right)
        case integer.AndI | integer.MinUI:
            limits = [side.high for side in (left, right) if side.low >= 0]
            return Interval(0, min(limits)) if limits else None
        case integer.OrI | integer.XOrI:
            top = 1 << max((~end if end < 0 else end).bit_length() for end in (*left, *right))
            return Interval(-top if min(left.low, right.low) < 0 else 0, top - 1)
        case integer.ShLI if right.within(Interval(0, width - 1)):
            return left.map(operator.lshift, right)
        case integer.ShRSI | integer.ShRUI if op.signed or left.low >= 0:
            counts = right if right.within(Interval(0, width - 1)) else Interval(0, width)
            return left.map(operator.rshift, counts)
        case integer.FloorDivSI | integer.DivUI if right.low > 0 and (op.signed or left.low >= 0):
            return left.map(operator.floordiv, right)
        case integer.DivSI | integer.FloorDivSI | integer.CeilDivSI if right.low >= 0:
            return left.union(ZERO)
        case integer.DivUI | integer.CeilDivUI if left.low >= 0:
            return left.union(ZERO)
        case integer.RemUI if right.low >= 0:
            return Interval(0, max(right.high - 1, 0))
        case integer.RemSI:
            most = max(-right.low, right.high, 1) - 1
            return Interval(0 if left.low >= 0 else -most, most)
    return None
