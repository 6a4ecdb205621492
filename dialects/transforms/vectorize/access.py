"""Reading and writing the elements of an operand, several at a time along the inner loop."""

from __future__ import annotations

import enum
from collections.abc import Sequence
from typing import NamedTuple

from dialects import arith, memref, vector
from dialects.shaped.mixed import Index, as_value, as_values
from dialects.transforms.vectorize.body import part_types
from dialects.transforms.vectorize.indices import Values, add, multiply, subtract
from dialects.transforms.vectorize.lanes import spread, steps, widened, width_of
from dialects.transforms.vectorize.nest import Loop, Stream
from ir.builtin import UnrealizedCast
from ir.core import Value
from ir.types import MemRefType, VectorType, i1, i8

CACHE_LINE = 64


class Pace(enum.Enum):
    """Where the elements of a vector lie."""

    SINGLE = enum.auto()
    """There is only one, since the loop is scalar or the operand stays put."""
    DENSE = enum.auto()
    REVERSED = enum.auto()
    SPACED = enum.auto()
    """A few elements apart, so that two loads and a shuffle collect them."""
    STRIDED = enum.auto()
    EITHER = enum.auto()
    """Dense or not, at run time. An access without a mask must be known to be dense."""


class Mask(NamedTuple):
    lanes: Value | None = None
    """Those that are in range, unless all are."""
    is_plain: Value | None = None
    """If given, a test of whether all are after all, and of whether `EITHER` means dense."""


ALL = Mask()


class Layout(NamedTuple):
    """An operand as the loops see it, in units of the parts that memory holds."""

    base: Value
    offset: Index
    strides: list[Index]
    """One for each loop."""
    parts: int
    is_bool: bool

    def in_steps_of(self, elements: int) -> Layout:
        return self._replace(strides=[*self.strides[:-1], elements * self.parts])


def layout_of(stream: Stream, loops: Sequence[Loop]) -> Layout:
    type = memref.type_of(stream.buffer)
    base, offset, _, own = memref.metadata(stream.buffer)
    for first, stride in zip(stream.start, own, strict=True):
        offset = add(offset, multiply(first, stride))
    # A vector of `i1` would be packed as bits, and there are no vectors of complex numbers.
    parts = [i8] if type.element is i1 else part_types(type.element)
    if parts[0] is not type.element:
        stored = MemRefType((), parts[0], None, type.memory_space)
        base = UnrealizedCast([base], [stored]).result
    strides = [multiply(loop.stride(stream, own), len(parts)) for loop in loops]
    return Layout(base, multiply(offset, len(parts)), strides, len(parts), type.element is i1)


class Access:
    """A view of one operand that has an axis for each loop along which it moves."""

    def __init__(self, layout: Layout, extents: Sequence[Index], pace: Pace, lanes: int) -> None:
        self.layout, self.pace = layout, pace
        self.lanes = 1 if pace is Pace.SINGLE else lanes
        self.loops = [n for n, stride in enumerate(layout.strides) if stride != 0]
        self.stride, parts, offset = layout.strides[-1], layout.parts, layout.offset
        sizes = [extents[n] for n in self.loops]
        strides = [layout.strides[n] for n in self.loops]
        if pace is Pace.REVERSED:
            self.first_lane = subtract(sizes[-1], lanes)
            offset = subtract(offset, multiply(subtract(sizes[-1], 1), parts))
        if pace is not Pace.SINGLE:
            sizes[-1], strides[-1] = multiply(sizes[-1], parts), 1
        elif parts > 1:
            sizes, strides = [*sizes, parts], [*strides, 1]
        self.view = memref.reinterpret(layout.base, offset, sizes, strides)
        self.element = memref.type_of(self.view).element
        if pace in (Pace.SPACED, Pace.STRIDED, Pace.EITHER):
            self.distances = arith.MulI(steps(lanes), spread(as_value(self.stride), lanes)).result

    def load(self, counters: Values, mask: Value | None) -> Values:
        place = [counters[n] for n in self.loops]
        if self.pace is Pace.SINGLE:
            parts: Values = [memref.Load(self.view, at).result for at in self._each_part(place)]
        elif self._is_strided(mask):
            parts = self._gather(place, mask)
        else:
            parts = [self._pick(place)] if self.pace is Pace.SPACED else self._read(place, mask)
        if self.layout.is_bool:
            return [arith.CmpI("ne", parts[0], arith.constant(0, parts[0].type)).result]
        return parts

    def prefetch(self, counters: Values, distance: int) -> None:
        """Ask for the cache lines that a dense access will reach so many bytes later."""
        *row, first = self._start([counters[n] for n in self.loops])
        size = width_of(self.element) // 8
        for ahead in range(distance, distance + self.lanes * size, CACHE_LINE):
            place = [*row, as_value(add(first, ahead // size))]
            memref.Prefetch(self.view, place, is_write=False, locality=3, is_data=True)

    def store(self, parts: Values, counters: Values, mask: Value | None) -> None:
        place = [counters[n] for n in self.loops]
        if self.layout.is_bool:
            parts = [arith.ExtUI(parts[0], widened(i8, self.lanes)).result]
        if self.pace is Pace.SINGLE:
            for part, at in zip(parts, self._each_part(place), strict=True):
                memref.Store(part, self.view, at)
        else:
            (self._scatter if self._is_strided(mask) else self._write)(parts, place, mask)

    def _is_strided(self, mask: Value | None) -> bool:
        if self.pace in (Pace.SPACED, Pace.EITHER):
            return mask is not None
        return self.pace is Pace.STRIDED

    def _each_part(self, place: Values) -> list[Values]:
        if self.layout.parts == 1:
            return [place]
        return [[*place, as_value(part)] for part in range(self.layout.parts)]

    def _start(self, place: Values) -> Values:
        """The indices of a vector's lowest element."""
        last = subtract(self.first_lane, place[-1]) if self.pace is Pace.REVERSED else place[-1]
        return [*place[:-1], as_value(multiply(last, self.layout.parts))]

    def _turned(self, value: Value) -> Value:
        if self.pace is not Pace.REVERSED:
            return value
        return vector.Shuffle(value, value, range(self.lanes)[::-1]).result

    def _to_memory(self, parts: Values) -> Value:
        turned = [self._turned(part) for part in parts]
        return turned[0] if len(turned) == 1 else vector.Interleave(*turned).result

    def _read(self, place: Values, mask: Value | None) -> Values:
        type = VectorType((self.lanes * self.layout.parts,), self.element)
        if mask is None:
            whole = vector.Load(self.view, self._start(place), type).result
        else:
            mask, nothing = self._to_memory([mask] * self.layout.parts), arith.constant(0, type)
            whole = vector.MaskedLoad(self.view, self._start(place), mask, nothing).result
        parts = [whole] if self.layout.parts == 1 else vector.Deinterleave(whole).results
        return [self._turned(part) for part in parts]

    def _write(self, parts: Values, place: Values, mask: Value | None) -> None:
        whole = self._to_memory(parts)
        if mask is None:
            vector.Store(whole, self.view, self._start(place))
        else:
            mask = self._to_memory([mask] * len(parts))
            vector.MaskedStore(self.view, self._start(place), mask, whole)

    def _pick(self, place: Values) -> Value:
        """One load starts at the first lane, and the other ends at the last."""
        stride, half = self.stride, self.lanes // 2
        assert isinstance(stride, int)
        type = VectorType((1 << ((half - 1) * stride).bit_length(),), self.element)
        skipped = (self.lanes - 1) * stride + 1 - type.shape[0]
        *row, first = self._strided_starts(place)[0]
        low, high = (
            vector.Load(self.view, [*row, as_value(add(first, n))], type).result
            for n in (0, skipped)
        )
        shift = type.shape[0] - skipped
        picks = [lane * stride + (shift if lane >= half else 0) for lane in range(self.lanes)]
        return vector.Shuffle(low, high, picks).result

    def _strided_starts(self, place: Values) -> list[Values]:
        first = multiply(place[-1], self.stride)
        return [as_values([*place[:-1], add(first, n)]) for n in range(self.layout.parts)]

    def _gather(self, place: Values, mask: Value | None) -> Values:
        mask = mask or arith.constant(1, widened(i1, self.lanes))
        nothing = arith.constant(0, widened(self.element, self.lanes))
        return [
            vector.Gather(self.view, start, self.distances, mask, nothing).result
            for start in self._strided_starts(place)
        ]

    def _scatter(self, parts: Values, place: Values, mask: Value | None) -> None:
        mask = mask or arith.constant(1, widened(i1, self.lanes))
        for part, start in zip(parts, self._strided_starts(place), strict=True):
            vector.Scatter(self.view, start, self.distances, mask, part)
