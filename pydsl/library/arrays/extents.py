"""Arithmetic on extents and indices, which builds no op where the answer is already known."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Sequence

from dialects import arith, py
from dialects.shaped.extents import MAX_EXTENT
from ir.core import Value
from ir.types import i1
from pydsl.frontend import facts
from pydsl.frontend.context import constant, current, pure
from pydsl.frontend.facts import bounds, canonical, index_value
from pydsl.frontend.values import Extent

Shape = tuple[Extent, ...]
Condition = bool | Value


def _build(op: type[arith.IntegerBinary], a: Extent, b: Extent, least: int, most: int) -> Extent:
    value = pure(op(index_value(a), index_value(b)))
    if (known := arith.constant_int(value)) is not None:
        return known
    may_wrap = least < facts.INT_MIN or most > facts.INT_MAX
    return value if may_wrap else facts.set_bounds(value, least, most)


def add(a: Extent, b: Extent) -> Extent:
    if isinstance(a, int) and isinstance(b, int):
        return a + b
    if a == 0 or b == 0:
        return b if a == 0 else a
    (a_low, a_high), (b_low, b_high) = bounds(a), bounds(b)
    return _build(arith.AddI, a, b, a_low + b_low, a_high + b_high)


def subtract(a: Extent, b: Extent) -> Extent:
    if isinstance(b, int) and (b == 0 or isinstance(a, int)):
        return add(a, -b)
    (a_low, a_high), (b_low, b_high) = bounds(a), bounds(b)
    return _build(arith.SubI, a, b, a_low - b_high, a_high - b_low)


def multiply(a: Extent, b: Extent) -> Extent:
    if isinstance(a, int) and isinstance(b, int):
        return a * b
    if a == 1 or b == 1:
        return b if a == 1 else a
    corners = [x * y for x in bounds(a) for y in bounds(b)]
    return _build(arith.MulI, a, b, min(corners), max(corners))


def divide(a: Extent, b: Extent, *, round_up: bool = False) -> Extent:
    """The quotient of a number that is not negative and one that is positive."""
    if isinstance(a, int) and isinstance(b, int):
        return -(-a // b) if round_up else a // b
    if b == 1:
        return a
    return _build(arith.CeilDivUI if round_up else arith.DivUI, a, b, 0, bounds(a)[1])


def minimum(a: Extent, b: Extent) -> Extent:
    (a_low, a_high), (b_low, b_high) = bounds(a), bounds(b)
    if a_high <= b_low or b_high <= a_low:
        return a if a_high <= b_low else b
    return _build(arith.MinSI, a, b, min(a_low, b_low), min(a_high, b_high))


def maximum(a: Extent, b: Extent) -> Extent:
    (a_low, a_high), (b_low, b_high) = bounds(a), bounds(b)
    if a_high <= b_low or b_high <= a_low:
        return b if a_high <= b_low else a
    return _build(arith.MaxSI, a, b, max(a_low, b_low), max(a_high, b_high))


def size_of(shape: Iterable[Extent]) -> Extent:
    """How many elements an array of this shape has."""
    extents = [canonical(extent) for extent in shape]
    if 0 in extents:
        return 0
    size = functools.reduce(multiply, extents) if extents else 1
    if isinstance(size, int) or size in extents:
        return size
    return facts.new_extent(size, all(map(facts.may_be_one, extents)))


def shortened(extent: Extent, amount: int) -> Extent:
    """`max(extent - amount, 0)`, as one value however the amount was taken off."""
    if amount == 0:
        return extent
    context = current()
    whole, taken = context.known.get(("shortened", extent), (extent, 0))
    whole, taken = canonical(whole), min(taken + amount, MAX_EXTENT)
    rest = maximum(subtract(whole, taken), 0)
    if isinstance(rest, Value):
        context.learn(("shortened", rest), (whole, taken))
    return rest


def _compare(predicate: str, a: Extent, b: Extent) -> Condition:
    return _known(pure(arith.CmpI(predicate, index_value(a), index_value(b))))


def _known(condition: Value) -> Condition:
    known = arith.constant_int(condition)
    return condition if known is None else bool(known)


def less(a: Extent, b: Extent) -> Condition:
    (a_low, a_high), (b_low, b_high) = bounds(a), bounds(b)
    if a_high < b_low or a_low >= b_high:
        return a_high < b_low
    return _compare("slt", a, b)


def equal(a: Extent, b: Extent) -> Condition:
    a, b = canonical(a), canonical(b)
    if a == b:
        return True
    (a_low, a_high), (b_low, b_high) = bounds(a), bounds(b)
    if a_high < b_low or b_high < a_low or (b == 1 and not facts.may_be_one(a)):
        return False
    return _compare("eq", a, b)


def equal_shapes(first: Sequence[Extent], second: Sequence[Extent]) -> Condition:
    return len(first) == len(second) and all_of(map(equal, first, second))


def all_of(conditions: Iterable[Condition]) -> Condition:
    return _combine(arith.AndI, conditions, neutral=True)


def any_of(conditions: Iterable[Condition]) -> Condition:
    return _combine(arith.OrI, conditions, neutral=False)


def _combine(
    op: type[arith.IntegerBinary], conditions: Iterable[Condition], neutral: bool
) -> Condition:
    unknown: list[Value] = []
    for condition in conditions:
        if isinstance(condition, Value):
            unknown.append(condition)
        elif condition != neutral:
            return condition
    return functools.reduce(lambda a, b: pure(op(a, b)), unknown) if unknown else neutral


def opposite(condition: Condition) -> Condition:
    if isinstance(condition, bool):
        return not condition
    return pure(arith.XOrI(condition, constant(True, i1)))


def condition_value(condition: Condition) -> Value:
    return constant(condition, i1) if isinstance(condition, bool) else condition


def select(condition: Condition, a: Extent, b: Extent) -> Extent:
    if isinstance(condition, bool) or a == b:
        return b if condition is False else a
    (a_low, a_high), (b_low, b_high) = bounds(a), bounds(b)
    value = pure(arith.Select(condition, index_value(a), index_value(b)))
    return facts.set_bounds(value, min(a_low, b_low), max(a_high, b_high))


def wrapped(position: Extent, extent: Extent) -> Extent:
    """An index, with a negative one counted from the end."""
    low, high = bounds(position)
    if low >= 0 or high < 0:
        return position if low >= 0 else add(position, extent)
    shortest, longest = bounds(extent)
    value = pure(py.WrapIndex(index_value(position), index_value(extent)))
    may_wrap = low + shortest < facts.INT_MIN or high + longest > facts.INT_MAX
    return value if may_wrap else facts.set_bounds(value, low + min(shortest, 0), high + longest)


def contiguous_strides(shape: Sequence[Extent]) -> list[Extent]:
    return [size_of(shape[axis + 1 :]) for axis in range(len(shape))]


def ravel(indices: Sequence[Extent], shape: Sequence[Extent]) -> Extent:
    """The place in row-major order of the element at these indices."""
    position: Extent = 0
    for index, extent in zip(indices, shape, strict=True):
        position = add(multiply(position, extent) if position != 0 else 0, index)
    return position


def unravel(position: Extent, shape: Sequence[Extent]) -> list[Extent]:
    """The indices of the element at a place in row-major order."""
    indices = []
    for extent in reversed(shape[1:]):
        # An array with an extent of 0 has no element to ask for.
        outer = divide(position, maximum(extent, 1))
        indices.append(subtract(position, multiply(outer, extent)))
        position = outer
    return [position, *reversed(indices)] if shape else []


def template(shape: Sequence[Extent]) -> str:
    """A shape as NumPy's messages spell it, with a field for each extent."""
    return f"({','.join(['{}'] * len(shape))}{',' if len(shape) == 1 else ''})"
