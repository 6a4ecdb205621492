"""Products so short and narrow that setting up a tile would take longer than the arithmetic.

The right factor stays in registers, and each row of the result is one vector.
"""

from __future__ import annotations

from dialects import arith, memref, vector
from dialects.transforms.gemm.design import Design
from dialects.transforms.gemm.matrices import Size, first_lanes, load, steps, store, when
from dialects.transforms.gemm.tiles import Blocks, multiply_add
from ir.types import VectorType

MAX_DEPTH = 4


def multiply_rows(design: Design, blocks: Blocks) -> None:
    """For real numbers, at most one vector of columns, and from 1 to `MAX_DEPTH` terms."""
    left, right, result = blocks.left, blocks.right, blocks.result
    type = VectorType((design.lanes,), design.scalar)
    mask = first_lanes(blocks.columns, design.lanes)
    for depth in range(1, MAX_DEPTH + 1):
        with when(blocks.depth.test("eq", depth)):
            places = [right.position(design, term, Size(0)) for term in range(depth)]
            lines = [load(right.scalars, place, design.lanes, mask) for place in places]
            for row in steps(0, blocks.rows, is_paid=True):
                total = arith.constant(0, type)
                for term, line in enumerate(lines):
                    factor = memref.Load(left.scalars, [left.position(row, term).value]).result
                    total = multiply_add(vector.Broadcast(factor, type).result, line, total)
                store(total, result.scalars, result.position(row), mask)
