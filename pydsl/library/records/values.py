"""The front end's value for a structured array, and the views of its fields."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from dialects import arith, memref
from ir import types as mlir
from ir.core import Value
from ir.support.records import frozen_record
from pydsl.datatypes import records
from pydsl.datatypes.records import BYTE, StructuredType
from pydsl.errors import CompileError
from pydsl.frontend import facts
from pydsl.frontend.context import current, pure
from pydsl.frontend.mlir_types import element_type
from pydsl.frontend.models import ArrayModel, Extents
from pydsl.frontend.numbers import DType
from pydsl.frontend.values import ArrayValue, Extent, InMemory
from pydsl.language.types import DTYPES, ArrayType, Type
from pydsl.library.arrays import extents, storage, windows
from pydsl.library.arrays.windows import AxisSlice


@frozen_record
class Structured(InMemory):
    """A value of a `StructuredType`. Without fields, it is an *unaligned* array of numbers."""

    bytes: ArrayValue
    dtype: DType
    cls: type
    grain: int

    @property
    def value(self) -> Value:  # type: ignore[override]
        return self.bytes.value

    @property
    def writable(self) -> bool | Value:
        return self.bytes.writable

    @property
    def shape(self) -> tuple[Extent, ...]:
        return self.bytes.shape[:-1]

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def names(self) -> tuple[str, ...]:
        return self.dtype.names or ()

    @property
    def is_record(self) -> bool:
        return issubclass(self.cls, np.void)

    @property
    def outline(self) -> ArrayValue:
        """An array of the same shape, for rules that read no element."""
        return windows.item_at(self.bytes, 0, self.ndim)

    def sample(self) -> Any:
        """A small object like it, on which NumPy shows the class and the dtype of a result."""
        array = np.zeros((1,) * self.ndim, self.dtype)
        return array[()] if self.is_record else array.view(self.cls)

    def static_type(self) -> Type:
        memory = self.bytes.static_type()
        assert isinstance(memory, ArrayType)
        own = records.spec_of(self.dtype), self.cls.__name__, self.grain if self.ndim else 0
        return StructuredType(BYTE, memory.shape, memory.layout, memory.writable, False, *own)

    def held(self) -> tuple[Any, ...]:
        return self.bytes.held()

    def describe(self) -> str:
        return records.spelled(self.dtype, self.ndim, self.cls)


class StructuredModel(ArrayModel, of=StructuredType):
    def unflatten(self, type: Any, leaves: Iterator[Value], named: Extents) -> Any:
        _check_form()
        memory, cls = super().unflatten(type, leaves, named), records.CLASSES[type.class_name]
        return Structured(memory, records.dtype_of(type.spec), cls, type.grain)


def _check_form() -> None:
    if current().on_tensors or current().has_tensors:
        raise CompileError(
            "a structured array has no tensor form", help="use an array for each field"
        )


def allocate(shape: Sequence[Extent], dtype: DType, cls: type = np.ndarray) -> Structured:
    _check_form()
    records.check_dtype(dtype)
    return Structured(storage.allocate([*shape, dtype.itemsize], BYTE), dtype, cls, dtype.itemsize)


def with_bytes(array: Structured, memory: ArrayValue, is_new: bool = False) -> Structured:
    """An array of the same kind. A record's is an `ndarray`."""
    cls = np.ndarray if array.is_record else array.cls
    return Structured(memory, array.dtype, cls, array.dtype.itemsize if is_new else array.grain)


def copy(array: Structured) -> Structured:
    return Structured(storage.copy(array.bytes), array.dtype, array.cls, array.dtype.itemsize)


def byte_range(memory: ArrayValue, offset: int, size: int) -> ArrayValue:
    return windows.window(memory, windows.along(memory, memory.ndim - 1, AxisSlice(offset, size)))


def part(array: Structured, dtype: DType, offset: int) -> Structured:
    """What lies at an offset in each element. The axes of a sub-array follow the array's own."""
    base, inner = dtype.base, dtype.shape
    if not dtype.itemsize or (base.names is None and base not in DTYPES.values()):
        raise CompileError(
            f"a field of dtype {dtype} cannot be used in a kernel",
            help="only fields of numbers, in this machine's byte order, can be",
        )
    memory, grain = byte_range(array.bytes, offset, dtype.itemsize), array.grain * bool(array.ndim)
    if inner:
        shape, sizes = (*array.shape, *inner, base.itemsize), (*inner, base.itemsize)
        start, strides = (layout := _metadata(memory)).offset, layout.strides[:-1]
        strides += extents.contiguous_strides(sizes)
        value = storage.shared(memref.reinterpret(memory.value, start, shape, strides))
        memory, grain = storage.view_of(memory, value, shape), math.gcd(grain, base.itemsize)
    return Structured(memory, base if base.names else np.dtype(base.str), np.ndarray, grain)


def field(array: Structured, name: str) -> Structured:
    assert array.dtype.fields is not None
    return part(array, *array.dtype.fields[name][:2])


def _metadata(memory: ArrayValue) -> memref.Metadata:
    """Shared, so that two views of one field are one value."""
    if (key := ("metadata", memory.value)) not in current().known:
        current().learn(key, found := memref.metadata(memory.value))
        return found
    known: memref.Metadata = current().known[key]
    return known


def typed(array: Structured) -> ArrayValue | Structured:
    """An array of numbers as an ordinary one, if its strides are sure to be whole elements."""
    size, stated = array.dtype.itemsize, memref.type_of(array.value).strides_and_offset()[0]
    steps = [array.grain if n is None else n for n in stated[:-1]]
    if array.names or any(
        n % size for n, extent in zip(steps, array.shape, strict=True) if extent != 1
    ):
        return array
    base, offset, _, strides = _metadata(array.bytes)
    # Only `memref.view` can move the start of a buffer by a part of an element.
    flat = storage.shared(memref.reinterpret(base, 0, [size], [1]))
    first = mlir.MemRefType((), element_type(array.dtype))
    value = pure(memref.View(flat, facts.index_value(offset), first))
    if array.ndim:
        counts = [_exact_quotient(stride, size) for stride in strides[:-1]]
        value = storage.shared(memref.reinterpret(value, 0, array.shape, counts))
    return dataclasses.replace(storage.view_of(array.bytes, value, array.shape), dtype=array.dtype)


def _exact_quotient(stride: Extent, size: int) -> Extent:
    if isinstance(stride, int):
        return stride // size or int(stride != 0)
    return pure(arith.DivSI(stride, facts.index_value(size)))


def element_at(array: Structured, indices: Sequence[Extent]) -> Any:
    """The view of no axes, at indices that are known to be in bounds."""
    spans = [AxisSlice(index, 1, dropped=True) for index in indices]
    spans.append(AxisSlice(0, array.dtype.itemsize))
    return typed(with_bytes(array, windows.window(array.bytes, spans)))


def as_item(array: Structured | ArrayValue) -> Any:
    """An array of no axes as a number or a record. Any other stays as it is."""
    if isinstance(array, ArrayValue):
        return storage.scalar_or_array(array)
    return array if array.ndim else Structured(array.bytes, array.dtype, array.dtype.type, 0)
