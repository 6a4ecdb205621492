"""Guessing a memref's dynamic strides from the ops that made it."""

from __future__ import annotations

from dialects import memref, py
from dialects.analysis.accesses import origin
from dialects.shaped.extents import is_extent
from dialects.shaped.mixed import known
from ir.core import Value
from ir.types import MemRefType

LONG = 1000
"""The guess for an extent that is not known at compile time."""


def likely_strides(buffer: Value) -> list[int]:
    """The stride of each axis. It is a guess, so only speed may depend on it."""
    static = memref.type_of(buffer).strides_and_offset()[0]
    if None not in static:
        return [stride or 0 for stride in static]
    guesses = _from_source(buffer) or _from_type(buffer)
    return [guess if given is None else given for given, guess in zip(static, guesses, strict=True)]


def has_no_repeats(buffer: Value) -> bool:
    """Whether a memref is surely a part of a contiguous one, so that no stride is 0."""
    type = origin(buffer, through=(memref.SubView, memref.Cast, memref.Transpose)).type
    return isinstance(type, MemRefType) and type.layout is None


def is_dense_from(buffer: Value, axis: int) -> bool:
    """Whether the elements along an axis and all later ones follow each other in memory."""
    op = buffer.owner
    if memref.type_of(buffer).layout is None or not isinstance(op, memref.SubView):
        return memref.type_of(buffer).layout is None
    _, sizes, steps = op.window
    first, *later = [n for n in range(len(sizes)) if n not in op.dropped][axis:]
    is_whole = all(is_extent(sizes[n], op.source, n) for n in range(first + 1, len(sizes)))
    is_unit = all(known(steps[n]) == 1 for n in (first, *later))
    return is_whole and is_unit and is_dense_from(op.source, first)


def _from_source(view: Value) -> list[int] | None:
    if isinstance(view.owner, py.Broadcast):
        return likely_strides(view.owner.source)
    op = view.owner
    if not isinstance(op, memref.Cast | memref.Transpose | memref.SubView | memref.ExpandShape):
        return None
    if not getattr(op.source.type, "is_strided", False):
        return None
    strides = likely_strides(op.source)
    match op:
        case memref.Transpose():
            return [strides[axis] for axis in op.axes]
        case memref.SubView():
            steps = [known(step) or 1 for step in op.mixed_strides]
            return [strides[axis] * n for axis, n in enumerate(steps) if axis not in op.dropped]
        case memref.ExpandShape():
            return _expanded(op, strides)
    return strides


def _expanded(op: memref.ExpandShape, strides: list[int]) -> list[int]:
    shape = op.type.shape
    result = [1] * len(shape)
    for group, stride in zip(op.reassociation, strides, strict=False):
        for axis in reversed(group):
            result[axis] = stride
            stride *= shape[axis] or LONG
    return result


def _from_type(buffer: Value) -> list[int]:
    """Row-major, unless the type shows that the first axis alone is contiguous."""
    type = memref.type_of(buffer)
    static = type.strides_and_offset()[0]
    is_column_major = static[0] == 1 and static[-1] != 1
    result, stride = [1] * type.rank, 1
    for axis in range(type.rank) if is_column_major else reversed(range(type.rank)):
        result[axis] = stride
        stride *= type.shape[axis] or LONG
    return result
