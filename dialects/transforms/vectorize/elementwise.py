"""The loops of a nest without reductions, tiled if some operands are transposed."""

from __future__ import annotations

from collections.abc import Sequence

from dialects import memref
from dialects.arith.expr import Expr
from dialects.scf.builders import when
from dialects.transforms import simd
from dialects.transforms.vectorize.access import OperandLayout
from dialects.transforms.vectorize.plan import PlannedNest
from dialects.transforms.vectorize.ranges import Counters, IndexRange, each_point
from dialects.transforms.vectorize.versions import LoopVersion, Versioning

TILE_ROWS = 32
TILE_COLUMNS = 64


def emit_elementwise(planned: PlannedNest, ranges: Sequence[IndexRange]) -> None:
    nest, versioning = planned.nest, Versioning(planned)
    if len(ranges) == 1 or not nest.transposed_along(nest.loops[-2]):
        versions = versioning.versions(ranges[-1])
        for outer in each_point(ranges[:-1]):
            _emit_row(versions, outer)
        return
    buffers = {
        operand: _TransposeBuffer(versioning.layouts[operand], planned.extents, side)
        for operand, side in planned.plan.transposed.items()
    }
    for outer in each_point(ranges[:-2]):
        for rows in ranges[-2].tiles(TILE_ROWS):
            for columns in ranges[-1].tiles(TILE_COLUMNS):
                if buffers:
                    with when(versioning.guard):
                        for buffer in buffers.values():
                            buffer.fill(outer, rows, columns)
                tiles = {operand: each.layout(rows, columns) for operand, each in buffers.items()}
                versions = versioning.versions(columns, tiles)
                for row in rows.each():
                    _emit_row(versions, [*outer, row])


def _emit_row(versions: Sequence[LoopVersion], outer: Counters) -> None:
    invariants = versions[0].hoist(outer)
    for version in versions:
        version.run(invariants, outer, ())


class _TransposeBuffer:
    """A stack buffer for one tile of an input that is contiguous along the last loop but one."""

    def __init__(self, source: OperandLayout, extents: Sequence[Expr], side: int) -> None:
        """Squares of `side` elements are transposed in registers. There must be as many rows."""
        self.source, self.side, self.height = source, side, extents[-2]
        sizes = [*extents[:-2], extents[-1], extents[-2]]
        strides = [*source.strides[:-2], source.strides[-1], Expr(1)]
        self.view = simd.view(source.base, source.offset, sizes, strides)
        # The very last square is moved back to fit, so it may begin before its tile.
        element = memref.type_of(self.view).element
        self.buffer = memref.alloca([side + TILE_ROWS, TILE_COLUMNS], element)

    def fill(self, outer: Counters, rows: IndexRange, columns: IndexRange) -> None:
        last_column, last_row = columns.stop - 1, self.height - self.side
        for column in columns.each(self.side):
            sources = [(column + n).min(last_column) for n in range(self.side)]
            place = column - columns.start
            for row in rows.each(self.side):
                top = row.min(last_row)
                square = [simd.load(self.view, [*outer, x, top], self.side) for x in sources]
                first = top - rows.start
                for n, line in enumerate(simd.transpose(square, coarse_first=True), self.side):
                    simd.store(line, self.buffer, [first + n, place])

    def layout(self, rows: IndexRange, columns: IndexRange) -> OperandLayout:
        """Where `fill` leaves the elements, in terms of the nest's own counters."""
        offset = self.side * TILE_COLUMNS - (rows.start * TILE_COLUMNS + columns.start)
        strides = [Expr(n) for n in (*[0] * (len(self.source.strides) - 2), TILE_COLUMNS, 1)]
        return self.source._replace(base=self.buffer, offset=offset, strides=strides)
