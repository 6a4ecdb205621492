"""The types of the llvm dialect. Inside one of them, the others are written without `!llvm.`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

from ir.attributes import StringAttr
from ir.constraints import AnyFloat, AnyInt, Constraint, container, instance
from ir.errors import IRError
from ir.types import FloatType, IntegerType, OpaqueType, Type, VectorType, i1

if TYPE_CHECKING:
    from ir.text.parser import Parser
    from ir.text.printer import Printer


class VoidType(Type, name="llvm.void"):
    """The result of a function that has none."""


class PointerType(Type, name="llvm.ptr"):
    """`!llvm.ptr`, or `!llvm.ptr<1>` in another address space."""

    address_space: int = 0

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        if not parser.accept("<"):
            return cls()
        address_space = parser.integer()
        parser.expect(">")
        return cls(address_space)

    def print(self, printer: Printer) -> None:
        if self.address_space:
            printer.write(f"<{self.address_space}>")


class ArrayType(Type, name="llvm.array"):
    """`!llvm.array<4 x f32>`."""

    count: int
    element: Type

    def check(self) -> None:
        if self.count < 0:
            raise IRError("an array cannot have a negative size")
        _check_member(self.element, "array element")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        parser.expect("<")
        match parser.dimensions():
            case [int(count)]:
                element = parse_inner(parser)
            case _:
                raise parser.error("expected one size and an element type")
        parser.expect(">")
        return cls(count, element)

    def print(self, printer: Printer) -> None:
        printer.write(f"<{self.count} x {inner_text(printer, self.element)}>")


class StructType(Type, name="llvm.struct"):
    """`!llvm.struct<(i32, ptr)>`. One with a `name` may be opaque, with None for its `members`."""

    members: Sequence[Type] | None
    packed: bool = False
    name: str | None = None

    def check(self) -> None:
        for member in self.members or ():
            _check_member(member, "structure element")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        parser.expect("<")
        name = None
        if parser.at('"'):
            name = parser.string()
            parser.expect(",")
            if parser.accept("opaque"):
                parser.expect(">")
                return cls(None, False, name)
        packed = parser.accept("packed")
        members = parser.delimited("(", lambda: parse_inner(parser), ")")
        parser.expect(">")
        return cls(members, packed, name)

    def print(self, printer: Printer) -> None:
        name = "" if self.name is None else f"{printer.parameter(StringAttr(self.name))}, "
        if self.members is None:
            printer.write(f"<{name}opaque>")
            return
        members = ", ".join(inner_text(printer, member) for member in self.members)
        printer.write(f"<{name}{'packed ' * self.packed}({members})>")


class FunctionType(Type, name="llvm.func"):
    """`!llvm.func<i32 (ptr, ...)>`."""

    result: Type
    inputs: Sequence[Type]
    variadic: bool = False

    def check(self) -> None:
        for type in self.inputs:
            _check_member(type, "function argument")

    @property
    def results(self) -> tuple[Type, ...]:
        return () if self.result is void else (self.result,)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        parser.expect("<")
        result = parse_inner(parser)
        found = parser.delimited(
            "(", lambda: None if parser.accept("...") else parse_inner(parser), ")"
        )
        if None in found[:-1]:
            raise parser.error("'...' must come last")
        parser.expect(">")
        return cls(result, [type for type in found if type is not None], None in found)

    def print(self, printer: Printer) -> None:
        inputs = [inner_text(printer, type) for type in self.inputs] + ["..."] * self.variadic
        printer.write(f"<{inner_text(printer, self.result)} ({', '.join(inputs)})>")


_PASSED_THROUGH = ("label", "metadata", "ppc_fp128", "target", "token", "x86_amx")


def parse_inner(parser: Parser) -> Type:
    if word := parser.optional_keyword("void", "ptr", "array", "struct", "func"):
        return parser.nested(Type.registered[f"llvm.{word}"].parse, parser)
    if word := parser.optional_keyword(*_PASSED_THROUGH):
        return OpaqueType("llvm", word + (parser.balanced() if parser.at("<") else ""))
    return parser.type()


def inner_text(printer: Printer, type: Type) -> str:
    return printer.parameter(type).removeprefix("!llvm.")


def _check_member(type: Type, role: str) -> None:
    if isinstance(type, VoidType | FunctionType):
        raise IRError(f"invalid {role} type: {type}")


def is_compatible(type: Type) -> bool:
    """Whether LLVM has this type."""
    match type:
        case IntegerType():
            return type.signedness == "signless"
        case VectorType():
            return type.rank == 1 and is_compatible(type.element)
        case OpaqueType():
            return type.dialect == "llvm"
    return isinstance(type, FloatType) or type.qualified_name.startswith("llvm.")


def member_type(aggregate: Type, position: Sequence[int]) -> Type | None:
    """The type at a position in nested structs and arrays, if there is such a position."""
    for step in position:
        match aggregate:
            case ArrayType() if 0 <= step < aggregate.count:
                aggregate = aggregate.element
            case StructType(members=[*members]) if 0 <= step < len(members):
                aggregate = members[step]
            case _:
                return None
    return aggregate


def _scalar_or_vector(scalar: Constraint) -> Constraint:
    return scalar | container(Vector, scalar)


void = VoidType()
ptr = PointerType()

Compatible = Constraint("a type that LLVM has", is_compatible)
Vector = Constraint("a 1-D vector", lambda type: isinstance(type, VectorType) and type.rank == 1)
Pointer = instance("a pointer", PointerType)
Aggregate = instance("a struct or an array", StructType, ArrayType)
Integers = _scalar_or_vector(AnyInt)
Floats = _scalar_or_vector(AnyFloat)
Pointers = _scalar_or_vector(Pointer)
Bools = _scalar_or_vector(Constraint("i1", lambda type: type is i1))
