"""Views that rearrange, repeat or reverse axes."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from dialects import memref, py
from dialects.py.broadcast import BITS, IMAGINARY, REAL, SUMS
from dialects.shaped.slices import without
from ir.affine import AffineMap
from ir.builtin import UnrealizedCast
from ir.types import MemRefType
from pydsl.errors import CompileError
from pydsl.frontend import facts
from pydsl.frontend.context import call, current
from pydsl.frontend.mlir_types import element_type
from pydsl.frontend.numbers import DType, as_index, part_dtype, some
from pydsl.frontend.outside import load_attribute
from pydsl.frontend.raising import fail
from pydsl.frontend.registry import attribute, rule
from pydsl.frontend.values import ArrayValue, Extent, is_number
from pydsl.language.types import ArrayType
from pydsl.library.arrays import extents, storage, windows
from pydsl.library.arrays.arguments import (
    as_array,
    as_dtype,
    as_shape,
    integers_of,
    method_only,
    methods,
    require_countable,
)
from pydsl.library.arrays.axes import as_sequence, with_axes, with_axis
from pydsl.library.arrays.broadcasting import (
    insist,
    require_broadcast,
    require_equal,
)
from pydsl.library.arrays.extents import add, maximum, multiply, subtract
from pydsl.library.arrays.storage import permuted


@rule(np.transpose, np.permute_dims)
def transpose(a: Any, axes: Any = None) -> Any:
    array = as_array(a)
    if axes is None:
        return permuted(array, range(array.ndim)[::-1])
    axes = integers_of(axes)
    if len(axes) != array.ndim:
        fail(ValueError, "axes don't match array")
    return with_axes(axes, array.ndim, lambda order: permuted(array, order))


@method_only("transpose")
def transpose_method(array: ArrayValue, *axes: Any) -> Any:
    return transpose(array, axes[0] if len(axes) == 1 else axes or None)


@rule(np.swapaxes)
def swapaxes(a: Any, axis1: Any, axis2: Any) -> Any:
    array = as_array(a)

    def swap(first: int, second: int) -> ArrayValue:
        swapped = {first: second, second: first}
        return permuted(array, [swapped.get(axis, axis) for axis in range(array.ndim)])

    rank = array.ndim
    return with_axis(axis1, rank, lambda i: with_axis(axis2, rank, lambda j: swap(i, j)))


@rule(np.matrix_transpose)
def matrix_transpose(x: Any) -> Any:
    array = as_array(x)
    if array.ndim < 2:
        fail(ValueError, "matrix transpose with ndim < 2 is undefined")
    return swapaxes(array, -1, -2)


@rule(np.moveaxis)
def moveaxis(a: Any, source: Any, destination: Any) -> Any:
    array = as_array(a)
    if len(as_sequence(source)) != len(as_sequence(destination)):
        fail(ValueError, "`source` and `destination` must have the same number of elements")

    def move(sources: Sequence[int], destinations: Sequence[int]) -> ArrayValue:
        order = without(range(array.ndim), sources)
        for place, axis in sorted(zip(destinations, sources, strict=True)):
            order.insert(place, axis)
        return permuted(array, order)

    rank = array.ndim
    return with_axes(source, rank, lambda s: with_axes(destination, rank, lambda d: move(s, d)))


@rule(np.expand_dims)
def expand_dims(a: Any, axis: Any) -> Any:
    array = as_array(a)
    rank = array.ndim + len(as_sequence(axis))
    return with_axes(axis, rank, lambda axes: windows.insert_axes(array, axes))


@rule(np.squeeze)
def squeeze(a: Any, axis: Any = None) -> Any:
    array = as_array(a)
    shape = [facts.canonical(extent) for extent in array.shape]
    if axis is None:
        if any(extent != 1 and facts.may_be_one(extent) for extent in shape):
            raise CompileError(
                "cannot tell at compile time which axes `squeeze` removes here",
                help="name them: `squeeze(axis=...)`",
            )
        axis = [number for number, extent in enumerate(shape) if extent == 1]

    def drop(axes: Sequence[int]) -> ArrayValue:
        message = "cannot select an axis to squeeze out which has size not equal to one"
        require_equal([shape[axis] for axis in axes], [1] * len(axes), ValueError, message)
        return windows.drop_axes(array, axes)

    return with_axes(axis, array.ndim, drop)


@rule(np.flip)
def flip(m: Any, axis: Any = None) -> Any:
    array = as_array(m)

    def reverse(axes: Sequence[int]) -> Any:
        spans = windows.whole(array)
        for axis in axes:
            spans[axis] = windows.slice_span(slice(None, None, -1), array.shape[axis])
        return storage.scalar_or_array(windows.window(array, spans))

    return with_axes(range(array.ndim) if axis is None else axis, array.ndim, reverse)


@rule(np.broadcast_to)
def broadcast_to(array: Any, shape: Any) -> ArrayValue:
    source, shape = as_array(array), as_shape(shape)
    require_broadcast(source.shape, shape, "cannot broadcast shape {} to {}")
    require_countable(shape)
    source = windows.insert_axes(source, range(len(shape) - source.ndim))
    pairs = list(zip(source.shape, shape, strict=True))
    sizes = [None if facts.same_extent(own, new) else new for own, new in pairs]
    shape = tuple(own if facts.same_extent(own, new) else new for own, new in pairs)
    view = storage.view_of(source, py.broadcast(source.value, sizes), shape)
    return dataclasses.replace(view, writable=False)


def diagonal_of(array: ArrayValue, first: int, second: int, offset: Any = 0) -> ArrayValue:
    """The view that leaves out two axes, and has their diagonal as its last."""
    offset = as_index(offset)
    rows, columns = array.shape[first], array.shape[second]
    top, left = maximum(subtract(0, offset), 0), maximum(offset, 0)
    if facts.same_extent(rows, columns) and offset == 0:
        length = rows
    else:
        length = maximum(extents.minimum(subtract(rows, top), subtract(columns, left)), 0)
    shape = (*without(array.shape, (first, second)), length)
    if current().on_tensors:
        spans = windows.whole(array)
        spans[first] = windows.AxisSlice(top, length)
        spans[second] = windows.AxisSlice(left, length)
        others = iter(range(array.ndim))
        loops = [
            len(shape) - 1 if n in (first, second) else next(others) for n in range(array.ndim)
        ]
        square, indices = windows.window(array, spans), AffineMap.projection(len(shape), loops)
        return storage.rearranged(square, SUMS, shape, map=indices)
    _, start, _, strides = memref.metadata(array.value)
    start = add(start, add(multiply(top, strides[first]), multiply(left, strides[second])))
    strides = [*without(strides, (first, second)), add(strides[first], strides[second])]
    return storage.view_of(array, memref.reinterpret(array.value, start, shape, strides), shape)


@rule(np.diagonal)
def diagonal(a: Any, offset: Any = 0, axis1: Any = 0, axis2: Any = 1) -> Any:
    array = as_array(a)
    if array.ndim < 2:
        fail(ValueError, "diag requires an array of at least two dimensions")
    result = with_axes((axis1, axis2), array.ndim, lambda n: diagonal_of(array, n[0], n[1], offset))
    return dataclasses.replace(result, writable=False)


def _component(array: ArrayValue, is_imaginary: bool) -> ArrayValue:
    """The real or the imaginary parts of a complex array, as a view."""
    return _retyped(array, part_dtype(array.dtype), int(is_imaginary))


def _retyped(array: ArrayValue, dtype: DType, part: int = 0) -> ArrayValue:
    """The view of one of the numbers of `dtype` that lie in each element's bytes."""
    ratio = array.dtype.itemsize // dtype.itemsize
    if current().on_tensors:
        kind = BITS if ratio == 1 else IMAGINARY if part else REAL
        return storage.rearranged(array, kind, array.shape, dtype=dtype)
    base, offset, _, strides = memref.metadata(array.value)
    if element_type(dtype) is not element_type(array.dtype):
        base = UnrealizedCast([base], [MemRefType((), element_type(dtype))]).result
    offset, strides = add(multiply(offset, ratio), part), [multiply(n, ratio) for n in strides]
    value = memref.reinterpret(base, offset, array.shape, strides)
    return dataclasses.replace(array, value=value, dtype=dtype)


@method_only("view")
def view(array: ArrayValue, dtype: Any = None) -> ArrayValue:
    dtype = as_dtype(dtype, array.dtype)
    if dtype == array.dtype:
        return array
    if "b" in (dtype.kind, array.dtype.kind):
        return _viewed_in_numpy(array, dtype)
    if dtype.itemsize != array.dtype.itemsize:
        return _resized(array, dtype)
    if "c" in (dtype.kind, array.dtype.kind):
        storage.require_layout(array, "bytes to view as complex numbers")
    return _retyped(array, dtype)


def _resized(array: ArrayValue, dtype: DType) -> ArrayValue:
    """The view whose last axis has the same bytes as the array's, in items of another size."""
    storage.require_layout(array, "bytes to view in items of another size")
    if array.ndim == 0:
        fail(ValueError, "Changing the dtype of a 0d array needs an unchanged itemsize")
    old, new = array.dtype.itemsize, dtype.itemsize
    if new > old and memref.type_of(array.value).layout is not None:
        return _viewed_in_numpy(array, dtype)  # Its offset need not be a whole number of items.
    base, offset, _, strides = memref.metadata(array.value)
    *outer, length = array.shape
    is_trivial = [extents.equal(length, 1), extents.equal(extents.size_of(array.shape), 0)]
    message = "To change to a dtype of a different size, the last axis must be contiguous"
    insist(some([extents.equal(strides[-1], 1), *is_trivial]), ValueError, message)

    def scaled(count: Extent) -> Extent:
        return multiply(count, old // new) if old > new else extents.divide(count, new // old)

    if new > old:
        message = "The new dtype's size must divide the size in bytes of the last axis"
        insist(extents.equal(multiply(scaled(length), new // old), length), ValueError, message)
    base = UnrealizedCast([base], [MemRefType((), element_type(dtype))]).result
    shape = (*outer, facts.new_extent(facts.index_value(scaled(length))))
    value = memref.reinterpret(base, scaled(offset), shape, [*map(scaled, strides[:-1]), 1])
    return dataclasses.replace(array, value=value, dtype=dtype, shape=shape)


def _viewed_in_numpy(array: ArrayValue, dtype: DType) -> ArrayValue:
    from pydsl.frontend.callouts import call_python

    result = ArrayType(dtype, (None,) * array.ndim)
    found: ArrayValue = call_python(np.ndarray.view, (array, dtype), {}, result)
    return found


@attribute(ArrayValue, "real")
@rule(np.real)
def real(val: Any) -> Any:
    if is_number(val):
        return load_attribute(val, "real")
    array = as_array(val)
    return _component(array, is_imaginary=False) if array.dtype.kind == "c" else array


@attribute(ArrayValue, "imag")
@rule(np.imag)
def imag(val: Any) -> Any:
    if is_number(val):
        return load_attribute(val, "imag")
    array = as_array(val)
    if array.dtype.kind == "c":
        return _component(array, is_imaginary=True)
    return dataclasses.replace(call(np.zeros_like, array), writable=False)


methods(np.swapaxes, np.squeeze, np.diagonal)
