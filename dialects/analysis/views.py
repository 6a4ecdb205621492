"""Which elements of another buffer a chain of views shows, as a range along each of its axes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from dialects import memref, py
from dialects.analysis.accesses import BufferAccess
from dialects.analysis.linear_forms import Form, LinearForms
from dialects.shaped.extents import is_extent
from dialects.shaped.mixed import Index
from ir.core import Op, Value
from ir.support.deep import deep
from ir.types import MemRefType

ZERO, ONE = Form.of(0), Form.of(1)


class AxisRange(NamedTuple):
    """The indices that a view takes along one axis of its base."""

    axis: int | None
    """The view's own axis, or None if it stays at `start`."""
    start: Form = ZERO
    step: Form = ONE
    size: Index | None = None
    """None is the whole axis."""
    is_broadcast: bool = False
    """Whether the view repeats the one index if the size turns out to be 1."""


class BaseSlice(NamedTuple):
    """A view, as a slice of the buffer that it is taken from."""

    base: Value
    ranges: tuple[AxisRange, ...]


class Slices:
    """Describes each ranked memref as a slice, looking through views of the classes `through`."""

    def __init__(self, forms: LinearForms, through: tuple[type, ...] = (Op,)) -> None:
        self._form, self._classes = forms.form, through
        self._known: dict[Value, BaseSlice] = {}

    def resolve(self, access: BufferAccess) -> BufferAccess:
        """A scalar access as one of the base, with its subscripts. Others stay as they are."""
        if access.buffer is None or not access.is_scalar:
            return access
        subscripts = self.subscripts(access.buffer, access.indices)
        return access._replace(buffer=self.of(access.buffer).base, subscripts=subscripts)

    def subscripts(self, view: Value, indices: Sequence[Value]) -> list[Form] | None:
        """Where an element of a view lies in the base, unless the view may be broadcast."""
        ranges = self.of(view).ranges
        if any(r.is_broadcast for r in ranges):
            return None
        return [
            r.start if r.axis is None else r.start + r.step * self._form(indices[r.axis])
            for r in ranges
        ]

    @deep
    def of(self, view: Value) -> BaseSlice:
        if view not in self._known:
            whole = tuple(map(AxisRange, range(memref.type_of(view).rank)))
            found = self._through(view) if isinstance(view.owner, self._classes) else None
            self._known[view] = found or BaseSlice(view, whole)
        return self._known[view]

    def _through(self, view: Value) -> BaseSlice | None:
        match op := view.owner:
            case memref.SubView():
                return self._sliced(op)
            case memref.Cast(source=source) if isinstance(source.type, MemRefType):
                return self.of(source)
            case memref.Transpose(source=source, axes=axes):
                return self._renumbered(source, [axes.index(axis) for axis in range(len(axes))])
            case memref.ExpandShape(source=source):
                long = _long_axes(op.reassociation, view)
                return None if long is None else self._renumbered(source, long)
            case memref.CollapseShape(source=source):
                if (long := _long_axes(op.reassociation, source)) is not None:
                    rank = memref.type_of(source).rank
                    kept = [long.index(axis) if axis in long else None for axis in range(rank)]
                    return self._renumbered(source, kept)
            case py.Broadcast(source=source, sizes=sizes):
                base, ranges = self.of(source)
                axes = [k for k in op.axes if not is_extent(sizes[k] or 0, source, k)]
                ranges = tuple(
                    r._replace(is_broadcast=True) if r.axis in axes else r for r in ranges
                )
                return BaseSlice(base, ranges)
        return None

    def _renumbered(self, source: Value, axes: Sequence[int | None]) -> BaseSlice:
        base, ranges = self.of(source)
        return BaseSlice(
            base,
            tuple(
                along if along.axis is None else along._replace(axis=axes[along.axis])
                for along in ranges
            ),
        )

    def _sliced(self, op: memref.SubView) -> BaseSlice | None:
        base, ranges = self.of(op.source)
        if any(along.is_broadcast for along in ranges):
            return None
        offsets, sizes, steps = op.window
        kept = [axis for axis in range(len(sizes)) if axis not in op.dropped]
        sliced = []
        for along in ranges:
            if (axis := along.axis) is not None:
                start = along.start + along.step * self._form(offsets[axis])
                step = along.step * self._form(steps[axis])
                is_all = (start, step) == (along.start, along.step) and is_extent(
                    sizes[axis], op.source, axis
                )
                size = along.size if is_all else sizes[axis]
                along = AxisRange(kept.index(axis) if axis in kept else None, start, step, size)
            sliced.append(along)
        return BaseSlice(base, tuple(sliced))


def _long_axes(groups: Sequence[Sequence[int]], finer: Value) -> list[int] | None:
    """The one axis of each group whose extent may not be 1, unless some group has several."""
    shape = memref.type_of(finer).shape
    long = [[axis for axis in group if shape[axis] != 1] or group[:1] for group in groups]
    return [axes[0] for axes in long] if all(len(axes) == 1 for axes in long) else None
