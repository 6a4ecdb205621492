"""Views of a tensor: how to read one from the tensor, and what the tensor is after a write.

Each method takes the *state*, which is the tensor that holds the elements of the view's root.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

from dialects import arith, linalg, tensor
from dialects import complex as complex_
from dialects.arith.expr import Expr
from dialects.py.broadcast import BITS, REAL
from dialects.scf.builders import loop_nest
from dialects.shaped.mixed import Index, as_values, known, same, shape_of
from dialects.shaped.reshapes import Groups
from dialects.shaped.slices import Window, without
from ir.affine import AffineConstant, AffineDim, AffineMap
from ir.core import Value
from ir.types import TensorType, Type

Place = Sequence[Index]


@dataclass(eq=False)
class View:
    """A whole tensor, and the base of the views of one."""

    sizes: Sequence[Index]
    element: Type

    is_free = True
    """Whether `read` computes nothing, so that it is as cheap to read a part of its result."""

    @property
    def type(self) -> TensorType:
        return TensorType(shape_of(self.sizes), self.element)

    def load(self, state: Value, place: Place) -> Value:
        return tensor.Extract(state, as_values(place)).result

    def store(self, state: Value, place: Place, element: Value) -> Value:
        return tensor.Insert(element, state, as_values(place)).result

    def read(self, state: Value) -> Value:
        """A tensor of the view's `type`."""
        return state

    def write(self, state: Value, new: Value) -> Value:
        """The next state, in which the view holds `new`, a tensor of its `type`."""
        return new


@dataclass(eq=False)
class Derived(View):
    """A view of another. By default it is read by a gather, and written by a scatter."""

    source: View

    is_free = False

    def locate(self, place: Place) -> Place:
        """Where an element lies in the source."""
        return place

    def load(self, state: Value, place: Place) -> Value:
        return self.source.load(state, self.locate(place))

    def store(self, state: Value, place: Place, element: Value) -> Value:
        return self.source.store(state, self.locate(place), element)

    def read(self, state: Value) -> Value:
        rank = len(self.sizes)

        def gather(_: Value) -> Value:
            return self.load(state, [linalg.Index(loop).result for loop in range(rank)])

        maps, loops = [AffineMap.identity(rank)], [linalg.PARALLEL] * rank
        return linalg.generic([], [self.empty()], maps, loops, gather).result

    def write(self, state: Value, new: Value) -> Value:
        def scatter(place: Sequence[Value], state: Value) -> Value:
            return self.store(state, place, tensor.Extract(new, place).result)

        return loop_nest([(0, size) for size in self.sizes], [state], scatter)[0]

    def empty(self) -> Value:
        return tensor.empty(self.sizes, self.element)


@dataclass(eq=False)
class Cast(Derived):
    """The same elements, with more or fewer static extents."""

    def __post_init__(self) -> None:
        self.is_free = self.source.is_free

    def read(self, state: Value) -> Value:
        return tensor.cast(self.source.read(state), self.type)

    def write(self, state: Value, new: Value) -> Value:
        return self.source.write(state, tensor.cast(new, self.source.type))


def locate_in_window(window: Window, dropped: Sequence[int], place: Place) -> Place:
    own = iter(place)
    return [
        offset if axis in dropped else (Expr(next(own)) * step + offset).folded
        for axis, (offset, _, step) in enumerate(zip(*window, strict=True))
    ]


@dataclass(eq=False)
class Slice(Derived):
    window: Window
    dropped: Sequence[int]

    def __post_init__(self) -> None:
        # Few consumers take a slice that runs backward.
        is_forward = all((known(step) or 0) > 0 for step in self.window.strides)
        self.is_free = self.source.is_free and is_forward

    def locate(self, place: Place) -> Place:
        return locate_in_window(self.window, self.dropped, place)

    def read(self, state: Value) -> Value:
        if not self.is_free:
            return super().read(state)
        return tensor.extract_slice(self.source.read(state), *self.window, drop=self.dropped)

    def write(self, state: Value, new: Value) -> Value:
        if not self.is_free:
            return super().write(state, new)
        whole = tensor.insert_slice(new, self.source.read(state), *self.window)
        return self.source.write(state, whole)


@dataclass(eq=False)
class Transposed(Derived):
    axes: Sequence[int]
    """The source's axis for each of the view's."""

    @property
    def inverse(self) -> list[int]:
        return [self.axes.index(axis) for axis in range(len(self.axes))]

    def locate(self, place: Place) -> Place:
        return [place[axis] for axis in self.inverse]

    def read(self, state: Value) -> Value:
        return linalg.Transpose(self.source.read(state), self.empty(), self.axes).result

    def write(self, state: Value, new: Value) -> Value:
        old = self.source.read(state)
        return self.source.write(state, linalg.Transpose(new, old, self.inverse).result)


def sliced(source: View, window: Window, dropped: Sequence[int]) -> View:
    """A slice. That of a transpose is taken first, so that only its own elements move."""
    sizes = without(window.sizes, dropped)
    if not isinstance(source, Transposed):
        return Slice(sizes, source.element, source, window, dropped)
    turned = Window(*map(source.locate, window))
    part = sliced(source.source, turned, sorted(source.axes[axis] for axis in dropped))
    kept = without(source.axes, dropped)
    if kept == sorted(kept):
        return part
    return Transposed(sizes, source.element, part, [*map(sorted(kept).index, kept)])


@dataclass(eq=False)
class Expanded(Derived):
    groups: Groups
    """The view's axes for each of the source's."""

    def __post_init__(self) -> None:
        self.is_free = self.source.is_free

    def locate(self, place: Place) -> Place:
        return [_ravel([place[n] for n in g], [self.sizes[n] for n in g]) for g in self.groups]

    def read(self, state: Value) -> Value:
        return tensor.expand(self.source.read(state), self.groups, self.sizes)

    def write(self, state: Value, new: Value) -> Value:
        merged = tensor.collapse(new, self.groups)
        return self.source.write(state, tensor.cast(merged, self.source.type))


@dataclass(eq=False)
class Reshaped(Derived):
    """The source's elements in row-major order. The axes that change are merged, then split."""

    def __post_init__(self) -> None:
        old, new = self.source.sizes, self.sizes
        room = min(len(old), len(new)) - 1
        self.before = _common_length(old[: max(room, 0)], new)
        self.after = _common_length(old[::-1][: max(room - self.before, 0)], new[::-1])
        # Upstream cannot lower a split into several dynamic extents.
        self.can_split = room >= 0 and shape_of(self._middle(new)).count(None) < 2
        self.is_free = self.can_split and self.source.is_free

    def _middle(self, items: Place) -> Place:
        return items[self.before : len(items) - self.after]

    def _with_middle(self, items: Place, middle: Place) -> Place:
        return [*items[: self.before], *middle, *items[len(items) - self.after :]]

    def _groups(self, rank: int) -> Groups:
        single, end = [[axis] for axis in range(rank)], rank - self.after
        return [*single[: self.before], list(range(self.before, end)), *single[end:]]

    def locate(self, place: Place) -> Place:
        position = _ravel(self._middle(place), self._middle(self.sizes))
        return self._with_middle(place, _unravel(position, self._middle(self.source.sizes)))

    def read(self, state: Value) -> Value:
        if not self.can_split:
            return super().read(state)
        merged, middle = self.source.read(state), self._middle(self.sizes)
        if len(self._middle(self.source.sizes)) > 1:
            merged = tensor.collapse(merged, self._groups(len(self.source.sizes)))
        shape = list(shape_of(self._with_middle(self.sizes, [0])))
        shape[self.before] = TensorType(shape_of(middle), self.element).size
        merged = tensor.cast(merged, self.type.with_shape(shape))
        if len(middle) == 1:
            return merged
        return tensor.expand(merged, self._groups(len(self.sizes)), self.sizes)

    def write(self, state: Value, new: Value) -> Value:
        back = Reshaped(self.source.sizes, self.element, View(self.sizes, self.element))
        if self.is_free and back.is_free:
            return self.source.write(state, back.read(new))
        return super().write(state, new)


def _common_length(first: Place, second: Place) -> int:
    return len(list(itertools.takewhile(bool, map(same, first, second))))


def _ravel(place: Place, sizes: Place) -> Index:
    position = Expr(0)
    for index, size in zip(place, sizes, strict=True):
        position = position if known(size) == 1 else position * size + index
    folded: Index = position.folded
    return folded


def _unravel(position: Index, sizes: Place) -> Place:
    rest, place = Expr(position), []
    for size in reversed(sizes[1:]):
        divisor = Expr(size).max(1)
        place.append(rest.urem(divisor).folded)
        rest = rest.udiv(divisor)
    return [rest.folded, *reversed(place)] if sizes else []


@dataclass(eq=False)
class Broadcast(Derived):
    axes: Sequence[int]
    """Those along which the source's extent is the same, or 1."""

    def locate(self, place: Place) -> Place:
        return [
            (Expr(size) == 1).select(0, index).folded if axis in self.axes else index
            for axis, (index, size) in enumerate(zip(place, self.source.sizes, strict=True))
        ]

    def read(self, state: Value) -> Value:
        if any(isinstance(self.source.sizes[axis], Value) for axis in self.axes):
            return super().read(state)
        rank, shape = len(self.sizes), self.source.type.shape
        indices = [AffineConstant(0) if n == 1 else AffineDim(k) for k, n in enumerate(shape)]
        maps = [AffineMap(rank, 0, indices), AffineMap.identity(rank)]
        operands = [self.source.read(state)], [self.empty()]
        return linalg.generic(*operands, maps, [linalg.PARALLEL] * rank, lambda x, _: x).result


@dataclass(eq=False)
class Summed(Derived):
    """A view in which each index of the source is a sum of its own: a diagonal, or windows."""

    map: AffineMap

    def locate(self, place: Place) -> Place:
        return [
            Expr.sum(
                place[part.position] for part in e.walk() if isinstance(part, AffineDim)
            ).folded
            for e in self.map.results
        ]


def locate_by_points(points: Sequence[Place], place: Place) -> Place:
    """Apply the affine map that takes the origin, and one step along each axis, to these points."""
    return [
        Expr.sum(
            [start, *((Expr(end) - start) * n for end, n in zip(ends, place, strict=True))]
        ).folded
        for start, *ends in zip(*points, strict=True)
    ]


@dataclass(eq=False)
class Placed(Derived):
    """A slice, perhaps transposed, that control flow has chosen."""

    points: Sequence[Place]

    def locate(self, place: Place) -> Place:
        return locate_by_points(self.points, place)


@dataclass(eq=False)
class Retyped(Derived):
    """One part of each complex element, or each element's bits as another type."""

    kind: str

    def _convert(self, element: Value) -> Value:
        if self.kind == BITS:
            return arith.Bitcast(element, self.element).result
        return (complex_.Re if self.kind == REAL else complex_.Im)(element).result

    def load(self, state: Value, place: Place) -> Value:
        return self._convert(super().load(state, place))

    def store(self, state: Value, place: Place, element: Value) -> Value:
        if self.kind == BITS:
            return super().store(state, place, arith.Bitcast(element, self.source.element).result)
        old = super().load(state, place)
        real = element if self.kind == REAL else complex_.Re(old).result
        imaginary = complex_.Im(old).result if self.kind == REAL else element
        return super().store(state, place, complex_.Create(real, imaginary).result)

    def read(self, state: Value) -> Value:
        rank = len(self.sizes)
        operands = [self.source.read(state)], [self.empty()]
        maps, loops = [AffineMap.identity(rank)] * 2, [linalg.PARALLEL] * rank
        return linalg.generic(*operands, maps, loops, lambda x, _: self._convert(x)).result
