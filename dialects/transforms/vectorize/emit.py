"""The outermost loops of a nest: its chunks for threads, around the form that suits it."""

from __future__ import annotations

from collections.abc import Sequence

from dialects import scf
from dialects.transforms.vectorize import indices
from dialects.transforms.vectorize.chunks import GRAIN, Chunks
from dialects.transforms.vectorize.indices import Span
from dialects.transforms.vectorize.maps import map_elements
from dialects.transforms.vectorize.plan import MAX_LANES
from dialects.transforms.vectorize.reductions import reduce_across, reduce_along, reduce_in_pieces
from dialects.transforms.vectorize.schedule import Schedule
from dialects.transforms.vectorize.transposes import TILE_ROWS

ROW_WORK = 1024
"""A thread that does less in each row spends its time finding the next."""


def emit(schedule: Schedule, *, may_split: bool, on_threads: bool) -> bool:
    """Build the loops, and say whether threads may share them."""
    nest, totals = schedule.nest, schedule.totals
    count = indices.product(schedule.extents)
    if isinstance(count, int) and count * schedule.rate < 2 * GRAIN:
        may_split = False
    elif nest.is_bounded:
        schedule.poll(count)
    parallel = [n for n, loop in enumerate(nest.loops) if not loop.is_reduction]
    # Even on one thread a sum is cut in the same way, so that it has the same bits.
    in_pieces = not parallel and totals.can_split and bool(on_threads or totals.sums)
    is_split = may_split and (in_pieces or bool(parallel and on_threads))

    def run_in_chunks() -> None:
        axis = parallel[0] if parallel else 0
        work = indices.multiply(count, schedule.rate)
        chunks = Chunks.of(schedule.extents[axis], work, _multiple(schedule, axis))
        if in_pieces:
            reduce_in_pieces(schedule, chunks, on_threads=on_threads)
        else:
            chunks.each(lambda _, part: _run(schedule, schedule.spans(axis, part)), on_threads=True)

    run = run_in_chunks if is_split else lambda: _run(schedule, schedule.spans())
    if nest.may_read_nothing:
        scf.if_else(indices.less(0, count), run)
    else:
        run()
    return is_split and on_threads


def _multiple(schedule: Schedule, axis: int) -> int:
    """What the length of a chunk of one loop should be a multiple of."""
    inner = len(schedule.extents) - 1
    if axis == inner == 0:
        return MAX_LANES
    if axis == inner:
        columns = max(ROW_WORK // schedule.rate, schedule.plan.lanes)
        return 1 << (columns.bit_length() - 1)  # rounded down to a power of two
    return TILE_ROWS if schedule.plan.staged and axis == inner - 1 else 1


def _run(schedule: Schedule, spans: Sequence[Span]) -> None:
    if schedule.nest.inner.is_reduction:
        reduce_along(schedule, spans)
    elif schedule.reductions:
        reduce_across(schedule, spans)
    else:
        map_elements(schedule, spans)
