"""A structured op on memrefs, taken apart so that others can be joined to it."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from dialects import linalg, memref
from dialects.analysis.effects import EffectSummary, summarize
from dialects.analysis.views import Slices
from dialects.py.attributes import COLD
from dialects.shaped.mixed import Index, as_value
from dialects.transforms.fusion.motion import Motion
from ir import builder, traits
from ir.affine import AffineConstant, AffineDim, AffineMap
from ir.core import Block, BlockArgument, Op, Value
from ir.types import MemRefType, i8

Loops = tuple[int | None, ...]

MAX_OPERANDS = 48
MAX_BODY = 400

OPEN = (
    linalg.Generic,
    linalg.Reduce,
    linalg.Fill,
    linalg.Copy,
    linalg.Map,
    linalg.Transpose,
    linalg.Broadcast,
)
"""The ops that take part in fusion. Products keep their names, to get routines of their own."""


class Operand(NamedTuple):
    buffer: Value
    loops: Loops
    """The loop that runs along each axis. None stays at index 0."""

    def key(self, places: Slices) -> Hashable:
        """Equal for operands that give the same element at each point."""
        base, runs = places.of(self.buffer)
        parts: list[Hashable] = [base]
        for run in runs:
            loop = None if run.axis is None else self.loops[run.axis]
            stretch = run.is_broadcast and (run.size,)
            parts.append(run.start if loop is None else (loop, run.start, run.step, stretch))
        return tuple(parts)

    def moving(self) -> set[int]:
        return {loop for loop in self.loops if loop is not None}

    def renumbered(self, loops: Sequence[int | None]) -> Operand:
        return Operand(self.buffer, tuple(None if n is None else loops[n] for n in self.loops))


class Read(NamedTuple):
    operand: Operand
    element: BlockArgument


class Write(NamedTuple):
    operand: Operand
    old: BlockArgument
    new: Value


@dataclass
class Nest:
    """Loops of extent 1 are left out. Changes take effect, all at once, in `commit`."""

    op: linalg.Structured
    iterators: list[str]
    loop_numbers: Loops
    """What each loop of the op is called here."""
    reads: list[Read]
    writes: list[Write]
    inside: EffectSummary
    """Of the body alone."""

    @staticmethod
    def of(op: Op | None) -> Nest | None:
        return Nest.of_any(op) if isinstance(op, OPEN) else None

    @staticmethod
    def of_any(op: linalg.Structured) -> Nest | None:
        """Also of an op that must keep its name."""
        if op.on_tensors or COLD in op.attributes:
            return None
        extents = op.static_extents()
        kept = [loop for loop, extent in enumerate(extents) if extent != 1]
        numbers = tuple(kept.index(loop) if loop in kept else None for loop in range(len(extents)))
        operands = []
        for value, indexing_map in zip(op.operands, op.indexing_maps, strict=True):
            if not all(isinstance(e, AffineDim) or e is _FIRST for e in indexing_map.results):
                return None
            loops = [e.position if isinstance(e, AffineDim) else None for e in indexing_map.results]
            operands.append(Operand(value, tuple(loops)).renumbered(numbers))
        inside = summarize(op.body)
        if inside.writes or inside.is_unknown:
            return None
        count, iterators = len(op.inputs), op.iterator_types
        reads = list(map(Read, operands[:count], op.body.arguments))
        writes = list(map(Write, operands[count:], op.body.arguments[count:], op.yielded))
        return Nest(op, [iterators[loop] for loop in kept], numbers, reads, writes, inside)

    @property
    def body(self) -> Block:
        return self.op.body

    @property
    def rank(self) -> int:
        return len(self.iterators)

    @property
    def is_parallel(self) -> bool:
        return linalg.REDUCTION not in self.iterators

    @property
    def loads(self) -> list[Read]:
        """The reads that fetch something from memory."""
        return [read for read in self.reads if is_memref(read.operand.buffer) and self.uses(read)]

    @property
    def operands(self) -> list[Operand]:
        return [read.operand for read in self.reads] + [write.operand for write in self.writes]

    def uses(self, read: Read) -> bool:
        return read.element.is_used or any(write.new is read.element for write in self.writes)

    def statements(self) -> list[Op]:
        return list(self.body)[:-1]

    def spans(self, operand: Operand) -> bool:
        """Whether each point of the loops has an element of its own."""
        moving = [loop for loop in operand.loops if loop is not None]
        return sorted(moving) == list(range(self.rank))

    def input_effects(self) -> EffectSummary:
        """What it takes to compute the new elements, without storing them."""
        reads = [read.operand.buffer for read in self.loads]
        return EffectSummary([*reads, *self.inside.reads], [], self.inside.events)

    def extent(self, loop: int) -> Index:
        """Build the trip count of a loop."""
        axes = self.op.loop_axes()[self.loop_numbers.index(loop)]
        buffer, axis = min(axes, key=lambda pair: memref.type_of(pair[0]).shape[pair[1]] is None)
        return memref.extent(buffer, axis)

    def replace_element(self, old: Value, new: Value) -> None:
        old.replace_uses(new)
        self.writes = [w._replace(new=new) if w.new is old else w for w in self.writes]

    def replace_counters(self, counter: Callable[[int | None], Value]) -> None:
        """Put `counter(loop)` in place of each `linalg.index`."""
        for op in self.op.index_ops():
            with builder.before(op):
                self.replace_element(op.result, counter(self.loop_numbers[op.dim]))
            op.erase()

    def open(self) -> None:
        """Make the body ready for others' statements: it counts by the numbers used here."""
        if None in self.loop_numbers:
            self.replace_counters(counter)

    def commit(self, places: Slices) -> linalg.Structured:
        """Replace the op, after `open` and any changes, by one that does what the nest says."""
        self._drop_needless_reads(places)
        body, old = self.body, self.op
        assert body.last is not None
        with builder.before(old):
            self._carry_extents()
            body.last.set_operands([write.new for write in self.writes])
            body.set_arguments([read.element for read in self.reads] + [w.old for w in self.writes])
            new = self._named() or linalg.Generic(
                [read.operand.buffer for read in self.reads],
                [write.operand.buffer for write in self.writes],
                [_indexing_map(self.rank, operand.loops) for operand in self.operands],
                self.iterators,
                old.regions[0].take(),
            )
        old.erase()
        return new

    def _drop_needless_reads(self, places: Slices) -> None:
        assert self.body.last is not None
        self.body.last.set_operands([write.new for write in self.writes])
        for op in reversed(self.statements()):
            if op.traits & traits.NO_EFFECTS and not any(r.is_used for r in op.results):
                op.erase()
        distinct: dict[Hashable, Read] = {}
        for read in filter(self.uses, self.reads):
            buffer = read.operand.buffer
            if not is_memref(buffer):
                self.replace_element(read.element, buffer)
            elif (first := distinct.setdefault(read.operand.key(places), read)) is not read:
                self.replace_element(read.element, first.element)
        self.reads = list(distinct.values())

    def _carry_extents(self) -> None:
        """A loop takes its extent from an operand, so one that has none left gets a dummy."""
        moving = set().union(*(operand.moving() for operand in self.operands))
        if lacking := tuple(loop for loop in range(self.rank) if loop not in moving):
            sizes = [self.extent(loop) for loop in lacking]
            dummy = memref.reinterpret(memref.alloc([], i8), 0, sizes, [0] * len(sizes))
            self.reads.append(Read(Operand(dummy, lacking), self.body.add_argument(i8)))

    def _named(self) -> linalg.Structured | None:
        (target, loops), _, new = self.writes[0]
        is_plain = self.body.first is self.body.last and loops == tuple(range(self.rank))
        if len(self.writes) > 1 or not is_plain:
            return None
        if new.block is not self.body:
            return linalg.fill(new, target)
        is_copy = [(read.operand.loops, read.element) for read in self.reads] == [(loops, new)]
        return linalg.copy(self.reads[0].operand.buffer, target) if is_copy else None


_FIRST = AffineConstant(0)


def _indexing_map(rank: int, loops: Loops) -> AffineMap:
    return AffineMap(rank, 0, tuple(_FIRST if loop is None else AffineDim(loop) for loop in loops))


def is_memref(value: Value) -> bool:
    return isinstance(value.type, MemRefType)


def counter(loop: int | None) -> Value:
    return as_value(0) if loop is None else linalg.Index(loop).result


def extents_agree(operands: Iterable[Operand]) -> bool:
    """Whether the types allow one op to have these. They may not, behind a check that fails."""
    extents: dict[int | None, int] = {}
    for buffer, loops in operands:
        shape = buffer.type.shape if isinstance(buffer.type, MemRefType) else ()
        for loop, extent in zip(loops, shape, strict=True):
            if loop is None or extent is None:
                if extent == 0:
                    return False
            elif extents.setdefault(loop, extent) != extent:
                return False
    return True


def is_in_step(motion: Motion, nest: Nest, written: Operand, other: Operand) -> bool:
    """Whether two operands give the same element at each point, and at no other point."""
    if not nest.spans(written) or motion.may_overlap_itself(written.buffer):
        return False
    ours, theirs = motion.slices.of(written.buffer), motion.slices.of(other.buffer)
    if ours.base is not theirs.base:
        return False
    for a, b in zip(ours.ranges, theirs.ranges, strict=True):
        loop = None if a.axis is None else written.loops[a.axis]
        if a.start != b.start or loop != (None if b.axis is None else other.loops[b.axis]):
            return False
        # Stretching to the size that it has leaves a run as it is.
        if loop is not None and (a.step != b.step or (b.is_broadcast and a.size != b.size)):
            return False
    return True


def blocks_of(module: Op) -> list[Block]:
    """The blocks that hold structured ops, each before those around it."""
    parents = dict.fromkeys(op.parent for op in module.find(linalg.Structured))
    inner_first = (b for op in module.walk_post() for r in op.regions for b in r.blocks)
    return [block for block in inner_first if block in parents] if parents else []
