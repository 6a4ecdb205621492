"""Shapes, and arithmetic on extents and indices, each of which is an int if it is known."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from dialects import py
from dialects.shaped.extents import MAX_EXTENT
from ir.core import Value
from pydsl.frontend import facts
from pydsl.frontend.context import current, pure
from pydsl.frontend.facts import Bounded, bounds, canonical, index_value
from pydsl.frontend.numbers import Condition, every
from pydsl.frontend.values import Extent

Shape = tuple[Extent, ...]


def _on_extents(function: Callable[[Any, Any], Any]) -> Callable[[Extent, Extent], Any]:
    """An operator of `Bounded`, or Python's own for two ints, which then cannot wrap."""

    def apply(a: Extent, b: Extent) -> Any:
        is_static = isinstance(a, int) and isinstance(b, int)
        return function(a, b) if is_static else function(Bounded(a), b).folded

    return apply


add: Callable[[Extent, Extent], Extent] = _on_extents(operator.add)
subtract: Callable[[Extent, Extent], Extent] = _on_extents(operator.sub)
multiply: Callable[[Extent, Extent], Extent] = _on_extents(operator.mul)
less: Callable[[Extent, Extent], Condition] = _on_extents(operator.lt)


def divide(a: Extent, b: Extent, *, round_up: bool = False) -> Extent:
    """The quotient of a number that is not negative and one that is positive."""
    if isinstance(a, int) and isinstance(b, int):
        return -(-a // b) if round_up else a // b
    return a if b == 1 else Bounded(a).udiv(b, round_up).within(0, bounds(a).high).folded


def minimum(a: Extent, b: Extent) -> Extent:
    if bounds(a).high <= bounds(b).low:
        return a
    return b if bounds(b).high <= bounds(a).low else Bounded(a).min(b).folded


def maximum(a: Extent, b: Extent) -> Extent:
    if bounds(a).high <= bounds(b).low:
        return b
    return a if bounds(b).high <= bounds(a).low else Bounded(a).max(b).folded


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
    """`max(extent - amount, 0)`, as the same value even if it was subtracted in steps."""
    if amount == 0:
        return extent
    context = current()
    whole, taken = context.known.get(("shortened", extent), (extent, 0))
    whole, taken = canonical(whole), min(taken + amount, MAX_EXTENT)
    rest = maximum(subtract(whole, taken), 0)
    if isinstance(rest, Value):
        context.learn(("shortened", rest), (whole, taken))
    return rest


def equal(a: Extent, b: Extent) -> Condition:
    a, b = canonical(a), canonical(b)
    if a == b or (isinstance(a, int) and isinstance(b, int)):
        return a == b
    return (b != 1 or facts.may_be_one(a)) and (Bounded(a) == b).folded


def equal_shapes(first: Sequence[Extent], second: Sequence[Extent]) -> Condition:
    return len(first) == len(second) and every(map(equal, first, second))


def select(condition: Condition, a: Extent, b: Extent) -> Extent:
    if isinstance(condition, bool):
        return a if condition else b
    return Bounded(condition).select(a, b).folded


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
        position = add(multiply(position, extent), index)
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
