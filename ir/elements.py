"""Attributes that hold the elements of a shaped type. A splat is never expanded."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from ir.attributes import Attribute, FloatAttr, IntegerAttr, TypedAttribute, wrap_integer
from ir.errors import IRError
from ir.types import ComplexType, FloatType, IndexType, IntegerType, ShapedType, Type

Number = IntegerType | IndexType | FloatType


class ElementsAttr(TypedAttribute):
    """The contents of a vector, tensor or memref of static shape."""

    type: ShapedType


def number_type(element: Type) -> Number:
    """The type of the numbers that make up an element: a complex element has two."""
    number = element.element if isinstance(element, ComplexType) else element
    if not isinstance(number, Number):
        raise IRError(f"expected an integer, floating-point or complex type, got '{element}'")
    return number


def byte_width(element: Type) -> int:
    """The bytes that one element takes in `DenseElementsAttr.data`."""
    size = max((number_type(element).width + 7) // 8, 1)
    return 2 * size if isinstance(element, ComplexType) else size


class DenseElementsAttr(ElementsAttr):
    """`dense<[1, 2]> : tensor<2xi32>`. Build one with `of` or `splat`.

    `data` holds the elements in row-major order, little-endian, each in whole bytes. When all are
    equal it holds just one.
    """

    data: bytes

    @classmethod
    def normalize(cls, *fields: Any) -> tuple[Any, ...]:
        type, data = fields
        if type.size is None:
            raise IRError("elements literal type must have static shape")
        step = byte_width(type.element)
        if len(data) not in (step, step * type.size):
            raise IRError(f"{len(data)} bytes of elements do not fill '{type}'")
        first = bytes(data[:step])
        return type, first if first * (len(data) // step) == data else bytes(data)

    @staticmethod
    def of(type: ShapedType, values: Iterable[Any]) -> DenseElementsAttr:
        """From Python numbers in row-major order. A complex one is a `complex` or a pair."""
        number = number_type(type.element)
        if isinstance(type.element, ComplexType):
            pairs = (v if isinstance(v, tuple) else (v.real, v.imag) for v in values)
            values = (part for pair in pairs for part in pair)
        encode = number.format.encode if isinstance(number, FloatType) else int
        return DenseElementsAttr.from_bits(type, map(encode, values))

    @staticmethod
    def splat(type: ShapedType, value: Any) -> DenseElementsAttr:
        """From one Python number, `IntegerAttr` or `FloatAttr` for all the elements."""
        if isinstance(value, FloatAttr):
            return DenseElementsAttr.from_bits(type, [value.bits])
        return DenseElementsAttr.of(
            type, [value.value if isinstance(value, IntegerAttr) else value]
        )

    @staticmethod
    def from_bits(type: ShapedType, numbers: Iterable[int]) -> DenseElementsAttr:
        """From the bit pattern of each number."""
        number = number_type(type.element)
        size, mask = byte_width(number), (1 << number.width) - 1
        data = b"".join([(bits & mask).to_bytes(size, "little") for bits in numbers])
        return DenseElementsAttr(type, data)

    @property
    def is_splat(self) -> bool:
        return len(self.data) == byte_width(self.type.element)

    @property
    def bits(self) -> list[int]:
        """The bit pattern of each stored number."""
        number = number_type(self.type.element)
        size, mask, data = byte_width(number), (1 << number.width) - 1, self.data
        starts = range(0, len(data), size)
        return [int.from_bytes(data[start : start + size], "little") & mask for start in starts]

    @property
    def values(self) -> list[Any]:
        """The stored elements as Python numbers (complex ones as pairs): just one for a splat."""
        number = number_type(self.type.element)
        numbers: list[float]
        if isinstance(number, FloatType):
            numbers = [number.format.decode(bits) for bits in self.bits]
        else:
            numbers = [wrap_integer(bits, number) for bits in self.bits]
        if isinstance(self.type.element, ComplexType):
            return list(zip(numbers[::2], numbers[1::2], strict=True))
        return numbers

    def item(self, position: int = 0) -> Attribute:
        """The integer or float at a row-major position, as an attribute."""
        element = self.type.element
        size = byte_width(element)
        start = 0 if self.is_splat else position * size
        bits = int.from_bytes(self.data[start : start + size], "little")
        if isinstance(element, FloatType):
            return FloatAttr.from_bits(bits, element)
        return IntegerAttr(bits, element)


class DenseStringsAttr(ElementsAttr):
    """`dense<["a", "b"]> : tensor<2x!d.string>`. `values` holds just one string for a splat."""

    values: Sequence[str]

    @classmethod
    def normalize(cls, *fields: Any) -> tuple[Any, ...]:
        type, values = fields
        return type, values[:1] if len(set(values)) == 1 else values


class SparseElementsAttr(ElementsAttr):
    """`sparse<[[0, 1]], [5]> : tensor<2x2xi32>`: zero except at `indices`."""

    indices: DenseElementsAttr
    values: DenseElementsAttr | DenseStringsAttr

    def check(self) -> None:
        shape, index_shape = self.type.shape, self.indices.type.shape
        if self.values.type.rank != 1:
            raise IRError("expected 1-d tensor for sparse element values")
        count = self.values.type.shape[0]
        if index_shape != (count, len(shape)) and (len(shape), index_shape) != (1, (count,)):
            raise IRError(f"the shapes of the sparse indices and values do not suit '{self.type}'")
        coordinates = self.indices.values * (len(shape) if self.indices.is_splat else 1)
        for position, coordinate in enumerate(coordinates if shape else ()):
            if not 0 <= coordinate < (shape[position % len(shape)] or 0):
                raise IRError(
                    f"sparse index #{position // len(shape)} is not contained within the value "
                    f"shape, with type '{self.type}'"
                )


class Resource:
    """A named blob from a file's `dialect_resources`. `data` is None if the file leaves it out."""

    __slots__ = ("alignment", "data", "name")

    def __init__(self, name: str, data: bytes | None = None, alignment: int = 1) -> None:
        self.name = name
        self.data = data
        self.alignment = alignment


class DenseResourceAttr(ElementsAttr):
    """`dense_resource<blob> : tensor<2xi32>`."""

    resource: Resource
