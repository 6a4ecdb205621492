"""The loops for a nest, in one of three forms, by what its inner loop does."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import replace

from dialects import arith, memref, scf, vector
from dialects.shaped.mixed import Index, as_value
from ir.core import Value
from ir.types import VectorType, i1
from pydsl.conventions import POLL, tagged_call
from pydsl.passes.vectorize import indices
from pydsl.passes.vectorize.access import Layout, Mask, Pace, layout_of
from pydsl.passes.vectorize.body import Body
from pydsl.passes.vectorize.chunks import GRAIN, MAX_CHUNKS, Chunks
from pydsl.passes.vectorize.indices import Span, Values, loop, loops
from pydsl.passes.vectorize.nest import Nest, Stream
from pydsl.passes.vectorize.plan import Plan, Tail, cost_of
from pydsl.passes.vectorize.sweep import Known, Sweep
from pydsl.passes.vectorize.totals import Totals
from pydsl.passes.vectorize.transposes import TILE_COLUMNS, TILE_ROWS, Staging

BLOCK = 16
"""How many elements an accumulator adds up before its sum joins a compensated total."""
ROW_BLOCK = 16
"""How many rows go into registers at once, where the lanes are different totals."""
COLUMN_TILE = 2048
"""How many such totals are under way together."""
SCALAR_SLOWDOWN = 4
WORK_PER_FUEL = 8

Layouts = dict[Stream, Layout]
Pass = tuple[Sweep, Span]
"""A way to run the inner loop, and its share of the iterations."""


class Emitter:
    def __init__(self, nest: Nest, body: Body, totals: Totals, plan: Plan) -> None:
        self.nest, self.body, self.totals, self.plan = nest, body, totals, plan
        self.extents = [loop.extent() for loop in nest.loops]
        self.whole = [Span(0, extent) for extent in self.extents]
        self.reductions = [n for n, loop in enumerate(nest.loops) if loop.is_reduction]
        cost = len(nest.streams) + sum(map(cost_of, body.block))
        self.rate: Index = cost * (SCALAR_SLOWDOWN if plan.lanes == 1 else 1)

    def build(self, *, may_split: bool, on_threads: bool) -> bool:
        """Build the loops, and say whether threads may share them."""
        work = functools.reduce(indices.multiply, self.extents, self.rate)
        if isinstance(work, int) and work < 2 * GRAIN:
            may_split = False
        elif self.nest.is_bounded:
            _poll(work)
        parallel = [n for n in range(len(self.whole)) if n not in self.reductions]
        # Even on one thread, a sum is cut in the same way, so that it has the same bits.
        in_pieces = not parallel and self.totals.can_split and bool(on_threads or self.totals.sums)
        is_split = may_split and (in_pieces or bool(parallel and on_threads))
        axis = parallel[0] if parallel else 0

        def run() -> None:
            if not is_split:
                self._run(self.whole)
                return
            # Threads should not share a cache line, nor read rows in short pieces.
            multiple = 1 if axis < len(self.whole) - 1 else 256 if axis else 64
            if self.plan.staged and len(self.whole) == 2:
                multiple = TILE_ROWS
            chunks = Chunks.of(self.extents[axis], work, multiple)
            if in_pieces:
                self._reduce_in_pieces(chunks, on_threads)
            else:
                chunks.each(lambda _, span: self._run(self._within(axis, span)), on_threads=True)

        if self.nest.may_read_nothing:
            scf.if_else(indices.less(0, work), run)
        else:
            run()
        return is_split and on_threads

    def _within(self, axis: int, span: Span) -> list[Span]:
        return [span if n == axis else whole for n, whole in enumerate(self.whole)]

    def _layouts(self) -> Layouts:
        return {stream: layout_of(stream, self.nest.loops) for stream in self.nest.streams}

    def _guard(self, layouts: Layouts) -> Value | None:
        """The condition on which the vector loop may run, if there is one."""
        plan = self.plan
        dense = {(layouts[s].strides[-1], layouts[s].parts): None for s in plan.presumed}
        dense |= {(layouts[s].strides[-2], 1): None for s in plan.staged}
        tests = [indices.equals(stride, unit) for stride, unit in dense if stride != unit]
        if plan.staged:
            tests.append(indices.less(max(plan.staged.values()) - 1, self.extents[-2]))
        return indices.all_of(tests) if tests else None

    def _passes(
        self, layouts: Layouts, guard: Value | None, span: Span, tiles: Layouts | None = None
    ) -> list[Pass]:
        """A vector sweep, a scalar one or both. The first reads `tiles` in place of `layouts`."""
        plan, extent, middle = self.plan, self.extents[-1], span.stop
        if isinstance(extent, int) and extent % plan.lanes == 0:
            if Pace.EITHER not in plan.paces.values():
                plan = replace(plan, tail=Tail.SCALARS)
        elif plan.lanes > 1 and plan.tail is Tail.SCALARS:
            # A span starts at a multiple of the lanes, unless it is empty.
            middle = indices.maximum(indices.round_down(middle, plan.lanes), span.start)
            guard = guard or arith.constant(1, i1)
        first = Sweep(self.nest, self.body, plan, layouts | (tiles or {}), self.extents)
        if guard is None:
            return [(first, span)]
        middle = indices.choose(guard, middle, span.start)
        scalars = Sweep(self.nest, self.body, Plan(), layouts, self.extents)
        return [(first, Span(span.start, middle)), (scalars, Span(middle, span.stop))]

    def _run(self, spans: Sequence[Span]) -> None:
        layouts = self._layouts()
        guard = self._guard(layouts)

        def some_columns(start: Value, _: Values) -> None:
            columns = spans[-1].part(start, COLUMN_TILE)
            self._reduce_across([*spans[:-1], columns], self._passes(layouts, guard, columns))

        if self.nest.inner.is_reduction:
            self._reduce_along(spans, self._passes(layouts, guard, spans[-1]))
        elif self.reductions:
            loop(spans[-1], COLUMN_TILE, (), some_columns)
        elif len(spans) > 1 and self.nest.crossing(self.nest.loops[-2]):
            self._map_in_tiles(spans, layouts, guard)
        else:
            self._map(spans, self._passes(layouts, guard, spans[-1]))

    # Without a reduction

    def _map_in_tiles(self, spans: Sequence[Span], layouts: Layouts, guard: Value | None) -> None:
        stagings = {s: Staging(layouts[s], self.extents, n) for s, n in self.plan.staged.items()}

        def tile(outer: Values, rows: Span, columns: Span) -> None:
            def fill() -> None:
                for staging in stagings.values():
                    staging.fill(outer, rows, columns)

            if stagings and guard is not None:
                scf.if_else(guard, fill)
            tiles = {stream: staging.tile(rows, columns) for stream, staging in stagings.items()}
            self._map([rows, columns], self._passes(layouts, guard, columns, tiles), outer)

        def band(outer: Values, row: Value) -> None:
            rows, across = spans[-2].part(row, TILE_ROWS), spans[-1]
            loop(
                across,
                TILE_COLUMNS,
                (),
                lambda n, _: tile(outer, rows, across.part(n, TILE_COLUMNS)),
            )

        loops(
            spans[:-2], (), lambda at, _: loop(spans[-2], TILE_ROWS, (), lambda i, _: band(at, i))
        )

    def _map(self, spans: Sequence[Span], passes: Sequence[Pass], fixed: Values = ()) -> None:
        def stretch(sweep: Sweep, span: Span, outer: Values, prepared: Known) -> None:
            sweep.along(span, (), lambda i, mask, _: sweep.step(prepared, [*outer, i], mask, ()))

        def row(outer: Values, _: Values) -> None:
            prepared = passes[0][0].prepare(outer)
            for sweep, span in passes:
                stretch(sweep, span, outer, prepared)

        loops(spans[:-1], (), row, fixed)

    # The inner loop is a reduction

    def _reduce_along(self, spans: Sequence[Span], passes: Sequence[Pass]) -> None:
        sweep = passes[0][0]

        def one_total(outer: Values, _: Values) -> None:
            initial = sweep.load_totals(outer)
            found = self._reduce(spans, passes, outer, initial)
            sweep.store_totals(self.totals.merge(initial, found), outer)

        loops(spans[: self.reductions[0]], (), one_total)

    def _reduce(
        self, spans: Sequence[Span], passes: Sequence[Pass], outer: Values, initial: Values
    ) -> Values:
        rows = spans[len(outer) : -1]
        parts = [self._reduce_with(sweep, span, rows, outer, initial) for sweep, span in passes]
        return functools.reduce(self.totals.merge, parts)

    def _reduce_with(
        self, sweep: Sweep, span: Span, rows: Sequence[Span], outer: Values, initial: Values
    ) -> Values:
        totals, count = self.totals, len(initial)

        def row(counters: Values, carried: Values) -> Values:
            prepared = sweep.prepare(counters)

            def step(i: Value, mask: Mask, slots: Values) -> Values:
                following = sweep.step(prepared, [*counters, i], mask, slots)
                if mask.lanes is None:
                    return following
                return [
                    arith.Select(mask.lanes, *pair).result
                    for pair in zip(following, slots, strict=True)
                ]

            def block(start: Value, carried: Values) -> Values:
                if not self.nest.is_bounded:
                    _poll(indices.multiply(self.rate, length))
                before, errors = carried[:count], carried[count:]
                starts = totals.with_sums(before, totals.zeros(sweep.lanes))
                after = sweep.along(span.part(start, length), starts, step)
                slots, errors = totals.add_blocks(before, errors, after)
                return [*slots, *errors]

            length = BLOCK * sweep.lanes
            if totals.sums or not self.nest.is_bounded:
                return loop(span, length, carried, block)
            return sweep.along(span, carried, step)

        zeros = totals.zeros(sweep.plan.register_lanes)
        starts = totals.with_sums(totals.start(initial, sweep.lanes), zeros)
        return totals.across(loops(rows, [*starts, *zeros], row, outer)[:count])

    def _reduce_in_pieces(self, chunks: Chunks, on_threads: bool) -> None:
        totals = self.totals
        layouts = {stream: layout_of(stream, self.nest.loops) for stream in self.nest.totals}
        outputs = Sweep(self.nest, self.body, Plan(), layouts, self.extents)
        initial = outputs.load_totals(())
        pieces = [memref.alloca([MAX_CHUNKS], value.type) for value in initial]

        def reduce_piece(number: Value, span: Span) -> None:
            spans, layouts = self._within(0, span), self._layouts()
            passes = self._passes(layouts, self._guard(layouts), spans[-1])
            found = self._reduce(spans, passes, (), initial)
            for value, buffer in zip(found, pieces, strict=True):
                memref.Store(value, buffer, [number])

        def join(number: Value, carried: Values) -> Values:
            before, errors = carried[: len(pieces)], carried[len(pieces) :]
            found = [memref.Load(buffer, [number]).result for buffer in pieces]
            after = totals.with_sums(totals.merge(before, found), [found[n] for n in totals.sums])
            slots, errors = totals.add_blocks(before, errors, after)
            return [*slots, *errors]

        chunks.each(reduce_piece, on_threads=on_threads)
        results = loop(Span(0, chunks.count), 1, [*initial, *totals.zeros(1)], join)
        outputs.store_totals(results[: len(pieces)], ())

    # The inner loop runs across different totals

    def _reduce_across(self, spans: Sequence[Span], passes: Sequence[Pass]) -> None:
        """A few rows at a time go into registers, and from there into the outputs."""
        totals, first, rows = self.totals, self.reductions[0], spans[-2]
        width = indices.subtract(spans[-1].stop, spans[-1].start)
        errors = [memref.alloca([COLUMN_TILE], totals.arguments[n].type) for n in totals.sums]

        def block(outer: Values, start: Value) -> None:
            if not self.nest.is_bounded:
                _poll(indices.multiply(self.rate, indices.multiply(width, ROW_BLOCK)))
            some_rows = rows.part(start, ROW_BLOCK)
            is_first = indices.all_of([indices.equals(n, 0) for n in (*outer[first:], start)])
            for sweep, span in passes:
                update = functools.partial(columns, sweep, [*outer, start], some_rows, is_first)
                sweep.along(span, (), update)

        def columns(
            sweep: Sweep,
            outer: Values,
            some_rows: Span,
            is_first: Value,
            column: Value,
            mask: Mask,
            _: Values,
        ) -> None:
            def step(row: Value, slots: Values) -> Values:
                counters = [*outer[:-1], row]
                return sweep.step(sweep.prepare(counters), [*counters, column], mask, slots)

            before = sweep.load_totals([*outer, column], mask, is_first)
            zeros = totals.zeros(sweep.lanes)
            after = loop(some_rows, 1, totals.with_sums(before, zeros), step)
            place = [as_value(indices.subtract(column, spans[-1].start))]
            old = [
                arith.Select(is_first, zero, _load(buffer, place, zero)).result
                for buffer, zero in zip(errors, zeros, strict=True)
            ]
            after, new = totals.add_blocks(before, old, after)
            for error, buffer in zip(new, errors, strict=True):
                (memref.Store if sweep.lanes == 1 else vector.Store)(error, buffer, place)
            sweep.store_totals(after, [*outer, column], mask)

        # Even with no rows, an output that was not filled beforehand needs its first value.
        blocks = Span(0, indices.maximum(rows.stop, 1)) if self.nest.is_filling else rows
        loops(spans[:-2], (), lambda at, _: loop(blocks, ROW_BLOCK, (), lambda i, _: block(at, i)))


def _poll(work: Index) -> None:
    tagged_call(POLL, [as_value(indices.divide(work, WORK_PER_FUEL))])


def _load(buffer: Value, place: Values, model: Value) -> Value:
    if isinstance(model.type, VectorType):
        return vector.Load(buffer, place, model.type).result
    return memref.Load(buffer, place).result
