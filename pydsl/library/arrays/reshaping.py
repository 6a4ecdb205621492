"""`reshape` and `ravel`, which give a view if the strides allow one, and otherwise a copy."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from dialects import memref, tensor
from dialects.shaped.mixed import shape_of
from dialects.shaped.slices import Window
from ir.types import TensorType, index
from pydsl.frontend import facts
from pydsl.frontend.context import call
from pydsl.frontend.iterables import Counted
from pydsl.frontend.numbers import as_index
from pydsl.frontend.registry import attribute, method, primitive, rule
from pydsl.frontend.values import ArrayValue, Extent, Symbolic, is_number
from pydsl.library.arrays import extents, storage, windows
from pydsl.library.arrays.arguments import as_array, as_dtype, integers_of, methods, one_of
from pydsl.library.arrays.attributes import flat_place
from pydsl.library.arrays.broadcasting import insist
from pydsl.library.arrays.control import choose
from pydsl.library.arrays.extents import (
    Condition,
    Shape,
    all_of,
    any_of,
    contiguous_strides,
    equal,
    less,
    opposite,
    select,
    size_of,
)
from pydsl.library.arrays.views import transpose


def _new_shape(array: ArrayValue, given: Any) -> Shape:
    """The shape asked for, with the one negative extent, if there is one, worked out."""
    wanted = [facts.canonical(as_index(item)) for item in integers_of(given)]
    unknowns = [less(extent, 0) for extent in wanted]
    count: Extent = 0
    for is_unknown in unknowns:
        count = extents.add(count, select(is_unknown, 1, 0))
    insist(less(count, 2), ValueError, "can only specify one unknown dimension")
    factors = [select(u, 1, extents.maximum(n, 0)) for u, n in zip(unknowns, wanted, strict=True)]
    rest = _quotient(array.shape, factors) if count != 0 else 1
    shape = tuple(select(u, rest, n) for u, n in zip(unknowns, factors, strict=True))
    is_decided = any_of([equal(count, 0), count != 0 and less(0, size_of(factors))])
    message = f"cannot reshape array of size {{}} into shape {extents.template(wanted)}"
    ok = all_of([is_decided, _same_size(array.shape, shape)])
    insist(ok, ValueError, message, size_of(array.shape), *wanted)
    return shape


def _cancelled(first: Sequence[Extent], second: Sequence[Extent]) -> list[list[Extent]]:
    """Two lists of factors, without those that they share."""
    own, others = [facts.canonical(n) for n in first if n != 1], []
    for factor in map(facts.canonical, second):
        if factor in own:
            own.remove(factor)
        elif factor != 1:
            others.append(factor)
    return [own, others]


def _quotient(shape: Shape, factors: Sequence[Extent]) -> Extent:
    own, others = _cancelled(shape, factors)
    return extents.divide(size_of(own), extents.maximum(size_of(others), 1))


def _same_size(first: Shape, second: Shape) -> Condition:
    own, others = _cancelled(first, second)
    if not others or others == [size_of(own)]:
        return (not own or bool(others)) or equal(size_of(first), size_of(second))
    # A product that wraps around must not pass for the right size.
    product: Extent = 1
    checks = []
    for factor in second:
        if facts.bounds(product)[1] * facts.bounds(factor)[1] > facts.INT_MAX:
            room = extents.divide(facts.INT_MAX, extents.maximum(factor, 1))
            checks.append(opposite(less(room, product)))
        product = extents.multiply(product, factor)
    return all_of([*checks, equal(size_of(first), product)])


def _adds_only_unit_axes(old: Shape, new: Shape) -> bool:
    lengths = [[facts.canonical(n) for n in shape if n != 1] for shape in (old, new)]
    return lengths[0] == lengths[1]


def relaid(array: ArrayValue, shape: Shape) -> ArrayValue:
    """The view of a contiguous array in another shape of the same size."""
    if _adds_only_unit_axes(array.shape, shape):
        bare = windows.drop_axes(array, [n for n, extent in enumerate(array.shape) if extent == 1])
        return windows.insert_axes(bare, [n for n, extent in enumerate(shape) if extent == 1])
    if array.is_tensor:
        sizes = tensor.FromElements(
            [facts.index_value(extent) for extent in shape], TensorType((len(shape),), index)
        )
        type = tensor.type_of(array.value).with_shape(shape_of(shape))
        return storage.view_of(array, tensor.Reshape(array.value, sizes.result, type).result, shape)
    source = memref.type_of(array.value)
    strides = contiguous_strides(shape)
    if source.layout is None:
        window = Window([0], shape, strides).fields()
        value = memref.ReinterpretCast(
            array.value, source.with_shape(shape_of(shape)), **window
        ).result
    else:
        value = memref.reinterpret(array.value, memref.metadata(array.value).offset, shape, strides)
    view = storage.view_of(array, storage.shared(value), shape)
    windows.note_contiguous(view)
    return view


def _restrided(array: ArrayValue, shape: Shape) -> tuple[Condition, list[Extent]]:
    """Whether a view can have the new shape, and its strides if so.

    The old axes fall into runs, within which one stride reaches every element. There is a view if
    no new axis crosses from one run into the next.
    """
    old_strides = memref.metadata(array.value).strides
    new_blocks = contiguous_strides(shape)
    strides = [extents.multiply(old_strides[-1], block) for block in new_blocks]
    following = extents.multiply(old_strides[-1], array.shape[-1])
    conditions = []
    for axis in reversed(range(array.ndim - 1)):
        extent, stride = array.shape[axis], old_strides[axis]
        block, is_unit = size_of(array.shape[axis + 1 :]), equal(extent, 1)
        continues = any_of([is_unit, equal(stride, following)])
        conditions.append(any_of([continues, *(equal(block, new) for new in new_blocks)]))
        for number, new in enumerate(new_blocks):
            is_inside = opposite(equal(block, 1)) if new == 1 else less(new, block)
            if (stays := any_of([continues, is_inside])) is not True:
                steps = extents.divide(new, extents.maximum(block, 1))
                strides[number] = select(stays, strides[number], extents.multiply(stride, steps))
        following = select(is_unit, following, extents.multiply(stride, extent))
    return any_of([all_of(conditions), equal(size_of(array.shape), 0)]), strides


def reshaped(array: ArrayValue, shape: Shape) -> ArrayValue:
    if windows.is_known_contiguous(array) or _adds_only_unit_axes(array.shape, shape):
        return relaid(array, shape)
    has_view, strides = _restrided(array, shape)

    def view() -> ArrayValue:
        offset = memref.metadata(array.value).offset
        return storage.view_of(
            array, memref.reinterpret(array.value, offset, shape, strides), shape
        )

    result: ArrayValue = choose(has_view, view, lambda: relaid(storage.copy(array), shape))
    return result


@rule(np.reshape)
def reshape(a: Any, shape: Any, order: Any = "C") -> Any:
    array = as_array(a)
    new_shape = _new_shape(array, shape)
    if one_of(order, "order", "C", "F") == "F":
        return transpose(reshaped(transpose(array), new_shape[::-1]))
    return reshaped(array, new_shape)


@primitive
def _reshape_method(array: ArrayValue, *shape: Any, order: Any = "C") -> Any:
    return reshape(array, shape[0] if len(shape) == 1 else shape, order)


def _is_contiguous(array: ArrayValue) -> Condition:
    strides = memref.metadata(array.value).strides
    axes = zip(array.shape, strides, contiguous_strides(array.shape), strict=True)
    in_step = all_of(any_of([equal(n, 1), equal(own, wanted)]) for n, own, wanted in axes)
    return any_of([in_step, equal(size_of(array.shape), 0)])


def _contiguous(array: ArrayValue, shape: Shape) -> ArrayValue:
    """In that shape, the array itself if it is contiguous, and otherwise a copy."""
    if windows.is_known_contiguous(array):
        return relaid(array, shape)

    def view() -> ArrayValue:
        offset, strides = memref.metadata(array.value).offset, contiguous_strides(shape)
        return storage.view_of(
            array, memref.reinterpret(array.value, offset, shape, strides), shape
        )

    result: ArrayValue = choose(
        _is_contiguous(array), view, lambda: relaid(storage.copy(array), shape)
    )
    windows.note_contiguous(result)
    return result


def _in_order(a: Any, order: Any) -> ArrayValue:
    array: ArrayValue = transpose(a) if one_of(order, "order", "C", "F") == "F" else as_array(a)
    return array


@rule(np.ravel)
def ravel(a: Any, order: Any = "C") -> ArrayValue:
    array = _in_order(a, order)
    return _contiguous(array, (size_of(array.shape),))


@primitive
def flatten(array: ArrayValue, order: Any = "C") -> ArrayValue:
    return ravel(storage.copy(_in_order(array, order)))


@rule(np.ascontiguousarray)
def ascontiguousarray(a: Any, dtype: Any = None) -> ArrayValue:
    array = as_array(a, None if dtype is None else as_dtype(dtype))
    return _contiguous(array, array.shape or (1,))


@rule(np.asfortranarray)
def asfortranarray(a: Any, dtype: Any = None) -> Any:
    return transpose(ascontiguousarray(transpose(a), dtype))


@dataclass(frozen=True, eq=False)
class Flat(Symbolic):
    """`array.flat`: the elements in row-major order, whatever the strides."""

    array: ArrayValue
    cls: type = np.flatiter


def _is_flat(*arguments: Any) -> bool:
    return bool(arguments) and isinstance(arguments[0], Flat)


@rule(iter, when=_is_flat)
def _iterate_flat(flat: Flat) -> Counted:
    array = flat.array
    if windows.is_known_contiguous(array):
        array = ravel(array)
    return Counted(
        0, size_of(array.shape), lambda k: storage.load(array, extents.unravel(k, array.shape))
    )


@rule(operator.getitem, when=_is_flat)
def _get_flat(flat: Flat, key: Any) -> Any:
    if is_number(key):
        return storage.load(flat.array, flat_place(flat.array, key))
    return call(operator.getitem, flatten(flat.array), key)


@rule(operator.setitem, when=lambda flat, key, _: _is_flat(flat) and is_number(key))
def _set_flat(flat: Flat, key: Any, value: Any) -> None:
    place = tuple(map(facts.as_int, flat_place(flat.array, key)))
    call(operator.setitem, flat.array, place, value)


attribute(ArrayValue, "flat")(Flat)
method(ArrayValue, "reshape", _reshape_method)
method(ArrayValue, "flatten", flatten)
methods(np.ravel)
