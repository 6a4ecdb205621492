"""The builtin types."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

from ir.errors import IRError
from ir.parametric import Attribute as Attribute
from ir.parametric import Type as Type
from ir.support.floats import FORMATS, FloatFormat

Signedness = Literal["signless", "signed", "unsigned"]
#: None stands for an extent, stride or offset that is known only at run time.
Shape = tuple[int | None, ...]

MAX_INTEGER_WIDTH = (1 << 24) - 1


class IntegerType(Type):
    """`i32`, `si32` or `ui32`."""

    width: int
    signedness: Signedness = "signless"

    def check(self) -> None:
        if not 0 <= self.width <= MAX_INTEGER_WIDTH:
            raise IRError(f"integer bitwidth is limited to {MAX_INTEGER_WIDTH} bits")


class IndexType(Type):
    """`index`: an integer as wide as a pointer, which constants take to be 64 bits."""

    width: ClassVar[int] = 64
    signedness: ClassVar[Signedness] = "signless"


class FloatType(Type):
    """A floating-point type, by its name: `FloatType("f8E5M2")`."""

    name: str

    def check(self) -> None:
        if self.name not in FORMATS:
            raise IRError(f"unknown floating-point type '{self.name}'")

    @property
    def format(self) -> FloatFormat:
        return FORMATS[self.name]

    @property
    def width(self) -> int:
        return FORMATS[self.name].width

    def round(self, value: float) -> float:
        """The nearest value that this type holds."""
        return self.format.decode(self.format.encode(value))


class ComplexType(Type):
    """`complex<f32>`."""

    element: Type

    def check(self) -> None:
        if not isinstance(self.element, (IntegerType, FloatType)):
            raise IRError("invalid element type for complex")


class FunctionType(Type):
    """`(i32, f32) -> f32`."""

    inputs: Sequence[Type]
    results: Sequence[Type]


class TupleType(Type):
    """`tuple<i32, f32>`."""

    types: Sequence[Type]


class NoneType(Type):
    """`none`."""


class OpaqueType(Type):
    """A type of an unregistered dialect, kept as text: `!dialect.body` or `!dialect<body>`.

    `aliases` holds the name and meaning of each alias that the text mentions.
    """

    dialect: str
    body: str
    aliases: Sequence[tuple[str, Type | Attribute]] = ()


class ContainerType(Type):
    """A vector, tensor or memref, ranked or not."""

    if TYPE_CHECKING:

        @property
        def element(self) -> Type: ...

    def with_element(self, element: Type) -> Self:
        return self.replace(element=element)

    def replace(self, **changes: object) -> Self:
        """The same type but for the given fields."""
        fields = dict(zip(self.__match_args__, self.parameters, strict=True)) | changes
        return type(self)(*fields.values())


class ShapedType(ContainerType):
    """A vector, or a tensor or memref of known rank."""

    if TYPE_CHECKING:

        @property
        def shape(self) -> Shape: ...

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def is_static(self) -> bool:
        return None not in self.shape

    @property
    def dynamic_count(self) -> int:
        return self.shape.count(None)

    @property
    def size(self) -> int | None:
        """The number of elements, if the shape is static."""
        extents = [extent for extent in self.shape if extent is not None]
        return math.prod(extents) if len(extents) == self.rank else None

    def with_shape(self, shape: Sequence[int | None]) -> Self:
        return self.replace(shape=shape)


class VectorType(ShapedType):
    """`vector<4x[8]xf32>`. `scalable` has a flag for each dimension; by default none is set."""

    shape: tuple[int, ...]
    element: Type
    scalable: tuple[bool, ...] = ()

    @classmethod
    def normalize(cls, *fields: Any) -> tuple[Any, ...]:
        shape, element, scalable = fields
        return (
            shape,
            element,
            tuple(map(bool, scalable)) if any(scalable) else (False,) * len(shape),
        )

    def check(self) -> None:
        if not _is_scalar(self.element) or isinstance(self.element, ComplexType):
            raise IRError(f"vector elements must be int/index/float type, not '{self.element}'")
        if any(extent is None or extent <= 0 for extent in self.shape):
            raise IRError("vector types must have positive constant sizes")
        if len(self.scalable) != len(self.shape):
            raise IRError("a vector needs one scalable flag for each dimension")


class TensorType(ShapedType):
    """`tensor<4x?xf32>`."""

    shape: Shape
    element: Type
    encoding: Attribute | None = None

    def check(self) -> None:
        _check_extents(self.shape, "tensor")
        _check_tensor_element(self.element)


class UnrankedTensorType(ContainerType):
    """`tensor<*xf32>`."""

    element: Type

    def check(self) -> None:
        _check_tensor_element(self.element)


class MemRefLayout(Attribute):
    """An attribute that says where in its buffer each element of a memref lies."""

    @property
    def is_identity(self) -> bool:
        return False

    def check_rank(self, rank: int) -> None:
        """Raise `IRError` unless this layout suits a memref of that rank."""

    def strides_and_offset(self, shape: Shape) -> tuple[Shape, int | None] | None:
        """None if the layout is not strided."""
        return None


class MemorySpace(Attribute):
    """A builtin attribute that may name a memory space, as any of a dialect's own may."""


class MemRefType(ShapedType):
    """`memref<4x?xf32, strided<[?, 1]>, 2>`. Without a layout it is contiguous and row-major."""

    shape: Shape
    element: Type
    layout: MemRefLayout | None = None
    memory_space: Attribute | None = None

    @classmethod
    def normalize(cls, *fields: Any) -> tuple[Any, ...]:
        shape, element, layout, memory_space = fields
        if layout is not None:
            layout.check_rank(len(shape))
            layout = None if layout.is_identity else layout
        return shape, element, layout, _unless_default(memory_space)

    def check(self) -> None:
        _check_extents(self.shape, "memref")
        _check_memref_element(self.element)

    @property
    def is_strided(self) -> bool:
        return self.layout is None or self.layout.strides_and_offset(self.shape) is not None

    def strides_and_offset(self) -> tuple[Shape, int | None]:
        """In elements, with None for a dynamic one. Raises `IRError` unless `is_strided`."""
        if self.layout is None:
            return row_major_strides(self.shape), 0
        found = self.layout.strides_and_offset(self.shape)
        if found is None:
            raise IRError(f"the layout of '{self}' is not strided")
        return found


class UnrankedMemRefType(ContainerType):
    """`memref<*xf32>`."""

    element: Type
    memory_space: Attribute | None = None

    @classmethod
    def normalize(cls, *fields: Any) -> tuple[Any, ...]:
        element, memory_space = fields
        return element, _unless_default(memory_space)

    def check(self) -> None:
        _check_memref_element(self.element)


def element_type(type: Type) -> Type:
    """The element type of a vector, tensor or memref; any other type itself."""
    return type.element if isinstance(type, ContainerType) else type


def row_major_strides(shape: Sequence[int | None]) -> Shape:
    """The strides of a contiguous array whose last index varies fastest."""
    strides: list[int | None] = []
    stride: int | None = 1
    for extent in reversed(shape):
        strides.append(stride)
        stride = stride * extent if stride and extent else None
    return tuple(reversed(strides))


def _unless_default(memory_space: Attribute | None) -> Attribute | None:
    """The integer 0 names the default memory space."""
    if memory_space is None or memory_space.qualified_name:
        return memory_space
    if not isinstance(memory_space, MemorySpace):
        raise IRError("unsupported memory space Attribute")
    return None if memory_space.parameters[0] == 0 else memory_space


def _is_scalar(type: Type) -> bool:
    builtin = isinstance(type, (IntegerType, IndexType, FloatType, ComplexType, OpaqueType))
    return builtin or bool(type.qualified_name)


def _check_extents(shape: Shape, kind: str) -> None:
    if any(extent is not None and extent < 0 for extent in shape):
        raise IRError(f"invalid {kind} dimension size")


def _check_tensor_element(element: Type) -> None:
    if not _is_scalar(element) and not isinstance(element, VectorType):
        raise IRError(f"invalid tensor element type: '{element}'")


def _check_memref_element(element: Type) -> None:
    if not _is_scalar(element) and not isinstance(
        element, (VectorType, MemRefType, UnrankedMemRefType)
    ):
        raise IRError("invalid memref element type")


i1 = IntegerType(1)
i8 = IntegerType(8)
i16 = IntegerType(16)
i32 = IntegerType(32)
i64 = IntegerType(64)
index = IndexType()
f16 = FloatType("f16")
bf16 = FloatType("bf16")
f32 = FloatType("f32")
f64 = FloatType("f64")
