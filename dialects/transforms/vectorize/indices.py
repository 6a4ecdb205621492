"""Arithmetic on indices that folds what is known, and loops over spans of them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from dialects import arith, llvm, scf
from dialects.hints import LOOP_HINTS
from dialects.py.attributes import GENERATED, POLLED
from dialects.shaped.mixed import Index, as_value
from ir.attributes import UNIT
from ir.core import Op, Value

Values = Sequence[Value]

AS_WRITTEN = {
    LOOP_HINTS: llvm.loop_hints(vectorize=False, unroll=False),
    POLLED: UNIT,
    GENERATED: UNIT,
}


def _build(op: Callable[[Value, Value], Op], a: Index, b: Index) -> Value:
    return op(as_value(a), as_value(b)).result


def add(a: Index, b: Index) -> Index:
    if isinstance(a, int) and isinstance(b, int):
        return a + b
    return b if a == 0 else a if b == 0 else _build(arith.AddI, a, b)


def subtract(a: Index, b: Index) -> Index:
    return add(a, -b) if isinstance(b, int) else _build(arith.SubI, a, b)


def multiply(a: Index, b: Index) -> Index:
    if isinstance(a, int) and isinstance(b, int):
        return a * b
    if 0 in (a, b):
        return 0
    return b if a == 1 else a if b == 1 else _build(arith.MulI, a, b)


def product(factors: Sequence[Index]) -> Index:
    total: Index = 1
    for factor in factors:
        total = multiply(total, factor)
    return total


def minimum(a: Index, b: Index) -> Index:
    return min(a, b) if isinstance(a, int) and isinstance(b, int) else _build(arith.MinSI, a, b)


def maximum(a: Index, b: Index) -> Index:
    return max(a, b) if isinstance(a, int) and isinstance(b, int) else _build(arith.MaxSI, a, b)


def divide(a: Index, b: Index) -> Index:
    """The quotient of two indices that are not negative."""
    if isinstance(a, int) and isinstance(b, int):
        return a // b
    return a if b == 1 else _build(arith.DivUI, a, b)


def round_down(a: Index, power_of_two: int) -> Index:
    if isinstance(a, int):
        return a & -power_of_two
    return a if power_of_two == 1 else _build(arith.AndI, a, -power_of_two)


def equals(a: Index, b: Index) -> Value:
    return arith.CmpI("eq", as_value(a), as_value(b)).result


def less(a: Index, b: Index) -> Value:
    return arith.CmpI("slt", as_value(a), as_value(b)).result


def all_of(conditions: Values) -> Value:
    result = conditions[0]
    for condition in conditions[1:]:
        result = arith.AndI(result, condition).result
    return result


def choose(condition: Value, a: Index, b: Index) -> Value:
    return arith.Select(condition, as_value(a), as_value(b)).result


class Span(NamedTuple):
    start: Index
    stop: Index

    def part(self, start: Index, length: Index) -> Span:
        """At most `length` of the indices, from `start`."""
        return Span(start, minimum(add(start, length), self.stop))

    def length(self) -> Index:
        return subtract(self.stop, self.start)

    def end_of_whole(self, lanes: int) -> Index:
        """Where the last whole vector ends. A span starts with one, unless it is empty."""
        end = round_down(self.stop, lanes)
        return end if self.start == 0 else maximum(end, self.start)


def loop(
    span: Span, step: int, carried: Values, body: Callable[[Value, Values], Values | None]
) -> Values:
    """An `scf.for` that LLVM is to leave as it is. `body` takes the counter and what it carries."""
    op = scf.For(as_value(span.start), as_value(span.stop), as_value(step), carried)
    op.attributes = AS_WRITTEN
    with op.body as block:
        scf.Yield(body(block.arguments[0], block.arguments[1:]) or ())
    return op.results


def tiles(span: Span, length: int, body: Callable[[Span], None]) -> None:
    loop(span, length, (), lambda start, _: body(span.part(start, length)))


def loops(
    spans: Sequence[Span],
    carried: Values,
    body: Callable[[Values, Values], Values | None],
    outer: Values = (),
) -> Values:
    """A nest of loops. `body` takes the counters, after those of `outer`, and what they carry."""
    if not spans:
        return body(outer, carried) or ()
    return loop(spans[0], 1, carried, lambda i, values: loops(spans[1:], values, body, [*outer, i]))
