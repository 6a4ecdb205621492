"""Affine expressions, maps and integer sets.

Python's operators build expressions, simplified exactly as upstream simplifies them on creation,
so that the same text gives the same map here and there.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Literal

from ir.errors import IRError
from ir.support.interning import Interned

BinaryKind = Literal["+", "*", "mod", "floordiv", "ceildiv"]


class AffineExpr(Interned):
    """An expression of dimensions, symbols and constants. `//` is `floordiv` and `%` is `mod`."""

    @property
    def is_symbolic(self) -> bool:
        """Whether no dimension occurs in it."""
        return True

    @property
    def known_divisor(self) -> int:
        """The greatest integer known to divide it."""
        return 1

    @property
    def depth(self) -> int:
        return 0

    def walk(self) -> Iterator[AffineExpr]:
        """Every subexpression, parents first and then from left to right."""
        pending = [self]
        while pending:
            expr = pending.pop()
            yield expr
            if isinstance(expr, AffineBinary):
                pending += (expr.rhs, expr.lhs)

    def substitute(
        self, dims: Sequence[AffineExpr | int], symbols: Sequence[AffineExpr | int] = ()
    ) -> AffineExpr:
        """Replace dimensions and symbols by position. Those beyond the lists stay."""
        match self:
            case AffineDim(position) if position < len(dims):
                return as_expr(dims[position])
            case AffineSymbol(position) if position < len(symbols):
                return as_expr(symbols[position])
            case AffineBinary(kind, lhs, rhs):
                return OPERATORS[kind](lhs.substitute(dims, symbols), rhs.substitute(dims, symbols))
        return self

    def evaluate(self, dims: Sequence[int], symbols: Sequence[int] = ()) -> int | None:
        """The value at a point, or None where it is undefined or overflows."""
        return _constant(self.substitute(dims, symbols))

    def __add__(self, other: AffineExpr | int) -> AffineExpr:
        other = as_expr(other)
        return _simplify_sum(self, other) or AffineBinary("+", *_ordered(self, other))

    def __mul__(self, other: AffineExpr | int) -> AffineExpr:
        other = as_expr(other)
        return _simplify_product(self, other) or AffineBinary("*", *_ordered(self, other))

    def __floordiv__(self, other: AffineExpr | int) -> AffineExpr:
        other = as_expr(other)
        return _simplify_quotient("floordiv", self, other) or AffineBinary("floordiv", self, other)

    def ceildiv(self, other: AffineExpr | int) -> AffineExpr:
        other = as_expr(other)
        return _simplify_quotient("ceildiv", self, other) or AffineBinary("ceildiv", self, other)

    def __mod__(self, other: AffineExpr | int) -> AffineExpr:
        other = as_expr(other)
        return _simplify_remainder(self, other) or AffineBinary("mod", self, other)

    def __neg__(self) -> AffineExpr:
        return self * -1

    def __sub__(self, other: AffineExpr | int) -> AffineExpr:
        return self + -as_expr(other)

    def __radd__(self, other: int) -> AffineExpr:
        return self + other

    def __rmul__(self, other: int) -> AffineExpr:
        return self * other

    def __rsub__(self, other: int) -> AffineExpr:
        return -self + other


class AffineDim(AffineExpr):
    """`d0`, `d1`, ..."""

    position: int

    @property
    def is_symbolic(self) -> bool:
        return False


class AffineSymbol(AffineExpr):
    """`s0`, `s1`, ..."""

    position: int


class AffineConstant(AffineExpr):
    """A 64-bit integer."""

    value: int

    @property
    def known_divisor(self) -> int:
        return abs(self.value)


class AffineBinary(AffineExpr):
    """An operation on two expressions. Build one with the operators, which simplify."""

    kind: BinaryKind
    lhs: AffineExpr
    rhs: AffineExpr

    def check(self) -> None:
        # Cached from the leaves up, so that asking never recurses.
        _ = self.is_symbolic, self.known_divisor, self.depth

    @cached_property
    def is_symbolic(self) -> bool:
        return self.lhs.is_symbolic and self.rhs.is_symbolic

    @cached_property
    def depth(self) -> int:
        return 1 + max(self.lhs.depth, self.rhs.depth)

    @cached_property
    def known_divisor(self) -> int:
        left, right = self.lhs.known_divisor, self.rhs.known_divisor
        if self.kind == "*":
            return left * right if _fits(left * right) else 1
        if self.kind in ("+", "mod"):
            return math.gcd(left, right)
        return left // right if _constant(self.rhs) and left % right == 0 else 1


OPERATORS: dict[BinaryKind, Callable[[AffineExpr, AffineExpr], AffineExpr]] = {
    "+": operator.add,
    "*": operator.mul,
    "mod": operator.mod,
    "floordiv": operator.floordiv,
    "ceildiv": AffineExpr.ceildiv,
}


def as_expr(value: AffineExpr | int) -> AffineExpr:
    return value if isinstance(value, AffineExpr) else AffineConstant(int(value))


def dims(count: int) -> tuple[AffineExpr, ...]:
    """`d0` up to `d{count - 1}`."""
    return tuple(AffineDim(position) for position in range(count))


def symbols(count: int) -> tuple[AffineExpr, ...]:
    """`s0` up to `s{count - 1}`."""
    return tuple(AffineSymbol(position) for position in range(count))


def _constant(expr: AffineExpr) -> int | None:
    return expr.value if isinstance(expr, AffineConstant) else None


def _fits(value: int) -> bool:
    return -(1 << 63) <= value < 1 << 63


def _unless_overflow(value: int) -> AffineExpr | None:
    return AffineConstant(value) if _fits(value) else None


def _ordered(lhs: AffineExpr, rhs: AffineExpr) -> tuple[AffineExpr, AffineExpr]:
    """Of two plain variables, dimensions come before symbols, and low positions before high."""
    variable = (AffineDim, AffineSymbol)
    if not (isinstance(lhs, variable) and isinstance(rhs, variable)):
        return lhs, rhs
    in_order = (lhs.is_symbolic, lhs.position) < (rhs.is_symbolic, rhs.position)
    return (lhs, rhs) if in_order else (rhs, lhs)


def _term(expr: AffineExpr) -> tuple[AffineExpr, int]:
    """Split off a constant factor."""
    match expr:
        case AffineBinary("*", factor, AffineConstant(coefficient)):
            return factor, coefficient
    return expr, 1


def _simplify_sum(lhs: AffineExpr, rhs: AffineExpr) -> AffineExpr | None:
    left, right = _constant(lhs), _constant(rhs)
    if left is not None and right is not None:
        return _unless_overflow(left + right)
    if left is not None or (lhs.is_symbolic and not rhs.is_symbolic):
        return rhs + lhs
    if right == 0:
        return lhs
    (first, m), (second, n) = _term(lhs), _term(rhs)
    if first is second and _fits(m + n):
        return first * (m + n)
    match lhs:
        case AffineBinary("+", rest, AffineConstant(addend)):
            if right is None:
                return rest + rhs + addend
            return rest + (addend + right) if _fits(addend + right) else None
    match rhs:  # x - (x floordiv q) * q is x mod q
        case AffineBinary(
            _, AffineBinary("*", AffineBinary("floordiv", x, q), factor), AffineConstant(-1)
        ) if rhs.kind == "*" and x is lhs and q is factor:
            return lhs % q
        case AffineBinary("*", AffineBinary("floordiv", x, q), factor):
            if x is lhs and (_constant(q) or 0) > 0 and q is -factor:
                return lhs % q
            if isinstance(lhs, AffineBinary) and lhs.kind == "+":
                tail = _simplify_sum(lhs.rhs, rhs)
                return tail and lhs.lhs + tail
    return None


def _simplify_product(lhs: AffineExpr, rhs: AffineExpr) -> AffineExpr | None:
    left, right = _constant(lhs), _constant(rhs)
    if left is not None and right is not None:
        return _unless_overflow(left * right)
    if not lhs.is_symbolic and not rhs.is_symbolic:
        return None
    if left is not None or not rhs.is_symbolic:
        return rhs * lhs
    if right == 1:
        return lhs
    if right == 0:
        return rhs
    factor, coefficient = _term(lhs)
    if factor is lhs:
        return None
    if right is None:
        return factor * rhs * coefficient
    return factor * (coefficient * right) if _fits(coefficient * right) else None


def _simplify_quotient(kind: BinaryKind, lhs: AffineExpr, rhs: AffineExpr) -> AffineExpr | None:
    left, divisor = _constant(lhs), _constant(rhs)
    if not divisor:
        return None
    if left is not None:
        return _unless_overflow(left // divisor if kind == "floordiv" else -(-left // divisor))
    if divisor == 1:
        return lhs
    match lhs:
        case AffineBinary("*", factor, AffineConstant(coefficient)) if coefficient % divisor == 0:
            return factor * (coefficient // divisor) if _fits(coefficient // divisor) else None
        case AffineBinary("+", first, second) if kind == "floordiv":
            if first.known_divisor % divisor == 0 or second.known_divisor % divisor == 0:
                return first // divisor + second // divisor
    return None


def _simplify_remainder(lhs: AffineExpr, rhs: AffineExpr) -> AffineExpr | None:
    left, modulus = _constant(lhs), _constant(rhs)
    if modulus is None or modulus < 1:
        return None
    if left is not None:
        return AffineConstant(left % modulus)
    if lhs.known_divisor % modulus == 0:
        return AffineConstant(0)
    match lhs:
        case AffineBinary("+", first, second) if first.known_divisor % modulus == 0:
            return second % modulus
        case AffineBinary("+", first, second) if second.known_divisor % modulus == 0:
            return first % modulus
        case AffineBinary("mod", inner, AffineConstant(outer)) if outer >= 1:
            return inner % modulus if outer % modulus == 0 else None
    return None


def _check_variables(exprs: Sequence[AffineExpr], dim_count: int, symbol_count: int) -> None:
    for expr in exprs:
        for part in expr.walk():
            if isinstance(part, (AffineDim, AffineSymbol)):
                count = symbol_count if part.is_symbolic else dim_count
                if part.position >= count:
                    raise IRError(f"affine expression uses '{part}', which is not declared")


class AffineMap(Interned):
    """`(d0, d1)[s0] -> (d0 + s0, d1)`."""

    dim_count: int
    symbol_count: int
    results: Sequence[AffineExpr]

    def check(self) -> None:
        _check_variables(self.results, self.dim_count, self.symbol_count)

    @staticmethod
    def identity(rank: int) -> AffineMap:
        return AffineMap(rank, 0, dims(rank))

    @staticmethod
    def minor_identity(dim_count: int, result_count: int) -> AffineMap:
        """The map that keeps the last `result_count` dimensions."""
        return AffineMap.projection(dim_count, range(dim_count - result_count, dim_count))

    @staticmethod
    def projection(dim_count: int, positions: Sequence[int]) -> AffineMap:
        """The map that picks the dimensions at `positions`."""
        return AffineMap(dim_count, 0, [AffineDim(position) for position in positions])

    @staticmethod
    def constant(*values: int) -> AffineMap:
        return AffineMap(0, 0, [AffineConstant(value) for value in values])

    @property
    def input_count(self) -> int:
        return self.dim_count + self.symbol_count

    @property
    def is_identity(self) -> bool:
        return self.results == dims(self.dim_count)

    @property
    def positions(self) -> tuple[int, ...] | None:
        """The dimension that each result is, or None if any result is something else."""
        found = tuple(expr.position for expr in self.results if isinstance(expr, AffineDim))
        return found if len(found) == len(self.results) else None

    @property
    def is_projected_permutation(self) -> bool:
        positions = self.positions
        distinct = positions is not None and len(set(positions)) == len(positions)
        return distinct and not self.symbol_count

    @property
    def is_permutation(self) -> bool:
        return self.is_projected_permutation and len(self.results) == self.dim_count

    def inverse_permutation(self) -> AffineMap | None:
        """The map from results back to dimensions, if each dimension is some result."""
        if any(dim not in self.results for dim in dims(self.dim_count)):
            return None
        positions = [self.results.index(dim) for dim in dims(self.dim_count)]
        return AffineMap.projection(len(self.results), positions)

    def compose(self, inner: AffineMap) -> AffineMap:
        """The map that applies `inner` and then this one. This map's symbols come first."""
        symbol_count = self.symbol_count + inner.symbol_count
        shifted = symbols(symbol_count)[self.symbol_count :]
        inputs = [expr.substitute((), shifted) for expr in inner.results]
        results = [expr.substitute(inputs) for expr in self.results]
        return AffineMap(inner.dim_count, symbol_count, results)

    def evaluate(self, inputs: Sequence[int]) -> tuple[int | None, ...]:
        """The results for the given dimensions followed by symbols."""
        split = self.dim_count
        return tuple(expr.evaluate(inputs[:split], inputs[split:]) for expr in self.results)


class IntegerSet(Interned):
    """The points where each constraint is `>= 0`, or `== 0` if its flag in `equalities` is set."""

    dim_count: int
    symbol_count: int
    constraints: Sequence[AffineExpr]
    equalities: Sequence[bool]

    def check(self) -> None:
        _check_variables(self.constraints, self.dim_count, self.symbol_count)

    @property
    def input_count(self) -> int:
        return self.dim_count + self.symbol_count
