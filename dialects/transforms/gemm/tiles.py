"""The product of two blocks, one tile of the result at a time, summed in registers."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from dialects import arith, memref, vector
from dialects.transforms.gemm.design import TILE_ROWS, Design
from dialects.transforms.gemm.matrices import (
    Matrix,
    Size,
    accumulate,
    choose,
    first_lanes,
    load,
    steps,
    store,
)
from dialects.transforms.gemm.packing import Panels
from ir.core import Value
from ir.types import IntegerType, MemRefType, VectorType, element_type

NEAR_BYTES = 1024
"""Rows of a result that are no further apart are one stream, which the processor prefetches."""


class Blocks(NamedTuple):
    """`result = left @ right`, or `+=` if `accumulates`. Columns count scalars."""

    left: Matrix
    right: Panels
    result: Matrix
    rows: Size
    columns: Size
    depth: Size
    accumulates: Value

    def part(self, top: Size, height: Size | int) -> Blocks:
        """At most `height` of the rows, from `top`."""
        left, result = self.left.starting_at(top), self.result.starting_at(top)
        return self._replace(left=left, result=result, rows=(self.rows - top).at_most(height))


def stretches(design: Design, columns: Size) -> list[tuple[int, Size, Size]]:
    """Tiles of each width, in vectors, and the columns that each kind covers."""
    found, start = [], Size(0)
    for width in range(design.tile_vectors, 0, -1):
        reach = columns.rounded_up(design.lanes) if _is_masked(design, width) else columns
        span = width * design.lanes
        stop = start + (reach - start) // span * span
        found.append((width, start, stop))
        start = stop
    return found


def _is_masked(design: Design, width: int) -> bool:
    """Whether the last vector of a tile of that width may reach past the last column."""
    return design.isa == "avx512" or width == 1


def multiply_tiles(design: Design, width: int, blocks: Blocks, start: Size, stop: Size) -> None:
    """For each few rows of the left block, go across the right from column `start` to `stop`."""
    type = MemRefType((TILE_ROWS * width * design.lanes,), design.scalar)
    spill = memref.Alloca(type, (), alignment=design.machine.bits // 8).result
    for top in steps(0, blocks.rows, TILE_ROWS, is_paid=True):
        strip = blocks.part(top, TILE_ROWS)
        # Past the last row, a tile works on that row again, and drops the sums.
        last = strip.rows - 1
        lines = [strip.left.line(last.at_most(row)) for row in range(TILE_ROWS)]
        for column in steps(start, stop, width * design.lanes, is_paid=True):
            tile = _Tile(design, width, strip, column)
            tile.prefetch_result()
            tile.deliver(tile.sums(lines), spill)


class _Tile:
    def __init__(self, design: Design, width: int, blocks: Blocks, column: Size) -> None:
        self.design, self.blocks, self.column = design, blocks, column
        self.type = VectorType((design.lanes,), design.scalar)
        self.shifts = range(0, width * design.lanes, design.lanes)
        self.masks: list[Value | None] = [None] * width
        if _is_masked(design, width):
            self.masks[-1] = first_lanes(blocks.columns - column - self.shifts[-1], design.lanes)

    def prefetch_result(self) -> None:
        result = self.blocks.result
        is_far = result.row_stride.test("ugt", NEAR_BYTES // self.design.scalar_bytes)
        for _, there, _ in self._vectors(choose(is_far, self.blocks.rows, 0)):
            memref.Prefetch(result.scalars, [there.value], is_write=False, locality=3, is_data=True)

    def sums(self, lines: Sequence[Value]) -> Sequence[Value]:
        left, right, lanes = self.blocks.left, self.blocks.right, self.design.lanes
        top = right.position(self.design, 0, self.column)

        def add_terms(step: Size, sums: Sequence[Value]) -> Sequence[Value]:
            along, down = left.column_stride * step, top + right.row_stride * step
            pairs = zip(self.shifts, self.masks, strict=True)
            row = [load(right.scalars, down + shift, lanes, mask) for shift, mask in pairs]
            sums = self._add_products(sums, lines, along, row)
            if self.design.parts == 2:
                sums = self._add_products(sums, lines, along + 1, [_times_i(z, lanes) for z in row])
            return sums

        zeros = [arith.constant(0, self.type)] * (TILE_ROWS * len(self.shifts))
        return accumulate(self.blocks.depth, zeros, add_terms)

    def deliver(self, sums: Sequence[Value], spill: Value) -> None:
        """The sums go through `spill`, so that a short loop can write as many rows as exist."""
        result, rows, lanes = self.blocks.result.scalars, self.blocks.rows, self.design.lanes
        for number, total in enumerate(sums):
            store(total, spill, Size(number * lanes))
        for here, there, mask in self._vectors(choose(self.blocks.accumulates, rows, 0)):
            old = load(result, there, lanes, mask)
            store(vector.combine("add", old, load(spill, here, lanes)), spill, here)
        for here, there, mask in self._vectors(rows):
            store(load(spill, here, lanes), result, there, mask)

    def _vectors(self, rows: Size) -> Iterator[tuple[Size, Size, Value | None]]:
        """Build a loop over rows. For each vector: its place in the tile and result, its mask."""
        for row in steps(0, rows, is_paid=True):
            here, there = row * self.shifts.stop, self.blocks.result.position(row) + self.column
            for shift, mask in zip(self.shifts, self.masks, strict=True):
                yield here + shift, there + shift, mask

    def _add_products(
        self, sums: Sequence[Value], lines: Sequence[Value], along: Size, row: Sequence[Value]
    ) -> list[Value]:
        """Add the outer product of a column of the left block and a row of the right."""
        updated: list[Value] = []
        for line in lines:
            factor = vector.Broadcast(memref.Load(line, [along.value]).result, self.type).result
            for other in row:
                updated.append(multiply_add(factor, other, sums[len(updated)]))
        return updated


def multiply_add(a: Value, b: Value, total: Value) -> Value:
    if isinstance(element_type(total.type), IntegerType):
        return arith.AddI(arith.MulI(a, b).result, total).result
    return vector.Fma(a, b, total).result


def _times_i(numbers: Value, lanes: int) -> Value:
    """Multiply complex numbers, whose parts alternate in a vector, by the imaginary unit."""
    mask = [lane - 1 if lane % 2 else lanes + lane + 1 for lane in range(lanes)]
    return vector.Shuffle(numbers, arith.NegF(numbers).result, mask).result
