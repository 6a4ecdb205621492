"""Checks that the verifiers of several dialects share."""

from __future__ import annotations

from collections.abc import Iterable

from ir import kinds
from ir.attributes import Attribute
from ir.core import Op, Value
from ir.elements import DenseElementsAttr
from ir.types import TensorType, Type


def types_of(items: Iterable[Value | Type]) -> list[Type]:
    return [item.type if isinstance(item, Value) else item for item in items]


def require_types(
    op: Op, what: str, given: Iterable[Value | Type], wanted: Iterable[Value | Type], source: str
) -> None:
    """Raise unless the op's `what`, such as its operands, have the types that `source` wants."""
    found, expected = types_of(given), types_of(wanted)
    if found != expected:
        spelled = [", ".join(map(str, types)) for types in (found, expected)]
        raise op.error(f"has {what} of types ({spelled[0]}), but {source} needs ({spelled[1]})")


class DenseList(kinds.Kind):
    """A property such as `dense<[2, 1]> : tensor<2xi64>`, as a tuple. `rank` None allows any."""

    def __init__(self, description: str, element: Type, rank: int | None = None) -> None:
        super().__init__(description)
        self.element = element
        self.rank = rank

    def accepts(self, attr: Attribute) -> bool:
        if not isinstance(attr, DenseElementsAttr):
            return False
        return attr.type.element is self.element and self.rank in (None, attr.type.rank)

    def from_python(self, value: Iterable[int]) -> Attribute:
        items = list(value)
        return DenseElementsAttr.of(TensorType((len(items),), self.element), items)

    def unwrap(self, attr: DenseElementsAttr) -> tuple[int, ...]:
        return tuple(attr.values) * ((attr.type.size or 0) if attr.is_splat else 1)
