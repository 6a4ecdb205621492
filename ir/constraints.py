"""Constraints on the types of operands and results.

They drive the verifier, and they say which types follow from others, so that neither a
constructor nor a custom format has to state them.
"""

from __future__ import annotations

from collections.abc import Callable

from typing_extensions import override

from ir.types import (
    ComplexType,
    FloatType,
    IndexType,
    IntegerType,
    MemRefType,
    ShapedType,
    TensorType,
    Type,
    UnrankedMemRefType,
    UnrankedTensorType,
    VectorType,
    element_type,
    i1,
)


class Constraint:
    """A predicate on types, with a description for error messages."""

    def __init__(self, description: str, accepts: Callable[[Type], bool]) -> None:
        self.description = description
        self.accepts = accepts

    def __or__(self, other: Constraint | Type) -> Constraint:
        second = as_constraint(other)
        return Constraint(
            f"{self.description} or {second.description}",
            lambda type: self.accepts(type) or second.accepts(type),
        )

    def infer(self, bound: Bindings) -> Type | None:
        """The one type that fits, given the types bound so far."""
        return None


class Exactly(Constraint):
    """One type. A bare `Type` in a declaration means this."""

    def __init__(self, type: Type) -> None:
        self.type = type
        self.accepts = lambda other: other is type

    @property
    def description(self) -> str:  # type: ignore[override]
        return str(self.type)

    @override
    def infer(self, bound: Bindings) -> Type:
        return self.type


class Same(Constraint):
    """A type variable: all fields of an op that name it have one type."""

    def __init__(self, base: Constraint) -> None:
        super().__init__(base.description, base.accepts)

    @override
    def infer(self, bound: Bindings) -> Type | None:
        return bound.get(self)


class Derived(Constraint):
    """The type computed from a variable's, as in `Derived(M, element_type)`."""

    def __init__(self, source: Same, compute: Callable[[Type], Type]) -> None:
        super().__init__("any type", lambda type: True)
        self.source = source
        self.compute = compute

    @override
    def infer(self, bound: Bindings) -> Type | None:
        type = bound.get(self.source)
        return self.compute(type) if type is not None and self.source.accepts(type) else None


Bindings = dict[Same, Type]


def as_constraint(given: Constraint | Type) -> Constraint:
    return given if isinstance(given, Constraint) else Exactly(given)


def instance(description: str, *classes: type[Type]) -> Constraint:
    return Constraint(description, lambda type: isinstance(type, classes))


def container(outer: Constraint, element: Constraint | Type) -> Constraint:
    """A shaped type whose elements fit `element`."""
    inner = as_constraint(element)
    return Constraint(
        f"{outer.description} of {inner.description}",
        lambda type: outer.accepts(type) and inner.accepts(element_type(type)),
    )


def like(scalar: Constraint | Type) -> Constraint:
    """A scalar, or a vector or tensor of such scalars."""
    inner = as_constraint(scalar)

    def accepts(type: Type) -> bool:
        if isinstance(type, VectorType | TensorType | UnrankedTensorType):
            return inner.accepts(type.element)
        return inner.accepts(type)

    return Constraint(f"{inner.description}, or a vector or tensor of that", accepts)


def with_element(type: Type, element: Type) -> Type:
    """`element` in the shape of `type`, which may be a scalar."""
    if isinstance(type, ShapedType | UnrankedTensorType | UnrankedMemRefType):
        return type.with_element(element)
    return element


def bool_like(type: Type) -> Type:
    return with_element(type, i1)


def _is_signless(type: Type) -> bool:
    return isinstance(type, IntegerType) and type is IntegerType(type.width)


AnyType = Constraint("any type", lambda type: True)
AnyInt = Constraint("a signless integer", _is_signless)
AnyIndex = instance("index", IndexType)
AnyFloat = instance("a float", FloatType)
AnyComplex = instance("a complex number", ComplexType)
AnyVector = instance("a vector", VectorType)
RankedTensor = instance("a ranked tensor", TensorType)
AnyTensor = instance("a tensor", TensorType, UnrankedTensorType)
RankedMemRef = instance("a ranked memref", MemRefType)
AnyMemRef = instance("a memref", MemRefType, UnrankedMemRefType)
AnyShaped = instance("a shaped type", ShapedType, UnrankedTensorType, UnrankedMemRefType)
IntLike = like(AnyInt | AnyIndex)
FloatLike = like(AnyFloat)
BoolLike = like(Constraint("i1", lambda type: type is i1))
