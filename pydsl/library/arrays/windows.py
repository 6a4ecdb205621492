"""Slicing arrays, and adding or dropping axes of extent 1."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from dialects import arith, memref
from dialects.shaped.extents import MAX_EXTENT
from ir.core import Value
from pydsl.frontend import facts
from pydsl.frontend.context import call, current
from pydsl.frontend.numbers import Condition, as_index, opposite
from pydsl.frontend.values import ArrayValue, Extent, Number
from pydsl.library.arrays import extents, storage
from pydsl.library.arrays.broadcasting import insist
from pydsl.library.arrays.extents import add, less, maximum, minimum, select, subtract

_LARGEST_STATIC = 2**31
"""Offsets and steps beyond this stay out of types, where their products could overflow."""


class AxisSlice(NamedTuple):
    """The offset, size and step of a subscript along one axis."""

    offset: Extent
    size: Extent
    step: Extent = 1
    dropped: bool = False
    unchecked: bool = False
    """Whether the offset is an index that may be out of bounds."""


def whole(array: ArrayValue) -> list[AxisSlice]:
    return [AxisSlice(0, extent) for extent in array.shape]


def along(array: ArrayValue, axis: int, span: AxisSlice) -> list[AxisSlice]:
    """`span` along one axis, and the whole of each other."""
    return [span if n == axis else AxisSlice(0, extent) for n, extent in enumerate(array.shape)]


def position_span(index: Any, extent: Extent, axis: int) -> AxisSlice:
    """The span of an integer index."""
    index = as_index(index)
    if isinstance(index, int) and isinstance(known := facts.canonical(extent), int):
        message = "index {} is out of bounds for axis {} with size {}"
        insist(-known <= index < known, IndexError, message, index, axis, known)
        return AxisSlice(index % known, 1, dropped=True)
    if not isinstance(index, int) and not current().options.wraps:
        return AxisSlice(index, 1, dropped=True)
    return AxisSlice(extents.wrapped(index, extent), 1, dropped=True, unchecked=True)


def slice_span(key: slice, extent: Extent) -> AxisSlice:
    """The span of a slice, with its bounds clamped as Python clamps them."""
    start, stop, step = map(_slice_index, (key.start, key.stop, key.step))
    step = 1 if step is None else step
    insist(opposite(extents.equal(step, 0)), ValueError, "slice step cannot be zero")
    extent = facts.canonical(extent)
    backward = less(step, 0)
    lowest = select(backward, -1, 0)

    def clamped(bound: Extent | None, is_high: Condition) -> Extent:
        if bound is None:
            return lowest if is_high is False else select(is_high, add(extent, lowest), lowest)
        is_negative = less(bound, 0)
        low = 0 if is_negative is False else maximum(add(minimum(bound, -1), extent), lowest)
        high = 0 if is_negative is True else minimum(maximum(bound, 0), add(extent, lowest))
        return select(is_negative, low, high)

    margin = _margin(start, stop, backward)
    if margin is not None:
        length = extents.shortened(extent, margin)
        first = add(extent, start or -1) if backward else start or 0
    elif backward is False and (width := _unclamped_width(start, stop, extent)) is not None:
        first, length = start or 0, width
    else:
        first, last = clamped(start, backward), clamped(stop, opposite(backward))
        length = maximum(subtract(select(backward, first, last), select(backward, last, first)), 0)
        if backward is False and _distance(start, stop) == 1:
            length = minimum(length, 1)  # Which shows that `x[k : k + 1]` broadcasts.
    magnitude = step if backward is False else select(backward, subtract(0, step), step)
    size = extents.divide(length, magnitude, round_up=True)
    return AxisSlice(0, 0) if size == 0 else AxisSlice(first, size, step)


def _distance(start: Extent | None, stop: Extent | None) -> int | None:
    """The number that was added to `start` to give `stop`."""
    if not isinstance(start, Value) or not isinstance(stop, Value):
        return stop - start if isinstance(start, int) and isinstance(stop, int) else None
    match facts.recast(stop).owner:
        case arith.AddI(lhs=left, rhs=right) if left is facts.recast(start):
            return arith.constant_int(right)
    return None


def _unclamped_width(start: Extent | None, stop: Extent | None, extent: Extent) -> int | None:
    """The length of `x[i : i + 4]` if it is sure to be in bounds. A tensor's type should say it."""
    width = _distance(start, stop)
    if not current().on_tensors or not isinstance(start, Value) or width is None or width <= 0:
        return None
    least, greatest = facts.bounds(start)
    return width if least >= 0 and greatest + width <= facts.bounds(extent)[0] else None


def _slice_index(value: Any) -> Extent | None:
    if isinstance(value, int | np.integer):
        return max(-MAX_EXTENT, min(int(value), MAX_EXTENT))
    if isinstance(value, Number) and value.type.dtype == np.uint64:
        value = call(min, value, np.uint64(MAX_EXTENT))
    return None if value is None else as_index(value)


def _margin(start: Extent | None, stop: Extent | None, backward: Condition) -> int | None:
    """How many items a slice leaves out, if it just trims fixed numbers from the two ends."""
    if not (isinstance(start, int | None) and isinstance(stop, int | None)):
        return None
    if backward is False and (start or 0) >= 0 and (stop is None or stop < 0):
        return (start or 0) - (stop or 0)
    if backward is True and (start is None or start < 0) and (stop or 0) >= 0:
        return (0 if start is None else -start - 1) + (0 if stop is None else stop + 1)
    return None


def _lists(array: ArrayValue, spans: Sequence[AxisSlice]) -> list[list[Extent]]:
    """Offsets, sizes and steps. What a verifier could take to be out of bounds stays dynamic."""
    offsets, steps = [], []
    for span, extent in zip(spans, array.shape, strict=True):
        limit = extent if isinstance(extent, int) else _LARGEST_STATIC
        is_safe = isinstance(span.offset, int) and 0 <= span.offset < limit
        offsets.append(span.offset if is_safe else facts.index_value(span.offset))
        is_safe = isinstance(span.step, int) and abs(span.step) < _LARGEST_STATIC
        steps.append(span.step if is_safe else facts.index_value(span.step))
    return [offsets, [span.size for span in spans], steps]


def _check(array: ArrayValue, spans: Sequence[AxisSlice]) -> None:
    indices = tuple((axis, span.offset) for axis, span in enumerate(spans) if span.unchecked)
    if indices and (key := ("in bounds", array.value, indices)) not in current().known:
        storage.check_indices(array, indices)
        current().learn(key, True)


def _takes_all(span: AxisSlice, extent: Extent) -> bool:
    is_plain = span.offset == 0 and span.step == 1 and not span.dropped
    return is_plain and facts.same_extent(span.size, extent)


def window(array: ArrayValue, spans: Sequence[AxisSlice]) -> ArrayValue:
    """The view that takes a span along each axis."""
    partial = [axis for axis, span in enumerate(spans) if not _takes_all(span, array.shape[axis])]
    if not partial:
        return array
    dropped = [axis for axis, span in enumerate(spans) if span.dropped]
    _check(array, spans)
    offsets, sizes, steps = _lists(array, spans)
    value = storage.shared(memref.subview(array.value, offsets, sizes, steps, dropped))
    view = storage.view_of(array, value, [span.size for span in spans if not span.dropped])
    is_one_run = all(span.size == 1 for span in spans[: partial[-1]])
    if is_one_run and spans[partial[-1]].step == 1 and is_known_contiguous(array):
        note_contiguous(view)
    return view


def insert_window(array: ArrayValue, spans: Sequence[AxisSlice], part: ArrayValue) -> ArrayValue:
    """Put an array of the window's shape and dtype in its place. The two must not overlap."""
    storage.copy_into(window(array, spans), part)
    return array


def item_at(array: ArrayValue, index: Extent, axis: int = 0) -> ArrayValue:
    """The view at an index that is known to be in bounds."""
    return window(array, along(array, axis, AxisSlice(index, 1, dropped=True)))


def drop_axes(array: ArrayValue, axes: Sequence[int]) -> ArrayValue:
    """The view without some axes whose extent is known to be 1."""
    spans = enumerate(whole(array))
    return window(
        array, [AxisSlice(0, 1, dropped=True) if n in axes else span for n, span in spans]
    )


def insert_axes(array: ArrayValue, axes: Sequence[int]) -> ArrayValue:
    """The view with an extent of 1 at each of these places among its axes."""
    if not axes:
        return array
    rank = array.ndim + len(axes)
    own = iter(array.shape)
    shape = [1 if axis in axes else next(own) for axis in range(rank)]
    ends = [axis + 1 for axis in range(rank) if axis not in axes][:-1]
    groups = [list(range(*ends)) for ends in zip([0, *ends], [*ends, rank], strict=True)]
    value = storage.shared(memref.expand(array.value, groups if array.ndim else [], shape))
    view = storage.view_of(array, value, shape)
    if is_known_contiguous(array):
        note_contiguous(view)
    return view


def note_contiguous(array: ArrayValue) -> None:
    current().learn(("contiguous", array.value), True)


def is_known_contiguous(array: ArrayValue) -> bool:
    if ("contiguous", array.value) in current().known:
        return True
    type = memref.type_of(array.value)
    return type.layout is None or list(type.strides_and_offset()[0]) in ([], [1])
