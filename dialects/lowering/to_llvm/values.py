"""What a value becomes, and which LLVM types its type stands for."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass

from dialects import llvm
from dialects.llvm.types import is_compatible
from ir.constraints import with_element
from ir.core import Value
from ir.errors import IRError
from ir.types import (
    ComplexType,
    FloatType,
    FunctionType,
    IndexType,
    IntegerType,
    MemRefType,
    Type,
    UnrankedMemRefType,
    VectorType,
    element_type,
    i1,
    i8,
    i64,
)

Index = int | Value
"""An `i64` that may be known at compile time."""

_LLVM_FLOATS = ("f16", "bf16", "f32", "f64", "f80", "f128")
_WORD = 8
#: LLVM's code generator fails on longer vectors.
_MOST_LANES = 1 << 15


@dataclass(slots=True)
class MemRef:
    """A ranked memref. Its first element is `offset` elements past `aligned`."""

    allocated: Value
    aligned: Value
    offset: Index
    sizes: Sequence[Index]
    strides: Sequence[Index]

    @staticmethod
    def of(allocated: Value, aligned: Value, numbers: Sequence[Index]) -> MemRef:
        middle = 1 + len(numbers) // 2
        return MemRef(allocated, aligned, numbers[0], numbers[1:middle], numbers[middle:])

    @property
    def numbers(self) -> list[Index]:
        return [self.offset, *self.sizes, *self.strides]

    def view(self, offset: Index, sizes: Sequence[Index], strides: Sequence[Index]) -> MemRef:
        return MemRef(self.allocated, self.aligned, offset, sizes, strides)


@dataclass(slots=True)
class Unranked:
    """An unranked memref. `descriptor` points to the fields of a `MemRef`, a word for each."""

    rank: Value
    descriptor: Value


@dataclass(slots=True)
class Pair:
    """A complex number."""

    real: Value
    imag: Value


Lowered = Value | MemRef | Unranked | Pair


@functools.cache
def convert_type(type: Type) -> Type:
    """The one LLVM type that can hold a value. A vector of any rank becomes a flat one."""
    match type:
        case IndexType():
            return i64
        case IntegerType(width) if width:
            return IntegerType(width)
        case FloatType(name) if name in _LLVM_FLOATS:
            return type
        case VectorType() if math.prod(type.shape) > _MOST_LANES:
            raise IRError(
                f"'{type}' cannot be lowered to LLVM: the limit is {_MOST_LANES} elements"
            )
        case VectorType() if not any(type.scalable):
            return VectorType((math.prod(type.shape),), convert_type(type.element))
        case ComplexType(element):
            return llvm.StructType([convert_type(element)] * 2)
        case MemRefType() if type.is_strided:
            numbers = [llvm.ArrayType(type.rank, i64)] * 2 if type.rank else []
            return llvm.StructType([llvm.ptr, llvm.ptr, i64, *numbers])
        case UnrankedMemRefType():
            return llvm.StructType([i64, llvm.ptr])
        case FunctionType():
            return llvm.ptr
        case _ if not isinstance(type, FloatType | VectorType | IntegerType) and is_compatible(
            type
        ):
            return type
    raise IRError(f"values of type '{type}' cannot be lowered to LLVM")


@functools.cache
def static_numbers(type: MemRefType) -> tuple[int | None, ...]:
    """The offset, sizes and strides, each None unless the type gives it."""
    strides, offset = type.strides_and_offset()
    return (offset, *type.shape, *strides)


@functools.cache
def part_types(type: Type) -> tuple[Type, ...]:
    """The types of the separate values that carry a value from block to block."""
    match type:
        case MemRefType() if type.is_strided:
            return (llvm.ptr, llvm.ptr, *[i64] * static_numbers(type).count(None))
        case UnrankedMemRefType():
            return (i64, llvm.ptr)
        case ComplexType(element):
            return (convert_type(element),) * 2
    return (convert_type(type),)


@functools.cache
def stored_type(element: Type) -> Type:
    """The LLVM type of a value in memory, where each `i1` takes a byte."""
    type = convert_type(element)
    return with_element(type, i8) if element_type(type) is i1 else type


def _power_of_two(least: int) -> int:
    return 1 << (least - 1).bit_length()


@functools.cache
def size_of(element: Type) -> int:
    """The bytes from one element of a memref to the next."""
    match element:
        case ComplexType():
            return 2 * size_of(element.element)
        case MemRefType():
            return _WORD * (3 + 2 * element.rank)
        case UnrankedMemRefType():
            return _WORD * 2
    match stored_type(element):
        case VectorType([count], IntegerType() | FloatType() as lane):
            return _power_of_two(-(-count * lane.width // 8))
        case IntegerType(width) if width > 128:
            return -(-width // 128) * 16
        case IntegerType() | FloatType() as number:
            return _power_of_two(-(-number.width // 8))
        case llvm.PointerType():
            return _WORD
    raise IRError(f"a memref of '{element}' cannot be lowered to LLVM")


@functools.cache
def alignment_of(element: Type) -> int:
    """All that an access may assume: the alignment of the numbers that make up the element."""
    if isinstance(element, ComplexType | VectorType):
        return alignment_of(element.element)
    return min(size_of(element), _WORD)
