"""Computing the elements of a temporary where they are used, so that it is never stored.

A consumer takes in its producers one by one, latest first. Whatever view it has of a temporary,
it takes of that temporary's own sources instead.
"""

from __future__ import annotations

import math
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

from dialects import linalg, memref, py
from dialects.analysis.accesses import accessors, origin
from dialects.analysis.cost import DIVISION, LONG_DIVISION, cost_of, total_cost
from dialects.analysis.effects import EffectSummary, may_interleave
from dialects.analysis.linear_forms import Form, build_form
from dialects.analysis.views import AxisRange
from dialects.arith.expr import Expr
from dialects.shaped import mixed
from dialects.shaped.mixed import Index
from dialects.transforms.fusion.motion import Motion
from dialects.transforms.fusion.nests import (
    MAX_BODY,
    MAX_OPERANDS,
    OPEN,
    Nest,
    Operand,
    Read,
    counter,
    extents_agree,
    is_in_step,
)
from dialects.transforms.fusion.targets import guard_target
from ir import builder
from ir.core import Block, Op, Value
from ir.remarks import Remark, remark

CHEAP = 4
"""The cost up to which each of several consumers had better compute an element than load it."""
MAX_REPEATED = 48
"""The cost of storing and loading an element, which one consumer may spend on repeating work."""
TINY = 16
"""So few elements that a temporary for them costs less than a test."""


Objections = dict[Value, Remark]
"""Why each of some temporaries was not fused."""


def fuse_expressions(block: Block, motion: Motion) -> None:
    """Make one op of each expression. No work is repeated, and no assignment joins in yet."""
    _sweep(block, motion, is_thorough=False)


def fuse_producers(block: Block, motion: Motion) -> Objections:
    """Also fuse into assignments, and repeat work that is cheaper than its storage."""
    return _sweep(block, motion, is_thorough=True)


def report(objections: Objections) -> None:
    """Explain the temporaries that no later step has removed either."""
    for temporary, reason in objections.items():
        if any(accessors(temporary)):
            remark(*reason)


def _sweep(block: Block, motion: Motion, is_thorough: bool) -> Objections:
    stored: Objections = {}
    op = block.last
    while op is not None:
        nest = Nest.of(op) if isinstance(op, OPEN) and any(map(_is_allocated, op.inputs)) else None
        if nest is not None and (is_thorough or not _is_assignment(nest)):
            op = _Consumer(nest, motion, is_thorough, stored).run()
        op = op.prev
    return stored


def _is_allocated(value: Value) -> bool:
    return isinstance(origin(value).owner, memref.Allocation)


def _is_assignment(nest: Nest) -> bool:
    return nest.is_parallel and any(_writer_of(out) is not nest.op for out in nest.op.outputs)


def _writer_of(buffer: Value) -> linalg.Structured | None:
    """The op that writes an allocation, if it is the only one that could."""
    if not isinstance(buffer.owner, memref.Allocation):
        return None
    writer = None
    for user in accessors(buffer):
        if isinstance(user, linalg.Structured):
            if any(origin(output) is buffer for output in user.outputs):
                if writer not in (None, user):
                    return None
                writer = user
        elif not isinstance(user, memref.Load):
            return None
    return writer


class Course(NamedTuple):
    """How one loop of a producer goes, as seen from a consumer."""

    loop: int | None
    run: AxisRange
    size: Index
    """Of the run."""
    stretched_to: Index | None


class _Consumer:
    def __init__(self, nest: Nest, motion: Motion, is_thorough: bool, stored: Objections) -> None:
        self.nest, self.motion, self.is_thorough = nest, motion, is_thorough
        self.size = len(nest.statements())
        self.stored = stored
        """The temporaries that some later op has chosen to load."""
        self.shared_cost = 0
        """Of the work taken in that other ops do too."""
        self.is_changed = False
        self.writers: dict[Value, Op | None] = {}
        """For each buffer read, the producer that is still to be tried."""
        self.rivals: list[Value] = []
        """The sources that only a test at run time can show to be apart from the target."""

    def run(self) -> Op:
        while (temporary := self.latest_temporary()) is not None:
            producer, self.writers[temporary] = Nest.of(self.writers[temporary]), None
            if producer is not None and self.defines(producer, temporary):
                self.try_producer(producer, temporary)
        if not self.is_changed:
            return self.nest.op
        op = self.nest.commit(self.motion.slices)
        if self.rivals:
            guard_target(op, self.rivals, self.motion)
        return op

    def latest_temporary(self) -> Value | None:
        latest: tuple[Op, Value] | None = None
        for read in self.nest.loads:
            buffer = origin(read.operand.buffer)
            if buffer not in self.writers:
                self.writers[buffer] = _writer_of(buffer)
            writer = self.writers[buffer]
            if writer is None or writer.parent is not self.nest.op.parent:
                continue
            if latest is None or latest[0].is_before(writer):
                latest = writer, buffer
        return latest and latest[1]

    def defines(self, producer: Nest, temporary: Value) -> bool:
        """Whether the op gives each element of the buffer its one and only value."""
        (operand, old, _), *others = producer.writes
        if others or old.is_used or operand.buffer is not temporary:
            return False
        shape = memref.type_of(temporary).shape
        if any(n != 1 for loop, n in zip(operand.loops, shape, strict=True) if loop is None):
            return False
        sources = producer.input_effects().reads
        is_elementwise = producer.is_parallel and producer.spans(operand)
        is_earlier = producer.op.is_before(self.nest.op)
        return is_elementwise and is_earlier and temporary not in map(origin, sources)

    def try_producer(self, producer: Nest, temporary: Value) -> None:
        nest, places = self.nest, self.motion.slices
        uses: dict[Hashable, list[Read]] = {}
        for read in nest.loads:
            if origin(read.operand.buffer) is temporary:
                uses.setdefault(read.operand.key(places), []).append(read)
        seen = [reads[0].operand for reads in uses.values()]
        others = [op for op in accessors(temporary) if op not in (producer.op, nest.op)]
        objection = self.cost_objection(producer, seen, others) or self.order_objection(producer)
        if objection is None:
            with builder.before(nest.op):
                courses = [self.courses(producer, operand) for operand in seen]
                sources = [[_seen_along(r.operand, c) for r in producer.loads] for c in courses]
            objection = self.overlap_objection(producer, [s for row in sources for s in row])
        if objection is not None:
            sentence = f"stored in a temporary, since {objection}"
            self.stored.setdefault(temporary, Remark(producer.op.location, "fusion", sentence))
            return
        if not self.is_changed:
            nest.open()
            self.is_changed = True
        for reads, course, operands in zip(uses.values(), courses, sources, strict=True):
            element = self.compute(producer, course, operands)
            for read in reads:
                nest.replace_element(read.element, element)
                nest.reads.remove(read)
        self.rivals += self.rivals_among(producer, [source for row in sources for source in row])
        nest.inside.reads += producer.inside.reads
        nest.inside.events |= producer.inside.events
        line = nest.op.location.line
        remark(producer.op.location, "fusion", f"fused into the loop of line {line}")
        if others:
            self.shared_cost += total_cost(producer.statements())
        else:
            producer.op.erase()

    def cost_objection(self, producer: Nest, seen: list[Operand], others: list[Op]) -> str | None:
        nest, statements, loads = self.nest, producer.statements(), producer.loads
        places = [self.motion.slices.of(operand.buffer) for operand in seen]
        if any(base is not producer.op.outputs[0] for base, _ in places):
            return "it is reshaped, or sliced after being broadcast"
        operand_count = len(nest.operands) + len(seen) * (len(loads) - 1)
        if operand_count > MAX_OPERANDS or self.size + len(seen) * len(statements) > MAX_BODY:
            return "the loop that uses it is large enough"
        cost, slowest = total_cost(statements), max(map(cost_of, statements), default=0)
        is_cheap = cost <= CHEAP and slowest < DIVISION and producer.inside == EffectSummary()
        is_free = is_cheap and not loads
        for operand, (_, runs) in zip(seen, places, strict=True):
            own_loops = producer.writes[0].operand.loops
            moving = [r for r, loop in zip(runs, own_loops, strict=True) if loop is not None]
            loops = {operand.loops[run.axis] for run in moving if run.axis is not None}
            if not is_free and not loops.issuperset(range(nest.rank)):
                return "it is broadcast"
            is_whole = all(run.size is None and not run.is_broadcast for run in moving)
            is_once = len(seen) == 1 and not others and len(loops - {None}) == len(moving)
            if producer.inside.events and not (is_whole and is_once):
                return "it may raise"
        if others:
            streams = sum(producer.spans(read.operand) for read in loads)
            can_share = all(isinstance(op, OPEN) and op.parent is nest.op.parent for op in others)
            is_cheap = is_cheap and self.shared_cost + cost <= 2 * CHEAP and streams <= 1
            is_stored = producer.op.outputs[0] in self.stored and not is_free
            if is_stored or not (self.is_thorough and can_share and is_cheap):
                return "it is used more than once"
        budget = MAX_REPEATED if self.is_thorough and slowest < LONG_DIVISION else 0
        if (len(seen) - 1) * (cost + len(loads) + len(producer.inside.reads)) > budget:
            return "each element is used several times"
        return None

    def order_objection(self, producer: Nest) -> str | None:
        nest, motion, events = self.nest, self.motion, producer.inside.events
        if not motion.can_delay(producer.input_effects(), producer.op, nest.op):
            return "it must be computed before what follows it"
        if events and not may_interleave(events, nest.inside.events):
            return "it may raise"
        if events and not motion.are_local(nest.op.outputs):
            return "it may raise, and then nothing must have been written"
        return None

    def overlap_objection(self, producer: Nest, sources: list[Operand]) -> str | None:
        nest, motion = self.nest, self.motion
        if not extents_agree([*nest.operands, *sources]):
            return "its shape does not fit"
        rivals = self.rivals_among(producer, sources)
        (target, old, _), *others = nest.writes
        can_test = not others and not old.is_used and nest.spans(target)
        if rivals and (not can_test or _is_tiny(target.buffer)):
            return "it may overlap its target"
        if any(motion.is_likely_to_overlap(target.buffer, rival) for rival in rivals):
            return "it overlaps its target"
        return None

    def rivals_among(self, producer: Nest, sources: list[Operand]) -> list[Value]:
        """What the consumer may overwrite too early, and is too large to set aside."""
        outputs = self.nest.op.outputs
        gathered = [b for b in producer.inside.reads if self.motion.any_overlap(outputs, [b])]
        large = (source for source in sources if len(source.moving()) == self.nest.rank)
        return [*gathered, *(source.buffer for source in large if self.is_overwritten(source))]

    def is_overwritten(self, source: Operand) -> bool:
        """Whether the consumer may write an element of the source before it has read it."""
        return any(
            self.motion.may_overlap(target.buffer, source.buffer)
            and not is_in_step(self.motion, self.nest, target, source)
            for target, _, _ in self.nest.writes
        )

    def courses(self, producer: Nest, seen: Operand) -> list[Course]:
        temporary, own_loops = producer.writes[0].operand
        runs = self.motion.slices.of(seen.buffer).ranges
        found = []
        for axis in map(own_loops.index, range(producer.rank)):
            run = runs[axis]
            size = memref.extent(temporary, axis) if run.size is None else run.size
            loop = None if run.axis is None else seen.loops[run.axis]
            is_broadcast = run.is_broadcast and loop is not None
            target = memref.extent(seen.buffer, run.axis or 0) if is_broadcast else None
            found.append(Course(loop, run, size, target))
        return found

    def compute(self, producer: Nest, courses: list[Course], sources: list[Operand]) -> Value:
        """Copy the producer's body to the start of the consumer's, and give its element."""
        nest = self.nest
        mapping: dict[Any, Any] = {read.element: read.operand.buffer for read in producer.reads}
        for read, source in zip(producer.loads, sources, strict=True):
            if len(source.moving()) < nest.rank and self.is_overwritten(source):
                with builder.before(nest.op):
                    source = _snapshot(source)
            mapping[read.element] = nest.body.add_argument(read.element.type)
            nest.reads.append(Read(source, mapping[read.element]))
        with builder.at_start(nest.body, producer.op.location):
            for op in producer.statements():
                self.size += 1
                if isinstance(op, linalg.Index):
                    loop = producer.loop_numbers[op.dim]
                    mapping[op.result] = counter(None) if loop is None else _index(courses[loop])
                else:
                    builder.insert(op.clone(mapping))
        element: Value = mapping.get(producer.writes[0].new, producer.writes[0].new)
        return element


def _is_tiny(buffer: Value) -> bool:
    shape = memref.type_of(buffer).shape
    return None not in shape and math.prod(filter(None, shape)) <= TINY


def _index(course: Course) -> Value:
    """Build the producer's counter from the consumer's."""
    own = counter(course.loop)
    if course.stretched_to is not None:
        own = (Expr(course.size) == 1).select(0, own).value
    return build_form(course.run.start + course.run.step * Form.of(own)).value


def _seen_along(source: Operand, courses: Sequence[Course]) -> Operand:
    """Build the view of a producer's source that the consumer needs."""
    along = [None if loop is None else courses[loop] for loop in source.loops]
    view = source.buffer
    if any(course and course.run.size is not None for course in along):
        spans = [_span(view, axis, course) for axis, course in enumerate(along)]
        view = memref.subview(view, *zip(*spans, strict=True))
    sizes = [course and course.stretched_to for course in along]
    if any(size is not None for size in sizes):
        view = _stretched(view, sizes)
    return Operand(view, tuple(course and course.loop for course in along))


def _span(buffer: Value, axis: int, course: Course | None) -> tuple[Index, Index, Index]:
    if course is None or course.run.size is None:
        return 0, memref.extent(buffer, axis), 1
    # The offset stays a value, since a number might be out of bounds for the type.
    step = 1 if course.run.step.constant == 1 else build_form(course.run.step).value
    return build_form(course.run.start).value, course.size, step


def _stretched(buffer: Value, sizes: Sequence[Index | None]) -> Value:
    """Stretching twice is stretching once, to the later size."""
    if isinstance(inner := buffer.owner, py.Broadcast):
        buffer = inner.source
        sizes = [old if new is None else new for old, new in zip(inner.sizes, sizes, strict=True)]
    pairs = zip(sizes, memref.extents(buffer), strict=True)
    return py.broadcast(
        buffer, [None if n is None or mixed.same(n, own) else n for n, own in pairs]
    )


def _snapshot(source: Operand) -> Operand:
    """A copy of a source that is smaller than the result, and so cheaper to set aside."""
    copy = memref.alloc(memref.extents(source.buffer), memref.type_of(source.buffer).element)
    linalg.copy(source.buffer, copy)
    return Operand(copy, source.loops)
