"""Loads and stores for a block of iterations, one in each lane."""

from __future__ import annotations

import enum
from collections.abc import Sequence
from typing import NamedTuple

from dialects import arith, memref, vector
from dialects.analysis.views import ONE, ZERO
from dialects.arith.expr import Expr
from dialects.scf.builders import flatten, if_else
from dialects.transforms import simd
from dialects.transforms.spmd.divergence import Divergence
from dialects.transforms.vectorize.lanes import all_lanes, broadcast, gather, lane_numbers, scaled
from ir.builtin import UnrealizedCast
from ir.core import Value
from ir.types import MemRefType, VectorType, i1, i8, index


class Layout(enum.Enum):
    """Where the elements of the lanes lie."""

    UNIFORM = enum.auto()
    CONTIGUOUS = enum.auto()
    REVERSED = enum.auto()
    STRIDED = enum.auto()
    SCATTERED = enum.auto()


def layout_of(op: memref.Load | memref.Store, divergence: Divergence) -> Layout:
    strides = [divergence.stride(at) for at in op.indices]
    if op.memref in divergence.private:
        strides.append(ONE)
    if None in strides:
        return Layout.SCATTERED
    moving = [(axis, stride) for axis, stride in enumerate(strides) if stride != ZERO]
    if len(moving) != 1:
        return Layout.STRIDED if moving else Layout.UNIFORM
    [(axis, stride)] = moving
    if (
        op.memref in divergence.private
        or memref.type_of(op.memref).strides_and_offset()[0][axis] == 1
    ):
        return {ONE: Layout.CONTIGUOUS, -ONE: Layout.REVERSED}.get(stride or ZERO, Layout.STRIDED)
    return Layout.STRIDED


class LaneIndex(NamedTuple):
    """An index for all lanes: a vector, or that of the first lane and a stride."""

    value: Value
    stride: Expr


class LaneAccess(NamedTuple):
    buffer: Value
    indices: Sequence[LaneIndex]
    layout: Layout
    lanes: int

    def load(self, mask: Value | None) -> Value:
        """Some lane must be active. The others touch no memory out of bounds."""
        if memref.type_of(self.buffer).element is i1:
            return (Expr(self._as_bytes().load(mask)) != 0).value
        if self.layout in (Layout.CONTIGUOUS, Layout.REVERSED):
            row, at = self._row()
            return self._flipped(simd.load(row, at, self.lanes, mask and self._flipped(mask)))
        if self.layout is Layout.STRIDED and mask is None:
            elements = [memref.Load(self.buffer, at).result for at in self._each_lane()]
            return vector.FromElements(elements, VectorType((self.lanes,), elements[0].type)).result
        row, offsets = self._offsets()
        # Without an instruction for it, a mask costs a branch for each lane.
        offsets = offsets if mask is None else Expr(mask).select(offsets, 0)
        return gather(row, [Expr(0)], offsets.value, None)

    def store(self, value: Value, mask: Value | None) -> None:
        if memref.type_of(self.buffer).element is i1:
            self._as_bytes().store(Expr(value).cast(arith.ExtUI, i8).value, mask)
        elif mask is None or self.layout is Layout.SCATTERED:
            self._store(value, mask)
        else:
            is_whole = vector.Reduction("and", mask).result
            if_else(is_whole, lambda: self._store(value, None), lambda: self._store(value, mask))

    def _store(self, value: Value, mask: Value | None) -> None:
        if self.layout in (Layout.CONTIGUOUS, Layout.REVERSED):
            row, at = self._row()
            simd.store(self._flipped(value), row, at, mask and self._flipped(mask))
        elif self.layout is Layout.STRIDED and mask is None:
            for element, place in zip(
                vector.ToElements(value).results, self._each_lane(), strict=True
            ):
                memref.Store(element, self.buffer, place)
        else:
            row, offsets = self._offsets()
            vector.Scatter(
                row, [Expr(0).value], offsets.value, mask or all_lanes(self.lanes), value
            )

    def _as_bytes(self) -> LaneAccess:
        """A vector of `i1` would be packed as bits."""
        type = memref.type_of(self.buffer)
        bytes = MemRefType(type.shape, i8, type.layout, type.memory_space)
        return self._replace(buffer=UnrealizedCast([self.buffer], [bytes]).result)

    def _flipped(self, value: Value) -> Value:
        if self.layout is not Layout.REVERSED:
            return value
        return vector.Shuffle(value, value, range(self.lanes)[::-1]).result

    def _row(self) -> tuple[Value, list[Expr]]:
        """A view whose last axis is the one that the lanes lie along, and the lowest indices."""
        at = [Expr(each.value) for each in self.indices]
        axis = next(n for n, each in enumerate(self.indices) if each.stride.known != 0)
        if self.layout is Layout.REVERSED:
            at[axis] -= self.lanes - 1
        order = [*(n for n in range(len(at)) if n != axis), axis]
        row = self.buffer if axis == len(at) - 1 else memref.transpose(self.buffer, order)
        return row, [at[n] for n in order]

    def _each_lane(self) -> list[list[Value]]:
        return [
            flatten([each.stride * lane + each.value for each in self.indices])
            for lane in range(self.lanes)
        ]

    def _offsets(self) -> tuple[Value, Expr]:
        """A view that starts at the first element, and how far from there each lane's is."""
        base, offset, sizes, strides = memref.metadata(self.buffer)
        terms = [scaled(each.value, n) for each, n in zip(self.indices, strides, strict=True)]
        step = Expr.sum([each.stride * n for each, n in zip(self.indices, strides, strict=True)])
        first = Expr.sum([term for term in terms if term.type is index])
        parts = [term for term in terms if term.type is not index]
        parts += [
            Expr(broadcast(first.value, self.lanes)),
            scaled(lane_numbers(self.lanes), step.folded),
        ]
        return memref.reinterpret(base, offset, sizes[-1:], [1]), Expr.sum(parts)
