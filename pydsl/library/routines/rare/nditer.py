"""`for` over an `np.nditer`, which visits elements in the order of their addresses."""

from __future__ import annotations

import dataclasses
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from pydsl.errors import CompileError
from pydsl.frontend import facts
from pydsl.frontend.context import call
from pydsl.frontend.numbers import as_index, truth
from pydsl.frontend.registry import rule
from pydsl.frontend.values import ArrayValue, Extent
from pydsl.language.types import ArrayType
from pydsl.library.arrays import extents, storage, windows
from pydsl.library.arrays.arguments import as_array, as_shape, known, one_of
from pydsl.library.arrays.broadcasting import insist
from pydsl.library.arrays.iterators import IndexSpace

_ACCESS = ("readonly", "readwrite", "writeonly")


def _memory_order(arrays: Any) -> Any:
    """The axes from the outermost in, and which of them run backwards, as NumPy chooses them."""
    strides = np.array([a.strides for a in arrays]) * (np.array(arrays[0].shape) != 1)
    order = np.arange(arrays[0].ndim)
    # An insertion sort. Where the arrays disagree, or show nothing, two axes keep their order.
    for last in range(len(order) - 2, -1, -1):
        axis, place = order[last], last
        for other in range(last + 1, len(order)):
            own, theirs = np.abs(strides[:, axis]), np.abs(strides[:, order[other]])
            has_say = (own != 0) & (theirs != 0)
            if np.any(has_say & (theirs <= own)):
                break
            place = other if np.any(has_say) else place
        for k in range(last, place):
            order[k] = order[k + 1]
        order[place] = axis
    return order, np.any(strides < 0, 0) & ~np.any(strides > 0, 0)


def _writes(op_flags: Any, count: int) -> list[bool]:
    given = known(op_flags, "op_flags") or ["readonly"]
    lists = [given] * count if isinstance(given[0], str) else given
    if len(lists) != count or any(len(flags) != 1 for flags in lists):
        raise CompileError(
            "these `op_flags` are not supported", help=f"give each operand one of {_ACCESS}"
        )
    return [one_of(flags[0], "op_flags", *_ACCESS) != "readonly" for flags in lists]


def _spread(array: ArrayValue, shape: Any, is_written: bool) -> ArrayValue:
    if not is_written:
        view: ArrayValue = call(np.broadcast_to, array, shape)
        return view
    insist(array.writable, ValueError, "operand array with iterator write flag set is read-only")
    padded = windows.insert_axes(array, range(len(shape) - array.ndim))
    message = "an operand that is written would have to be broadcast"
    insist(extents.equal_shapes(padded.shape, as_shape(shape)), ValueError, message)
    return dataclasses.replace(padded, writable=True)


def _is_by_rows(array: ArrayValue) -> bool:
    type = array.static_type()
    return isinstance(type, ArrayType) and type.layout == "C"


@rule(np.nditer)
def nditer(op: Any, flags: Any = None, op_flags: Any = None, *, order: Any = "K") -> IndexSpace:
    one_of(order, "order", "K", "C", "F")
    for flag in (flags := known(flags, "flags") or ()):
        one_of(flag, "flags", "zerosize_ok", "refs_ok")
    given = [as_array(x) for x in (op if isinstance(op, tuple | list) else [op])]
    shape = call(np.broadcast_shapes, *(call(np.shape, array) for array in given))
    written = _writes(op_flags, len(given))
    arrays = [_spread(a, shape, writes) for a, writes in zip(given, written, strict=True)]
    if "zerosize_ok" not in flags:
        has_items = extents.less(0, extents.size_of(arrays[0].shape))
        insist(has_items, ValueError, "Iteration of zero-sized operands is not enabled")
    if order == "F":
        arrays = [storage.permuted(array, range(len(shape))[::-1]) for array in arrays]

    def item(indices: Sequence[Extent]) -> Any:
        spans = [windows.AxisSlice(index, 1, dropped=True) for index in indices]
        views = tuple(windows.window(array, spans) for array in arrays)
        return views if len(views) > 1 else views[0]

    if order != "K" or all(map(_is_by_rows, given)):
        return IndexSpace(arrays[0].shape, item)
    axes, backwards = call(_memory_order, arrays)
    loops = [as_index(call(operator.getitem, axes, k)) for k in range(len(shape))]

    def index(axis: int, counters: Sequence[Extent]) -> Extent:
        counter = _pick(axis, loops, counters)
        mirrored = extents.subtract(extents.subtract(arrays[0].shape[axis], 1), counter)
        return extents.select(truth(call(operator.getitem, backwards, axis)), mirrored, counter)

    lengths = [_pick(axis, range(len(shape)), arrays[0].shape) for axis in loops]
    space = tuple(facts.new_extent(facts.index_value(length)) for length in lengths)
    return IndexSpace(space, lambda counters: item([index(k, counters) for k in range(len(shape))]))


def _pick(key: Extent, keys: Sequence[Extent], values: Sequence[Extent]) -> Extent:
    """The value that goes with a key, which is one of these."""
    found = values[0]
    for candidate, value in zip(keys[1:], values[1:], strict=True):
        found = extents.select(extents.equal(key, candidate), value, found)
    return found
