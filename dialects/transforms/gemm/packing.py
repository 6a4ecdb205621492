"""Copying a block of a matrix, of any strides, to where its rows are dense and aligned."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from dialects import vector
from dialects.transforms.gemm.design import Design
from dialects.transforms.gemm.matrices import Matrix, Size, choose, load, steps, store
from ir.core import Value

MAX_SQUARE = 8
"""The side of the largest square that is transposed in registers."""


class Panels(NamedTuple):
    """A block with dense rows, cut into strips as wide as a tile. Columns count scalars."""

    scalars: Value
    offset: Size
    row_stride: Size
    panel_stride: Size

    def position(self, design: Design, row: Size | int, column: Size) -> Size:
        skipped = column // design.panel * (self.panel_stride - design.panel)
        return self.offset + skipped + column + self.row_stride * row


def pack(design: Design, source: Matrix, rows: Size, columns: Size, target: Panels) -> None:
    """Copy by vectors if either stride is dense, and whatever that leaves element by element."""
    parts, lanes = design.parts, design.lanes
    side = min(lanes // parts, MAX_SQUARE)
    has_dense_rows = source.column_stride.test("eq", parts)
    has_dense_columns = source.row_stride.test("eq", parts)

    along = choose(has_dense_rows, (columns * parts).rounded_down(lanes), 0)
    for row in steps(0, rows, is_paid=True):
        start = source.position(row)
        for column in steps(0, along, lanes, is_paid=True):
            piece = load(source.scalars, start + column, lanes)
            store(piece, target.scalars, target.position(design, row, column))

    across = choose(has_dense_rows, 0, choose(has_dense_columns, columns.rounded_down(side), 0))
    down = choose(has_dense_rows, rows, rows.rounded_down(side))
    for column in steps(0, across, side, is_paid=True):
        for row in steps(0, down, side, is_paid=True):
            start, end = source.position(row, column), target.position(design, row, column * parts)
            starts = [start + source.column_stride * n for n in range(side)]
            square = [load(source.scalars, position, side * parts) for position in starts]
            for number, line in enumerate(_transposed(square, parts)):
                store(line, target.scalars, end + target.row_stride * number)

    done = along // parts + across
    for row in steps(0, rows, is_paid=True):
        for column in steps(choose(row.test("slt", down), done, 0), columns, is_paid=True):
            piece = load(source.scalars, source.position(row, column), parts)
            store(piece, target.scalars, target.position(design, row, column * parts))


def _transposed(lines: Sequence[Value], parts: int) -> Sequence[Value]:
    """Swap the off-diagonal corners of each square of side 2, then of side 4, and so on."""
    side, lines = len(lines), list(lines)
    for half in (1 << level for level in range(side.bit_length() - 1)):
        upper = [side + n - half if n & half else n for n in range(side)]
        masks = [
            [(n + shift) * parts + part for n in upper for part in range(parts)]
            for shift in (0, half)
        ]
        for top in (n for n in range(side) if not n & half):
            pair = lines[top], lines[top + half]
            lines[top], lines[top + half] = (vector.Shuffle(*pair, mask).result for mask in masks)
    return lines
