"""Unroll and jam for loops that update an array again and again: `out += w[i, j] * image[...]`.

The loops stay as they are, with their checks and branches, but the update only joins a queue: the
scalars and offsets that vary are stored in tables. A function then does all the queued updates on
one tile of the output after another, several in each pass. Each element sees them in their order.
The queue is flushed when it is full, when the loops end, and before a check raises.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from typing_extensions import override

from dialects import func, linalg, memref, py, scf
from dialects.analysis.accesses import origin
from dialects.analysis.cost import total_cost
from dialects.analysis.invariance import hoist_before
from dialects.analysis.order import follows
from dialects.arith.expr import Expr
from dialects.py.attributes import COLD, GENERATED
from dialects.scf.builders import for_range, when
from dialects.transforms.fusion.code_motion import Motion
from dialects.transforms.fusion.in_place import is_spare
from dialects.transforms.fusion.locality.tasks import Tasks
from dialects.transforms.fusion.locality.updates import Update, match_update, varying
from dialects.transforms.fusion.merging import merge_dependents
from dialects.transforms.fusion.tiles import Tile, each_tile, widest_item
from ir import builder
from ir.attributes import UNIT
from ir.core import Block, Op, Value, clone_ops
from ir.remarks import remark

CAPACITY = 128
MAX_JAM = 9
"""How many arrays a pass may read, each through a register of its own."""
MAX_JAMMED_COST = 8
"""A costlier update does not wait for its loads and stores."""
TINY = 16
"""An update of no more elements than this is done at once, by a scalar loop."""


def jam_updates(module: Op, ops: list[linalg.Structured]) -> bool:
    """Queue those of the ops that allow it, and say whether any did."""
    motion = Motion(module)
    updates = [update for op in ops if (update := match_update(op, motion)) is not None]
    queues = [(_CarriedQueue if x.carried else _Queue)(x, motion) for x in updates]
    for block in [block for queue in queues for block in queue.build()]:
        merge_dependents(block, Motion(module))
    return bool(updates)


class _Cell:
    """A variable on the stack, which loops and branches therefore need not carry."""

    def __init__(self, first: Expr) -> None:
        self.buffer = memref.alloca([], first.type)
        self.set(first)

    def get(self) -> Expr:
        return Expr(memref.Load(self.buffer, []))

    def set(self, value: Expr) -> None:
        memref.Store(value.value, self.buffer, [])


class _Queue:
    """For an op that writes in place."""

    def __init__(self, update: Update, motion: Motion) -> None:
        self.update, self.op, self.loop = update, update.nest.op, update.loop
        around = [*self.op.ancestors()]
        self.loops = [x for x in around[: around.index(self.loop) + 1] if not isinstance(x, scf.If)]
        self.fills = [_fill_before(self.loop, output, motion) for output in self.firsts()]
        """The fill of each output, if it can wait for the first flush."""
        inputs = (read.operand.buffer for read in update.nest.loads)
        self.sources = {x: _unless_broadcast(x) for x in inputs if x not in update.olds}
        self.jammed: list[Block] = []

    def firsts(self) -> Sequence[Value]:
        """The outputs as they are before the loop."""
        return self.op.outputs

    def lasts(self) -> Sequence[Value]:
        """Build the outputs as they are after the loop."""
        hoist_before(self.loop, self.op.outputs)
        return self.op.outputs

    def build(self) -> list[Block]:
        """Replace the op. Gives the blocks of updates that are yet to be merged."""
        op, loop = self.op, self.loop
        self.views, scalars = varying(op, loop, list(self.sources.values()))
        with builder.before(loop):
            self.tables = {value: memref.alloca([CAPACITY], value.type) for value in scalars}
            self.length, self.is_unfilled = _Cell(Expr(0)), _Cell(Expr(any(self.fills)))
        with builder.after(loop, op.location), when(self.is_pending()):
            outputs = self.lasts()
            flush = Tasks(op, threads=False).call(lambda: self.run_all(outputs))
        with builder.before(op):
            self.dispatch(flush)
        for check in self.update.checks:
            with builder.before(check), when(py.build_failure(check)):
                builder.insert(flush.clone())
        for holder in self.loops:
            holder.set_attribute(GENERATED, UNIT)
        line = loop.location.line
        remark(op.location, "fusion", f"fused across the iterations of the loop of line {line}")
        for replaced in filter(None, (op, *self.fills)):
            replaced.erase()
        return self.jammed

    def dispatch(self, flush: func.Call) -> None:
        def run_now() -> None:
            with when(self.is_pending()):
                builder.insert(flush.clone())
            builder.insert(self.op.clone()).set_attribute(COLD, UNIT)

        scf.if_else(self.is_usual(self.sources), lambda: self.enqueue(flush), run_now)

    def is_pending(self) -> Expr:
        return self.is_unfilled.get() | (self.length.get() > 0)

    def is_usual(self, sources: dict[Value, Value]) -> Expr:
        """Whether the arrays are worth queueing, and no axis of these turns out to be repeated."""
        conditions = [Expr.product(memref.extents(self.op.outputs[0])) > TINY]
        for view, source in sources.items():
            pairs = zip(memref.extents(view), memref.extents(source), strict=True)
            conditions += [Expr(a) == b for a, b in pairs if view is not source and a is not b]
        return Expr.all(conditions)

    def enqueue(self, flush: func.Call, replaced: dict[Any, Any] | None = None) -> None:
        place = self.length.get()
        for value, table in self.tables.items():
            memref.Store(value, table, [place.value])
        self.length.set(place + 1)
        with when(place == CAPACITY - 1):
            builder.insert(flush.clone(replaced))

    def run_all(self, outputs: Sequence[Value]) -> None:
        nest, length, is_unfilled = self.update.nest, self.length.get(), self.is_unfilled.get()
        self.length.set(Expr(0))
        self.is_unfilled.set(Expr(False))
        targets = dict(zip(self.op.outputs, outputs, strict=True))
        targets |= {old: targets[output] for old, output in self.update.olds.items()}
        written = [x.operand._replace(buffer=targets[x.operand.buffer]) for x in nest.writes]
        extents = [memref.extent(outputs[0], written[0].loops.index(n)) for n in range(nest.rank)]
        jam = self.jam_factor()
        rest = length - length.urem(jam) if jam > 1 else Expr(0)
        # The last axis stays whole, so that the vectoriser can still collapse short ones.
        for tile in each_tile(extents, max(nest.rank - 1, 1), widest_item(nest)):
            parts = list(map(tile.part_of, written))
            with when(is_unfilled):
                for fill, part in zip(self.fills, parts, strict=True):
                    if fill is not None:
                        linalg.fill(fill.inputs[0], part)
            for first in for_range(0, rest, jam) if jam > 1 else ():
                *_, last = [self.run_one(tile, first + n, targets) for n in range(jam)]
                assert last.parent is not None
                self.jammed.append(last.parent)
            for place in for_range(rest, length):
                self.run_one(tile, place, targets)

    def jam_factor(self) -> int:
        """How many updates share a pass, so that the likely number of them takes few passes."""
        if total_cost(self.update.nest.statements()) > MAX_JAMMED_COST:
            return 1
        trips = [getattr(loop, "trip_count", None) for loop in self.loops]
        most = max(MAX_JAM // max(len(self.sources), 1), 1)
        if None in trips:
            # The taps of an odd square are one more than a multiple of 8.
            return min(8 if trips[1:] else 4, 1 << most.bit_length() - 1)
        count = min(math.prod(filter(None, trips)), CAPACITY)
        return min(range(1, most + 1), key=lambda jam: sum(divmod(count, jam)))

    def run_one(self, tile: Tile, place: Expr, targets: dict[Value, Value]) -> Op:
        mapping: dict[Any, Any] = {
            value: memref.Load(table, [place.value]).result for value, table in self.tables.items()
        }
        clone_ops(self.views, mapping)
        mapping |= {view: mapping.get(source, source) for view, source in self.sources.items()}
        outer = dict(tile.parts)
        copy = tile.copy(self.update.nest, mapping | targets)
        tile.parts = outer  # The new ones are visible in this loop alone.
        return copy


class _CarriedQueue(_Queue):
    """For `total = total + term`, which is in place once the loop owns a total of that shape."""

    def __init__(self, update: Update, motion: Motion) -> None:
        assert update.carried is not None
        self.carried = carried = update.carried
        self.first = origin(carried.loop.inits[carried.position], (memref.Cast,))
        self.result = carried.loop.results[carried.position]
        self.starts_own = is_spare(carried.loop, self.first)
        super().__init__(update, motion)

    @override
    def firsts(self) -> Sequence[Value]:
        return [self.first if self.starts_own else self.result]

    @override
    def lasts(self) -> Sequence[Value]:
        return [memref.cast(self.result, self.op.outputs[0].type)]

    @override
    def dispatch(self, flush: func.Call) -> None:
        (new,), carried = self.op.outputs, self.carried
        allocation = new.owner
        assert isinstance(allocation, memref.Alloc)
        with builder.before(self.loop):
            is_own = _Cell(Expr(self.starts_own))
        current = memref.cast(carried.before, self.result.type)

        def in_place() -> Value:
            self.enqueue(flush, {self.result: current})
            return memref.cast(current, new.type)

        def anew() -> Value:
            with when(self.is_pending()):
                builder.insert(flush.clone({self.result: current}))
            is_own.set(Expr(True))
            mapping: dict[Any, Any] = {}
            builder.insert(allocation.clone(mapping))
            copy = builder.insert(self.op.clone(mapping))
            copy.set_attribute(COLD, UNIT if self.starts_own else None)
            return copy.operands[-1]

        is_usual = self.is_usual({**self.sources, new: carried.before}) & is_own.get()
        (chosen,) = scf.if_else(is_usual, in_place, anew)
        new.replace_uses(chosen, where=lambda user: follows(user, self.op))


def _unless_broadcast(buffer: Value) -> Value:
    """What an operand is, if none of its dynamic extents turns out to be 1 and is repeated."""
    view = buffer.owner
    if not isinstance(view, py.Broadcast):
        return buffer
    shape = memref.type_of(view.source).shape
    return view.source if all(shape[axis] is None for axis in view.axes) else buffer


def _fill_before(loop: Op, output: Value, motion: Motion) -> linalg.Fill | None:
    if not isinstance(output.owner, memref.Alloc):
        return None
    for fill in output.users:
        is_earlier = fill.parent is loop.parent and fill is not loop and fill.is_before(loop)
        if is_earlier and isinstance(fill, linalg.Fill):
            return fill if motion.can_delay(motion.effects(fill), fill, loop) else None
    return None
