"""Tile and fuse: a chain of ops runs on a few rows at a time, which stay in the cache.

A reduction along rows must end before its result is used, so softmax and its kin cannot be one
op. But no row needs another: one loop over tiles of rows holds the whole chain, and the
temporaries shrink to a tile. A tile has more rows the shorter they are.
"""

from __future__ import annotations

import functools
import itertools
import math
import operator
from collections.abc import Hashable, Sequence
from typing import Any

from dialects import arith, linalg, memref, py
from dialects.analysis.accesses import is_buffer
from dialects.analysis.effects import summarize
from dialects.analysis.order import in_order
from dialects.analysis.overlap import item_size
from dialects.arith.expr import Expr
from dialects.py.attributes import ROWS
from dialects.scf.builders import for_range
from dialects.shaped.extents import declared_extents
from dialects.shaped.mixed import Index
from dialects.transforms.fusion.code_motion import Motion
from dialects.transforms.fusion.nests import ArrayRef, OpNest
from ir import builder
from ir.attributes import UNIT
from ir.core import Block, Op, Value
from ir.remarks import remark

TILE_BYTES = 1 << 13
"""The size of a tile of one array, such that a few fit in the L1 cache."""
MAX_GAP = 12
"""How many unrelated ops may lie between two of a chain."""
MAX_CHAIN = 24


def fuse_rows(block: Block, motion: Motion) -> None:
    nests = [nest for op in block if (nest := OpNest.of(op)) and not nest.inside.events]
    for seed in list(nests):
        depth = _row_loops(seed)
        if seed.op.parent is None or not depth:
            continue
        chain = _Chain(seed, depth, motion)
        position = next(n for n, nest in enumerate(nests) if nest is seed)
        end = position + chain.extend_forwards(nests[position + 1 :])
        chain.extend_backwards(nests[:end])
        if chain.is_worthwhile():
            _Tiling(chain).build()
            nests = [nest for nest in nests if nest.op.parent is not None]


def _row_loops(nest: OpNest) -> int:
    """How many leading loops count rows, if all the others reduce them."""
    depth = nest.iterators.count(linalg.PARALLEL)
    is_trailing = linalg.PARALLEL not in nest.iterators[depth:]
    return depth if is_trailing and depth < nest.rank and _runs_along_rows(nest) else 0


def _runs_along_rows(nest: OpNest) -> bool:
    """Whether the last loop is the one that steps through memory."""
    for buffer, loops in filter(nest.spans, nest.operands):
        source = buffer.owner.source if isinstance(buffer.owner, py.Broadcast) else buffer
        strides, _ = memref.type_of(source).strides_and_offset()
        if strides[loops.index(nest.rank - 1)] != 1:
            return False
    return True


class _Chain:
    """Ops whose first `depth` loops run over the same rows, and that can all wait for the last."""

    def __init__(self, seed: OpNest, depth: int, motion: Motion) -> None:
        self.seed, self.depth, self.motion = seed, depth, motion
        self.members: dict[Op, OpNest] = {seed.op: seed}
        self.last: Op = seed.op
        self.rows_of = functools.cache(self._rows_of)

    def extend_forwards(self, later: Sequence[OpNest]) -> int:
        """Add those of the later ops that fit. Gives the position after the last one added."""
        reach = 0
        for count, nest in enumerate(later, 1):
            if count - reach > MAX_GAP or len(self.members) >= MAX_CHAIN:
                break
            if not self.fits(nest):
                continue
            if not self.motion.can_delay(summarize(self.members), self.last, nest.op):
                break
            self.members[nest.op], self.last, reach = nest, nest.op, count
        return reach

    def extend_backwards(self, earlier: Sequence[OpNest]) -> None:
        misses = 0
        for nest in reversed(earlier[-3 * MAX_CHAIN :]):
            work = self.motion.effects(nest.op)
            if nest.op in self.members or (
                self.fits(nest) and self.motion.can_delay(work, nest.op, self.last, self.members)
            ):
                self.members[nest.op], misses = nest, 0
            elif (misses := misses + 1) > MAX_GAP:
                return

    def _rows_of(self, operand: ArrayRef) -> Hashable:
        """Equal for operands that have the same rows; None unless each row is there once."""
        if sorted(loop for loop in operand.moving() if loop < self.depth) != [*range(self.depth)]:
            return None
        base, axes = operand.traversal(self.motion.slices)
        found = {
            (axis, loop, along[1:])
            for axis, (loop, along) in enumerate(axes)
            if loop is not None and loop < self.depth and not along.is_broadcast
        }
        return (base, frozenset(found)) if len(found) == self.depth else None

    def fits(self, nest: OpNest) -> bool:
        if nest.iterators[: self.depth] != [linalg.PARALLEL] * self.depth:
            return False
        if nest.rank > self.depth and not _runs_along_rows(nest):
            return False
        own = {self.rows_of(operand) for operand in _arrays(nest)} - {None}
        members = self.members.values()
        if own.isdisjoint(self.rows_of(operand) for m in members for operand in _arrays(m)):
            return False
        return all(self.keeps_to_rows(*pair) for m in members for pair in ((m, nest), (nest, m)))

    def keeps_to_rows(self, writer: OpNest, other: OpNest) -> bool:
        """Whether the other op touches what one writes only in the row that it is working on."""
        motion = self.motion
        for target, _, _ in writer.writes:
            rows = self.rows_of(target)
            if rows is None or motion.may_overlap_itself(target.buffer):
                return False
            if motion.any_overlap([target.buffer], other.inside.reads):
                return False
            for operand in _arrays(other):
                if (
                    motion.may_overlap(target.buffer, operand.buffer)
                    and self.rows_of(operand) != rows
                ):
                    return False
        return True

    def is_worthwhile(self) -> bool:
        """Whether several ops go through one array that may be larger than a tile."""
        extents = self.seed.op.static_extents()
        if None not in extents and math.prod(filter(None, extents)) <= TILE_BYTES // 8:
            return False
        wide = (nest for nest in self.members.values() if nest.rank > self.depth)
        arrays = [{self.rows_of(o) for o in _arrays(n) if n.spans(o)} - {None} for n in wide]
        return any(a & b for a, b in itertools.combinations(arrays, 2))


def _arrays(nest: OpNest) -> list[ArrayRef]:
    return [operand for operand in nest.operands if is_buffer(operand.buffer)]


class _Tiling:
    def __init__(self, chain: _Chain) -> None:
        self.chain = chain
        self.starts: list[Value] = []
        self.sizes: list[Value] = []
        self.parts: dict[ArrayRef, Value] = {}

    def build(self) -> None:
        chain, seed = self.chain, self.chain.seed
        with builder.before(chain.last, seed.op.location):
            extents = [Expr(seed.extent(loop)) for loop in range(seed.rank)]
            rows = extents[: chain.depth]
            heights = _heights(rows, extents[chain.depth :], _widest_item(seed))
            counts = [n.udiv(h, round_up=True) for n, h in zip(rows, heights, strict=True)]
            for number in for_range(0, Expr.product(counts), attributes={ROWS: UNIT}):
                self.locate(number, counts, heights, rows)
                for op in in_order(list(chain.members)):
                    self.copy(chain.members[op])
        for op in chain.members:
            remark(op.location, "fusion", "done a few rows at a time, with its neighbours")
            op.erase()

    def locate(
        self, number: Expr, counts: list[Expr], heights: list[Expr], rows: list[Expr]
    ) -> None:
        """Find where the tile with this number starts, and its size."""
        for axis in reversed(range(len(rows))):
            position = number.urem(counts[axis]) if axis else number
            number = number.udiv(counts[axis]) if axis else number
            start = position * heights[axis]
            self.starts.insert(0, start.value)
            self.sizes.insert(0, heights[axis].min(rows[axis] - start).value)

    def copy(self, nest: OpNest) -> None:
        parts = [self.part_of(operand) for operand in nest.operands]
        # Loads in the body keep the whole of an array that may be an operand too.
        mapping: dict[Any, Any] = {}
        op = builder.insert(nest.op.clone(mapping))
        op.set_operands(parts)
        for old in nest.op.index_ops():
            loop, counter = nest.loop_numbers[old.dim], mapping[old.result]
            if loop is not None and loop < self.chain.depth:
                with builder.after(counter.owner):
                    moved = arith.AddI(counter, self.starts[loop])
                counter.replace_uses(moved.result, where=functools.partial(operator.is_not, moved))

    def part_of(self, operand: ArrayRef) -> Value:
        buffer, depth = operand.buffer, self.chain.depth
        rows = [None if loop is None or loop >= depth else loop for loop in operand.loops]
        if all(loop is None for loop in rows):
            return buffer
        key = ArrayRef(buffer, tuple(rows))
        if key not in self.parts:
            offsets: list[Index] = [0 if n is None else self.starts[n] for n in rows]
            whole = declared_extents(memref.Dim, buffer)
            sizes = [
                size if n is None else self.sizes[n] for n, size in zip(rows, whole, strict=True)
            ]
            if self.is_temporary(buffer):
                self.parts[key] = memref.alloc(sizes, memref.type_of(buffer).element)
                self.parts[key].name = buffer.name
            else:
                self.parts[key] = memref.subview(buffer, offsets, sizes)
        return self.parts[key]

    def is_temporary(self, buffer: Value) -> bool:
        """Whether a buffer is made for the chain alone, which uses it without any view."""
        members = self.chain.members
        if not isinstance(buffer.owner, memref.Alloc) or buffer.block is not self.chain.last.parent:
            return False
        is_direct = all(isinstance(user, memref.Dim) or user in members for user in buffer.users)
        return is_direct and any(buffer in nest.op.outputs for nest in members.values())


def _widest_item(nest: OpNest) -> int:
    types = (
        memref.type_of(operand.buffer).element for operand in _arrays(nest) if nest.spans(operand)
    )
    return max((item_size(type) or 8 for type in types), default=8)


def _heights(rows: list[Expr], inner: list[Expr], item: int) -> list[Expr]:
    """How far a tile reaches along each axis that counts rows."""
    room = Expr(TILE_BYTES // item)
    heights: list[Expr] = []
    for extent in [Expr.product(inner), *rows[:0:-1]]:
        room = room.udiv(extent.apply(arith.MaxUI, 1))
        heights.append(room.apply(arith.MaxUI, 1))
    return heights[::-1]
