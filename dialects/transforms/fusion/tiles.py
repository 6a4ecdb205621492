"""Tiles of a structured op's leading loops, and copies of the op that run on one tile."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from dialects import arith, memref
from dialects.analysis.overlap import item_size
from dialects.arith.expr import Expr
from dialects.py.attributes import ROWS
from dialects.scf.builders import flatten, for_range
from dialects.shaped.mixed import Index
from dialects.transforms.fusion.nests import ArrayRef, OpNest
from ir import builder
from ir.attributes import UNIT
from ir.core import Op, Value

TILE_BYTES = 1 << 13
"""The size of a tile of one array, such that a few fit in the L1 cache."""


class Tile:
    """A range of each of the leading loops."""

    def __init__(
        self,
        starts: Sequence[Expr],
        sizes: Sequence[Expr],
        is_temporary: Callable[[Value], bool] = lambda _: False,
    ) -> None:
        """A buffer that `is_temporary` is replaced by a new one, of the size of the tile."""
        self.starts, self.sizes, self.is_temporary = flatten(starts), flatten(sizes), is_temporary
        self.parts: dict[ArrayRef, Value] = {}

    def copy(self, nest: OpNest, replaced: Mapping[Value, Value] = {}) -> Op:
        """Build the op for this tile alone, with other values in place of some."""
        operands = (x._replace(buffer=replaced.get(x.buffer, x.buffer)) for x in nest.operands)
        parts = list(map(self.part_of, operands))
        # Loads in the body keep the whole of an array that may be an operand too.
        mapping: dict[Any, Any] = dict(replaced)
        op = builder.insert(nest.op.clone(mapping))
        op.set_operands(parts)
        for old in nest.op.index_ops():
            loop, counter = nest.loop_numbers[old.dim], mapping[old.result]
            if loop is not None and loop < len(self.starts):
                shift_counter(counter, self.starts[loop])
        return op

    def part_of(self, operand: ArrayRef) -> Value:
        buffer, depth = operand.buffer, len(self.starts)
        rows = [None if loop is None or loop >= depth else loop for loop in operand.loops]
        if all(loop is None for loop in rows):
            return buffer
        key = ArrayRef(buffer, tuple(rows))
        if key not in self.parts:
            offsets: list[Index] = [0 if n is None else self.starts[n] for n in rows]
            sizes = [
                _whole(buffer, axis) if n is None else self.sizes[n] for axis, n in enumerate(rows)
            ]
            if self.is_temporary(buffer):
                self.parts[key] = memref.alloc(sizes, memref.type_of(buffer).element)
                self.parts[key].name = buffer.name
            else:
                self.parts[key] = memref.subview(buffer, offsets, sizes)
        return self.parts[key]


def shift_counter(counter: Value, start: Value) -> None:
    """Have the users of a `linalg.index` in a tile see the index in the whole."""
    assert isinstance(counter.owner, Op)
    with builder.after(counter.owner):
        moved = arith.AddI(counter, start)
    counter.replace_uses(moved.result, where=functools.partial(operator.is_not, moved))


def _whole(buffer: Value, axis: int) -> Index:
    """An extent, asked of the buffer itself, so that it is known for that after outlining too."""
    size = memref.type_of(buffer).shape[axis]
    return memref.Dim(buffer, Expr(axis).value).result if size is None else size


def each_tile(
    extents: Sequence[Index],
    depth: int,
    item: int,
    is_temporary: Callable[[Value], bool] = lambda _: False,
) -> Iterator[Tile]:
    """Build a loop over tiles of the first `depth` loops, which threads may share.

    A tile has more rows the shorter they are, and the fewer bytes an `item` has.
    """
    rows, inner = ([*map(Expr, part)] for part in (extents[:depth], extents[depth:]))
    heights = _heights(rows, inner, item)
    counts = [n.udiv(h, round_up=True) for n, h in zip(rows, heights, strict=True)]
    for number in for_range(0, Expr.product(counts), attributes={ROWS: UNIT}):
        starts: list[Expr] = []
        sizes: list[Expr] = []
        for axis in reversed(range(depth)):
            position = number.urem(counts[axis]) if axis else number
            number = number.udiv(counts[axis]) if axis else number
            starts.insert(0, position * heights[axis])
            sizes.insert(0, heights[axis].min(rows[axis] - starts[0]))
        yield Tile(starts, sizes, is_temporary)


def widest_item(nest: OpNest) -> int:
    types = (memref.type_of(x.buffer).element for x in nest.arrays if nest.spans(x))
    return max((item_size(type) or 8 for type in types), default=8)


def _heights(rows: list[Expr], inner: list[Expr], item: int) -> list[Expr]:
    """How far a tile reaches along each axis that counts rows."""
    room = Expr(TILE_BYTES // item)
    heights: list[Expr] = []
    for extent in [Expr.product(inner), *rows[:0:-1]]:
        room = room.udiv(extent.apply(arith.MaxUI, 1))
        heights.append(room.apply(arith.MaxUI, 1))
    return heights[::-1]
