"""A structured op as a nest of loops with strides, and the interchange and collapsing of those."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from dialects import linalg, memref
from dialects.shaped.mixed import Index, known
from dialects.transforms.vectorize.body import ScalarBody
from dialects.transforms.vectorize.strides import (
    LONG,
    has_no_repeats,
    is_dense_from,
    likely_strides,
)
from ir.affine import AffineDim
from ir.analysis.polynomials import from_affine
from ir.core import Value
from ir.support.records import record

_SCATTERING = 8
"""How much worse a strided store is than a strided load, which can be transposed in tiles."""


@record
class OperandAccess:
    """How a structured op indexes one of its memref operands."""

    position: int
    buffer: Value
    arguments: Sequence[Value]
    """What stands for its element in the body: one value for each part."""
    is_output: bool
    start: dict[int, int]
    """The index of the first element, by axis, where it is not 0."""
    likely: Sequence[int]
    """A guess at the stride of each axis."""
    axis_loops: Sequence[int | None]
    """For each axis, the op'x loop that runs along all of it, if one does."""
    fill: Value | None = None
    """For a reduced output: the value to start from, in place of what its buffer holds."""

    def axes_without_loop(self) -> list[int | None]:
        """The extents of the axes that no loop runs along."""
        shape = memref.type_of(self.buffer).shape
        return [size for size, loop in zip(shape, self.axis_loops, strict=True) if loop is None]


@record
class StridedLoop:
    """One loop of the generated code."""

    dims: list[int]
    """The op'x own loops that were collapsed into this one, outermost first."""
    extents: list[Index]
    steps: dict[OperandAccess, dict[int, int]] = field(default_factory=dict)
    """For each operand that moves with the loop: by how much along each axis."""
    is_reduction: bool = False

    @property
    def likely_extent(self) -> int:
        return math.prod(n if isinstance(n, int) else LONG for n in self.extents)

    def likely_stride(self, operand: OperandAccess) -> int:
        return sum(operand.likely[axis] * n for axis, n in self.steps.get(operand, {}).items())

    def static_stride(self, operand: OperandAccess) -> int | None:
        strides = memref.type_of(operand.buffer).strides_and_offset()[0]
        total = 0
        for axis, step in self.steps.get(operand, {}).items():
            if (stride := strides[axis]) is None:
                return None
            total += stride * step
        return total


@dataclass
class StridedNest:
    """The loops of a structured op, and the operands that they move through."""

    loops: list[StridedLoop]
    """Outermost first. The reduction loops are adjacent, and at most one loop follows them."""
    operands: list[OperandAccess]
    reduced: list[OperandAccess]
    """The outputs that are invariant in the reduction loops."""

    @property
    def inner(self) -> StridedLoop:
        return self.loops[-1]

    @property
    def has_fill(self) -> bool:
        return any(operand.fill is not None for operand in self.reduced)

    @property
    def may_read_nothing(self) -> bool:
        """Whether a load hoisted out of an empty inner loop might be out of bounds."""
        invariant = (operand for operand in self.operands if operand not in self.inner.steps)
        return any(None in operand.axes_without_loop() for operand in invariant)

    @property
    def is_bounded(self) -> bool:
        """Whether the size of some array in memory bounds the trip count, so one poll will do."""
        whole = (operand for operand in self.operands if self.moves_throughout(operand))
        return not self.reduced or any(map(_has_an_element_each, whole))

    def moves_throughout(self, operand: OperandAccess) -> bool:
        return all(operand in loop.steps for loop in self.loops)

    def varying_operands(self) -> list[OperandAccess]:
        """The outputs, and the inputs that move with the inner loop."""
        return [x for x in self.operands if x.is_output or self.inner.static_stride(x) != 0]

    def varying_values(self, body: ScalarBody) -> list[Value]:
        """The arguments of the body that differ from one step of the inner loop to the next."""
        parts = [part for x in self.varying_operands() for part in x.arguments]
        return parts + [body.counters[dim] for dim in self.inner.dims if dim in body.counters]

    def arrange(self, body: ScalarBody, may_reorder: bool) -> None:
        """Put the loops with the min_length strides innermost, and collapse contiguous ones."""
        reductions = [loop for loop in self.loops if loop.is_reduction]
        parallel = [loop for loop in self.loops if not loop.is_reduction]
        candidates = parallel + (reductions if may_reorder else reductions[-1:])
        inner = min(reversed(candidates), key=self._cost_as_inner)
        parallel.sort(key=self._total_stride, reverse=True)
        if may_reorder:
            reductions.sort(key=self._total_stride, reverse=True)
        order = [loop for loop in parallel + reductions if loop is not inner]
        self.loops = [inner]
        for loop in reversed(order):
            partner = next((x for x in self.loops if x.is_reduction == loop.is_reduction), None)
            if partner is not None and self._can_collapse(loop, partner, body):
                partner.dims[:0] = loop.dims
                partner.extents[:0] = loop.extents
            else:
                self.loops.insert(0, loop)
        if not reductions:
            # A loop along which some input is transposed comes next to the inner one, for tiling.
            self.loops[:-1] = sorted(self.loops[:-1], key=lambda x: len(self.transposed_along(x)))

    def transposed_along(self, loop: StridedLoop) -> list[OperandAccess]:
        """The inputs that are contiguous along this loop, and strided along the inner one."""
        inputs = (operand for operand in self.operands if not operand.is_output)
        strided = (operand for operand in inputs if abs(self.inner.likely_stride(operand)) > 1)
        return [operand for operand in strided if loop.likely_stride(operand) == 1]

    def _cost_as_inner(self, loop: StridedLoop) -> tuple[float, int]:
        cost, contiguous = 0.0, 0
        for operand in self.operands:
            stride = abs(loop.likely_stride(operand))
            contiguous += stride == 1
            if stride > 1:
                is_stored = operand.is_output and operand not in self.reduced
                cost += min(stride, 8) / 8 * (_SCATTERING if is_stored else 1)
        # Starting a loop costs about as much as a few strided accesses.
        return cost + 4 / max(loop.likely_extent, 1), -contiguous

    def _total_stride(self, loop: StridedLoop) -> int:
        return sum(abs(loop.likely_stride(operand)) for operand in self.operands)

    def _can_collapse(self, outer: StridedLoop, inner: StridedLoop, body: ScalarBody) -> bool:
        if any(dim in body.counters for dim in outer.dims + inner.dims):
            return False
        return all(_continues(operand, outer, inner) for operand in self.operands)


def _has_an_element_each(operand: OperandAccess) -> bool:
    return set(operand.axes_without_loop()) <= {1} and has_no_repeats(operand.buffer)


def _continues(operand: OperandAccess, outer: StridedLoop, inner: StridedLoop) -> bool:
    """Whether a step of `outer` leads to where `inner` would have gone next."""
    far, near = outer.static_stride(operand), inner.static_stride(operand)
    if far == near == 0:
        return True
    lengths = [n for n in inner.extents if isinstance(n, int)]
    if far is not None and near is not None and len(lengths) == len(inner.extents):
        return far == near * math.prod(lengths)
    first, last = outer.steps.get(operand, {}), inner.steps.get(operand, {})
    type = memref.type_of(operand.buffer)
    if len(first) != 1 or len(last) != 1 or not is_dense_from(operand.buffer, min(first)):
        return False
    between = range(min(first) + 1, min(last) + 1)
    spanned = [operand.axis_loops[axis] for axis in between if type.shape[axis] != 1]
    return spanned == inner.dims and [*first.values()] == [1]


def nest_of(op: linalg.Structured, body: ScalarBody) -> StridedNest | None:
    """Describe an op, building its extents. None if its indexing is not supported."""
    statics = op.static_extents()
    loops = [StridedLoop([dim], []) for dim in range(op.loop_count)]
    operands = []
    for position, indexing_map in enumerate(op.indexing_maps):
        buffer, is_output = op.operands[position], position >= len(op.inputs)
        if position not in body.arguments or not (is_output or body.reads(position)):
            continue
        indices = [from_affine(expr) for expr in indexing_map.results]
        is_linear = all(isinstance(atom, AffineDim) for form in indices for atom in form.atoms)
        if not is_linear or not memref.type_of(buffer).is_strided:
            return None
        if is_output and any(len(form.terms) > 1 for form in indices):
            return None
        start = {axis: form.offset for axis, form in enumerate(indices) if form.offset}
        along = [e.position if isinstance(e, AffineDim) else None for e in indexing_map.results]
        arguments, likely = body.arguments[position], likely_strides(buffer)
        operand = OperandAccess(position, buffer, arguments, is_output, start, likely, along)
        operands.append(operand)
        for dim, loop in enumerate(loops):
            steps = [form.coefficient(AffineDim(dim)) for form in indices]
            if any(steps):
                loop.steps[operand] = {axis: step for axis, step in enumerate(steps) if step}
    loops = [loop for loop in loops if statics[loop.dims[0]] != 1]
    reduced = [x for x in operands if x.is_output and any(x not in loop.steps for loop in loops)]
    for loop in loops:
        moving = [operand in loop.steps for operand in reduced]
        if any(moving) and not all(moving):
            return None
        if any(x.is_output and loop.static_stride(x) == 0 for x in loop.steps):
            return None
        loop.is_reduction = bool(reduced) and not any(moving)
    if not loops or any(op.operands.count(operand.buffer) > 1 for operand in reduced):
        return None
    axes = op.loop_axes()
    for loop in loops:
        extent = statics[loop.dims[0]] or memref.extent(*axes[loop.dims[0]][0])
        loop.extents = [known(extent) or extent]
    return StridedNest(loops, operands, reduced)
