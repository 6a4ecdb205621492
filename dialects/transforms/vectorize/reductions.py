"""The loops of a nest with reductions.

In an *inner* reduction, such as the sum of each row, the lanes share one result and are combined
after the loop. In an *outer* one, such as the sum of each column, each lane has its own result.
Either way, floats are summed in short blocks, whose sums are added with Kahan's compensation, so
that the error does not grow with the length.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import replace

from dialects import memref, scf, vector
from dialects.arith.expr import Expr
from dialects.scf.builders import loop_nest
from dialects.transforms.simd import AS_WRITTEN, first_lanes, transpose
from dialects.transforms.vectorize.access import layout_of
from dialects.transforms.vectorize.chunks import MAX_CHUNKS, Chunks
from dialects.transforms.vectorize.lanes import broadcast
from dialects.transforms.vectorize.plan import JAMMED_ROWS, MAX_LANES, PlannedNest, VectorPlan
from dialects.transforms.vectorize.ranges import Counters, IndexRange, Values, each_point
from dialects.transforms.vectorize.search import search_row
from dialects.transforms.vectorize.versions import (
    NO_MASK,
    LoopVersion,
    Masking,
    TailMask,
    Versioning,
)
from ir.core import Value
from ir.types import VectorType

BLOCK = 16
"""How many elements an accumulator adds up, as in NumPy's pairwise sum."""
TINY_LENGTHS = (2, 3)
"""Points in the plane and in space, which would leave most of a vector empty."""
COLUMN_TILE = 2048
"""How many results of an outer reduction are under way together."""


def emit_inner_reduction(planned: PlannedNest, ranges: Sequence[IndexRange]) -> None:
    if planned.plan.jams and planned.nest.has_fill and planned.nest.is_bounded:
        for emit in (_emit_tiny_rows, _emit_jammed_rows):
            ranges = [*ranges[:-2], emit(planned, ranges), ranges[-1]]
    versions, first = Versioning(planned).versions(ranges[-1]), planned.reduction_loops[0]
    for outer in each_point(ranges[:first]):
        initial = versions[0].load_accumulators(outer)
        found = _partial_result(planned, ranges[first:-1], versions, outer, initial)
        results = planned.accumulators.finish(initial, found)
        versions[0].store(planned.nest.reduced, results, outer, NO_MASK)


def _emit_tiny_rows(planned: PlannedNest, ranges: Sequence[IndexRange]) -> IndexRange:
    """Sum rows of `TINY_LENGTHS` in scalars, unrolled. Gives the rows that are still to do."""
    rows, accumulators = ranges[-2], planned.accumulators
    version = LoopVersion(planned, VectorPlan(), Versioning(planned).layouts, ranges[-1])
    for length in TINY_LENGTHS if planned.extents[-1].known is None else ():
        end = (planned.extents[-1] == length).select(rows.stop, rows.start)
        for place in each_point([*ranges[:-2], IndexRange(rows.start, end)]):
            invariants, sums = version.hoist(place), accumulators.zeros(1)
            for column in range(length):
                sums = [*version.step(invariants, [*place, Expr(column)], NO_MASK, sums)]
            results = accumulators.finish(version.load_accumulators(place), sums)
            version.store(planned.nest.reduced, results, place, NO_MASK)
        rows = IndexRange(end, rows.stop)
    return rows


def _emit_jammed_rows(planned: PlannedNest, ranges: Sequence[IndexRange]) -> IndexRange:
    """Sum several rows at once. Gives the rows that are still to do.

    Short rows share the loops' overhead, and long ones are several streams from memory. After each
    block, one transposition leaves a lane for each row.
    """
    accumulators, lanes = planned.accumulators, planned.plan.register_lanes
    rows, (height, length) = ranges[-2], planned.extents[-2:]
    versioning, plan = Versioning(planned), replace(planned.plan, lanes=lanes, prefetch=0)
    # The last step is always masked, even if it is whole.
    whole = IndexRange(Expr(0), (length - 1) & -lanes)
    version = LoopVersion(planned, plan, versioning.assumed_layouts(), whole)
    last = TailMask(first_lanes(length - whole.stop, lanes))
    blocks = IndexRange(Expr(0), whole.stop & -(BLOCK * lanes))
    suits = versioning.guard & (length > 0) & (height >= JAMMED_ROWS)
    end = suits.select(rows.stop, rows.start)

    def step(places: Sequence[Counters], mask: TailMask, column: Expr, sums: Values) -> Values:
        after = []
        for place, before in zip(places, sums, strict=True):
            yielded = version.step(version.hoist(place), [*place, column], mask, [before])
            after += accumulators.advance([before], yielded, mask.lanes)
        return after

    def sum_lanes(places: Sequence[Counters], part: IndexRange) -> Values:
        zeros = accumulators.zeros(lanes) * JAMMED_ROWS
        return part.fold(lanes, zeros, functools.partial(step, places, NO_MASK))

    def add(carried: Values, sums: Values) -> Values:
        a, b, c, d = map(Expr, transpose(accumulators.narrowed([x], JAMMED_ROWS)[0] for x in sums))
        return accumulators.add_blocks(carried[:1], carried[1:], [((a + b) + (c + d)).value])

    def block(places: Sequence[Counters], start: Expr, carried: Values) -> Values:
        return add(carried, sum_lanes(places, IndexRange(start, start + BLOCK * lanes)))

    for outer in each_point(ranges[:-2]):
        for top in IndexRange(rows.start, end).each(JAMMED_ROWS):
            # The last group is moved back to fit, so some results are stored twice.
            first = top.min(height - JAMMED_ROWS)
            places = [[*outer, first + n] for n in range(JAMMED_ROWS)]
            initial = broadcast(version.load_accumulators(places[0])[0], JAMMED_ROWS)
            inits = [initial, *accumulators.zeros(JAMMED_ROWS)]
            carried = blocks.fold(BLOCK * lanes, inits, functools.partial(block, places))
            rest = sum_lanes(places, IndexRange(blocks.stop, whole.stop))
            totals = vector.ToElements(
                add(carried, step(places, last, whole.stop, rest))[0]
            ).results
            for place, total in zip(places, totals, strict=True):
                version.store(planned.nest.reduced, [total], place, NO_MASK)
    return IndexRange(end, rows.stop)


def emit_split_reduction(planned: PlannedNest, chunks: Chunks, *, on_threads: bool) -> None:
    """Reduce everything to one element: each chunk by itself, and then the chunks in order."""
    accumulators, nest = planned.accumulators, planned.nest
    layouts = {operand: layout_of(operand, nest.loops) for operand in nest.reduced}
    outputs = LoopVersion(planned, VectorPlan(), layouts, planned.ranges()[-1])
    initial = outputs.load_accumulators(())
    partials = [memref.alloca([MAX_CHUNKS], value.type) for value in initial]
    for number, chunk in chunks.each(on_threads=on_threads):
        ranges = planned.ranges(0, chunk)
        versions = Versioning(planned).versions(ranges[-1])
        found = _partial_result(planned, ranges[:-1], versions, (), initial)
        for value, buffer in zip(found, partials, strict=True):
            memref.Store(value, buffer, [number.value])

    def combine(number: Expr, carried: Values) -> Values:
        before, errors = carried[: len(partials)], carried[len(partials) :]
        found = [memref.Load(buffer, [number.value]).result for buffer in partials]
        sums = [found[n] for n in accumulators.float_sums]
        after = accumulators.with_sums(accumulators.merge(before, found), sums)
        return accumulators.add_blocks(before, errors, after)

    results = chunks.numbers.fold(1, [*initial, *accumulators.zeros(1)], combine)
    outputs.store(nest.reduced, results[: len(partials)], (), NO_MASK)


def _partial_result(
    planned: PlannedNest,
    rows: Sequence[IndexRange],
    versions: Sequence[LoopVersion],
    outer: Counters,
    initial: Values,
) -> Values:
    """Reduce some rows to scalars, which are yet to be combined with `initial`."""
    accumulators = planned.accumulators
    if planned.plan.min_search:

        def search(inner: Values, *carried: Value) -> Values:
            return search_row(planned, versions, [*outer, *map(Expr, inner)], carried)

        return loop_nest(rows, initial, search, attributes=AS_WRITTEN)

    def reduce(version: LoopVersion) -> Values:
        def row(inner: Values, *carried: Value) -> Values:
            return _reduce_row(planned, version, [*outer, *map(Expr, inner)], carried)

        zeros = accumulators.zeros(version.plan.register_lanes)
        starts = accumulators.start(initial, version.lanes)
        if version.masking is Masking.ALWAYS and not rows:
            return version.run(version.hoist(outer), outer, starts)
        inits = [*accumulators.with_sums(starts, zeros), *zeros]
        found = loop_nest(rows, inits, row, attributes=AS_WRITTEN)
        return accumulators.narrowed(found[: len(initial)], version.plan.register_lanes)

    def reduce_vectors() -> Values:
        return accumulators.horizontal(functools.reduce(accumulators.merge, [*map(reduce, wide)]))

    wide = [version for version in versions if version.lanes > 1]
    if len(wide) in (0, len(versions)):
        return reduce_vectors() if wide else reduce(versions[0])
    has_vectors = wide[0].range.start < wide[-1].range.stop
    found = scf.if_else(has_vectors, reduce_vectors, lambda: accumulators.start(initial, 1))
    return accumulators.merge(found, reduce(versions[-1]))


def _reduce_row(
    planned: PlannedNest, version: LoopVersion, outer: Counters, carried: Values
) -> Values:
    """The inner loop, strip-mined if need be. It carries the accumulators, then the errors."""
    accumulators, row, length = planned.accumulators, version.range, BLOCK * version.lanes
    invariants, count = version.hoist(outer), len(accumulators.arguments)

    def block(start: Expr, carried: Values) -> Values:
        if not planned.nest.is_bounded:
            planned.poll(Expr(length))
        starts = accumulators.with_sums(carried[:count], accumulators.zeros(version.lanes))
        after = version.run(invariants, outer, starts, row.part(start, length))
        return accumulators.add_blocks(carried[:count], carried[count:], after)

    if accumulators.can_exit_early and version.masking is not Masking.ALWAYS:
        return scf.while_loop(
            [row.start.value, *carried],
            lambda start, *xs: (Expr(start) < row.stop) & accumulators.is_undecided(xs),
            lambda start, *xs: [Expr(start) + length, *block(Expr(start), xs)],
        )[1:]
    if accumulators.float_sums or not planned.nest.is_bounded:
        return row.fold(length, carried, block)
    return version.run(invariants, outer, carried)


def emit_outer_reduction(planned: PlannedNest, ranges: Sequence[IndexRange]) -> None:
    """A block of rows at a time is reduced in registers, and then added to the outputs."""
    versioning, rows, accumulators = Versioning(planned), ranges[-2], planned.accumulators
    # Even with no rows, an output whose fill was absorbed needs its first value.
    blocks = IndexRange(Expr(0), rows.stop.max(1)) if planned.nest.has_fill else rows
    extent = planned.extents[-1].known
    room = COLUMN_TILE if extent is None else min(extent + MAX_LANES, COLUMN_TILE)
    for columns in ranges[-1].tiles(COLUMN_TILE):
        versions = versioning.versions(columns)
        types = [accumulators.arguments[n].type for n in accumulators.float_sums]
        errors = [memref.alloca([room], type) for type in types]
        for outer in each_point(ranges[:-2]):
            for top in blocks.each(BLOCK):
                block = rows.part(top, BLOCK)
                if not planned.nest.is_bounded:
                    planned.poll((columns.stop - columns.start) * BLOCK)
                is_first = Expr.all(i == 0 for i in [*outer[planned.reduction_loops[0] :], top])
                for version in versions:
                    _add_rows(planned, version, outer, block, is_first, errors, columns.start)


def _add_rows(
    planned: PlannedNest,
    version: LoopVersion,
    outer: Counters,
    rows: IndexRange,
    is_first: Expr,
    errors: Values,
    first_column: Expr,
) -> None:
    """`errors` are stack buffers that hold each column's compensation between blocks of rows."""
    accumulators = planned.accumulators

    def update(column: Expr, mask: TailMask, _: Values) -> Values:
        def step(row: Expr, carried: Values) -> Values:
            return version.step(version.hoist([*outer, row]), [*outer, row, column], mask, carried)

        at, zeros = [*outer, rows.start, column], accumulators.zeros(version.lanes)
        before = version.load_accumulators(at, mask, is_first)
        after = rows.fold(1, accumulators.with_sums(before, zeros), step)
        place = [(column - first_column).value]
        lost = [
            is_first.select(zero, _load_like(zero, buffer, place)).value
            for buffer, zero in zip(errors, zeros, strict=True)
        ]
        results = accumulators.add_blocks(before, lost, after)
        version.store(planned.nest.reduced, results[: len(before)], at, mask)
        for error, buffer in zip(results[len(before) :], errors, strict=True):
            (memref.Store if version.lanes == 1 else vector.Store)(error, buffer, place)
        return ()

    version.loop(version.range, (), update)


def _load_like(model: Value, buffer: Value, place: Values) -> Value:
    if isinstance(model.type, VectorType):
        return vector.Load(buffer, place, model.type).result
    return memref.Load(buffer, place).result
