"""The loops of a reduction, whose inner loop runs either along each total or across several.

Either way, a sum of floats adds short blocks, and their sums to a compensated total. So its error
does not grow with its length.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence

from dialects import arith, memref, scf, vector
from dialects.shaped.mixed import as_value
from dialects.transforms.vectorize import indices
from dialects.transforms.vectorize.access import Mask
from dialects.transforms.vectorize.chunks import MAX_CHUNKS, Chunks
from dialects.transforms.vectorize.indices import Span, Values, loop, loops, tiles
from dialects.transforms.vectorize.plan import MAX_LANES
from dialects.transforms.vectorize.schedule import Schedule, Share
from dialects.transforms.vectorize.sweep import Known, Masking, Sweep
from ir.core import Value
from ir.types import VectorType

BLOCK = 16
"""How many elements an accumulator adds up, as in NumPy's pairwise sum."""
COLUMN_TILE = 2048
"""How many totals are under way together, where the inner loop runs across them."""


def reduce_along(schedule: Schedule, spans: Sequence[Span]) -> None:
    shares = schedule.shares(schedule.operands(), spans[-1])
    sweep, first = shares[0][0], schedule.reductions[0]

    def one_total(outer: Values, _: Values) -> None:
        initial = sweep.load_totals(outer)
        found = _reduce(schedule, spans[first:-1], shares, outer, initial)
        sweep.store_totals(schedule.totals.finish(initial, found), outer)

    loops(spans[:first], (), one_total)


def reduce_in_pieces(schedule: Schedule, chunks: Chunks, *, on_threads: bool) -> None:
    """Reduce all to one element: each chunk by itself, and then the chunks in order."""
    totals = schedule.totals
    outputs = schedule.scalar_sweep(schedule.layouts(schedule.nest.totals))
    initial = outputs.load_totals(())
    pieces = [memref.alloca([MAX_CHUNKS], value.type) for value in initial]

    def reduce_piece(number: Value, span: Span) -> None:
        spans = schedule.spans(0, span)
        shares = schedule.shares(schedule.operands(), spans[-1])
        found = _reduce(schedule, spans[:-1], shares, (), initial)
        for value, buffer in zip(found, pieces, strict=True):
            memref.Store(value, buffer, [number])

    def join(number: Value, carried: Values) -> Values:
        before, errors = carried[: len(pieces)], carried[len(pieces) :]
        found = [memref.Load(buffer, [number]).result for buffer in pieces]
        after = totals.with_sums(totals.merge(before, found), [found[n] for n in totals.sums])
        return totals.add_blocks(before, errors, after)

    chunks.each(reduce_piece, on_threads=on_threads)
    results = loop(Span(0, chunks.number), 1, [*initial, *totals.zeros(1)], join)
    outputs.store_totals(results[: len(pieces)], ())


def _reduce(
    schedule: Schedule,
    rows: Sequence[Span],
    shares: Sequence[Share],
    outer: Values,
    initial: Values,
) -> Values:
    """The slots for some rows of one total, which are yet to be merged with `initial`."""
    totals = schedule.totals

    def reduce_share(sweep: Sweep, span: Span) -> Values:
        zeros, starts = totals.zeros(sweep.plan.register_lanes), totals.start(initial, sweep.lanes)
        if sweep.masking is Masking.ALWAYS and not rows:
            return _reduce_block(sweep, span, outer, sweep.prepare(outer), starts)
        row = functools.partial(_reduce_row, schedule, sweep, span)
        slots = loops(rows, [*totals.with_sums(starts, zeros), *zeros], row, outer)
        return totals.narrowed(slots[: len(initial)], sweep.plan.register_lanes)

    def reduce_vectors() -> Values:
        return totals.across(functools.reduce(totals.merge, [reduce_share(*x) for x in vectors]))

    vectors = [share for share in shares if share[0].lanes > 1]
    if len(vectors) in (0, len(shares)):
        return reduce_vectors() if vectors else reduce_share(*shares[0])
    has_vectors = indices.less(vectors[0][1].start, vectors[-1][1].stop)
    found = scf.if_else(has_vectors, reduce_vectors, lambda: totals.start(initial, 1))
    return totals.merge(found, reduce_share(*shares[-1]))


def _reduce_block(
    sweep: Sweep, span: Span, outer: Values, prepared: Known, starts: Values
) -> Values:
    def step(counter: Value, mask: Mask, slots: Values) -> Values:
        following = sweep.step(prepared, [*outer, counter], mask, slots)
        if mask.lanes is None:
            return following
        pairs = zip(following, slots, strict=True)
        return [arith.Select(mask.lanes, *pair).result for pair in pairs]

    return sweep.along(span, starts, step)


def _reduce_row(
    schedule: Schedule, sweep: Sweep, span: Span, outer: Values, carried: Values
) -> Values:
    """It carries the slots, and then the errors of the sums."""
    totals, prepared, length = schedule.totals, sweep.prepare(outer), BLOCK * sweep.lanes
    count = len(totals.arguments)

    def block(start: Value, carried: Values) -> Values:
        if not schedule.nest.is_bounded:
            schedule.poll(length)
        starts = totals.with_sums(carried[:count], totals.zeros(sweep.lanes))
        after = _reduce_block(sweep, span.part(start, length), outer, prepared, starts)
        return totals.add_blocks(carried[:count], carried[count:], after)

    def block_and_next(start: Value, *slots: Value) -> Values:
        return [as_value(indices.add(start, length)), *block(start, slots)]

    def is_open(start: Value, *slots: Value) -> Value:
        return indices.all_of([indices.less(start, span.stop), totals.is_undecided(slots)])

    if totals.can_stop_early and sweep.masking is not Masking.ALWAYS:
        return scf.while_loop([as_value(span.start), *carried], is_open, block_and_next)[1:]
    if totals.sums or not schedule.nest.is_bounded:
        return loop(span, length, carried, block)
    return _reduce_block(sweep, span, outer, prepared, carried)


def reduce_across(schedule: Schedule, spans: Sequence[Span]) -> None:
    """A block of rows at a time goes into registers, and from there into the outputs."""
    operands, rows = schedule.operands(), spans[-2]
    # Even with no rows, an output that was not filled beforehand needs its first value.
    blocks = Span(0, indices.maximum(rows.stop, 1)) if schedule.nest.is_filling else rows

    def tile(span: Span) -> None:
        columns = _Columns(schedule, span, schedule.shares(operands, span))

        def each_block(outer: Values, _: Values) -> None:
            loop(blocks, BLOCK, (), lambda row, _: columns.add(outer, rows.part(row, BLOCK)))

        loops(spans[:-2], (), each_block)

    tiles(spans[-1], COLUMN_TILE, tile)


class _Columns:
    """A tile of totals. The errors of its sums wait on the stack."""

    def __init__(self, schedule: Schedule, span: Span, shares: Sequence[Share]) -> None:
        self.schedule, self.span, self.shares = schedule, span, shares
        totals, extent = schedule.totals, schedule.extents[-1]
        room = min(extent + MAX_LANES, COLUMN_TILE) if isinstance(extent, int) else COLUMN_TILE
        self.errors = [memref.alloca([room], totals.arguments[n].type) for n in totals.sums]

    def add(self, outer: Values, rows: Span) -> None:
        schedule = self.schedule
        if not schedule.nest.is_bounded:
            schedule.poll(indices.multiply(self.span.length(), BLOCK))
        counters = [*outer[schedule.reductions[0] :], rows.start]
        is_first = indices.all_of([indices.equals(counter, 0) for counter in counters])
        for sweep, span in self.shares:
            self._add_with(sweep, span, outer, rows, is_first)

    def _add_with(
        self, sweep: Sweep, span: Span, outer: Values, rows: Span, is_first: Value
    ) -> None:
        totals = self.schedule.totals

        def update(column: Value, mask: Mask, _: Values) -> None:
            def step(row: Value, slots: Values) -> Values:
                return sweep.step(sweep.prepare([*outer, row]), [*outer, row, column], mask, slots)

            counters, zeros = [*outer, as_value(rows.start), column], totals.zeros(sweep.lanes)
            before = sweep.load_totals(counters, mask, is_first)
            after = loop(rows, 1, totals.with_sums(before, zeros), step)
            place = [as_value(indices.subtract(column, self.span.start))]
            errors = [
                arith.Select(is_first, zero, _load_like(zero, buffer, place)).result
                for buffer, zero in zip(self.errors, zeros, strict=True)
            ]
            results = totals.add_blocks(before, errors, after)
            sweep.store_totals(results[: len(before)], counters, mask)
            for error, buffer in zip(results[len(before) :], self.errors, strict=True):
                (memref.Store if sweep.lanes == 1 else vector.Store)(error, buffer, place)

        sweep.along(span, (), update)


def _load_like(model: Value, buffer: Value, place: Values) -> Value:
    if isinstance(model.type, VectorType):
        return vector.Load(buffer, place, model.type).result
    return memref.Load(buffer, place).result
