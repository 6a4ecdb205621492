"""Lists of indices in which each is a number or a value, as in `[%i, 4]`.

An op stores one as two fields: an array with `DYNAMIC` in place of each value, and the values.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from dialects import arith
from ir.attributes import Attribute, IntegerAttr
from ir.core import Op, Value
from ir.registry import dialect
from ir.types import Shape, Type, index

Index = int | Value

DYNAMIC = -(1 << 63)


def join(static: Iterable[int | None], dynamic: Iterable[Value]) -> list[Index]:
    """Fill the gaps of a stored array, or of a shape, with values."""
    values = iter(dynamic)
    return [next(values) if item is None or item == DYNAMIC else item for item in static]


def static_part(items: Iterable[Index]) -> tuple[int, ...]:
    return tuple(DYNAMIC if isinstance(item, Value) else item for item in items)


def dynamic_part(items: Iterable[Index]) -> list[Value]:
    return [item for item in items if isinstance(item, Value)]


def shape_of(items: Iterable[Index]) -> Shape:
    """The numbers, with None for each value."""
    return tuple(None if isinstance(item, Value) else item for item in items)


def known(item: Index) -> int | None:
    """The number itself, or that of a constant value."""
    if not isinstance(item, Value):
        return item
    constant = item.constant
    return constant.value if isinstance(constant, IntegerAttr) else None


def same(first: Index, second: Index) -> bool:
    """Whether two indices are sure to be equal."""
    return first is second or (known(first) is not None and known(first) == known(second))


def all_same(first: Sequence[Index], second: Sequence[Index]) -> bool:
    return len(first) == len(second) and all(map(same, first, second))


def with_constants(items: Iterable[Index], least: int = DYNAMIC + 1) -> list[Index]:
    """Put its number in place of each constant value, unless that is below `least`."""
    numbers = [(item, known(item)) for item in items]
    return [item if number is None or number < least else number for item, number in numbers]


def build_constant(value: Attribute, type: Type) -> Op | None:
    """The op for what one of these dialects' ops folded to."""
    build = dialect("arith").materialize
    return None if build is None else build(value, type)


def as_value(item: Index) -> Value:
    """A value of type `index`, for which a constant is built if need be."""
    return item if isinstance(item, Value) else arith.Constant(IntegerAttr(item, index)).result


def as_values(items: Iterable[Index]) -> list[Value]:
    return [as_value(item) for item in items]


def as_folded(item: Index) -> IntegerAttr | Value:
    """An index as `Op.fold` returns it."""
    return item if isinstance(item, Value) else IntegerAttr(item, index)


def verify_list(op: Op, noun: str, static: Sequence[int], dynamic: Sequence[Value]) -> None:
    if static.count(DYNAMIC) != len(dynamic):
        raise op.error(f"expected {static.count(DYNAMIC)} dynamic {noun}, got {len(dynamic)}")


def product(first: int | None, second: int | None) -> int | None:
    """Multiply static numbers, of which None is not known. Zero times anything is zero."""
    if first == 0 or second == 0:
        return 0
    return None if first is None or second is None else first * second


def total(first: int | None, second: int | None) -> int | None:
    return None if first is None or second is None else first + second
