"""The outermost part of a nest: its safepoint poll, and its chunks for threads."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import nullcontext

from dialects.arith.expr import Expr
from dialects.scf.builders import when
from dialects.transforms.vectorize import reductions
from dialects.transforms.vectorize.chunks import GRAIN, Chunks
from dialects.transforms.vectorize.elementwise import TILE_ROWS, emit_elementwise
from dialects.transforms.vectorize.plan import JAMMED_ROWS, MAX_LANES, PlannedNest
from dialects.transforms.vectorize.ranges import IndexRange
from ir.types import i1

ROW_COST = 1024
"""A thread that does less than this in each row spends its time moving to the next."""


def emit_nest(planned: PlannedNest, *, may_split: bool, on_threads: bool) -> bool:
    """Build the loops, and say whether threads may share them."""
    nest, accumulators = planned.nest, planned.accumulators
    count = Expr.product(planned.extents)
    if count.known is not None and count.known * planned.cost < 2 * GRAIN:
        may_split = False
    elif nest.is_bounded:
        planned.poll(count)
    parallel = [n for n, loop in enumerate(nest.loops) if not loop.is_reduction]
    # Even on one thread a sum is cut in the same way, so that it has the same bits.
    splits_reduction = accumulators.can_split and bool(on_threads or accumulators.float_sums)
    if planned.plan.min_search and accumulators.arguments[0].type is i1:
        splits_reduction = False  # Later chunks would be searched in vain.
    is_split = may_split and (on_threads if parallel else splits_reduction)

    with when(count > 0) if nest.may_read_nothing else nullcontext():
        if not is_split:
            _emit_loops(planned, planned.ranges())
            return False
        axis = parallel[0] if parallel else 0
        chunks = Chunks.of(planned.extents[axis], count * planned.cost, _multiple(planned, axis))
        if parallel:
            for _, chunk in chunks.each(on_threads=True):
                _emit_loops(planned, planned.ranges(axis, chunk))
        else:
            reductions.emit_split_reduction(planned, chunks, on_threads=on_threads)
    return on_threads


def _multiple(planned: PlannedNest, axis: int) -> int:
    """What the length of a chunk of one loop should be a multiple of."""
    inner = len(planned.extents) - 1
    if axis == inner == 0:
        return MAX_LANES
    if axis == inner:
        columns = max(ROW_COST // planned.cost, planned.plan.lanes)
        return 1 << (columns.bit_length() - 1)  # rounded down to a power of two
    if planned.plan.jams and axis == inner - 1:
        return JAMMED_ROWS
    return TILE_ROWS if planned.plan.transposed and axis == inner - 1 else 1


def _emit_loops(planned: PlannedNest, ranges: Sequence[IndexRange]) -> None:
    if planned.nest.inner.is_reduction:
        reductions.emit_inner_reduction(planned, ranges)
    elif planned.reduction_loops:
        reductions.emit_outer_reduction(planned, ranges)
    else:
        emit_elementwise(planned, ranges)
