"""Coroutine splitting: make a function return at each suspension point, and resume there.

Its one argument is its *frame*, a box. The frame holds a state, which says where to resume, and
every value that is defined before a suspension and used after it.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from dialects import arith, cf, func, py
from dialects.lowering.scf_to_cf import flatten
from dialects.lowering.to_llvm.values import size_of
from ir import builder
from ir.analysis.dominance import DominatorTree
from ir.core import Block, Op, Region, Value, used_from_above
from ir.traits import CONSTANT
from ir.types import MemRefType, i1, i64

_WORD = 8


class FrameLayout(NamedTuple):
    size: int
    references: list[int]
    """As in `py.new_box`."""
    captured: list[tuple[Value, int]]
    """The values from outside the function, which its creator must store, with their offsets."""


def split_coroutine(
    function: func.Func, points: Sequence[Op], state: int, size: int
) -> FrameLayout:
    """Replace `points` by suspensions. The function returns true there, and false at its end.

    Once it has ended or raised, it starts anew. `state` is the offset of the state, which is 0
    at first, and the frame's first `size` bytes are taken.
    """
    region = function.body
    flatten(region, {holder for point in points for holder in point.ancestors()})
    first, entry = region.entry, Block()
    entry.set_arguments(first.arguments)
    first.set_arguments([])
    (frame,) = entry.arguments
    blocks = [entry, *region.blocks]
    targets: dict[int, Block] = {}
    for number, point in enumerate(points, 1):
        assert point.parent is not None and point.next is not None
        targets[number] = point.parent.split_before(point.next)
        blocks.insert(blocks.index(point.parent) + 1, targets[number])
        with builder.before(point):
            py.BoxStore(arith.constant(number, i64), frame, state)
            func.Return([arith.constant(True, i1)])
        point.erase()
    with builder.at_end(entry, function.location):
        current = py.BoxLoad(frame, state, i64).result
        py.BoxStore(arith.constant(0, i64), frame, state)
        cf.Switch.build(current, (first, ()), {k: (block, ()) for k, block in targets.items()})
    region.set_blocks(blocks)
    return _spill(region, frame, size)


def _spill(region: Region, frame: Value, size: int) -> FrameLayout:
    """Pass each value through the frame to the uses that its definition no longer dominates."""
    tree = DominatorTree(region)
    offsets: dict[Value, int] = {}
    for block in region.blocks:
        reloaded: dict[Value, Value] = {}
        for op in list(block):
            for value in dict.fromkeys((*op.operands, *used_from_above(op))):
                home = value.block
                if home is not None and home.parent is region and tree.dominates(home, block):
                    continue
                if value not in reloaded:
                    with builder.before(op):
                        if isinstance(value.owner, Op) and value.owner.traits & CONSTANT:
                            reloaded[value] = builder.insert(value.owner.clone()).result
                            continue
                        if value not in offsets:
                            offsets[value] = size
                            size += (
                                -(-size_of(i64 if py.is_box(value) else value.type) // _WORD)
                                * _WORD
                            )
                        reloaded[value] = py.BoxLoad(frame, offsets[value], value.type).result
            for inner in op.walk() if reloaded else ():
                inner.set_operands([reloaded.get(value, value) for value in inner.operands])
    layout = FrameLayout(size, [], [])
    for value, offset in offsets.items():
        if py.is_box(value) or isinstance(value.type, MemRefType):
            layout.references.append(offset + (not py.is_box(value)))
        if value.block is None or value.block.parent is not region:
            layout.captured.append((value, offset))
            continue
        owner = value.owner
        with builder.after(owner) if isinstance(owner, Op) else builder.at_start(owner):
            py.BoxStore(value, frame, offset)
    return layout
