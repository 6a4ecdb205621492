"""Tile and fuse: a chain of ops runs on a few rows at a time, which stay in the cache.

A reduction along rows must end before its result is used, so softmax and its kin cannot be one
op. But no row needs another: one loop over tiles of rows holds the whole chain, and the
temporaries shrink to a tile.
"""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Hashable, Sequence

from dialects import linalg, memref, py
from dialects.analysis.effects import summarize
from dialects.analysis.order import in_order
from dialects.transforms.fusion.code_motion import Motion
from dialects.transforms.fusion.nests import ArrayRef, OpNest
from dialects.transforms.fusion.tiles import TILE_BYTES, each_tile, widest_item
from ir import builder
from ir.core import Block, Op, Value
from ir.remarks import remark

MAX_GAP = 12
"""How many unrelated ops may lie between two of a chain."""
MAX_CHAIN = 24


def fuse_rows(block: Block, motion: Motion) -> None:
    nests = [nest for op in block if (nest := OpNest.of(op)) and not nest.inside.events]
    for seed in list(nests):
        depth = _row_loops(seed)
        if seed.op.parent is None or not depth:
            continue
        chain = Chain(seed, depth, motion)
        chain.extend(nests)
        if chain.is_worthwhile():
            _tile(chain)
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


class Chain:
    """Ops whose first `depth` loops run over the same rows, and that can all wait for the last."""

    def __init__(self, seed: OpNest, depth: int, motion: Motion) -> None:
        self.seed, self.depth, self.motion = seed, depth, motion
        self.members: dict[Op, OpNest] = {seed.op: seed}
        self.last: Op = seed.op
        self.rows_of = functools.cache(self._rows_of)

    def extend(self, nests: Sequence[OpNest]) -> None:
        """Add those that fit, of the ops of the seed's block."""
        position = next(n for n, nest in enumerate(nests) if nest is self.seed)
        end = position + self.extend_forwards(nests[position + 1 :])
        self.extend_backwards(nests[:end])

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

    def can_cut(self, nest: OpNest) -> bool:
        return nest.iterators[: self.depth] == [linalg.PARALLEL] * self.depth

    def fits(self, nest: OpNest) -> bool:
        if not self.can_cut(nest) or (nest.rank > self.depth and not _runs_along_rows(nest)):
            return False
        own = {self.rows_of(operand) for operand in nest.arrays} - {None}
        members = self.members.values()
        if own.isdisjoint(self.rows_of(operand) for m in members for operand in m.arrays):
            return False
        return all(self.keeps_to_rows(*pair) for m in members for pair in ((m, nest), (nest, m)))

    def keeps_to_rows(self, writer: OpNest, other: OpNest) -> bool:
        """Whether the other op touches what one writes only in the row that it is working on."""
        motion = self.motion
        for target, _, _ in writer.writes:
            rows = self.rows_of(target)
            is_sum = writer.iterators[0] == linalg.REDUCTION and 0 not in target.loops
            if (rows is None and not is_sum) or motion.may_overlap_itself(target.buffer):
                return False
            if motion.any_overlap([target.buffer], other.inside.reads):
                return False
            for operand in other.arrays:
                is_other_row = is_sum or self.rows_of(operand) != rows
                if is_other_row and motion.may_overlap(target.buffer, operand.buffer):
                    return False
        return True

    def is_worthwhile(self) -> bool:
        """Whether several ops go through one array that may be larger than a tile."""
        extents = self.seed.op.static_extents()
        if None not in extents and math.prod(filter(None, extents)) <= TILE_BYTES // 8:
            return False
        wide = (nest for nest in self.members.values() if nest.rank > self.depth)
        arrays = [{self.rows_of(o) for o in n.arrays if n.spans(o)} - {None} for n in wide]
        return any(a & b for a, b in itertools.combinations(arrays, 2))

    def is_temporary(self, buffer: Value) -> bool:
        """Whether a buffer is made for the chain alone, which uses it without any view."""
        members = self.members
        if not isinstance(buffer.owner, memref.Alloc) or buffer.block is not self.last.parent:
            return False
        is_direct = all(isinstance(user, memref.Dim) or user in members for user in buffer.users)
        return is_direct and any(buffer in nest.op.outputs for nest in members.values())


def _tile(chain: Chain) -> None:
    seed, is_temporary = chain.seed, functools.cache(chain.is_temporary)
    with builder.before(chain.last, seed.op.location):
        extents = list(map(seed.extent, range(seed.rank)))
        for tile in each_tile(extents, chain.depth, widest_item(seed), is_temporary):
            for op in in_order(chain.members):
                tile.copy(chain.members[op])
    for op in chain.members:
        remark(op.location, "fusion", "done a few rows at a time, with its neighbours")
        op.erase()
