"""LLVM's instructions for the parts of structs, arrays and vectors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from dialects.llvm import types
from ir import kinds
from ir.constraints import AnyInt, Derived, Same
from ir.core import Op, Value
from ir.fields import operand, prop, result
from ir.text.custom import register_directive
from ir.traits import PURE
from ir.types import Type, VectorType, element_type

if TYPE_CHECKING:
    from ir.text.parser import Parser

A = Same(types.Aggregate)
V = Same(types.Vector)
Lane = Derived(V, element_type)


class _MemberAccess(Op, traits=PURE):
    def member_type(self, container: Value, position: Sequence[int]) -> Type:
        found = types.member_type(container.type, position)
        if found is None:
            raise self.error(f"position {list(position)} is out of bounds for {container.type}")
        return found


class ExtractValue(_MemberAccess, name="llvm.extractvalue"):
    """A member of a struct or an array."""

    container: Value = operand(types.Aggregate)
    position: Sequence[int] = prop(kinds.I64_ARRAY)
    out: Value = result()
    format = "$container `` $position attr-dict `:` type($container) ` `"

    def infer_types(self) -> Sequence[Type]:
        return [self.member_type(self.container, self.position)]

    def verify(self) -> None:
        if self.out.type is not self.infer_types()[0]:
            raise self.error(f"extracts {self.infer_types()[0]}, not {self.out.type}")


class InsertValue(_MemberAccess, name="llvm.insertvalue"):
    """A struct or an array with one member replaced."""

    container: Value = operand(A)
    value: Value = operand()
    position: Sequence[int] = prop(kinds.I64_ARRAY)
    out: Value = result(A)
    format = (
        "$value `,` $container `` $position attr-dict `:` type($container) "
        "custom<MemberType>(type($value), ref(type($container)), ref($position))"
    )

    def verify(self) -> None:
        if self.value.type is not self.member_type(self.container, self.position):
            raise self.error(f"cannot insert {self.value.type} into {self.container.type}")


def _parse_member_type(parser: Parser, container: Type, position: Sequence[int]) -> Type:
    """The type of the inserted value is not written: it follows from the position."""
    member = types.member_type(container, position)
    if member is None:
        raise parser.error(f"position {list(position)} is out of bounds for {container}")
    return member


register_directive("MemberType", _parse_member_type, lambda *_: None)


class ExtractElement(Op, name="llvm.extractelement", traits=PURE):
    """One lane of a vector."""

    vector: Value = operand(V)
    position: Value = operand(AnyInt)
    out: Value = result(Lane)
    format = "$vector `[` $position `:` type($position) `]` attr-dict `:` type($vector)"


class InsertElement(Op, name="llvm.insertelement", traits=PURE):
    """A vector with one lane replaced."""

    vector: Value = operand(V)
    value: Value = operand(Lane)
    position: Value = operand(AnyInt)
    out: Value = result(V)
    format = "$value `,` $vector `[` $position `:` type($position) `]` attr-dict `:` type($vector)"


class ShuffleVector(Op, name="llvm.shufflevector", traits=PURE):
    """The lanes that `mask` picks from two vectors laid end to end; -1 picks poison."""

    first: Value = operand(V)
    second: Value = operand(V)
    mask: Sequence[int] = prop(kinds.I32_ARRAY)
    out: Value = result(types.Vector)
    format = "$first `,` $second $mask attr-dict `:` type($first) ` `"

    def infer_types(self) -> Sequence[Type]:
        source = self.first.type
        scalable = source.scalable if isinstance(source, VectorType) else ()
        return [VectorType((len(self.mask),), element_type(source), scalable)]
