"""Ranges of iterations, and the loops over them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from dialects.arith.expr import Expr
from dialects.scf.builders import for_loop, for_range
from dialects.transforms.simd import AS_WRITTEN
from ir.core import Value

Values = Sequence[Value]
Counters = Sequence[Expr]
"""The induction variables of a nest's loops, outermost first."""


class IndexRange(NamedTuple):
    """The indices from `start` up to, but not including, `stop`."""

    start: Expr
    stop: Expr

    def part(self, start: Expr, length: Expr | int) -> IndexRange:
        """At most `length` of the indices, from `start`."""
        return IndexRange(start, (start + length).min(self.stop))

    def vector_end(self, lanes: int) -> Expr:
        """Where the last whole vector ends. `start` is a multiple of `lanes`, or is `stop`."""
        end = self.stop & -lanes
        return end if self.start.known == 0 else end.max(self.start)

    def each(self, step: int = 1) -> Iterator[Expr]:
        """`for i in each()` builds a loop: the Python loop runs once, in its body."""
        return for_range(*self, step, attributes=AS_WRITTEN)

    def tiles(self, length: int) -> Iterator[IndexRange]:
        """Like `each`, over parts of at most that length."""
        return (self.part(start, length) for start in self.each(length))

    def fold(self, step: int, inits: Values, body: Callable[[Expr, Values], Values]) -> Values:
        """Build a loop that carries values. `body(counter, carried)` gives the next ones."""
        return for_loop(*self, step, inits, lambda i, *xs: body(Expr(i), xs), attributes=AS_WRITTEN)


def each_point(ranges: Sequence[IndexRange]) -> Iterator[Counters]:
    """Like `IndexRange.each`, for a nest of loops."""
    if not ranges:
        yield ()
        return
    for counter in ranges[0].each():
        yield from ([counter, *inner] for inner in each_point(ranges[1:]))
