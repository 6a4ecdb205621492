"""Producer-consumer fusion: a temporary's elements are computed where they are used.

A consumer fuses its producers one by one, latest first. A view that it has of a temporary becomes
the same view of the producer's inputs.
"""

from __future__ import annotations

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
from dialects.transforms.fusion.code_motion import Motion
from dialects.transforms.fusion.destinations import guard_target
from dialects.transforms.fusion.nests import (
    FUSIBLE,
    MAX_BODY,
    MAX_OPERANDS,
    ArrayRef,
    InputRef,
    OpNest,
    counter,
    extents_agree,
    is_same_element,
)
from ir import builder
from ir.core import Block, Op, Value
from ir.remarks import Remark, remark

CHEAP = 4
"""The cost up to which several consumers each recompute an element, rather than load it."""
MAX_REPEATED = 48
"""The cost of storing and loading an element, which one consumer may spend on repeating work."""
TINY = 16
"""The size up to which a temporary costs less than a run-time test of overlap."""


Objections = dict[Value, Remark]
"""Why each of some temporaries was not fused."""


def fuse_expressions(block: Block, motion: Motion) -> None:
    """Make one op of each expression, without repeating work or fusing into assignments."""
    _fuse_all(block, motion, is_thorough=False)


def fuse_producers(block: Block, motion: Motion) -> Objections:
    """Also fuse into assignments, and repeat work that is cheaper than its storage."""
    return _fuse_all(block, motion, is_thorough=True)


def report(objections: Objections) -> None:
    """Explain the temporaries that no later step has removed either."""
    for temporary, reason in objections.items():
        if any(accessors(temporary)):
            remark(*reason)


def _fuse_all(block: Block, motion: Motion, is_thorough: bool) -> Objections:
    stored: Objections = {}
    op = block.last
    while op is not None:
        nest = (
            OpNest.of(op)
            if isinstance(op, FUSIBLE) and any(map(_is_allocated, op.inputs))
            else None
        )
        if nest is not None and (is_thorough or not _is_assignment(nest)):
            op = _Consumer(nest, motion, is_thorough, stored).fuse()
        op = op.prev
    return stored


def _is_allocated(value: Value) -> bool:
    return isinstance(origin(value).owner, memref.Allocation)


def _is_assignment(nest: OpNest) -> bool:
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


class LoopRange(NamedTuple):
    """The range of a producer's loop that a consumer's loop runs over."""

    loop: int | None
    along: AxisRange
    size: Index
    broadcast_to: Index | None


class _Consumer:
    def __init__(self, nest: OpNest, motion: Motion, is_thorough: bool, stored: Objections) -> None:
        self.nest, self.motion, self.is_thorough = nest, motion, is_thorough
        self.size = len(nest.statements())
        self.stored = stored
        """The temporaries that some later op has chosen to load."""
        self.shared_cost = 0
        """The cost of the fused work that other ops do too."""
        self.is_changed = False
        self.writers: dict[Value, Op | None] = {}
        """For each buffer read, the producer that is still to be tried."""
        self.hazards: list[Value] = []
        """The sources that only a test at run time can show to be apart from the target."""

    def fuse(self) -> Op:
        while (temporary := self.latest_temporary()) is not None:
            producer, self.writers[temporary] = OpNest.of(self.writers[temporary]), None
            if producer is not None and self.defines(producer, temporary):
                self.try_producer(producer, temporary)
        if not self.is_changed:
            return self.nest.op
        op = self.nest.commit(self.motion.slices)
        if self.hazards:
            guard_target(op, self.hazards, self.motion)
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

    def defines(self, producer: OpNest, temporary: Value) -> bool:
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

    def try_producer(self, producer: OpNest, temporary: Value) -> None:
        nest, slices = self.nest, self.motion.slices
        uses: dict[Hashable, list[InputRef]] = {}
        for read in nest.loads:
            if origin(read.operand.buffer) is temporary:
                uses.setdefault(read.operand.key(slices), []).append(read)
        seen = [reads[0].operand for reads in uses.values()]
        others = [op for op in accessors(temporary) if op not in (producer.op, nest.op)]
        objection = self.cost_objection(producer, seen, others) or self.order_objection(producer)
        if objection is None:
            with builder.before(nest.op):
                domains = [self.domain(producer, operand) for operand in seen]
                sources = [[_seen_along(r.operand, c) for r in producer.loads] for c in domains]
            objection = self.overlap_objection(producer, [s for row in sources for s in row])
        if objection is not None:
            sentence = f"stored in a temporary, since {objection}"
            self.stored.setdefault(temporary, Remark(producer.op.location, "fusion", sentence))
            return
        if not self.is_changed:
            nest.open()
            self.is_changed = True
        for reads, parts, operands in zip(uses.values(), domains, sources, strict=True):
            element = self.compute(producer, parts, operands)
            for read in reads:
                nest.replace_element(read.element, element)
                nest.reads.remove(read)
        self.hazards += self.hazards_among(producer, [s for row in sources for s in row])
        nest.inside.reads += producer.inside.reads
        nest.inside.events |= producer.inside.events
        line = nest.op.location.line
        remark(producer.op.location, "fusion", f"fused into the loop of line {line}")
        if others:
            self.shared_cost += total_cost(producer.statements())
        else:
            producer.op.erase()

    def cost_objection(
        self, producer: OpNest, seen: list[ArrayRef], others: list[Op]
    ) -> str | None:
        nest, statements, loads = self.nest, producer.statements(), producer.loads
        slices = [self.motion.slices.of(operand.buffer) for operand in seen]
        if any(base is not producer.op.outputs[0] for base, _ in slices):
            return "it is reshaped, or sliced after being broadcast"
        operand_count = len(nest.operands) + len(seen) * (len(loads) - 1)
        if operand_count > MAX_OPERANDS or self.size + len(seen) * len(statements) > MAX_BODY:
            return "the loop that uses it is large enough"
        cost, slowest = total_cost(statements), max(map(cost_of, statements), default=0)
        is_cheap = cost <= CHEAP and slowest < DIVISION and producer.inside == EffectSummary()
        is_free = is_cheap and not loads
        for operand, (_, ranges) in zip(seen, slices, strict=True):
            own_loops = producer.writes[0].operand.loops
            moving = [r for r, loop in zip(ranges, own_loops, strict=True) if loop is not None]
            loops = {operand.loops[along.axis] for along in moving if along.axis is not None}
            if not is_free and not loops.issuperset(range(nest.rank)):
                return "it is broadcast"
            is_whole = all(along.size is None and not along.is_broadcast for along in moving)
            is_once = len(seen) == 1 and not others and len(loops - {None}) == len(moving)
            if producer.inside.events and not (is_whole and is_once):
                return "it may raise"
        if others:
            full_inputs = sum(producer.spans(read.operand) for read in loads)
            can_share = all(
                isinstance(op, FUSIBLE) and op.parent is nest.op.parent for op in others
            )
            is_cheap = is_cheap and self.shared_cost + cost <= 2 * CHEAP and full_inputs <= 1
            is_stored = producer.op.outputs[0] in self.stored and not is_free
            if is_stored or not (self.is_thorough and can_share and is_cheap):
                return "it is used more than once"
        budget = MAX_REPEATED if self.is_thorough and slowest < LONG_DIVISION else 0
        if (len(seen) - 1) * (cost + len(loads) + len(producer.inside.reads)) > budget:
            return "each element is used several times"
        return None

    def order_objection(self, producer: OpNest) -> str | None:
        nest, motion, events = self.nest, self.motion, producer.inside.events
        if not motion.can_delay(producer.input_effects(), producer.op, nest.op):
            return "it must be computed before what follows it"
        if events and not may_interleave(events, nest.inside.events):
            return "it may raise"
        if events and not motion.are_local(nest.op.outputs):
            return "it may raise, and then nothing must have been written"
        return None

    def overlap_objection(self, producer: OpNest, sources: list[ArrayRef]) -> str | None:
        nest, motion = self.nest, self.motion
        if not extents_agree([*nest.operands, *sources]):
            return "its shape does not fit"
        hazards = self.hazards_among(producer, sources)
        (target, old, _), *others = nest.writes
        can_test = not others and not old.is_used and nest.spans(target)
        size = memref.type_of(target.buffer).size
        if hazards and (not can_test or (size is not None and size <= TINY)):
            return "it may overlap its target"
        if any(motion.is_likely_to_overlap(target.buffer, hazard) for hazard in hazards):
            return "it overlaps its target"
        return None

    def hazards_among(self, producer: OpNest, sources: list[ArrayRef]) -> list[Value]:
        """The sources that the consumer may overwrite too early, and that are too large to copy."""
        outputs = self.nest.op.outputs
        gathered = [b for b in producer.inside.reads if self.motion.any_overlap(outputs, [b])]
        large = (source for source in sources if len(source.moving()) == self.nest.rank)
        return [*gathered, *(source.buffer for source in large if self.is_overwritten(source))]

    def is_overwritten(self, source: ArrayRef) -> bool:
        """Whether the consumer may write an element of the source before it has read it."""
        return any(
            self.motion.may_overlap(target.buffer, source.buffer)
            and not is_same_element(self.motion, self.nest, target, source, or_apart=True)
            for target, _, _ in self.nest.writes
        )

    def domain(self, producer: OpNest, seen: ArrayRef) -> list[LoopRange]:
        temporary, own_loops = producer.writes[0].operand
        ranges = self.motion.slices.of(seen.buffer).ranges
        found = []
        for axis in map(own_loops.index, range(producer.rank)):
            along = ranges[axis]
            size = memref.extent(temporary, axis) if along.size is None else along.size
            loop = None if along.axis is None else seen.loops[along.axis]
            is_broadcast = along.is_broadcast and loop is not None
            target = memref.extent(seen.buffer, along.axis or 0) if is_broadcast else None
            found.append(LoopRange(loop, along, size, target))
        return found

    def compute(self, producer: OpNest, domain: list[LoopRange], sources: list[ArrayRef]) -> Value:
        """Copy the producer's body to the start of the consumer's, and give its element."""
        nest = self.nest
        mapping: dict[Any, Any] = {read.element: read.operand.buffer for read in producer.reads}
        for read, source in zip(producer.loads, sources, strict=True):
            if len(source.moving()) < nest.rank and self.is_overwritten(source):
                with builder.before(nest.op):
                    source = _snapshot(source)
            mapping[read.element] = nest.body.add_argument(read.element.type)
            nest.reads.append(InputRef(source, mapping[read.element]))
        with builder.at_start(nest.body, producer.op.location):
            for op in producer.statements():
                self.size += 1
                if isinstance(op, linalg.Index):
                    loop = producer.loop_numbers[op.dim]
                    mapping[op.result] = counter(None) if loop is None else _index(domain[loop])
                else:
                    builder.insert(op.clone(mapping))
        element: Value = mapping.get(producer.writes[0].new, producer.writes[0].new)
        return element


def _index(part: LoopRange) -> Value:
    """Build the producer's counter from the consumer's."""
    own = counter(part.loop)
    if part.broadcast_to is not None:
        own = (Expr(part.size) == 1).select(0, own).value
    return build_form(part.along.start + part.along.step * Form.of(own)).value


def _seen_along(source: ArrayRef, domain: Sequence[LoopRange]) -> ArrayRef:
    """Build the view of a producer's source that the consumer needs."""
    parts = [None if loop is None else domain[loop] for loop in source.loops]
    view = source.buffer
    if any(part and part.along.size is not None for part in parts):
        spans = [_span(view, axis, part) for axis, part in enumerate(parts)]
        view = memref.subview(view, *zip(*spans, strict=True))
    sizes = [part and part.broadcast_to for part in parts]
    if any(size is not None for size in sizes):
        view = _broadcast(view, sizes)
    return ArrayRef(view, tuple(part and part.loop for part in parts))


def _span(buffer: Value, axis: int, part: LoopRange | None) -> tuple[Index, Index, Index]:
    if part is None or part.along.size is None:
        return 0, memref.extent(buffer, axis), 1
    # The offset stays a value, since a number might be out of bounds for the type.
    step = 1 if part.along.step.constant == 1 else build_form(part.along.step).value
    return build_form(part.along.start).value, part.size, step


def _broadcast(buffer: Value, sizes: Sequence[Index | None]) -> Value:
    """A broadcast of a broadcast is one broadcast, to the later size."""
    if isinstance(inner := buffer.owner, py.Broadcast):
        buffer = inner.source
        sizes = [old if new is None else new for old, new in zip(inner.sizes, sizes, strict=True)]
    pairs = zip(sizes, memref.extents(buffer), strict=True)
    needed = [None if n is None or mixed.same(n, own) else n for n, own in pairs]
    return py.broadcast(buffer, needed)


def _snapshot(source: ArrayRef) -> ArrayRef:
    """Build a copy of a source. For one smaller than the result, that beats a temporary."""
    copy = memref.alloc(memref.extents(source.buffer), memref.type_of(source.buffer).element)
    linalg.copy(source.buffer, copy)
    return ArrayRef(copy, source.loops)
