"""Cutting a loop into chunks, each with enough work to be worth giving to a thread."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from dialects import memref, scf
from dialects.analysis.cost import FUNCTION
from dialects.arith.expr import Expr
from dialects.linalg import Structured
from dialects.scf.builders import flatten
from dialects.transforms.simd import AS_WRITTEN
from dialects.transforms.vectorize.plan import body_cost
from dialects.transforms.vectorize.ranges import IndexRange
from ir import builder
from ir.core import used_from_above
from ir.remarks import remark
from ir.types import MemRefType

GRAIN = 2**18
"""The least cost of a chunk, which takes some microseconds on vectors."""
MAX_CHUNKS = 128


class Chunks(NamedTuple):
    """They depend on the extents alone, so the number of threads never changes a result."""

    extent: Expr
    numbers: IndexRange
    length: Expr

    @staticmethod
    def of(extent: Expr, cost: Expr, multiple: int = 1) -> Chunks:
        """The chunks of a loop of that total cost. `multiple`, a power of 2, divides the length."""
        count = cost.udiv(GRAIN).min(extent.udiv(multiple)).min(MAX_CHUNKS).max(1)
        length = ((extent + (count - 1)).udiv(count) + (multiple - 1)) & -multiple
        return Chunks(extent, IndexRange(Expr(0), count), length)

    def each(self, *, on_threads: bool) -> Iterator[tuple[Expr, IndexRange]]:
        """Build a loop that gives each chunk's number and range. The last few may be empty."""
        for number in self._in_parallel() if on_threads else self.numbers.each():
            start = (number * self.length).min(self.extent)
            yield number, IndexRange(start, (start + self.length).min(self.extent))

    def _in_parallel(self) -> Iterator[Expr]:
        parallel = scf.Parallel([Expr(0).value], [self.numbers.stop.value], [Expr(1).value])
        parallel.attributes = AS_WRITTEN
        with parallel.body:
            yield Expr(parallel.variables[0])
            scf.Reduce()


def parallelize_rows(rows: scf.For) -> None:
    """Let threads share a loop that row fusion made. Its cost goes by its largest array."""
    arrays = [value for value in used_from_above(rows) if isinstance(value.type, MemRefType)]
    ops = rows.find(Structured)
    cost = sum(len(op.operands) + FUNCTION + body_cost(list(op.body)[:-1]) for op in ops)
    with builder.after(rows):
        largest = Expr(0)
        for array in arrays:
            largest = largest.max(Expr.product(memref.extents(array)))
        for _, chunk in Chunks.of(Expr(rows.upper), largest * cost).each(on_threads=True):
            builder.insert(rows.detach()).set_operands([*flatten(chunk), rows.step])
    remark(rows.location, "threads", "runs on threads when it is large")
