"""A structured op as loops and strides: which loops to merge, and in which order to run them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from dialects import linalg, memref
from dialects.shaped.mixed import Index, known
from dialects.transforms.vectorize.body import Body
from dialects.transforms.vectorize.indices import add, multiply
from dialects.transforms.vectorize.strides import LONG, has_no_repeats, likely_strides
from ir.affine import AffineBinary, AffineConstant, AffineDim, AffineExpr
from ir.core import Value

_SCATTERING = 8
"""How much worse it is to store in strides than to load so, since loads can be staged."""


@dataclass(eq=False)
class Stream:
    """The elements of one memref operand."""

    position: int
    buffer: Value
    is_output: bool
    start: Sequence[int]
    """The indices of the first element."""
    likely: Sequence[int]
    """A guess at the stride of each axis."""
    axis_loops: Sequence[int | None]
    """For each axis, the op's loop that runs along all of it, if one does."""
    filling: Value | None = None
    """For a total: what it is to start from, whatever its buffer holds."""

    def axes_without_loop(self) -> list[int | None]:
        """The extents of the axes that no loop runs along."""
        shape = memref.type_of(self.buffer).shape
        return [size for size, loop in zip(shape, self.axis_loops, strict=True) if loop is None]


@dataclass(eq=False)
class Loop:
    dims: list[int]
    """The op's own loops that this one stands for, outermost first."""
    extents: list[Index]
    steps: dict[Stream, dict[int, int]] = field(default_factory=dict)
    """For each operand that moves with the loop: by how much along each axis."""
    is_reduction: bool = False

    @property
    def likely_extent(self) -> int:
        return math.prod(n if isinstance(n, int) else LONG for n in self.extents)

    def likely_stride(self, stream: Stream) -> int:
        return sum(stream.likely[axis] * n for axis, n in self.steps.get(stream, {}).items())

    def static_stride(self, stream: Stream) -> int | None:
        strides = memref.type_of(stream.buffer).strides_and_offset()[0]
        total = 0
        for axis, step in self.steps.get(stream, {}).items():
            if (stride := strides[axis]) is None:
                return None
            total += stride * step
        return total

    def stride(self, stream: Stream, strides: Sequence[Index]) -> Index:
        """Build the distance between iterations, given the strides of the operand's axes."""
        total: Index = 0
        for axis, step in self.steps.get(stream, {}).items():
            total = add(total, multiply(strides[axis], step))
        return total


@dataclass
class Nest:
    loops: list[Loop]
    """Outermost first. The reduction loops are adjacent, and at most one loop follows them."""
    streams: list[Stream]
    totals: list[Stream]
    """The outputs that stay put along the reduction loops."""

    @property
    def inner(self) -> Loop:
        return self.loops[-1]

    @property
    def is_filling(self) -> bool:
        return any(stream.filling is not None for stream in self.totals)

    @property
    def may_read_nothing(self) -> bool:
        """Whether an element that is read ahead of an empty inner loop might not exist."""
        still = (stream for stream in self.streams if stream not in self.inner.steps)
        return any(None in stream.axes_without_loop() for stream in still)

    @property
    def is_bounded(self) -> bool:
        """Whether there are no more iterations than some array has elements in memory."""
        whole = (stream for stream in self.streams if self.moves_throughout(stream))
        return not self.totals or any(map(_has_an_element_each, whole))

    def moves_throughout(self, stream: Stream) -> bool:
        return all(stream in loop.steps for loop in self.loops)

    def arrange(self, body: Body, may_reorder: bool) -> None:
        """Order the loops by stride, and merge those that run through memory as one."""
        reductions = [loop for loop in self.loops if loop.is_reduction]
        parallel = [loop for loop in self.loops if not loop.is_reduction]
        candidates = parallel + (reductions if may_reorder else reductions[-1:])
        inner = min(reversed(candidates), key=self._cost_as_inner)
        parallel.sort(key=self._reach, reverse=True)
        if may_reorder:
            reductions.sort(key=self._reach, reverse=True)
        order = [loop for loop in parallel + reductions if loop is not inner]
        self.loops = [inner]
        for loop in reversed(order):
            partner = next((x for x in self.loops if x.is_reduction == loop.is_reduction), None)
            if partner is not None and self._can_merge(loop, partner, body):
                partner.dims[:0] = loop.dims
                partner.extents[:0] = loop.extents
            else:
                self.loops.insert(0, loop)
        if not reductions:
            self.loops[:-1] = sorted(self.loops[:-1], key=lambda loop: len(self.crossing(loop)))

    def crossing(self, loop: Loop) -> list[Stream]:
        """The inputs that are dense along a loop, while the inner loop takes them in strides."""
        inputs = (stream for stream in self.streams if not stream.is_output)
        strided = (stream for stream in inputs if abs(self.inner.likely_stride(stream)) > 1)
        return [stream for stream in strided if loop.likely_stride(stream) == 1]

    def _cost_as_inner(self, loop: Loop) -> tuple[float, int]:
        cost, dense = 0.0, 0
        for stream in self.streams:
            stride = abs(loop.likely_stride(stream))
            dense += stride == 1
            if stride > 1:
                is_stored = stream.is_output and stream not in self.totals
                cost += min(stride, 8) / 8 * (_SCATTERING if is_stored else 1)
        # Starting a loop costs about as much as a few strided accesses.
        return cost + 4 / max(loop.likely_extent, 1), -dense

    def _reach(self, loop: Loop) -> int:
        return sum(abs(loop.likely_stride(stream)) for stream in self.streams)

    def _can_merge(self, outer: Loop, inner: Loop, body: Body) -> bool:
        if any(dim in body.counters for dim in outer.dims + inner.dims):
            return False
        return all(_continues(stream, outer, inner) for stream in self.streams)


def _has_an_element_each(stream: Stream) -> bool:
    return set(stream.axes_without_loop()) <= {1} and has_no_repeats(stream.buffer)


def _continues(stream: Stream, outer: Loop, inner: Loop) -> bool:
    """Whether a step of `outer` leads to where `inner` would have gone next."""
    far, near = outer.static_stride(stream), inner.static_stride(stream)
    if far == near == 0:
        return True
    lengths = [n for n in inner.extents if isinstance(n, int)]
    if far is not None and near is not None and len(lengths) == len(inner.extents):
        return far == near * math.prod(lengths)
    first, last = outer.steps.get(stream, {}), inner.steps.get(stream, {})
    type = memref.type_of(stream.buffer)
    if type.layout is not None or len(first) != 1 or len(last) != 1:
        return False
    between = range(min(first) + 1, min(last) + 1)
    spanned = [stream.axis_loops[axis] for axis in between if type.shape[axis] != 1]
    return spanned == inner.dims and [*first.values()] == [1]


def _linear(expr: AffineExpr) -> dict[int | None, int] | None:
    """The coefficient of each loop in an index, with the constant under None."""
    match expr:
        case AffineDim(position):
            return {position: 1}
        case AffineConstant(value):
            return {None: value}
        case AffineBinary("+", lhs, rhs):
            left, right = _linear(lhs), _linear(rhs)
            if left is not None and right is not None:
                return {key: left.get(key, 0) + right.get(key, 0) for key in left | right}
        case AffineBinary("*", lhs, AffineConstant(factor)):
            if (terms := _linear(lhs)) is not None:
                return {key: number * factor for key, number in terms.items()}
    return None


def nest_of(op: linalg.Structured, body: Body) -> Nest | None:
    """Describe an op, building its extents. None if it indexes memory in no regular way."""
    statics = op.static_extents()
    loops = [Loop([dim], []) for dim in range(op.loop_count)]
    streams = []
    for position, indexing_map in enumerate(op.indexing_maps):
        buffer, is_output = op.operands[position], position >= len(op.inputs)
        if position not in body.arguments or not (is_output or body.reads(position)):
            continue
        indices = [terms for expr in indexing_map.results if (terms := _linear(expr)) is not None]
        if len(indices) < len(indexing_map.results) or not memref.type_of(buffer).is_strided:
            return None
        if is_output and any(len(terms) > 1 for terms in indices):
            return None
        start = [terms.get(None, 0) for terms in indices]
        along = [e.position if isinstance(e, AffineDim) else None for e in indexing_map.results]
        stream = Stream(position, buffer, is_output, start, likely_strides(buffer), along)
        streams.append(stream)
        for axis, terms in enumerate(indices):
            for dim, step in terms.items():
                if dim is not None:
                    loops[dim].steps.setdefault(stream, {})[axis] = step
    loops = [loop for loop in loops if statics[loop.dims[0]] != 1]
    totals = [s for s in streams if s.is_output and any(s not in loop.steps for loop in loops)]
    for loop in loops:
        moving = [stream in loop.steps for stream in totals]
        if any(moving) and not all(moving):
            return None
        if any(s.is_output and loop.static_stride(s) == 0 for s in loop.steps):
            return None
        loop.is_reduction = bool(totals) and not any(moving)
    if not loops or any(op.operands.count(stream.buffer) > 1 for stream in totals):
        return None
    axes = op.loop_axes()
    for loop in loops:
        extent = statics[loop.dims[0]] or memref.extent(*axes[loop.dims[0]][0])
        loop.extents = [known(extent) or extent]
    return Nest(loops, streams, totals)
