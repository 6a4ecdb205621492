"""Matrices in memory, and packing: copying a block of any strides into contiguous panels."""

from __future__ import annotations

from typing import NamedTuple

from dialects import memref
from dialects.arith.expr import Expr
from dialects.scf.builders import for_range
from dialects.shaped.extents import MAX_EXTENT
from dialects.transforms.gemm.config import GemmConfig
from dialects.transforms.simd import MAX_SQUARE, NO_POLL, load, store, transpose
from ir.core import Value


class Matrix(NamedTuple):
    """A strided matrix in a flat buffer. Offset and strides count scalars, two to a complex."""

    scalars: Value
    offset: Expr
    row_stride: Expr
    column_stride: Expr

    @property
    def transposed(self) -> Matrix:
        return self._replace(row_stride=self.column_stride, column_stride=self.row_stride)

    def position(self, row: Expr | int, column: Expr | int = 0) -> Expr:
        return self.offset + self.row_stride * row + self.column_stride * column

    def starting_at(self, row: Expr | int, column: Expr | int = 0) -> Matrix:
        return self._replace(offset=self.position(row, column))

    def as_panels(self, config: GemmConfig) -> Panels:
        """The matrix in place, if its rows are contiguous."""
        return Panels(self.scalars, self.offset, self.row_stride, Expr(config.panel))


class Panels(NamedTuple):
    """A block with contiguous rows, cut into strips as wide as a tile. Columns count scalars."""

    scalars: Value
    offset: Expr
    row_stride: Expr
    panel_stride: Expr

    def position(self, config: GemmConfig, row: Expr | int, column: Expr) -> Expr:
        skipped = column.udiv(config.panel) * (self.panel_stride - config.panel)
        return self.offset + skipped + column + self.row_stride * row


def flat_view(buffer: Value, offset: Expr | int = 0) -> Value:
    """A buffer's memory from an offset, like a C pointer: an index into it may be negative."""
    return memref.reinterpret(buffer, Expr(offset).folded, [Expr(MAX_EXTENT).value], [1])


def pack(config: GemmConfig, source: Matrix, rows: Expr, columns: Expr, target: Panels) -> None:
    """Copy a block in three loop nests, of which each may be empty."""
    parts, lanes = config.parts, config.lanes
    side = min(lanes // parts, MAX_SQUARE)
    by_rows, by_columns = source.column_stride == parts, source.row_stride == parts

    # Contiguous rows are copied a vector at a time.
    along = by_rows.select(columns * parts & -lanes, 0)
    for row in for_range(0, rows, attributes=NO_POLL):
        start = source.position(row)
        for column in for_range(0, along, lanes, attributes=NO_POLL):
            piece = load(source.scalars, [start + column], lanes)
            store(piece, target.scalars, [target.position(config, row, column)])

    # Contiguous columns are transposed a square at a time.
    across = by_rows.select(0, by_columns.select(columns & -side, 0))
    down = by_rows.select(rows, rows & -side)
    for column in for_range(0, across, side, attributes=NO_POLL):
        for row in for_range(0, down, side, attributes=NO_POLL):
            start, end = source.position(row, column), target.position(config, row, column * parts)
            starts = [start + source.column_stride * n for n in range(side)]
            square = [load(source.scalars, [position], side * parts) for position in starts]
            for number, line in enumerate(transpose(square, parts)):
                store(line, target.scalars, [end + target.row_stride * number])

    # What is left goes element by element.
    done = along.udiv(parts) + across
    for row in for_range(0, rows, attributes=NO_POLL):
        for column in for_range((row < down).select(done, 0), columns, attributes=NO_POLL):
            piece = load(source.scalars, [source.position(row, column)], parts)
            store(piece, target.scalars, [target.position(config, row, column * parts)])
