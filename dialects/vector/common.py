"""Constraints, attributes and helpers that the vector ops share."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence

from ir import kinds
from ir.constraints import AnyVector, Constraint, container
from ir.core import Op, Value
from ir.interfaces import Interface
from ir.types import FloatType, IndexType, IntegerType, Type, VectorType, element_type, i1

INTEGER_KINDS = ("minui", "minsi", "maxui", "maxsi", "and", "or", "xor")
FLOAT_KINDS = ("minnumf", "maxnumf", "minimumf", "maximumf")
KIND = kinds.enum("vector.kind", " ".join(("add", "mul", *INTEGER_KINDS, *FLOAT_KINDS)))

POISON_INDEX = -1
"""As a position, stands for an element that has no value."""

VectorWithAxes = Constraint(
    "a vector of rank 1 or more", lambda type: isinstance(type, VectorType) and type.rank > 0
)
FixedVector = Constraint(
    "a vector of fixed length", lambda type: isinstance(type, VectorType) and not any(type.scalable)
)
# A bare `i1` would be printed for the description, and so load the printer.
_Bit = Constraint("i1", lambda type: type is i1)
AnyMask = container(AnyVector, _Bit)
FixedMask = container(FixedVector, _Bit)
MaskWithAxes = container(VectorWithAxes, _Bit)


class Maskable(Interface):
    """An op that can stand inside a `vector.mask`."""

    __slots__ = ()

    def mask_type(self) -> VectorType:
        raise NotImplementedError


def type_of(value: Value) -> VectorType:
    """The type of a value that must be a vector."""
    if not isinstance(value.type, VectorType):
        raise TypeError(f"expected a vector, got a value of type {value.type}")
    return value.type


def rank_of(type: Type) -> int:
    return type.rank if isinstance(type, VectorType) else 0


def shape_of(value: Value) -> tuple[int, ...]:
    return value.type.shape if isinstance(value.type, VectorType) else ()


def positions(shape: Sequence[int]) -> Iterator[tuple[int, ...]]:
    """Each position of a shape, in row-major order."""
    return itertools.product(*map(range, shape))


def with_axes(type: VectorType, axes: Sequence[int]) -> VectorType:
    """The vector that has just these axes of `type`, in this order."""
    shape = tuple(type.shape[axis] for axis in axes)
    return VectorType(shape, type.element, tuple(type.scalable[axis] for axis in axes))


def part_type(type: VectorType, depth: int) -> Type:
    """What `depth` indices pick from a vector: a smaller vector, or an element."""
    return with_axes(type, range(depth, type.rank)) if depth < type.rank else type.element


def verify_same_element(op: Op, *types: Type) -> None:
    if len({element_type(type) for type in types}) > 1:
        raise op.error(f"needs one element type in {' and '.join(map(str, types))}")


def verify_result(op: Op) -> None:
    """Check the results of an op against those that its operands imply."""
    for value, type in zip(op.results, op.infer_types(), strict=True):
        if value.type is not type:
            raise op.error(f"must give {type}, not {value.type}")


def verify_kind(op: Op, kind: str, type: Type) -> None:
    element = element_type(type)
    if isinstance(element, FloatType):
        supported = kind not in INTEGER_KINDS
    else:
        supported = kind not in FLOAT_KINDS and isinstance(element, IntegerType | IndexType)
    if not supported:
        raise op.error(f"cannot combine {element} by '{kind}'")
