"""Reading a subscript: what it takes along each axis of an array."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pydsl.errors import CompileError
from pydsl.frontend import registry
from pydsl.frontend.context import call
from pydsl.frontend.numbers import some
from pydsl.frontend.raising import fail
from pydsl.frontend.values import ArrayValue, class_of, describe, is_number, scalar_type
from pydsl.library.arrays import extents, storage, windows
from pydsl.library.arrays.arguments import as_array, is_array_like
from pydsl.library.arrays.broadcasting import insist, require_equal
from pydsl.library.arrays.windows import AxisSlice

_INVALID = (
    "only integers, slices (`:`), ellipsis (`...`), numpy.newaxis (`None`) and integer or "
    "boolean arrays are valid indices"
)
_CONVERSIONS = ("__index__", "__array__")


@dataclass
class Key:
    """A basic subscript, which makes a view, and the index arrays that then pick from the view."""

    spans: list[AxisSlice] = field(default_factory=list)
    new_axes: list[int] = field(default_factory=list)
    pickers: dict[int, ArrayValue] = field(default_factory=dict)
    """Integer arrays and masks, by the first axis of the view that each one indexes."""
    place: int = 0
    """Where the pickers' axes go among the result's."""
    is_element: bool = False
    is_bare: bool = False
    """Whether the subscript is a single item."""

    def view(self, array: ArrayValue) -> ArrayValue:
        return windows.insert_axes(windows.window(array, self.spans), self.new_axes)

    @property
    def view_rank(self) -> int:
        return sum(not span.dropped for span in self.spans) + len(self.new_axes)


def read_key(array: ArrayValue, subscript: Any) -> Key:
    entries = [
        _entry(item) for item in (subscript if isinstance(subscript, tuple) else [subscript])
    ]
    used = sum(map(_axes_used, entries))
    if sum(entry is Ellipsis for entry in entries) > 1:
        fail(IndexError, "an index can only have a single ellipsis ('...')")
    if used > array.ndim:
        counts = f"array is {array.ndim}-dimensional, but {used} were indexed"
        fail(IndexError, f"too many indices for array: {counts}")
    if used == array.ndim and all(map(_is_position, entries)):
        positions = [storage.load(e) if isinstance(e, ArrayValue) else e for e in entries]
        spans = list(map(windows.position_span, positions, array.shape, range(used)))
        return Key(spans, is_element=True)
    key = Key(is_bare=len(entries) == 1)
    advanced: dict[int, int] = {}
    for number, entry in enumerate(entries):
        if isinstance(entry, ArrayValue) or _is_position(entry):
            advanced[number] = key.view_rank
        _add_entry(key, array, entry, array.ndim - used)
    key.spans += windows.whole(array)[len(key.spans) :]
    if advanced and max(advanced) - min(advanced) == len(advanced) - 1:
        key.place = advanced[min(advanced)]
    return key


def _add_entry(key: Key, array: ArrayValue, entry: Any, spare_axes: int) -> None:
    axis = len(key.spans)
    if entry is None:
        key.new_axes.append(key.view_rank)
    elif entry is Ellipsis:
        key.spans += windows.whole(array)[axis : axis + spare_axes]
    elif isinstance(entry, slice):
        may_raise = entry.step is not None and not (isinstance(entry.step, int) and entry.step)
        if may_raise and any(span.unchecked for span in key.spans):
            # Making this view checks the indices so far, whose error comes before a zero step's.
            windows.window(array, [*key.spans, *windows.whole(array)[axis:]])
        key.spans.append(windows.slice_span(entry, array.shape[axis]))
    elif isinstance(entry, ArrayValue) and _axes_used(entry) == 0:
        # A single bool is a mask over a new axis.
        key.pickers[key.view_rank] = windows.insert_axes(entry, [0])
        key.new_axes.append(key.view_rank)
    elif isinstance(entry, ArrayValue):
        key.pickers[key.view_rank] = entry
        is_mask = entry.dtype.kind == "b"
        key.spans += _mask_spans(array, entry, axis) if is_mask else [windows.whole(array)[axis]]
    else:
        key.spans.append(windows.position_span(entry, array.shape[axis], axis))


def _mask_spans(array: ArrayValue, mask: ArrayValue, first_axis: int) -> list[AxisSlice]:
    """NumPy lets an empty axis of a mask stand for one of any length.

    Here only a vector may: the axes of a view that is cut to fit would no longer merge into one.
    """
    message = (
        "boolean index did not match indexed array along axis {}; "
        "size of axis is {} but size of corresponding boolean axis is {}"
    )
    for axis, extent in enumerate(mask.shape, first_axis):
        own = array.shape[axis]
        if mask.ndim > 1:
            require_equal([own], [extent], IndexError, message, axis, own, extent)
            continue
        fits = extents.equal(own, extent)
        fits = fits is True or some([fits, extents.equal(extent, 0)])
        insist(fits, IndexError, message, axis, own, extent)
    return [AxisSlice(0, extent) for extent in mask.shape]


def _entry(item: Any) -> Any:
    if item is None or item is Ellipsis or isinstance(item, slice):
        return item
    if class_of(item) is range:
        return call(np.array, item, storage.INTP)
    if is_array_like(item):
        is_empty_list = not isinstance(item, ArrayValue) and np.size(np.array(item, object)) == 0
        item = as_array(item, storage.INTP if is_empty_list else None)
    elif issubclass(class_of(item), tuple(registry.index_classes)):
        return item
    elif not is_number(item) and any(hasattr(class_of(item), name) for name in _CONVERSIONS):
        raise CompileError(
            f"{describe(item)} cannot be an index", help="use an integer or an array"
        )
    type = item if isinstance(item, ArrayValue) else scalar_type(item)
    if type is None or type.dtype.kind in "fc":
        fail(IndexError, _INVALID)
    return as_array(item) if type.dtype.kind == "b" else item


def _is_position(entry: Any) -> bool:
    if isinstance(entry, ArrayValue):
        return entry.ndim == 0 and entry.dtype.kind != "b"
    return not (entry is None or entry is Ellipsis or isinstance(entry, slice))


def _axes_used(entry: Any) -> int:
    if isinstance(entry, ArrayValue) and entry.dtype.kind == "b":
        return entry.ndim
    return 0 if entry is None or entry is Ellipsis else 1
