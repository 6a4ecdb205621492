"""Cutting a loop into chunks that are worth a thread's while."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from dialects import memref, scf
from dialects.linalg import Structured
from dialects.shaped.mixed import Index, as_value
from dialects.transforms.vectorize.indices import (
    AS_WRITTEN,
    Span,
    add,
    divide,
    loop,
    maximum,
    minimum,
    multiply,
    product,
    round_down,
)
from dialects.transforms.vectorize.plan import cost_of
from ir import builder
from ir.core import Value, used_from_above
from ir.remarks import remark
from ir.types import MemRefType

GRAIN = 2**18
"""The least work in a chunk, in plain instructions on scalars: some microseconds on vectors."""
MAX_CHUNKS = 128


class Chunks(NamedTuple):
    """These depend on the extents alone, so the number of threads never changes a result."""

    whole: Span
    number: Index
    length: Index

    @staticmethod
    def of(extent: Index, work: Index, multiple: int = 1) -> Chunks:
        """Chunks for a loop of so much work in all. Their length is a multiple of a power of 2."""
        wanted = minimum(divide(work, GRAIN), divide(extent, multiple))
        count = maximum(minimum(wanted, MAX_CHUNKS), 1)
        share = divide(add(extent, add(count, -1)), count)
        return Chunks(Span(0, extent), count, round_down(add(share, multiple - 1), multiple))

    def each(self, body: Callable[[Value, Span], object], *, on_threads: bool) -> None:
        """Build `body(number, span)` for every chunk. The last few may be empty."""

        def chunk(number: Value, _: object = None) -> None:
            start = minimum(multiply(number, self.length), self.whole.stop)
            body(number, self.whole.part(start, self.length))

        if not on_threads:
            loop(Span(0, self.number), 1, (), chunk)
            return
        parallel = scf.Parallel([as_value(0)], [as_value(self.number)], [as_value(1)])
        parallel.attributes = AS_WRITTEN
        with parallel.body:
            chunk(parallel.variables[0])
            scf.Reduce()


def share_rows(rows: scf.For) -> None:
    """Let threads share a loop over tiles of rows, whose work goes by its largest array."""
    arrays = [value for value in used_from_above(rows) if isinstance(value.type, MemRefType)]
    cost = sum(len(op.operands) + sum(map(cost_of, op.body)) for op in rows.find(Structured))

    def run(_: Value, span: Span) -> None:
        part = builder.insert(rows.detach())
        part.set_operands([as_value(span.start), as_value(span.stop), rows.step])

    with builder.after(rows):
        largest: Index = 0
        for array in arrays:
            largest = maximum(largest, product(memref.extents(array)))
        Chunks.of(rows.upper, multiply(largest, cost)).each(run, on_threads=True)
    remark(rows.location, "threads", "runs on threads when it is large")
