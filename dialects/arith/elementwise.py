"""What the ops that apply to each element have in common."""

from __future__ import annotations

from ir import traits
from ir.core import Op
from ir.types import ContainerType, ShapedType, Type, VectorType


class Elementwise(Op, traits=traits.ELEMENTWISE | traits.NO_EFFECTS):
    """An op on scalars, or on each element of vectors or tensors of one shape."""


def require_same_shape(op: Op, *types: Type) -> None:
    """Raise unless all the types are scalars, or containers of one kind and shape."""
    if len({_shape(type) for type in types}) > 1:
        listed = ", ".join(map(str, types))
        raise op.error(f"requires the same shape for all operands and results, but has {listed}")


def _shape(type: Type) -> object:
    if isinstance(type, VectorType):
        return VectorType, type.shape, type.scalable
    if isinstance(type, ShapedType):
        return type.__class__, type.shape
    return type.__class__ if isinstance(type, ContainerType) else None
