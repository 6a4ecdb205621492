"""The loops that replace the original: over blocks of iterations, and then over what is left."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

from dialects import arith, memref, scf, vector
from dialects.analysis.effects import may_raise
from dialects.arith.expr import Expr
from dialects.scf.builders import flatten, for_loop, if_else, while_loop
from dialects.scf.editing import inline
from dialects.transforms import simd
from dialects.transforms.loops.early_exit import exit_early
from dialects.transforms.spmd.divergence import Divergence
from dialects.transforms.spmd.emit import NOT_TRANSFORMED, LaneEmitter
from dialects.transforms.spmd.nest import Nest
from dialects.transforms.spmd.phases import Phase
from dialects.transforms.vectorize.lanes import broadcast, inputs_of, lane_numbers
from ir import builder
from ir.core import Op, Value, clone_ops
from ir.types import i1, i8

MAX_PRIVATE = 1 << 17
"""The most elements that the lanes' copies of a private buffer may have together."""


def put_on_lanes(nest: Nest, lanes: int) -> None:
    """Run the interior in blocks. The original runs the borders, and all that follows a failure."""
    original, blocks = nest.original, _Blocks(nest, lanes)
    results = original.results
    lower, upper, step, *inits = original.operands
    users = {user for result in results for user in result.users}

    def in_order(start: Value, stop: Value, carried: Sequence[Value]) -> Sequence[Value]:
        builder.insert(original.detach()).set_operands([start, stop, step, *carried])
        return results

    with builder.before(nest.loop):
        start, stop = blocks.prepare()
        if nest.interior.has_lower_border:
            # Two turns, so that one copy of the original serves both borders.
            def turn(number: Value, done: Value, *carried: Value) -> Sequence[Value]:
                is_first = Expr(number) == 0
                carried = tuple(in_order(done, is_first.select(start, upper).value, carried))
                return if_else(
                    is_first, lambda: blocks.run(start, stop, carried), lambda: [done, *carried]
                )

            finals = for_loop(0, 2, 1, [lower, *inits], turn, attributes=NOT_TRANSFORMED)[1:]
            for result, final in zip(results, finals, strict=True):
                result.replace_uses(final, users.__contains__)
        else:
            done, *carried = blocks.run(start, stop, inits)
            in_order(done, upper, carried)
    nest.loop.discard()
    inline(nest.holder.regions[0], nest.holder)
    nest.holder.erase()


class _Blocks:
    def __init__(self, nest: Nest, lanes: int) -> None:
        self.nest, self.loop, self.lanes = nest, nest.loop, lanes
        self.values: dict[Any, Any] = {}
        phases = nest.phases
        stores = [store for op in phases.of for store in phases.shared_stores(op)]
        self.is_idempotent = not any(map(phases.rereads, stores))
        self.overlaps = self._can_overlap()
        """Whether the last block starts early, so as to end with the range."""
        self.ops = phases.distribute()
        self.serial = [value for value in self.loop.carried if value not in nest.reductions]
        self.yielded = dict(zip(self.loop.carried, self.loop.yielded, strict=True))
        needed = [value for op in self.ops.get(Phase.TAIL, ()) for value in inputs_of(op)]
        early = {self.loop.variable}.union(
            *(op.results for phase, ops in self.ops.items() if phase < Phase.TAIL for op in ops)
        )
        needed += [self.yielded[value] for value in self.serial]
        self.crossing = [value for value in dict.fromkeys(needed) if value in early]
        """What the tail needs of the lanes."""
        self.divergence = Divergence(self.loop, nest.private)
        self.spills: dict[Value, Value] = {}

    def _can_overlap(self) -> bool:
        """Lanes that were done before may read what they wrote then. So they must write nothing."""
        phases = self.nest.phases
        if phases.holding(Phase.TAIL) or len(self.nest.reductions) < len(self.loop.carried):
            return False
        if self.is_idempotent:
            return True
        loops = [op for op in self.loop.body.walk() if isinstance(op, scf.For | scf.While)]
        return (
            not any(map(phases.shared_stores, phases.holding(Phase.ATTEMPT)))
            and not any(op.regions for op in phases.holding(Phase.COMMIT))
            and not any(map(self.nest.divergence.diverges, loops))
        )

    def prepare(self) -> tuple[Expr, Expr]:
        """Build the buffers, and the range of iterations that may go on lanes."""
        start, stop = self.nest.interior.build_range()
        fits = (start < stop) & (stop - start).compare("uge", self.lanes)
        shapes = {buffer: [*map(Expr, memref.extents(buffer))] for buffer in self.nest.private}
        for shape in shapes.values():
            size = Expr(self.lanes)
            for extent in shape:
                fits &= extent.compare("ule", MAX_PRIVATE)
                fits &= (size := size * extent) <= MAX_PRIVATE
        for buffer, shape in shapes.items():
            sizes = [n.folded if n.known is not None else fits.select(n, 0).folded for n in shape]
            self.values[buffer] = memref.alloc([*sizes, self.lanes], memref.type_of(buffer).element)
        for value in filter(self.divergence.is_varying, self.crossing):
            self.spills[value] = memref.alloc([self.lanes], i8 if value.type is i1 else value.type)
        return start, fits.select(stop, start)

    def run(self, start: Expr, stop: Expr, inits: Sequence[Value]) -> list[Value]:
        """Build the loop over blocks. Gives the first iteration not done, and what it carries."""
        loop, reductions = self.loop, self.nest.reductions
        initial = dict(zip(loop.carried, inits, strict=True))
        begun = initial | {
            v: broadcast(r.start(initial[v]), self.lanes) for v, r in reductions.items()
        }

        def goes_on(done: Value, passed: Value, *_: Value) -> Expr:
            left = stop - done
            return Expr(passed) & left.compare("uge", 1 if self.overlaps else self.lanes)

        def block(done: Value, _: Value, *carried: Value) -> Sequence[Value]:
            first = Expr(done).min(stop - self.lanes) if self.overlaps else Expr(done)
            passed, after = self._attempt(first, done, carried)
            before = [done, *carried]
            done, *carried = flatten(map(Expr(passed).select, after, before))  # type: ignore[assignment]
            return [done, passed, *carried]

        done, _, *ends = while_loop(
            [start.value, Expr(True).value, *begun.values()], goes_on, block
        )
        finals = dict(zip(loop.carried, ends, strict=True))
        for value, reduction in reductions.items():
            parts = vector.ToElements(finals[value]).results
            finals[value] = functools.reduce(reduction.combine, parts, initial[value])
        return [done, *finals.values()]

    def _attempt(
        self, first: Expr, done: Value, carried: Sequence[Value]
    ) -> tuple[Value, Sequence[Value]]:
        """Build a block. Gives whether it passed and, if so, the state of the loop after it."""
        holder = scf.ExecuteRegion([])
        body = holder.regions[0].entry
        old = dict(zip(self.loop.carried, carried, strict=True))
        values = self.values | old | {self.loop.variable: first.value}
        emitter = LaneEmitter(self.lanes, values, self.divergence, may_raise(self.loop))
        with builder.at_end(body, self.loop.location):
            emitter.run(self.ops.get(Phase.ATTEMPT, ()))
            emitter.flush()
            emitter.limits_trips = False
            fresh = Expr(True)
            if self.overlaps:
                fresh = Expr(lane_numbers(self.lanes)) >= broadcast(
                    (done - first).value, self.lanes
                )
                emitter.mask = None if self.is_idempotent else fresh.value
            emitter.run(self.ops.get(Phase.COMMIT, ()))
            new = self._tail(emitter, [old[value] for value in self.serial])
            for value in self.nest.reductions:
                new[value] = fresh.select(emitter.wide(self.yielded[value]), old[value]).value
            scf.Yield([(first + self.lanes).value, *(new[value] for value in old)])
        passed = exit_early(body, emitter.exits)
        after = inline(holder.regions[0], holder)
        holder.erase()
        return passed, after

    def _tail(self, emitter: LaneEmitter, inits: Sequence[Value]) -> dict[Value, Value]:
        ops: Sequence[Op] = self.ops.get(Phase.TAIL, ())
        if not ops and not inits:
            return {}
        for value, spill in self.spills.items():
            whole = Expr(emitter.wide(value))
            simd.store(
                (whole.cast(arith.ExtUI, i8) if value.type is i1 else whole).value, spill, [Expr(0)]
            )

        def of_lane(value: Value, lane: Value) -> Value:
            if value in self.spills:
                found = Expr(memref.Load(self.spills[value], [lane]))
                return (found != 0 if value.type is i1 else found).value
            if self.divergence.is_uniform(value):
                return emitter.get(value)
            offset = arith.resize((emitter.stride_of(value) * lane).value, value.type)
            return (Expr(emitter.get(value)) + offset).value

        def one_lane(lane: Value, *carried: Value) -> list[Value]:
            mapping = {value: of_lane(value, lane) for value in self.crossing}
            mapping.update(zip(self.serial, carried, strict=True))
            clone_ops(ops, mapping)
            return [mapping.get(self.yielded[value], self.yielded[value]) for value in self.serial]

        return dict(zip(self.serial, for_loop(0, self.lanes, 1, inits, one_lane), strict=True))
