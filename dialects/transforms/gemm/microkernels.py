"""The micro-kernels, which multiply two blocks with the accumulators in vector registers."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from dialects import arith, memref, vector
from dialects.arith.expr import Expr
from dialects.scf.builders import for_loop, for_range, when
from dialects.transforms.gemm.config import TILE_ROWS, GemmConfig
from dialects.transforms.gemm.packing import Matrix, Panels, flat_view
from dialects.transforms.simd import NO_POLL, first_lanes, load, prefetch, store
from ir.core import Value
from ir.types import MemRefType, VectorType

NARROW_DEPTH = 4
SMALL_SIDE = 16
"""The most rows and terms of a small product."""
SMALL_ROWS = 4
NEAR_BYTES = 1024
"""The processor prefetches the rows of a result by itself if they are no further apart."""


class BlockProduct(NamedTuple):
    """`result = left @ right`, or `+=` if `accumulates`. Columns count scalars."""

    left: Matrix
    right: Panels
    result: Matrix
    rows: Expr
    columns: Expr
    depth: Expr
    accumulates: Expr

    def part(self, top: Expr, height: int) -> BlockProduct:
        """At most `height` of the rows, from `top`."""
        left, result = self.left.starting_at(top), self.result.starting_at(top)
        return self._replace(left=left, result=result, rows=(self.rows - top).min(height))


def multiply_narrow(config: GemmConfig, product: BlockProduct) -> None:
    """The micro-kernel for real numbers, one vector of columns and 1 to `NARROW_DEPTH` terms.

    Setting up a tile would take longer than the arithmetic. Here the right factor stays in
    registers, and each row of the result is one vector.
    """
    left, right, result = product.left, product.right, product.result
    mask = first_lanes(product.columns, config.lanes)
    for depth in range(1, NARROW_DEPTH + 1):
        with when(product.depth == depth):
            starts = [right.position(config, term, Expr(0)) for term in range(depth)]
            lines = [load(right.scalars, [start], config.lanes, mask) for start in starts]
            for row in for_range(0, product.rows, attributes=NO_POLL):
                sums: Sequence[Value] = [arith.constant(0, lines[0].type)]
                for term, line in enumerate(lines):
                    sums = _add_multiples(sums, left.scalars, left.position(row, term), [line])
                store(sums[0], result.scalars, [result.position(row)], mask)


def multiply_small(config: GemmConfig, product: BlockProduct, *, is_masked: bool) -> None:
    """The micro-kernel for small real matrices, which are neither packed nor added to.

    Its tiles are one vector wide, and go straight to the result. Past the last row, a tile stores
    that row again. Without masks, the last vector of a row is moved back to fit.
    """
    left, right, result, lanes = product.left, product.right, product.result, config.lanes
    zeros = [arith.constant(0, VectorType((lanes,), config.scalar))] * SMALL_ROWS

    def tile(rows: Sequence[Expr], column: Expr, mask: Value | None) -> None:
        starts = [flat_view(left.scalars, left.position(row)) for row in rows]

        def step(term: Value, *sums: Value) -> Sequence[Value]:
            down, along = right.offset + column + right.row_stride * term, left.column_stride * term
            line = [load(right.scalars, [down], lanes, mask)]
            pairs = zip(sums, starts, strict=True)
            return [_add_multiples([each], start, along, line)[0] for each, start in pairs]

        sums = for_loop(0, product.depth, 1, zeros, step, attributes=NO_POLL)
        for row, each in zip(rows, sums, strict=True):
            store(each, result.scalars, [result.position(row) + column], mask)

    for top in for_range(0, product.rows, SMALL_ROWS, attributes=NO_POLL):
        rows = [(top + n).min(product.rows - 1) for n in range(SMALL_ROWS)]
        for column in for_range(0, product.columns, lanes, attributes=NO_POLL):
            if is_masked:
                tile(rows, column, first_lanes(product.columns - column, lanes))
            else:
                tile(rows, column.min(product.columns - lanes), None)


def column_ranges(config: GemmConfig, columns: Expr) -> list[tuple[int, Expr, Expr]]:
    """Each width of tile in vectors, the widest first, and the columns that such tiles cover."""
    found, start, lanes = [], Expr(0), config.lanes
    for width in range(config.tile_vectors, 0, -1):
        end = (columns + (lanes - 1)) & -lanes if _is_masked(config, width) else columns
        stop = start + (end - start).udiv(width * lanes) * (width * lanes)
        found.append((width, start, stop))
        start = stop
    return found


def _is_masked(config: GemmConfig, width: int) -> bool:
    """Whether the last vector of a tile of that width may reach past the last column."""
    return config.isa == "avx512" or width == 1


def multiply_tiles(
    config: GemmConfig, width: int, product: BlockProduct, start: Expr, stop: Expr
) -> None:
    """The general micro-kernel, run on each tile of the result from column `start` to `stop`."""
    type = MemRefType((TILE_ROWS * width * config.lanes,), config.scalar)
    spill = memref.Alloca(type, (), alignment=config.machine.bits // 8).result
    for top in for_range(0, product.rows, TILE_ROWS, attributes=NO_POLL):
        strip = product.part(top, TILE_ROWS)
        # Past the last row, a tile computes that row again, and drops the sums.
        left, last = strip.left, strip.rows - 1
        rows = [flat_view(left.scalars, left.position(last.min(n))) for n in range(TILE_ROWS)]
        for column in for_range(start, stop, width * config.lanes, attributes=NO_POLL):
            tile = _RegisterTile(config, width, strip, column)
            tile.prefetch_result()
            tile.write_back(tile.accumulate(rows), spill)


class _RegisterTile:
    """A tile of the result: `TILE_ROWS` rows of `width` vectors, from a column."""

    def __init__(self, config: GemmConfig, width: int, product: BlockProduct, column: Expr) -> None:
        self.config, self.product, self.column = config, product, column
        self.shifts = range(0, width * config.lanes, config.lanes)
        self.masks: list[Value | None] = [None] * width
        if _is_masked(config, width):
            self.masks[-1] = first_lanes(product.columns - column - self.shifts[-1], config.lanes)

    def prefetch_result(self) -> None:
        result = self.product.result
        is_far = result.row_stride.compare("ugt", NEAR_BYTES // self.config.scalar_bytes)
        for _, there, _ in self._vectors(is_far.select(self.product.rows, 0)):
            prefetch(result.scalars, [there])

    def accumulate(self, left_rows: Sequence[Value]) -> Sequence[Value]:
        """The innermost loop. Each step adds the outer product of a left column and a right row."""
        left, right, lanes = self.product.left, self.product.right, self.config.lanes
        top, width = right.position(self.config, 0, self.column), len(self.shifts)

        def step(term: Value, *sums: Value) -> Sequence[Value]:
            along, down = left.column_stride * term, top + right.row_stride * term
            pairs = zip(self.shifts, self.masks, strict=True)
            line = [load(right.scalars, [down + shift], lanes, mask) for shift, mask in pairs]
            tile: list[Sequence[Value]] = [sums[n : n + width] for n in range(0, len(sums), width)]
            for part in range(self.config.parts):
                if part:  # The imaginary part of each left element.
                    along, line = along + 1, [_times_i(numbers, lanes) for numbers in line]
                for n, row in enumerate(left_rows):
                    tile[n] = _add_multiples(tile[n], row, along, line)
            return [each for row in tile for each in row]

        zeros = [arith.constant(0, VectorType((lanes,), self.config.scalar))] * (TILE_ROWS * width)
        return for_loop(0, self.product.depth, 1, zeros, step, attributes=NO_POLL)

    def write_back(self, sums: Sequence[Value], spill: Value) -> None:
        """The sums go through `spill`, so that a short loop can write as many rows as exist."""
        result, rows, lanes = self.product.result.scalars, self.product.rows, self.config.lanes
        for number, each in enumerate(sums):
            store(each, spill, [Expr(number * lanes)])
        for here, there, mask in self._vectors(self.product.accumulates.select(rows, 0)):
            old = load(result, [there], lanes, mask)
            store(vector.combine("add", old, load(spill, [here], lanes)), spill, [here])
        for here, there, mask in self._vectors(rows):
            store(load(spill, [here], lanes), result, [there], mask)

    def _vectors(self, rows: Expr) -> Iterator[tuple[Expr, Expr, Value | None]]:
        """Build a loop over rows. Gives each vector's position in tile and result, and its mask."""
        for row in for_range(0, rows, attributes=NO_POLL):
            here, there = row * self.shifts.stop, self.product.result.position(row) + self.column
            for shift, mask in zip(self.shifts, self.masks, strict=True):
                yield here + shift, there + shift, mask


def _add_multiples(
    sums: Sequence[Value], scalars: Value, position: Expr, vectors: Sequence[Value]
) -> Sequence[Value]:
    """`sums + scalars[position] * vectors`, with fused multiply-adds for floats."""
    scalar = memref.Load(scalars, [position.value]).result
    factor = Expr(vector.Broadcast(scalar, vector.type_of(sums[0])))
    return [
        (factor.apply(vector.Fma, b, c) if factor.is_float else factor * b + c).value
        for b, c in zip(vectors, sums, strict=True)
    ]


def _times_i(numbers: Value, lanes: int) -> Value:
    """Multiply complex numbers, whose parts alternate in a vector, by the imaginary unit."""
    mask = [lane - 1 if lane % 2 else lanes + lane + 1 for lane in range(lanes)]
    return vector.Shuffle(numbers, arith.NegF(numbers).result, mask).result
