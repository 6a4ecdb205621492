"""The product of two blocks, one tile of the result at a time, with its sums in registers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from dialects import arith, memref, vector
from ir.core import Value
from ir.types import IntegerType, MemRefType, VectorType
from pydsl.passes.products.design import TILE_ROWS, Design
from pydsl.passes.products.matrices import Matrix, Size, first_lanes, load, steps, store
from pydsl.passes.products.packing import Panels
from pydsl.passes.vectorize import indices


@dataclass
class Blocks:
    """`result = left @ right`, or `+=` if `accumulates`. Columns count scalars."""

    design: Design
    left: Matrix
    right: Panels
    result: Matrix
    rows: Size
    columns: Size
    depth: Size
    accumulates: Value

    def multiply(self) -> None:
        """Sweep across the right block, which stays in cache, for each few rows of the left."""
        design = self.design
        type = MemRefType((TILE_ROWS * design.panel,), design.scalar)
        spill = memref.Alloca(type, (), alignment=design.machine.bits // 8).result
        stretches = self._stretches()
        for row in steps(0, self.rows, TILE_ROWS):
            # Past the last row, a tile works on that row again, and drops the sums.
            last = self.rows - 1
            starts = [self.left.position((row + n).at_most(last)) for n in range(TILE_ROWS)]
            for width, start, stop in stretches:
                for column in steps(start, stop, width * design.lanes, is_brief=True):
                    _Tile(self, row, column, width).build(starts, spill)

    def is_masked(self, width: int) -> bool:
        """Whether the last vector of a tile of that width may reach past the last column."""
        return self.design.machine.has_mask_registers or width == 1

    def _stretches(self) -> list[tuple[int, Size, Size]]:
        """Tiles of halving widths, in vectors, and the columns that each kind covers."""
        lanes, width = self.design.lanes, self.design.tile_vectors
        found, start = [], Size(0)
        while width:
            reach = self.columns.rounded_up(lanes) if self.is_masked(width) else self.columns
            stop = reach.rounded_down(width * lanes)
            found.append((width, start, stop))
            start, width = stop, width // 2
        return found


class _Tile:
    def __init__(self, blocks: Blocks, row: Size, column: Size, width: int) -> None:
        self.blocks, self.design = blocks, blocks.design
        self.column, self.width = column, width
        self.height = (blocks.rows - row).at_most(TILE_ROWS)
        self.corner = blocks.result.position(row) + column
        self.type = VectorType((self.design.lanes,), self.design.scalar)
        self.shifts = range(0, width * self.design.lanes, self.design.lanes)
        self.masks: list[Value | None] = [None] * width
        if blocks.is_masked(width):
            left = blocks.columns - column - self.shifts[-1]
            self.masks[-1] = first_lanes(left, self.design.lanes)

    def build(self, starts: Sequence[Size], spill: Value) -> None:
        """The sums go through `spill`, so that a short loop can deliver as many rows as exist."""
        self._prefetch_result()
        for number, total in enumerate(self._sums(starts)):
            store(total, spill, Size(number * self.design.lanes))
        blocks, zero = self.blocks, arith.constant(0, self.type)
        for row in steps(0, self.height, is_brief=True):
            source, target = row * self.shifts.stop, self.corner + blocks.result.row_stride * row
            for shift, mask in zip(self.shifts, self.masks, strict=True):
                place = target + shift
                old = load(blocks.result.scalars, place, self.design.lanes, mask)
                kept = arith.Select(blocks.accumulates, old, zero).result
                new = load(spill, source + shift, self.design.lanes)
                store(vector.combine("add", kept, new), blocks.result.scalars, place, mask)

    def _prefetch_result(self) -> None:
        result = self.blocks.result
        for row in steps(0, self.height, is_brief=True):
            start = self.corner + result.row_stride * row
            for shift in self.shifts:
                place = [(start + shift).value]
                memref.Prefetch(result.scalars, place, is_write=False, locality=3, is_data=True)

    def _sums(self, starts: Sequence[Size]) -> Sequence[Value]:
        left, right, lanes = self.blocks.left, self.blocks.right, self.design.lanes
        top = right.position(self.design, 0, self.column)

        def add_terms(step: Value, sums: Sequence[Value]) -> Sequence[Value]:
            along, down = left.column_stride * Size(step), top + right.row_stride * Size(step)
            pairs = zip(self.shifts, self.masks, strict=True)
            line = [load(right.scalars, down + shift, lanes, mask) for shift, mask in pairs]
            places = [start + along for start in starts]
            sums = self._add_products(sums, places, line)
            if self.design.parts == 2:
                imaginary = [place + 1 for place in places]
                sums = self._add_products(sums, imaginary, [_times_i(z, lanes) for z in line])
            return sums

        zeros = [arith.constant(0, self.type)] * (TILE_ROWS * self.width)
        span = indices.Span(0, self.blocks.depth.index)
        return indices.loop(span, 1, zeros, add_terms, is_brief=True)

    def _add_products(
        self, sums: Sequence[Value], places: Sequence[Size], line: Sequence[Value]
    ) -> list[Value]:
        """Add the outer product of a column of the left block and a row of the right."""
        updated: list[Value] = []
        for place in places:
            scalar = memref.Load(self.blocks.left.scalars, [place.value]).result
            factor = vector.Broadcast(scalar, self.type).result
            for other in line:
                updated.append(self._multiply_add(factor, other, sums[len(updated)]))
        return updated

    def _multiply_add(self, a: Value, b: Value, total: Value) -> Value:
        if isinstance(self.design.scalar, IntegerType):
            return arith.AddI(arith.MulI(a, b).result, total).result
        return vector.Fma(a, b, total).result


def _times_i(numbers: Value, lanes: int) -> Value:
    """Multiply complex numbers, whose parts alternate in a vector, by the imaginary unit."""
    mask = [lane - 1 if lane % 2 else lanes + lane + 1 for lane in range(lanes)]
    return vector.Shuffle(numbers, arith.NegF(numbers).result, mask).result
