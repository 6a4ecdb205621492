"""The loop nest of a structured op on memrefs, in a form that fusion can edit."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from dialects import linalg, memref
from dialects.analysis.accesses import is_buffer
from dialects.analysis.effects import EffectSummary, summarize
from dialects.analysis.views import AxisRange, Slices
from dialects.py.attributes import COLD
from dialects.shaped.mixed import Index, as_value
from dialects.transforms.fusion.code_motion import Motion
from ir import builder, traits
from ir.affine import AffineConstant, AffineDim, AffineMap
from ir.core import Block, BlockArgument, Op, Value
from ir.types import MemRefType, i8

Loops = tuple[int | None, ...]

MAX_OPERANDS = 48
MAX_BODY = 400

FUSIBLE = (
    linalg.Generic,
    linalg.Reduce,
    linalg.Fill,
    linalg.Copy,
    linalg.Map,
    linalg.Transpose,
    linalg.Broadcast,
)
"""The ops that take part in fusion. Matrix products stay named ops, to become GEMM calls."""


class ArrayRef(NamedTuple):
    """An array reference: a buffer, subscripted by loops."""

    buffer: Value
    loops: Loops
    """The loop that runs along each axis. None stays at index 0."""

    def traversal(self, slices: Slices) -> tuple[Value, list[tuple[int | None, AxisRange]]]:
        """The base of the buffer and, for each axis of that, the loop along it and its range."""
        base, ranges = slices.of(self.buffer)
        return base, [(None if r.axis is None else self.loops[r.axis], r) for r in ranges]

    def key(self, slices: Slices) -> Hashable:
        """Equal for operands that give the same element at each point."""
        base, axes = self.traversal(slices)
        return base, *(
            r.start if loop is None else (loop, r.start, r.step, r.is_broadcast and (r.size,))
            for loop, r in axes
        )

    def moving(self) -> set[int]:
        return {loop for loop in self.loops if loop is not None}

    def renumbered(self, loops: Sequence[int | None]) -> ArrayRef:
        return ArrayRef(self.buffer, tuple(None if n is None else loops[n] for n in self.loops))


class InputRef(NamedTuple):
    operand: ArrayRef
    element: BlockArgument


class OutputRef(NamedTuple):
    operand: ArrayRef
    old: BlockArgument
    new: Value


@dataclass
class OpNest:
    """Loops of extent 1 are left out. Changes take effect, all at once, in `commit`."""

    op: linalg.Structured
    iterators: list[str]
    loop_numbers: Loops
    """For each loop of the op, its number here."""
    reads: list[InputRef]
    writes: list[OutputRef]
    inside: EffectSummary
    """The effects of the body alone."""

    @staticmethod
    def of(op: Op | None, kinds: tuple[type[linalg.Structured], ...] = FUSIBLE) -> OpNest | None:
        if not isinstance(op, kinds) or op.on_tensors or COLD in op.attributes:
            return None
        extents = op.static_extents()
        kept = [loop for loop, extent in enumerate(extents) if extent != 1]
        numbers = tuple(kept.index(loop) if loop in kept else None for loop in range(len(extents)))
        operands = []
        for value, indexing_map in zip(op.operands, op.indexing_maps, strict=True):
            if not all(isinstance(e, AffineDim) or e is _FIRST for e in indexing_map.results):
                return None
            loops = [e.position if isinstance(e, AffineDim) else None for e in indexing_map.results]
            operands.append(ArrayRef(value, tuple(loops)).renumbered(numbers))
        inside = summarize(op.body)
        if inside.writes or inside.is_unknown:
            return None
        count, iterators = len(op.inputs), op.iterator_types
        reads = list(map(InputRef, operands[:count], op.body.arguments))
        writes = list(map(OutputRef, operands[count:], op.body.arguments[count:], op.yielded))
        return OpNest(op, [iterators[loop] for loop in kept], numbers, reads, writes, inside)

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
    def loads(self) -> list[InputRef]:
        """The reads that fetch something from memory."""
        return [read for read in self.reads if is_buffer(read.operand.buffer) and self.uses(read)]

    @property
    def operands(self) -> list[ArrayRef]:
        return [read.operand for read in self.reads] + [write.operand for write in self.writes]

    @property
    def arrays(self) -> list[ArrayRef]:
        return [operand for operand in self.operands if is_buffer(operand.buffer)]

    def interchanged(self, order: Sequence[int]) -> OpNest:
        """A description with the loops in another order. It is to be read, not committed."""
        new = [order.index(loop) for loop in range(self.rank)]
        return OpNest(
            self.op,
            [self.iterators[loop] for loop in order],
            tuple(None if loop is None else new[loop] for loop in self.loop_numbers),
            [read._replace(operand=read.operand.renumbered(new)) for read in self.reads],
            [write._replace(operand=write.operand.renumbered(new)) for write in self.writes],
            self.inside,
        )

    def uses(self, read: InputRef) -> bool:
        return read.element.is_used or any(write.new is read.element for write in self.writes)

    def statements(self) -> list[Op]:
        return list(self.body)[:-1]

    def spans(self, operand: ArrayRef) -> bool:
        """Whether each point of the loops has an element of its own."""
        moving = [loop for loop in operand.loops if loop is not None]
        return sorted(moving) == list(range(self.rank))

    def input_effects(self) -> EffectSummary:
        """The effects of computing the new elements, without storing them."""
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
        """Renumber the body's `linalg.index` ops as here, before other statements join it."""
        if None in self.loop_numbers:
            self.replace_counters(counter)

    def commit(self, slices: Slices) -> linalg.Structured:
        """Replace the op, after `open` and any changes, by one that does what the nest says."""
        self._drop_needless_reads(slices)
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

    def _drop_needless_reads(self, slices: Slices) -> None:
        assert self.body.last is not None
        self.body.last.set_operands([write.new for write in self.writes])
        for op in reversed(self.statements()):
            if op.traits & traits.NO_EFFECTS and not any(r.is_used for r in op.results):
                op.erase()
        distinct: dict[Hashable, InputRef] = {}
        for read in filter(self.uses, self.reads):
            buffer = read.operand.buffer
            if not is_buffer(buffer):
                self.replace_element(read.element, buffer)
            elif (first := distinct.setdefault(read.operand.key(slices), read)) is not read:
                self.replace_element(read.element, first.element)
        self.reads = list(distinct.values())

    def _carry_extents(self) -> None:
        """A loop takes its extent from an operand, so one that has none left gets a dummy."""
        moving = set().union(*(operand.moving() for operand in self.operands))
        if lacking := tuple(loop for loop in range(self.rank) if loop not in moving):
            sizes = [self.extent(loop) for loop in lacking]
            dummy = memref.reinterpret(memref.alloc([], i8), 0, sizes, [0] * len(sizes))
            self.reads.append(InputRef(ArrayRef(dummy, lacking), self.body.add_argument(i8)))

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


def counter(loop: int | None) -> Value:
    return as_value(0) if loop is None else linalg.Index(loop).result


def extents_agree(operands: Iterable[ArrayRef]) -> bool:
    """Whether the static extents agree. They need not, in code behind a check that fails."""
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


def is_same_element(
    motion: Motion, nest: OpNest, written: ArrayRef, other: ArrayRef, *, or_apart: bool = False
) -> bool:
    """Whether two operands give the same element at each point, and at no other point.

    With `or_apart` they may instead have none in common, as is so of the rows `a[i]` and `a[j]`.
    """
    if not nest.spans(written) or motion.may_overlap_itself(written.buffer):
        return False
    (base, ours), (other_base, theirs) = (x.traversal(motion.slices) for x in (written, other))
    if base is not other_base:
        return False
    for (loop, a), (other_loop, b) in zip(ours, theirs, strict=True):
        if loop != other_loop or (a.start != b.start and not (or_apart and loop is None)):
            return False
        # A broadcast to the size that the axis has changes nothing.
        if loop is not None and (a.step != b.step or (b.is_broadcast and a.size != b.size)):
            return False
    return True


def blocks_of(module: Op) -> list[Block]:
    """The blocks that hold structured ops, each before those around it."""
    parents = dict.fromkeys(op.parent for op in module.find(linalg.Structured))
    inner_first = (b for op in module.walk_post() for r in op.regions for b in r.blocks)
    return [block for block in inner_first if block in parents] if parents else []
