"""Advanced indexing: gathers and scatters through integer arrays and masks."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from dialects import arith, py
from dialects.analysis.accesses import origin
from ir.core import BlockArgument, Value
from pydsl.frontend import facts
from pydsl.frontend.context import current, pure
from pydsl.frontend.numbers import cast, convert, some
from pydsl.frontend.raising import fail
from pydsl.frontend.values import ArrayValue, Extent, Number, is_number
from pydsl.library.arrays import extents, masks, storage
from pydsl.library.arrays.assignment import fitted, may_overlap
from pydsl.library.arrays.broadcasting import broadcast_shapes, elementwise, spread
from pydsl.library.arrays.control import State, choose, loop_nest
from pydsl.library.arrays.keys import Key
from pydsl.library.arrays.storage import INTP
from pydsl.library.scalars import stored

_SPARSE = 16
"""A mask with fewer than one true element in so many is followed, rather than applied to all."""
_MISMATCH = "shape mismatch: indexing arrays could not be broadcast together with shapes"


class Picks:
    """The places that index arrays pick from a view, and the shape that those places form."""

    def __init__(self, view: ArrayValue, key: Key) -> None:
        self.view = view
        self.indices: dict[int, ArrayValue] = {}
        self.unchecked: set[int] = set()
        for axis, picker in key.pickers.items():
            if picker.dtype.kind == "b":
                self.indices.update(enumerate(masks.nonzero(picker), axis))
            else:
                self.indices[axis] = picker
                self.unchecked.add(axis)
        shapes = [index.shape for index in self.indices.values()]
        picked = broadcast_shapes(shapes, IndexError, _MISMATCH)
        others = [extent for axis, extent in enumerate(view.shape) if axis not in self.indices]
        self.shape = (*others[: key.place], *picked, *others[key.place :])
        self.loops = range(key.place, key.place + len(picked))

    def check_first(self) -> None:
        """Wrap and check every index, into arrays of their own, before any is used."""
        for axis in sorted(self.unchecked):
            self.indices[axis] = self._checked(axis)
        self.unchecked.clear()

    def _checked(self, axis: int) -> ArrayValue:
        is_unused = len(self.indices) > 1 and some(
            extents.equal(self.shape[loop], 0) for loop in self.loops
        )

        def check(index: Number) -> Value:
            position = self.position(axis, index)
            if current().options.checks:
                # NumPy checks no index that broadcasting leaves unused.
                pairs = (0, position), (1, self.view.shape[axis])
                at, extent = [facts.index_value(extents.select(is_unused, *pair)) for pair in pairs]
                py.CheckIndex(at, extent, axis)
            return facts.recast(facts.index_value(position))

        return elementwise([self.indices[axis]], INTP, check)

    def position(self, axis: int, index: Number) -> Extent:
        position = facts.recast(cast(index.value, index.type.dtype, INTP))
        if axis not in self.unchecked:
            return position
        return extents.wrapped(position, self.view.shape[axis])

    def source(self, indices: Sequence[Number], counter: Callable[[int], Value]) -> list[Extent]:
        """The place in the view, given an element of each index array and the loops' counters."""
        by_axis = dict(zip(self.indices, indices, strict=True))
        others = (loop for loop in range(len(self.shape)) if loop not in self.loops)
        return [
            self.position(axis, by_axis[axis]) if axis in by_axis else counter(next(others))
            for axis in range(self.view.ndim)
        ]

    def loops_of(self, index: ArrayValue) -> range:
        return self.loops[len(self.loops) - index.ndim :]


def _sole_mask(key: Key) -> tuple[int, ArrayValue] | None:
    (axis, picker), *others = key.pickers.items()
    return (axis, picker) if picker.dtype.kind == "b" and not others else None


def gather(view: ArrayValue, key: Key) -> ArrayValue:
    if (sole := _sole_mask(key)) and sole[1].ndim == view.ndim:
        return masks.compress(view, sole[1])
    picks = Picks(view, key)
    if len(picks.loops) < len(picks.shape):
        picks.check_first()

    def element(*elements: Number) -> Value:
        place = picks.source(elements[:-1], storage.counter)
        return storage.load(view, place, check=bool(picks.unchecked)).value

    inputs = [spread(x, picks.loops_of(x), picks.shape) for x in picks.indices.values()]
    return storage.generic(inputs, [storage.allocate(picks.shape, view.dtype)], element)[0]


def scatter(view: ArrayValue, key: Key, value: Any) -> ArrayValue:
    """`view[key] = value`. Where an index repeats, the last value stays."""
    sole = _sole_mask(key)
    if sole and sole[1].ndim == view.ndim and isinstance(value, ArrayValue):
        if value.ndim == 1:
            return masks.expand(view, sole[1], value)
        if value.ndim > 1 and key.is_bare:
            fail(TypeError, "boolean array indexing assignment requires a 0 or 1-dimensional input")
    if not is_number(value):
        return update_each(view, key, value, lambda _, __, x: convert(x, view.dtype))
    element = stored(value, view.dtype)

    def one_by_one() -> ArrayValue:
        return update_each(view, key, None, lambda *_: element)

    if not sole or (sole[1].ndim < view.ndim and not current().on_tensors):
        return one_by_one()
    axis, mask = sole
    # A mask that the kernel computes may fuse with the pass over all the elements.
    if current().on_tensors or not isinstance(origin(mask.value), BlockArgument):
        return _fill_masked(view, axis, mask, element)
    limit = extents.divide(extents.size_of(mask.shape), _SPARSE)
    is_sparse = extents.less(masks.count_true(mask), limit)
    choose(is_sparse, one_by_one, lambda: _fill_masked(view, axis, mask, element))
    return view


def _fill_masked(view: ArrayValue, axis: int, mask: ArrayValue, element: Value) -> ArrayValue:
    def body(is_chosen: Number, old: Number, _: Number) -> Value:
        return pure(arith.Select(is_chosen.value, element, old.value))

    inputs = [spread(mask, range(axis, axis + mask.ndim), view.shape), storage.along(view)]
    updated = storage.generic(inputs, [storage.allocate(view.shape, view.dtype)], body)[0]
    return storage.copy_into(view, updated)


def update_each(view: ArrayValue, key: Key, values: Any, new: Callable[..., Value]) -> ArrayValue:
    """Store `new(view, place, value)` at each picked place in turn. `values` may be None."""
    picks = Picks(view, key)
    source = None if values is None else fitted(values, picks.shape, view.dtype)
    if source is not None and may_overlap(source, view):
        source = storage.copy(source)
    picks.check_first()

    def step(counters: Sequence[Value], target: ArrayValue) -> State:
        def element_of(array: ArrayValue, loops: Sequence[int]) -> Number:
            pairs = zip(array.shape, loops, strict=True)
            return storage.load(
                array, [_repeated(counters[k], n, picks.shape[k]) for n, k in pairs]
            )

        indices = [element_of(index, picks.loops_of(index)) for index in picks.indices.values()]
        place = picks.source(indices, counters.__getitem__)
        rank = len(counters)
        value = None if source is None else element_of(source, range(rank - source.ndim, rank))
        return [storage.store(target, place, new(target, place, value))]

    return loop_nest(picks.shape, [view], step)[0]


def _repeated(counter: Value, extent: Extent, target: Extent) -> Extent:
    """The index along an axis that may be broadcast."""
    if facts.same_extent(extent, target):
        return counter
    return extents.select(extents.equal(extent, 1), 0, counter)
