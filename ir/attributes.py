"""The builtin attributes. Those that hold the elements of a shaped type are in `ir.elements`."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

from ir.affine import (
    AffineBinary,
    AffineConstant,
    AffineDim,
    AffineExpr,
    AffineMap,
    IntegerSet,
)
from ir.errors import IRError
from ir.location import Location
from ir.parametric import Attribute as Attribute
from ir.types import FloatType, IndexType, IntegerType, MemorySpace, MemRefLayout, Shape, Type, i1


class TypedAttribute(Attribute):
    """An attribute that can be the value of a constant. It has a `type`."""

    if TYPE_CHECKING:

        @property
        def type(self) -> Type: ...


def wrap_integer(value: int, type: IntegerType | IndexType) -> int:
    """Reduce `value` to the type's width: unsigned for `ui` types and `i1`, otherwise signed."""
    width = type.width
    if value.bit_length() < width and (value >= 0 or type.signedness != "unsigned"):
        return value
    value &= (1 << width) - 1
    if type.signedness == "unsigned" or type is i1 or width == 0:
        return value
    return value - (value >> width - 1 << width)


class IntegerAttr(TypedAttribute, MemorySpace):
    """`-1 : i32`. The value wraps to the width, and is signed unless the type is `ui` or `i1`."""

    value: int
    type: Type

    @classmethod
    def normalize(cls, *fields: Any) -> tuple[Any, ...]:
        value, type = fields
        if not isinstance(type, (IntegerType, IndexType)):
            raise IRError(f"an integer attribute cannot have type '{type}'")
        return wrap_integer(int(value), type), type

    @property
    def width(self) -> int:
        return self.type.width if isinstance(self.type, IntegerType) else IndexType.width

    @property
    def unsigned(self) -> int:
        """The bits, read as an unsigned number."""
        return self.value & (1 << self.width) - 1

    @property
    def signed(self) -> int:
        """The bits, read as a two's-complement number."""
        return wrap_integer(self.value, IntegerType(self.width, "signed"))


class FloatAttr(TypedAttribute):
    """`1.5 : f32`. The value is rounded to the type; `bits` holds it exactly."""

    value: float
    type: Type

    if TYPE_CHECKING:

        @property
        def bits(self) -> int: ...

    def __new__(cls, value: float, type: Type) -> Self:
        return cls.from_bits(_float_type(type).format.encode(value), type)

    @classmethod
    def from_bits(cls, bits: int, type: Type) -> Self:
        known: Self | None = cls._instances.get((bits, type))
        if known is not None:
            return known
        return cls._intern((bits, type), (_float_type(type).format.decode(bits), type), bits=bits)

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_bits, (self.bits, self.type)


def _float_type(type: Type) -> FloatType:
    if not isinstance(type, FloatType):
        raise IRError(f"a floating-point attribute cannot have type '{type}'")
    return type


class StringAttr(MemorySpace):
    """`"text"`. Bytes that are not UTF-8 are held as Python's `surrogateescape` holds them."""

    value: str
    type: Type | None = None


class UnitAttr(Attribute):
    """`unit`: its presence is all that it says."""


class TypeAttr(Attribute):
    """A type, as an attribute."""

    value: Type


class ArrayAttr(Attribute):
    """`[1, "two"]`."""

    items: Sequence[Attribute]


class DictAttr(MemorySpace):
    """`{a = 1, b}`. Build it from a mapping; `entries` holds the pairs, sorted by name."""

    entries: Sequence[tuple[str, Attribute]]

    def __new__(
        cls, entries: Mapping[str, Attribute] | Sequence[tuple[str, Attribute]] = ()
    ) -> Self:
        return super().__new__(cls, tuple(sorted(dict(entries).items())))

    if TYPE_CHECKING:

        def __init__(
            self, entries: Mapping[str, Attribute] | Sequence[tuple[str, Attribute]] = ()
        ) -> None: ...

    def get(self, name: str) -> Attribute | None:
        return next((value for key, value in self.entries if key == name), None)

    def as_dict(self) -> dict[str, Attribute]:
        return dict(self.entries)


class SymbolRefAttr(Attribute):
    """`@name`, or `@name::@nested::@symbol`."""

    name: str
    nested: Sequence[str] = ()


class DenseArrayAttr(Attribute):
    """`array<i32: 1, 2>`. The values are Python ints or floats."""

    element: Type
    values: Sequence[Any]

    @classmethod
    def normalize(cls, *fields: Any) -> tuple[Any, ...]:
        element, values = fields
        if isinstance(element, IntegerType):
            return element, tuple([wrap_integer(int(value), element) for value in values])
        if isinstance(element, FloatType):
            return element, tuple([element.round(value) for value in values])
        raise IRError(f"expected integer or float type, got '{element}'")


class StridedLayout(MemRefLayout):
    """`strided<[?, 1], offset: 4>`, in elements, with None for a dynamic value."""

    strides: Shape
    offset: int | None = 0

    def check_rank(self, rank: int) -> None:
        if len(self.strides) != rank:
            raise IRError("expected the number of strides to match the rank")

    def strides_and_offset(self, shape: Shape) -> tuple[Shape, int | None]:
        return self.strides, self.offset


class AffineMapAttr(MemRefLayout):
    """`affine_map<(d0) -> (d0 + 1)>`."""

    value: AffineMap

    @property
    def is_identity(self) -> bool:
        return self.value.is_identity

    def check_rank(self, rank: int) -> None:
        if self.value.dim_count != rank:
            raise IRError(
                "memref layout mismatch between rank and affine map: "
                f"{rank} != {self.value.dim_count}"
            )

    def strides_and_offset(self, shape: Shape) -> tuple[Shape, int | None] | None:
        if len(self.value.results) != 1:
            return None
        totals: list[AffineExpr] = [AffineConstant(0)] * (len(shape) + 1)  # the offset comes last
        for term, factor in _linear_terms(self.value.results[0]):
            if isinstance(term, AffineDim):
                totals[term.position] += factor
            elif term.is_symbolic:
                totals[-1] += term * factor
            else:
                return None
        known = [total.value if isinstance(total, AffineConstant) else None for total in totals]
        return tuple(known[:-1]), known[-1]


def _linear_terms(expr: AffineExpr) -> Iterator[tuple[AffineExpr, AffineExpr]]:
    """Multiply out `expr` into pairs of a term and its symbolic factor."""
    pending: list[tuple[AffineExpr, AffineExpr]] = [(expr, AffineConstant(1))]
    while pending:
        term, factor = pending.pop()
        match term:
            case AffineBinary("+", lhs, rhs):
                pending += [(rhs, factor), (lhs, factor)]
            case AffineBinary("*", lhs, rhs) if rhs.is_symbolic:
                pending.append((lhs, factor * rhs))
            case _:
                yield term, factor


class IntegerSetAttr(Attribute):
    """`affine_set<(d0) : (d0 >= 0)>`."""

    value: IntegerSet


class LocationAttr(Attribute):
    """`loc("file":1:2)`, as an attribute."""

    value: Location


_distinct_identities = itertools.count()


class DistinctAttr(Attribute):
    """`distinct[0]<value>`: unlike any other attribute, whatever it holds. Make one with `new`."""

    identity: int
    value: Attribute

    @staticmethod
    def new(value: Attribute) -> DistinctAttr:
        return DistinctAttr(next(_distinct_identities), value)


class OpaqueAttr(MemorySpace):
    """An attribute of an unregistered dialect, kept as text, as an `OpaqueType` is."""

    dialect: str
    body: str
    type: Type | None = None
    aliases: Sequence[tuple[str, Type | Attribute]] = ()


UNIT = UnitAttr()
TRUE = IntegerAttr(1, i1)
FALSE = IntegerAttr(0, i1)
