"""What is known of integer values: their bounds, and which extents are equal or cannot be 1."""

from __future__ import annotations

from dialects import arith
from dialects.shaped.extents import MAX_EXTENT
from ir.core import Value
from ir.types import i64, index
from pydsl.frontend.context import constant, current, pure
from pydsl.frontend.values import Extent, Number
from pydsl.language.types import INT

INT_MIN, INT_MAX = -(2**63), 2**63 - 1


def bounds(value: int | Value) -> tuple[int, int]:
    """The least and greatest that an i64 or index value can be, read as signed."""
    known = value if isinstance(value, int) else arith.constant_value(value)
    if isinstance(known, int):
        return known, known
    return current().bounds.get(value, (INT_MIN, INT_MAX))  # type: ignore[arg-type]


def set_bounds(value: Value, least: int, greatest: int) -> Value:
    """Narrow a value's bounds. They must follow from its definition, not from a later check."""
    low, high = bounds(value)
    current().bounds[value] = max(low, least), min(high, greatest)
    return value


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
    owner = value.owner
    if isinstance(owner, arith.IndexCast) and owner.operands[0].type in (i64, index):
        return owner.operands[0]
    return set_bounds(
        pure(arith.IndexCast(value, index if value.type is i64 else i64)), *bounds(value)
    )


def as_int(extent: Extent) -> int | Number:
    """An extent or other index, as the Python int that the user sees."""
    return extent if isinstance(extent, int) else Number(recast(extent), INT)
