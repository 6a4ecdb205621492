"""Loads and stores of an operand's elements, a vector at a time along the inner loop."""

from __future__ import annotations

import enum
from collections.abc import Sequence
from typing import NamedTuple

from dialects import arith, memref, vector
from dialects.arith.expr import Expr
from dialects.scf.builders import flatten
from dialects.transforms import simd
from dialects.transforms.vectorize.body import part_types
from dialects.transforms.vectorize.lanes import all_lanes, gather, lane_numbers, scaled, width_of
from dialects.transforms.vectorize.nest import OperandAccess, StridedLoop
from dialects.transforms.vectorize.ranges import Counters, Values
from ir.core import Value
from ir.types import i1, i8


class AccessPattern(enum.Enum):
    """Where in memory the elements of one vector lie."""

    SCALAR = enum.auto()
    """There is only one, since the loop is scalar or the operand is invariant in it."""
    CONTIGUOUS = enum.auto()
    REVERSED = enum.auto()
    SHORT_STRIDE = enum.auto()
    """A few elements apart, so that two loads and a shuffle collect them."""
    STRIDED = enum.auto()
    """Any distance apart, which takes a gather or a scatter."""
    MAYBE_CONTIGUOUS = enum.auto()
    """Tested at run time. An access without a mask is contiguous, and one with a mask strided."""


_MAY_GATHER = (AccessPattern.SHORT_STRIDE, AccessPattern.STRIDED, AccessPattern.MAYBE_CONTIGUOUS)


class OperandLayout(NamedTuple):
    """An operand's address as a linear function of the loops' counters, in units of scalars."""

    base: Value
    offset: Expr
    strides: list[Expr]
    """One for each loop."""
    parts: int
    """The scalars in an element: two for a complex number."""
    is_bool: bool

    def with_inner_stride(self, elements: int) -> OperandLayout:
        return self._replace(strides=[*self.strides[:-1], Expr(elements * self.parts)])


def layout_of(operand: OperandAccess, loops: Sequence[StridedLoop]) -> OperandLayout:
    type = memref.type_of(operand.buffer)
    base, offset, _, own = memref.metadata(operand.buffer)
    base, parts = simd.scalars_behind(base), part_types(type.element)

    def distance(steps: dict[int, int], start: Value | int = 0) -> Expr:
        return Expr.sum([start, *(Expr(own[axis]) * n for axis, n in steps.items())]) * len(parts)

    first = distance(operand.start, offset)
    strides = [distance(loop.steps.get(operand, {})) for loop in loops]
    return OperandLayout(base, first, strides, len(parts), type.element is i1)


class OperandView:
    """Loads and stores one operand, through a view with an axis for each loop that moves it."""

    def __init__(
        self, layout: OperandLayout, extents: Sequence[Expr], pattern: AccessPattern, lanes: int
    ) -> None:
        self.layout, self.pattern = layout, pattern
        self.lanes = 1 if pattern is AccessPattern.SCALAR else lanes
        self.loops = [n for n, stride in enumerate(layout.strides) if stride.known != 0]
        self.stride, parts, offset = layout.strides[-1], layout.parts, layout.offset
        sizes = [extents[n] for n in self.loops]
        strides = [layout.strides[n] for n in self.loops]
        if pattern is AccessPattern.REVERSED:
            self.last_start = sizes[-1] - lanes
            offset -= (sizes[-1] - 1) * parts
        if pattern is not AccessPattern.SCALAR:
            sizes[-1], strides[-1] = sizes[-1] * parts, Expr(1)
        elif parts > 1:
            sizes, strides = [*sizes, Expr(parts)], [*strides, Expr(1)]
        self.view = simd.view(layout.base, offset, sizes, strides)
        self.may_gather = pattern in _MAY_GATHER
        if self.may_gather:
            self.offsets = scaled(lane_numbers(lanes), self.stride.folded).value

    def load(self, counters: Counters, mask: Value | None) -> Values:
        """The parts of the elements, each as a scalar or as a vector."""
        place = [counters[n] for n in self.loops]
        if self.pattern is AccessPattern.SCALAR:
            parts: Values = [memref.Load(self.view, at).result for at in self._each_part(place)]
        elif self._needs_gather(mask):
            parts = [gather(self.view, at, self.offsets, mask) for at in self._first_lanes(place)]
        elif self.pattern is AccessPattern.SHORT_STRIDE:
            parts = [self._read_and_shuffle(place)]
        else:
            parts = self._read(place, mask)
        return [(Expr(parts[0]) != 0).value] if self.layout.is_bool else parts

    def store(self, parts: Values, counters: Counters, mask: Value | None) -> None:
        place = [counters[n] for n in self.loops]
        if self.layout.is_bool:
            parts = [Expr(parts[0]).cast(arith.ExtUI, i8).value]
        if self.pattern is AccessPattern.SCALAR:
            for part, indices in zip(parts, self._each_part(place), strict=True):
                memref.Store(part, self.view, indices)
        elif self._needs_gather(mask):
            mask = mask or all_lanes(self.lanes)
            for part, at in zip(parts, self._first_lanes(place), strict=True):
                vector.Scatter(self.view, flatten(at), self.offsets, mask, part)
        else:
            whole = self._in_memory_order(parts)
            simd.store(whole, self.view, self._lowest(place), self._memory_mask(mask))

    def prefetch(self, counters: Counters, distance: int) -> None:
        """Ask for the cache lines that a contiguous access will reach so many bytes later."""
        *row, first = self._lowest([counters[n] for n in self.loops])
        size = width_of(memref.type_of(self.view).element) // 8
        for ahead in range(distance, distance + self.lanes * size, simd.CACHE_LINE):
            simd.prefetch(self.view, [*row, first + ahead // size])

    def _needs_gather(self, mask: Value | None) -> bool:
        return self.may_gather and (mask is not None or self.pattern is AccessPattern.STRIDED)

    def _each_part(self, place: Counters) -> list[Values]:
        parts = self.layout.parts
        return [flatten([*place, Expr(n)] if parts > 1 else place) for n in range(parts)]

    def _first_lanes(self, place: Counters) -> list[Counters]:
        """For a strided vector: the indices of each part of its first element."""
        first = place[-1] * self.stride
        return [[*place[:-1], first + n] for n in range(self.layout.parts)]

    def _lowest(self, place: Counters) -> Counters:
        """For a contiguous or reversed vector: the indices of its lowest address."""
        last = self.last_start - place[-1] if self.pattern is AccessPattern.REVERSED else place[-1]
        return [*place[:-1], last * self.layout.parts]

    def _flipped(self, value: Value) -> Value:
        if self.pattern is not AccessPattern.REVERSED:
            return value
        return vector.Shuffle(value, value, range(self.lanes)[::-1]).result

    def _in_memory_order(self, parts: Values) -> Value:
        flipped = [self._flipped(part) for part in parts]
        return flipped[0] if len(flipped) == 1 else vector.Interleave(*flipped).result

    def _memory_mask(self, mask: Value | None) -> Value | None:
        return mask and self._in_memory_order([mask] * self.layout.parts)

    def _read(self, place: Counters, mask: Value | None) -> Values:
        count = self.lanes * self.layout.parts
        whole = simd.load(self.view, self._lowest(place), count, self._memory_mask(mask))
        parts = [whole] if self.layout.parts == 1 else vector.Deinterleave(whole).results
        return [self._flipped(part) for part in parts]

    def _read_and_shuffle(self, place: Counters) -> Value:
        """One load starts at the first lane and the other ends at the last, so neither overruns."""
        stride, half = self.stride.known, self.lanes // 2
        length = 1 << ((half - 1) * stride).bit_length()
        skipped = (self.lanes - 1) * stride + 1 - length
        *row, first = self._first_lanes(place)[0]
        low, high = (simd.load(self.view, [*row, first + n], length) for n in (0, skipped))
        picks = [n * stride + (length - skipped if n >= half else 0) for n in range(self.lanes)]
        return vector.Shuffle(low, high, picks).result
