"""Time tiling: a stencil does several steps on some rows while they are in the cache.

The steps go in blocks. In a block a wavefront sweeps down the rows, and each statement trails the
one before it by its lag, so that it finds just the values that it would have found. Threads sweep
trapezoids, which narrow with each statement, and then the triangles between those (split tiling).

A dry run first tries a block's checks. If one would fail, or if the grids are small, the same code
runs with a single tile that holds all the rows, which is the order that was written.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from dialects import arith, memref, py, scf
from dialects.analysis.cost import total_cost
from dialects.analysis.linear_forms import Form, build_form
from dialects.analysis.overlap import item_size
from dialects.arith.expr import Expr
from dialects.py.attributes import GENERATED
from dialects.scf.builders import for_loop, for_range, when, while_loop
from dialects.transforms.fusion.code_motion import Motion
from dialects.transforms.fusion.in_place import copy_init
from dialects.transforms.fusion.locality.stencils import Statement, TimeLoop
from dialects.transforms.fusion.locality.tasks import Tasks
from dialects.transforms.fusion.tiles import TILE_BYTES, Tile
from dialects.transforms.machine import Machine
from dialects.transforms.vectorize.chunks import GRAIN, MAX_CHUNKS
from dialects.transforms.vectorize.plan import MAX_LANES
from ir import builder
from ir.analysis.effects import is_speculatable
from ir.attributes import UNIT
from ir.core import Op, Region, Value
from ir.remarks import remark
from ir.types import i1

MIN_BYTES = 1 << 16
"""Grids of this size in all do not fit in the L1 cache."""
FRONT_BYTES = 2 * TILE_BYTES
"""What a tile holds of all the arrays together."""
MAX_STEPS = 32
FAR_STEPS = 4
"""So many steps are worth a block that fits only in the cache behind L2."""
UNTILED_STEPS = 1 << 16
MIN_CHUNKS = 8
"""Rather than leave threads fewer trapezoids than this, a block has fewer steps."""
FAR = 2**62 + 2**61
"""Beyond any row, with room to add a skew."""

_BUILT = {GENERATED: UNIT}


def tile_time_loops(module: Op, loops: list[scf.For], machine: Machine, threads: bool) -> bool:
    """Tile those of the loops that allow it, and say whether any did."""
    motion = Motion(module)
    found = [stencil for loop in loops if (stencil := TimeLoop.of(loop, motion)) is not None]
    for stencil in found:
        _TimeTiling(stencil, machine, Tasks(stencil.loop, threads=threads)).build()
    return bool(found)


class _Region(NamedTuple):
    """The positions that one sweep covers, for a statement that is skewed by `up` and `down`.

    They are from `start - down` to `stop - down`, and from `floor + up` to `ceiling + up`.
    """

    start: Expr
    stop: Expr
    floor: Expr
    ceiling: Expr


class _TimeTiling:
    def __init__(self, stencil: TimeLoop, machine: Machine, tasks: Tasks) -> None:
        self.stencil, self.loop, self.machine, self.tasks = stencil, stencil.loop, machine, tasks
        self.up, self.down = stencil.skew(-1), stencil.skew(1)
        self.spread = self.up.reach + self.down.reach
        """By how many rows a trapezoid narrows in each step."""
        self.numbers = {x.ops[-1]: number for number, x in enumerate(stencil.statements)}
        self.feeders = {op for statement in stencil.statements for op in statement.ops[:-1]}
        """The ops that run as part of a later store."""
        self.arguments = [*self.loop.body.entry.arguments, *stencil.renewed]
        self.yielded = [*self.loop.yielded, *stencil.renewed.values()]

    def build(self) -> None:
        loop = self.loop
        self.hoist_temporaries()
        for position in self.stencil.foreign:
            copy_init(loop, position)
        with builder.before(loop):
            self.measure()
            upper = loop.upper
            results = while_loop(
                [loop.lower, *loop.inits, *self.stencil.renewed],
                lambda t, *_: Expr(t) < upper,
                self.block,
            )
        remark(loop.location, "fusion", "several steps are done on a few rows at a time")
        loop.replace(results[1 : 1 + len(loop.results)])

    def hoist_temporaries(self) -> None:
        """They become grids like the others. One that the loop would not reach is left empty."""
        loop = self.loop
        for temporary in self.stencil.temporaries:
            earlier = (op for op in loop.body.entry if op.is_before(temporary))
            fixed = [op for op in earlier if not any(map(loop.contains, op.operands))]
            with builder.before(loop):
                passed = [~Expr(py.build_failure(op)) for op in fixed if py.Check.of(op)]
                is_reached = Expr.all([Expr(loop.lower) < loop.upper, *passed])
                temporary.set_operands([is_reached.select(n, 0).value for n in temporary.operands])
            temporary.move_before(loop)

    def measure(self) -> None:
        """Build the number of rows, and choose the height of a tile and the steps of a block."""
        stencil, slices = self.stencil, self.stencil.motion.slices
        first = dict(zip(self.loop.carried, self.loop.inits, strict=True))
        self.rows, row_bytes = Expr(0), {}
        for array, axis in stencil.row_axes.items():
            for member in stencil.members(array):
                self.rows = self.rows.max(memref.extent(first.get(member, member), axis))
        for nest in (x.nest for x in stencil.widest if x.nest is not None):
            for operand in (operand for operand in nest.arrays if 0 in operand.loops):
                base, axes = operand.traversal(slices)
                whole = first.get(base, base)
                if base not in row_bytes:
                    inner = [memref.extent(whole, n) for n, (loop, _) in enumerate(axes) if loop]
                    size = item_size(memref.type_of(base).element) or 8
                    row_bytes[base] = Expr.product([size, *inner])
        self.row_bytes = Expr.sum(row_bytes.values()).max(1)
        height = Expr(FRONT_BYTES).udiv(self.row_bytes).max(1)
        self.height = (height > MAX_LANES).select(height & -MAX_LANES, height)
        # The rows between the first statement of a block and the last must stay in the cache.
        held, cache = self.row_bytes * max(self.down.period, 1), self.machine.cache_bytes
        near, far = (Expr(room).udiv(held.max(1)) for room in (cache // 2, 8 * cache))
        steps = near.min(MAX_STEPS).max(far.min(FAR_STEPS)).max(1)
        if self.tasks.threads:
            steps = steps.min(self.rows.udiv(MIN_CHUNKS * max(self.spread, 1)))
        self.is_large = (steps > 0) & (self.rows * self.row_bytes >= MIN_BYTES)
        self.steps = self.is_large.select(steps, UNTILED_STEPS)

    def block(self, first: Value, *carried: Value) -> list[Value]:
        """Build one block of steps. Gives where the next one starts, and what it carries."""
        steps = (self.loop.upper - Expr(first)).apply(arith.MinUI, self.steps)
        last = (first + steps).value
        needed = last if carried else self.is_large.select(last, first)
        inits: list[Any] = [Expr(True), self.is_large, *carried]
        passes, is_regular, *after = for_loop(
            first, needed, 1, inits, self.dry_run, attributes=_BUILT
        )
        is_tiled = passes & is_regular
        height, end = is_tiled.select(self.height, FAR), self.rows + steps * self.down.reach

        def sweep(region: _Region) -> None:
            self.tasks.call(lambda: self.sweep(region, height, first, last, carried))

        # One tile must run even if there are no rows, since a check may fail.
        whole = _Region(Expr(0), is_tiled.select(end, FAR), Expr(-FAR), Expr(FAR))
        if self.tasks.threads:
            self.split(whole, steps, is_tiled, sweep)
        else:
            sweep(whole)
        return [last, *after]

    def dry_run(self, step: Value, passes: Expr, is_regular: Expr, *carried: Value) -> list[Any]:
        """Build a step without its statements: whether its checks pass, and its shifts hold."""
        mapping: dict[Any, Any] = dict(zip(self.arguments, (step, *carried), strict=True))
        flags = self.try_ops(_ops_of(self.loop.body), passes, is_regular, mapping)
        return [*flags, *(mapping.get(value, value) for value in self.yielded)]

    def try_ops(
        self, ops: list[Op], passes: Expr, is_regular: Expr, mapping: dict[Any, Any]
    ) -> tuple[Expr, Expr]:
        for op in ops:
            operands = [mapping.get(value, value) for value in op.operands]
            if op in self.numbers:
                is_regular &= self.shifts_hold(self.stencil.statements[self.numbers[op]], mapping)
            elif op in self.feeders:
                continue
            elif op in self.stencil.branches:
                sides = (
                    functools.partial(self.try_ops, _ops_of(side), passes, is_regular, mapping)
                    for side in op.regions
                )
                passes, is_regular = scf.if_else(operands[0], *sides)
            elif py.Check.of(op):
                passes &= ~Expr(py.build_failure(op, operands))
            elif is_speculatable(op):
                builder.insert(op.clone(mapping))
            else:
                mapping.update(zip(op.results, _guarded(op, passes, mapping), strict=True))
        return passes, is_regular

    def shifts_hold(self, statement: Statement, mapping: dict[Any, Any]) -> Expr:
        conditions = [_value_of(form, mapping) == 0 for form in statement.assumptions]
        for reference in statement.broadcasts:
            axis = self.stencil.row_axes[reference.array]
            base, size = mapping.get(reference.base, reference.base), reference.axes[axis][1].size
            rows = memref.extent(base, axis) if size is None else mapping.get(size, size)
            conditions.append(_row_count(statement, mapping) == rows)
        return Expr.all(conditions)

    def split(
        self, whole: _Region, steps: Expr, is_tiled: Expr, sweep: Callable[[_Region], None]
    ) -> None:
        """Build both phases. A run of chunks that one thread takes is a single trapezoid."""
        spread = steps * self.spread
        nests = [x.nest for x in self.stencil.widest if x.nest is not None]
        cost = sum(len(nest.operands) + total_cost(nest.statements()) for nest in nests)
        work = (self.rows * self.row_bytes).udiv(8 * len(self.stencil.row_axes)) * steps * cost
        count = self.rows.udiv(spread.max(1)).min(work.udiv(GRAIN)).min(MAX_CHUNKS).max(1)
        count = is_tiled.select(count, 1)
        length = self.rows.udiv(count)
        is_cut = memref.alloca([MAX_CHUNKS], i1)

        def task(phase: Expr, first: Expr, last: Expr) -> None:
            is_early = phase == 0
            for number in for_range(first, last, attributes=_BUILT):
                is_first, place = number == first, [number.value]
                with when(is_early):
                    memref.Store((is_first & (number > 0)).value, is_cut, place)
                with when(is_early.select(is_first, Expr(memref.Load(is_cut, place)))):
                    cut = number * length
                    end = (last == count).select(whole.stop, last * length)
                    floor = (is_early & (number > 0)).select(cut, whole.floor)
                    stop, ceiling = is_early.select(end, cut + spread), is_early.select(FAR, cut)
                    sweep(_Region(cut, stop, floor, ceiling))

        phases = ((count > 1) & (spread > 0)).select(2, 1)
        for phase in for_range(0, phases, attributes=_BUILT):
            self.tasks.share(count, functools.partial(task, phase))

    def sweep(
        self, region: _Region, height: Expr, first: Value, last: Value, carried: Sequence[Value]
    ) -> None:
        def step(front: Expr, time: Value, *values: Value) -> list[Value]:
            mapping: dict[Any, Any] = dict(zip(self.arguments, (time, *values), strict=True))
            done, stop = Expr(time) - first, (front + height).min(region.stop)
            up, down = done * self.up.period, done * self.down.period

            def run(ops: list[Op]) -> None:
                for op in ops:
                    if (n := self.numbers.get(op)) is not None:
                        ahead, behind = up + self.up.lags[n], down + self.down.lags[n]
                        low, high = front - behind, stop - behind
                        if self.tasks.threads:
                            low = low.max(region.floor + ahead)
                            high = high.min(region.ceiling + ahead)
                        _run_between(self.stencil.statements[n], low, high, mapping)
                    elif op in self.stencil.branches:
                        sides = (functools.partial(run, _ops_of(side)) for side in op.regions)
                        scf.if_else(mapping.get(op.operands[0], op.operands[0]), *sides)
                    elif op not in self.feeders:
                        builder.insert(op.clone(mapping))

            run(_ops_of(self.loop.body))
            return [mapping.get(value, value) for value in self.yielded]

        for front in for_range(region.start, region.stop, height):
            for_loop(first, last, 1, carried, functools.partial(step, front))


def _run_between(statement: Statement, low: Expr, high: Expr, mapping: dict[Any, Any]) -> None:
    """Build the part of a statement whose positions are in a range."""
    position, nest = _value_of(statement.position, mapping), statement.nest
    with builder.located(statement.ops[-1].location):
        if nest is None or not statement.runs_over_rows:
            with when((low <= position) & (position < high)):
                for op in statement.ops:
                    builder.insert(op.clone(mapping))
            return
        extent = _row_count(statement, mapping)
        start, stop = (
            (bound - position).max(0).udiv(statement.step, round_up=statement.step > 1).min(extent)
            for bound in (low, high)
        )
        Tile([start], [(stop - start).max(0)]).copy(nest, mapping)


def _ops_of(region: Region) -> list[Op]:
    return [op for block in region.blocks for op in block if op is not block.last]


def _value_of(form: Form, mapping: dict[Any, Any]) -> Expr:
    return build_form(form.renamed({x: mapping.get(x, x) for x in form.atoms}))


def _row_count(statement: Statement, mapping: dict[Any, Any]) -> Expr:
    assert statement.nest is not None
    output, loops = statement.nest.writes[0].operand
    return Expr(memref.extent(mapping.get(output, output), loops.index(0)))


def _guarded(op: Op, condition: Expr, mapping: dict[Any, Any]) -> Sequence[Value]:
    """Build a load or a division, which gives zero if a check before it has failed."""
    return scf.if_else(
        condition,
        lambda: builder.insert(op.clone(dict(mapping))).results,
        lambda: [arith.constant(0, result.type) for result in op.results],
    )
