"""Broadcasting that is decided at run time, through strides that may be zero."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from dialects import arith, memref
from dialects.shaped.mixed import Index, as_value
from ir.attributes import ArrayAttr, IntegerAttr
from ir.core import Op, Value
from ir.types import i64

STRETCH = "pydsl.stretch"
"""On a `memref.reinterpret_cast`: the axes of its source that it repeats if their extent is 1."""


class Stretch(NamedTuple):
    """The arguments of `stretch`."""

    source: Value
    sizes: Sequence[Index | None]


def stretch(buffer: Value, sizes: Sequence[Index | None]) -> Value:
    """A view with these extents, where the buffer's must be equal or 1. None keeps an axis."""
    axes = [axis for axis, size in enumerate(sizes) if size is not None]
    if not axes:
        return buffer
    _, offset, own_sizes, strides = memref.metadata(buffer)
    for axis in axes:
        strides[axis] = _stride(own_sizes[axis], strides[axis])
    new_sizes = [own if size is None else size for own, size in zip(own_sizes, sizes, strict=True)]
    view = memref.reinterpret(buffer, offset, new_sizes, strides)
    assert isinstance(view.owner, Op)
    view.owner.set_attribute(STRETCH, ArrayAttr(tuple(IntegerAttr(axis, i64) for axis in axes)))
    return view


def _stride(size: Index, stride: Index) -> Index:
    if isinstance(size, int):
        return 0 if size == 1 else stride
    is_one = arith.CmpI("eq", size, as_value(1)).result
    return arith.Select(is_one, as_value(0), as_value(stride)).result


def stretch_of(view: Value) -> Stretch | None:
    """What `stretch` made this view from, if it did."""
    op = view.owner
    if not isinstance(op, memref.ReinterpretCast):
        return None
    mark = op.attributes.get(STRETCH)
    if not isinstance(mark, ArrayAttr):
        return None
    axes = {axis.value for axis in mark.items if isinstance(axis, IntegerAttr)}
    sizes = [size if axis in axes else None for axis, size in enumerate(op.mixed_sizes)]
    return Stretch(op.source, sizes)
