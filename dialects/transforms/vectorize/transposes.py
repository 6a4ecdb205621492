"""Reading an operand that is dense along the wrong loop: a tile at a time, through the stack."""

from __future__ import annotations

from collections.abc import Sequence

from dialects import memref, vector
from dialects.shaped.mixed import Index, as_value, as_values
from dialects.transforms.vectorize.access import Layout
from dialects.transforms.vectorize.indices import (
    Span,
    Values,
    add,
    loop,
    minimum,
    multiply,
    subtract,
)
from ir.core import Value
from ir.types import VectorType

TILE_ROWS = 32
TILE_COLUMNS = 64


class Staging:
    """A buffer for one tile of an operand, whose rows are the last loop but one."""

    def __init__(self, layout: Layout, extents: Sequence[Index], side: int) -> None:
        """Squares of `side` elements are turned in registers. There must be as many rows."""
        self.layout, self.side, self.height = layout, side, extents[-2]
        sizes = [*extents[:-2], extents[-1], extents[-2]]
        strides = [*layout.strides[:-2], layout.strides[-1], 1]
        self.source = memref.reinterpret(layout.base, layout.offset, sizes, strides)
        element = memref.type_of(self.source).element
        self.line = VectorType((side,), element)
        # The last square of all is moved back to fit, so it may begin before its tile.
        self.buffer = memref.alloca([side + TILE_ROWS, TILE_COLUMNS], element)

    def fill(self, outer: Values, rows: Span, columns: Span) -> None:
        last_column, last_row = subtract(columns.stop, 1), subtract(self.height, self.side)

        def strip(column: Value, _: Values) -> None:
            sources = [minimum(add(column, n), last_column) for n in range(self.side)]
            place = subtract(column, columns.start)
            loop(rows, self.side, (), lambda row, _: square(minimum(row, last_row), sources, place))

        def square(row: Index, sources: Sequence[Index], place: Index) -> None:
            starts = (as_values([*outer, column, row]) for column in sources)
            lines = [vector.Load(self.source, start, self.line).result for start in starts]
            first = subtract(row, rows.start)
            for n, line in enumerate(_transposed(lines), self.side):
                vector.Store(line, self.buffer, [as_value(add(first, n)), as_value(place)])

        loop(columns, self.side, (), strip)

    def tile(self, rows: Span, columns: Span) -> Layout:
        """Where `fill` leaves the elements, in terms of the loops' own counters."""
        corner = add(multiply(rows.start, TILE_COLUMNS), columns.start)
        offset = subtract(self.side * TILE_COLUMNS, corner)
        strides: list[Index] = [*[0] * (len(self.layout.strides) - 2), TILE_COLUMNS, 1]
        return self.layout._replace(base=self.buffer, offset=offset, strides=strides)


def _transposed(lines: Values) -> Values:
    """Each round swaps the corners of smaller blocks."""
    lines, side = list(lines), len(lines)
    width = side // 2
    while width:
        low = [side + n - width if n & width else n for n in range(side)]
        for n in range(side):
            if not n & width:
                pair = lines[n], lines[n + width]
                lines[n] = vector.Shuffle(*pair, low).result
                lines[n + width] = vector.Shuffle(*pair, [lane + width for lane in low]).result
        width //= 2
    return lines
