"""Which elements of another buffer a chain of views shows, as a range along each of its axes."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from dialects import arith, func, memref, py
from dialects.analysis.aliasing import buffers, is_buffer
from dialects.analysis.polynomials import Polynomial
from dialects.shaped import mixed
from dialects.shaped.extents import is_extent
from dialects.shaped.mixed import Index
from ir import traits
from ir.core import Op, Value
from ir.interfaces import MemoryEffects, ViewLike
from ir.support.deep import deep
from ir.types import MemRefType, index

ZERO, ONE = Polynomial.of(0), Polynomial.of(1)


class Run(NamedTuple):
    """The indices that a view takes along one axis of its base."""

    axis: int | None
    """The view's own axis, or None if it stays at `start`."""
    start: Polynomial = ZERO
    step: Polynomial = ONE
    size: Index | None = None
    """None is the whole axis."""
    is_stretched: bool = False
    """Whether the view repeats the one index if the size turns out to be 1."""


class Place(NamedTuple):
    base: Value
    runs: tuple[Run, ...]


def origin(buffer: Value) -> Value:
    """The buffer at the start of a chain of views."""
    while (view := ViewLike.of(buffer.owner)) is not None:
        buffer = view.view_source()
    return buffer


def accessors(buffer: Value) -> Iterator[Op]:
    """The ops that use a buffer or its views, other than to make views and ask for extents."""
    pending = [buffer]
    while pending:
        source = pending.pop()
        for user in source.users:
            if (view := ViewLike.of(user)) is not None and view.view_source() is source:
                pending.append(user.results[0])
            elif not isinstance(user, memref.Dim):
                yield user


def keeps_no_reference(op: Op) -> bool:
    """Whether the buffers that an op is given can be reached in no new way once it has run."""
    if isinstance(op, func.Call):
        return not buffers(op.results)
    if isinstance(op, memref.Store):
        return not is_buffer(op.value)
    if (
        isinstance(op, memref.Dealloc | py.Retain)
        or op.has(traits.TERMINATOR)
        or buffers(op.results)
    ):
        return False
    return MemoryEffects.of(op) is not None or isinstance(op, memref.ExtractAlignedPointerAsIndex)


def build_index(polynomial: Polynomial) -> Value:
    """Build a polynomial's value, of type `index`."""
    total: Value | None = None
    for monomial, factor in polynomial.terms.items():
        factors = [v if v.type is index else arith.IndexCast(v, index).result for v in monomial]
        term = factors.pop() if factor == 1 and factors else mixed.as_value(factor)
        for other in factors:
            term = arith.MulI(term, other).result
        total = term if total is None else arith.AddI(total, term).result
    return total or mixed.as_value(0)


class Places:
    """Finds the place of each ranked memref once."""

    def __init__(self, form: Callable[[Value], Polynomial]) -> None:
        self._form = form
        self._known: dict[Value, Place] = {}

    def form(self, item: Index) -> Polynomial:
        return Polynomial.of(item) if isinstance(item, int) else self._form(item)

    @deep
    def of(self, view: Value) -> Place:
        if view not in self._known:
            whole = tuple(map(Run, range(memref.type_of(view).rank)))
            self._known[view] = self._through(view) or Place(view, whole)
        return self._known[view]

    def _through(self, view: Value) -> Place | None:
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
                base, runs = self.of(source)
                axes = [k for k in op.axes if not is_extent(sizes[k] or 0, source, k)]
                runs = tuple(r._replace(is_stretched=True) if r.axis in axes else r for r in runs)
                return Place(base, runs)
        return None

    def _renumbered(self, source: Value, axes: Sequence[int | None]) -> Place:
        base, runs = self.of(source)
        return Place(
            base,
            tuple(run if run.axis is None else run._replace(axis=axes[run.axis]) for run in runs),
        )

    def _sliced(self, op: memref.SubView) -> Place | None:
        base, runs = self.of(op.source)
        if any(run.is_stretched for run in runs):
            return None
        offsets, sizes, steps = op.window
        kept = [axis for axis in range(len(sizes)) if axis not in op.dropped]
        sliced = []
        for run in runs:
            if (axis := run.axis) is not None:
                start = run.start + run.step * self.form(offsets[axis])
                step = run.step * self.form(steps[axis])
                is_all = (start, step) == (run.start, run.step) and is_extent(
                    sizes[axis], op.source, axis
                )
                size = run.size if is_all else sizes[axis]
                run = Run(kept.index(axis) if axis in kept else None, start, step, size)
            sliced.append(run)
        return Place(base, tuple(sliced))


def _long_axes(groups: Sequence[Sequence[int]], finer: Value) -> list[int] | None:
    """The one axis of each group whose extent may not be 1, unless some group has several."""
    shape = memref.type_of(finer).shape
    long = [[axis for axis in group if shape[axis] != 1] or group[:1] for group in groups]
    return [axes[0] for axes in long] if all(len(axes) == 1 for axes in long) else None
