"""The loops of a nest that has no reduction."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from dialects import scf
from dialects.transforms.vectorize.indices import Span, Values, loops, tiles
from dialects.transforms.vectorize.schedule import Operands, Schedule, Share
from dialects.transforms.vectorize.sweep import Known, Sweep
from dialects.transforms.vectorize.transposes import TILE_COLUMNS, TILE_ROWS, Staging


def map_elements(schedule: Schedule, spans: Sequence[Span]) -> None:
    nest, operands = schedule.nest, schedule.operands()
    if len(spans) > 1 and nest.crossing(nest.loops[-2]):
        _map_in_tiles(schedule, spans, operands)
    else:
        _map_rows(spans[:-1], schedule.shares(operands, spans[-1]))


def _map_rows(spans: Sequence[Span], shares: Sequence[Share], fixed: Values = ()) -> None:
    def run(sweep: Sweep, span: Span, outer: Values, prepared: Known) -> None:
        sweep.along(span, (), lambda i, mask, _: sweep.step(prepared, [*outer, i], mask, ()))

    def row(outer: Values, _: Values) -> None:
        prepared = shares[0][0].prepare(outer)
        for sweep, span in shares:
            run(sweep, span, outer, prepared)

    loops(spans, (), row, fixed)


def _map_in_tiles(schedule: Schedule, spans: Sequence[Span], operands: Operands) -> None:
    """Some operands are dense along the last loop, and others along the last but one."""
    stagings = {
        stream: Staging(operands.layouts[stream], schedule.extents, side)
        for stream, side in schedule.plan.staged.items()
    }

    def tile(outer: Values, rows: Span, columns: Span) -> None:
        def fill() -> None:
            for staging in stagings.values():
                staging.fill(outer, rows, columns)

        if stagings and operands.guard is not None:
            scf.if_else(operands.guard, fill)
        staged = {stream: staging.tile(rows, columns) for stream, staging in stagings.items()}
        _map_rows([rows], schedule.shares(operands, columns, staged), outer)

    def band(outer: Values, rows: Span) -> None:
        tiles(spans[-1], TILE_COLUMNS, partial(tile, outer, rows))

    loops(spans[:-2], (), lambda outer, _: tiles(spans[-2], TILE_ROWS, partial(band, outer)))
