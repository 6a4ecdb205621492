"""Moving the axes of vectors about. Nothing is built where nothing would change."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

from dialects import vector
from dialects.vector.common import shape_of
from ir.core import Value
from ir.types import Type, VectorType, element_type


def part(value: Value, position: Sequence[int]) -> Value:
    return vector.extract(value, *position) if position else value


def with_part(value: Value, whole: Value, position: Sequence[int]) -> Value:
    return vector.insert(value, whole, *position) if position else value


def transposed(value: Value, permutation: Sequence[int]) -> Value:
    if list(permutation) == sorted(permutation):
        return value
    return vector.Transpose(value, permutation).result


def reshaped(value: Value, shape: Sequence[int]) -> Value:
    type = VectorType(tuple(shape), element_type(value.type))
    return value if value.type is type else vector.ShapeCast(value, type).result


def repeated(value: Value, type: Type) -> Value:
    if value.type is type or not isinstance(type, VectorType):
        return value
    return vector.Broadcast(value, type).result


def spread(
    value: Value, labels: Sequence[Hashable], wanted: Sequence[Hashable], shape: Sequence[int]
) -> Value:
    """Give `value`, whose axes have `labels`, the axes `wanted`, repeating it along new ones."""
    order = [label for label in wanted if label not in labels] + list(labels)
    if len(order) > len(labels):
        sizes = tuple(shape[wanted.index(label)] for label in order)
        value = repeated(value, VectorType(sizes, element_type(value.type)))
    return transposed(value, [order.index(label) for label in wanted])


def leading(value: Value, axes: Sequence[int]) -> Value:
    """Move some axes to the front, keeping the others in order."""
    rest = [axis for axis in range(len(shape_of(value))) if axis not in axes]
    return transposed(value, [*axes, *rest])
