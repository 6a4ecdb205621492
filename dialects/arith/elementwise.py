"""What the ops that apply to each element have in common: folding, and rules about shapes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from dialects import ub
from ir import traits
from ir.attributes import Attribute, FloatAttr, IntegerAttr
from ir.core import Folded, Op
from ir.elements import DenseElementsAttr
from ir.types import (
    ContainerType,
    FloatType,
    IndexType,
    IntegerType,
    ShapedType,
    Type,
    VectorType,
    element_type,
)

Constants = Sequence[Attribute | None]


class Elementwise(Op, traits=traits.ELEMENTWISE | traits.NO_EFFECTS):
    """An op on scalars, or on each element of vectors or tensors of one shape."""

    def evaluate(self, *scalars: Any) -> Attribute | None:
        """One element of the result from one of each operand; None leaves it to run time."""
        return None

    def simplify(self, constants: Constants) -> Folded:
        """Like `fold`, for the identities that hold whatever some operand is."""
        return None

    def fold(self, constants: Constants) -> Folded:
        return self.simplify(constants) or fold_elements(
            constants, self.results[0].type, self.evaluate
        )


def fold_elements(
    constants: Constants, type: Type, evaluate: Callable[..., Attribute | None]
) -> Attribute | None:
    """A constant of `type`, from a function of scalar attributes that may decline with None."""
    if None in constants:
        return None
    if ub.POISON in constants:
        return ub.POISON
    if all(isinstance(each, IntegerAttr | FloatAttr) for each in constants):
        return evaluate(*constants)
    dense = [each for each in constants if isinstance(each, DenseElementsAttr)]
    if len(dense) != len(constants) or not isinstance(type, ShapedType) or not type.size:
        return None
    bits = []
    for position in range(1 if all(each.is_splat for each in dense) else type.size):
        element = evaluate(*[each.item(position) for each in dense])
        if not isinstance(element, IntegerAttr | FloatAttr):
            return None
        bits.append(bits_of(element))
    return DenseElementsAttr.from_bits(type, bits)


def bits_of(scalar: IntegerAttr | FloatAttr) -> int:
    return scalar.unsigned if isinstance(scalar, IntegerAttr) else scalar.bits


def width_of(type: Type) -> int:
    """The bits in a number, or in each element of a container of numbers."""
    element = element_type(type)
    if not isinstance(element, IntegerType | IndexType | FloatType):
        raise TypeError(f"{type} is not made of integers or floats")
    return element.width


def integer_range(width: int, signed: bool) -> tuple[int, int]:
    """The least and the greatest integer of a width."""
    half = 1 << width >> 1
    return (-half, half - 1) if signed else (0, (1 << width) - 1)


def require_same_shape(op: Op, first: Type, second: Type) -> None:
    """Raise unless both are scalars, or containers of one kind whose shapes can agree."""
    if not _shapes_agree(first, second):
        raise op.error(f"requires the same shape for {first} and {second}")


def _shapes_agree(first: Type, second: Type) -> bool:
    if not isinstance(first, ContainerType) and not isinstance(second, ContainerType):
        return True
    if type(first) is not type(second):
        return False
    if isinstance(first, VectorType) and isinstance(second, VectorType):
        return (first.shape, first.scalable) == (second.shape, second.scalable)
    if isinstance(first, ShapedType) and isinstance(second, ShapedType):
        extents = zip(first.shape, second.shape, strict=False)
        return first.rank == second.rank and all(a == b or None in (a, b) for a, b in extents)
    return True
